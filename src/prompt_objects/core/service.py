"""`@service`: a function that works in the background for as long as a server runs."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import getdoc
from typing import Any, overload

from prompt_objects.core.callables import as_function
from prompt_objects.core.durations import parse_duration


@dataclass(frozen=True, eq=False)
class Service:
    name: str
    description: str
    function: Callable[..., Any]
    interval: float | None


@overload
def service(function: Callable[..., Any], /) -> Service: ...
@overload
def service(*, interval: str | float | None = None) -> Callable[[Callable[..., Any]], Service]: ...
def service(
    function: Callable[..., Any] | None = None, /, *, interval: str | float | None = None
) -> Service | Callable[[Callable[..., Any]], Service]:
    """Call a function with a `Context` at each `interval`; with none, once, to keep running."""
    seconds = None if interval is None else parse_duration(interval)

    def define(function: Callable[..., Any]) -> Service:
        function = as_function(function)
        return Service(function.__name__, getdoc(function) or "", function, seconds)

    return define if function is None else define(function)
