"""The Loom, the Debugger, search and exports, when there is much to show."""

import json
import re
from base64 import b64decode, b64encode

import pytest
from playwright.sync_api import expect
from support.browser import DESKTOP, PHONE
from support.cli import prompt_objects
from support.obedient_model import obey, orders

from prompt_objects.testing import call, calls, fails, says

DOT = b64decode("R0lGODlhAQABAIAAAAttZwAAACwAAAAAAQABAAACAkQBADs=")


@pytest.fixture(autouse=True)
def obedient(model):
    model.respond(obey)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def sets(key, value=1):
    return ("set_env_data", {"key": key, "value": value, "short_description": "x"})


def test_a_loom_of_fifty_objects_in_one_of_two_workspaces(project, model, server, visitor):
    workers = [f"worker_{n}" for n in range(50)]
    for name in workers:
        project.object(name)
    project.object("hub", *workers, "list_files")
    reads = orders(("get_env_data", {"key": "part_0"}))
    model.script(
        calls(*(call("set_env_data", **sets(f"part_{n}")[1]) for n in range(103))),
        calls(call("get_env_data", key="part_0"), call("list_files")),
        calls(*(call(name, message=reads if name < "worker_2" else "Hi") for name in workers)),
        says("Done."),
        when="You are hub.",
    )
    server.send("hub", "Share out", workspace_session_id="plant")
    server.send("hub", orders(sets("elsewhere")))

    page = visitor.open(server, "loom?object=hub")
    edges, nodes = visitor.region("Edges"), page.locator(".react-flow__node")
    expect(edges.get_by_role("link")).to_have_text(["hub writes elsewhere1 run"])
    visitor.open(server, "loom?object=hub&workspace=plant")
    expect(edges).to_contain_text("3 older edges left out")
    for node in nodes.all():
        expect(node).to_be_in_viewport(ratio=0.99)
    assert nodes.first.bounding_box()["height"] > 36
    visitor.inspect("loom-full")
    edges.get_by_role("button", name="left out").click()
    page.get_by_role("button", name=re.compile(r"\d+ more keys")).click()
    expect(edges.get_by_role("link")).to_have_count(104)

    page.get_by_label("Kind of edge").select_option("")
    page.get_by_label("Filter edges").fill("DELEGATES _37")
    edges.get_by_role("link").click()
    page.reload()
    expect(nodes.get_by_role("link", name="worker_37")).to_be_visible()
    expect(edges.locator("[aria-current=true]")).to_contain_text("worker_37")
    page.set_viewport_size(PHONE)
    expect(edges.locator("[aria-current=true]")).to_be_in_viewport()
    visitor.inspect("loom-phone")
    visitor.region("Runs of the edge").get_by_role("link", name="Share out").click()
    expect(page).to_have_url(re.compile("debugger.*workspace=plant"))


def test_a_long_tree_is_searched_for_its_errors_and_forked(project, model, server, visitor):
    project.object("lead", "maker")
    project.object("maker", "read_file")
    for n in range(5):
        thoughts = (call("think", thought=f"Idea {n}.{m}") for m in range(36))
        missing = [call("read_file", path=f"lost-{n}.txt")] * (n % 2)
        model.script(calls(*thoughts, *missing), says(f"Part {n} is made."), when="You are maker.")
    run = server.send("lead", orders(*(("maker", {"message": f"Make {n}"}) for n in range(5))))
    listed = json.loads(prompt_objects("fork", project, run["run_id"], "--json").out)["steps"]
    first, second = (each["step"] for each in listed if each["status"] == "error")

    page = visitor.open(server, "debugger")
    timeline, step = visitor.region("Timeline"), visitor.region("Step")
    rows = page.get_by_role("group", name="Steps").get_by_role("link")
    chosen = rows.and_(page.locator("[aria-current=true]"))
    expect(timeline).to_contain_text(f"{len(listed)} steps")
    button(timeline, "Fold child runs").click()
    expect(rows).to_have_count(13)
    expect(rows.filter(has_text="1 error")).to_have_count(2)
    visitor.inspect("debugger-folded")
    for number in (first, second, first):
        button(timeline, "2 errors").click()
        expect(chosen).to_contain_text(f"Step {number}")
        expect(chosen).to_be_in_viewport()
    page.get_by_label("Filter steps").fill("idea 4.35")
    expect(rows).to_have_count(1)
    page.get_by_label("Filter steps").fill("failed")
    expect(rows).to_contain_text(["lost-1", "lost-3"])
    page.get_by_label("Filter steps").fill("")

    form = page.get_by_role("dialog", name=f"Fork from step {first}")
    button(step, "Fork").click()
    form.get_by_label("Result").fill("Found it")
    page.reload()
    visitor.inspect("debugger-long")
    button(step, "Fork").click()
    expect(form.get_by_label("Result")).to_have_value("Found it")
    page.route("**/fork", lambda route: (route.fetch(), route.abort()), times=1)
    visitor.forgive("ERR_FAILED")
    button(form, "Run the fork").click()
    expect(form.get_by_role("alert")).to_contain_text("does not answer")
    visitor.inspect("fork-form-lost-reply")
    form.locator("form").evaluate("(form) => [form.requestSubmit(), form.requestSubmit()]")
    fork = visitor.region(f"Fork from step {first}")
    expect(fork).to_contain_text("Done.")
    visitor.inspect("fork-long")
    assert len(server.get(f"/runs/{run['run_id']}/forks")["forks"]) == 1

    page.set_viewport_size(PHONE)
    expect(fork.get_by_text("model calls")).to_be_in_viewport(ratio=0.99)
    visitor.inspect("fork-phone")
    page.get_by_role("tab", name="Original").click()
    page.get_by_role("link", name="Original").click()
    expect(timeline.get_by_text("16 model calls")).to_be_in_viewport(ratio=0.99)
    visitor.inspect("debugger-phone")
    page.set_viewport_size(DESKTOP)
    timeline.get_by_role("link", name=f"Fork from step {first}").click()
    expect(fork).to_be_visible()


def test_a_step_is_approved_and_a_failed_run_retried(project, model, server, visitor):
    project.object("shell", "run_command")
    model.script(
        calls("run_command", command="echo tagged"), says("It was going well").cut(), fails(401)
    )
    server.send("shell", orders(("run_command", {})))

    page = visitor.open(server, "debugger")
    page.emulate_media(color_scheme="dark")
    timeline, step = visitor.region("Timeline"), visitor.region("Step")
    expect(timeline.get_by_role("link", name="run_command echo tagged")).to_be_visible()
    expect(step.get_by_role("form")).to_contain_text("echo tagged")
    visitor.inspect("debugger-approval")
    button(step, "Approve").click()
    expect(step).to_contain_text(re.compile("Their answer.*Result.*tagged", re.DOTALL))
    timeline.get_by_role("link", name="shell failed").click()
    expect(step).to_contain_text("as far as it cameIt was g")
    visitor.inspect("debugger-failed")

    button(timeline, "Retry").click()
    expect(timeline.get_by_role("link", name="shell answers")).to_be_visible()
    timeline.get_by_role("navigation").get_by_role("link", name="Retry of").click()
    expect(timeline.get_by_role("link", name="Retried")).to_be_visible()
    expect(button(timeline, "Retry")).to_have_count(0)


def test_a_long_integer_is_shown_as_the_model_wrote_it(project, server, visitor):
    project.object("clerk")
    ids = [1234567890123456789, -9876543210987654321]
    server.send("clerk", orders(*(sets("order", {"id": each}) for each in ids)))

    visitor.open(server, "debugger")
    for place, each in enumerate(ids):
        expect(visitor.region("Transcript")).to_contain_text(f'order, {{"id":{each}}}')
        visitor.region("Timeline").get_by_role("link", name="wrote order").nth(place).click()
        expect(visitor.region("Step").get_by_text(f'"id": {each}')).to_have_count(2)


def test_the_runs_and_the_hits_of_a_search_go_on(project, server, visitor):
    project.object("clerk")
    asking = server.send(
        "clerk", orders(("ask_human", {"question": "Which note?"})).replace("note", "\\u006eote")
    )
    server.post(f"/requests/{asking['requests'][0]['id']}/respond", response="Any", wait=True)
    for number in range(40):
        last = server.send(
            "clerk", orders(then=f"Note {number}" if number < 30 else "-"), wait=False
        )
    server.get(f"/runs/{last['run_id']}/wait")

    page = visitor.open(server, "debugger")
    button(visitor.region("Runs"), "Show more").click()
    expect(visitor.region("Runs").get_by_role("link")).to_have_count(41)
    page.get_by_role("button", name="Search threads").click()
    page.keyboard.type("note")
    expect(page.get_by_role("option")).to_have_count(51)
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.get_by_role("option")).to_have_count(61)
    expect(page.get_by_role("option").nth(50)).to_have_attribute("aria-selected", "true")
    visitor.inspect("search-more")
    page.get_by_role("option", name="clerk asks").click()
    expect(visitor.region("Transcript").locator(".bg-warn-soft")).to_contain_text("Which note?")


def test_the_explorer_is_saved_as_a_file_that_is_searched_offline(
    project, model, server, visitor, tmp_path
):
    project.object("clerk", "read_file")
    (project.workdir / "log.txt").write_text("Errors: 0\n" + "A line.\n" * 300 + "The red fox")
    image = {"name": "dot.gif", "media_type": "image/gif", "data": b64encode(DOT).decode()}
    model.script(calls("read_file", path="log.txt"), says("A **red** fox."))
    server.send("clerk", "Look", attachments=[image], from_source="human")
    value = {"value": ["red fox", 1234567890123456789]}
    assert server.http.put("/api/env_data/seen", json=value).is_success
    page = visitor.open(server)

    def export(kind):
        page.get_by_role("button", name="Export the thread").click()
        with page.expect_download() as saved:
            page.get_by_role("menuitem", name=kind).click()
        saved.value.save_as(file := tmp_path / saved.value.suggested_filename)
        return file

    assert json.loads(export("JSON").read_text())["env_data"][0]["value"] == value["value"]
    file = export("Thread Explorer page")
    page.goto(file.as_uri())
    visitor.context.set_offline(True)
    page.reload()
    assert page.locator("figure img").evaluate("(image) => image.naturalWidth") == 1
    expect(page.get_by_text("The red fox")).to_be_hidden()
    page.get_by_role("searchbox").fill("RED fox")
    expect(page.get_by_role("status")).to_have_text("1 of 3")
    top = "[...CSS.highlights.get('current')][0].getBoundingClientRect().top"
    assert 50 < page.evaluate(top) < DESKTOP["height"]
    visitor.inspect("explorer-search")
    page.get_by_role("searchbox").press("Shift+Enter")
    expect(visitor.region("Shared data")).to_be_visible()
    page.set_viewport_size(PHONE)
    page.get_by_role("link", name="Conversation").click()
    visitor.inspect("explorer-search-phone")
    page.get_by_role("searchbox").fill("(no such")
    expect(page.get_by_role("status")).to_have_text("No match")
