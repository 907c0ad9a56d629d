"""The manifest as a form, with its source beside it."""

import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.browser import PHONE
from support.waiting import wait_until

AWKWARD_SERVER = Path(__file__).parents[1] / "mcp_protocol" / "awkward_server.py"
WRITTEN = "# Ours\nname: office\nlimits:\n  cost_usd: 2  # with care\n  depth: 3\n"


def test_a_budget_is_set_while_the_file_changes(project, server, visitor):
    file = project.write("manifest.yml", WRITTEN)
    page = visitor.open(server, "settings?setting=limits.cost_usd")
    cost = page.get_by_label("limits.cost_usd", exact=True)
    source = page.get_by_role("textbox", name="Source of")
    expect(cost).to_be_focused()
    expect(cost).to_be_in_viewport()

    cost.fill("")
    expect(source).not_to_contain_text("cost_usd")
    page.keyboard.type("lots")
    expect(page.locator("[data-setting='limits.cost_usd']")).to_contain_text("a valid number")
    visitor.inspect("settings-error")
    cost.fill("7")
    page.reload()
    expect(cost).to_have_value("7")
    expect(source).to_contain_text("cost_usd: 7")

    file.write_text(WRITTEN.replace("depth: 3", "depth: 4"))
    expect(page.get_by_label("limits.depth")).to_have_value("4")
    source.press("Control+End")
    page.keyboard.insert_text("stdlib: false\n")
    expect(page.get_by_label("stdlib")).to_have_value("false")
    page.get_by_label("pass_env").press_sequentially("ONE\nTWO")
    page.keyboard.press("Control+s")
    wanted = WRITTEN.replace("2", "7").replace("3", "4")
    wait_until(lambda: file.read_text() == f"{wanted}stdlib: false\npass_env:\n  - ONE\n  - TWO\n")
    expect(page.get_by_text("Unsaved")).to_have_count(0)


@pytest.mark.process
def test_a_broken_manifest_is_mended_and_a_server_added_and_tried(project, server, visitor):
    project.write("manifest.yml", "limits: [")
    visitor.page.emulate_media(color_scheme="dark")
    page = visitor.open(server)
    page.locator("footer").get_by_role("button", name="1 problem").click()
    page.get_by_role("dialog").get_by_role("button", name="manifest.yml").click()
    expect(page.get_by_label("limits.depth")).to_be_disabled()
    visitor.inspect("settings-broken")
    page.get_by_role("textbox", name="Source of").press("Control+a")
    page.keyboard.press("Delete")

    page.get_by_label("New name in mcp_servers").fill("odd")
    page.keyboard.press("Enter")
    entry = page.get_by_role("group", name="mcp_servers.odd")
    expect(entry.get_by_label("mcp_servers.odd.command")).to_be_focused()
    page.keyboard.insert_text("./missing")
    for state in ("Failed", "Connected"):
        expect(entry.get_by_role("button", name="Try it")).to_be_disabled()
        page.get_by_role("button", name="Save", exact=True).click()
        entry.get_by_role("button", name="Try it").click()
        expect(entry.get_by_role("status")).to_have_text(state)
        visitor.inspect(f"settings-server-{state}")
        entry.get_by_label("mcp_servers.odd.command").fill(f"{sys.executable} {AWKWARD_SERVER}")
    entry.get_by_role("button", name="tools").click()
    expect(entry).to_contain_text("It is tree.")

    entry.get_by_label("mcp_servers.odd.env").fill("API_TOKEN: written-out")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("seems to hold a secret")
    page.keyboard.press("Escape")
    page.set_viewport_size(PHONE)
    expect(page.get_by_role("tab", name="Source")).to_be_visible()
    visitor.inspect("settings-phone")
