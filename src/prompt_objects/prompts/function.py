"""`@prompt`: a typed function as a prompt."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from prompt_objects.core.callables import as_function
from prompt_objects.core.prompt import Prompt
from prompt_objects.core.prompt_arguments import Argument


class FunctionPrompt(Prompt):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """It stays callable as the plain function, for tests and for other prompts."""
        return self.get_messages(*args, **kwargs)


@overload
def prompt(function: Callable[..., Any], /) -> FunctionPrompt: ...
@overload
def prompt(
    name: str | None = None, *, description: str = "", arguments: Sequence[Argument] = ()
) -> Callable[[Callable[..., Any]], FunctionPrompt]: ...
def prompt(name: Any = None, *, description: str = "", arguments: Sequence[Argument] = ()) -> Any:
    """Make a function, sync or async, a prompt. Its name and docstring are the defaults.

    arguments: adds descriptions, completions and the like to the parameters of the same names.
    """

    def define(function: Callable[..., Any]) -> FunctionPrompt:
        made, function = FunctionPrompt(), as_function(function)
        made.name = name if isinstance(name, str) else function.__name__
        made.description = description or " ".join((function.__doc__ or "").split())
        made.arguments, made.get_messages = arguments, function
        return made

    return define(name) if callable(name) else define
