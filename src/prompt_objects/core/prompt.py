"""`Prompt`: named messages with typed arguments, for MCP clients and slash commands."""

import asyncio
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from prompt_objects.core.callables import as_function, collected, snake_case
from prompt_objects.core.errors import InvalidInput, PromptObjectsError, suggest
from prompt_objects.core.prompt_arguments import Argument, arguments_of
from prompt_objects.core.prompt_messages import Message, as_messages
from prompt_objects.core.text import as_items, as_text, one_line

PROMPT_NAME = re.compile(r"\w[\w.-]{0,63}")


class PromptFailed(PromptObjectsError):
    """The fault is in the prompt's own code, and not in its arguments."""

    code = "prompt_failed"


class Prompt:
    """Subclass it and write `get_messages`, sync or async. Its signature gives the arguments.

    name: by default, the class's name in snake case.
    description: by default, the class's docstring.
    arguments: adds descriptions, completions and the like to the parameters of the same names.
    """

    name: str = ""
    description: str = ""
    arguments: Sequence[Argument] = ()
    server: Any = None
    get_messages: Callable[..., Any]

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = snake_case(cls.__name__)
        if "description" not in vars(cls) and cls.__doc__:
            cls.description = " ".join(cls.__doc__.split())

    def set_server(self, server: Any) -> None:
        """Called with the `PromptServer` when the prompt is registered."""
        self.server = server

    @cached_property
    def parameters(self) -> Mapping[str, Argument]:
        """Every argument, by name. Raises `InvalidInput` if the prompt is not well formed."""
        if not PROMPT_NAME.fullmatch(self.name):
            raise InvalidInput(
                f"{one_line(self.name, 70)!r} cannot name a prompt. Set `name` to at most 64 "
                "letters, digits, '_', '.' and '-'."
            )
        if not hasattr(self, "get_messages"):
            raise InvalidInput(f"The prompt {self.name} has no get_messages. Write that method.")
        function = as_function(self.get_messages)
        found = {each.name: each for each in arguments_of(function, self.arguments)}
        for each in found.values():
            if each.default is not None:
                each.convert(each.default)
        return found

    def describe(self) -> dict[str, Any]:
        """As the REST API and the command line list it."""
        keys = ("name", "type", "required", "default", "enum", "description")
        arguments = [{key: getattr(each, key) for key in keys} for each in self.parameters.values()]
        return {"name": self.name, "description": self.description, "arguments": arguments}

    async def render(self, /, **given: object) -> list[Message]:
        """Check and convert the arguments, and give the messages."""
        for name in given:
            self._argument(name)
        values = {name: _value(each, given.get(name)) for name, each in self.parameters.items()}
        return await self._run(partial(self.get_messages, **values), as_messages)

    async def completions(
        self, argument: str, typed: str = "", others: Mapping[str, str] | None = None
    ) -> list[str]:
        found = self._argument(argument)
        if not found.complete:
            return [each for each in found.choices if each.casefold().startswith(typed.casefold())]
        parameters = inspect.signature(found.complete).parameters.values()
        needed = sum(each.default is each.empty for each in parameters)
        complete = partial(found.complete, *(typed, dict(others or {}))[: max(needed, 1)])
        return await self._run(complete, lambda values: map(as_text, as_items(values or ())))

    def _argument(self, name: str) -> Argument:
        if name not in self.parameters:
            hint = suggest(name, self.parameters) if self.parameters else "It takes none."
            raise InvalidInput(f"{self.name} has no argument {name[:80]!r}. {hint}")
        return self.parameters[name]

    async def _run(self, code: Callable[[], Any], read: Callable[[Any], Any]) -> list[Any]:
        """In threads, since a prompt may load its context slowly."""
        try:
            result = await collected(await asyncio.to_thread(code))
            return await asyncio.to_thread(lambda: list(read(result)))
        except PromptObjectsError:
            raise
        except (Exception, SystemExit) as error:
            cause = one_line(f"{type(error).__name__}: {error}", 500)
            raise PromptFailed(f"The prompt {self.name} failed. {cause}") from error


def _value(argument: Argument, given: object) -> Any:
    # A client's form sends a field that was left alone as empty text.
    if given is None or given == "":
        if argument.required:
            raise InvalidInput(f"{argument.name} is required.")
        given = deepcopy(argument.default)
    return None if given is None else argument.convert(given)


@dataclass(frozen=True)
class Resource:
    """Text that an MCP client or a prompt can read by its URI."""

    read: Callable[[], str]
    description: str = ""
    media_type: str = "text/plain"
