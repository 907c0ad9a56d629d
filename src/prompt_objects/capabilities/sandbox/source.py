"""Refuses a source that the sandbox would not run as CPython does, and says what to write."""

import ast
import asyncio
import re
from collections.abc import Iterator

from prompt_objects.capabilities.sandbox import advice
from prompt_objects.capabilities.sandbox.generators import can_be_deferred
from prompt_objects.capabilities.sandbox.interpreter import (
    MAX_MEGABYTES,
    MAX_SECONDS,
    Interpreter,
    at_line,
    interpreter,
)
from prompt_objects.capabilities.sandbox.kinds import Kinds
from prompt_objects.capabilities.sandbox.library import MENDED, MODULES
from prompt_objects.capabilities.sandbox.names import Names, bindings
from prompt_objects.capabilities.sandbox.program import Program, program
from prompt_objects.core.errors import InvalidInput
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.learned import main_function, parse_source, undefined_names

PYTHON_NOTES = (
    f"The code runs in a sandbox ({MAX_SECONDS} s, {MAX_MEGABYTES} MB) with no files, network or "
    "variables. To reach those, call a capability that you hold as a plain function: "
    '`text = read_file("a.txt")`. It returns a string (use json.loads on JSON) and raises '
    "RuntimeError if it fails. Most of the standard library for text, data and dates is there, "
    "but no packages. Not supported: yield, decorators on methods, subclasses of built-in types "
    "or exceptions. Sort a set if its order matters."
)
_IMPORTABLE = {*MODULES, "os.path", "urllib", "xml.etree", "__future__"}
_KEYS = re.compile("KeyError|LookupError|Exception")


async def check_source(name: str, source: str) -> None:
    """Raise `InvalidInput`, with the line, if the sandbox could not run this."""
    from pydantic_monty import MontyError

    loaded, members = await asyncio.to_thread(_read, name, source)
    async with interpreter(name, Program("", "")) as running:
        for (module, member), number in sorted(members.items(), key=lambda pair: pair[1]):
            try:
                await _load(running, f"from {'_' * (module in MENDED)}{module} import {member}")
            except MontyError:
                raise _refusal(name, source, number, _absent(f"{module}.{member}")) from None
    async with interpreter(name, loaded) as running:
        await _load(running, loaded.code)


def _read(name: str, source: str) -> tuple[Program, dict[tuple[str, str], int]]:
    try:
        main_function(tree := parse_source(source), name)
        undefined_names(source)  # finds the syntax errors that the parser does not
        names, loaded = Names(tree), program(source)
        for number, cause in sorted(_unsupported(names, loaded)):
            raise FileError(cause, number)
    except FileError as fault:
        raise _refusal(name, source, fault.line, str(fault)) from None
    return loaded, _members(names)


def _refusal(name: str, source: str, number: int | None, cause: str) -> InvalidInput:
    return InvalidInput(at_line(name, number, Program(source, source).line(number), cause))


async def _load(running: Interpreter, code: str) -> None:
    from pydantic_monty import MontyComplete

    state = await running.start(code)
    while not isinstance(state, MontyComplete):
        state = await running.serve(await state.resume_auto())


def _absent(dotted: str) -> str:
    return f"There is no {dotted} here. {advice.advice_on_import(dotted)}"


def _members(names: Names) -> dict[tuple[str, str], int]:
    """What the source takes from modules, each with a line that does."""
    members: dict[tuple[str, str], int] = {}
    for node in names.nodes:
        if isinstance(node, ast.ImportFrom) and node.module and node.module != "__future__":
            members |= {(node.module, each.name): node.lineno for each in node.names}
        elif isinstance(node, ast.Attribute) and (owner := names.dotted(node.value)) in _IMPORTABLE:
            members.setdefault((owner or "", node.attr), node.lineno)
    return members


def _unsupported(names: Names, loaded: Program) -> Iterator[tuple[int, str]]:
    """What the interpreter would get wrong, or would refuse only once a call got that far."""
    if not loaded.tree:
        yield 0, "An expression or f-string is nested too deeply. Split it up with variables."
        return
    own = names.bound.keys() | names.attributes
    yield from _misused_iterators(names)
    for node in names.nodes:
        match node:
            case ast.Import(aliases):
                absent = [each.name for each in aliases if each.name not in _IMPORTABLE]
                yield from ((node.lineno, _absent(module)) for module in absent)
            case ast.ImportFrom(module) if module not in _IMPORTABLE:
                yield node.lineno, _absent(module or ".")
            case ast.Attribute(_, word) if word in advice.ATTRIBUTES and word not in own:
                yield node.lineno, f"The sandbox has no {word}. {advice.ATTRIBUTES[word]}"
            case ast.ExceptHandler(ast.expr() as kind, str(error)) if _KEYS.search(
                ast.unparse(kind)
            ):
                for each in ast.walk(node):
                    if isinstance(each, ast.Attribute) and ast.unparse(each) == f"{error}.args":
                        yield each.lineno, advice.KEY_ERRORS
            case ast.ClassDef():
                yield from _faults_of_class(node)
    # What is left of these after the rewrite is what it could not mend.
    for node in ast.walk(loaded.tree):
        match node:
            case ast.Name(word) if word in advice.BUILTINS and names.builtin(node):
                yield node.lineno, f"The sandbox has no {word}. {advice.BUILTINS[word]}"
            case ast.GeneratorExp() if not can_be_deferred(node):
                yield node.lineno, "This generator cannot hold := or await here. Use a for loop."


def _misused_iterators(names: Names) -> Iterator[tuple[int, str]]:
    """Uses that run, for the sake of stored code, but not as in CPython."""
    kinds = Kinds(names)
    certain = {
        node for node in names.nodes if isinstance(node, ast.expr) and kinds.makes_lazy(node)
    }
    certain -= {
        n for n in certain if isinstance(n, ast.Call) and ast.unparse(n.func) in names.bound
    }
    for block in [body for node in names.nodes if type(body := getattr(node, "body", 0)) is list]:
        held: set[str] = set()
        for statement in block:
            nodes = list(ast.walk(statement))
            held -= {name for node in nodes for name in bindings(node)}
            certain |= {node for node in nodes if isinstance(node, ast.Name) and node.id in held}
            match statement:
                case ast.Assign([ast.Name(name)], value) if value in certain:
                    held.add(name)
    for node in names.nodes:
        match node:
            case ast.Subscript(items) if items in certain:
                yield node.lineno, advice.ITERATORS
            case ast.Call(function, [items, *_]) if items in certain and (
                names.builtin(function) in ("len", "reversed")
                or names.dotted(function) == "json.dumps"
            ):
                yield node.lineno, advice.ITERATORS
            case ast.Call(function, arguments) if not kinds.is_library_reader(function):
                if any(kinds.is_read_early(node, each) for each in arguments):
                    yield kinds.waiting[0].lineno, advice.WAITING
            case ast.Assign(_, ast.GeneratorExp(item)) | ast.Return(ast.GeneratorExp(item)):
                if isinstance(item, ast.Lambda | ast.GeneratorExp):
                    yield node.lineno, advice.CLOSURES


def _faults_of_class(owner: ast.ClassDef) -> Iterator[tuple[int, str]]:
    for node in ast.walk(owner) if owner.bases else []:
        if isinstance(node, ast.Attribute) and re.fullmatch(r"__.*(?<!__)", node.attr):
            yield node.lineno, f"The base class would share {node.attr}. Use a plain, unique name."
    for node in owner.body:
        if isinstance(node, ast.FunctionDef) and (instead := advice.SPECIAL_METHODS.get(node.name)):
            yield node.lineno, f"The sandbox would not call {node.name}. {instead}"
