"""`@primitive`: a typed function as a capability. Its signature is the schema."""

import inspect
import json
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from string import Formatter
from typing import Any, overload

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from prompt_objects.core.callables import (
    as_function,
    check_has_run,
    collected,
    hints_of,
    with_first_argument,
)
from prompt_objects.core.capability import Change, Outcome, Policy, Result, Wait
from prompt_objects.core.context import Context
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.model import Tool
from prompt_objects.core.text import as_items

# A template such as "ledger:{account}", or a function of the bound arguments and the context.
Resource = str | Callable[[dict[str, Any], Any], Sequence[str]]


class _TerseSchema(GenerateJsonSchema):
    """Leaves out what costs tokens and tells a model nothing."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> dict[str, Any]:
        if "default" in schema and schema["default"] is None:
            inner = schema["schema"]
            return self.generate_inner(inner["schema"] if inner["type"] == "nullable" else inner)
        return super().default_schema(schema)


class Primitive:
    """Stays callable as the plain function, so that its author can test it."""

    def __init__(
        self, function: Callable[..., Any], policy: Policy, resource: Resource | None = None
    ) -> None:
        self.function = function = as_function(function)
        self.name = function.__name__
        self.policy = policy
        self._resource = resource
        self._hints = hints_of(function)
        parameters = list(inspect.signature(function).parameters.values())
        self._takes_context = bool(parameters) and (
            parameters[0].name == "ctx" or self._hints.get(parameters[0].name) is Context
        )
        self._parameters = parameters[self._takes_context :]
        self._check_signature()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def _check_signature(self) -> None:
        for each in self._parameters:
            if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                raise InvalidInput(f"{self.name} takes {each}; give each parameter a plain name.")
        if isinstance(self._resource, str):
            names = {each.name for each in self._parameters}
            for _, placeholder, _, _ in Formatter().parse(self._resource):
                if placeholder is not None and placeholder not in names:
                    raise InvalidInput(
                        f"The resource of {self.name} uses {{{placeholder}}}, which is not one of "
                        f"its parameters ({', '.join(sorted(names))})."
                    )

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        # Aliases let a parameter have a name that BaseModel reserves, such as `json` or `copy`.
        fields: dict[str, Any] = {
            f"p{index}": (
                self._hints.get(each.name, Any),
                Field(... if each.default is each.empty else each.default, alias=each.name),
            )
            for index, each in enumerate(self._parameters)
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        return create_model(self.name, __config__=config, **fields)

    @cached_property
    def tool(self) -> Tool:
        schema = self._arguments.model_json_schema(schema_generator=_TerseSchema)
        del schema["title"], schema["additionalProperties"]
        return Tool(self.name, " ".join((self.function.__doc__ or "").split()), schema)

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # Models often send null for a parameter that they mean to leave out.
        optional = {each.name for each in self._parameters if each.default is not each.empty}
        given = {k: v for k, v in arguments.items() if v is not None or k not in optional}
        try:
            bound = self._arguments.model_validate(given)
        except ValidationError as error:
            faults = "; ".join(
                f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]
            )
            names = ", ".join(each.name for each in self._parameters) or "no arguments"
            raise InvalidInput(f"Wrong arguments ({faults}). {self.name} takes {names}.") from None
        return {each.name: value for each, (_, value) in zip(self._parameters, bound, strict=True)}

    def resources(self, arguments: dict[str, Any], ctx: Context) -> Sequence[str]:
        if isinstance(self._resource, str):
            return [self._resource.format_map(arguments)]
        return as_items(self._resource(arguments, ctx)) if self._resource else []

    async def call(self, arguments: dict[str, Any], ctx: Any) -> Outcome:
        function = with_first_argument(self.function, ctx) if self._takes_context else self.function
        invoke = partial(function, **arguments)
        # A plain wrapper of async code may block too, as with `asyncio.run`, so it gets a thread.
        is_async = inspect.iscoroutinefunction(self.function)
        return as_outcome(await collected(invoke() if is_async else await ctx.run_blocking(invoke)))


def as_outcome(value: object) -> Outcome:
    """Text is passed on as it is, and other values as JSON."""
    if isinstance(value, Result | Wait | Change):
        return value
    if value is None:
        return Result("Done.")
    if isinstance(value, str):
        return Result(value)
    if not inspect.isgenerator(value):  # It runs as it is turned into a list.
        check_has_run(value)
    plain = to_jsonable_python(value, fallback=_as_text, bytes_mode="base64")
    return Result(json.dumps(plain, ensure_ascii=False))


def _as_text(part: object) -> str:
    if inspect.iscoroutine(part) or inspect.isasyncgen(part):
        check_has_run(part)
    return str(part)


@overload
def primitive(function: Callable[..., Any], /) -> Primitive: ...
@overload
def primitive(
    *,
    resource: Resource | None = None,
    repeatable: bool = False,
    guarded: bool | None = None,
    timeout: float | None = None,
    untrusted: bool = False,
) -> Callable[[Callable[..., Any]], Primitive]: ...
def primitive(
    function: Callable[..., Any] | None = None,
    /,
    *,
    resource: Resource | None = None,
    repeatable: bool = False,
    guarded: bool | None = None,
    timeout: float | None = None,
    untrusted: bool = False,
) -> Primitive | Callable[[Callable[..., Any]], Primitive]:
    """Make a function, sync or async, a capability. Its docstring is what the model reads.

    resource: calls with the same key run one at a time, e.g. `"ledger:{account}"`.
    repeatable: it is safe to run twice and beside other calls.
    guarded: only a person may grant it. By default, all that is not repeatable.
    timeout: seconds after which the model is told that the call took too long.
    untrusted: strangers wrote its results, as with a web search or an inbox.
    """
    guarded = not repeatable if guarded is None else guarded
    policy = Policy(repeatable, guarded, timeout=timeout, untrusted=untrusted)
    define = with_policy(policy, resource)
    return define if function is None else define(function)


def with_policy(
    policy: Policy, resource: Resource | None = None
) -> Callable[[Callable[..., Any]], Primitive]:
    """`@primitive` for built-in capabilities, which may set the whole policy."""
    return partial(Primitive, policy=policy, resource=resource)
