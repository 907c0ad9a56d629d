import os

import pytest
from support.folders import load
from support.project import InspectedEnvironment
from support.waiting import until

from prompt_objects.app.admin.templates import template_path
from prompt_objects.capabilities.registry import Registry
from prompt_objects.environment.copies.create import create_environment
from prompt_objects.environment.home import Home
from prompt_objects.templates import TEMPLATES
from prompt_objects.testing import says


def create(template):
    return create_environment(Home(), template, template_path(template))


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_loads_with_no_problem(template):
    definitions = load(create(template).root)
    assert Registry(definitions).problems == []
    assert definitions.manifest.default_po in definitions.objects
    assert definitions.manifest.description == TEMPLATES[template]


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
