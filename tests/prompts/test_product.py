"""An environment's prompts: their files, the REPL, the REST routes and the `prompt` command."""

import pytest
from support.cli import prompt_objects
from support.server import Server
from support.terminal import CTRL_D, terminal

from prompt_objects.testing import PromptClient, calls, says

GREET = """\
---
description: Greet somebody
arguments:
  - name: who
    required: true
  - name: language
    enum: [French, German]
    default: French
---
Greet {{ who }} in {{ language }}.
"""
PHOTO = """
from prompt_objects.prompts import Image, prompt, system, user

@prompt
def photo():
    return [system("Look closely."), user("What is it?", Image(b"PNG"))]
"""


@pytest.fixture
def greeter(project, model, monkeypatch):
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    project.object("host")
    project.write("prompts/greet.md", GREET)
    project.write("prompts/photo.py", PHOTO)
    model.respond(lambda seen: says(f"Heard: {seen.last.text} ({len(seen.last.images)})"))
    return project


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + GREET.replace("\n", "\r\n"),
        GREET.replace("arguments", "Arguments").replace("required: true", "Required: yes"),
        GREET.replace("[French, German]", "French, German").replace("{{ who }}", "{{who}}"),
        GREET.replace("- name: who", "who:").replace("- name: language", "language:"),
        "Greet {{ who }} in {{ language }}.",
    ],
)
def test_a_file_as_people_write_it(project, text):
    project.write("prompts/README.md", "About {{ these")
    project.write("prompts/greet.md", "").write_bytes(text.encode())
    env = project.open()
    client = PromptClient(env)
    given = {"who": "Ada", "language": "German"}
    assert client.get_prompt("greet", given).text == "Greet Ada in German."
    client.get_prompt("greet").assert_error(-32602, "who is required")
    assert env.registry.problems == []


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("{{ who }}", "{{ whom }}", 10, "Did you mean 'who'?"),
        ("{{ who }}", "{{ who", 10, "{% raw %}"),
        ("default: French", "default: Latin", 3, "language must be one of French, German"),
        ("required: true", "type: strng", 3, "Did you mean 'string'?"),
        ("name: who", "title: who", 3, "no `name`"),
        ("name: who", "name: language", 3, "language twice"),
    ],
)
def test_a_broken_file_is_reported_and_the_others_load(greeter, old, new, line, cause):
    greeter.write("prompts/greet.md", GREET.replace(old, new))
    env = greeter.open()
    [problem] = env.registry.problems
    assert (problem.path, problem.line) == ("prompts/greet.md", line)
    assert cause in problem.message
    assert list(env.prompts.prompts) == ["photo", "host"]
    PromptClient(env).get_prompt("greet").assert_error(-32602, cause)


@pytest.mark.anyio
async def test_python_prompts_see_their_environment_and_follow_edits(project):
    source = """
        from prompt_objects.prompts import Prompt

        class Base(Prompt):
            pass

        class Status(Base):
            def __init__(self, key):
                self.key = key

            async def get_messages(self):
                return await self.server.environment.env_data.get(self.key)

        status = Status("mood")
    """
    project.write("prompts/status.py", source)
    async with project.open() as env:
        await env.env_data.put("mood", "calm")
        assert [each.text for each in await env.prompts.get("status").render()] == ["calm"]
        project.write("prompts/status.py", source.replace('"mood")', "oops)"))
        assert [(each.line, each.severity) for each in env.registry.problems] == [(14, "error")]
        assert not env.prompts.prompts


@pytest.mark.anyio
async def test_no_object_can_write_a_prompt_since_it_would_run_in_process(project, model):
    project.object("writer", "write_file")
    model.script(calls("write_file", path="prompts/mine.py", content=PHOTO), says("Tried."))
    async with project.open(workdir=project.root, model="ollama:scripted") as env:
        await env.send("writer", "Go")
    assert model.requests[-1].results[0].startswith("Error")
    assert not (project.root / "prompts").exists()


@pytest.mark.process
def test_slash_commands_in_the_repl(greeter):
    greeter.write("prompts/history.md", "Tell the history of {{ thing }}.")
    with terminal("repl", greeter) as screen:
        screen.wait_at("host>")
        for typed, offered, line in (
            ("/gr", "Greet somebody", "host> /greet"),
            (" la", "one of French", "host> /greet language="),
            ("Ger", " German", "host> /greet language=German"),
        ):
            screen.press(typed)
            screen.wait_for(line[: line.rindex(typed)] + typed)
            screen.wait_for(offered)
            screen.press("\t")
            screen.wait_for(line)
        screen.press(" Ada's aunt\r")
        screen.wait_for("Heard: Greet Ada's aunt in German.")
        for line, shown in (
            ("/greet", "who is required. Write it as: /greet who=… [language=…]"),
            ("/greet langauge=German Ada", "Did you mean 'language'?"),
            ("/gret", "Did you mean '/greet'?"),
            ("/prompt history tea", "Heard: Tell the history of tea."),
            ("/prompts", "host [message=…]"),
        ):
            screen.enter("host>", line)
            screen.wait_for(shown)
        screen.wait_at("host>")
        screen.press(CTRL_D)
        assert screen.exit_code() == 0


def test_the_rest_routes_and_the_command(greeter):
    with Server(greeter) as server:
        greet, _photo, _host = server.get("/prompts")["prompts"]
        assert greet["arguments"][1]["enum"] == ["French", "German"]
        assert server.post("/prompts/greet/complete", argument="language", value="g") == {
            "values": ["German"]
        }
        [suggestion] = server.get("/prompts/suggestions", line="/greet language=f")["suggestions"]
        assert (suggestion["text"], suggestion["start"]) == ("French", 16)
        rendered = server.post("/prompts/photo/render")
        assert rendered["content"] == "[system]\nLook closely.\n\n[user]\nWhat is it?"
        assert rendered["attachments"][0]["data"] == "UE5H"
        given = {"content": "Ada", "arguments": {"language": "German"}}
        run = server.post("/prompts/greet/send", target_po="host", **given)
        assert run["response"] == "Heard: Greet Ada in German. (0)"
        refused = server.http.post("/api/prompts/greet/send", json={"target_po": "host"})
        assert (refused.status_code, refused.json()) == (400, {"error": "who is required."})

        sent = prompt_objects("prompt", greeter, "greet", "who=-", "--to", "host", input="Bo")
        assert sent.out == "Heard: Greet Bo in French. (0)\n"
        assert prompt_objects("prompt", greeter, "--json").json["prompts"][0] == greet
    assert "KEY=VALUE" in prompt_objects("prompt", greeter, "greet", "Ada", expect=2).err
