"""`PromptServer`: prompts by name, and the resources that they can read."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from prompt_objects.core.errors import Conflict, NotFound, suggest
from prompt_objects.core.prompt import Prompt, Resource
from prompt_objects.core.prompt_arguments import Argument
from prompt_objects.prompts.function import prompt as make_prompt

Reader = TypeVar("Reader", bound=Callable[[], str])


class PromptServer:
    """Register prompts, then `run` it as an MCP server. An environment has one: `env.prompts`."""

    environment: Any = None
    """The `Environment` whose prompts these are, if any."""

    def __init__(self, name: str = "prompts") -> None:
        self.name = name
        self._prompts: dict[str, Prompt] = {}
        self._resources: dict[str, Resource] = {}

    @property
    def prompts(self) -> Mapping[str, Prompt]:
        return dict(self._prompts)

    @property
    def resources(self) -> Mapping[str, Resource]:
        """By URI."""
        return dict(self._resources)

    def get(self, name: str) -> Prompt:
        if name not in (prompts := self.prompts):
            raise NotFound(f"There is no prompt {name[:80]!r}. {suggest(name, prompts)}")
        return prompts[name]

    def register(self, given: Prompt | type[Prompt] | Callable[..., Any]) -> Prompt:
        """Add a prompt's class, an instance or a function. Clients hear of it at any time."""
        made = given() if isinstance(given, type) else given
        made = made if isinstance(made, Prompt) else make_prompt(made)
        if made.name in self._prompts:
            raise Conflict(f"There is a prompt {made.name!r} already. Give this one another name.")
        made.set_server(self)
        _ = made.parameters
        self._prompts[made.name] = made
        return made

    def prompt(
        self, name: Any = None, *, description: str = "", arguments: Sequence[Argument] = ()
    ) -> Any:
        """`@prompt` and `register` in one: `@server.prompt` or `@server.prompt("name")`."""
        if callable(name) or isinstance(name, Prompt):
            registered = self.register(name)
            return name if isinstance(name, type) else registered
        define = make_prompt(name, description=description, arguments=arguments)
        return lambda function: self.register(define(function))

    def resource(self, uri: str, media_type: str = "text/plain") -> Callable[[Reader], Reader]:
        """Offer what a function returns, under a URI such as `config://app`."""

        def add(read: Reader) -> Reader:
            self._resources[uri] = Resource(read, (read.__doc__ or "").strip(), media_type)
            return read

        return add

    def run(self) -> None:
        """Serve MCP on stdin and stdout, until the client leaves."""
        from prompt_objects.prompts.wire import McpServer

        asyncio.run(McpServer(self).serve_stdio())
