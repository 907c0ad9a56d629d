"""`schedule` and its companions, on a clock that starts on a Friday at 08:00 UTC."""

import json
import re
import shutil
from datetime import datetime

import pytest
from support.bundles import copy_of
from support.erasing import places_of
from support.project import InspectedEnvironment
from support.waiting import Clock

from prompt_objects import InvalidInput, LimitReached, NotFound
from prompt_objects.core.schedule_times import read_at, read_cron
from prompt_objects.testing import calls, fails, says

HOUR, DAY = 3600, 86400


def order(name, **arguments):
    return f"Call {json.dumps([name, arguments])}"


def obey(seen):
    if seen.results:
        return says(seen.results[0])
    if found := re.search(r"^Call (.*)", seen.last.text, re.M):
        name, arguments = json.loads(found[1])
        return calls(name, **arguments)
    return says(f"Answer {len(seen.messages)}.")


@pytest.fixture
def clock(project, model):
    project.manifest(timezone="Europe/Paris")
    project.object("aide", "schedule", "sleep", "helper", universals=["ask_human"])
    project.object("helper", "schedule", universals=[])
    model.respond(obey)
    return Clock()


async def schedule(env, message="Remind them.", po="aide", options=None, **when):
    run = await env.send(po, order("schedule", message=message, **when), **options or {})
    if run.requests:
        await env.respond(run.requests[0].id, "approve")
    return await env.wait(run.run_id)


async def after(env, clock, seconds):
    """Let time pass and the leader do all that it will. Gives the scheduled runs, oldest first."""
    clock.advance(seconds)
    for _ in range(3):
        await env.app.schedules.fire_due()
        await env.settle()
    return [run for run in env.journal.read.runs(100)[::-1] if run.source.startswith("schedule:")]


async def test_c1_messages_tell_the_time_and_the_sender(project, model, clock):
    project.object("plain", "sleep", "helper")
    async with project.open(clock=clock) as env:
        run = await env.send("aide", order("ask_human", question="Well?"))
        clock.advance(DAY)
        await env.submit("aide", "Also this", thread_id=run.thread_id, source="bot", steer=True)
        await env.wait((await env.respond(run.requests[0].id, "Yes")).run_id)
        await env.send("plain", order("helper", message="Hello"))
        assert env.app.read.messages(run.thread_id)[0].content.startswith("Call")
    first, second, plain, delegated, _ = model.requests
    assert first.last.text.startswith("[Friday 2027-01-15 09:00 Europe/Paris, from a person]\nCall")
    assert second.messages[0] == first.last and second.system == first.system
    assert second.last.text == '[Saturday 2027-01-16 09:00 Europe/Paris, from "bot"]\nAlso this'
    assert plain.last.text.startswith("Call")
    assert delegated.last.text.endswith(
        "\nTime: Saturday 2027-01-16 09:00 Europe/Paris\n---\nHello"
    )
    assert "use `schedule`" in json.dumps(plain.body), "`sleep` points to it"


async def test_a_reminder_holds_no_thread_and_comes_once(project, model, clock, tmp_path):
    async with project.open(clock=clock) as env:
        made = await schedule(env, at="2027-01-22T09:00", options={"workdir": tmp_path})
        [stored] = await env.schedules()
        assert made.response.startswith(f"Scheduled {stored.id}: Friday 2027-01-22 09:00 Europe/P")
        assert "No server is running" in made.response and stored.waiting_for == "server"
        assert await after(env, clock, 7 * DAY - 1) == []
    async with project.open(clock=clock) as env:
        [run] = await after(env, clock, 1)
        assert await after(env, clock, DAY) == [run] and await env.schedules() == []
        assert (run.thread_id, run.source) == (made.thread_id, f"schedule:{stored.id}")
        with env.journal.ledger() as ledger:
            assert ledger.settings(run.run_id).workdir == str(tmp_path)
            assert ledger.daily_spend(clock() - DAY).model_calls == 1
    assert model.requests[-1].last.text == (
        f"[Friday 2027-01-22 09:00 Europe/Paris, from your own schedule {stored.id}. "
        "Its time has come; your answer goes to the person]\nRemind them."
    )


async def test_r64_r66_a_daily_job_keeps_its_zone_and_says_how_late_it_is(project, model, clock):
    clock.now = datetime.fromisoformat("2027-02-15T09:00Z").timestamp()
    daily = order("schedule", message="Digest.", cron="30 8 * * *", timezone="America/Los_Angeles")
    async with project.open(clock=clock) as env:
        refused = await env.send("aide", daily)
        await env.wait((await env.respond(refused.requests[0].id, "refuse")).run_id)
        [request] = (asked := await env.send("aide", daily)).requests
        assert await env.schedules() == [] and request.detail == "Digest."
        assert request.question == (
            "aide wants to do the task below by itself every day at 08:30 America/Los_Angeles, "
            "until it is cancelled. The next times are Monday 2027-02-15 08:30, Tuesday "
            "2027-02-16 08:30, Wednesday 2027-02-17 08:30. Allow it?"
        )
        await env.respond(request.id, "approve")
        await env.wait(asked.run_id)
        assert f"{(await env.schedules())[0].next_at:%F %H:%M}" == "2027-02-15 16:30"
        for count, (wait, late) in enumerate(
            [(7.5 * HOUR + 120, "2 minutes"), (38 * HOUR, "14 hours"), (82 * HOUR - 180, "3 days")]
        ):
            assert len(await after(env, clock, wait)) == count + 1
            assert f"It is {late} late" in model.requests[-1].last.text
        assert len(await after(env, clock, 120)) == 3, "the late run stood for this one too"
        assert "22:32, and you answered:]\nAnswer 7.\n" in model.requests[-1].last.text
        assert len(await after(env, clock, 400 * DAY)) == 4
        assert len(await after(env, clock, -400 * DAY)) == 4
        assert len(await after(env, clock, DAY)) == 5, "a clock that ran ahead strands nothing"


@pytest.mark.parametrize(
    ("at", "outcome"),
    [
        ("in 1h30m", "2027-01-15T09:30Z"),
        ("2027-01-16 09:00+05:00", "2027-01-16T04:00Z"),
        ("2027-03-28T02:30", "2027-03-28T01:30Z The clocks skip 02:30 that day."),
        (
            "2027-10-31T02:30",
            "2027-10-31T00:30Z 02:30 comes twice that day, and this is the first.",
        ),
        ("2027-01-15T08:59", "has passed. It is now Friday 2027-01-15 09:00 Europe/Paris"),
        ("9999-12-31T23:59", "over 10 years"),
        ("9" * 150 + "d", "over 10 years"),
        *((each, "as 2027-01-15T09:00, which is now") for each in ("2027-01-22", "8", "Friday")),
    ],
    ids=lambda value: value[:22],
)
def test_times(at, outcome):
    if outcome.startswith("2027"):
        instant, _, remark = outcome.partition(" ")
        due = datetime.fromisoformat(instant).timestamp()
        assert read_at(at, "Europe/Paris", Clock()()) == (due, remark)
    else:
        with pytest.raises(InvalidInput, match=outcome):
            read_at(at, "Europe/Paris", Clock()())


def test_expressions_that_give_no_time_or_too_many():
    for cron in ("0 8 30 2 *", "* * * * * *", "R 8 * * *", "8am", "61 * * * *", "*/0 * * * *"):
        with pytest.raises(InvalidInput, match="gives no time"):
            read_cron(cron, Clock()(), 300)
    for cron in ("* * * * *", "0,58 8,9 1 1 *"):
        with pytest.raises(LimitReached, match="schedule_gap"):
            read_cron(cron, Clock()(), 300)


async def test_a_workspace_has_its_own_and_a_limit(project, clock):
    project.manifest(limits={"schedules": 1})
    async with project.open(clock=clock) as env:
        await schedule(env, "The code word is teal.", at="1h")
        [own] = await env.schedules()
        assert "may have 1 schedule." in (await schedule(env, at="2h")).response
        assert "not both" in (await schedule(env, at="2h", cron="@daily")).response
        for workspace, listed, cancelled in [
            ("guest", "Nothing is scheduled.", "Error: There is no schedule"),
            ("default", "to aide: The code word is teal.", "Cancelled."),
        ]:
            answers = [
                (await env.send("aide", each, workspace=workspace)).response
                for each in (order("list_schedules"), order("cancel_schedule", id=own.id))
            ]
            assert listed in answers[0] and answers[1].startswith(cancelled)
        assert await after(env, clock, DAY) == []
        with pytest.raises(NotFound):
            await env.cancel_schedule(own.id)


async def test_a_one_off_cannot_keep_itself_going(project, clock):
    again = "The end."
    for _ in range(2):
        again = order("schedule", message=again, at="10m")
    async with project.open(clock=clock) as env:
        await schedule(env, again, at="1s")
        await schedule(env, order("schedule", message="Spin.", at="1s"), at="2s")
        await after(env, clock, 1)
        assert "the least is 5m" in (await after(env, clock, 1))[1].response
        [request] = (await after(env, clock, 600))[2].requests
        assert "Friday 2027-01-15 09:20 Europe/Paris. It has scheduled itself" in request.question
        clock.advance(HOUR)
        await env.wait((await env.respond(request.id, "approve")).run_id)
        assert (await after(env, clock, 0))[3].summary == "The end."


async def test_a_thread_that_waits_holds_up_no_reminder(project, model, clock):
    async with project.open(clock=clock) as env:
        made = await schedule(env, order("ask_human", question="Well?"), cron="0 * * * *")
        await schedule(env, at="61m", options={"thread_id": made.thread_id})
        [waiting] = await after(env, clock, HOUR)
        assert len(await after(env, clock, 60)) == 1, "it may be free in a moment"
        _, beside = await after(env, clock, 5 * HOUR)
        assert beside.status == "completed" and "this is a new one" in model.requests[-1].last.text
        assert env.journal.read.thread(beside.thread_id).parent_session_id == made.thread_id
        assert [each.waiting_for for each in await env.schedules()] == ["person"]
        await env.cancel(waiting.run_id)
        assert len(await after(env, clock, 0)) == 3


async def test_failures_and_obstacles_lose_nothing(project, model, clock):
    async with project.open(clock=clock) as env:
        await schedule(env, at="1m")
        model.script(fails(401))
        assert [run.status for run in await after(env, clock, 60)] == ["failed"]
        assert [run.status for run in await after(env, clock, 300)] == ["failed", "completed"]

        await schedule(env, "Take the pills.", at="1m")
        project.manifest(limits={"daily_model_calls": 1})
        assert env.registry and len(await after(env, clock, 60)) == 2
        assert [each.waiting_for for each in env.app.schedules.held()] == ["budget"]
        source = (file := project.root / "objects/aide.md").read_text()
        file.unlink()
        assert env.registry and len(await after(env, clock, DAY)) == 2
        assert "There is no object 'aide'" in env.app.schedules.held()[0].reason
        file.write_text(source)
        project.manifest()
        assert env.registry and (await after(env, clock, 0))[2].summary == "Take the pills."

        await schedule(env, cron="@hourly")
        model.respond(lambda seen: fails(401))
        assert [len(await after(env, clock, HOUR)) for _ in range(6)] == [4, 5, 6, 7, 8, 8]
        [stopped] = env.app.schedules.held()
        assert stopped.next_at is None and stopped.reason.startswith("Stopped after 5 failed runs")


async def test_a_delegation_schedules_in_its_own_thread_and_a_fork_in_none(project, clock):
    async with project.open(clock=clock) as env:
        run = await env.send(
            "aide", order("helper", message=order("schedule", message="Go", at="1h"))
        )
        fork = await env.wait((await env.fork(run.run_id)).run_id)
        assert "nothing is scheduled for Friday" in fork.response
        [sent] = await after(env, clock, HOUR)
        assert (sent.po_name, sent.status) == ("helper", "completed")
        assert env.journal.read.thread(sent.thread_id).parent_session_id == run.thread_id


@pytest.mark.sqlite
async def test_erasing_expiring_and_copying(project, clock, tmp_path):
    project.manifest(timezone="Europe/Paris", limits={"keep_days": 1})
    async with project.open(clock=clock) as env:
        run = await schedule(env, "Meet Zed in Paris.", at="30d", options={"source": "service:x"})
        clock.advance(9 * DAY)
        await env.app.apply_retention()
        assert env.run(run.run_id)
        await env.app.erase(text="Zed in Paris")
        await env.app.erase(text="Europe/Paris")
        [kept] = await env.schedules()
        assert kept.message.startswith("Meet [") and places_of(env, "Zed in") == []
        imported = copy_of(env)
    async with imported:
        assert await imported.schedules() == []
    async with InspectedEnvironment(shutil.copytree(project.root, tmp_path / "copy")) as copy:
        assert await copy.schedules() == []
    async with project.open(clock=clock) as env:
        assert "1 schedule" in (await env.app.erase(thread_id=run.thread_id)).goes
        assert await env.schedules() == []
