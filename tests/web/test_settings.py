"""The manifest as a form."""

import re
import sys
from pathlib import Path

import pytest
from support.server import Server, succeeded

from prompt_objects.app.settings.fields import HELP, fields
from prompt_objects.core.definitions import Limits, Manifest
from prompt_objects.core.model_settings import ModelSettings
from prompt_objects.environment.trust import distrust

AWKWARD_SERVER = Path(__file__).parents[1] / "mcp_protocol" / "awkward_server.py"
WRITTEN = """\
# Ours
Default-PO: clerk   # the usual one

limits:
    # Money
    cost_usd: 2     # with care
    depth: 3
# What may run
allow:
  - "run_command(pytest *)"   # tests
  - run_command(ls)
"""


def fill(server, text, *changes):
    changes = [{"keys": key.split("."), "typed": typed} for key, typed in changes]
    return server.post("/settings/fill", text=text, changes=changes)


def save(server, *changes):
    source = server.get("/source", path="manifest.yml")
    text = fill(server, source["text"], *changes)["text"]
    body = {"path": "manifest.yml", "version": source["version"], "text": text}
    return server.http.put("/api/source", json=body)


def test_every_key_of_the_manifest_is_in_the_form_and_known_to_links():
    keys = {*fields(), *(f"{k}.*.{each.key}" for k, f in fields().items() for each in f.fields)}
    assert keys == {key for section in HELP.values() for key in section}
    assert {key.partition(".")[0] for key in keys} == {*Manifest.model_fields}

    script = (Path(__file__).parents[2] / "web/src/views/settings/keys.ts").read_text()
    listed = {name: {*words.split()} for name, words in re.findall(r"(\w+) = .([\w\s]+).;", script)}
    assert listed == {
        "TOP": {*Manifest.model_fields} - {"name", "description"},
        "LIMITS": {*Limits.model_fields},
        "MODEL_SETTINGS": {*ModelSettings.model_fields},
    }


@pytest.mark.parametrize(
    ("key", "typed", "old", "new"),
    [
        ("limits.cost_usd", "7", "cost_usd: 2 ", "cost_usd: 7 "),
        ("limits.cost_usd", "2", "", ""),
        ("limits.deadline", "5m", "depth: 3\n", "depth: 3\n    deadline: 5m\n"),
        ("limits.depth", "", "    depth: 3\n", ""),
        ("default_po", "other", "clerk", "other"),
        ("allow", "run_command(pytest *)\n\nx\n", "run_command(ls)", "x"),
        ("name", "true", "(ls)\n", "(ls)\nname: 'true'\n"),
        ("name", "a: b #c", "(ls)\n", "(ls)\nname: 'a: b #c'\n"),
        ("stdlib", "false", "(ls)\n", "(ls)\nstdlib: false\n"),
        ("secrets", "KEY: a.com", "(ls)\n", "(ls)\nsecrets:\n  KEY:\n    - a.com\n"),
    ],
)
def test_a_field_changes_only_its_own_line(echo, key, typed, old, new):
    filled = fill(echo, WRITTEN, (key, typed))
    assert filled["text"] == WRITTEN.replace(old, new)
    assert filled["values"][key].split() == typed.split()


@pytest.mark.parametrize("text", ["", "# Only this\n", '{"name": "x"}', "mcp_servers:", WRITTEN])
def test_an_entry_is_added_filled_and_removed(echo, text):
    changes = {"files": "", "files.command": "npx", "files.env": "A=1\nB: ${B:-c: d}"}
    added = fill(echo, text, *((f"mcp_servers.{key}", typed) for key, typed in changes.items()))
    assert added["entries"]["mcp_servers"] == ["files"]
    assert added["values"]["mcp_servers.files.env"] == "A: 1\nB: ${B:-c: d}"
    removed = fill(echo, added["text"], ("mcp_servers.files", None))
    assert removed["text"].strip() == text.replace("mcp_servers:", "").strip()


def test_each_problem_names_its_field(echo):
    wrong = {
        "limits.cost_usd": "lots",
        "limits.workers": "0",
        "notify_url": "slack",
        "model": "opnai:gpt",
        "workdir": "nowhere",
        "default_po": "clark",
        "mcp_servers.files.timeout": "1m",
        "providers.work.base_url": "https://llm.example.com/v1",
        "providers.work.headers": "Authorization: Bearer written-out",
    }
    problems = fill(echo, "", *wrong.items())["problems"]
    assert {each["key"]: each["severity"] for each in problems} == {
        **dict.fromkeys(("limits.cost_usd", "limits.workers", "notify_url"), "error"),
        **dict.fromkeys(("model", "workdir", "default_po"), "warning"),
        **dict.fromkeys(("mcp_servers.files", "providers.work.headers"), "warning"),
    }
    assert "written-out" not in str(problems)

    broken = fill(echo, "name: x\nlimits: [", ("model", "openai"))
    assert (broken["readable"], broken["text"]) == (False, "name: x\nlimits: [")
    body = {"text": "", "changes": [{"keys": ["limit"], "typed": "1"}]}
    assert echo.http.post("/api/settings/fill", json=body).status_code == 400


def test_a_save_is_a_commit_that_says_what_changed_and_keeps_the_encoding(project, server):
    file = project.root / "manifest.yml"
    file.write_bytes(WRITTEN.replace("\n", "\r\n").encode("utf-8-sig"))
    succeeded(save(server, ("limits.cost_usd", "7")))
    wanted = WRITTEN.replace("2", "7").replace("\n", "\r\n").encode("utf-8-sig")
    assert file.read_bytes() == wanted
    assert (save(server, ("limits.depth", "deep")).status_code, file.read_bytes()) == (400, wanted)
    succeeded(save(server, ("limits.depth", ""), ("untrusted", "ask")))

    subjects = [each["summary"] for each in server.get("/history")["commits"]]
    assert subjects[:2] == ["Change limits.depth, untrusted", "Set limits.cost_usd to 7"]

    # This is how a plug-in that failed is loaded again.
    before = file.stat().st_mtime_ns
    succeeded(save(server))
    assert file.stat().st_mtime_ns > before

    file.write_bytes(windows := "name: a\ndescription: Café\n".encode("cp1252"))
    picked = server.http.put("/api/model", json={"model": "ollama:other"})
    for refused in (save(server, ("limits.depth", "2")), picked):
        assert "manifest.yml:2: The file is not UTF-8" in refused.json()["error"]
    assert file.read_bytes() == windows
    succeeded(save(server, ("description", "Café")))
    assert file.read_bytes() == "name: a\ndescription: Café\n".encode()


def test_a_plain_folder_gets_settings_and_no_file(tmp_path, model):
    (folder := tmp_path / "plain").mkdir()
    (folder / "clerk.md").write_text("You file.")
    with Server(folder) as server:
        succeeded(save(server, ("limits.cost_usd", "1.5")))
        assert server.get("/environment")["manifest"] == {"limits": {"cost_usd": 1.5}}
        assert Path(server.get("/settings")["kept_at"]).read_text() == "limits:\n  cost_usd: 1.5\n"
    assert [each.name for each in folder.iterdir()] == ["clerk.md"]


def test_only_a_saved_and_trusted_server_can_be_tried(project, server, caplog):
    caplog.set_level("CRITICAL", "mcp.client")  # The server prints a banner.
    good = {"command": sys.executable, "args": [str(AWKWARD_SERVER)]}
    project.manifest(mcp_servers={"good": good, "bad": {"command": "./no-such-program"}})
    server.get("/problems")

    def states():
        return [each["state"] for each in server.get("/settings/mcp_servers")["servers"]]

    assert states() == ["not_started", "not_started"]
    assert server.post("/settings/mcp_servers/good/try")["tools"]["tree"] == "It is tree."
    assert "no-such-program" in server.post("/settings/mcp_servers/bad/try")["failure"]
    assert states() == ["connected", "failed"]

    distrust(project.root)
    succeeded(save(server, ("mcp_servers.new.command", "./another")))
    assert (server.get("/settings")["trusted"], states()) == (False, [])
    assert server.http.post("/api/settings/mcp_servers/new/try").status_code == 404
