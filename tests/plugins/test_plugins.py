"""What a plug-in offers, and what happens when it is broken, missing or not trusted."""

import os
import sys

import pytest
from support.cli import prompt_objects
from support.pages import CHECKOUT, blocks
from support.reader import Reader
from support.server import Server
from support.waiting import until

from prompt_objects import Environment
from prompt_objects.testing import calls, says

WORKS = """
@primitive
def ping() -> str:
    return "pong"
"""


@pytest.fixture
def shop(project, acme):
    project.manifest(plugins=["acme"])
    project.object("clerk", "in_stock", "run_command")
    return project


def problems(environment, expect=1):
    found = prompt_objects("check", environment, "--json", expect=expect).json["problems"]
    return [f"{each['path']}: {each['message']}" for each in found]


@pytest.mark.process
def test_the_page_shows_the_example_and_can_be_followed(acme, model, tmp_path):
    shown = [each for each in blocks("docs/guides/plugins.md") if each.file]
    assert [each.text for each in shown] == [
        (CHECKOUT / "examples" / each.file).read_text() for each in shown
    ]
    assert len(shown) == 2
    model.script(calls("in_stock", item="Anvil"), says("We have 3 anvils."))
    Reader(tmp_path).follow("docs/guides/plugins.md")
    assert (model.requests[-1].model, model.requests[-1].results) == ("small", ["3"])


async def test_its_service_runs(shop):
    async with shop.open(background=True) as env:
        entry = await until(lambda: env.journal.read.data_entry("default", "sold_out"))
    assert (entry.value, entry.stored_by) == (["rocket skates"], "service:note_sold_out")


async def test_its_provider_has_a_default_a_price_and_a_secret_key(shop, model, monkeypatch):
    for name in (each for each in model.environ() if each.endswith("_KEY")):
        monkeypatch.delenv(name)  # They have the same value.
    key, price = os.environ["ACME_API_KEY"], {"price": {"input": 1000, "output": 0}}
    shop.manifest(plugins="Acme", allow=["run_command"], providers={"acme": price})
    shows_key = calls("run_command", command='echo "[$ACME_API_KEY]"')
    model.script(shows_key, says("Done.").using(input=500))
    async with shop.open(model="acme") as env:
        run = await env.send("clerk", f"The key is {key}")
    seen = model.requests[-1]
    assert (seen.model, seen.messages[0].text) == ("small", "The key is [secret ACME_API_KEY]")
    assert "[]" in seen.results[0]
    assert run.usage.cost_usd >= 0.5
    assert problems(shop, expect=0) == []


def test_its_provider_is_offered_and_tested(shop, model, monkeypatch):
    model.respond(lambda seen: says("ready"))
    checks = prompt_objects("doctor", shop, "--model", "acme:large", "--json", expect=None).json
    assert {"name": "model", "status": "ok", "message": "acme:large answers."} in checks["checks"]
    with Server(shop) as server:
        offered = {each["name"]: each["models"] for each in server.get("/models")["providers"]}
        assert offered["acme"] == ["small", "large"]
        monkeypatch.delenv("ACME_API_KEY")
        run = server.send("clerk", "Hi", model="acme:small")
    assert run["error"]["message"].startswith("acme:small needs ACME_API_KEY.")


@pytest.mark.parametrize(
    ("body", "cause"),
    [("return 1 / 0", "ZeroDivisionError"), ("return model", "it returned str, not a pydantic-ai")],
)
async def test_a_provider_that_fails_is_named(project, install, body, cause):
    install("odd", f"@provider()\ndef odd(model, key):\n    {body}")
    project.manifest(plugins=["odd"])
    project.object("clerk")
    async with project.open(model="odd:one") as env:
        run = await env.send("clerk", "Hi")
    assert f"The plug-in could not open odd:one ({cause}" in run.error.message


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_there", "No module named 'not_there'"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("def broken(:", "SyntaxError"),
        ("", "bad_plugin offers nothing"),
        ("@provider()\ndef openai(model, key): ...", "Rename the provider 'openai'"),
        ("import io\n@primitive\ndef f(x: io.FileIO): ...", "a type that a model cannot send"),
        (WORKS, "The name 'ping' is taken by plugin:good"),
        (None, "It is not installed."),
    ],
)
async def test_a_broken_plugin_is_listed_and_the_rest_runs(project, model, install, source, cause):
    install("good", WORKS)
    if source is not None:
        install("bad", source)
    project.manifest(plugins=["good", "bad"])
    project.object("clerk", "ping")
    [problem] = problems(project)
    assert problem.startswith("plugin:bad: ") and cause in problem
    model.script(calls("ping"), says("Done."))
    async with project.open() as env:
        assert (await env.send("clerk", "Go")).response == "Done."
    assert model.requests[-1].results == ["pong"]


def test_a_server_follows_the_manifest(project, install):
    def offered():
        return "ping" in [each["name"] for each in server.get("/primitives")["primitives"]]

    project.manifest(plugins=["late"])
    with Server(project) as server:
        assert not offered()
        server.http.put("/api/model", json={"model": "ollama:other"}).raise_for_status()
        install("late", WORKS)
        os.utime(project.root / "manifest.yml", (1, 1))  # Saved again, unchanged.
        assert (offered(), server.get("/problems")["problems"]) == (True, [])
        project.manifest()
        assert not offered()


def test_nothing_is_imported_that_is_unlisted_only_drafted_or_untrusted(shop, tmp_path):
    prompt_objects("env", "export", shop, "-o", tmp_path / "shop.dump")
    said = prompt_objects("env", "import", tmp_path / "shop.dump", "--as", "copy").out
    assert 'code    plugins: ["acme"]' in said
    assert "not trusted" in problems("copy", expect=0)[0]
    shop.manifest()
    with Server(shop) as server:
        server.post("/source/validate", path="manifest.yml", text="plugins: [acme]")
    assert "acme_plugin" not in sys.modules
    prompt_objects("env", "trust", "copy")
    assert problems("copy", expect=0) == []
    assert "acme_plugin" in sys.modules


def test_a_broken_plugin_hides_no_template(acme, install):
    install("bad", "raise ValueError('Oh no')")
    listed = prompt_objects("env", "templates")
    assert "shop" in listed.out and "demo" in listed.out
    assert "The plug-in bad does not load" in listed.err and "Oh no" in listed.err
    assert "Did you mean 'shop'?" in prompt_objects("env", "new", "x", "-t", "shpo", expect=1).err


async def test_a_folder_is_a_template_less_what_is_private(project, home, tmp_path):
    project.object("clerk")
    async with project.open() as env:
        await env.env_data.put("key", "value")
    for path in ("notes/plan.txt", ".env", ".venv/lib.py", "../outside/key.txt"):
        project.write(path, "Text")
    project.write("extends.txt", "outside")
    (project.root / "link.txt").symlink_to(tmp_path / "outside/key.txt")
    made = prompt_objects("env", "create", "new", "--template", "../project", "--json").json
    root = home / "environments/new"
    assert made["objects"] == ["clerk"]
    assert {each.name for each in root.iterdir()} == {
        *(".git", ".gitignore", ".state", "manifest.yml", "notes", "objects")
    }
    assert await Environment("new").env_data.list() == []


def test_an_untrusted_template_makes_an_untrusted_environment(project, home, tmp_path):
    prompt_objects("env", "export", project, "-o", tmp_path / "a.dump")
    prompt_objects("env", "import", tmp_path / "a.dump", "--as", "theirs")
    for name, folder, trusted in (("a", project, True), ("b", home / "environments/theirs", False)):
        prompt_objects("env", "create", name, "--template", folder)
        assert prompt_objects("env", "info", name, "--json").json["trusted"] is trusted


@pytest.mark.parametrize(
    ("given", "cause"),
    [("./nowhere", "There is no folder"), (".", "is no template"), ("", "There is no template")],
)
def test_what_is_no_template_makes_nothing(project, given, cause):
    assert cause in prompt_objects("env", "create", "new", "--template", given, expect=1).err
    assert prompt_objects("env", "list", "--json").json == {"environments": []}
