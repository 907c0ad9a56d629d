"""Every view, empty and busy, light and dark, wide and narrow."""

import os
import re

from playwright.sync_api import expect
from support.browser import PHONE, VIEWS
from support.release_desk import furnish, prepare_release, script_publishing
from support.waiting import wait_until

from prompt_objects.testing import calls


def tour(visitor, state, shows, schemes):
    """`shows` has a text for each view. With SCREENSHOTS, every view is seen in both schemes."""
    for scheme in ("light", "dark") if os.environ.get("SCREENSHOTS") else schemes:
        visitor.page.emulate_media(color_scheme=scheme)
        for view, text in zip(VIEWS, shows, strict=True):
            visitor.page.locator(f"nav a[href^='#/{view}']").click()
            expect(visitor.page.get_by_role("main")).to_contain_text(text)
            visitor.inspect(f"{state}-{scheme}-{view}")


def test_empty_views_say_what_belongs_there(project, server, visitor):
    page = visitor.open(server)
    page.get_by_role("button", name="Create an object").wait_for()
    visitor.inspect("bare")
    page.get_by_role("button", name="Create an object").click()
    page.get_by_label("Name").fill("two words")
    page.get_by_role("button", name="Create", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("cannot name an object")
    visitor.forgive("status of 400")
    visitor.inspect("new-object")
    page.get_by_label("Name").fill("greeter")
    page.get_by_label("Prompt", exact=True).fill("You greet people.")
    page.get_by_role("button", name="Create", exact=True).click()
    expect(page.get_by_role("article", name="greeter")).to_be_visible()
    assert "You greet people." in (project.root / "objects" / "greeter.md").read_text()

    nothing = ["No artifacts yet", "Nothing is recorded", "No artifacts yet", "No runs yet"]
    tour(visitor, "empty", ["No description", "You greet people.", *nothing], ["light"])


def test_busy_views(project, model, server, visitor):
    furnish(project)

    prepare_release(server, model)
    script_publishing(model, calls("ask_human", question="Tag v2.4?", kind="confirm_action"))
    page = visitor.open(server)
    board = page.get_by_role("article", name="lead").frame_locator("iframe")
    board.get_by_text("412").wait_for()
    server.send("lead", "Publish it", from_source="human")

    shows = ["1 request", "You are lead.", "Suite time", "reads checks", "Provenance", "Model call"]
    tour(visitor, "busy", shows, ["light", "dark"])
    visitor.region("Runs").get_by_role("link", name="Get release 2.4 ready").click()
    expect(visitor.region("Timeline")).to_contain_text("9 model calls")
    visitor.inspect("busy-tree")
    page.set_viewport_size(PHONE)
    tour(visitor, "phone", shows, ["light"])
    page.get_by_role("button", name="Show or hide the Transcript").click()
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_in_viewport()
    visitor.inspect("phone-transcript")


def test_the_loom_and_the_debugger_lead_to_what_was_recorded(project, model, server, visitor):
    furnish(project)

    prepare_release(server, model)
    project.object("tester", body="You have been rewritten.")

    page = visitor.open(server, "loom?object=tester")
    # read_file is declared but was never called, so it is no edge.
    expect(visitor.region("Edges").get_by_role("link")).to_have_text(
        [
            "lead delegates to tester1 run",
            "tester writes checks1 run",
            "tester renders Suite time1 run",
            "lead reads checks1 run",
        ]
    )
    visitor.inspect("loom-tester")
    page.locator(".react-flow__edge-textwrapper", has_text="writes").click()
    visitor.region("Runs of the edge").get_by_role("link", name="Check 2.4").click()

    step, steps = visitor.region("Step"), page.get_by_role("group", name="Steps")
    expect(step).to_contain_text(re.compile(r"Took.*Tokens in\d.*Cost.*Calls set_env_data"))
    step.get_by_role("tab", name="Definition").click()
    expect(step).to_contain_text("You are tester.")
    step.get_by_role("tab", name="Model context").click()
    sent = next(each for each in model.requests if "You are tester." in each.system)
    expect(step.locator("pre")).to_have_text([sent.system, sent.last.text])
    expect(step).to_contain_text(f"{len(sent.tools)} tools offered")
    visitor.inspect("debugger-context")

    steps.get_by_role("link", name="set_env_data wrote checks").click()
    step.get_by_role("tab", name="Outcome").click()
    expect(step).to_contain_text(re.compile(r"Arguments.*Wrote.*412.*Result", re.DOTALL))
    visitor.inspect("debugger-call")
    page.reload()
    expect(step.get_by_role("heading", level=2)).to_have_text("set_env_data")
    steps.get_by_role("link", name=re.compile(r"^tester \{")).click()
    expect(step).to_contain_text(re.compile("Child runs.*Check 2.4"))
    page.go_back()
    expect(step.get_by_role("heading", level=2)).to_have_text("set_env_data")


def test_stations_keep_their_place_and_size(project, model, server, visitor):
    furnish(project)
    page = visitor.open(server)
    station = page.get_by_role("article", name="watcher")
    station.wait_for()
    expect(page.locator(".react-flow__edge")).to_have_count(3)
    expect(station.get_by_role("timer")).to_contain_text(re.compile(r"Next in \d+m \d+s"))
    station.get_by_role("button", name="Pause the timer").click()
    expect(station.get_by_role("timer")).to_have_text("Paused")

    def drag(handle, across, down):
        handle.hover()
        box = handle.bounding_box()
        page.mouse.down()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(x + across, y + down, steps=5)
        page.mouse.up()

    def saved():
        return server.get("/layout")["stations"].get("watcher", {})

    drag(station.get_by_text("Looks for bug reports"), 150, -20)
    wait_until(lambda: saved().get("x", 0) > 100)
    drag(page.locator("[data-id=watcher] .grip"), 100, 0)
    wait_until(lambda: saved()["width"] > 380)
    node = page.locator(".react-flow__node[data-id=watcher]")
    place = "(node) => [node.style.transform, node.style.width]"
    wait_until(lambda: node.evaluate(place)[1] == f"{saved()['width']:g}px")
    before = node.evaluate(place)
    page.reload()
    assert node.evaluate(place) == before
