"""Artifacts in their frames: clicks, live data, errors, and the limits of the sandbox."""

import re

import pytest
from playwright.sync_api import expect
from support.waiting import wait_until

from prompt_objects.testing import calls, says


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
    expect(page.frame_locator("iframe").get_by_role("button")).to_have_text("Count 0")
    page.get_by_role("button", name="Delete the artifact").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("No artifacts yet")).to_be_visible()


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
    page.get_by_role("button", name="Ask to fix").click()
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
