"""From a table to a better prompt, and marking answers, in the browser."""

from playwright.sync_api import expect
from support import colours
from support.browser import PHONE

from prompt_objects.testing import says


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_a_table_is_scored_and_a_better_prompt_applied(project, model, server, visitor, gate):
    file = colours.install(project, model, rows=6)
    page = visitor.open(server, "browser?object=painter&tab=cases&part=improve")
    pane = visitor.region("Object")
    expect(visitor.region("Plan").get_by_role("alert")).to_contain_text("13")
    expect(button(pane, "Start the search")).to_be_disabled()

    colours.write_rows(project, 18)
    pane.get_by_role("tab", name="List").click()
    button(pane, "Run heaps.csv").click()
    pane.get_by_role("button", name="0 of 18 (0%) heaps.csv").click()
    expect(pane).to_contain_text("green answered as grey in 6 rows")

    pane.get_by_role("tab", name="Improve").click()
    pane.get_by_label("Seed").fill("7")
    page.reload()
    expect(visitor.region("Plan")).to_contain_text("seed 7")
    model.respond(lambda seen: colours.reply(seen).until(gate))
    button(pane, "Start the search").dblclick()
    expect(pane.get_by_role("figure", name="Candidates")).to_contain_text("The present prompt")
    page.reload()
    button(pane, "Stop").click()
    gate.set()
    button(pane, "Go on").click()
    expect(pane.get_by_role("figure", name="Before and after")).to_contain_text("(100%)")
    visitor.inspect("search-found")
    assert "grass" not in file.read_text()
    button(pane, "Apply").dblclick()
    expect(button(pane, "Revert")).to_be_visible()
    assert "grass" in file.read_text()
    button(pane, "Revert").click()
    expect(button(pane, "Apply again")).to_be_visible()

    pane.get_by_role("tab", name="Scores").click()
    figures = pane.get_by_role("figure")
    expect(figures).to_contain_text(["0 of 18", "held-out rows of its cases", "0 of 18"])
    page.set_viewport_size(PHONE)
    visitor.inspect("scores-phone")


def test_an_answer_is_marked_corrected_and_taken_back(project, model, server, visitor):
    fields = {"colour": {"enum": ["grey", "green"]}, "wet": {"type": "boolean"}}
    project.object("painter", output_schema={"type": "object", "properties": fields})
    model.respond(lambda _: says('{"colour": "grey", "wet": true}'))
    page = visitor.open(server, "browser?object=painter&tab=cases")
    chat, dialog = visitor.region("Transcript"), page.get_by_role("dialog")
    visitor.say("Grass")
    button(chat, "This is right").dblclick()
    expect(chat).to_contain_text("Marked right")

    page.keyboard.press("Control+k")
    page.keyboard.type("Correct the last")
    page.keyboard.press("Enter")
    dialog.get_by_label("colour").fill("gren")
    page.reload()
    button(chat, "Give the right answer").click()
    visitor.forgive("400")
    dialog.get_by_label("colour").press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("gren")
    visitor.inspect("correcting")
    dialog.get_by_label("colour").fill("green")
    button(dialog, "Save").click()
    chat.get_by_role("link", name="Corrected").click()
    expect(visitor.region("Object").locator("pre")).to_contain_text('"colour": "green"')
    button(chat, "Take back").click()
    expect(visitor.region("Object")).to_contain_text("No cases yet")
    assert len(server.get("/history")["commits"]) == 3
