"""Artifacts in their frames: clicks, live data, errors, and the limits of the sandbox."""

import re

import pytest
from playwright.sync_api import expect
from support.browser import PHONE
from support.waiting import wait_until

from prompt_objects.testing import call, calls, fails, says


@pytest.fixture(autouse=True)
def maker(project):
    project.object("maker")


def render(server, model, title, html, **options):
    model.script(calls("render_artifact", title=title, html=html, **options), says("Drawn."))
    return server.send("maker", "Draw", from_source="human")


def counter(count):
    return (
        'export default () => <button className="p-4" onClick={() => PromptObjects.send("more")}>'
        f"Count {count}</button>"
    )


def test_a_click_renders_again_in_the_pane_and_popped_out(model, server, visitor):
    run = render(server, model, "Counter", counter(0))
    for count in (1, 2):
        model.script(calls("render_artifact", title="Counter", html=counter(count)), says("Up."))
    page = visitor.open(server, "debugger")
    visitor.region("Transcript").get_by_role("button", name="Counter rev 1").click()
    pane = visitor.region("Docked artifact")
    button = pane.frame_locator("iframe").get_by_role("button")
    expect(button).to_have_css("padding", "16px")
    button.click()
    expect(button).to_have_text("Count 1")
    visitor.inspect("docked")

    with page.expect_popup() as popped:
        pane.get_by_role("button", name="Pop out").click()
    popped_button = popped.value.frame_locator("iframe").get_by_role("button")
    popped_button.click()
    expect(popped_button).to_have_text("Count 2")
    popped.value.close()
    expect(button).to_have_text("Count 2")
    expect(visitor.said).to_have_text(["Draw", "Drawn.", "more", "Up.", "more", "Up."])
    sent = server.get("/runs", thread_id=run["thread_id"])["runs"]
    assert sorted(each["source"] for each in sent) == [*["artifact:Counter"] * 2, "human"]

    pane.get_by_role("button", name="Open in the Cockpit").click()
    pane.get_by_role("button", name="Undock").click()
    expect(visitor.region("Actions").get_by_role("link")).to_have_text(
        [re.compile(f"moreFrom rev {revision}, by a person") for revision in (2, 1)]
    )
    visitor.region("Revisions").get_by_role("button", name="rev 1").click()
    page.reload()
    expect(page.frame_locator("iframe").get_by_role("button")).to_have_text("Count 0")
    with page.expect_popup() as popped:
        page.get_by_role("button", name="Pop out").click()
    expect(popped.value.frame_locator("iframe").get_by_role("button")).to_have_text("Count 0")
    page.get_by_role("button", name="Delete the artifact").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("No artifacts yet")).to_be_visible()
    expect(popped.value.get_by_text("This artifact is not there")).to_be_visible()
    visitor.forgive("status of 404")


def test_live_data_errors_and_a_loop(model, server, visitor):
    live = "<p id=p></p><script>PromptObjects.onData(d => p.innerText = JSON.stringify(d))</script>"
    render(server, model, "Gauge", live, data_keys=["level"])
    page = visitor.open(server, "images")
    shown = page.frame_locator("iframe").locator("p")
    expect(shown).to_have_text("{}")
    for key in ("private", "level"):
        server.http.put(f"/api/env_data/{key}", json={"value": 7})
    expect(shown).to_have_text('{"level":7}')
    assert len(model.requests) == 2

    render(server, model, "Gauge", "<script>noSuchFunction()</script>")
    expect(page.get_by_role("article").get_by_role("alert")).to_contain_text("noSuchFunction")
    visitor.inspect("artifact-error")
    loop = "<script>PromptObjects.send('again')</script>"
    model.respond(
        lambda seen: (
            says("Drawn.") if seen.results else calls("render_artifact", title="Gauge", html=loop)
        )
    )
    page.get_by_role("button", name="Ask to fix").dblclick()
    expect(page.get_by_role("article").get_by_role("alert")).to_contain_text("looks like a loop")
    assert "noSuchFunction is not defined" in model.requests[4].last.text
    assert len(server.get("/runs")["runs"]) == 3 + 5
    visitor.forgive("noSuchFunction", "status of 429")


def test_a_popped_out_artifact_shows_the_fix_that_it_asked_for(model, server, visitor):
    visitor.forgive("noSuchFunction")
    render(server, model, "Gauge", "<script>noSuchFunction()</script>")
    [artifact] = server.get("/artifacts")["artifacts"]
    model.script(calls("render_artifact", title="Gauge", html="<p>Mended</p>"), says("Drawn."))
    page = visitor.open(server, f"window?artifact={artifact['id']}")
    page.get_by_role("button", name="Ask to fix").click()
    page.wait_for_url(re.compile("thread="))
    assert artifact["id"] in page.url
    expect(page.frame_locator("iframe").locator("p")).to_have_text("Mended")


def test_a_frame_reaches_neither_the_page_nor_our_own_server(model, server, visitor):
    tries = f"""<p id=p></p><button onclick="location = '{server.url}/api/state'">Leave</button>
    <script type="module">
      const outcome = async (act) => {{
        try {{ await act(); return "reached" }} catch {{ return "refused" }}
      }};
      p.innerText = await Promise.all([
        () => parent.document.title,
        () => document.cookie,
        () => fetch("{server.url}/api/state", {{ mode: "no-cors" }}),
      ].map(outcome));
    </script>"""
    render(server, model, "Nosy", tries)
    answered = []
    visitor.context.on("response", lambda response: answered.append(response.url))
    page = visitor.open(server, "cockpit")
    frame = page.frame_locator("iframe")
    expect(frame.locator("p")).to_have_text("refused,refused,refused")

    # From the page itself, and so not from the frame's window.
    page.evaluate("postMessage({ type: 'po:send', id: 1, message: 'forged' }, '*')")
    frame.get_by_role("button").click()
    wait_until(lambda: page.evaluate("1") and any("frame-src" in each for each in visitor.logged))
    assert f"{server.url}/api/state" not in answered
    assert len(server.get("/runs")["runs"]) == 1
    visitor.forgive("Content Security Policy")


def sent(server):
    """What artifacts have sent, oldest first."""
    runs = reversed(server.get("/runs")["runs"])
    return [run["summary"] for run in runs if run["source"].startswith("artifact:")]


@pytest.mark.process
def test_a_message_is_sent_once_and_a_pop_out_says_how_it_went(model, server, visitor):
    game = """<input aria-label="Note"><button>Send</button><script>
      let count = 0;
      const note = document.querySelector("input");
      document.querySelector("button").onclick = () => {
        PromptObjects.send(note.value || `move ${++count}`);
        note.value = "";
      };
      onkeyup = ({ key }) => key === "ArrowUp" && PromptObjects.send("up");
    </script>"""
    render(server, model, "Game", game)
    model.respond(lambda seen: fails(400, "No way.") if seen.last.text == "hi" else says("Ok."))
    [artifact] = server.get("/artifacts")["artifacts"]
    page = visitor.open(server, f"window?artifact={artifact['id']}")
    note, button = (page.frame_locator("iframe").locator(each) for each in ("input", "button"))
    button.dblclick()
    page.wait_for_timeout(600)
    button.click()
    wait_until(lambda: len(sent(server)) == 2)
    for _ in range(2):
        page.keyboard.press("ArrowUp")
    wait_until(lambda: len(sent(server)) == 4)

    def lose_the_reply(route):
        server.http.post(route.request.url, json=route.request.post_data_json)
        route.abort()

    page.route("**/send", lose_the_reply)
    note.fill("hi")
    button.press("Enter")
    expect(page.get_by_text("does not answer")).to_be_visible()
    expect(note).to_have_value("hi")
    page.unroute("**/send")
    button.press("Enter")
    expect(page.get_by_role("alert")).to_have_text([re.compile("No way")])
    expect(page.get_by_role("link", name="maker")).to_contain_text("Failed")
    assert sent(server) == ["move 1", "move 2", "up", "up", "hi"]
    visitor.inspect("pop-out-failed")

    server.stop()
    button.press("Enter")
    expect(page.get_by_text("does not answer")).to_be_visible()
    server.start("--port", str(server.port))
    expect(page.get_by_text("does not answer")).to_be_hidden()
    visitor.forgive("ERR_FAILED", "ERR_CONNECTION_REFUSED", "WebSocket connection")


FORMS = {
    "html": """<form onsubmit="PromptObjects.send(this.idea.value)">
      <label>Idea <textarea name="idea"></textarea></label> <input placeholder="Aside">
      <input type="password" aria-label="Lock"> <label><input type="checkbox"> Urgent</label>
      <select aria-label="Size" onchange="PromptObjects.send(this.value)">
      <option>S<option>L</select> <button>Send</button></form>""",
    "react": """export default function App() {
      const [form, setForm] = useState({ idea: "", aside: "", lock: "", size: "S", urgent: false });
      const bind = (key, from = "value") =>
        ({ [from]: form[key], onChange: (e) => setForm({ ...form, [key]: e.target[from] }) });
      useEffect(() => { form.size === "L" && PromptObjects.send("L") }, [form.size]);
      return <>
        <label>Idea <textarea {...bind("idea")} /></label>
        <input placeholder="Aside" {...bind("aside")} />
        <input type="password" aria-label="Lock" {...bind("lock")} />
        <label><input type="checkbox" {...bind("urgent", "checked")} /> Urgent</label>
        <select aria-label="Size" {...bind("size")}><option>S</option><option>L</option></select>
        <button onClick={() => PromptObjects.send(form.idea)}>Send</button>
      </>;
    }""",
}


@pytest.mark.parametrize("form", FORMS)
def test_what_is_entered_comes_back_and_is_not_sent_for_you(model, server, visitor, form):
    render(server, model, "Form", FORMS[form])
    model.respond(lambda seen: says("Ok."))
    page = visitor.open(server, "images")
    frame = page.frame_locator("iframe")
    page.route("**/send", lambda route: route.abort(), times=1)
    frame.get_by_label("Lock").fill("hunter2")
    frame.get_by_label("Idea").fill("Two\nlines")
    frame.get_by_placeholder("Aside").fill("Not yet")
    frame.get_by_label("Urgent").press("Space")
    frame.get_by_label("Size").press("L")
    expect(page.get_by_text("does not answer")).to_be_visible()
    assert "hunter2" not in page.evaluate("JSON.stringify(localStorage)")

    page.get_by_role("button", name="Open in the Cockpit").click()
    page.reload()
    expect(frame.get_by_label("Idea")).to_have_value("Two\nlines")
    expect(frame.get_by_label("Urgent")).to_be_checked()
    expect(frame.get_by_label("Size")).to_have_value("L")
    expect(frame.get_by_label("Lock")).to_have_value("")
    frame.get_by_role("button").click()
    expect(visitor.said.last).to_have_text("Ok.")
    assert sent(server) == ["Two lines"]

    page.reload()
    expect(frame.get_by_placeholder("Aside")).to_have_value("Not yet")
    expect(frame.get_by_label("Idea")).to_have_value("")
    visitor.forgive("ERR_FAILED")


def test_each_object_keeps_its_card_and_a_used_one_its_state(project, model, server, visitor):
    tally = '<button onclick="this.innerText++">{}</button>'
    for number, name in enumerate(("a", "b", "c", "d")):
        project.object(name)
        model.script(calls("render_artifact", title="Same", html=tally.format(number)), says("Ok."))
        server.send(name, "Draw")
    page = visitor.open(server, "images")
    page.set_viewport_size(PHONE)
    cards = page.get_by_role("article")
    expect(cards).to_have_count(4)
    first = cards.first.frame_locator("iframe").get_by_role("button")
    first.press("Enter")
    cards.last.scroll_into_view_if_needed()
    expect(cards.last.frame_locator("iframe").get_by_role("button")).to_have_text("3")
    cards.first.scroll_into_view_if_needed()
    expect(first).to_have_text("1")
    expect(cards.first).to_contain_text("rev 1 of 4")
    visitor.inspect("images-phone")


def test_a_page_follows_the_chosen_theme_if_it_stays_readable(model, server, visitor):
    page = visitor.open(server, "cockpit")
    page.get_by_role("button", name="Theme").click()
    page.get_by_text("Dark").click()
    for style, scheme, behind in (("", "dark", "24, 27, 29"), ("#333", "light", "255, 255, 255")):
        render(server, model, "Note", f'<p style="color: {style}">Text</p>')
        expect(page.frame_locator("iframe").locator("html")).to_have_css("color-scheme", scheme)
        expect(page.locator("div:has(> iframe)")).to_have_css("background-color", f"rgb({behind})")


def test_the_cockpit_goes_on_past_a_hundred_revisions(model, server, visitor):
    for first in range(1, 103, 17):
        steps = (call("render_artifact", title="Log", html=f"No. {first + n}") for n in range(17))
        model.script(calls(*steps))
    model.script(says("Drawn."))
    server.send("maker", "Draw")
    page = visitor.open(server, "cockpit")
    revisions = visitor.region("Revisions")
    revisions.get_by_role("button", name="Show more").click()
    revisions.get_by_role("button", name="rev 1 maker").click()
    expect(visitor.region("Stage")).to_contain_text("rev 1 of 102")
    assert "revision=1" in page.url
