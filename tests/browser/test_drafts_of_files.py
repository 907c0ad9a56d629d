"""A draft of a definition meets other changes, and outlives its file."""

import re

from playwright.sync_api import expect
from support.waiting import wait_until

CLERK = "---\nname: clerk\ndescription: Files\n---\nYou file.\nBe brief.\nBe kind.\n"


def editor(page):
    return page.get_by_role("textbox", name="Source of")


def type_after(page, line, text):
    editor(page).locator(".cm-line", has_text=line).click()
    page.keyboard.press("End")
    page.keyboard.insert_text(text)


def test_a_draft_is_merged_and_only_a_true_conflict_is_shown(project, server, visitor):
    file = project.write("objects/clerk.md", CLERK)
    page, pane = visitor.open(server, "browser"), visitor.region("Object")
    type_after(page, "description", " things")
    type_after(page, "You file.", " Quickly.")
    pane.get_by_role("tab", name="Capabilities").click()
    pane.get_by_role("button", name="Add a capability").click()
    page.keyboard.type("read_file")
    page.get_by_role("option", name=re.compile("^read_file")).click()
    wait_until(lambda: "read_file" in file.read_text())
    page.reload()
    pane.get_by_role("tab", name="Source").click()
    expect(editor(page)).to_contain_text(re.compile(r"things.*\[read_file\].*Quickly"))

    file.write_text(file.read_text().replace("You file.", "You sort.").replace("kind", "fair"))
    expect(pane.get_by_role("alert")).to_contain_text("-You sort.+You file. Quickly.")
    expect(pane.get_by_role("button", name="Save")).to_be_disabled()
    visitor.inspect("source-conflict")
    pane.get_by_role("button", name="Keep mine").click()
    pane.get_by_role("button", name="Save").click()
    pane.get_by_role("link", name="Run its cases").click()
    expect(pane.get_by_role("tab", name="Cases", selected=True)).to_be_visible()
    assert file.read_text().endswith(
        "things\ncapabilities: [read_file]\n---\nYou file. Quickly.\nBe brief.\nBe fair.\n"
    )


def test_a_draft_follows_its_object_and_outlives_its_file(project, server, visitor):
    file = project.write("objects/clerk.md", CLERK)
    page, pane = visitor.open(server, "browser?object=clerk"), visitor.region("Object")
    type_after(page, "Be kind.", " Always.")
    file = file.rename(file.with_name("moved.md"))
    expect(pane).to_contain_text("objects/moved.md")
    expect(editor(page)).to_contain_text("Always.")

    file.write_text(CLERK.replace("description: Files", "limits: [oops"))
    expect(pane).to_contain_text("Does not load")
    expect(pane.get_by_role("alert")).to_contain_text("not valid YAML")
    visitor.inspect("broken-object")
    file.write_text(CLERK)
    expect(pane.get_by_role("tab", name="Source")).to_be_visible()
    expect(editor(page)).not_to_contain_text("oops")

    file.unlink()
    visitor.forgive("status of 404")
    page.get_by_role("button", name="Show it").click()
    visitor.inspect("stray-draft")
    page.get_by_role("button", name="Save it as that file").click()
    expect(editor(page)).to_contain_text("Always.")
    assert file.read_text() == CLERK.replace("kind.", "kind. Always.")

    page.get_by_role("button", name="New object").click()
    page.get_by_label("Prompt", exact=True).fill("Half a thought")
    page.mouse.click(5, 500)
    page.reload()
    page.get_by_role("button", name="New object").click()
    expect(page.get_by_role("textbox", name="Prompt")).to_have_value("Half a thought")


def test_renaming_and_deleting_name_the_dependents(project, server, visitor):
    file = project.write("objects/clerk.md", CLERK)
    project.object("boss", "clerk", "shout")
    code = project.write("primitives/learned/shout.py", 'def shout() -> str:\n    """Shout."""\n')
    page, pane = visitor.open(server, "browser?object=clerk"), visitor.region("Object")
    dialog = page.get_by_role("dialog")
    type_after(page, "name", "2")
    page.keyboard.press("Control+s")
    expect(dialog).to_contain_text("boss lists it")
    dialog.get_by_role("button", name="Cancel").click()
    assert file.read_text() == CLERK
    pane.get_by_role("button", name="Discard").click()

    pane.get_by_role("button", name="Delete clerk").click()
    expect(dialog).to_contain_text("boss lists it")
    visitor.inspect("delete-object")
    visitor.forgive("status of 404")
    dialog.get_by_role("button", name="Delete", exact=True).click()
    expect(pane).to_contain_text("It was deleted")
    visitor.inspect("deleted-object")
    pane.get_by_role("button", name="Restore it in History").click()
    expect(page).to_have_url(re.compile(r"#/history\?.*commit=\w{40}"))

    visitor.open(server, "browser?object=boss&tab=capabilities")
    pane.get_by_role("button", name="Open the code of shout").click()
    type_after(page, "Shout.", '\n    return "HO"')
    visitor.inspect("learned-code")
    dialog.get_by_role("button", name="Save").click()
    wait_until(lambda: "HO" in code.read_text())
