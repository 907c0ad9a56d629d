"""Environments of the Ruby gem: its sessions.db, its bundles and its Ruby code."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from support.folders import git, load
from support.project import EVERY_PROVIDER, InspectedEnvironment
from support.terminal import terminal

from prompt_objects.journal.views.export import export_thread
from prompt_objects.testing import calls, says

# Written by the gem itself, and so not kept in this repository.
SAMPLES = Path(__file__).parents[3] / "shared/ruby-gem"
THREADS = ("one", "two")
PORT = 'def fee(days: int) -> int:\n    """The fine."""\n    return days * 15\n'


def add(root, table, *rows, version=7):
    """The table gets just the columns that the rows name."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    with closing(sqlite3.connect(root / "sessions.db")) as database, database:
        database.execute(f"PRAGMA user_version = {version}")
        database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
        for row in rows:
            values = [json.dumps(v) if isinstance(v, list) else v for v in map(row.get, columns)]
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)


def said(thread, role, content=None, **columns):
    return {"session_id": thread, "role": role, "content": content, **columns}


def asks(thread, name, **arguments):
    return said(thread, "assistant", tool_calls=[{"id": "0", "name": name, "arguments": arguments}])


def gets(thread, content):
    return said(thread, "tool", tool_results=[{"tool_call_id": "0", "content": content}])


@pytest.fixture
def gem(project):
    project.object("desk", "stacks", "fee")
    project.object("stacks")
    project.write("primitives/fee.rb", "class Fee < Primitive\nend\n")
    git(project.root, "init")
    return project.root


@pytest.fixture
def used(gem):
    child = {"parent_session_id": "one", "thread_type": "delegation"}
    add(
        gem,
        "sessions",
        {"id": "one", "po_name": "desk", "thread_type": "root"},
        {"id": "child", "po_name": "stacks", **child},
        {"id": "two", "po_name": "desk", "thread_type": "root"},
    )
    add(
        gem,
        "messages",
        *(said("one", "user", "Where?"), asks("one", "fee", days=1), gets("one", "15")),
        *(said("child", "user", "Look", from_po="desk"), said("child", "assistant", "J-14")),
        *(asks("one", "stacks", message="Look"), gets("one", "J-14")),
        said("one", "assistant", "At J-14."),
        *(said("two", "user", "Cut off"), asks("two", "fee")),
    )
    add(gem, "env_data", *({"root_thread_id": t, "key": "k", "value": f'"{t}"'} for t in THREADS))
    return gem


async def test_old_threads_go_on_each_with_its_own_data(used, model):
    before = (used / "sessions.db").read_bytes()
    model.respond(
        lambda seen: (
            calls("get_env_data", key="k") if seen.last.role == "user" else says(seen.last.text)
        )
    )
    async with InspectedEnvironment(used) as env:
        assert env.journal.read.thread("child").parent_session_id == "one"
        for spec in EVERY_PROVIDER:
            for thread in THREADS:
                run = await env.send("desk", "And?", thread_id=thread, model=spec)
                assert thread in run.response
        assert "At J-14." in [each.text for each in model.requests[0].messages]
        assert await env.env_data.list() == []
    assert len(InspectedEnvironment(used).journal.read.threads()) == 3
    assert (used / "sessions.db").read_bytes() == before
    assert [each.name for each in used.glob("sessions*")] == ["sessions.db"]


async def test_an_old_fork_is_not_erased_with_its_parent(gem):
    kinds = ("delegation", "fork")
    below = (
        {"id": t, "po_name": "desk", "parent_session_id": "one", "thread_type": t} for t in kinds
    )
    add(gem, "sessions", {"id": "one", "po_name": "desk"}, *below)
    async with InspectedEnvironment(gem) as env:
        await env.app.erase(thread_id="one")
        assert [each.id for each in env.journal.read.threads()] == ["fork"]
        assert (await env.app.erase(thread_id="fork", dry_run=True)).threads == 1
        assert [*env.diagnostics()["room"]["threads"]] == ["fork"]


@pytest.mark.parametrize("ignored", ["", "sessions.db\n", "*\n!*\n"])
def test_our_journal_is_never_committed(used, command, ignored):
    (used / ".gitignore").write_text(ignored)
    assert command("env", "info", used, "--json").json["counts"]["threads"] == 3
    git(used, "add", "--all")
    assert not any(word in git(used, "ls-files") for word in ("journal", ".state"))


def test_old_threads_go_into_a_bundle(used, command):
    command("env", "export", used)
    here = command("env", "info", used, "--json").json["counts"]
    assert command("env", "import", "project.dump", "--json").json["counts"] == here | {
        "commits": 1
    }


def test_rows_that_are_still_in_the_gems_log_come_too(used):
    with closing(sqlite3.connect(used / "sessions.db", isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO sessions (id, po_name) VALUES ('late', 'desk')")
        assert InspectedEnvironment(used).journal.read.thread("late").po_name == "desk"


async def test_an_unknown_version_gives_what_it_can(gem, command, model):
    add(gem, "sessions", {"id": "one", "po_name": "desk", "workspace_session_id": "w"}, {"id": 2})
    add(
        gem,
        "messages",
        said("one", "assistant", "Unasked", usage="[", created_at="never"),
        said("one", "user", b"\xff bytes"),
        said("one", "assistant", tool_calls=[1, {"name": "a b", "arguments": "no JSON"}]),
        said("one", "user", ""),
        said("one", "system", "A new role"),
    )
    add(gem, "env_data", {"workspace_session_id": "w", "key": "k", "value": "not JSON"})
    add(gem, "artifacts", {"id": 1}, version=12)
    told = command("env", "info", gem).out
    left = ("1 row(s) of artifacts", "1 row(s) of messages", "1 row(s) of sessions", "version 12")
    assert all(each in told for each in left)
    model.respond(lambda _: says("Fine."))
    async with InspectedEnvironment(gem) as env:
        assert await env.workspace_data("w").get("k") == "not JSON"
        for spec in EVERY_PROVIDER:
            run = await env.send("desk", "And?", thread_id="one", model=spec)
            assert (run.response, run.workspace_session_id) == ("Fine.", "w")


def test_a_damaged_file_is_tried_again(used, caplog):
    whole = (used / "sessions.db").read_bytes()
    (used / "sessions.db").write_bytes(b"no database" * 100)
    assert (
        InspectedEnvironment(used).journal.read.threads() == [] and "not brought in" in caplog.text
    )
    (used / "sessions.db").write_bytes(whole)
    assert len(InspectedEnvironment(used).journal.read.threads()) == 3


def test_a_port_is_written_only_once_approved(gem, command, model):
    assert "fee is Ruby and needs a port" in command("env", "info", gem).out
    assert "no draft" in command("port", gem, "fee", "--approve", expect=1).err
    assert "Did you mean 'fee'" in command("port", gem, "fees", expect=1).err
    model.script(says("def other(): ..."), says(f"Here:\n```python\n{PORT}```"))
    assert command("port", gem, "fee", expect=3).out.strip() == PORT.strip()
    assert "class Fee" in model.requests[0].last.text and not load(gem).learned
    command("port", gem, "fee", "--approve")
    assert (gem / "primitives/learned/fee.py").read_text() == PORT
    assert (gem / "primitives/fee.rb").exists() and not load(gem).problems
    assert "ported already" in command("port", gem, "fee", expect=1).err


@pytest.mark.process
async def test_an_object_runs_before_and_after_its_port(gem, model):
    model.script(says(PORT), when="Port the Ruby")
    model.respond(lambda seen: says(seen.results[0]) if seen.results else calls("fee", days=2))
    async with InspectedEnvironment(gem) as env:
        assert "needs a port" in (await env.send("desk", "Fine?")).response
        with terminal("port", gem, "fee", "--model", "ollama:scripted") as screen:
            screen.wait_for("Write it to primitives/learned/fee.py?")
            screen.press("y\r")
            assert screen.exit_code() == 0
        assert (await env.send("desk", "Fine?")).response == "30"


def test_a_service_is_ported_without_being_run(gem, project, command, model):
    project.write("services/poll.rb", "class Poll < Service\nend\n")
    source = (
        "from prompt_objects import service\n@service(interval=5)\nasync def poll(ctx):\n  pass\n"
    )
    model.script(*[says("async def poll(ctx): ...")] * 3, says(source))
    assert "no usable port" in command("port", gem, "poll", expect=1).err
    assert "full power" in command("port", gem, "poll", expect=3).err
    command("port", gem, "poll", "--approve")
    assert list(load(gem).services) == ["poll"]


@pytest.mark.skipif(not SAMPLES.exists(), reason="The gem's own samples are not on this machine.")
@pytest.mark.parametrize("form", ["bundle", "folder"])
def test_what_the_gem_itself_wrote(command, tmp_path, form):
    expected = json.loads((SAMPLES / "expected.json").read_text())
    if form == "bundle":
        summary = command("env", "import", SAMPLES / "library.poenv", "--json").json
    else:
        with tarfile.open(SAMPLES / "library.tar.gz") as archive:
            archive.extractall(tmp_path, filter="data")
        summary = command("env", "info", "./library", "--json").json
    assert (summary["name"], summary["needs_port"]) == (expected["name"], expected["primitives"])
    assert summary["counts"]["commits"] == expected["commit_count"]
    assert git(summary["path"], "status", "--porcelain") == ""
    assert expected["objects"] == {
        name: {"description": po.description, "capabilities": list(po.capabilities)}
        for name, po in load(summary["path"]).objects.items()
    }
    if form == "folder":
        check_threads(InspectedEnvironment(summary["path"]), expected)


def check_threads(env, expected):
    journal, read = env.journal, env.journal.read
    assert len(read.threads()) == expected["thread_count"]
    messages = {each.id: export_thread(journal, each.id).messages for each in read.threads()}
    assert sum(map(len, messages.values())) == expected["message_count"]
    for old in expected["threads"]:
        new = read.thread(old["id"])
        ours = (new.id, new.po_name, new.name, new.thread_type, new.parent_session_id)
        assert (*ours, len(messages[new.id])) == tuple(old.values())
    for old in expected["messages"]:
        assert (old["role"], old["text"]) in [
            (m.role, m.content) for m in messages[old["thread_id"]]
        ]
    for old in expected["env_data"]:
        entry = read.data_entry(old.pop("root_thread_id"), old["key"])
        assert entry.model_dump(include=set(old)) == old
    ours = export_thread(journal, expected["thread_json"]["root_thread_id"]).model_dump(mode="json")
    assert outline(ours) == outline(json.loads((SAMPLES / "thread.json").read_text()))


def outline(node):
    keys = ("role", "tool_calls", "tool_results")
    messages = [[each.get(key) for key in keys] for each in node["messages"]]
    return node["session"]["id"], messages, [outline(each) for each in node["children"]]
