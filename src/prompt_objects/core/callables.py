"""A person's code, whether it is a function, a partial, a callable object or behind a decorator."""

import asyncio
import inspect
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncContextDecorator, ContextDecorator
from functools import partial
from typing import Any, get_type_hints

from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.text import one_line


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def as_function(given: Any) -> Callable[..., Any]:
    """The same code with a name, a docstring and type hints, which a partial or an object lacks."""
    if not callable(given):
        raise InvalidInput(f"{one_line(repr(given), 60)} is not a function. Give the function.")
    if isinstance(given, partial):
        inner = as_function(given.func)
        name, doc = inner.__name__, vars(given).get("__doc__", inner.__doc__)
        signature = inspect.signature(partial(inner, *given.args, **given.keywords))
        # What the author has bound is not for a model to read or to replace.
        free = [each for each in signature.parameters.values() if each.name not in given.keywords]
        signature = signature.replace(parameters=free)
    elif hasattr(given, "__name__"):
        function: Callable[..., Any] = given
        return function
    else:
        inner, name = given.__call__, snake_case(type(given).__name__)
        doc, signature = given.__doc__ or inner.__doc__, inspect.signature(given)

    def call(*args: Any, **kwargs: Any) -> Any:
        return given(*args, **kwargs)

    call.__name__ = call.__qualname__ = getattr(given, "__name__", name)
    call.__doc__, call.__annotations__ = doc, getattr(inner, "__annotations__", {})
    vars(call).update(__signature__=signature, __wrapped__=inner)
    return call


def hints_of(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return get_type_hints(function, include_extras=True)
    except NameError as error:
        raise InvalidInput(
            f"A type hint of {function.__name__} cannot be read ({error}). Import the type at the "
            "top of its file."
        ) from None


def with_first_argument(function: Callable[..., Any], value: object) -> Callable[..., Any]:
    first = next(iter(inspect.signature(function).parameters.values()))
    by_name = first.kind is first.KEYWORD_ONLY  # as all are that follow one bound by name
    return partial(function, **{first.name: value}) if by_name else partial(function, value)


def source_of(function: Callable[..., Any]) -> tuple[str, int | None]:
    """The file and line of the code behind any decorators."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else (function.__name__, None)


async def awaited(result: Any) -> Any:
    """Only its result shows that code is async, as a plain decorator hides that."""
    if inspect.isawaitable(result):
        result = await result
    # Not any awaitable again: awaiting a row of some ORMs gives that same row.
    while inspect.iscoroutine(result) or asyncio.isfuture(result):
        result = await result
    return result


async def collected(result: Any) -> Any:
    """As `awaited`, and what an async generator yields becomes a list."""
    result = await awaited(result)
    return [each async for each in result] if isinstance(result, AsyncIterator) else result


def check_has_run(result: object) -> None:
    """Refuses a result that only stands for work, which would otherwise pass for a success."""
    if inspect.iscoroutine(result):
        result.close()
        advice = "a coroutine that has not run. Await it"
    elif inspect.isgenerator(result) or inspect.isasyncgen(result):
        advice = "a generator that has not run. Do the work with no `yield`"
    elif isinstance(result, ContextDecorator | AsyncContextDecorator):
        advice = "a context manager that has not run. Enter it with `with`"
    elif inspect.isfunction(result) or isinstance(result, partial):
        advice = "a function that has not run. Call it, or see if a decorator lacks its brackets"
    else:
        return
    raise InvalidInput(f"Its code returned {advice}.")
