"""What running code may ask of the runtime."""

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from pydantic import JsonValue

from prompt_objects.core.capability import Attachment
from prompt_objects.core.views import DataEntry, Run


@dataclass(frozen=True)
class Secret:
    value: str = field(repr=False)
    hosts: tuple[str, ...]


@dataclass(frozen=True)
class Boundaries:
    """How far primitives may reach. Paths are resolved."""

    workdir: Path
    allow_hosts: tuple[str, ...] = ()
    redirect_hosts: tuple[str, ...] | None = None
    """If set, the only hosts that a redirect may lead to."""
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

    async def list(self, prefix: str = "") -> builtins.list[DataEntry]: ...

    async def delete(self, key: str) -> bool:
        """Whether there was such a key."""


class LearnedResult(str):
    """What a learned primitive returned, as text."""

    printed: str = ""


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
        self,
        po_name: str,
        content: str,
        *,
        client_request_id: str | None = None,
        conversation: str | None = None,
        workspace: str | None = None,
        attachments: Sequence[Attachment] = (),
        wait: bool = False,
    ) -> Run:
        """Hand a message to an object. Returns once it is stored, or with `wait`, has ended.

        Each `conversation` has a thread of its own. A primitive's message is a delegation, in a
        new thread of its caller's workspace, so only a service can give the last four.
        """

    async def render_artifact(
        self, title: str, html: str, *, data_keys: Sequence[str] = ()
    ) -> None:
        """Show a page, in place of the one with that title. Only a primitive can."""

    async def run_learned(self, name: str, /, **arguments: JsonValue) -> LearnedResult:
        """The result of a primitive that a model wrote. It runs sandboxed, and can call nothing."""

    def secret(self, name: str) -> str:
        """A variable, or else the secret that a person stored under that name. Empty if neither."""

    def child_environment(self) -> dict[str, str]:
        """Variables for a subprocess: no keys, and a mark by which a cancel finds and ends it."""
