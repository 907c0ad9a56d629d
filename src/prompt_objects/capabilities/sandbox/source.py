"""Which Python the sandbox runs, and what can be told from a source without running it."""

import ast
import builtins
from collections.abc import Iterator

from prompt_objects.capabilities.sandbox.interpreter import (
    MAX_MEGABYTES,
    MAX_SECONDS,
    at_line,
    interpreter,
    printed,
)
from prompt_objects.core.errors import InvalidInput
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.learned import main_function, parse_source, undefined_names

MODULES = (
    *("base64", "binascii", "bisect", "collections", "colorsys", "copy", "csv", "dataclasses"),
    *("datetime", "decimal", "fnmatch", "functools", "hashlib", "itertools", "json", "keyword"),
    *("math", "os", "pathlib", "posixpath", "random", "re", "statistics", "time", "tomllib"),
    *("typing", "unicodedata"),
)
MISSING_BUILTINS = (
    *("ascii", "bytearray", "callable", "classmethod", "compile", "delattr", "dir", "globals"),
    *("input", "memoryview", "staticmethod", "super", "vars"),
)
PYTHON_NOTES = (
    f"The code runs in a sandbox ({MAX_SECONDS} s, {MAX_MEGABYTES} MB) with no files, network or "
    "variables. To reach those, call a capability that you hold as a plain function: "
    '`text = read_file("a.txt")`. It returns a string (use json.loads on JSON) and raises '
    "RuntimeError if it fails; call it in a loop, not from map() or a key function. "
    f"Imports: {', '.join(MODULES)}. Not supported: yield, del, super(), decorators on methods, "
    "subclasses of built-in types or exceptions, re.sub with a function, OrderedDict."
)
_BUILTINS = frozenset(vars(builtins)) - {"eval", "exec"}


async def check_source(name: str, source: str) -> None:
    """Raise `InvalidInput`, with the line, if the sandbox could not run this."""
    try:
        main_function(tree := parse_source(source), name)
        for number, cause in sorted(_unsupported(tree, undefined_names(source))):
            raise FileError(cause, number)
    except FileError as fault:
        line = "".join(source.split("\n")[fault.line - 1 : fault.line]) if fault.line else ""
        raise InvalidInput(at_line(name, fault.line, line, str(fault))) from None
    imports = [each for each in ast.walk(tree) if isinstance(each, ast.ImportFrom)]
    await _load(name, source)
    for node in imports:
        if node not in tree.body:
            await _load(name, "\n" * (node.lineno - 1) + ast.unparse(node))


async def _load(name: str, source: str) -> None:
    async with interpreter(name) as session:
        await session.feed_run(source, print_callback=printed())


def _unsupported(tree: ast.Module, outside: set[str]) -> Iterator[tuple[int, str]]:
    """What the interpreter would refuse only once a call got that far."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [each.name for each in node.names]
            for module in [node.module or "."] if isinstance(node, ast.ImportFrom) else modules:
                if module not in (*MODULES, "os.path", "__future__"):
                    yield node.lineno, f"There is no {module} here. Write this without it."
        elif isinstance(node, ast.Name) and node.id in MISSING_BUILTINS and node.id in outside:
            yield node.lineno, f"The sandbox has no {node.id}. Write this without it."


def reaches_outside(source: str) -> bool:
    """Whether the source names anything that could be a capability."""
    try:
        return bool(undefined_names(source) - _BUILTINS)
    except FileError:  # the interpreter will report it
        return True
