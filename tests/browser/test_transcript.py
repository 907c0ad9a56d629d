"""Talking to objects: streams, requests, restarts, and text that has to stay text."""

import json
import re

import pytest
from playwright.sync_api import expect
from support.browser import VIEWS
from support.pdfs import pdf
from support.release_desk import furnish, script_publishing
from support.waiting import wait_until

from prompt_objects.testing import call, calls, says

MARKUP = '<img src=x id=planted onerror="window.planted=1"></script><b>bold</b>'


def test_approving_a_grandchilds_request(project, model, server, visitor):
    furnish(project)
    script_publishing(model, calls("run_command", command="echo tagged v2.4"))
    page = visitor.open(server)
    expect(page.get_by_role("article")).to_have_count(5)
    box = page.get_by_role("article", name="lead").get_by_role("textbox")
    box.fill("Publish it")
    box.press("Enter")

    badge = page.get_by_role("article", name="publisher").get_by_role("button", name="1 request")
    badge.click()
    lit = page.locator(".react-flow__edge.animated")
    expect(lit).to_have_count(2)
    form = page.get_by_role("dialog").get_by_role("form", name="publisher needs approval")
    expect(form).to_contain_text("echo tagged v2.4")
    visitor.inspect("inbox")
    form.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("has your answer")
    page.keyboard.press("Escape")
    expect(visitor.said).to_have_text(["Publish it", re.compile("tagged v2.4")])
    expect(lit).to_have_count(0)

    transcript = visitor.region("Transcript")
    for step in ("writer Publish the notes", "publisher Tag 2.4", "run_command echo tagged"):
        transcript.get_by_role("button", name=step).click()
    expect(transcript.locator("pre").last).to_contain_text("tagged v2.4")
    visitor.inspect("unfolded")

    model.script(
        calls(
            call("ask_human", question="Which **colour**?", options=["always", "blue"]),
            call("ask_human", question="Is this draft good?", kind="review_output"),
            call("ask_human", question="The version?", kind="provide_input"),
            call("ask_human", question="Drop the draft?", kind="confirm_action"),
        ),
        when="You are lead.",
    )
    model.respond(lambda seen: says(" | ".join(seen.results)))
    visitor.say("Ask me")
    expect(transcript.get_by_role("button", name="always", exact=True)).to_be_visible()
    transcript.get_by_role("button", name="blue", exact=True).click()
    for field, answer in [
        ("Or say what to change", "shorter"),
        ("The value", "2.5"),
        ("Or refuse, and say why", "always"),
    ]:
        form = transcript.locator("form", has=page.get_by_label(field))
        form.get_by_label(field).fill(answer)
        form.locator("[type=submit]").click()
    expect(visitor.said.last).to_have_text(re.compile(r"blue.*\|.*shorter.*\|.*2\.5.*No: always"))


@pytest.mark.process
def test_the_server_restarts_in_the_middle_of_a_run(project, model, server, visitor):
    project.object("clerk")
    model.script(
        says("First."),
        calls("think", thought="Hm").saying("Thinking."),
        says("Never finished. " * 500).in_chunks(500, pause=0.2),
        says("Second."),
    )
    page = visitor.open(server)
    visitor.say("One")
    expect(visitor.said).to_have_text(["One", "First."])
    visitor.say("Two")
    transcript = visitor.region("Transcript")
    expect(transcript).to_contain_text("Never finished.")
    page.evaluate("window.notReloaded = true")

    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("Reconnecting")
    visitor.say("Three")
    expect(transcript.get_by_role("alert")).to_contain_text("does not answer")
    visitor.inspect("offline")
    # On another port the run ends where the page cannot see it.
    port = server.port
    server.start()
    wait_until(lambda: all(run["ended_at"] for run in server.get("/runs")["runs"]))
    server.stop()
    server.start("--port", str(port))

    expect(visitor.said).to_have_text(["One", "First.", "Two", "Thinking.", "Second."])
    expect(page.get_by_text("Reconnecting")).to_have_count(0)
    expect(page.get_by_role("article", name="clerk")).to_contain_text("Idle")
    expect(transcript).not_to_contain_text("Never finished.")
    expect(page.get_by_label("Message", exact=True)).to_have_value("Three")
    assert page.evaluate("window.notReloaded")
    visitor.forgive("net::ERR_", "WebSocket connection")


def test_attach_stop_search_and_export(project, model, server, visitor, gate):
    project.object("clerk")
    model.script(says("Noted: **milk**."), says("Never.").until(gate))
    page = visitor.open(server)
    note = {"name": "list.txt", "mimeType": "text/plain", "buffer": b"Buy milk"}
    bill = {"name": "bill.pdf", "mimeType": "application/pdf", "buffer": pdf("Pay 40 euros")}
    page.locator("input[type=file]").set_input_files([note, bill])
    visitor.say("Read this")
    expect(visitor.said.locator("strong")).to_have_text("milk")
    assert "Buy milk" in model.requests[0].last.text
    assert "[Page 1 of 1]\nPay 40 euros" in model.requests[0].last.text

    page.get_by_role("button", name="New thread").click()
    visitor.say("Take your time")
    page.get_by_role("button", name="Stop").click()
    expect(visitor.region("Transcript")).to_contain_text("Cancelled")
    expect(visitor.said).to_have_text(["Take your time"])

    page.get_by_role("button", name="Search threads").click()
    marked = page.get_by_role("option", name="Noted").locator("mark")
    for typed, match in [("oted", "oted"), ("mílks", "milk"), ("NOTED", "Noted")]:
        page.get_by_placeholder("Search all threads").fill(typed)
        expect(marked).to_have_text(match)
        expect(page.get_by_role("option").first).to_have_attribute("aria-selected", "true")
    visitor.inspect("search")
    page.keyboard.press("Enter")
    expect(visitor.said.last).to_have_text("Noted: milk.")

    for kind, read in [("Markdown", str), ("JSON", json.loads)]:
        page.get_by_role("button", name="Export the thread").click()
        with page.expect_download() as saved:
            page.get_by_role("menuitem", name=kind).click()
        assert "Noted: **milk**." in str(read(saved.value.path().read_text()))


def test_a_reply_that_nests_without_end_is_shown_plain(project, model, server, visitor):
    visitor.forgive("call stack")
    project.object("clerk")
    model.script(says(f"{'> ' * 3000}Deep"), says("**Shallow**"))
    visitor.open(server)
    visitor.say("Quote it")
    expect(visitor.said.last).to_contain_text("Deep")
    visitor.say("Again")
    expect(visitor.said.locator("strong")).to_have_text("Shallow")


def test_attachments_may_share_a_name(project, server, visitor):
    project.object("clerk")
    page = visitor.open(server)
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": b"x"} for name in "abb"]
    )
    page.get_by_role("button", name="Remove a").click()
    expect(page.get_by_role("button", name="Remove")).to_have_text(["b", "b"])


def test_a_station_writes_in_the_thread_that_is_shown(project, model, server, visitor):
    project.object("clerk")
    model.respond(lambda seen: says("Done."))
    server.send("clerk", "Earlier", from_source="human")
    page = visitor.open(server)
    expect(visitor.said).to_have_text(["Earlier", "Done."])
    page.get_by_role("button", name="New thread").click()
    box = page.get_by_role("article", name="clerk").get_by_role("textbox")
    box.fill("Afresh")
    box.press("Enter")
    expect(visitor.said).to_have_text(["Afresh", "Done."])


def test_markup_stays_text(project, model, server, visitor, tmp_path):
    project.object("clerk", description=MARKUP, body=MARKUP)
    page = visitor.open(server)
    expect(page.get_by_role("article")).to_contain_text(MARKUP)
    model.script(
        calls("set_env_data", key=MARKUP, value=MARKUP, short_description=MARKUP),
        calls("no_such_tool", x=MARKUP),
        calls("render_artifact", title=MARKUP, html="<p>Plain</p>"),
        says(f"{MARKUP} [link](javascript:window.planted=1) ![picture]({server.url}/picture)"),
        calls("ask_human", question=MARKUP, options=[MARKUP]),
    )
    server.send("clerk", MARKUP, from_source=MARKUP)
    server.send("clerk", MARKUP, from_source=MARKUP)

    def assert_text(page, place):
        expect(place).to_contain_text(MARKUP)
        assert page.locator("#planted, [href^=javascript], img[src$=picture]").count() == 0
        assert page.evaluate("window.planted") is None

    for route in [*VIEWS, "browser?tab=data", "browser?tab=activity"]:
        visitor.open(server, route)
        assert_text(page, page.locator("main .bg-canvas").first)
    assert_text(page, visitor.said.nth(1))
    for key in ("i", "Control+k"):
        page.keyboard.press(key)
        assert_text(page, page.get_by_role("dialog"))
        page.keyboard.press("Escape")

    page.get_by_role("button", name="Export the thread").click()
    with page.expect_download() as saved:
        page.get_by_role("menuitem", name="Thread Explorer page").click()
    saved.value.save_as(file := tmp_path / "thread.html")
    page.goto(file.as_uri())
    assert_text(page, page.locator("body"))
    visitor.inspect("explorer")
