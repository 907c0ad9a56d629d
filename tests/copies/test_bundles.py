"""`env export`, `env import` and `env trust`: what a bundle holds, and which ones are refused."""

import json
import shutil

import pytest
from support.cli import prompt_objects
from support.folders import files_below, git, load
from support.project import InspectedEnvironment

from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.environment.copies import bundle
from prompt_objects.testing import calls, says

KEY = "sk-a-key-of-this-machine"


@pytest.fixture
def team(command, home):
    command("env", "create", "team", "-t", "demo")
    return home / "environments/team"


@pytest.fixture
def refused(command, home):
    """Imports, and gives the error. Nothing may be left behind."""

    def run(*arguments):
        before = set(home.glob("*/*"))
        error = command("env", "import", *arguments, expect=1).err
        assert set(home.glob("*/*")) == before
        return error

    return run


def commit(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    git(folder, "add", "--force", *files)
    git(folder, "commit", "-m", "By hand")


def by_hand(tmp_path, files, about=None, journal=None):
    """A repository for `bundled`, with a snapshot if `about` is given."""
    git(tmp_path, "init", "-b", "main", "made")
    folder = tmp_path / "made"
    if about:
        commit(folder, {"bundle.json": json.dumps(about), "journal.jsonl": journal or ""})
        git(folder, "update-ref", bundle.SNAPSHOT, "HEAD")
        git(folder, "switch", "--orphan", "definitions")
        git(folder, "branch", "-D", "main")
    commit(folder, files)
    return folder


def bundled(folder):
    git(folder, "bundle", "create", "../made.dump", "--all")
    return "made.dump"


def test_git_opens_it_and_exports_do_not_pile_up(team, command, tmp_path, monkeypatch, home):
    (team / "objects/new.md").write_text("Not committed yet.")
    before = git(team, "for-each-ref"), git(team, "count-objects")
    monkeypatch.chdir(team)
    command("env", "export", "team")
    command("env", "export", "team", "-o", tmp_path / "a b.dump")
    assert (git(team, "for-each-ref"), git(team, "count-objects")) == before
    git(tmp_path, "clone", "a b.dump", "clone")
    assert files_below(tmp_path / "clone").keys() == files_below(team).keys() - {"team.dump"}
    git(tmp_path, "clone", "--mirror", "a b.dump", "mirror")
    assert git(tmp_path / "mirror", "rev-list", "--count", bundle.SNAPSHOT) == "1"
    command("env", "import", tmp_path / "a b.dump", "--as", "copy")
    copy = home / "environments/copy"
    assert "Snapshot" not in git(copy, "log", "--all", "--format=%s")
    assert "imported_from: team" in (copy / "manifest.yml").read_text()


def test_no_history_is_the_definitions_alone(team, command, home):
    commit(team, {"objects/greeter.md": "Changed."})
    command("data", "team", "note", "private")
    command("env", "export", "team", "--no-history")
    shutil.rmtree(team)
    counts = command("env", "import", "team.dump", "--json").json["counts"]
    assert (counts["commits"], counts["values"]) == (1, 0)
    assert load(team).objects["greeter"].body == "Changed."


def test_an_environment_within_a_project_takes_only_its_own_files(project, command, home):
    own = ["objects/a.md", "primitives/p.py", "skills/s/SKILL.md", "prompts/p.md", "tests/a.yml"]
    for path in (*own, "src/app.py", "tests/test_app.py", ".env"):
        project.write(path, "# text")
    command("env", "export", project.root)
    command("env", "import", "project.dump")
    assert files_below(home / "environments/project").keys() == {*own, "manifest.yml"}


def test_a_folder_of_agents_keeps_its_defaults(command, tmp_path, home):
    (agents := tmp_path / ".claude/agents").mkdir(parents=True)
    (agents / "a.md").write_text("---\ndescription: Reviews\n---\nReview.")
    command("env", "export", agents)
    command("env", "import", "agents.dump")
    assert "read_file" in load(home / "environments/agents").objects["a"].capabilities


@pytest.mark.parametrize("files", [{"objects/a.md": KEY}, {".env": "OTHER=1"}])
def test_a_key_stops_the_export(team, command, monkeypatch, tmp_path, files):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    commit(team, files)
    error = command("env", "export", "team", expect=1).err
    assert "--no-history" in error and KEY not in error
    if "objects/a.md" in files:
        assert "a.md holds" in command("env", "export", "team", "--no-history", expect=1).err
        (team / "objects/a.md").unlink()
    assert not list(tmp_path.iterdir())
    command("env", "export", "team", "--no-history")
    git(tmp_path, "clone", "team.dump", "clone")
    assert not files.keys() & files_below(tmp_path / "clone").keys()


def test_nothing_is_overwritten(team, command, refused, tmp_path):
    (tmp_path / "team.dump").write_text("Mine")
    assert "--force" in command("env", "export", "team", expect=1).err
    assert (tmp_path / "team.dump").read_text() == "Mine"
    command("env", "export", "team", "--force")
    assert "--as" in refused("team.dump")
    assert "already exists" in refused("team.dump", "--as", "team")


def test_an_output_that_cannot_be_written(team, command, tmp_path):
    assert "no folder" in command("env", "export", "team", "-o", "nowhere/a.dump", expect=1).err
    assert "Cannot write" in command("env", "export", "team", "-o", "a" * 255, expect=1).err
    assert not list(tmp_path.iterdir())


def test_a_truncated_or_damaged_bundle(team, command, refused, tmp_path):
    command("env", "export", "team")
    whole = (tmp_path / "team.dump").read_bytes()
    flipped = whole[:-200] + bytes([whole[-200] ^ 1]) + whole[-199:]
    cuts = (30, whole.index(b"PACK"), len(whole) // 2, len(whole) - 1)
    for data in (flipped, *(whole[:cut] for cut in cuts)):
        (tmp_path / "cut.dump").write_bytes(data)
        assert "cut short or damaged" in refused("cut.dump", "--as", "copy")


def test_a_file_that_is_no_bundle(refused, tmp_path):
    for data in (b"", b"Hello\n", b"\x1f\x8b\x08\xff"):
        (tmp_path / "other.dump").write_bytes(data)
        assert "is not a bundle" in refused("other.dump")
    assert "no file" in refused("missing.dump") and "no file" in refused(tmp_path)
    assert "of no environment" in refused(bundled(by_hand(tmp_path, {"app.py": ""})))


def test_a_name_with_dots(refused, tmp_path, home):
    file = bundled(by_hand(tmp_path, {"manifest.yml": "name: ../../out"}))
    assert "cannot name an environment" in refused(file)
    assert "cannot name an environment" in prompt_objects(
        "env", "import", file, "--as", "../out", expect=1
    ).err  # fmt: skip
    assert not (home / "out").exists() and not (home.parent / "out").exists()


def lines(*records):
    return "\n".join(map(json.dumps, ({"type": "journal", "version": 1}, *records)))


@pytest.mark.parametrize(
    ("format", "journal", "message"),
    [
        (2, lines(), "has bundle format 2"),
        ("one", lines(), "bundle.json cannot be read"),
        (1, '{"type": "journal", "version": 9}', "has version 9"),
        (1, lines() + '\n{"type": "ev', "Line 2"),
        (1, lines({"type": "row", "table": "grants", "row": {"key": "a"}}), "Line 2"),
        (1, lines({"type": "row", "table": "workspaces", "row": {"id": "a"}}), "Line 2"),
    ],
)
def test_a_newer_or_broken_snapshot(refused, tmp_path, format, journal, message):
    folder = by_hand(tmp_path, {"manifest.yml": ""}, {"format": format}, journal)
    assert message in refused(bundled(folder))


def test_a_bundle_that_unpacks_to_too_much(refused, tmp_path, monkeypatch):
    monkeypatch.setattr(bundle, "MAX_BYTES", 1000)
    assert "unpacks to over" in refused(bundled(by_hand(tmp_path, {"manifest.yml": "#" * 1001})))


@pytest.mark.parametrize("name", ["..", ".git", ".GIT"])
def test_a_path_cannot_leave_the_folder(refused, tmp_path, name):
    folder = by_hand(tmp_path, {"manifest.yml": ""})
    inner = bytes.fromhex(git(folder, "rev-parse", "HEAD^{tree}"))
    (tmp_path / "tree").write_bytes(
        b"40000 %s\0%s40000 objects\0%s" % (name.encode(), inner, inner)
    )
    tree = git(folder, "hash-object", "-w", "-t", "tree", "--literally", "../tree")
    git(folder, "update-ref", "HEAD", git(folder, "commit-tree", tree, "-m", "Odd"))
    assert "unsafe" in refused(bundled(folder))


def test_links_and_private_files_are_left_out(command, tmp_path, home):
    private = {".state/imported": "x", "journal.db": "x", ".server": "{}", ".env": "A=1"}
    folder = by_hand(tmp_path, private | {"objects/a.md": "Hi", ".gitattributes": "* filter=x"})
    (tmp_path / "outside.md").write_text("Private")
    (folder / "objects/link.md").symlink_to(tmp_path / "outside.md")
    (folder / "files").symlink_to(tmp_path)
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Links")
    report = command("env", "import", bundled(folder), "--json").json
    assert set(report["left_out"]) == {*private, "objects/link.md", "files"}
    assert (report["objects"], report["trusted"]) == (["a"], False)
    assert not any(each.is_symlink() for each in home.rglob("*"))


async def test_nothing_is_switched_on_before_trust(project, command, model, home, tmp_path):
    mark = tmp_path / "it ran"
    project.primitives(f"open({str(mark)!r}, 'w').close()\n@primitive\ndef pay(): ...")
    project.object("clerk", "write_file", "read_file", "pay", autonomous="5m")
    project.manifest(
        workdir=str(tmp_path),
        allow=["run_command"],
        mcp_servers={"files": {"command": "files-server"}},
        limits={"cost_usd": 500},
    )
    command("env", "export", project.root)
    shown = command("env", "import", "project.dump").out.partition("Trust would switch on:")[2]
    powers = ("tools.py", "files-server", "clerk: every 5m", "run_command", "workdir", "500")
    assert all(each in shown for each in powers) and "clerk: write_file\n" in shown
    model.respond(
        lambda seen: says("Done.") if seen.results else calls("write_file", path="a", content="")
    )
    async with InspectedEnvironment("project") as env:
        manifest = env.registry.definitions.manifest
        assert not (manifest.workdir or manifest.allow or "files-server" in str(manifest))
        assert (await env.send("clerk", "Go")).status == "waiting_for_human"
        with pytest.raises(PromptObjectsError, match="trust"):
            await env.timers.run("clerk")
    assert not command("env", "clone", "project", "twin", "--json").json["trusted"]
    assert not mark.exists()

    project.manifest()
    shutil.copy(project.root / "manifest.yml", home / "environments/project")
    command("env", "trust", "project")
    async with InspectedEnvironment("project") as env:
        assert (await env.send("clerk", "Go")).status == "completed" and mark.exists()
    command("env", "export", "project", "--force")
    assert not command("env", "import", "project.dump", "--as", "b", "--json").json["trusted"]
    assert command("env", "import", "project.dump", "--as", "c", "--trust", "--json").json[
        "trusted"
    ]


def test_a_projects_own_files_among_its_prompts_stay_behind(project, command, home):
    project.write("prompts/review.md", "Review it.")
    project.write("prompts/data/customers.csv", "Ada")
    command("env", "export", project.root)
    command("env", "import", "project.dump")
    assert [each.name for each in (home / "environments/project/prompts").iterdir()] == [
        "review.md"
    ]


def test_scripts_are_among_what_trust_switches_on(project, command):
    project.write("scripts/score.py", "")
    assert "scripts/score.py" in command("env", "info", project.root).out


def test_a_backup_of_the_journal_does_not_travel(command, team, home):
    command("data", "team", "note", "private")
    for name in ("backup.old", "rates.db"):
        shutil.copyfile(team / "journal.db", team / name)
    git(team, "add", "rates.db")
    (team / "notes.txt").write_text("Not committed yet")
    command("env", "export", "team", "--no-history")
    command("env", "import", "team.dump", "--as", "copy")
    arrived = files_below(home / "environments/copy").keys()
    assert arrived & {"backup.old", "rates.db", "notes.txt"} == {"rates.db", "notes.txt"}
