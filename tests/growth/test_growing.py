import asyncio
import json

import pytest
from support.folders import files_below, git, load
from support.growing import answer, attempt, result_of

from prompt_objects import Environment
from prompt_objects.app.admin.templates import template_path
from prompt_objects.capabilities.universal import OFFERED
from prompt_objects.environment.copies.create import create_environment
from prompt_objects.environment.home import Home
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.testing import calls, says

COUNT = "def count_words(path: str) -> int:\n    return len(read_file(path).split())\n"
DOUBLE = "def double(n: int) -> int:\n    return n * 2\n"


async def test_basic_grows_survives_a_restart_and_is_reverted(project, model):
    location = create_environment(Home(), "seed", template_path("basic"))
    original = files_below(location.root)
    (project.workdir / "notes.txt").write_text("one two three")
    tests = [{"input": {"path": "notes.txt"}, "expected": 3}]
    model.script(
        calls("request_primitive", name="read_file", reason="To read notes"),
        calls(
            "create_capability",
            type="primitive",
            name="count_words",
            description="Counts",
            code=COUNT,
        ),
        calls("verify_primitive", name="count_words", tests=tests),
        calls("count_words", path="notes.txt"),
        calls(
            "create_capability",
            type="object",
            name="critic",
            description="Judges length",
            body="You are the critic.",
            capabilities=["count_words", "read_file"],
        ),
        calls("critic", message="Judge notes.txt"),
        when="# Basic",
    )
    model.script(calls("count_words", path="notes.txt"), when="You are the critic.")
    model.respond(lambda seen: says(f"<{seen.results[0]}>"))

    async with Environment("seed") as env:
        waiting = await env.send("basic", "How long are my notes?")
        assert "+capabilities: [remember, recall, read_file]" in waiting.requests[0].detail
        assert files_below(location.root) == original
        run = await answer(env, waiting, "approve")
    assert (run.status, run.response) == ("completed", "<<3>>")
    results = [each.text for each in model.requests[-1].messages if each.role == "tool"]
    assert results[2].startswith("1 of 1 tests passed.") and results[3] == "3"

    async with Environment("seed") as env:
        assert await result_of(env, model, "basic", "count_words", path="notes.txt") == "3"
        assert await result_of(env, model, "critic", "count_words", path="notes.txt") == "3"
        history = GitHistory(location)
        changes = history.log("basic")[:-1]
        assert [(each.author, each.run_id, each.summary) for each in changes] == [
            ("basic", run.run_id, "Create the object critic"),
            ("basic", run.run_id, "Keep the tests of count_words as its cases"),
            ("basic", run.run_id, "Create the primitive count_words"),
            ("basic", run.run_id, "Add read_file to basic"),
        ]
        assert changes[-1].reason == "To read notes"
        for change in reversed(changes):  # oldest first, which is the harder order
            history.revert(change.hash)
        assert "no capability 'count_words'" in await result_of(env, model, "basic", "count_words")
    assert files_below(location.root) == original
    assert git(location.root, "status", "--porcelain") == ""


async def test_a_primitive_is_written_tested_corrected_and_deleted(project, model):
    project.object("a")
    project.object("b")
    tests = [
        {"input": {"n": 3}, "expected": 6},
        {"input": {"n": 50}, "expected_contains": "100"},
        {"input": {"n": "many"}, "expected_error": True},
    ]
    async with project.open() as env:

        async def do(capability, /, **arguments):
            return await result_of(env, model, "a", capability, **arguments)

        wrong = f"```python\n{DOUBLE.replace('* 2', '+ 2')}```"
        await do(
            "create_primitive",
            name="double",
            description="Twice n",
            code=wrong,
            parameters_schema={},
        )
        tested = await do("verify_primitive", name="double", tests=tests)
        assert tested.partition(" (Commit")[0].split("\n") == [
            "1 of 3 tests passed.",
            "Test 1 failed: expected 6, got 5",
            "Test 2 failed: expected it to contain 100, got 52",
        ]
        await do("modify_primitive", name="double", code=DOUBLE)
        await do("verify_primitive", name="double", tests=tests)
        assert await do("verify_primitive", name="double", tests=tests) == "3 of 3 tests passed."
        assert (
            await do("list_primitives", filter="active")
            == "double(n) [learned, you have it] Twice n"
        )
        assert DOUBLE in await do("list_capabilities", name="double")

        await do("add_capability", target="b", capability="double")
        assert await result_of(env, model, "b", "double", n=4) == "8"
        await do("delete_primitive", primitive="double", confirm=True)
    definitions = load(project)
    assert definitions.learned == {}
    assert [po.capabilities for po in definitions.objects.values()] == [(), ()]


async def test_a_test_has_no_effects(project, model):
    project.object("a", "write_file", "note")
    project.write(
        "primitives/learned/note.py", "def note():\n    return write_file('x.txt', 'x')\n"
    )
    async with project.open() as env:
        tested = await result_of(env, model, "a", "verify_primitive", name="note", tests=[{}])
        direct = {"name": "write_file", "tests": [{"input": {"path": "x.txt", "content": "x"}}]}
        refused = await result_of(env, model, "a", "verify_primitive", **direct)
    assert tested.startswith("0 of 1 tests passed.") and refused.startswith("Error")
    assert list(project.workdir.iterdir()) == []


async def test_a_test_may_read_though_a_variable_is_named_like_an_object(project, model):
    project.object("a", "read_file", "reader", "rows")
    project.object("reader")
    code = "def rows():\n    reader = read_file('a.csv').split()\n    return len(reader)\n"
    project.write("primitives/learned/rows.py", code)
    (project.workdir / "a.csv").write_text("x\ny\n")
    async with project.open() as env:
        tests = [{"expected": 2}]
        tested = await result_of(env, model, "a", "verify_primitive", name="rows", tests=tests)
    assert tested.startswith("1 of 1 tests passed.")


async def test_a_grant_does_what_it_says_in_claude_codes_spelling(project, model):
    project.write("objects/a.md", "---\ntools: '*'\ndisallowedTools: Grep\n---\nYou are a.")
    project.object("edit")
    async with project.open() as env:
        await result_of(env, model, "a", "remove_capability", capability="read_file")
        await result_of(env, model, "a", "add_capability", capability="edit")
        refused = await result_of(env, model, "a", "add_capability", capability="search_files")
    assert refused.startswith("Error") and "`disallowedTools`" in refused
    assert load(project).objects["a"].capabilities == ("edit", "list_files", "find_files")


async def test_the_ruby_gems_way_of_creating_an_object(project, model):
    project.object("a", "read_file")
    gem = {"type": "prompt_object", "identity": "You are b.", "behavior": "Be brief."}
    async with project.open() as env:
        made = {"name": "b", "description": "Reads: briefly", "capabilities": "read_file"}
        await result_of(env, model, "a", "create_capability", **gem, **made)
        listed = await result_of(env, model, "a", "list_capabilities", type="prompt_objects")
        await result_of(env, model, "a", "remove_capability", target="self", capability="read_file")
    a, b = load(project).objects.values()
    assert listed.endswith("b(message) [object, you have it] Reads: briefly")
    assert (a.capabilities, b.capabilities) == (("b",), ("read_file",))
    assert b.body == "## Identity\n\nYou are b.\n\n## Behavior\n\nBe brief."


PROMPT = (
    "Intro.\n\n## Tone\n\nWarm.\n\n```sh\n# Rules\n```\n\n### More\n\nVery.\n\n## Rules\n\nNone."
)


@pytest.mark.parametrize(
    ("arguments", "body"),
    [
        ({"operation": "append"}, f"{PROMPT}\n\nNew."),
        ({"operation": "prepend"}, f"New.\n\n{PROMPT}"),
        ({"operation": "rewrite"}, "New."),
        ({"operation": "rewrite", "content": "---\nname: a\n---\nNew."}, "New."),
        (
            {"operation": "replace_section", "section": "## tone"},
            "Intro.\n\n## Tone\n\nNew.\n\n## Rules\n\nNone.",
        ),
        ({"operation": "replace_section", "section": "Rules"}, PROMPT.replace("None.", "New.")),
    ],
)
async def test_a_prompt_is_edited_and_the_persons_frontmatter_stays(
    project, model, arguments, body
):
    top = "---\n# Mine\nname: a\ncolor: red\n---\n"
    file = project.write("objects/a.md", "")
    file.write_bytes((top + PROMPT).replace("\n", "\r\n").encode())
    async with project.open() as env:
        await result_of(env, model, "a", "modify_prompt", **{"content": "New."} | arguments)
    assert file.read_bytes() == f"{top}{body}\n".replace("\n", "\r\n").encode()
    assert body in model.requests[-1].system


def rewrite(settings):
    return "modify_prompt", {"operation": "rewrite", "content": f"---\n{settings}\nNew."}


def create(**arguments):
    return "create_capability", {"type": "primitive", "name": "f", "description": "d"} | arguments


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (rewrite("name: [a\n---"), "not valid YAML"),
        (rewrite("name: a"), "no closing `---`"),
        (
            rewrite("limits: {model_calls: lots}\n---"),
            "`limits.model_calls` should be a valid integer",
        ),
        (rewrite("autonomous: sometimes\n---"), "not a length of time"),
        (rewrite("capabilities: [raed_file]\n---"), "Did you mean 'read_file'?"),
        (rewrite("name: b\n---"), "Keep `name: a`"),
        (
            ("modify_prompt", {"operation": "replace_section", "section": "No", "content": "x"}),
            "no heading",
        ),
        (create(code="def f():\n    return (1"), "Line 2"),
        (create(code="def g(): ..."), "a function called f"),
        (create(code="import requests\ndef f(): ..."), "The code runs in a sandbox"),
        (create(code="def f(): yield"), "generator expression. The code runs"),
        (create(ruby_code="def receive; end"), "Python"),
        (create(name="../up", code="x"), "snake_case"),
        (create(name="read_file", type="object"), "is taken"),
        (create(name="broken", type="object"), "already exists"),
        (create(type="object", capabilities=["nothing_like_it"]), "no capability"),
        (("add_capability", {"target": "c", "capability": "read_file"}), "no object 'c'"),
        (("remove_capability", {"capability": "write_file"}), "does not list"),
        (("modify_primitive", {"name": "mine", "code": "def mine(): ..."}), "A person wrote mine"),
        (("delete_primitive", {"primitive": "read_file"}), "A person wrote read_file"),
    ],
)
@pytest.mark.sweep
async def test_a_bad_change_gets_its_reason_and_writes_nothing(project, model, call, cause):
    project.object("a", "mine")
    project.write("objects/broken.md", "---\nhalf written")
    project.primitives("@primitive\ndef mine(): return 'still here'")
    before = files_below(project.root)
    async with project.open() as env:
        result = await result_of(env, model, "a", call[0], **call[1])
    assert result.startswith("Error") and cause in result
    assert files_below(project.root) == before
    async with project.open() as env:
        assert await result_of(env, model, "a", "mine") == "still here"


async def test_asking_for_a_primitive_that_does_not_exist(project, model):
    project.object("a")
    async with project.open() as env:
        run = await attempt(env, model, "a", "request_primitive", name="double", reason="Sums")
        assert "Use a calculator" in (await answer(env, run, "Use a calculator")).response

        asked = {"name": "double", "reason": "Sums", "suggested_code": DOUBLE}
        run = await attempt(env, model, "a", "request_primitive", **asked)
        assert "+    return n * 2" in run.requests[0].detail
        await answer(env, run, "approve")
        assert await result_of(env, model, "a", "double", n=2) == "4"


async def test_changes_made_at_once_all_land(project, model):
    project.object("a")

    def reply(seen):
        if seen.results:
            return says(seen.results[0])
        return calls("create_capability", type="object", name=seen.last.text, description="Helps")

    model.respond(reply)
    names = [f"helper_{number}" for number in range(6)]
    async with project.open() as env:
        await asyncio.gather(*(env.send("a", name) for name in names))
    assert sorted(load(project).objects["a"].capabilities) == names


def test_all_universals_stay_under_1500_tokens():
    """SmolLM3's tokenizer reads 4.6 of these characters as one token."""
    offered = [vars(each.tool) for each in OFFERED.values()]
    assert len(json.dumps(offered, separators=(",", ":"))) < 6800
