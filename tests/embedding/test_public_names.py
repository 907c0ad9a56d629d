"""`Environment` shows what its page documents, and all that its signatures name can be imported."""

import inspect
import re
import typing

from support.pages import CHECKOUT

import prompt_objects
from prompt_objects import Cases, EnvData, Environment, MessageOptions


def test_every_member_of_an_environment_is_documented(project):
    page = (CHECKOUT / "docs/reference/python.md").read_text("utf-8")
    table = page[page.index("| Method |") :].partition("\n\n")[0]
    first_column = " ".join(line.split("|")[1] for line in table.splitlines())
    documented = set(re.findall(r"`(?:await )?(\w+)", first_column))
    assert {name for name in dir(Environment(project.root)) if name[0] != "_"} == documented


def classes_in(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("prompt_objects"):
        yield hint
    for each in typing.get_args(hint):
        yield from classes_in(each)


def test_every_type_in_a_public_signature_is_exported():
    exported = {name: getattr(prompt_objects, name) for name in prompt_objects.__all__}
    others = dict.fromkeys(("Model", "HTTPConnection", "ASGIApp"), object)
    members = [MessageOptions, Environment.__init__] + [
        getattr(member, "fget", member)
        for kind in (Environment, Cases, EnvData)
        for name, member in vars(kind).items()
        if name[0] != "_"
    ]
    hints = [typing.get_type_hints(each, localns=exported | others) for each in members]
    used = {found for each in hints for hint in each.values() for found in classes_in(hint)}
    assert {prompt_objects.Report, prompt_objects.Attachment, prompt_objects.Delta} <= used
    assert used - {*exported.values()} == {prompt_objects.prompts.PromptServer}


def test_every_error_is_exported():
    from prompt_objects.core import errors

    kinds = {
        n
        for n, each in vars(errors).items()
        if inspect.isclass(each) and issubclass(each, Exception)
    }
    assert kinds <= {*prompt_objects.__all__}
