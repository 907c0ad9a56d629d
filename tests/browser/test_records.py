"""Spend, the whole history and shared data, in the browser."""

import re

from playwright.sync_api import expect
from support.browser import PHONE
from support.folders import git

from prompt_objects.testing import says


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_a_row_of_spend_leads_to_its_runs(project, model, server, visitor):
    project.manifest(providers={"compatible": {"price": {"dear": {"input": 1, "output": 5}}}})
    project.object("clerk")
    model.respond(lambda _: says("Done.").using(100_000, 20_000, cached=25_000))
    server.send("clerk", "For nothing", model="ollama:scripted")
    page, spend = visitor.open(server, "spend"), visitor.region("Spend")
    expect(spend.get_by_role("figure", name="Calls by day")).to_be_visible()
    expect(spend.get_by_role("row", name="clerk")).to_contain_text("free")

    server.send("clerk", "Paid for", model="compatible:dear", workspace_session_id="north")
    server.send("clerk", "Who knows", model="compatible:other")
    spend.get_by_role("link", name="Model", exact=True).click()
    expect(spend.get_by_role("row", name="compatible:other")).to_contain_text("no price")
    expect(spend.get_by_role("row", name="dear")).to_contain_text(re.compile(r"\$0\.\d+1100K.*25%"))
    spend.get_by_role("figure", name="Cost by day").get_by_role("link").click()
    page.reload()
    runs = visitor.region("Runs").get_by_role("link")
    expect(runs).to_have_text([re.compile("Paid for")])
    visitor.inspect("spend")
    runs.click()
    expect(page).to_have_url(re.compile(r"#/debugger\?workspace=north.*run="))


def test_a_deleted_object_comes_back_from_the_history(project, server, visitor):
    file = project.object("clerk")
    git(project.root, "init")
    server.http.delete("/api/prompt_objects/clerk")
    [deletion, _] = server.get("/history")["commits"]
    server.post("/prompt_objects", name="later")
    for number in range(8):
        project.object(f"outside{number}")
    page = visitor.open(server, f"history?filter=create&commit={deletion['hash'][:8]}")
    expect(visitor.region("Commit")).to_contain_text("-You are clerk.")
    expect(visitor.region("Commits").get_by_role("link")).to_have_text([re.compile("Create later")])
    page.get_by_label("Filter the history").clear()
    expect(page.get_by_text(re.compile(r"\d more files"))).to_be_visible()
    visitor.region("Commits").get_by_role("link", name="Create later").click()
    expect(visitor.region("Commit")).to_contain_text("That deletes objects/later.md")
    visitor.inspect("environment-history")
    button(page, "Revert").dblclick()
    expect(button(page, "Restore later")).to_be_visible()

    page.set_viewport_size(PHONE)
    button(page, "Close the commit").click()
    button(page, "Restore clerk").dblclick()
    expect(visitor.region("Commits")).to_contain_text("Restore clerk")
    assert file.exists() and len(server.get("/history")["commits"]) == 5
    visitor.inspect("environment-history-phone")


def test_shared_data_is_never_overwritten_unseen(project, server, visitor):
    def store(value):
        server.http.put("/api/env_data/", params={"named": ".."}, json={"value": value})

    def stored():
        return server.get("/env_data/", named="..")["value"]

    project.object("clerk")
    store(1234567890123456789)
    visitor.forgive("409")
    page = visitor.open(server, "browser?tab=data")
    pane, dialog = visitor.region("Object"), page.get_by_role("dialog")
    value = dialog.get_by_role("textbox", name="Value")
    button(pane, "Add a value").click()
    dialog.get_by_label("Key").fill("..")
    value.fill("[1234567890123456781, 1.0]")
    button(dialog, "Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("-1234567890123456789")
    visitor.inspect("data-conflict")
    button(dialog, "Keep mine").click()

    pane.get_by_role("button", name="[1234567890123456781,1.0]").click()
    value.fill("mine")
    store("theirs")
    page.reload()
    pane.get_by_role("button", name="Unsaved ..").click()
    expect(dialog.get_by_role("alert")).to_contain_text('-"theirs"+mine')
    button(dialog, "Take theirs").click()
    expect(value).to_have_value('"theirs"')
    page.keyboard.press("Escape")

    button(pane, "Delete ..").click()
    store("newer")
    expect(page.locator("main")).to_contain_text("newer")
    button(dialog, "Delete").click()
    expect(dialog.get_by_role("alert")).to_contain_text("was changed")
    assert stored() == "newer"
