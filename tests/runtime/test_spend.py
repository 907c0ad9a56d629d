"""Spend by day, object and model adds up to what the runs used."""

from datetime import date
from importlib import import_module

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import NullPool, create_engine
from support import reading
from support.waiting import Clock

from prompt_objects.journal.paging import Paging
from prompt_objects.testing import calls, says

DEAR, LOCAL = "compatible:dear", "compatible:local"
COUNTS = ("calls", "unpriced_calls", "input_tokens", "output_tokens")
FIRST, SECOND = date(2027, 1, 15), date(2027, 1, 16)


@pytest.fixture
def priced(project):
    price = {"dear": {"input": 1, "output": 5}}
    project.manifest(
        providers={"compatible": {"price": price}},
        fallback_models=[LOCAL],
        limits={"context_tokens": 3000},
    )
    return project


async def spend_in_every_way(project, model, env, clock):
    """A delegation, a billed failure, a fallback, a fork, a summary and a check, on two days."""
    project.object("lead", "clerk")
    project.object("clerk")
    reading.install(project, model).write("tests/reader.yml", reading.CASE)

    def reply(seen):
        if "You are reader" in seen.system:
            return reading.reply(seen).using(100, 10, cached=25)
        return says("So far, so good.").using(100, 10)

    model.respond(reply)
    model.script(calls("clerk", message="File").using(1000, 100, cached=400), when="You are lead")
    first = await env.send("lead", "Begin", model=DEAR)
    clock.advance(86400)
    model.script(says("Half").using(500, 50).errored(), when="You are clerk")
    await env.send("clerk", "Again", model=DEAR, workspace="other")
    steps = len(env.app.read.timeline(first.run_id).steps)
    await env.fork(first.run_id, at=steps - 1)
    for _ in range(3):
        await env.send("clerk", "word " * 1200, model=DEAR, source="long")
    await env.send("reader", f"Learn: {reading.HARMLESS}", model=DEAR)


async def test_every_kind_of_call_is_counted_once(priced, model):
    clock = Clock()
    async with priced.open(clock=clock) as env:
        await spend_in_every_way(priced, model, env, clock)
        read = env.app.read
        events = [e.event for t in read.threads() for e in read.log.thread(t.id)]
        kinds = {each.kind for each in events}
        assert {"forked", "compacted", "change_checked"} <= kinds
        assert any(each.kind == "model_failed" and each.tokens for each in events)

        shares = read.spend.runs(Paging(), 7, None, None, None)
        assert {each.run.run_id for each in shares} == {each.run_id for each in read.runs()}
        for each in shares:
            own = each.run.own_usage
            assert [getattr(each.used, n) for n in COUNTS] == [getattr(own, n) for n in COUNTS]
            assert own.cost_usd in (None, each.used.cost_usd)

        objects, models = (read.spend.by_day(2, by) for by in ("object", "model"))
        assert objects.days == [FIRST, SECOND]
        [clerk, lead] = [row for row in objects.rows if row.day == FIRST]
        assert (clerk.name, clerk.calls, lead.name, lead.calls) == ("clerk", 1, "lead", 2)
        assert (lead.input_tokens, lead.cached_tokens) == (1100, 400)
        today = {row.name: row for row in models.rows if row.day == SECOND}
        assert today.keys() == {DEAR, LOCAL}
        assert (today[LOCAL].calls, today[LOCAL].unpriced_calls) == (1, 1)
        assert today[DEAR].cached_tokens == 6 * 25  # two calls each: the reader, and both versions
        bar = (await env.app.status.state()).spend.today
        assert (bar.model_calls, bar.cost_usd) == (today[DEAR].calls + 1, today[DEAR].cost_usd)

        [fallen] = read.spend.runs(Paging(), 7, None, None, LOCAL)
        assert (fallen.run.summary, fallen.used.calls, fallen.run.usage.calls) == ("Again", 1, 2)
        one = read.spend.runs(page := Paging(1), 7, FIRST, None, None)
        rest = read.spend.runs(Paging(5, page.next_cursor), 7, FIRST, None, None)
        assert [each.run.po_name for each in (*one, *rest)] == ["clerk", "lead"]


@pytest.mark.sqlite
async def test_an_older_journal_gets_its_spend_from_its_events(priced, model):
    clock = Clock()
    async with priced.open(clock=clock) as env:
        await spend_in_every_way(priced, model, env, clock)
        before = env.app.read.spend.by_day(2, "object")
    engine = create_engine(f"sqlite:///{priced.root}/journal.db", poolclass=NullPool)
    with engine.begin() as journal, Operations.context(MigrationContext.configure(journal)):
        journal.exec_driver_sql("DROP TABLE model_usage")
        journal.exec_driver_sql("DELETE FROM events WHERE kind = 'model_failed'")  # as pruning does
        import_module("prompt_objects.journal.db.migrations.versions.0003_model_usage").upgrade()
    async with priced.open(clock=clock) as env:
        after, models = (env.app.read.spend.by_day(2, by) for by in ("object", "model"))
    unknown = {"rows": {"__all__": {"cached_tokens"}}}
    assert after.model_dump(exclude=unknown) == before.model_dump(exclude=unknown)
    assert after.rows[1].cached_tokens == 400
    # The failed attempt, and the case's two calls on each version.
    assert [row.calls for row in models.rows if row.name == "unknown"] == [5]
