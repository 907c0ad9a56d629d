"""A person takes a learned primitive out of the sandbox, to run in process like their own."""

import ast
import builtins
import typing
from uuid import uuid4

from prompt_objects.core.capability import Edit
from prompt_objects.core.definitions import LearnedPrimitive
from prompt_objects.core.errors import Denied, InvalidInput, NotFound, suggest
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.frontmatter import unix_lines
from prompt_objects.environment.formats.learned import (
    description_node,
    main_function,
    parse_source,
    undefined_names,
)
from prompt_objects.environment.layout import PRIMITIVES
from prompt_objects.environment.loading.loader import Loader
from prompt_objects.environment.loading.python_files import PythonFiles
from prompt_objects.environment.location import Location
from prompt_objects.environment.versioning.history import GitHistory


def promote(location: Location, name: str) -> str:
    """Move it to primitives/ as a `@primitive` file, in one commit. Returns the commit's hash."""
    if not location.trusted:
        raise Denied(
            f"{location.name} is not trusted, so none of its code leaves the sandbox. "
            f"Read it, then run `prompt_objects env trust {location.name}`."
        )
    history = GitHistory(location)
    with history.lock():
        all_learned = Loader(location).current().learned
        if not (learned := all_learned.get(name)):
            raise NotFound(f"There is no learned primitive {name!r}. {suggest(name, all_learned)}")
        path, source = f"{PRIMITIVES}/{name}.py", _as_primitive(learned)
        edits = [
            Edit(path=path, old=None, new=source),
            Edit(path=learned.path, old=learned.source, new=None),
        ]
        history.check(edits)
        if isinstance(fault := PythonFiles(location.root).update({path: source})[path], FileError):
            raise InvalidInput(f"{name} stays as it is, since it would not load: {fault}")
        summary = f"Promote the primitive {name}"
        return history.apply(
            edits, author=None, summary=summary, reason="", run_id=None, change_id=str(uuid4())
        )


def _as_primitive(learned: LearnedPrimitive) -> str:
    source = unix_lines(learned.source)
    annotated = source.replace("from __future__ import annotations", "pass")  # it hides their names
    undefined = undefined_names(annotated) - set(vars(builtins))
    if borrowed := sorted(undefined - set(typing.__all__)):
        raise InvalidInput(
            f"{learned.name} uses {', '.join(borrowed)}, which only the sandbox supplies. "
            f"Write that part in plain Python, as a new file in {PRIMITIVES}/."
        )
    if "print" in undefined_names(annotated) and not _returns_a_value(learned):
        raise InvalidInput(
            f"{learned.name} prints its result, which only the sandbox passes on. "
            "Have it return the text first."
        )
    imports = [f"from typing import {', '.join(sorted(undefined))}", ""] if undefined else []
    imports += ["from prompt_objects import primitive", "", ""]
    if _shares_lines(source):
        source = ast.unparse(parse_source(source))
    module, lines = parse_source(source), source.split("\n")
    function, stated = main_function(module, learned.name), description_node(module)

    # Each is (first line, line after the last, new lines), counted from 0.
    top = _first_line(next(each for each in module.body if not _is_preamble(each)))
    splices = [(top, top, imports), (_first_line(function), _first_line(function), ["@primitive"])]
    if stated:
        first = function.body[0]
        start = _first_line(first)
        end = first.end_lineno if ast.get_docstring(function) is not None else start
        docstring = lines[first.lineno - 1][: first.col_offset] + _docstring(learned.description)
        splices += [(start, end or start, [docstring])]
        splices += [(stated.lineno - 1, stated.end_lineno or stated.lineno, [])]
    for start, end, new in sorted(splices, key=lambda each: each[0])[::-1]:
        lines[start:end] = new
    return "\n".join(lines).rstrip() + "\n"


def _returns_a_value(learned: LearnedPrimitive) -> bool:
    function = main_function(parse_source(learned.source), learned.name)
    return any(isinstance(each, ast.Return) and each.value for each in ast.walk(function))


def _shares_lines(source: str) -> bool:
    """Whether a statement starts in mid-line, as in `def f(): return 1`, so lines cannot be cut."""
    lines = source.encode().split(b"\n")
    statements = (each for each in ast.walk(parse_source(source)) if isinstance(each, ast.stmt))
    return any(lines[each.lineno - 1][: each.col_offset].strip() for each in statements)


def _is_preamble(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Constant(str())) | ast.ImportFrom("__future__"):
            return True
    return False


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1


def _docstring(text: str) -> str:
    return f'"""{text}"""' if text.isprintable() and not {'"', "\\"} & set(text) else repr(text)
