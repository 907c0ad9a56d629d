"""A message is kept until it is sent, is sent once, and goes where the person is looking."""

import re

import pytest
from playwright.sync_api import expect
from support.waiting import wait_until

from prompt_objects.testing import calls, fails, says

PICTURE = {"name": "dot.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n"}
FILES_KEPT = """new Promise((resolve) => {
  indexedDB.open("keyval-store").onsuccess = ({ target }) => {
    const counting = target.result.transaction("keyval").objectStore("keyval").count();
    counting.onsuccess = () => resolve(counting.result);
  };
})"""


def composer(page):
    return page.get_by_label("Message", exact=True)


def test_drafts_are_kept_and_sent_once(project, model, server, visitor):
    project.object("clerk")
    model.respond(lambda seen: says("Done."))
    page = visitor.open(server)
    box = page.get_by_role("article", name="clerk").get_by_role("textbox")
    box.fill("From the station")
    composer(page).fill("From the composer")
    page.locator("input[type=file]").set_input_files(PICTURE)
    wait_until(lambda: page.evaluate(FILES_KEPT) == 1)
    visitor.open(server, "debugger")
    page.reload()
    expect(composer(page)).to_have_value("From the composer")
    composer(page).fill("")
    composer(page).press("Enter")
    expect(visitor.said).to_have_text(["dot.png", "Done."])
    assert model.requests[0].last.images == [PICTURE["buffer"]]
    wait_until(lambda: page.evaluate(FILES_KEPT) == 0)

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.get_by_role("link", name="Floor", exact=True).click()
    page.route("**/api/messages", lose_the_reply, times=1)
    visitor.forgive("net::ERR_FAILED")
    box.press("Enter")
    expect(page.get_by_text("The server does not answer")).to_be_visible()
    page.reload()
    expect(visitor.said).to_have_count(4)
    box.press("Enter")
    expect(box).to_have_value("")
    assert len(server.get("/runs")["runs"]) == 2


def test_two_tabs_and_two_workspaces(project, model, server, visitor):
    project.object("clerk")
    model.respond(
        lambda seen: (
            calls("ask_human", question="Who?") if seen.last.text == "Ask" else says("Done.")
        )
    )
    thread = server.send("clerk", "From a script", from_source="script")["thread_id"]
    page = visitor.open(server)
    expect(page.get_by_role("note")).to_contain_text("script began this thread")
    composer(page).fill("Mine")

    other = visitor.context.new_page()
    other.goto(f"{server.url}/#/floor?thread=new")
    composer(other).fill("Theirs")
    composer(other).press("Enter")
    expect(page.get_by_label("Thread", exact=True).get_by_role("option")).to_have_count(2)
    other.close()
    composer(page).press("Enter")
    expect(visitor.said).to_have_text(["From a script", "Done.", "Mine", "Done."])
    assert server.get("/runs")["runs"][0]["thread_id"] == thread

    composer(page).fill("For the default")
    run = server.send("clerk", "Ask", workspace_session_id="Annex")
    station, bar = page.get_by_role("article", name="clerk"), page.locator("footer")
    expect(page.get_by_role("button", name="Inbox")).to_contain_text("1")
    expect(station).to_contain_text("Idle")
    expect(bar).not_to_contain_text(re.compile("run live|Who"))

    page.get_by_title("Switch workspace").click()
    page.keyboard.type("ann\n")
    expect(station).to_contain_text("1 request")
    expect(bar).to_contain_text(re.compile(r"1 run live.*Who\?"))
    expect(composer(page)).to_have_value("")
    page.go_back()
    expect(composer(page)).to_have_value("For the default")

    visitor.open(server, f"debugger?run={run['run_id']}")
    expect(page.get_by_title("Switch workspace")).to_contain_text("Annex")
    expect(visitor.said).to_have_text(["Ask"])


def test_stop_a_queue_and_a_retry(project, model, server, visitor):
    project.object("clerk")
    model.script(says("Word. " * 500).in_chunks(500, pause=0.1), fails(401, "Bad key"))
    model.respond(lambda seen: says("Second."))
    page = visitor.open(server)
    transcript = visitor.region("Transcript")
    visitor.say("One")
    expect(transcript).to_contain_text("Word. Word.")
    visitor.say("Two")
    expect(transcript).to_contain_text(re.compile(r"One.*Word\..*Two.*Queued"))
    visitor.inspect("queued")
    page.get_by_role("button", name="Stop").dblclick()
    expect(transcript.get_by_role("alert")).to_contain_text("Bad key")
    page.reload()
    expect(transcript).to_contain_text(re.compile(r"One.*Word\. Word\..*Stopped.*Two.*Bad key"))
    visitor.inspect("stopped")

    transcript.get_by_role("button", name="Retry").dblclick()
    expect(visitor.said.last).to_have_text("Second.")
    expect(transcript.get_by_role("button", name="Retry")).to_have_count(0)
    assert [run["status"] for run in server.get("/runs")["runs"]] == [
        *("completed", "failed", "cancelled")
    ]


@pytest.fixture
def timer(project):
    project.manifest(limits={"daily_model_calls": 1})
    project.object("watcher", autonomous={"interval": "1h", "start_on_boot": True})


def test_a_spent_budget_shows_and_leads_to_its_setting(timer, model, server, visitor):
    model.respond(lambda seen: says("Quiet."))
    page = visitor.open(server)
    station = page.get_by_role("article", name="watcher")
    station.get_by_role("button", name="Tick now").click()
    expect(station).to_contain_text(re.compile("Budget spent.*Held"))
    expect(page.locator("footer")).to_contain_text(re.compile("1 timer in trouble.*Budget spent"))
    wait_until(lambda: server.get("/timers")["timers"][0]["next_at"] is None)
    page.get_by_role("button", name="1 timer in trouble").click()
    visitor.inspect("budget-spent")
    page.get_by_role("dialog").get_by_role("link", name="daily_model_calls").click()
    expect(page).to_have_url(re.compile(r"#/settings\?.*setting=limits\.daily_model_calls"))
    expect(page.get_by_role("dialog")).to_have_count(0)
