"""Grants on the Settings page, and a fork that asks before it acts."""

from playwright.sync_api import expect

from prompt_objects.testing import calls, says


def test_a_fork_is_stubbed_and_a_grant_revoked(project, model, server, visitor):
    project.object("clerk", "write_file", "run_command")
    steps = (
        calls("write_file", path="notes.txt", content="The model's"),
        calls("run_command", command="echo '<b>filed</b>'"),
        says("Filed."),
    )
    model.script(*steps, *steps)
    [request] = server.send("clerk", "File this", from_source="human")["requests"]
    page = visitor.open(server, "settings?setting=grants")
    grants = visitor.region("Grants")
    expect(grants).to_contain_text("None.")
    server.post(f"/requests/{request['id']}/respond", response="always", wait=True)
    expect(grants).to_contain_text("echo '<b>filed</b>'")
    expect(grants).to_be_in_viewport()
    visitor.inspect("grants")
    grants.get_by_role("button", name="Revoke").click()
    expect(grants.get_by_role("button", name="Revoked")).to_be_disabled()
    assert server.get("/grants")["grants"] == []

    notes = project.workdir / "notes.txt"
    notes.write_text("Mine")
    visitor.open(server, "debugger?object=clerk")
    visitor.region("Timeline").get_by_role("link", name="File this").first.click()
    page.get_by_role("button", name="Fork", exact=True).click()
    visitor.inspect("fork-effects")
    page.get_by_role("button", name="Run the fork").click()
    transcript = visitor.region("Transcript")
    expect(transcript).to_contain_text("This fork is about to act for real")
    page.emulate_media(color_scheme="dark")
    visitor.inspect("fork-asks")
    transcript.get_by_role("button", name="Use stubs").click()
    expect(transcript.get_by_text("Stub", exact=True)).to_have_count(2)
    expect(visitor.said.last).to_have_text("Filed.")
    visitor.inspect("fork-stubbed")
    assert notes.read_text() == "Mine"
