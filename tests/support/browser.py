"""Chromium on a real server's pages."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright
from support.hub import unavailable
from support.waiting import PATIENCE

AXE = Path(__file__).parents[2] / "web" / "node_modules" / "axe-core" / "axe.min.js"
VIEWS = ["floor", "browser", "images", "loom", "cockpit", "debugger"]
DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 800}

# An artifact's frame holds a model's work, not ours.
_FIND_FAULTS = """async () => (await axe.run({ iframes: false, resultTypes: ["violations"] }))
    .violations.filter((each) => ["serious", "critical"].includes(each.impact))
    .flatMap((each) => each.nodes.map((node) => `${each.id}: ${node.html} ${node.failureSummary}`))
"""
# Just after a change of theme, colours are half way from one to the other.
_END_TRANSITIONS = """async () => {
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    for (const each of document.getAnimations()) if (each instanceof CSSTransition) each.finish();
}"""


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        unavailable("There is no chromium on PATH.")
    expect.set_options(timeout=PATIENCE * 500)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as it:
        yield it


class Visitor:
    """A browser profile. `logged` has the errors in the consoles of all its windows and frames."""

    def __init__(self, browser):
        if not AXE.exists():
            unavailable("axe is not installed. Run scripts/build-ui --check.")
        self.context = browser.new_context(viewport=DESKTOP, reduced_motion="reduce")
        self.context.set_default_timeout(PATIENCE * 500)
        self.logged, self._forgiven = [], []
        self.context.on("weberror", lambda error: self.logged.append(str(error.error)))
        self.context.on("console", lambda m: m.type == "error" and self.logged.append(m.text))
        self.page = self.context.new_page()

    def open(self, server, route="floor"):
        self.page.goto(f"{server.url}/#/{route}")
        return self.page

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def say(self, text):
        self.page.get_by_label("Message", exact=True).fill(text)
        expect(self.region("Transcript").get_by_role("button", name="Send")).to_be_enabled()
        self.page.get_by_label("Message", exact=True).press("Enter")

    @property
    def said(self):
        """The messages and replies in the Transcript."""
        return self.region("Transcript").locator("[data-said]")

    def forgive(self, *causes):
        """Allow the errors that a test brings about, such as the browser's note of a refusal.

        It holds for the whole test, as a console's lines can arrive long after their cause.
        """
        self._forgiven += causes

    @property
    def errors(self):
        return [e for e in self.logged if not any(cause in e for cause in self._forgiven)]

    def inspect(self, name):
        """Axe finds nothing serious and nothing overflows. SCREENSHOTS=FOLDER saves pictures."""
        page = self.page
        expect(page.get_by_role("status", name="Loading")).to_have_count(0)
        if folder := os.environ.get("SCREENSHOTS"):
            page.wait_for_timeout(1500)
            page.screenshot(path=Path(folder, f"{name}.png"))
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text())
        page.evaluate(_END_TRANSITIONS)
        faults = page.evaluate(_FIND_FAULTS)
        assert not faults, "\n".join([name, *faults])
        assert page.evaluate("document.body.scrollWidth <= innerWidth"), name
