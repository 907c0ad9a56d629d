"""`keep_days`, and how little room a large result takes."""

from pathlib import Path
from random import Random

import pytest
from sqlalchemy import func, select
from support.bundles import copy_of
from support.erasing import places_of
from support.obedient_model import obey, orders, render
from support.waiting import Clock, until

import prompt_objects
from prompt_objects.features.automation.services import ServiceContext
from prompt_objects.journal.db import schema
from prompt_objects.testing import calls, says

DAY = 86400


def stored(env):
    with env.journal.database.connect() as connection:
        tables = (schema.events, schema.blobs)
        return sum(connection.scalar(select(func.sum(func.length(t.c.data)))) or 0 for t in tables)


def size(env):
    database = env.diagnostics()["database"]
    return database["size_bytes"] + database.get("wal_bytes", 0)


@pytest.mark.sqlite
@pytest.mark.parametrize("characters", [40_000, 150_000])
async def test_a_large_result_is_stored_compressed_and_once(project, model, characters):
    files = sorted(Path(prompt_objects.__file__).parent.glob("core/*.py"))
    source = "".join(each.read_text() for each in files)[:characters]

    async def read() -> str:
        return source

    project.object("reader", "read")
    model.respond(lambda seen: says("Read.") if seen.results else calls("read"))
    async with project.open(primitives=[read]) as env:
        run = await env.send("reader", "Go")
        first = stored(env)
        await env.send("reader", "Go")
        assert first < 0.5 * characters and stored(env) - first < 4000
        copy = copy_of(env)
    async with copy:
        await copy.send("reader", "Again", thread_id=run.thread_id)
    shown = model.requests[1].results[0]
    assert source.startswith(shown[:60_000]) and model.requests[4].messages[2].text == shown


async def test_threads_that_no_person_wrote_in_expire(project, model):
    clock = Clock()
    project.manifest(limits={"keep_days": 7})
    project.object("clerk", "helper", "remember", autonomous="1h")
    project.object("helper")
    model.respond(obey)
    async with project.open(clock=clock) as env:

        async def tick(*steps, source="timer:clerk", **options):
            return await env.send(
                "clerk", orders(*steps), source=source, new_thread=True, **options
            )

        asking = ("ask_human", {"question": "Well?"})
        await tick(("set_env_data", {"key": "gone", "value": 1}), source="me")
        old = [
            await env.wait((await env.timers.run("clerk")).run_id),
            await tick(("helper", {"message": "OLD " + Random(1).randbytes(300_000).hex()})),
            await tick(("set_env_data", {"key": "count", "value": 1, "short_description": "Runs"})),
            await tick(("set_env_data", {"key": "count", "value": 2}), render("Board", "<p>OLD")),
            await tick(("delete_env_data", {"key": "gone"}), source="webhook:x"),
            await tick(("remember", {"key": "units", "text": "Metric"})),
        ]
        kept = [await tick(render("Board", "<p>New")), await tick(asking), await tick(asking)]
        await env.wait((await env.respond(kept[-1].requests[0].id, "Yes")).run_id)
        kept += [await tick(), await tick(("helper", {"message": "Hi"}))]
        await env.send("clerk", "Thanks", thread_id=kept[-2].thread_id)
        [delegation] = env.app.read.threads(parent_id=kept[-1].thread_id)
        await env.send("helper", "Thanks", thread_id=delegation.id)
        defined = type("Service", (), {"name": "s", "untrusted": False})
        service = ServiceContext(env.host, defined, env.wait)
        for value in ("OLD ", "New"):
            await service.env_data.put("polled", value)
        old.append(await env.wait((await service.send("clerk", "First")).run_id))
        ticket = {"conversation": "7", "workspace": "shop", "wait": True}
        old.append(await service.send("clerk", "First", **ticket))
        clock.advance(6 * DAY)
        await env.app.apply_retention()
        assert all(env.run(each.run_id) for each in old)
        kept.append(await tick())
        clock.advance(2 * DAY)
        kept.append(await env.wait((await service.send("clerk", "Second")).run_id))
        kept.append(await service.send("clerk", "Second", **ticket))
        values, spent, before = await env.env_data.list(), env.app.read.spend.by_model(), size(env)

    async with project.open(clock=clock, background=True) as env:
        await until(lambda: size(env) < before / 2)
        await env.app.apply_retention()
        left = {each.run_id for each in env.app.read.runs(100)}
        assert left.issuperset(each.run_id for each in kept)
        assert left.isdisjoint(each.run_id for each in old)
        assert places_of(env, "OLD 7", "<p>OLD", '"OLD "') == []
        assert env.app.read.spend.by_model() == spent
        copied = await copy_of(env).env_data.list()
        assert await env.env_data.list() == values
        assert [(each.key, each.value, each.short_description) for each in copied] == [
            ("count", 2, "Runs"),
            ("notes/units", "Metric", ""),
            ("polled", "New", ""),
        ]
        assert (await env.wait((await env.timers.run("clerk")).run_id)).status == "completed"


@pytest.mark.sqlite
@pytest.mark.sweep
async def test_a_timer_levels_off(project, model):
    clock, rng = Clock(), Random(2)
    project.manifest(limits={"keep_days": 2})
    project.object("clerk", "poll", autonomous="1h")

    async def poll(ctx: prompt_objects.Context) -> str:
        await ctx.env_data.put("last", clock.now)
        return rng.randbytes(10_000).hex()

    model.respond(lambda seen: says(f"Saw {clock.now}.") if seen.results else calls("poll"))
    counts = []
    async with project.open(clock=clock, primitives=[poll]) as env:
        for _ in range(9):
            await env.wait((await env.timers.run("clerk")).run_id)
            clock.advance(0.9 * DAY)
            await env.app.apply_retention()
            counts.append(env.diagnostics()["counts"])
    grown = {name for name, count in counts[-1].items() if count > counts[4][name]}
    assert grown == {"daily_usage", "object_usage", "model_usage"}
