"""Ordinary Python gives CPython's result.

In `idioms/`, each idiom starts at "> " and ends with an expression, whose `repr` is compared.
Where CPython raises, the sandbox must raise the same kind of error.
"""

import ast
import re
from pathlib import Path

import pytest
from pydantic_monty import MontyRuntimeError

from prompt_objects.capabilities.sandbox import check_source
from prompt_objects.capabilities.sandbox.interpreter import interpreter
from prompt_objects.capabilities.sandbox.program import program

pytestmark = pytest.mark.anyio

FILES = sorted(Path(__file__).with_name("idioms").glob("*.txt"))


def sources(file):
    for idiom in f"\n{file.read_text('utf-8')}".split("\n> ")[1:]:
        *steps, last = ast.parse(idiom.replace("\n  ", "\n")).body
        module = ast.parse(f"def f(): return repr(({ast.unparse(last)}))")
        module.body[0].body[:0] = steps
        yield ast.unparse(module)


def in_cpython(source):
    exec(source, names := {})
    try:
        return names["f"]().replace("f.<locals>.", "")
    except Exception as error:
        return "PatternError" if isinstance(error, re.error) else type(error).__name__


async def in_sandbox(running, source):
    try:
        return (await running.start(program(source, "f()").code)).output
    except MontyRuntimeError as error:
        return error.display("type-msg")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
async def test_an_idiom_gives_what_cpython_gives(file, monkeypatch):
    monkeypatch.setattr("sys.setrecursionlimit", lambda limit: None)
    idioms, different = list(sources(file)), []
    assert len(idioms) > 15
    await check_source("f", "\n".join(idioms))
    async with interpreter("f", program("")) as running:
        for source in idioms:
            wanted, got = in_cpython(source), await in_sandbox(running, source)
            if got != wanted and not re.match(rf"(\w+\.)?{re.escape(wanted)}(:|$)", got):
                different.append(f"{source}\nCPython: {wanted}\nSandbox: {got}")
    assert not different, "\n\n".join(different)
