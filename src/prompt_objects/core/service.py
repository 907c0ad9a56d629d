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
    untrusted: bool = False


@overload
def service(function: Callable[..., Any], /) -> Service: ...
@overload
def service(
    *, interval: str | float | None = None, untrusted: bool = False
) -> Callable[[Callable[..., Any]], Service]: ...
def service(
    function: Callable[..., Any] | None = None,
    /,
    *,
    interval: str | float | None = None,
    untrusted: bool = False,
) -> Service | Callable[[Callable[..., Any]], Service]:
    """Call a function with a `Context` at each `interval`; with none, once, to keep running.

    untrusted: strangers wrote what it sends and stores, as with mail.
    """
    seconds = None if interval is None else parse_duration(interval)

    def define(function: Callable[..., Any]) -> Service:
        function = as_function(function)
        return Service(function.__name__, getdoc(function) or "", function, seconds, untrusted)

    return define if function is None else define(function)
