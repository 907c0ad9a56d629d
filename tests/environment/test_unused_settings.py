"""A setting that does nothing is a warning that says what to do, in every kind of file."""

import pytest
from support.cli import prompt_objects
from support.growing import answer, attempt, result_of

from prompt_objects.environment.home import Home
from prompt_objects.environment.loading.cases import load_cases

OBJECT, MANIFEST = "objects/a.md", "manifest.yml"
PROMPT, SKILL = "prompts/p.md", "skills/s/SKILL.md"
UNUSED = [
    (OBJECT, 'schedule: "0 7 * * *"', 'write `autonomous: "0 7 * * *"`'),
    (OBJECT, 'mornings: "*/5 7 * * 1-5"', 'write `autonomous: "*/5 7 * * 1-5"`'),
    (OBJECT, "Interval: 2h", 'write `autonomous: "2h"`'),
    (OBJECT, "trigger: each morning", "`autonomous: 5m`"),
    (OBJECT, "start-on-boot: true", "under `autonomous:`"),
    (OBJECT, "cost_usd: 1", "under `limits:`"),
    (OBJECT, "workers: 1", "under `limits:` in manifest.yml"),
    (OBJECT, "limits: {workers: 1}", "under `limits:` in manifest.yml"),
    (OBJECT, "limits: {provider_calls: 1, daily_cost_usd: 1}", "`limits.provider_calls`"),
    (OBJECT, "limits: {event_days: 1, daily_model_calls: 1}", "`limits.event_days`"),
    (OBJECT, "temperature: 0", "under `model_settings:`"),
    (OBJECT, "workdir: /srv", "Move it to manifest.yml"),
    (OBJECT, "mcpServers: [files]", "Move it to manifest.yml"),
    (OBJECT, "system_prompt: Be brief", "below the frontmatter"),
    (OBJECT, "maxTurns: 3", "model_calls"),
    (OBJECT, "permissionMode: plan", "`allow`"),
    (OBJECT, "hooks: {Stop: []}", "No hook runs"),
    (OBJECT, "allowed-tools: Read", "`tools`"),
    (OBJECT, "tools: Read(src/**)", "any file"),
    (OBJECT, "tools: Bash(git diff:*)", "`allow`"),
    (OBJECT, "disallowedTools: modify_prompt", "`universals`"),
    (OBJECT, "tools: Write\ndisallowedTools: Wrte, WebSearch", "Did you mean write_file?"),
    (OBJECT, "name: a\n---\n---\nautonomous: 5m", "part of the prompt"),
    (MANIFEST, "temperature: 0", "under `model_settings:`"),
    (MANIFEST, "autonomous: 5m", "an object's frontmatter"),
    (MANIFEST, "provider: openai", "`model: openai:MODEL`"),
    (MANIFEST, "allow: [run_comand(ls)]", "Did you mean 'run_command'?"),
    (MANIFEST, "mcp_servers: {x: {command: x, headers: {A: b}}}", "with `url`"),
    (MANIFEST, "mcp_servers: {x: {url: 'https://x.test', env: {A: b}}}", "with `command`"),
    (MANIFEST, "mcp_servers: {x: {command: x, disabled: maybe}}", "true or false"),
    (MANIFEST, "mcp_servers: {think: {command: x}}", "No object can call think"),
    (MANIFEST, "providers: {w: &w {base_url: 'https://x.test'}, W: *w}", "given twice"),
    (PROMPT, "model: haiku", "the object that gets it"),
    (PROMPT, "allowed-tools: Bash", "the object that gets it"),
    (PROMPT, "arguments: [topic]", "{{ topic }}"),
    (SKILL, "description: S\nallowed-tools: Bash", "the object that loads it"),
    (SKILL, "description: S\ndisable-model-invocation: true", "Every object"),
    (SKILL, "description: S\nnames: t", "Did you mean 'name'?"),
    (SKILL, f"description: {'x' * 1025}", "1,024"),
]


@pytest.mark.parametrize(("path", "text", "advice"), UNUSED, ids=[each[1][:40] for each in UNUSED])
def test_an_unused_setting_is_a_warning(project, path, text, advice):
    project.write(path, text if path == MANIFEST else f"---\n{text}\n---\nHelp.")
    [problem] = project.open().registry.problems
    assert (problem.path, problem.severity) == (path, "warning")
    assert advice in problem.message


def test_a_required_argument_with_a_default_is_a_warning(project):
    project.write(PROMPT, "---\narguments: [{name: a, required: true, default: b}]\n---\n{{ a }}")
    [problem] = project.open().registry.problems
    assert "Keep one of the two" in problem.message


def test_keys_of_ones_own_are_not(project):
    own = "color: red\nauthor: Ada\ntags: [a]\nversion: 2\nlicense: MIT\nscores: 1 2 3 4 5"
    for path in (OBJECT, PROMPT, SKILL):
        project.write(path, f"---\ndescription: D\n{own}\n---\nschedule: see the wall\n")
    assert project.open().registry.problems == []


def test_check_names_the_line(project):
    project.write(OBJECT, '---\nname: a\nschedule: "0 7 * * *"\n---\nHelp.')
    assert (
        "warning: objects/a.md:3: `schedule` does nothing" in prompt_objects("check", project).out
    )


def test_what_a_case_file_leaves_unused(project):
    project.write(
        "tests/a.yml",
        "primitive: f\ncases:\n- output_schema: {}\n- stubs: {g: [{result: a, error: b}]}",
    )
    suite = load_cases(project.open().location)
    assert (len(suite.cases), [each.line for each in suite.warnings]) == (2, [3, 4])


def test_what_the_home_folder_leaves_unused(tmp_path):
    (tmp_path / "config.yml").write_text(
        "Model: ollama:x\nmodle: y\nlimits: {}\ndefault_environment: gone\ntrusted_primitives: []"
    )
    home = Home(tmp_path)
    assert home.saved_model == "ollama:x"
    misspelt, misplaced, gone = home.problems()
    assert "Did you mean 'model'?" in misspelt.message and "manifest.yml" in misplaced.message
    assert (gone.line, "env default" in gone.message) == (4, True)


async def test_a_model_is_told_that_its_key_does_nothing_and_what_does(project, model):
    project.object("a", color="red")
    async with project.open() as env:

        async def change(content, operation="rewrite", **more):
            return await result_of(
                env, model, "a", "modify_prompt", operation=operation, content=content, **more
            )

        scheduled = '---\nschedule: "0 7 * * *"\ncolor: red\n---\n# Job\nReport.'
        for told in (await change(scheduled), await change(scheduled)):
            assert "`schedule` does nothing" in told and 'autonomous: "0 7 * * *"' in told
            assert "color" not in told
        told = await change(
            "---\nschedule: null\nmood: calm\nlimits: {workers: 1}\n---\n# Job\nGo."
        )
        assert "`mood`" in told and "`limits.workers`" in told and "`schedule`" not in told

        for operation, content in [
            ("replace_section", 'cron: "0 7 * * *"'),
            ("append", "---\nautonomous: 5m\n---"),
            ("prepend", "---\nmood: calm\n---"),
            ("rewrite", "Report.\nautonomous: 5m"),
        ]:
            told = await change(content, operation, section="Job")
            assert "only text in the prompt" in told and '"rewrite"' in told
        assert "\n" not in await change("Schedule: be punctual.\nmodel: answers", "append")

        timed = "---\nautonomous: {interval: 1h}\n---\nReport."
        run = await attempt(env, model, "a", "modify_prompt", operation="rewrite", content=timed)
        assert "start_on_boot: true" in (await answer(env, run, "approve")).response
