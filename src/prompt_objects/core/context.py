"""What running code may ask of the runtime."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from pydantic import JsonValue

from prompt_objects.core.capability import Question, Result, Wait
from prompt_objects.core.views import DataEntry, Run

if TYPE_CHECKING:
    from prompt_objects.core.definitions import Definitions, PromptObject
    from prompt_objects.core.events import ArtifactMode, ArtifactRendered

T = TypeVar("T")


@dataclass(frozen=True)
class Secret:
    value: str = field(repr=False)
    hosts: tuple[str, ...]


@dataclass(frozen=True)
class Boundaries:
    """How far primitives may reach. Paths are resolved."""

    workdir: Path
    protected: tuple[Path, ...] = ()
    """Files and folders that stay closed even inside `workdir`."""
    plain_folder: Path | None = None
    """A folder that is open but for its markdown files, each of which is or would be an object."""
    case_folders: tuple[Path, ...] = ()
    """Folders that are open but for the YAML files directly in them, which hold cases."""
    allow_hosts: tuple[str, ...] = ()
    own_ports: frozenset[int] = frozenset()
    """Where our own servers listen on this machine."""
    secrets: Mapping[str, Secret] = field(default_factory=dict)
    withheld: frozenset[str] = frozenset()
    """Variables that no model and no child process is given."""


class EnvData(Protocol):
    """The values that all objects of a workspace share."""

    async def put(self, key: str, value: JsonValue, short_description: str | None = None) -> None:
        """Store a value. With no description, the key keeps the one it has."""

    async def get(self, key: str, default: JsonValue = None) -> JsonValue: ...

    async def entry(self, key: str) -> DataEntry | None: ...

    async def list(self, prefix: str = "") -> list[DataEntry]: ...

    async def delete(self, key: str) -> bool:
        """Whether there was such a key."""


class Context(Protocol):
    """Given to a primitive or a service that takes a first parameter `ctx`."""

    @property
    def source(self) -> str:
        """The name of the object that made this call, or `service:NAME`."""

    @property
    def workdir(self) -> Path: ...

    @property
    def env_data(self) -> EnvData: ...

    async def send(
        self, po_name: str, content: str, *, client_request_id: str | None = None
    ) -> Run:
        """Hand a message to an object. Returns once it is stored, not answered."""

    async def render_artifact(
        self, title: str, html: str, *, data_keys: Sequence[str] = ()
    ) -> None:
        """Show a page, in place of the one with that title. Only a primitive can."""

    async def run_learned(self, name: str, /, **arguments: JsonValue) -> str:
        """The result of a primitive that a model wrote. It runs sandboxed, and can call nothing."""

    def secret(self, name: str) -> str:
        """A variable, or else the secret that a person stored under that name. Empty if neither."""

    def child_environment(self) -> dict[str, str]:
        """Variables for a subprocess: no keys, and a mark by which a cancel finds and ends it."""


class CallContext(Context, Protocol):
    """The context of one call. A call that is entered again, after a `Wait` or a crash, must make
    the same requests in the same order; those that it made before are not made twice.
    """

    @property
    def caller(self) -> "PromptObject": ...

    @property
    def definitions(self) -> "Definitions": ...

    @property
    def boundaries(self) -> Boundaries: ...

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

    async def dispatch(self, po_name: str, message: str) -> str:
        """Start a child run in a new thread, and give its id."""

    def dispatched(self, run_id: str) -> Run:
        """A run that was dispatched from this thread, by its id or a unique prefix."""

    async def call(self, name: str, arguments: dict[str, Any], *, step: int) -> Result | Wait:
        """Call a capability that the caller holds, journaled and checked as if the model had.

        `step` numbers the call within this one; a step that has finished gives its result again.
        """

    async def render(
        self, title: str, html: str, mode: "ArtifactMode", data_keys: Sequence[str]
    ) -> "ArtifactRendered": ...

    async def put_blob(self, data: bytes) -> str: ...

    def read_blob(self, blob: str) -> bytes: ...

    def full_result(self, call_id: str) -> str:
        """The whole text of a result in this thread that was cut for the model."""
