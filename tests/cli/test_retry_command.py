from contextlib import nullcontext

import pytest
from support.cli import prompt_objects
from support.server import Server

from prompt_objects.testing import fails, says


@pytest.mark.parametrize("beside", [nullcontext, Server])
def test_a_failure_names_the_command_that_retries_it(beside, project, model):
    project.object("clerk")
    model.script(fails(401), says("Filed."))
    with beside(project):
        failed = prompt_objects("message", project, "clerk", "File it", expect=1)
        command = failed.err.partition("To retry: prompt_objects ")[2].split()
        assert prompt_objects(*command, "--model", "ollama:other").out == "Filed.\n"
        assert "retried before" in prompt_objects(*command).err
    assert [(each.model, len(each.messages)) for each in model.requests] == [
        ("scripted", 1),
        ("other", 1),
    ]


def test_the_repl_retries_its_last_run(project, model):
    project.object("clerk")
    model.script(says("Half of this").cut(), fails(401), says("Filed."))
    lines = "/retry\nFile it\n/retry\n/retry\n/history\n"
    done = prompt_objects("repl", project, input=lines, expect=1)
    assert done.out.splitlines() == [
        *("Filed.", "human:", "File it"),
        *("clerk:", "Half o", "(The reply stopped here.)", "clerk:", "Filed."),
    ]
    none, _, failure, needless = done.err.splitlines()
    assert "no run yet" in none
    assert failure.endswith("To retry: /retry")
    assert "nothing to retry" in needless
