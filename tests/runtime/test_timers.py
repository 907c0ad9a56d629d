from datetime import UTC, datetime

import pytest
from support.waiting import Clock, until

from prompt_objects import PromptObjectsError
from prompt_objects.features.automation import leader
from prompt_objects.testing import calls, fails, says


@pytest.fixture
def clock(monkeypatch, model):
    monkeypatch.setattr(leader, "_ROUND_SECONDS", 0.01)
    model.respond(lambda seen: says("Nothing new."))
    return Clock()


def timer(env):
    [only] = env.timers.list()
    return only


async def after(env, clock, seconds):
    """Let time pass and the timer do all that it will. Gives the number of ticks so far."""
    await until(lambda: timer(env).next_at or timer(env).paused)
    clock.advance(seconds)
    for _ in range(3):
        await env.timers.fire_due()
        await env.settle()
    return len(env.journal.read.runs(1000, roots_only=True))


async def test_a_tick_tells_the_time_and_the_tick_before(project, model, clock):
    schedule = {"interval": "5m", "prompt": "News?", "timezone": "UTC", "start_on_boot": True}
    project.object("watcher", autonomous=schedule)
    async with project.open(background=True, clock=clock) as env:
        assert [await after(env, clock, seconds) for seconds in (299, 1, 300)] == [0, 1, 2]
        assert env.journal.read.runs()[0].source == "timer:watcher"
    assert [message.text for message in model.requests[1].messages] == [
        "News?\n\nTime now: 2027-01-15T08:10:00+00:00\nPrevious tick: 2027-01-15T08:05:00+00:00\n"
        "Your answer then: Nothing new."
    ]


async def test_sleep_and_restarts_fire_no_slot_twice(project, clock):
    project.object("watcher", autonomous="1m")
    async with project.open(background=True, clock=clock) as env:
        assert [await after(env, clock, seconds) for seconds in (3600, 1, 59)] == [1, 1, 2]
    async with project.open(background=True, clock=clock) as env:
        assert [await after(env, clock, seconds) for seconds in (1, 59)] == [2, 3]


async def test_two_servers_tick_once(project, clock):
    project.object("watcher", autonomous="1m")
    async with project.open(background=True, clock=clock) as one:
        await until(lambda: one.host.presence.info.runs_background)
        async with project.open(background=True, clock=clock) as other:
            assert await after(other, clock, 60) == 1
            await one.aclose()
            await until(lambda: other.host.presence.info.runs_background)
            clock.advance(60)
            await until(lambda: len(other.journal.read.runs()) == 2)


async def test_a_tick_never_overlaps_the_one_before(project, model, clock):
    project.object("watcher", autonomous="1m")
    model.script(calls("ask_human", question="Well?"))
    async with project.open(background=True, clock=clock) as env:
        assert [await after(env, clock, 60) for _ in range(4)] == [1, 1, 1, 1]
        with pytest.raises(PromptObjectsError, match="has not ended"):
            await env.timers.run("watcher")
        await env.respond((await env.requests())[0].id, "Fine")
        assert await after(env, clock, 0) == 2


async def test_cron_keeps_local_time_across_daylight_saving(project, clock):
    project.object("watcher", autonomous={"cron": "0 9 * * 1-5", "timezone": "Europe/Berlin"})
    clock.now = datetime(2027, 3, 26, 7, tzinfo=UTC).timestamp()
    async with project.open(background=True, clock=clock) as env:
        assert await after(env, clock, 3600) == 1
        assert timer(env).next_at == datetime(2027, 3, 29, 7, tzinfo=UTC)


async def test_a_pause_lasts_and_a_timer_waits_to_be_started(project, clock):
    project.object("watcher", autonomous={"interval": 60})
    async with project.open(background=True, clock=clock) as env:
        assert await after(env, clock, 600) == 0
        assert "start_on_boot" in timer(env).reason
        await env.wait((await env.timers.run("watcher")).run_id)
        await env.timers.resume("watcher")
        assert await after(env, clock, 60) == 2
    project.object("watcher", autonomous="1m")
    async with project.open(clock=clock) as env:
        await env.timers.pause("watcher")
    async with project.open(background=True, clock=clock) as env:
        assert await after(env, clock, 600) == 2


async def test_failures_back_off_then_pause_with_the_reason(project, model, clock):
    project.object("watcher", autonomous="1m")
    model.script(*[fails(401, "Key revoked")] * 5)
    async with project.open(background=True, clock=clock) as env:
        ticks = [await after(env, clock, 60) for _ in range(20)]
        assert [ticks.index(count) for count in range(1, 6)] == [0, 1, 3, 7, 15]
        assert (ticks[-1], timer(env).paused) == (5, True)
        assert "5 failed ticks" in timer(env).reason
        assert "PROMPT_OBJECTS_API_KEY" in timer(env).reason
        await env.timers.resume("watcher")
        assert await after(env, clock, 60) == 6
        assert (timer(env).failures, timer(env).reason) == (0, None)


async def test_a_spent_daily_budget_holds_ticks_until_the_next_day(project, model, clock):
    project.manifest(limits={"daily_model_calls": 2})
    project.object("watcher", autonomous="1m")
    async with project.open(background=True, clock=clock) as env:
        assert [await after(env, clock, 60) for _ in range(9)][-1] == 3
        assert "daily_model_calls" in timer(env).reason
        await after(env, clock, 86400)
        assert (len(model.requests), timer(env).reason) == (3, None)


async def test_a_watching_timer_costs_nothing_until_something_changes(project, model, clock):
    watch = ["inbox/*.txt", "env_data:job_*"]
    project.object("watcher", autonomous={"interval": 60, "watch": watch, "start_on_boot": True})
    inbox = project.workdir / "inbox"
    inbox.mkdir()
    async with project.open(background=True, clock=clock) as env:
        (inbox / "a.log").write_text("not watched")
        await env.env_data.put("other", 1)
        assert await after(env, clock, 60) == 0
        (inbox / "a.txt").write_text("new")
        assert [await after(env, clock, 60) for _ in range(2)] == [1, 1]
        model.script(calls("set_env_data", key="job_1", value="done"))
        await env.env_data.put("job_1", "to do")
        assert [await after(env, clock, 60) for _ in range(3)] == [2, 2, 2]
        [timer] = env.timers.list()
    assert timer.schedule == "when inbox/*.txt or env_data:job_* changes, checked every 1m"
    assert timer.next_at


async def test_only_a_timer_can_be_paused(project):
    project.object("clerk")
    async with project.open() as env:
        with pytest.raises(PromptObjectsError, match="clerk has no timer"):
            await env.timers.pause("clerk")
