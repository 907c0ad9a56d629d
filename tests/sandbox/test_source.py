import pytest

from prompt_objects.capabilities.sandbox import advice, check_source
from prompt_objects.capabilities.sandbox.library import MODULES
from prompt_objects.capabilities.sandbox.names import reaches_outside
from prompt_objects.core.errors import InvalidInput

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("    return (", "not valid Python"),
        ("    nonlocal x", "not valid Python"),
        ("    yield 1", "yield.*return the list"),
        ("    del x", "'del'.*Assign None"),
        ("    import zoneinfo", "no zoneinfo.*in_zone"),
        ("    import numpy as np", "no numpy.*lists of lists"),
        ("    from urllib.request import urlopen", "no urllib.request.*http_get"),
        ("    from fractions import Fraction", "no fractions.*Decimal"),
        ("    from collections import OrderedDict", "OrderedDict.*Use a dict"),
        ("    import functools as t; t.cmp_to_key", "no functools.cmp_to_key.*tuple"),
        ("    return len(zip(x, x))", "an iterator.*list"),
        ("    x = map(int, x); print(x[0])", "an iterator.*list"),
        ("    import json; json.dumps(v for v in x)", "an iterator.*list"),
        ("    import csv; csv.reader(read_file(v) for v in x)", "cannot wait.*list comprehension"),
        ("    return (lambda: v for v in x)", "share the loop's variable"),
        ("    import graphlib", "no graphlib.*In a loop"),
        ("    return x.lastgroup", "no lastgroup.*groupdict"),
        ("    return super().f()", "no super.*Base.method"),
        ("    g = (y for v in x if (y := v))", "cannot hold :=.*for loop"),
        ("    return " + "x + " * 400 + "x", "nested too deeply"),
        ("class Oops(Exception): pass", "subclassing.*ValueError"),
        ("import asyncio", "no asyncio"),
        ("TEXT = read_file('a')", "read_file"),
    ],
    ids=lambda text: text[:40],
)
async def test_a_fault_is_refused_with_its_line_and_what_to_write(line, cause):
    with pytest.raises(InvalidInput, match=f"^f(, line 3 .*: .*{cause}|: An .*{cause})"):
        await check_source("f", f"def f():\n    x = 1\n{line}\n")


@pytest.mark.parametrize("method", ["__len__", "__bool__", "__lt__", "__iadd__", "__format__"])
async def test_a_method_that_would_be_ignored_is_refused(method):
    with pytest.raises(InvalidInput, match=f"line 3 .*would not call {method}. "):
        await check_source("f", f"def f(): pass\nclass A:\n    def {method}(self): pass\n")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("try: pass\nexcept KeyError as error: error.args", "key as text.*str"),
        ("class A:\n def m(s): s.__x = 1\nclass B(A):\n def n(s): s.__x = 2", "share __x"),
    ],
)
async def test_what_the_interpreter_would_mix_up_is_refused(source, cause):
    with pytest.raises(InvalidInput, match=cause):
        await check_source("f", f"def f(): pass\n{source}\n")


async def test_the_function_must_have_the_name():
    with pytest.raises(InvalidInput, match="function called f"):
        await check_source("f", "def g(): pass")


async def test_every_module_loads_and_the_authors_own_names_are_not_refused():
    imports = "".join(f"import {module}\n" for module in MODULES)
    own = "".join(f"{name} = 1\n" for name in [*advice.BUILTINS, "lastgroup"])
    uses = "dir, input, a.lastgroup, os.path.join, xml.etree.ElementTree.fromstring, re.VERBOSE"
    source = f"{imports}{own}A = textwrap.dedent(' a')\ndef f(a): return {uses}"
    await check_source("f", f"from __future__ import annotations\n{source}")


def test_which_sources_could_reach_outside():
    assert not reaches_outside(
        "import re\nN = 1\ndef f(dir): return [len(x) + N for x in re.x(dir)]"
    )
    assert reaches_outside("def f(): return [read_file(x) for x in 'ab']")
    assert reaches_outside("def f(name): return eval(name)()")
