"""The journal on PostgreSQL."""

import asyncio
import random
import threading

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select
from support import tables
from support.cluster import schemas, sql
from support.project import InspectedEnvironment
from support.waiting import until

from prompt_objects import PromptObjectsError
from prompt_objects.app.admin import archive
from prompt_objects.app.admin.bundles import export_environment, import_environment
from prompt_objects.core.events import DataChanged, Place
from prompt_objects.environment.copies.trial import Trial
from prompt_objects.environment.home import Home
from prompt_objects.journal.db import schema
from prompt_objects.journal.db.migrations import migrate
from prompt_objects.journal.search.backlog import catch_up
from prompt_objects.testing import call, calls


def store(key, hold=None):
    def write(tx):
        tx.append(Place(f"thread-{key}", "test"), DataChanged(workspace_id="default", key=key))
        if hold:
            hold.entered.set()
            hold.wait(60)

    return write


@pytest.fixture
def hold():
    event = threading.Event()
    event.entered = threading.Event()
    yield event
    event.set()


@pytest.fixture
async def journals(cluster, project):
    opened = [project.open().journal for _ in range(3)]
    yield opened
    for each in opened:
        await each.aclose()


async def test_the_migrations_build_the_same_schema_there(journals):
    with journals[0].database.writing(sync=True) as connection:
        connection.exec_driver_sql("CREATE SCHEMA po_bare; SET LOCAL search_path = po_bare")
        migrate(connection, None)
        options = {"compare_type": False, "include_name": tables.is_declared}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, schema.metadata) == []


async def test_a_follower_misses_nothing_when_a_later_write_is_ready_first(cluster, journals, hold):
    slow, quick, follower = journals
    following = follower.follow(0)
    first = asyncio.ensure_future(anext(following))
    writes = [asyncio.create_task(slow.write(store("slow", hold)))]
    await until(hold.entered.is_set)
    writes.append(asyncio.create_task(quick.write(store("quick"))))
    await until(
        lambda: writes[1].done() or sql(cluster, "SELECT 1 FROM pg_locks WHERE NOT granted")
    )
    hold.set()
    await asyncio.gather(*writes)
    assert [(await first).event.key, (await anext(following)).event.key] == ["slow", "quick"]


async def test_a_writer_that_stalls_loses_its_turn_and_its_write(
    cluster, project, monkeypatch, hold
):
    monkeypatch.setenv("PROMPT_OBJECTS_FAILOVER", "2s")
    stalled = project.open().journal
    monkeypatch.delenv("PROMPT_OBJECTS_FAILOVER")
    other = project.open().journal
    late = asyncio.create_task(stalled.write(store("late", hold)))
    await until(hold.entered.is_set)
    await other.write(store("other"))
    hold.set()
    with pytest.raises(PromptObjectsError, match="PostgreSQL is not available"):
        await late
    await other.write(store("again"))
    assert [entry.key for entry in stalled.read.data("default")] == ["again", "other"]
    await asyncio.gather(stalled.aclose(), other.aclose())


async def test_keys_sort_by_their_bytes_and_odd_ones_hurt_no_other_write(journals):
    journal, rng = journals[0], random.Random(1)
    huge = "".join(chr(rng.randrange(0x20000, 0x2A000)) for _ in range(1000))
    writes = (journal.write(store(key)) for key in ("a_b", huge, "B", "ab"))
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    assert "Use a shorter one" in str(outcomes.pop(1))
    assert [entry.key for entry in journal.read.data("default")] == ["B", "a_b", "ab"]
    assert journal.read.data_entry("default", "a\0") is None


def contents(env):
    """Cursors may have gaps in PostgreSQL, and the rest means nothing once a tree has ended."""
    passing = {"position", "edge_id", "turn", "active_seconds", "wake_at", "settings"}
    passing |= {"tool_calls", "stored_bytes"}
    passing |= {"terms"}  # Each database has its own type for these.
    found = {}
    with env.journal.database.writing(sync=False) as connection:
        catch_up(connection)
    with env.journal.database.connect() as connection:
        for name, table in schema.metadata.tables.items():
            skipped = passing | ({"id"} if name in ("events", "edges") else set())
            rows = connection.execute(select(*(c for c in table.c if c.name not in skipped)))
            found[name] = sorted(
                repr(tuple(row)).replace(str(env.host.workdir()), "") for row in rows
            )
    env.journal.database.close()
    left_out = (*tables.LEFT_BEHIND, "search_cursor")
    return {name: rows for name, rows in found.items() if name not in left_out}


async def test_an_environment_moves_there_and_back(
    cluster, project, model, clerk, tmp_path, monkeypatch
):
    def switch(on):
        for name, value in cluster.variables.items():
            monkeypatch.setenv(name, value if on else "")

    def move(env, name, *, to_cluster):
        export_environment(Home(), env.location, tmp_path / name)
        switch(to_cluster)
        return InspectedEnvironment(import_environment(Home(), tmp_path / name, name)[0].root)

    switch(False)
    made = call("render_artifact", title="雪", html="<p>Hi</p>"), call("helper", message="Go")
    project.object("clerk", "helper")
    project.object("helper")
    model.script(calls(call("set_env_data", key="k", value=[1.5, "📖"]), *made))
    async with project.open() as here:
        first = await here.send("clerk", "One", source="me")
    there = move(here, "there", to_cluster=True)
    assert contents(there) == contents(here)
    assert not there.location.journal.exists()
    async with there:
        second = await there.send("clerk", "Two", source="me")
    assert (second.thread_id, second.status) == (first.thread_id, "completed")
    back = move(there, "back", to_cluster=False)
    assert contents(back) == contents(there)
    assert all(contents(back)[name] for name in ("env_data", "artifacts", "blobs", "edges"))

    switch(True)
    assert len(schemas(cluster)) == 1
    archive.archive_environment(Home(), "there")
    archive.delete_environment(Home(), "there")
    assert not schemas(cluster)


async def test_a_folder_that_is_not_shared_is_told_so(journals, project, caplog):
    (project.root / ".state" / "schema").unlink()
    await project.open().journal.aclose()
    assert f"also holds {journals[0].database.schema}, of another folder" in caplog.text


async def test_a_sandbox_stays_on_this_machine(cluster, project, clerk):
    trial = Trial(Home(), project.open().location, project.workdir)
    async with InspectedEnvironment(trial.location.root) as env:
        assert (await env.send("clerk", "Hi")).status == "completed"
    trial.discard()
    assert not schemas(cluster)
