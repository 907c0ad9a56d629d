import os
import sys

import pytest
from support.folders import git, load
from support.growing import answer
from support.project import InspectedEnvironment
from support.waiting import until

from prompt_objects.app.admin.templates import template_path
from prompt_objects.capabilities.registry import Registry
from prompt_objects.environment.copies.create import create_environment
from prompt_objects.environment.home import Home
from prompt_objects.templates import TEMPLATES
from prompt_objects.testing import calls, says


def create(template):
    return create_environment(Home(), template, template_path(template))


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_loads_with_no_problem(template):
    definitions = load(create(template).root)
    assert Registry(definitions).problems == []
    assert definitions.manifest.default_po in definitions.objects
    assert definitions.manifest.description == TEMPLATES[template]


async def test_developer_fixes_a_failing_test_and_shows_the_diff(project, model):
    create("developer")
    (project.workdir / "AGENTS.md").write_text("Test with check.py.")
    (project.workdir / "sums.py").write_text("def add(a, b):\n    return a - b\n")
    (project.workdir / "check.py").write_text(
        "import sums\nassert sums.add(2, 3) == 5\nprint('fine')"
    )
    git(project.workdir, "init", "--quiet")
    git(project.workdir, "add", ".")
    test = calls("run_command", command=f"{sys.executable} check.py")
    # The edit changes the file's size, or Python's cached bytecode could pass for current.
    model.script(
        calls("read_file", path="AGENTS.md"),
        test,
        calls("search_files", pattern="def add"),
        calls("edit_file", path="sums.py", old_text="a - b", new_text="sum([a, b])"),
        test,
        calls("run_command", command="git diff"),
    )
    model.respond(lambda seen: says(seen.results[0]))
    async with InspectedEnvironment("developer") as env:
        run = await env.send("coordinator", "Fix the failing test.")
        for _ in range(3):
            run = await answer(env, run, "approve")

    results = [each.text for each in model.requests[-1].messages if each.role == "tool"]
    assert "check.py" in results[0] and "AssertionError" in results[1] and "sums.py" in results[2]
    assert "fine" in results[4]
    assert "-    return a - b\n+    return sum([a, b])" in run.response


async def test_inbox_hands_each_file_over_once_across_a_restart(project, model):
    create("inbox")
    (project.workdir / "inbox").mkdir()
    model.respond(lambda seen: says("Noted."))

    def arrive(name):
        file = project.workdir / "inbox" / name
        file.write_text("Hello")
        os.utime(file, (1, 1))

    for count, name in enumerate(["a.txt", "b.txt"], 1):
        arrive(name)
        arrive(f"{name}.part")
        async with InspectedEnvironment("inbox", background=True) as env:
            await until(lambda count=count: len(model.requests) >= count)
            runs = env.journal.read.runs()
    assert len(runs) == 2
    assert [seen.last.text.rpartition(" ")[2] for seen in model.requests] == [
        "'inbox/a.txt'",
        "'inbox/b.txt'",
    ]
