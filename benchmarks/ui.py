"""Opening each view, and scrolling, with 100 objects and a thread of 10,000 messages."""

import asyncio
import shutil
from statistics import median, quantiles

from common import environment, host_of, scripted_model, serving
from playwright.sync_api import sync_playwright

from prompt_objects import Environment
from prompt_objects.core import events as ev
from prompt_objects.core.conversation import Text
from prompt_objects.core.model import Tokens
from prompt_objects.runtime.intake import Submission

OBJECTS, MESSAGES, REPEATS = 100, 10_000, 5
REPLY = "A **short** answer:\n\n- one\n- two"
# What is on the page once a view has its data. An artifact loads in its frame after that.
VIEWS = {
    "floor": "article iframe",
    "browser": ".cm-line",
    "images": "article iframe",
    "loom": ".react-flow__node-knot",
    "cockpit": "iframe",
    "debugger": "[aria-label=Step] dd",
}
ARTIFACT = '{"title": "Board", "html": "<h1>Board</h1>"}'

OPEN = """async ([hash, selectors]) => {
  const started = hash ? performance.now() : 0;
  if (hash) location.hash = hash;
  do {
    await new Promise(requestAnimationFrame);
    if (performance.now() - started > 30_000) throw new Error(`No ${selectors}`);
  } while (!selectors.every((each) => document.querySelector(each)));
  return performance.now() - started;
}"""
SCROLL = """async (list) => {
  const gaps = [];
  for (let last = await new Promise(requestAnimationFrame); gaps.length < 600; ) {
    list.scrollTop -= 40;
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
}"""


async def fill(root):
    """The long history is written to the journal as it would be; the last run is a real one."""
    async with Environment(root, model="compatible:scripted") as env:

        def write_history(tx):
            for number in range(MESSAGES // 2):
                message = Submission(host_of(env), "object_0", f"Question {number}", source="human")
                place = message.store(tx)
                reply = ev.ModelReplied(
                    model="scripted", parts=(Text(text=REPLY),), tokens=Tokens()
                )
                ended = ev.RunEnded(reply_to="human", status="completed", response=REPLY)
                for event in (ev.RunStarted(), reply, ended):
                    tx.append(place, event)

        await host_of(env).journal.write(write_history)
        run = await env.send("object_0", "Draw", source="human")
        assert run.status == "completed", run.error
        assert host_of(env).journal.read.thread(run.thread_id).message_count >= MESSAGES


def measure(browser, url):
    print("| View | First load, empty cache (ms) | From another view (ms) |\n|---|---|---|")
    for view, selector in VIEWS.items():
        first, switched = [], []
        wanted, other = [selector, "[data-said]"], "loom" if view == "debugger" else "debugger"
        for _ in range(REPEATS):
            with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
                page = context.new_page()
                page.goto(f"{url}/#/{view}?object=object_0", wait_until="commit")
                first.append(page.evaluate(OPEN, ["", wanted]))
                page.evaluate(OPEN, [f"#/{other}?object=object_0", [VIEWS[other]]])
                switched.append(page.evaluate(OPEN, [f"#/{view}?object=object_0", wanted]))
        print(f"| {view} | {median(first):.0f} | {median(switched):.0f} |", flush=True)

    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(f"{url}/#/debugger?object=object_0")
    page.locator("[data-said]").last.wait_for()
    gaps = page.get_by_role("group", name="Messages").evaluate(SCROLL)
    print(
        f"\nScrolling back through the Transcript, ms between frames: median {median(gaps):.1f}, "
        f"95th percentile {quantiles(gaps, n=20)[-1]:.1f}, longest {max(gaps):.0f}"
    )


# Every fifth object delegates to the next two.
objects = {
    f"object_{n}": [] if n % 5 else [f"object_{n + 1}", f"object_{n + 2}"] for n in range(OBJECTS)
}
with (
    scripted_model("--call", "render_artifact", "--arguments", ARTIFACT),
    environment(objects, context_tokens=10**9) as folder,
):
    asyncio.run(fill(folder))
    with serving(folder) as server, sync_playwright() as playwright:
        measure(playwright.chromium.launch(executable_path=shutil.which("chromium")), server.url)
