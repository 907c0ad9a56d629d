"""The artifacts of the ARC templates follow the work as it happens."""

import pytest
from playwright.sync_api import expect
from support.arc import DYE, Arcade, candidate, create, loopback
from support.server import Server

from prompt_objects.testing import calls, says


@pytest.fixture
def server(project, model, monkeypatch, template):
    with loopback(Arcade()) as url:
        monkeypatch.setenv("ARC_BASE_URL", url)
        with Server(create(template)) as running:
            yield running


def work(server, model, po_name, *steps):
    model.script(*steps, says("Done."))
    server.send(po_name, "Go on", from_source="human")


def docked(visitor, server, title):
    visitor.open(server, "debugger")
    visitor.region("Transcript").get_by_role("button", name=f"{title} rev 1").click()
    return visitor.region("Docked artifact").frame_locator("iframe")


@pytest.mark.parametrize("template", ["arc-agi-1"])
def test_a_task_shows_its_trials_and_verdicts(model, server, visitor):
    work(server, model, "solver", calls("load_arc_task", path="dye"))
    frame = docked(visitor, server, "ARC task dye")
    expect(frame.get_by_role("img")).to_have_count(7)
    wrong = calls("create_capability", **candidate("guess", DYE.replace("row[0]", "2")))
    work(server, model, "solver", wrong, calls("test_solution", primitive_name="guess"))
    expect(frame.get_by_role("status")).to_contain_text("guess passes 0 of 3")
    expect(frame.get_by_role("region", name="Training pair 1").locator("circle")).to_have_count(3)
    work(
        server,
        model,
        "solver",
        calls("create_capability", **candidate("mended", DYE)),
        calls("submit_answer", attempt=1, primitive_name="guess"),
        calls("submit_answer", attempt=2, primitive_name="mended"),
    )
    captions = frame.get_by_role("region", name="Test 1").locator("figcaption")
    expect(captions).to_contain_text(["Input", "wrong", "right"])
    expect(frame.get_by_role("status")).to_contain_text("Solved.")
    visitor.inspect("arc-agi-1")


@pytest.mark.parametrize("template", ["arc-agi-3"])
def test_the_board_shows_moves_and_notes(model, server, visitor):
    work(server, model, "player", calls("start_game", game_id="dot"))
    frame = docked(visitor, server, "ARC-AGI-3 board")
    dot = frame.locator('path[fill="#1E93FF"]')
    expect(dot).to_have_attribute("d", "M0 2h1v1h-1z")
    note = calls("set_env_data", key="notes:dot-1:controls", value="<b>All</b> go right")
    work(server, model, "player", calls("act", actions=["ACTION4", "ACTION6 9 9"]), note)
    expect(dot).to_have_attribute("d", "M2 2h1v1h-1z")
    expect(frame.get_by_text("<b>All</b> go right")).to_be_visible()
    visitor.inspect("arc-agi-3")
