import pytest

from prompt_objects.capabilities.sandbox import PYTHON_NOTES, check_source
from prompt_objects.capabilities.sandbox.interpreter import interpreter
from prompt_objects.capabilities.sandbox.source import MISSING_BUILTINS, MODULES, reaches_outside
from prompt_objects.core.errors import InvalidInput

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("    return (", "not valid Python"),
        ("    nonlocal x", "not valid Python"),
        ("    yield 1", "yield"),
        ("    del x", "'del'"),
        ("    import heapq", "no heapq"),
        ("    from urllib.parse import quote", "no urllib.parse"),
        ("    from collections import OrderedDict", "OrderedDict"),
        ("    return super().f()", "no super"),
        ("class Oops(Exception): pass", "subclassing"),
        ("import asyncio", "no asyncio"),
        ("TEXT = read_file('a')", "read_file"),
    ],
)
async def test_a_fault_is_refused_with_its_line(line, cause):
    with pytest.raises(InvalidInput, match=f"^f, line 3 .*: .*{cause}"):
        await check_source("f", f"def f():\n    x = 1\n{line}\n")


async def test_the_function_must_have_the_name():
    with pytest.raises(InvalidInput, match="function called f"):
        await check_source("f", "def g(): pass")


async def test_the_notes_agree_with_the_interpreter():
    async with interpreter("notes") as session:
        for module in MODULES:
            assert module in PYTHON_NOTES
            await session.feed_run(f"import {module}")
    for name in MISSING_BUILTINS:
        with pytest.raises(InvalidInput, match="NameError"):
            async with interpreter("notes") as session:
                await session.feed_run(name)


def test_which_sources_could_reach_outside():
    assert not reaches_outside(
        "import re\nN = 1\ndef f(dir): return [len(x) + N for x in re.x(dir)]"
    )
    assert reaches_outside("def f(): return [read_file(x) for x in 'ab']")
    assert reaches_outside("def f(name): return eval(name)()")
