"""A request is answered once, on purpose, by a person who can tell what it is."""

import re

from playwright.sync_api import expect
from support.waiting import wait_until

from prompt_objects.testing import calls, says

# Chromium hides no tab and shows no notification when it has no screen.
HIDDEN_TAB = """
Object.defineProperty(document, "hidden", { get: () => window.isHidden });
window.told = [];
window.Notification = class {
  static permission = "default";
  static requestPermission = async () => (Notification.permission = "granted");
  constructor(title, { body }) { told.push(Object.assign(this, { text: `${title}: ${body}` })); }
  close() { this.closed = true; }
};
"""


def confirm(question):
    return calls("ask_human", question=question, kind="confirm_action")


def click_twice(page, button):
    """As two single clicks, each too late to count as half of a double one."""
    button.hover()
    expect(button).to_be_enabled()
    for _ in range(2):
        page.mouse.down()
        page.mouse.up()
        page.wait_for_timeout(400)


def questions(server):
    return [each["question"] for each in server.get("/requests")["requests"]]


def test_a_second_click_approves_nothing_else(project, model, server, visitor):
    project.object("clerk")
    model.script(confirm("Shred it?"), confirm("Burn it?"), confirm("Bury it?"))
    model.respond(lambda seen: says(seen.results[-1]))
    server.send("clerk", "Tidy the desk", from_source="human")
    server.send("clerk", "Tidy the annex", workspace_session_id="annex")
    page = visitor.open(server)
    page.get_by_role("button", name="Inbox").click()
    inbox = page.get_by_role("dialog")
    expect(inbox).to_be_focused()
    desk, annex, *_ = (inbox.get_by_role("form").nth(n) for n in range(2))
    expect(annex).to_contain_text("In annex, for “Tidy the annex”")

    click_twice(page, desk.get_by_role("button", name="Approve", exact=True))
    expect(desk).to_contain_text("has your answer: Approve")
    assert desk.evaluate("(card) => card.contains(document.activeElement)")
    wait_until(lambda: questions(server) == ["Burn it?", "Bury it?"])

    annex.get_by_role("textbox").fill("Yes, please")
    annex.get_by_role("textbox").press("Enter")
    expect(annex.get_by_role("alert")).to_contain_text("To agree, press Approve")
    annex.get_by_role("textbox").fill("It is damp")
    page.reload()
    page.get_by_role("button", name="Inbox").click()
    expect(inbox.get_by_role("textbox").first).to_have_value("It is damp")
    page.keyboard.press("Escape")

    # In the Transcript, a run's next request comes just where the last one was.
    model.script(confirm("Really?"))
    transcript = visitor.region("Transcript")
    click_twice(page, transcript.get_by_role("button", name="Approve", exact=True))
    expect(transcript.get_by_role("form")).to_contain_text("Really?")
    assert questions(server) == ["Burn it?", "Really?"]


def test_an_answer_typed_in_the_composer(project, model, server, visitor):
    project.object("clerk")
    model.script(calls("ask_human", question="When?"), calls("ask_human", question="Where?"))
    model.respond(lambda seen: says("Booked."))
    page = visitor.open(server)
    transcript = visitor.region("Transcript")
    visitor.say("Book it")
    expect(transcript.get_by_role("form")).to_contain_text("When?")
    page.get_by_label("Message", exact=True).fill("At noon")
    expect(page.get_by_role("note")).to_contain_text("would be queued")
    page.get_by_role("button", name="Send as the answer").click()
    expect(transcript.get_by_role("form")).to_contain_text("Where?")
    assert "At noon" in model.requests[-1].results[-1]
    expect(page.get_by_label("Message", exact=True)).to_be_focused()

    transcript.get_by_label("Your answer").fill("In the hall")
    [request] = server.get("/requests")["requests"]
    server.post(f"/requests/{request['id']}/respond", response="Outside")
    expect(transcript).to_contain_text("no longer waits for this")
    expect(transcript.get_by_label("Your answer")).to_have_value("In the hall")
    transcript.get_by_role("button", name="Dismiss").click()

    model.script(calls("ask_human", question="Who?"))
    visitor.say("Again")
    transcript.get_by_label("Your answer").fill("Ada")
    page.get_by_label("Message", exact=True).fill("Half a thou")
    transcript.get_by_label("Your answer").focus()
    page.keyboard.down("Enter")
    expect(page.get_by_label("Message", exact=True)).to_be_focused()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    expect(visitor.said).to_have_count(4)
    expect(page.get_by_label("Message", exact=True)).to_have_value("Half a thou")
    assert len(server.get("/runs")["runs"]) == 2


def test_a_hidden_tab_notifies_of_a_request(project, model, server, visitor):
    project.object("clerk")
    model.respond(lambda seen: says("Done.") if seen.results else confirm(seen.last.text))
    visitor.context.add_init_script(HIDDEN_TAB)
    page = visitor.open(server)
    page.get_by_role("button", name="Inbox").click()
    page.get_by_role("button", name="Notify me").click()
    page.keyboard.press("Escape")
    server.send("clerk", "Seen?")
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    page.evaluate("window.isHidden = true")
    [request] = server.send("clerk", "Unseen?")["requests"]
    expect(page).to_have_title(re.compile(r"^\(2\)"))
    assert page.evaluate("told.map((each) => each.text)") == ["clerk needs you: Unseen?"]
    page.evaluate("told[0].onclick()")
    expect(page.get_by_role("dialog")).to_contain_text("Unseen?")
    server.post(f"/requests/{request['id']}/respond", response="refuse")
    wait_until(lambda: page.evaluate("told[0].closed"))
