"""The `assistant` template, from an empty folder to its second digest."""

import re
import sys
import threading
from datetime import datetime

import pytest
from support import cli, clocked, server
from support.cli import prompt_objects
from support.project import InspectedEnvironment
from support.secretary import feeds, secretary
from support.telegram import FakeTelegram
from support.waiting import Clock, wait_until

from prompt_objects.testing import calls, says

WISH = (
    "Send me a digest of http://{host}/town.xml and http://{host}/club.xml every morning at 8, "
    "and remind me on Friday to call Mum"
)


def create(home, settings):
    prompt_objects("env", "create", "mine", "--template", "assistant")
    with (home / "environments/mine/manifest.yml").open("a") as manifest:
        manifest.write(f"timezone: America/Los_Angeles\n{settings}\n")


def pair(telegram):
    options = ("--secret-stdin", "--set", f"api_url={telegram.url}")
    with cli.start("connect", "mine", "telegram", *options, bufsize=0) as connect:
        try:
            connect.stdin.write(f"{telegram.token}\n".encode())
            telegram.say(connect.stdout.readline().decode().split()[1])
            telegram.next()
            assert "Paired: 1001" in cli.finish(connect).err
        finally:
            connect.kill()


def titles(digest):
    return re.findall(r"\b(?:town|club)\d+\b", re.sub(r"\(http\S+", "", digest))


async def test_its_cases_pass_and_a_digest_repeats_nothing_after_a_summary(home, model):
    model.respond(secretary)
    town, clock = ["town1"], Clock()
    with feeds(town=town, club=["club1"]) as host:
        create(home, f"allow_hosts: ['{host}']")
        async with InspectedEnvironment("mine", clock=clock) as env:
            report = await env.cases.test()
            assert report.ok and len(report.cases) == 5 and await env.schedules() == []
            cook = {"type": "object", "name": "cook", "description": "Plans meals", "body": "Cook."}
            model.script(calls("create_capability", **cook), says("Made."))
            assert (await env.send("assistant", "Make me a cook")).status == "completed"
            assert "cook" in env.registry.object("assistant").capabilities
            assert env.app.workdir() == env.location.root / "files"
            await env.send("assistant", "Please keep in mind that I am vegetarian")
            asked = await env.send("assistant", WISH.format(host=host))
            await env.wait((await env.respond(asked.requests[0].id, "approve")).run_id)
            await env.cancel_schedule((await env.schedules())[1].id)
            digests = []
            for day in (2, 3):
                clock.advance(86400)
                for _ in range(2):
                    await env.app.schedules.fire_due()
                    await env.settle()
                digests.append(titles(env.journal.read.runs()[0].response))
                town.append(f"town{day}")
                for _ in range(4):
                    await env.send("assistant", "Blah. " * 8000, thread_id=asked.thread_id)
    assert digests == [["town1", "club1"], ["town2"]]
    second = next(each for each in model.requests if "It last ran" in each.last.text)
    assert not any("town1" in each.text for each in second.messages[:-1]), "it was summarised"


@pytest.mark.process
async def test_the_whole_story(home, model, tmp_path, monkeypatch):
    """Each command is a real process, and the model knows only what each request holds."""
    monkeypatch.setenv("CLOCK_FILE", str(tmp_path / "clock"))
    monkeypatch.setattr(cli, "COMMAND", [sys.executable, "-P", clocked.__file__])
    monkeypatch.setattr(server, "SERVE", [*cli.COMMAND, "serve"])
    claimed, killed = threading.Event(), threading.Event()

    def slow_at_the_reminder(seen):
        if seen.last.text.endswith("]\ncall Mum") and "your own schedule" in seen.last.text:
            claimed.set()
            return secretary(seen).until(killed)
        return secretary(seen)

    def move_to(utc):
        clocked.move_to(datetime.fromisoformat(f"2027-02-{utc}Z"))

    def kill():
        # A kill between a sending and its record would double it, as channels.md says.
        wait_until(lambda: not served.get("/diagnostics")["counts"]["outbox"])
        served.kill()

    model.respond(slow_at_the_reminder)
    move_to("17T20:00:01")  # A Wednesday.
    began = clocked.now()
    town, club = ["town1", "town2"], ["club1"]
    with feeds(town=town, club=club) as host, FakeTelegram() as telegram:
        create(home, f"allow_hosts: ['{host}']")
        pair(telegram)
        with server.ServerProcess("mine") as served:
            telegram.say("Please keep in mind that I am vegetarian")  # Now it has private data.
            telegram.next()
            telegram.say(WISH.format(host=host), date=int(began))
            asked = telegram.next()
            assert "every day at 08:00 America/Los_Angeles" in asked.text
            header = '[Wednesday 2027-02-17 12:00 America/Los_Angeles, from "Olga", an owner'
            assert model.requests[-1].last.text.startswith(header)
            telegram.press(asked, "Approve")
            assert "Friday 2027-02-19 09:00" in telegram.next().text
            kill()

            move_to("18T16:02")  # 08:00 there is 16:00 UTC, and it was down over that time.
            served.start()
            first = telegram.next().text
            assert titles(first) == ["town1", "town2", "club1"]
            assert re.search(r"It is [23] minutes late", first)

            telegram.say("/new")
            telegram.next()
            town.append("town3")
            club.append("club2")
            move_to("19T16:00")
            assert titles(telegram.next().text) == ["town3", "club2"]

            move_to("19T17:00")
            wait_until(claimed.is_set)
            kill()  # The reminder is claimed, and not yet sent.
            killed.set()
            served.start()
            assert telegram.next().text == "Reminder: call Mum"

            [daily] = served.get("/schedules")["schedules"]
            telegram.say(f"/schedules cancel {daily['id']}")
            assert telegram.next().text.startswith("Cancelled")
            sources = [run["source"].partition(":")[0] for run in served.get("/runs")["runs"]]
    assert sources == ["schedule"] * 3 + ["channel"] * 2 and len(telegram.arrived) == 9


async def test_only_an_approved_message_vouches_for_its_addresses(project, model):
    clock = Clock()
    project.object("aide", "schedule", "web_fetch", "get_env_data")
    model.respond(secretary)
    with feeds(town=["town1"], club=["club1"], own=["own1"]) as host:
        project.manifest(untrusted="ask", allow_hosts=[host])
        model.script(
            calls("web_fetch", url=f"http://{host}/town.xml"),
            calls("list_env_data"),
            calls("schedule", message=f"Digest of http://{host}/own.xml.", at="2h"),
            calls("schedule", message=f"Digest of http://{host}/club.xml.", cron="@hourly"),
        )
        async with project.open(clock=clock) as env:
            [request] = (asked := await env.send("aide", "Find me feeds")).requests
            assert request.question.startswith("This thread has read outside text (web_fetch")
            await env.wait((await env.respond(request.id, "approve")).run_id)
            for status in ("completed", "waiting_for_human"):
                clock.advance(3600)
                await env.app.schedules.fire_due()
                await env.settle()
                run = env.journal.read.runs()[0]
                assert (run.thread_id, run.status) == (asked.thread_id, status)
