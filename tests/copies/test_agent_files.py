"""Claude Code's agents and skills, as people have them."""

from typing import get_args

import pytest
from support.cli import prompt_objects
from support.folders import files_below, load, problems
from support.project import EVERY_PROVIDER, InspectedEnvironment

from prompt_objects.environment.formats.agent_files import MODELS
from prompt_objects.testing import call, calls, says

READ_ONLY = ("read_file", "list_files", "find_files", "search_files")
EXAMPLES = """\
Use this agent when: code changes. Examples:

<example>
Context: a #2 "review"
user: "Look: it's done"
model: not a setting
  assistant: I'll use C:\\new\\n
</example>"""


@pytest.fixture
def agents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".claude/agents").mkdir(parents=True)
    return tmp_path / ".claude/agents"


def write(folder, path, settings, body="You review."):
    file = folder / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"---\n{settings}\n---\n{body}\n")
    return file


@pytest.mark.parametrize(
    ("settings", "capabilities"),
    [
        ("tools: Read, Write, Edit, MultiEdit", ("read_file", "write_file", "edit_file")),
        ("tools: [Glob, Grep, LS]", ("find_files", "search_files", "list_files")),
        ("tools: Bash(git diff:*), WebFetch", ("run_command", "web_fetch")),
        ("color: red", READ_ONLY),
        ("tools: '*'", READ_ONLY),
        ("disallowedTools: Grep, Glob", ("read_file", "list_files")),
        ("disallowed-tools: Grep, Glob", ("read_file", "list_files")),
        ("DisallowedTools: Grep, Glob", ("read_file", "list_files")),
        ("tools: []", ()),
    ],
)
def test_tools(agents, settings, capabilities):
    write(agents, "a.md", f"description: Reviews\n{settings}")
    assert load(agents).objects["a"].capabilities == capabilities


def test_our_own_objects_gain_nothing_by_default(project):
    project.write("objects/a.md", "---\ndescription: Greets\n---\nGreet.")
    assert load(project).objects["a"].capabilities == ()


@pytest.mark.parametrize(
    "description",
    [EXAMPLES, "Triggers on: 'a', 'b'.", "Reviews.\nuser: one\nassistant: two", "@you, **now**"],
)
def test_a_description_that_is_not_yaml_loads_whole(agents, description):
    write(agents, "a.md", f"name: b\ndescription: {description}\ntools: Read\nmodel: Opus")
    po = load(agents).objects["b"]
    assert (po.description, po.capabilities, po.model) == (description, ("read_file",), "opus")


def test_such_a_description_hides_no_fault_below_it(agents):
    write(agents, "a.md", f"description: {EXAMPLES}\nlimits: 5")
    assert problems(load(agents)) == [("a.md", 10, "error")]


def test_check_passes_a_nested_folder_and_writes_nothing(agents):
    write(agents, "team/dotnet-4.8.md", "description: Old\ntools: Read, WebSearch")
    (agents / "README.md").write_text("About.")
    write(agents.parent, "commands/deploy.md", "description: No agent")
    before = files_below(agents.parent)
    for folder in (".claude/agents", ".claude"):
        report = prompt_objects("check", folder, "--json").json
        assert [each["name"] for each in report["objects"]] == ["dotnet-4.8"]
        [warning] = report["problems"]
        assert warning["severity"] == "warning" and "WebSearch" in warning["message"]
        assert "the object runs without" in warning["message"]
    assert files_below(agents.parent) == before


async def test_every_provider_can_call_a_name_with_a_dot(agents, model):
    write(agents, "lead.md", "tools: dotnet-4.8", "You lead.")
    write(agents, "dotnet-4.8.md", "tools: []", "You answer.")

    def reply(seen):
        if "You answer" in seen.system:
            return says("Four point eight.")
        return says(seen.results[0]) if seen.results else calls(seen.tools[0], message="Version?")

    model.respond(reply)
    async with InspectedEnvironment(agents) as env:
        for spec in EVERY_PROVIDER:
            assert (await env.send("lead", "Go", model=spec)).response == "Four point eight."


async def test_an_agent_reads_a_file_and_bash_still_asks(agents, model):
    write(agents, "reviewer.md", "tools: Read, Bash")
    (agents.parents[1] / "app.py").write_text("print(1 / 0)")
    model.script(calls("read_file", path="app.py"), calls("run_command", command="ls"))
    async with InspectedEnvironment(agents) as env:
        run = await env.send("reviewer", "Review app.py")
    assert "print(1 / 0)" in model.requests[-1].results[0]
    assert [each.detail for each in run.requests] == ["ls"]


@pytest.mark.parametrize(
    ("wish", "key", "chosen"),
    [
        ("sonnet", "a-key", "anthropic:claude-sonnet-5-6"),
        ("sonnet", "", "openai:gpt-5.2"),
        ("inherit", "a-key", "openai:gpt-5.2"),
    ],
)
async def test_models(agents, monkeypatch, wish, key, chosen):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    write(agents, "a.md", f"model: {wish}")
    (agents / "manifest.yml").write_text("model: openai:gpt-5.2")
    env = InspectedEnvironment(agents)
    assert await env.host.models.choose(env.registry.object("a")) == chosen


def test_each_wish_is_a_model_that_anthropic_lists_and_that_has_a_price():
    from anthropic.types import Model
    from genai_prices import Usage, calc_price

    for spec in filter(None, MODELS.values()):
        name = spec.removeprefix("anthropic:")
        assert name in get_args(get_args(Model)[0])
        assert calc_price(Usage(input_tokens=1000), name, provider_id="anthropic").total_price


@pytest.mark.parametrize(
    ("tools", "change", "name", "after"),
    [
        ("color: red", "add_capability", "http_get", (*READ_ONLY, "http_get")),
        ("color: red", "remove_capability", "read_file", READ_ONLY[1:]),
        ("tools: Read, Bash", "remove_capability", "run_command", ("read_file",)),
    ],
)
async def test_an_agent_can_change_itself(agents, model, tools, change, name, after):
    write(agents, "a.md", f"description: {EXAMPLES}\n{tools}")
    model.script(calls(change, capability=name), says("Done."))
    async with InspectedEnvironment(agents) as env:
        run = await env.send("a", "Go")
        await env.wait((await env.respond(run.requests[0].id, "approve")).run_id)
    po = load(agents).objects["a"]
    assert (po.capabilities, po.description) == (after, EXAMPLES)


async def test_data_beside_the_objects_is_open_and_definitions_are_not(agents, model):
    write(agents, "a.md", "tools: Read, Write, move_file, delete_file")
    write(agents, "team/b.md", "description: B")
    write(agents.parent, "drafts/c.md", "tools: Bash")
    (agents / "data.csv").write_text("1,2")
    before = files_below(agents)
    closed = ("a.md", "new/x.MD", "manifest.yml", "primitives/x.py", "services/x.py", "objects/x")
    attempts = [
        call("read_file", path="agents/data.csv"),
        *(call("write_file", path=f"agents/{path}", content="x") for path in closed),
        call("write_file", path="skills/x/SKILL.md", content="x"),
        call("move_file", source="drafts", destination="agents/drafts"),
        call("move_file", source="agents/data.csv", destination="agents/data.md"),
        call("delete_file", path="agents/team", recursive=True),
    ]
    model.script(calls(*attempts), says("Done."))
    async with InspectedEnvironment(agents, workdir=agents.parent) as env:
        await env.send("a", "Go")
    data, *refused = model.requests[-1].results
    assert "1,2" in data and all(each.startswith("Error") for each in refused)
    assert files_below(agents) == before


@pytest.mark.parametrize("beside_agents", [False, True])
async def test_a_skill_is_loaded_when_it_is_needed(project, agents, model, beside_agents):
    top, folder = (agents.parent, agents) if beside_agents else (project.root, project.root)
    write(agents if beside_agents else project.root / "objects", "a.md", "tools: []")
    write(top, "skills/pdf/SKILL.md", "name: pdf\ndescription: Use for: forms", "Fill by field.")
    write(top, "skills/pdf/references/fields.md", "a: b", "Field list.")
    write(top, "skills/broken/SKILL.md", "name: broken")
    (top / "skills/pdf/outside.txt").symlink_to(project.root / "manifest.yml")
    files = (None, "references/fields.md", "outside.txt", "../broken/SKILL.md")
    model.script(calls(*(call("load_skill", name="pdf", file=f) for f in files)), says("Done."))
    async with InspectedEnvironment(folder) as env:
        await env.send("a", "Go")
        assert list(env.registry.definitions.objects) == ["a"]
        assert ["description" in each.message for each in env.registry.problems] == [True]
    first = str(model.requests[0].body)
    assert "[pdf] Use for: forms" in first and "Fill by field." not in first
    body, reference, *refused = model.requests[-1].results
    assert body.startswith("Fill by field.") and "references/fields.md" in body
    assert "Field list." in reference and all("has no file" in each for each in refused)
