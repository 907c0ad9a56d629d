"""Reading a primitive that a model wrote. The source is parsed and never run."""

import ast
import symtable
import warnings
from pathlib import PurePosixPath
from typing import Any

from prompt_objects.core.definitions import LearnedPrimitive
from prompt_objects.core.text import storable
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.object_file import NAME

Function = ast.FunctionDef | ast.AsyncFunctionDef
DESCRIPTION = "DESCRIPTION"
"""A constant that, where the file has it, stands in for the function's docstring."""

_JSON_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "none": "null",
    **dict.fromkeys(("list", "sequence", "tuple", "set"), "array"),
    **dict.fromkeys(("dict", "mapping"), "object"),
}


def parse_source(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        raise FileError(f"This is not valid Python: {error.msg}.", error.lineno) from None
    except (ValueError, RecursionError, MemoryError):
        raise FileError(
            "This is not valid Python: it is nested too deeply, or holds NUL."
        ) from None


def undefined_names(source: str) -> set[str]:
    read, defined = global_names(source)
    return read - defined


def global_names(source: str) -> tuple[set[str], set[str]]:
    """The global names that a source reads, and those that it defines."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tables = [symtable.symtable(source, "source", "exec")]
    except SyntaxError as error:
        raise FileError(f"This is not valid Python: {error.msg}.", error.lineno) from None
    defined = {each.get_name() for each in tables[0].get_symbols() if each.is_local()}
    read = set()
    for table in tables:
        tables.extend(table.get_children())
        read |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return read, defined


def main_function(module: ast.Module, name: str) -> Function:
    for node in reversed(module.body):
        if isinstance(node, Function) and node.name == name:
            return node
    raise FileError(f"The code must define a function called {name}, as `def {name}(text: str):`.")


def description_node(module: ast.Module) -> ast.Assign | None:
    for node in reversed(module.body):
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(str())) if name == DESCRIPTION:
                return node
    return None


def parse_learned(path: str, source: str) -> LearnedPrimitive:
    name = PurePosixPath(path).stem
    if not NAME.fullmatch(name) or not name.isidentifier():
        raise FileError("Name the file like its function, with at most 64 of a-z, 0-9 and '_'.")
    module = parse_source(source)
    function = main_function(module, name)
    stated = description_node(module)
    description = ast.literal_eval(stated.value) if stated else ast.get_docstring(function) or ""
    try:
        parameters = _parameters(function)
    except RecursionError:
        raise FileError("An annotation is nested too deeply.", function.lineno) from None
    return LearnedPrimitive(name, storable(" ".join(description.split())), parameters, path, source)


def _parameters(function: Function) -> dict[str, Any]:
    signature = function.args
    if signature.posonlyargs or signature.vararg or signature.kwarg:
        raise FileError(
            "Give each parameter a plain name: no *args, **kwargs or /.", function.lineno
        )
    defaults: list[ast.expr | None] = [None] * (len(signature.args) - len(signature.defaults))
    defaults += [*signature.defaults, *signature.kw_defaults]
    properties, required = {}, []
    for each, default in zip([*signature.args, *signature.kwonlyargs], defaults, strict=True):
        properties[each.arg] = _schema(each.annotation)
        if default is None:
            required.append(each.arg)
        elif type(value := _constant(default)) in (str, int, float, bool):
            properties[each.arg]["default"] = value
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )


def _schema(annotation: ast.expr | None) -> dict[str, Any]:
    match annotation:
        case None:
            return {}
        case ast.BinOp(left, ast.BitOr(), right):
            return _any_of([_schema(left), _schema(right)])
        case ast.Subscript(generic, inner):
            return _generic(generic, inner.elts if isinstance(inner, ast.Tuple) else [inner])
    name = _type_name(annotation)
    if name in ("any", "object"):
        return {}
    if name not in _JSON_TYPES:
        raise FileError(
            f"A parameter cannot have the type {ast.unparse(annotation)[:60]}. Use str, int, "
            "float, bool, list, dict, Literal or Any.",
            annotation.lineno,
        )
    return {"type": _JSON_TYPES[name]} | ({"items": {}} if _JSON_TYPES[name] == "array" else {})


def _generic(generic: ast.expr, arguments: list[ast.expr]) -> dict[str, Any]:
    name = _type_name(generic)
    if name == "literal":
        values = [_constant(each) for each in arguments]
        kinds = {type(each).__name__ for each in values}
        if kinds not in ({"str"}, {"int"}):
            raise FileError("A Literal must list only texts or only whole numbers.", generic.lineno)
        return {"type": _JSON_TYPES[kinds.pop()], "enum": values}
    inner = [_schema(each) for each in arguments if _type_name(each) != "..."]
    if name in ("optional", "union"):
        return _any_of([*inner, {"type": "null"}] if name == "optional" else inner)
    schema = _schema(generic)
    if schema.get("type") == "array":
        return schema | {"items": _any_of(inner)}
    if schema.get("type") == "object" and inner and inner[-1]:
        return schema | {"additionalProperties": inner[-1]}
    return schema


def _constant(node: ast.expr) -> object:
    """None if it is no constant."""
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    return None


def _any_of(schemas: list[dict[str, Any]]) -> dict[str, Any]:
    options: list[dict[str, Any]] = []
    for schema in schemas:
        options += [each for each in schema.get("anyOf", [schema]) if each not in options]
    if not options or {} in options:
        return {}
    return options[0] if len(options) == 1 else {"anyOf": options}


def _type_name(node: ast.expr) -> str:
    """`typing.List`, `List` and `"list"` are all `list`."""
    return ast.unparse(node).strip("'").removeprefix("typing.").lower()
