"""A prompt's typed arguments. Clients send every value as text, so each converts its own."""

import builtins
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, is_dataclass, replace
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError
from pydantic_core import from_json

from prompt_objects.core.errors import InvalidInput, suggest
from prompt_objects.core.text import as_items, as_text, one_line

_TYPES: dict[str, tuple[type, str]] = {
    "string": (str, "text"),
    "boolean": (bool, "true or false"),
    "integer": (int, "an integer"),
    "number": (float, "a number"),
    "array": (list, "an array, as JSON or with commas between the items"),
    "object": (dict, 'a JSON object, such as {"key": "value"}'),
}
_SPELLINGS = {each.__name__: name for name, (each, _) in _TYPES.items()}
_NAME = re.compile(r"[^\W\d]\w{0,63}")


@dataclass(frozen=True)
class Argument:
    """One argument of a prompt.

    type: string, number, integer, boolean, array or object, or the Python type for one.
    enum: the values allowed; for an array, those of its items.
    complete: gives values for what has been typed so far. It may be async, and may take the
        other arguments as a second parameter. Without it, `enum` completes.
    """

    name: str
    type: str | builtins.type = "string"
    _: KW_ONLY
    required: bool = False
    default: Any = None
    enum: Sequence[Any] = ()
    description: str = ""
    complete: Callable[..., Any] | None = None
    _hint: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise InvalidInput(f"{self.name!r} cannot name an argument. Use letters, digits and _.")
        written = str(getattr(self.type, "__name__", self.type)).lower()
        if (kind := _SPELLINGS.get(written, written)) not in _TYPES:
            raise InvalidInput(f"{self.name} has the type {written!r}. {suggest(written, _TYPES)}")
        object.__setattr__(self, "type", kind)
        object.__setattr__(self, "enum", as_items(self.enum))

    def convert(self, given: object) -> Any:
        """Raises `InvalidInput`, with the argument's name."""
        try:
            value = self._typed(given)
        except ValueError:
            wanted = _TYPES[str(self.type)][1]
            raise InvalidInput(f"{self.name} must be {wanted}, not {_shown(given)}.") from None
        if self.enum:
            is_array = self.type == "array"
            value = [self._chosen(each) for each in value] if is_array else self._chosen(value)
        try:
            return TypeAdapter(self._hint).validate_python(value) if self._hint else value
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, (self.name, *first["loc"])))
            raise InvalidInput(f"{place} is wrong: {first['msg']}.") from None

    @property
    def choices(self) -> list[str]:
        return [as_text(each) for each in self.enum or (True, False) * (self.type == "boolean")]

    @property
    def summary(self) -> str:
        """The description, with what a client that only knows text has to be told."""
        notes = [str(self.type)] * (self.type != "string")
        notes += [f"one of {', '.join(self.choices)}"] * bool(self.enum)
        notes += [f"default {as_text(self.default)}"] * (self.default not in (None, ""))
        return f"{self.description} ({'; '.join(notes)})".strip() if notes else self.description

    def _typed(self, given: object) -> Any:
        if self.type == "string":
            return as_text(given)
        if isinstance(given, bool) and self.type != "boolean":
            raise ValueError
        if isinstance(given, str):
            given = given.strip()
            if self.type == "array" and not given.startswith("["):
                return [each.strip() for each in given.split(",") if each.strip()]
            if self.type in ("array", "object"):
                given = from_json(given, allow_inf_nan=False)
        # A whole number stays whole, so that a template shows 3 and not 3.0.
        wanted: Any = int | FiniteFloat if self.type == "number" else _TYPES[str(self.type)][0]
        return TypeAdapter(wanted).validate_python(given)

    def _chosen(self, value: object) -> Any:
        if value in self.enum:
            return value
        for each in self.enum:
            if as_text(each).casefold() == as_text(value).strip().casefold():
                return each
        choices = ", ".join(self.choices)
        raise InvalidInput(f"{self.name} must be one of {choices}, not {_shown(value)}.")


def _shown(value: object) -> str:
    return repr(one_line(as_text(value), 60))


def arguments_of(function: Callable[..., Any], declared: Sequence[Argument]) -> Iterator[Argument]:
    """Those of a function's signature, each with what a declared one of its name adds."""
    hints, extra = get_type_hints(function, include_extras=True), {a.name: a for a in declared}
    takes_any = False
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            takes_any = True
            continue
        default = parameter.default
        argument = replace(
            _from_hint(name, hints.get(name, type(default))),
            required=default is parameter.empty,
            default=None if default is parameter.empty else getattr(default, "value", default),
            _hint=hints.get(name),
        )
        if said := extra.pop(name, None):
            stated = {f.name: v for f in fields(said) if (v := getattr(said, f.name)) != f.default}
            if "default" in stated:
                stated["required"] = False
            argument = replace(argument, **stated)
        yield argument
    if extra and not takes_any:
        raise InvalidInput(
            f"{function.__qualname__} has no parameter for the argument {', '.join(extra)}. Add it."
        )
    yield from extra.values()


def _from_hint(name: str, hint: Any) -> Argument:
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Annotated:
        description = next((each for each in inner[1:] if isinstance(each, str)), "")
        return replace(_from_hint(name, inner[0]), description=description)
    if origin in (Union, UnionType):
        return _from_hint(name, next(each for each in inner if each is not NoneType))
    kind = origin or hint
    if origin is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
        values = inner or [each.value for each in kind]
        return replace(_from_hint(name, type(values[0])), enum=values)
    if not isinstance(kind, type) or issubclass(kind, str | bytes):
        return Argument(name)
    if issubclass(kind, Mapping | BaseModel) or is_dataclass(kind):
        return Argument(name, "object")
    if issubclass(kind, Sequence | set | frozenset):
        return Argument(name, "array", enum=_from_hint(name, inner[0]).enum if inner else ())
    return Argument(name, kind if kind in (bool, int, float) else str)
