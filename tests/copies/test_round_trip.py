"""Export, then import: all comes back, but for what must not travel."""

import asyncio
import json
import random
import threading

import pytest
from sqlalchemy import insert, select
from support import tables
from support.bundles import copy_of
from support.folders import files_below, git
from support.project import EVERY_PROVIDER
from support.waiting import until

from prompt_objects.core.capability import Attachment
from prompt_objects.journal import snapshot
from prompt_objects.journal.db import schema
from prompt_objects.testing import call, calls, fails, says

TEXTS = ["plain", "雪国 📖", 'a "quote"\\', "two\nlines\u2028", "f" * 64, "long " * 12_000]
PNG = b"\x89PNG\r\n\x1a\n\xff\xfe"


@pytest.fixture
def team(project):
    project.object("lead", "helper", "run_command")
    project.object("helper")
    git(project.root, "init")
    git(project.root, "add", "--all")
    git(project.root, "commit", "-m", "First")
    return project


def rows(env, table):
    """But for where a tree ran and its running counts, which mean nothing once it has ended."""
    passing = ("active_seconds", "tool_calls", "stored_bytes", "wake_at", "turn")
    columns = [each for each in table.c if each.name not in passing]
    with env.journal.database.connect() as connection:
        found = connection.execute(select(*columns).order_by(*table.primary_key)).all()
    here = json.dumps(str(env.host.workdir()))
    return [[v.replace(here, '""') if isinstance(v, str) else v for v in row] for row in found]


def random_replies(rng):
    def reply(seen):
        text, key = rng.choice(TEXTS), rng.choice("abc")
        value = rng.choice([text, None, 1.5, 2**70, [text, {"": False}]])
        mode = rng.choice(["replace", "version"])
        choices = [
            call("set_env_data", key=key, value=value, short_description=text[:20]),
            call("render_artifact", title=key, html=f"<p>{text}</p>", mode=mode),
            call("modify_prompt", target="self", operation="append", content=str(rng.random())),
            call("ask_human", question=text[:50]),
            call("helper", message=text),
            call("think", '{"broken'),
        ]
        if "You are helper" in seen.system or seen.results:
            return says(text).using(100, 10) if rng.random() < 0.8 else fails(400)
        return calls(*rng.sample(choices, rng.randint(3, 6))).thinking("Hm.")

    return reply


def test_every_table_is_known_to_the_snapshot():
    listed = [*tables.REBUILT_FROM_EVENTS, *snapshot.COPIED, *tables.LEFT_BEHIND]
    assert sorted(listed) == sorted(schema.metadata.tables), (
        "Copy it in snapshot.py, or list it in support/tables.py."
    )


@pytest.mark.parametrize("seed", range(4))
async def test_every_thread_value_artifact_and_commit_comes_back(team, model, seed):
    rng = random.Random(seed)
    team.manifest(limits={"context_tokens": 10**6})
    git(team.root, "commit", "-am", "Second")
    git(team.root, "tag", "v1")
    git(team.root, "branch", "idea", "HEAD^")
    model.respond(random_replies(rng))
    async with team.open() as env:
        await env.app.create_workspace("unused")
        for number in range(6):
            run = await env.send(
                "lead",
                rng.choice(TEXTS),
                source=rng.choice([None, "a", "service:b"]),
                workspace=rng.choice([None, "w"]),
                attachments=[Attachment("a.png", "image/png", PNG)] * (number == 0),
            )
            while not run.ended:
                await env.respond(run.requests[0].id, "approve")
                run = await env.wait(run.run_id)
        station = insert(schema.stations).values(po_name="lead", x=1.5, y=-2, width=3, height=4)
        await env.journal.write(lambda tx: tx.connection.execute(station))
        copy = copy_of(env)
        await env.journal.update_index()
        for name in ("threads", "env_data", "artifacts", "blobs", "stations"):
            assert rows(env, schema.metadata.tables[name]), f"Seed {seed} makes no {name}."
        for name, table in schema.metadata.tables.items():
            assert rows(copy, table) == ([] if name in tables.LEFT_BEHIND else rows(env, table))
    there = copy.location.root
    assert git(there, "rev-list", "HEAD^") == git(team.root, "rev-list", "HEAD")
    assert git(there, "rev-parse", "v1", "idea") == git(team.root, "rev-parse", "v1", "idea")
    assert files_below(there / "objects") == files_below(team.root / "objects")
    assert git(there, "status", "--porcelain") == ""


async def test_unfinished_runs_are_cancelled_in_the_copy_alone(team, model):
    model.script(calls("helper", message="Ask"), when="You are lead")
    model.script(calls("ask_human", question="Well?"), when="You are helper")
    model.respond(lambda _: says("Done."))
    async with team.open() as env:
        run = await env.send("lead", "Go")
        await env.submit("lead", "Next", thread_id=run.thread_id)
        async with copy_of(env) as copy:
            assert [each.status for each in copy.journal.read.runs()] == ["cancelled"] * 3
            assert await copy.requests() == []
            for spec in EVERY_PROVIDER[:2]:
                again = await copy.send("lead", "Again", thread_id=run.thread_id, model=spec)
                assert again.response == "Done."
        await env.respond(run.requests[0].id, "Yes")
        assert (await env.wait(run.run_id)).status == "completed"


async def test_an_approval_does_not_travel(team, model):
    model.respond(lambda seen: says("Ran.") if seen.results else calls("run_command", command="ls"))
    async with team.open() as env:
        run = await env.send("lead", "Go")
        await env.wait((await env.respond(run.requests[0].id, "always")).run_id)
        assert (await env.send("lead", "Go")).status == "completed"
        async with copy_of(env) as copy:
            assert (await copy.send("lead", "Go")).status == "waiting_for_human"


async def test_it_is_one_moment_of_a_journal_that_is_being_written(team):
    stop = threading.Event()
    async with team.open() as env:

        async def count():
            number = 0
            while not stop.is_set():
                await env.env_data.put("first", number := number + 1)
                await env.env_data.put("second", number)
                await asyncio.sleep(0.005)

        writing = asyncio.create_task(count())
        await until(lambda: env.journal.read.data_entry("default", "second"))
        copy = await asyncio.to_thread(copy_of, env)
        stop.set()
        await writing
        first, second = (each.value for each in await copy.env_data.list())
        assert first - second in (0, 1) and first < await env.env_data.get("first")
        assert len(rows(copy, schema.events)) == first + second


async def test_deleted_data_and_keys_stay_behind(team, model, monkeypatch, tmp_path):
    key = "sk-saved-after-it-was-said"
    page = call("render_artifact", title="Page", html=f"<p>{key}</p>")
    model.script(calls(page), says("Done."))
    async with team.open() as env:
        await env.send("lead", f"My key is {key}")
        await env.env_data.put("gone", "a deleted value", "its description")
        await env.env_data.delete("gone")
        monkeypatch.setenv("GEMINI_API_KEY", key)
        copy = copy_of(env)
    stored = str([rows(copy, table) for table in schema.metadata.tables.values()])
    assert "My key is [secret GEMINI_API_KEY]" in stored
    assert not any(text in stored for text in (key, "a deleted value", "its description"))
    [[artifact, *_]] = rows(copy, schema.artifacts)
    assert (
        copy.app.artifacts.html(copy.app.artifacts.head(artifact))
        == "<p>[secret GEMINI_API_KEY]</p>"
    )
