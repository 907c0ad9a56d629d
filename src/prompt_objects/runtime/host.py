"""`Host`: the parts of an environment that all its runs in one process share."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from pydantic import TypeAdapter

from prompt_objects.capabilities.mcp.servers import McpServers
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Manifest
from prompt_objects.core.errors import InvalidInput, StorageError
from prompt_objects.environment.location import Location, storable_workdir
from prompt_objects.journal.claims import Claims
from prompt_objects.journal.store import Journal
from prompt_objects.journal.transaction import StaleWriter, Transaction
from prompt_objects.runtime.definitions import LiveDefinitions
from prompt_objects.runtime.limits.permits import Permits
from prompt_objects.runtime.model_choice import ModelChooser
from prompt_objects.runtime.process.origin import claim_journal
from prompt_objects.runtime.process.presence import Presence
from prompt_objects.runtime.process.tasks import BackgroundTasks
from prompt_objects.runtime.secrets import Secrets


class RegistrySource(Protocol):
    def __call__(self, max_age: float = ...) -> Registry: ...


@dataclass(frozen=True, eq=False)
class Host:
    """Frozen. `app/wiring.py` builds it, and the case runner copies it with other parts."""

    location: Location
    clock: Callable[[], float]
    definitions: LiveDefinitions
    registry: RegistrySource
    secrets: Callable[[], Secrets]
    models: ModelChooser
    mcp: McpServers
    permits: Permits
    presence: Presence
    server_ports: Callable[[], frozenset[int]]
    open_journal: Callable[[], Journal]
    fixed_workdir: Path | None
    default_workdir: Path
    tasks: BackgroundTasks = field(init=False, default_factory=BackgroundTasks)
    output_types: dict[str, TypeAdapter[Any]] = field(init=False, default_factory=dict)
    """The Python types that this process's callers expect of live runs, by run id."""

    @cached_property
    def journal(self) -> Journal:
        with self._storage_errors():
            return self.open_journal()

    @property
    def manifest(self) -> Manifest:
        return self.registry().definitions.manifest

    def open(self) -> None:
        """Become a process that may own trees."""
        self.journal.log.cursor()  # An unreadable journal fails here, before others can see us.
        with self._storage_errors():
            if not self.location.cluster:  # There, a copy has been given a schema of its own.
                claim_journal(self.location, self.journal, self.clock())
            self.presence.register()

    async def close(self) -> None:
        await self.tasks.cancel()
        await self.journal.aclose()
        self.presence.unregister()

    def check_owner(self, tx: Transaction, tree_id: str) -> None:
        """Refuse a write by a slow process whose tree the cluster has given to another."""
        if self.location.cluster and tx.ledger.owner(tree_id) != self.presence.id:
            raise StaleWriter

    def is_served(self, late: float = 0) -> bool:
        """Whether any process runs timers and schedules, when one of them is this late."""
        if any(each.runs_background for each in (self.presence.info, *self.presence.processes())):
            return True
        if not (cluster := self.location.cluster):
            return False
        # A leader on another machine leaves its name behind, so only lateness shows that it went.
        with self.journal.database.connect() as connection:
            return bool(Claims(connection).leader()) and late < 2 * cluster.failover

    def scrub(self, text: str) -> str:
        return text and self.secrets().scrub(text)

    def workdir(self, given: str | Path | None = None) -> Path:
        if given:
            return existing_folder(given)
        if not self.fixed_workdir and (configured := self.manifest.workdir):
            folder = self.location.configured_workdir(configured)
            return existing_folder(folder, "`workdir` in manifest.yml")
        return self.fixed_workdir or storable_workdir(self.default_workdir)

    @contextmanager
    def _storage_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(
                f"Cannot write in {self.location.state}: {error.strerror}. "
                "Check that the folder is writable and the disk is not full."
            ) from None


def existing_folder(path: str | Path, setting: str = "`workdir`") -> Path:
    expanded = os.path.expanduser(path)  # noqa: PTH111 (Path's own raises for an unknown user)
    if not os.path.isdir(expanded):  # noqa: PTH112
        raise InvalidInput(f"The working directory {path} is not a folder. Check {setting}.")
    return storable_workdir(Path(expanded).resolve(), setting)
