"""Loaded skills outlive a summary."""

import pytest

from prompt_objects.core.compaction import SUMMARY_PROMPT
from prompt_objects.journal.views.timeline import step_detail, timeline
from prompt_objects.testing import call, calls, says

pytestmark = pytest.mark.sqlite


@pytest.fixture(autouse=True)
def clerk(project, model):
    project.manifest(limits={"context_tokens": 2000})
    project.object("clerk", "read_file", universals=["load_skill"])
    model.respond(
        lambda s: says("The gist." if s.system.startswith(SUMMARY_PROMPT) else "x" * 1500)
    )


def skill(project, name, rules):
    project.write(f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: A.\n---\n{rules}\n")
    return call("load_skill", name=name)


def reads(project, count):
    for n in range(count):
        (project.workdir / f"{n}.txt").write_text("y" * 950)  # too short to be dropped
    return [calls(*[call("read_file", path=f"{n}.txt")] * 2) for n in range(count)]


async def test_a_skill_outlives_summaries_in_later_runs_a_fork_and_the_debugger(project, model):
    load = skill(project, "style", "Never use a comma.")
    project.write("skills/style/more.md", "An appendix.")
    others = call("load_skill", name="style", file="more.md"), call("load_skill", name="typo")
    model.script(calls(load, *others), *reads(project, 5), when="You are clerk")

    def kept():
        opening = model.requests[-1].messages[0].text
        assert opening.startswith("Summary of") and "skill 'style'" in opening
        assert opening.count("Never use a comma.") == 1
        assert "An appendix." not in opening and "typo" not in opening
        return opening

    async with project.open() as env:
        await env.send("clerk", "Go", source="me", workdir=project.workdir)
        kept()
        for _ in range(8):
            run = await env.send("clerk", "More", source="me")
        step = timeline(env.journal, run.run_id).steps[-2]
        assert kept().startswith(
            step_detail(env.journal, run.run_id, step.id).context.turns[0].text
        )
        assert "comma" in step_detail(env.journal, run.run_id, step.id).context.turns[0].text
        for _ in range(2):
            run = await env.wait((await env.fork(run.run_id)).run_id)
            kept()
        step = timeline(env.journal, run.run_id).steps[-2]
        assert "comma" in step_detail(env.journal, run.run_id, step.id).context.turns[0].text


async def test_the_model_is_told_to_load_again_the_skills_that_have_no_room(project, model):
    loads = [calls(skill(project, name, f"Rule of {name}. " * 80)) for name in ("a", "b", "c")]
    model.script(*loads, *reads(project, 6), when="You are clerk")
    async with project.open() as env:
        await env.send("clerk", "Go", workdir=project.workdir)
    opening = model.requests[-1].messages[0].text
    assert [opening.count(f"Rule of {name}.") for name in "abc"] == [0, 80, 80]
    assert "skills that you loaded: a. Load one again with load_skill" in opening
    assert max(seen.tokens for seen in model.requests) <= 2000
