"""A damaged bundle is refused and leaves nothing, or gives an environment that can be used."""

import json
import random
import shutil
from urllib.parse import quote

import httpx2
import pytest
from support.folders import git
from support.mutating import ODD_VALUES, SEEDS, altered, spliced
from support.obedient_model import obey
from support.sample_environment import furnish, write_files

from prompt_objects import Environment, PromptObjectsError
from prompt_objects.app.admin.bundles import export_environment, import_environment
from prompt_objects.environment.copies.bundle import SNAPSHOT
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import locate

ROUNDS = 8
BYTES = [b"\0", b"\xff", b"\n", b" ", b"-", b"@", b"../", b"refs/heads/", b"0" * 40, b"PACK"]
LISTS = [
    "state",
    "runs",
    "sessions",
    "events",
    "env_data",
    "artifacts",
    "diagnostics",
    "search?q=a",
]
OF_A_THREAD = ["transcript", "export", "export?format=json", "usage?tree=true", "explorer"]


@pytest.fixture
async def good(tmp_path, model):
    model.respond(obey)
    write_files(tmp_path / "harbour")
    await furnish(tmp_path / "harbour")
    export_environment(Home(), locate(tmp_path / "harbour", Home()), tmp_path / "good.dump")
    return tmp_path / "good.dump"


async def try_import(file, home):
    try:
        location, _ = import_environment(Home(), file, "copy")
    except PromptObjectsError as error:
        assert file.name in str(error) or "bundle" in str(error)
        assert not list(home.glob("environments/*"))
        return "refused"
    async with Environment(location.root) as env:
        await use(env)
    shutil.rmtree(location.root)
    return "imported"


async def use(env):
    transport = httpx2.ASGITransport(env.asgi_app())
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost/api/") as http:

        async def get(path):
            reply = await http.get(path)
            assert reply.status_code < 500, (path, reply.text)
            return reply

        found = {path: (await get(path)).json() for path in LISTS}
        for run in found["runs"]["runs"]:
            await get(f"runs/{quote(run['run_id'], safe='')}/timeline")
        for thread in found["sessions"]["sessions"]:
            for view in OF_A_THREAD:
                await get(f"sessions/{quote(thread['id'], safe='')}/{view}")
    assert await env.requests() == []
    run = await env.send("master", "Still there?", source="radio")
    assert "Still there?" in (run.response or ""), run.error


@pytest.mark.parametrize("seed", SEEDS)
async def test_damaged_bytes(good, home, seed):
    rng, whole = random.Random(seed), good.read_bytes()
    for _ in range(ROUNDS):
        cut = rng.choice([whole.index(b"PACK"), len(whole)])
        good.write_bytes(spliced(rng, whole[:cut], BYTES) + whole[cut:])
        await try_import(good, home)


def damaged_journal(rng, lines):
    lines, at = list(lines), rng.randrange(1, len(lines))
    match rng.randrange(6):
        case 0:
            del lines[at]
        case 1:
            lines.insert(
                rng.randrange(1, len(lines)), rng.choice([lines.pop, lines.__getitem__])(at)
            )
        case _:
            record, other = json.loads(lines[at]), json.loads(rng.choice(lines))
            # Values from another record are of the right kind, and so get further.
            choices = [*ODD_VALUES, *other.values(), *other.get("event", {}).values()]
            if "event" in record and rng.random() < 0.7:
                record["event"] = altered(rng, record["event"], choices)
            else:
                record = altered(rng, record, choices)
            lines[at] = json.dumps(record)
    return lines


@pytest.fixture
def journal(good, tmp_path):
    """Its lines, and a function that puts others in their place in the bundle."""
    git(tmp_path, "clone", good, "unpacked")
    folder = tmp_path / "unpacked"
    git(folder, "fetch", good, f"{SNAPSHOT}:{SNAPSHOT}")
    git(folder, "switch", "--detach", SNAPSHOT)

    def rewrite(lines):
        (folder / "journal.jsonl").write_text("\n".join(lines))
        git(folder, "commit", "--all", "--amend", "--no-edit")
        git(folder, "update-ref", SNAPSHOT, "HEAD")
        git(folder, "bundle", "create", good, "--branches", SNAPSHOT)

    return (folder / "journal.jsonl").read_text().split("\n")[:-1], rewrite


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_damaged_journal_in_a_sound_bundle(good, journal, home, seed):
    rng, (lines, rewrite) = random.Random(seed), journal
    for _ in range(ROUNDS):
        rewrite(changed := damaged_journal(rng, lines))
        try:
            await try_import(good, home)
        except Exception as error:
            error.add_note(f"The lines that differ: {set(lines) ^ set(changed)!r:.2000}")
            raise


async def test_a_reply_to_a_run_that_never_started(good, journal, home):
    lines, rewrite = journal
    at = next(at for at, line in enumerate(lines) if '"run_started"' in line)
    for change, outcome in [
        ({}, "imported"),
        ({"thread_id": "elsewhere"}, "refused"),
        ({"run_id": None}, "refused"),
        ({"seq": 999}, "refused"),
    ]:
        rewrite([*lines[:at], json.dumps(json.loads(lines[at]) | change), *lines[at + 1 :]])
        assert await try_import(good, home) == outcome
