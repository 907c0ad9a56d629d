"""`setup` and `doctor`."""

import os

import pytest
from support.cli import prompt_objects
from support.hub import require_engine
from support.terminal import CTRL_C, terminal

from prompt_objects.environment.home import Home
from prompt_objects.testing import ScriptedModel, says
from prompt_objects.testing.server import KEY


@pytest.mark.process
def test_setup_starts_by_itself_and_goes_on_after_a_wrong_key(project, model, no_model, home):
    project.object("clerk")
    model.listed_models = ["claude-next", "claude-haiku-5-5"]
    model.script(says("ready"), says("Hello there."))
    with terminal("message", project, "clerk", "Hi") as screen:
        for key in ("a-wrong-key", KEY):
            screen.wait_at("provider [local]>")
            assert not (home / "keys.yml").exists()
            screen.enter("provider [local]>", "1")
            screen.enter("paste it)>", key)
            screen.enter("model [claude-haiku-5-5]>", "2")
        assert screen.exit_code() == 0
    assert "anthropic refused access" in screen.text
    assert screen.text.endswith("Hello there.")
    assert b"a-wrong-key" not in screen.raw
    assert KEY.encode() not in screen.raw
    assert Home().saved_model == "anthropic:claude-next"
    assert (home / "keys.yml").stat().st_mode & 0o777 == 0o600


@pytest.mark.process
def test_setup_offers_a_running_ollama_first_and_can_be_left(model, no_model):
    with terminal("setup", env={"OLLAMA_HOST": model.environ()["OLLAMA_HOST"]}) as screen:
        screen.enter("provider [ollama]>", "")
        screen.wait_at("model [scripted]>")
        screen.press(CTRL_C)
        assert screen.exit_code() == 1
    assert Home().saved_model is None


def test_setup_without_a_terminal(model, no_model):
    assert "--model" in prompt_objects("setup", expect=1).err
    url = model.environ()["PROMPT_OBJECTS_BASE_URL"]
    for flags, lacking in (
        (["compatible"], "--base-url"),
        (["anthropic"], "--key-stdin"),
        (["compatible:scripted", "--base-url", url], "--key-stdin"),
    ):
        assert lacking in prompt_objects("setup", "--model", *flags, expect=1).err
    flags = ("--model", "compatible", "--base-url", url, "--key-stdin", "--json")
    model.script(says("ready"))
    done = prompt_objects("setup", *flags, input=f"\ufeff {KEY}\r\n")
    assert done.json == {"model": "compatible:scripted"}
    saved = Home().variables()
    assert (saved["PROMPT_OBJECTS_BASE_URL"], saved["PROMPT_OBJECTS_API_KEY"]) == (url, KEY)


def test_setup_keeps_a_key_from_another_address_and_names_a_model_that_wins(model, no_model, home):
    def set_up(server, *flags, **options):
        url = server.environ()["PROMPT_OBJECTS_BASE_URL"].removesuffix("/v1")
        server.script(says("ready"))
        return prompt_objects(
            "setup", "--model", "compatible", "--base-url", url, *flags, **options
        )

    manifest = home / "environments/notes/manifest.yml"
    manifest.parent.mkdir(parents=True)
    manifest.write_text("model: gemini:earlier")
    assert f"{manifest} names gemini:earlier" in set_up(model, "--key-stdin", input=KEY).err
    saved = Home().saved_variables()
    assert saved["PROMPT_OBJECTS_BASE_URL"] == model.environ()["PROMPT_OBJECTS_BASE_URL"]

    with ScriptedModel() as other:  # It would accept the same key.
        assert "--key-stdin" in set_up(other, expect=1).err
    assert Home().saved_variables() == saved
    assert "works" in set_up(model).err


def test_setup_passes_over_a_default_that_is_gone_and_warns_of_no_price(model, no_model):
    model.listed_models = ["next-in-line"]
    model.script(says("ready"))
    done = prompt_objects("setup", "--model", "mistral", "--key-stdin", "--json", input=KEY)
    assert done.json == {"model": "mistral:next-in-line"}
    assert done.err.count("dollar limits do not bind it") == 1


@pytest.mark.process
def test_a_missing_engine_is_installed_only_by_a_checkout(no_model, tmp_path):
    marker, installer = tmp_path / "ran", tmp_path / "install"
    installer.write_text(f'#!/bin/sh\necho "$@" > {marker}\n')
    installer.chmod(0o755)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['mistralrs'] = None")
    hidden = {"PYTHONPATH": str(tmp_path)}
    done = prompt_objects("setup", "--model", "local", env=hidden, expect=1)
    assert "-m pip install 'prompt-objects[local]'" in done.err
    hidden["PROMPT_OBJECTS_INSTALLER"] = str(installer)
    done = prompt_objects("setup", "--model", "local", env=hidden, expect=1)
    assert "could not be installed" in done.err
    assert marker.read_text() == "local\n"


@pytest.mark.process
def test_a_failed_download_is_one_message_and_the_menu_again(no_model, closed_port, tmp_path):
    require_engine()
    offline = {"HF_ENDPOINT": f"http://127.0.0.1:{closed_port}", "HF_HUB_CACHE": str(tmp_path)}
    with terminal("setup", env=offline) as screen:
        screen.enter("provider [local]>", "")
        screen.wait_for("Choose again")
        screen.wait_at("provider [local]>")
    assert screen.text.count("Could not download") == 1


@pytest.fixture
def doctor(no_model, closed_port, tmp_path):
    def examine(expect, **variables):
        flags = ("--json", "--port", str(closed_port))
        done = prompt_objects("doctor", *flags, env=variables, expect=expect, cwd=tmp_path)
        assert not any(key in done.out + done.err for key in (KEY, "a-wrong-key"))
        return {
            each["name"]: f"{each['status']}: {each['message']}" for each in done.json["checks"]
        }

    return examine


def test_doctor_finds_nothing_wrong(doctor, model):
    prompt_objects("env", "create", "demo", "-t", "demo")
    model.script(says("ready"))
    found = doctor(0, ANTHROPIC_API_KEY=KEY)
    assert found["model"] == "ok: anthropic:claude-haiku-5-5 answers."
    assert found["anthropic"] == "ok: ANTHROPIC_API_KEY is accepted."
    assert found["openai"] == "absent: OPENAI_API_KEY is not set."
    assert found["env demo"].startswith("ok: 3 objects")


def test_doctor_gives_each_failure_its_fix(doctor, home):
    for name in ("broken", "damaged", "moved"):
        prompt_objects("env", "create", name)
    (home / "environments/broken/objects/a.md").write_text("---\nname: a\n")
    (home / "environments/damaged/journal.db").write_bytes(b"not a database" * 100)
    (home / "environments/moved/manifest.yml").write_text("workdir: gone\n")
    found = doctor(1, ANTHROPIC_API_KEY="a-wrong-key", PATH=os.devnull)
    assert found["git"].endswith("Install it.")
    assert "Check ANTHROPIC_API_KEY" in found["anthropic"]
    assert "ollama serve" in found["ollama"]
    assert found["env broken"].startswith("error: objects/a.md:")
    assert "Restore a backup" in found["env damaged"]
    assert found["env moved"].endswith("gone is not a folder. Check `workdir` in manifest.yml.")
    assert found["port"].startswith("warning:")
    assert "prompt_objects setup" in doctor(1)["model"]
