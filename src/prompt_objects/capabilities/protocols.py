"""The one interface of all that an object can call, and what a call may ask of the runtime."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from prompt_objects.capabilities.confinement.rules import Rules
from prompt_objects.core.capability import Attachment, Outcome, Policy, Question, Result, Wait
from prompt_objects.core.context import Boundaries, Context
from prompt_objects.core.definitions import Definitions, PromptObject
from prompt_objects.core.events import ArtifactMode, ArtifactRendered, CapabilityKind
from prompt_objects.core.model import Tool
from prompt_objects.core.quotations import RecallRequest
from prompt_objects.core.verdicts import Verdict
from prompt_objects.core.views import Run
from prompt_objects.environment.closed import ClosedPaths
from prompt_objects.environment.runnable import RunnablePaths

T = TypeVar("T")


class Capability(Protocol):
    @property
    def tool(self) -> Tool:
        """How it is offered to a model."""

    @property
    def policy(self) -> Policy: ...

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Check and convert a model's arguments, or raise `InvalidInput`."""

    def resources(self, arguments: dict[str, Any], ctx: "CallContext") -> Sequence[str]:
        """Keys that no two calls hold at once, in any process."""

    async def call(self, arguments: dict[str, Any], ctx: "CallContext") -> Outcome:
        """Act on bound arguments. Whatever it raises becomes an error result."""


class CapabilityLookup(Protocol):
    """The part of `Registry` that the capabilities inside it use."""

    def find(self, name: str) -> Capability | None: ...
    def kind(self, name: str) -> CapabilityKind | None: ...
    def names(self) -> list[str]: ...
    def object(self, name: str) -> PromptObject: ...
    def held(self, po: PromptObject) -> Mapping[str, Capability]: ...


class WorkingFiles(Protocol):
    """What file primitives need to know of the working directory. Paths are resolved."""

    @property
    def closed(self) -> ClosedPaths: ...

    @property
    def runnable(self) -> RunnablePaths: ...

    def note_read(self, file: os.stat_result) -> None:
        """Call it for a file whose text is in the result, which then gets the file's mark."""

    def replacing(
        self, name: str, old: os.stat_result | None, draft: os.stat_result
    ) -> AbstractContextManager[None]:
        """Hold it while a finished draft takes a file's place, which then gets the call's mark."""


@dataclass(frozen=True)
class Start:
    """How to start a command. `prefix` goes before the program, and only a sandbox has `rules`."""

    prefix: list[str]
    variables: dict[str, str]
    rules: Rules | None = None
    notes: list[str] = field(default_factory=list)
    """For the model. They are complete once the context has been left."""


class CommandSandbox(Protocol):
    @property
    def confines(self) -> bool:
        """Whether this call's command runs in the sandbox."""

    def running(self, command: str, seconds: float) -> AbstractAsyncContextManager[Start]:
        """Hold it until the command has ended, which takes at most `seconds`."""

    def spawning(self, process: Path) -> AbstractAsyncContextManager[Start]:
        """Hold it while starting the keeper of a process with this folder."""


class WorkspaceSchedules(Protocol):
    """The schedules of a call's workspace. Each method gives what the model reads."""

    async def add(
        self, message: str, at: str | None, cron: str | None, timezone: str | None
    ) -> Result | Wait: ...

    def listing(self) -> str: ...

    async def cancel(self, schedule_id: str) -> str: ...


class CallContext(Context, Protocol):
    """The context of one call. A call that is entered again, after a `Wait` or a crash, must make
    the same requests in the same order; those that it made before are not made twice.
    """

    @property
    def caller(self) -> PromptObject: ...

    @property
    def definitions(self) -> Definitions: ...

    @property
    def registry(self) -> CapabilityLookup: ...

    @property
    def boundaries(self) -> Boundaries: ...

    @property
    def files(self) -> WorkingFiles: ...

    @property
    def sandbox(self) -> CommandSandbox: ...

    @property
    def schedules(self) -> WorkspaceSchedules: ...

    @property
    def scratch(self) -> Path:
        """A private folder that lasts, shared by the calls of this workspace."""

    @property
    def unique(self) -> str:
        """Hex digits that are the same each time this call is entered, and in no other call."""

    @property
    def resumed(self) -> Wait | None:
        """What this call last returned, if it has waited."""

    @property
    def called_by_code(self) -> bool:
        """Whether another call made this one, and so will read the result in a model's place."""

    def now(self) -> float: ...

    async def run_blocking(self, function: Callable[[], T]) -> T:
        """Run in a thread of its own. The call keeps its resource keys until that thread ends."""

    async def ask(self, question: Question) -> str | Wait: ...

    async def notify(self, text: str, file: Attachment | None = None) -> None:
        """Store a message for the owners or, with a file, for the person whom the tree answers."""

    async def dispatch(self, po_name: str, message: str) -> str:
        """Start a child run in a new thread, and give its id."""

    def dispatched(self, run_id: str) -> Run:
        """A run that was dispatched from this thread, by its id or a unique prefix."""

    async def call(self, name: str, arguments: dict[str, Any], *, step: int) -> Result | Wait:
        """Call a capability that the caller holds, journaled and checked as if the model had.

        `step` numbers the call within this one; a step that has finished gives its result again.
        """

    async def render(
        self, title: str, html: str, mode: ArtifactMode, data_keys: Sequence[str]
    ) -> ArtifactRendered: ...

    async def recall(self, request: RecallRequest) -> str:
        """From what was said in this workspace. The call takes on the marks of what it quotes."""

    async def run_cases(self, po: PromptObject) -> Verdict | Result | Wait:
        """Lists all that fail, and as `blocking` all that could not run. It marks the call."""

    async def load_tools(self, names: Sequence[str], search: str) -> Result:
        """Its `loads` are offered for the rest of the thread."""

    async def put_blob(self, data: bytes) -> str:
        """For the `memo` of the `Wait` that the call is about to return, and stored with that."""

    def read_blob(self, blob: str) -> bytes: ...

    def full_result(self, call_id: str) -> str:
        """The whole text of a result in this thread that was cut for the model."""
