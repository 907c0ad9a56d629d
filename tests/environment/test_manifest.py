import pytest
from support.folders import load, loader_of, problems

from prompt_objects.core.providers import PROVIDERS


def test_settings_as_people_and_the_ruby_gem_write_them(project):
    project.write(
        "manifest.yml",
        """\
        ---
        version: 1
        created_at: 2026-01-02 03:04:05 +00:00
        stats: {po_count: 0}
        Default-PO: reader
        provider: ollama
        model: qwen3:1.7b
        allow: spawn_process, run_command(echo a, b)
        allow_hosts: 127.0.0.1
        secrets: {SLACK_TOKEN: slack.com}
        limits: {Model_Calls: "20", deadline: 1h30m}
        """,
    )
    definitions = load(project)
    manifest = definitions.manifest
    assert definitions.problems == ()
    assert (manifest.default_po, manifest.model) == ("reader", "ollama:qwen3:1.7b")
    assert manifest.allow == ("spawn_process", "run_command(echo a, b)")
    assert (manifest.allow_hosts, manifest.secrets) == (
        ("127.0.0.1",),
        {"SLACK_TOKEN": ("slack.com",)},
    )
    assert (manifest.limits.model_calls, manifest.limits.deadline) == (20, 5400)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("limit: {cost_usd: 1}", "Did you mean 'limits'?"),
        ("limits: {cost: 1}", "Did you mean 'cost_usd'?"),
        ("cost_usd: 1", "Indent it under `limits:`"),
    ],
)
def test_a_limit_that_does_not_apply_is_a_warning(project, text, advice):
    project.write("manifest.yml", f"name: x\n{text}")
    definitions = load(project)
    assert problems(definitions) == [("manifest.yml", 2, "warning")]
    assert advice in definitions.problems[0].message


@pytest.mark.parametrize(
    "broken",
    ["limits: {cost_usd: -1}", "limits: {cost_usd: .nan}", "limits: [", "allow: ['run_command(a']"],
)
def test_a_broken_manifest_never_drops_the_limits(project, broken):
    project.manifest(limits={"cost_usd": 1})
    running = loader_of(project)
    running.current()
    project.write("manifest.yml", broken)

    assert running.current().manifest.limits.cost_usd == 1
    assert problems(running.current()) == [("manifest.yml", 1, "warning")]
    assert problems(load(project)) == [("manifest.yml", 1, "error")]
    project.manifest(limits={"cost_usd": 2})
    assert (running.current().manifest.limits.cost_usd, running.current().problems) == (2, ())


def test_a_manifest_under_another_name_is_pointed_out(project):
    (project.root / "manifest.yml").rename(project.root / "manifest.yaml")
    [problem] = load(project).problems
    assert str(problem) == "manifest.yaml: This file is not read. Rename it to manifest.yml."


def test_a_default_object_that_does_not_exist_is_a_warning(project):
    project.object("reviewer")
    project.manifest(default_po="Reviewer")
    [problem] = project.open().registry.problems
    assert problem.severity == "warning" and "Did you mean 'reviewer'?" in problem.message


@pytest.mark.parametrize("named", PROVIDERS)
def test_a_model_that_names_its_provider_wins_over_the_gems_provider(project, named):
    project.manifest(provider="openai", model=f"{named}:x")
    assert load(project).manifest.model == f"{named}:x"
