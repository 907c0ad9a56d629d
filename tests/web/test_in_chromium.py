"""The Thread Explorer's page, and the forms in which models write artifacts."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.browser import PHONE, Visitor, chromium
from support.obedient_model import obey, orders, render
from support.server import Server

from prompt_objects.interfaces.explorer import explorer_page
from prompt_objects.journal.views.export import Node

MARKUP = "</script></title></pre>\"'><img src=x onerror=alert(1)><i>{{ 7*7 }}</i>"
CDN = '<script src="https://cdn.example/{}.js"></script>'
SHOWS = 'const [n] = useState(7); return <p className="p-4">Got {n}</p>'
MOUNTS = 'ReactDOM.createRoot(document.getElementById("root")).render(<App />)'
FORMS = {
    "a default export": f"import {{ useState }} from 'react'\nexport default () => {{ {SHOWS} }}",
    "a fenced App": f"```jsx\r\nfunction App() {{ {SHOWS} }}\r\n```",
    "any component, typed": f"const Card: React.FC = () => {{ {SHOWS} }}; // </script>",
    "one that mounts itself": f"const App = () => {{ {SHOWS} }};\n{MOUNTS}",
    "a bare element": '<p className="p-4">Got {3 + 4}</p>',
    "HTML": '<p class="p-4"></p><script>localStorage.setItem("n", 7);'
    'document.querySelector("p").innerText = `Got ${localStorage.getItem("n")}`</script>',
    "a document that uses a CDN": "<!DOCTYPE html><html><head>"
    + "".join(map(CDN.format, ["react@18/react", "react-dom@18/dom", "babel", "tailwindcss"]))
    + '</head><body><div id="root"></div><script type="text/babel">'
    + f"const {{ useState }} = React; function App() {{ {SHOWS} }}; {MOUNTS}</script></body>",
}
FAULTS = {
    "function App() { return <p> }": "Unterminated JSX",
    "import { X } from 'recharts'\nexport default () => <X />": 'Cannot import "recharts"',
    "const App = () => <p>{nothing.here}</p>": "nothing is not defined",
    "const data = [1]": "no component to show",
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visitor(browser):
    made = Visitor(browser)
    with made.context:
        yield made
    assert made.errors == []


def open_frame(server, visitor, html):
    server.send("maker", orders(render("Page", html)))
    [latest] = server.get("/artifacts", count=1)["artifacts"]
    visitor.page.goto(f"{server.url}/frame/{latest['id']}/{latest['revision']}")
    return visitor.page


@pytest.mark.parametrize("form", FORMS)
def test_an_artifact_renders_with_react_and_tailwind(studio, visitor, form):
    page = open_frame(studio, visitor, FORMS[form])
    expect(page.get_by_text("Got 7")).to_have_css("padding", "16px")
    assert page.evaluate("origin") == "null"


@pytest.mark.parametrize(("html", "cause"), FAULTS.items(), ids=FAULTS.values())
def test_a_fault_is_shown_in_the_frame(studio, visitor, html, cause):
    expect(open_frame(studio, visitor, html).get_by_role("alert")).to_contain_text(cause)
    visitor.forgive(cause)


def test_plain_html_with_a_class_keeps_its_controls(studio, visitor):
    controls = '<input class="name"><button class="go">Go</button>'
    own = f'<style>.p-4 {{ margin: 0 }}</style><p class="p-4 grid">{controls}</p>'
    for html, has_reset in ((own, False), (f'<p class="p-4 grid">{controls}</p>', True)):
        page = open_frame(studio, visitor, html)
        expect(page.locator("p")).to_have_css("display", "grid")
        for control in ("input", "button"):
            expect(page.locator(control)).to_have_css("border-width", "0px" if has_reset else "2px")


@pytest.mark.parametrize(
    "html",
    [
        '<button onclick="{0}">Go</button>',
        "export default () => <form onSubmit={{async () => {{ {0} }}}}><button>Go</button></form>",
    ],
    ids=["html", "react"],
)
def test_confirm_prompt_and_alert_work_with_no_real_dialog(studio, visitor, html):
    handler = (
        "PromptObjects.send('once');"
        "alert(confirm('Sure?') ? 'Hello ' + prompt('Who?', 'you') : 'Left alone')"
    )
    page = open_frame(studio, visitor, html.format(handler))
    page.evaluate("sent = []; addEventListener('message', ({ data }) => sent.push(data.message))")
    page.get_by_role("button", name="Go").click()
    page.get_by_role("dialog", name="Sure?").get_by_role("button", name="Cancel").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Left alone")

    page.get_by_role("button", name="Go").press("Enter")
    page.get_by_role("dialog", name="Sure?").get_by_role("button", name="OK").press("Enter")
    page.get_by_role("textbox", name="Who?").fill("Ada")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Hello Ada")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert page.evaluate("sent.filter(Boolean)") == ["once", "once"]
    visitor.forgive("Waiting for an answer")


def test_a_page_is_dark_unless_its_colours_need_white(studio, visitor):
    visitor.page.emulate_media(color_scheme="dark")
    for html, is_dark in {
        '<p>Plain <a style="color: white; background: navy">button</a></p>': True,
        '<p class="text-gray-800 dark:text-gray-100">Both</p>': True,
        '<p style="color: #333">Dark text</p>': False,
        '<p class="bg-gray-100">A light card</p>': False,
        '<svg><path d="M0 0L9 9" stroke="black" /></svg>': False,
    }.items():
        page = open_frame(studio, visitor, html)
        if is_dark:  # It must stay so.
            page.wait_for_timeout(400)
        expect(page.locator("html")).to_have_css("color-scheme", "dark" if is_dark else "light")


def test_the_example_in_the_manual_works_behind_a_token(project, model, visitor):
    manual = (Path(__file__).parents[2] / "docs/guides/artifacts.md").read_text()
    project.object("pollster")
    model.respond(obey)
    with Server(project, PROMPT_OBJECTS_TOKEN="open-sesame") as server:
        server.http.headers["authorization"] = "Bearer open-sesame"
        poll = re.search(r"```jsx\n(.*?)```", manual, re.DOTALL)[1]
        server.send("pollster", orders(render("Poll", poll, data_keys=["votes"])))
        page = visitor.open(server, "cockpit")
        page.get_by_label("Token").fill("open-sesame")
        page.keyboard.press("Enter")

        server.http.put("/api/env_data/votes", json={"value": {"Tea": 2}})
        page.frame_locator("iframe").get_by_role("button", name="Tea: 2").click()

        expect(visitor.said.last).to_have_text("Heard: Vote: Tea")
        page.close()
    visitor.forgive("status of 401", "WebSocket connection")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_explorer_leads_from_the_flow_to_a_grandchilds_call(studio, visitor, workspace, scheme):
    stores = ("set_env_data", {"key": "total", "value": {"n": 3}, "short_description": "The sum"})
    work = orders(("read_file", {"path": "none"}), ("helper", {"message": orders(stores)}))
    answer = "# Totals\n\n| a | b |\n|---|---|\n| `1` | [two](https://example.com) |"
    run = studio.send("lead", orders(("maker", {"message": work}), then=answer), **workspace)
    page = visitor.page
    page.emulate_media(color_scheme=scheme)
    page.goto(f"{studio.url}/api/sessions/{run['thread_id']}/explorer")
    expect(page.get_by_role("cell", name="two")).to_be_visible()
    visitor.inspect(f"explorer-{scheme}")

    page.get_by_role("link", name="Message flow").click()
    expect(visitor.region("Conversation")).to_be_hidden()
    visitor.inspect(f"explorer-flow-{scheme}")
    page.get_by_role("link", name="helper calls set_env_data").click()
    expect(page.locator(":target").get_by_text("Stored")).to_be_in_viewport()
    page.get_by_role("button", name="Unfold all").click()
    page.set_viewport_size(PHONE)
    visitor.inspect(f"explorer-phone-{scheme}")
    page.get_by_role("link", name="Shared data").click()
    expect(visitor.region("Shared data")).to_contain_text("The sum")


def test_markup_stays_text_in_the_explorers_file(visitor, tmp_path):
    at = {"created_at": "2026-01-02T03:04:05Z"}
    session = dict.fromkeys(("id", "po_name", "name", "thread_type", "parent_po"), MARKUP) | at
    reply = f"{MARKUP}\n\n![a](picture.png) [b](javascript:alert(1))"
    call = {"id": MARKUP, "name": MARKUP, "arguments": {MARKUP: MARKUP}}
    messages = [
        {"role": "user", "content": MARKUP, "from_po": MARKUP},
        {"role": "assistant", "content": reply, "tool_calls": [call], "usage": {"model": MARKUP}},
        {"role": "tool", "tool_results": [{"tool_call_id": MARKUP, "content": MARKUP}]},
        {"role": "assistant", "content": MARKUP * 400, "error": MARKUP},
    ]
    child = {"session": session, "messages": [each | at for each in messages], "children": []}
    entry = dict.fromkeys(("key", "short_description", "value", "stored_by"), MARKUP) | at
    top = child | {"children": [child], "env_data": [entry | {"updated_at": at["created_at"]}]}
    (file := tmp_path / "thread.html").write_text(explorer_page(Node.model_validate(top)))
    page, asked = visitor.page, []
    page.on("request", lambda request: asked.append(request.url))

    page.goto(file.as_uri())

    assert page.title() == f"{MARKUP}: {MARKUP} · Thread Explorer"
    expect(page.locator("article > p.plain").first).to_have_text(MARKUP)
    expect(page.locator("img, i, [onerror], a[href^=javascript]")).to_have_count(0)
    assert (page.locator("script").count(), asked) == (1, [file.as_uri()])
