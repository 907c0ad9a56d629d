"""An environment's prompts and resources, as its files and its journal are now."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic_core import to_json

from prompt_objects.app.queries import Queries
from prompt_objects.core.definitions import Definitions, Problem, PromptObject
from prompt_objects.core.errors import InvalidInput, log
from prompt_objects.core.prompt import Resource
from prompt_objects.core.views import Thread
from prompt_objects.environment.layout import PROMPTS
from prompt_objects.prompts import Message, Prompt, PromptServer, prompt, system, user
from prompt_objects.runtime.host import RegistrySource

_THREADS_LISTED = 200
_EVENTS_LISTED = 50


class EnvironmentPrompts(PromptServer):
    """An environment's prompts. One registered in code hides a file, which hides an object."""

    def __init__(
        self, registry: RegistrySource, read: Callable[[], Queries], owner: object
    ) -> None:
        super().__init__("prompt_objects")
        self._registry, self._read, self.environment = partial(registry, 0), read, owner
        self._loaded: tuple[Definitions | None, dict[str, Prompt]] = (None, {})

    @property
    def prompts(self) -> Mapping[str, Prompt]:
        definitions = self._registry().definitions
        if self._loaded[0] is not definitions:
            objects = {name: _persona(po) for name, po in definitions.objects.items()}
            # Stored first, as `set_server` may look at the other prompts.
            self._loaded = (definitions, {**definitions.prompts, **objects, **definitions.prompts})
            for each in definitions.prompts.values():
                self._attach(each)
        return {**self._loaded[1], **super().prompts}

    def _attach(self, each: Prompt) -> None:
        try:
            each.set_server(self)
        except Exception as error:
            log.error("set_server of the prompt %s failed: %r", each.name, error)

    def get(self, name: str) -> Prompt:
        if name not in self.prompts and (problem := self.problem_with(name)):
            raise InvalidInput(f"No prompt {name[:80]!r} has loaded. {problem}")
        return super().get(name)

    def problem_with(self, name: str) -> Problem | None:
        """The error of a file that may have been meant to define this prompt."""
        for problem in self._registry().definitions.problems:
            path = PurePosixPath(problem.path)
            is_broken = (str(path.parent), problem.severity) == (PROMPTS, "error")
            if is_broken and (path.stem == name or path.suffix == ".py"):
                return problem
        return None

    @property
    def resources(self) -> Mapping[str, Resource]:
        found = {
            "bus://messages": _json(self._bus, "The latest messages between objects and tools"),
            "sessions://all": _json(self.sessions, "The latest threads"),
        }
        for name, po in self._registry().definitions.objects.items():
            found |= {
                f"po://{name}/conversation": _json(
                    partial(self.conversation, name), f"The latest thread with {name}"
                ),
                f"po://{name}/config": _json(
                    partial(dict, po.config, name=name), f"The frontmatter of {name}"
                ),
                f"po://{name}/prompt": Resource(
                    partial(str, po.body), f"The prompt of {name}", "text/markdown"
                ),
            }
            threads = _json(partial(self.sessions, name), f"The latest threads with {name}")
            found.setdefault(f"sessions://{name}", threads)
        return {**found, **super().resources}

    def sessions(self, po_name: str | None = None, source: str = "") -> dict[str, list[Thread]]:
        """The latest threads. `source` is a whole source, or a kind such as `cli`."""
        if po_name:
            self._registry().object(po_name)
        threads = self._read().threads(None if source else _THREADS_LISTED, po_name=po_name)
        found = [t for t in threads if not source or f"{t.source}:".startswith(f"{source}:")]
        return {"sessions": found[:_THREADS_LISTED]}

    def conversation(self, po_name: str, thread_id: str | None = None) -> dict[str, Any]:
        read = self._read()
        found = (
            [read.thread_of(po_name, thread_id)]
            if thread_id
            else self.sessions(po_name)["sessions"]
        )
        chosen, history = (found[0].id, read.messages(found[0].id)) if found else (None, [])
        return {"po_name": po_name, "session_id": chosen, "history": history}

    def _bus(self) -> object:
        return {"messages": self._read().recent_events(_EVENTS_LISTED)}


def _json(read: Callable[[], object], description: str) -> Resource:
    return Resource(lambda: to_json(read(), fallback=str).decode(), description, "application/json")


def _persona(po: PromptObject) -> Prompt:
    @prompt(po.name, description=po.description or f"The prompt of {po.name}")
    def persona(message: Annotated[str | None, "What to ask"] = None) -> list[Message]:
        instructions = system(po.body or po.description or f"You are {po.name}.")
        return [instructions, user(message)] if message else [instructions]

    return persona
