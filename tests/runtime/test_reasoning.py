"""Providers sign their models' reasoning, and may refuse it later. The thread goes on."""

import pytest

from prompt_objects.testing import calls, fails, says

READ = calls("read_file", path="a.txt").thinking("First the file.")


@pytest.fixture(autouse=True)
def clerk(project):
    project.object("clerk", "read_file")
    (project.workdir / "a.txt").write_text("A")


@pytest.mark.parametrize("change", ["self-edit", "summary", "loaded tool"])
async def test_claude_goes_on_when_what_it_thought_after_has_changed(project, model, change):
    step = READ
    if change == "self-edit":
        step = calls("modify_prompt", operation="append", content="Be kind.").thinking("Hm.")
    elif change == "loaded tool":
        step = calls("load_tools", names=["think"]).thinking("Hm.")
    else:
        project.object("clerk", "read_file", universals=[], limits={"context_tokens": 1000})
    model.script(says("A summary."), says("A summary."), when="Summarise")
    model.script(step, says("One.").thinking("Fine."), says("{}").thinking("So."), says("Three."))
    async with project.open(model="anthropic:claude-sonnet-5-6") as env:
        runs = [
            await env.send("clerk", "Go " * 1000, source="me"),
            await env.send("clerk", "More " * 300, source="me"),
            await env.send("clerk", "Again", source="me"),
        ]
    assert [run.response for run in runs] == ["One.", "{}", "Three."]
    assert len(model.requests) == sum(run.usage.calls for run in runs)
    dropped = [m for seen in model.requests for m in seen.messages if m.signed and not m.reasoning]
    assert dropped, "The server had no stale block to drop, so nothing was tested."


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("name", "binds"),
    [
        ("claude-haiku-4-5", False),
        ("claude-opus-4-20250514", False),
        ("claude-opus-5", False),
        ("claude-fable-5-2", True),
        ("claude-haiku-5-5", True),
        ("claude-opus-7", True),
        ("claude-poem-5-10-20280101", True),
    ],
)
async def test_stale_thinking_is_dropped_by_version(project, model, name, binds):
    model.script(says("Yes."))
    async with project.open(model=f"anthropic:{name}") as env:
        await env.send("clerk", "Hi")
    assert ("block_binding" in model.requests[0].body.get("thinking", {})) == binds


@pytest.mark.parametrize("spec", ["openai", "anthropic", "gemini", "openrouter", "bedrock"])
@pytest.mark.sweep
async def test_refused_reasoning_is_left_out_once_and_for_good(project, model, aws_login, spec):
    model.script(READ, says("One."), READ.thinking("Afresh."), says("Two."), says("Three."))
    async with project.open(model=spec) as env:
        await env.send("clerk", "Go", source="me")
        model.expire_reasoning()
        assert (await env.send("clerk", "More", source="me")).response == "Two."
    async with project.open(model=spec) as env:
        assert (await env.send("clerk", "Again", source="me")).response == "Three."
    assert len(model.requests) == 6
    assert [m.signed for m in model.requests[-1].messages if m.calls] == [False, True]


async def test_reasoning_is_dropped_only_once_in_a_step(project, model):
    model.respond(lambda _: fails(400, "No.", code="invalid_encrypted_content"))
    async with project.open(model="openai") as env:
        run = await env.send("clerk", "Go")
    assert (run.error.code, len(model.requests)) == ("stale_reasoning", 2)
