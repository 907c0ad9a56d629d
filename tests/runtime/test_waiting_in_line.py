"""The deadline counts work, and not the wait for a turn at something shared."""

import asyncio
import threading
from contextlib import AsyncExitStack, asynccontextmanager
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from support.waiting import Clock, until

from prompt_objects import primitive
from prompt_objects.core.providers import provider_of
from prompt_objects.models.local.model import LocalModel
from prompt_objects.models.pool import ModelPool
from prompt_objects.runtime.limits import budget, waiting
from prompt_objects.runtime.limits.locks import Locks
from prompt_objects.testing import call, calls, says

MODEL = "ollama:scripted"


@pytest.fixture
def stopwatch(project, model, monkeypatch):
    """Working time passes only when a test says so. `hasty` has a minute of it."""
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=(clock := Clock())))
    project.object("patient", "stamp", "work", limits={"deadline": "10h"})
    project.object("hasty", "stamp", "work", limits={"deadline": 60})
    model.respond(lambda seen: says("Done."))
    return clock


@pytest.fixture
def office(monkeypatch):
    """Two primitives that last until the test lets them end, and the keys that were asked for."""
    office = SimpleNamespace(entered=[], asked=[], open=asyncio.Event(), worked=asyncio.Event())

    @primitive(resource="stamp", repeatable=True)
    async def stamp() -> None:
        office.entered.append("stamp")
        await office.open.wait()

    @primitive(repeatable=True)
    async def work() -> None:
        office.entered.append("work")
        await office.worked.wait()

    def watch(env):
        locks = office.locks = env.app._engine.runtime.locks
        take = locks.take

        async def noted(keys, *rest):
            office.asked += keys
            await take(keys, *rest)

        monkeypatch.setattr(locks, "take", noted)

    office.primitives, office.watch = [stamp, work], watch
    return office


async def seconds_worked(env, run):
    run = await env.wait(run.run_id)
    with env.journal.database.connect() as connection:
        query = f"SELECT active_seconds FROM trees WHERE id = '{run.run_id}'"
        return run.status, connection.exec_driver_sql(query).scalar()


async def test_the_wait_for_a_provider_is_free_and_can_be_cancelled(project, model, stopwatch):
    project.manifest(limits={"provider_calls": 1})
    model.script(says("Done.").until(gate := threading.Event()))
    async with project.open(model=MODEL) as env:
        holder = await env.submit("patient", "Go")
        await until(lambda: model.in_flight)
        kept, dropped = [await env.submit("hasty", "Go") for _ in range(2)]
        await until(lambda: env.host.permits.providers[provider_of(MODEL)].use.waiting == 2)
        stopwatch.advance(600)
        await env.cancel(dropped.run_id)
        gate.set()
        assert await seconds_worked(env, kept) == ("completed", 0)
        assert await seconds_worked(env, holder) == ("completed", 600)
        assert env.run(dropped.run_id).status == "cancelled"


@pytest.mark.sqlite
async def test_the_wait_for_the_clusters_slot_is_free(project, stopwatch, monkeypatch):
    asked, free = [], asyncio.Event()

    @asynccontextmanager
    async def slot(locks, provider, tree_id):
        asked.append(provider)
        await free.wait()
        yield

    monkeypatch.setattr(Locks, "provider_slot", slot)
    async with project.open(model=MODEL) as env:
        run = await env.submit("hasty", "Go")
        await until(lambda: asked)
        stopwatch.advance(600)
        free.set()
        assert await seconds_worked(env, run) == ("completed", 0)


@pytest.mark.sqlite
async def test_runs_wait_for_the_local_model_in_that_same_line(project, stopwatch, monkeypatch):
    entered = []

    async def never(*_):
        entered.append(True)
        await asyncio.Event().wait()

    monkeypatch.setattr(LocalModel, "load", AsyncMock())
    monkeypatch.setattr(LocalModel, "complete", never)
    async with project.open(model="local:any/model") as env:
        runs = [await env.submit("hasty", "Go") for _ in range(2)]
        await until(lambda: len(entered) + env.host.permits.providers["local"].use.waiting == 2)
        assert len(entered) == 1
        for run in runs:
            await env.cancel(run.run_id)


async def test_the_wait_for_a_model_to_load_is_free(project, stopwatch, monkeypatch):
    get, asked, loaded = ModelPool.get, [], asyncio.Event()

    async def slow(pool, spec, **options):
        asked.append(spec)
        await loaded.wait()
        return await get(pool, spec, **options)

    monkeypatch.setattr(ModelPool, "get", slow)
    async with project.open(model=MODEL) as env:
        run = await env.submit("hasty", "Go")
        await until(lambda: asked)
        stopwatch.advance(600)
        loaded.set()
        assert await seconds_worked(env, run) == ("completed", 0)


@pytest.mark.parametrize(("beside", "worked"), [([], 0), (["work"], 30)])
async def test_the_wait_for_a_key_is_free_unless_another_call_works(
    project, model, stopwatch, office, beside, worked
):
    model.script(calls("stamp"), calls(*map(call, ["stamp", *beside])))
    async with project.open(model=MODEL, primitives=office.primitives) as env:
        office.watch(env)
        await env.submit("patient", "Go")
        await until(lambda: office.entered)
        run = await env.submit("hasty", "Go")
        await until(lambda: len(office.asked) == 2 and office.entered == ["stamp", *beside])
        stopwatch.advance(30)
        office.open.set()
        office.worked.set()
        assert await seconds_worked(env, run) == ("completed", worked)


@pytest.mark.sqlite
async def test_the_wait_for_the_definitions_is_free(project, model, stopwatch, office):
    model.script(calls("modify_prompt", operation="append", content="Be brief."))
    async with project.open(model=MODEL, primitives=office.primitives) as env:
        office.watch(env)
        async with AsyncExitStack() as held:
            await Locks.take(office.locks, ["definitions"], held, "")
            run = await env.submit("hasty", "Go")
            await until(lambda: "definitions" in office.asked)
            stopwatch.advance(600)
        assert await seconds_worked(env, run) == ("completed", 0)


async def test_a_key_that_is_never_given_back_holds_no_run_for_ever(
    project, model, stopwatch, office, monkeypatch
):
    monkeypatch.setattr(waiting, "LONGEST_FREE_WAIT_FOR_KEY", 0.01)
    project.object("hasty", "stamp", limits={"deadline": 0.3})
    model.script(calls("stamp"), when="You are patient")
    model.script(calls("stamp"), when="You are hasty")
    async with project.open(model=MODEL, primitives=office.primitives) as env:
        await env.submit("patient", "Go")
        await until(lambda: office.entered)
        run = await env.send("hasty", "Go")
        office.open.set()
    assert "limits: deadline" in run.error.message
