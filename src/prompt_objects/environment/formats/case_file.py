"""The format of tests/*.yml. An unknown key is an error, as ignoring it would check nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from prompt_objects.core.errors import PromptObjectsError, suggest
from prompt_objects.core.text import as_text, digest, one_line
from prompt_objects.environment.formats.regexes import compile_regex
from prompt_objects.environment.formats.yaml_text import plain_key

Kind = Literal["object", "primitive"]


def _listed(value: object) -> object:
    return [each for each in value if each is not None] if isinstance(value, list) else [value]


def _text(value: object) -> str:
    if isinstance(value, dict | list):
        raise ValueError("it must be text. Put quotes round text that has ':' or starts with '['")
    if not (text := as_text(value)).strip():
        raise ValueError("it is empty")
    return text


def _pattern(text: str) -> str:
    try:
        compile_regex(text)
    except PromptObjectsError as error:
        raise ValueError(str(error).removesuffix(".")) from None
    return text


Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Pattern = Annotated[Text, AfterValidator(_pattern)]


def _arguments(wanted: dict[str, Any]) -> dict[str, Any]:
    for value in wanted.values():
        if isinstance(value, dict) and value.keys() == {"matches"}:
            _pattern(_text(value["matches"]))
    return wanted


Arguments = Annotated[dict[str, Any], AfterValidator(_arguments)]


class _Section(BaseModel, frozen=True):
    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(given, dict):
            raise ValueError(f"it must be a mapping, with keys such as `{known[0]}`")
        found = {}
        for written, value in given.items():
            if (key := plain_key(written)) not in known:
                hint = suggest(key, known).removesuffix(".")
                raise ValueError(f"there is no key {one_line(key, 60)!r} here. {hint}")
            if key in found:
                raise ValueError(f"`{key}` is given twice")
            found[key] = value
        return {key: value for key, value in found.items() if value is not None or key == "equals"}


class CallPattern(BaseModel, frozen=True):
    """`read_file`, or `read_file: {path: notes.txt}`."""

    name: str
    arguments: Arguments = {}

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"name": given.strip()}
        if isinstance(given, dict) and len(given) == 1:
            [(name, arguments)] = given.items()
            if isinstance(arguments, dict | None):
                return {"name": name, "arguments": arguments or {}}
        raise ValueError("write a call as `read_file`, or as `read_file: {path: notes.txt}`")

    def __str__(self) -> str:
        return f"{self.name} with {as_text(self.arguments)}" if self.arguments else self.name


def _calls(value: object) -> object:
    return re.findall(r"[^,;\s]+", value) if isinstance(value, str) else _listed(value)


Calls = Annotated[list[CallPattern], BeforeValidator(_calls)]


class Expect(_Section, frozen=True):
    calls: Calls = []
    never_calls: Calls = []
    contains: Texts = []
    never_contains: Texts = []
    matches: Annotated[list[Pattern], BeforeValidator(_listed)] = []
    judge: Texts = []
    equals: Any = None
    answer: Text | None = None
    fields: dict[str, Any] = {}
    error: bool | Text = False


class Stub(_Section, frozen=True):
    result: Any = ""
    error: Text | None = None
    arguments: Arguments = Field({}, alias="with")


def _stubs(value: object) -> object:
    """A list of mappings that each have `with`, `result` or `error` is rules. All else is data."""

    def is_rule(each: object) -> bool:
        return isinstance(each, dict) and bool(
            {"with", "result", "error"} & {*map(plain_key, each)}
        )

    are_rules = isinstance(value, list) and value and all(map(is_rule, value))
    return value if are_rules else [{"result": value}]


class Exchange(_Section, frozen=True):
    message: Text
    answer: Text


StubsByName = dict[str, Annotated[list[Stub], BeforeValidator(_stubs)]]


class Case(_Section, frozen=True):
    name: Text | None = None
    message: Text | None = None
    input: dict[str, Any] = {}
    earlier: list[Exchange] = []
    env_data: dict[str, Any] = {}
    output_schema: dict[str, Any] | None = None
    stubs: StubsByName = {}
    expect: Expect = Expect.model_validate({})
    example: bool = False
    """Examples, such as the rows of a table, count by their score and not one by one."""

    @property
    def title(self) -> str:
        return one_line(self.name or self.message or as_text(self.input), 100)

    @property
    def sense(self) -> str:
        """All of it but its name."""
        return self.model_dump_json(exclude={"name"}, exclude_unset=True)

    def check_suits(self, kind: Kind) -> None:
        if kind == "primitive" and (self.message or self.earlier):
            raise ValueError("a primitive takes `input`, its arguments, and no message")
        if kind == "object" and (not self.message or self.input):
            raise ValueError("a case for an object needs a `message`, and takes no `input`")

    def unused(self, kind: Kind) -> Iterator[str]:
        if kind == "primitive" and self.output_schema is not None:
            yield "`output_schema` does nothing for a primitive. Check its result with `expect`."
        for name, stubs in self.stubs.items():
            if any(each.error and "result" in each.model_fields_set for each in stubs):
                yield f"A stub of {name} has an `error`, so its `result` does nothing. Keep one."


@dataclass(frozen=True, eq=False)
class FiledCase:
    """A case and where it is written. For a row, that is the table and the row's number."""

    kind: Kind
    subject: str
    path: str
    line: int | None
    case: Case
    is_row: bool = False

    @cached_property
    def version(self) -> str:
        """It changes with all but the case's name."""
        return digest(self.case.sense)[:16]


class Examples(_Section, frozen=True):
    """A table whose rows are cases. `input` and `expect` name its columns."""

    file: Text
    input: Text | None = None
    expect: Texts = []
    stubs: StubsByName = {}

    def __hash__(self) -> int:
        return hash(self.file)


class CaseFile(_Section, frozen=True):
    object: Text | None = None
    primitive: Text | None = None
    cases: Annotated[list[Case], BeforeValidator(_listed)] = []
    examples: Examples | None = None

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if bool(self.object) == bool(self.primitive):
            raise ValueError("say what is tested, with either `object: NAME` or `primitive: NAME`")
        if self.primitive and self.examples:
            raise ValueError("only an object can have `examples`")
        return self

    @property
    def kind(self) -> Kind:
        return "object" if self.object else "primitive"

    @property
    def subject(self) -> str:
        return (self.object or self.primitive or "").strip()
