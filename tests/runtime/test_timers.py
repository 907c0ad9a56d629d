import asyncio
import time
from datetime import UTC, datetime

import pytest
from support.cli import prompt_objects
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
    held = ("person", "budget")
    await until(lambda: (now := timer(env)).next_at or now.paused or now.waiting_for in held)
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


async def slots(env, clock, count):
    """The next times, as UTC's day and time. It drives the timer itself, with no server."""
    found = []
    await env.timers.fire_due()
    for _ in range(count):
        clock.now = env.timers._one("watcher").state.next_at
        found.append(f"{datetime.fromtimestamp(clock.now, UTC):%d %H:%M}")
        await env.timers.fire_due()
    return found


@pytest.fixture(params=["named", "the machine's"])
def berlin(request):
    """Its clocks go forward at 01:00 UTC on 28 March 2027, and back at 01:00 on 31 October."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC" if request.param == "named" else "Europe/Berlin")
        time.tzset()
        yield {"timezone": "Europe/Berlin"} if request.param == "named" else {}
    time.tzset()


async def test_cron_when_the_clocks_change(project, clock, berlin):
    expected = [
        ("*/15 * * * *", "10-31T00:40", ["31 00:45", "31 01:00", "31 01:15"]),
        ("*/15 * * * *", "10-31T01:40", ["31 01:45", "31 02:00"]),
        ("*/15 * * * *", "03-28T00:40", ["28 00:45", "28 01:00", "28 01:15"]),
        ("@hourly", "10-30T23:30", ["31 00:00", "31 01:00", "31 02:00"]),
        ("30 2 * * *", "10-30T12:00", ["31 00:30", "01 01:30"]),
        ("30 2 * * *", "03-27T12:00", ["28 01:30", "29 00:30"]),
    ]
    async with project.open(clock=clock) as env:
        for cron, start, times in expected:
            project.object("watcher", autonomous={"cron": cron, "watch": "nothing", **berlin})
            clock.now = datetime.fromisoformat(f"2027-{start}Z").timestamp()
            await env.timers.resume("watcher")
            assert await slots(env, clock, len(times)) == times, (cron, start)


@pytest.mark.parametrize(
    ("schedule", "failing", "wait"),
    [("5m", 0, 300), ("*/15 * * * *", 0, 900), ("0 9 * * *", 0, 86400), ("1m", 2, 120)],
)
async def test_a_timer_goes_on_when_a_clock_that_ran_ahead_is_corrected(
    project, model, clock, schedule, failing, wait
):
    project.object("watcher", autonomous=schedule)
    model.script(*[fails(401, "Key revoked")] * failing)
    async with project.open(background=True, clock=clock) as env:
        assert [await after(env, clock, 15 * 86400) for _ in range(2)] == [1, 2]
        assert await after(env, clock, -30 * 86400) == 2
        assert timer(env).last_tick_at.timestamp() <= clock.now
        if failing:
            assert await after(env, clock, wait - 1) == 2
        assert await after(env, clock, wait) == 3


@pytest.mark.parametrize(("cron", "step"), [("*/15 * * * *", 5), ("0 9 * * *", 7200)])
async def test_a_small_step_back_repeats_no_slot(project, clock, cron, step):
    project.object("watcher", autonomous={"cron": cron, "timezone": "UTC"})
    async with project.open(background=True, clock=clock) as env:
        assert [await after(env, clock, each) for each in (3600, -step, step)] == [1, 1, 1]


async def test_a_timer_says_why_nothing_will_happen(project, model, clock):
    project.object("watcher", "asker", autonomous="1m")
    project.object("asker")
    model.script(calls("dispatch_po", po_name="asker", message="Ask."), when="You are watcher.")
    model.script(calls("ask_human", question="A private question?"), when="You are asker.")
    async with project.open(background=True, clock=clock) as env:
        await after(env, clock, 60)
        [request], held = await env.requests(), timer(env)
        assert (held.next_at, held.waiting_for, held.request_id) == (None, "person", request.id)
        assert f"respond ENV {request.id[:8]}" in held.reason and "private" not in held.reason
        await env.respond(request.id, "Fine")
        await env.settle()
        assert (timer(env).waiting_for, timer(env).reason) == (None, None)
        assert timer(env).next_at


async def test_a_timer_says_that_its_last_tick_is_in_the_way(project, model, clock):
    async def work():
        await finished.wait()

    finished = asyncio.Event()
    project.object("watcher", "work", autonomous="1m")
    model.script(calls("work"))
    async with project.open(background=True, clock=clock, primitives=[work]) as env:
        await until(lambda: timer(env).next_at)
        run = await env.timers.run("watcher")
        assert timer(env).waiting_for is None
        clock.advance(61)
        assert f"cancel ENV {run.run_id[:8]}" in timer(env).reason
        finished.set()


async def test_a_timer_says_that_no_server_runs_it(project, clock):
    clock.now = time.time() - 3600  # A cluster can tell only by a slot that was missed.
    project.object("watcher", autonomous="1m")
    async with project.open(background=True, clock=clock) as env:
        await until(lambda: timer(env).next_at)
    [listed] = prompt_objects("timer", project, "--json").json["timers"]
    assert (listed["next_at"], listed["waiting_for"]) == (None, "server")
    shown = prompt_objects("timer", project).out
    assert " waiting " in shown and "prompt_objects serve" in shown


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


@pytest.mark.parametrize("is_own", [False, True])
async def test_a_spent_daily_budget_holds_ticks_until_the_next_day(project, model, clock, is_own):
    limits = {"daily_model_calls": 2}
    project.manifest(limits={} if is_own else limits)
    project.object("watcher", autonomous="1m", limits=limits if is_own else {})
    async with project.open(background=True, clock=clock) as env:
        assert [await after(env, clock, 60) for _ in range(9)][-1] == 3
        assert "daily_model_calls" in timer(env).reason
        assert (timer(env).waiting_for, timer(env).next_at) == ("budget", None)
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
