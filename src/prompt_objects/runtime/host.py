"""What all the runs of one environment share within one process."""

import asyncio
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from pydantic import TypeAdapter

from prompt_objects.app.journals import open_journal
from prompt_objects.app.problems import model_problems
from prompt_objects.capabilities.mcp.servers import McpServers
from prompt_objects.capabilities.registry import Registry, registry_for
from prompt_objects.core.capability import Capability
from prompt_objects.core.context import Boundaries
from prompt_objects.core.definitions import Definitions, Limits, Problem, PromptObject
from prompt_objects.core.errors import (
    InvalidInput,
    LimitReached,
    NoModel,
    PromptObjectsError,
    StorageError,
)
from prompt_objects.core.events import TreeSettings
from prompt_objects.core.model import Model
from prompt_objects.core.model_settings import ModelSettings
from prompt_objects.core.primitive import Primitive
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.core.text import storable
from prompt_objects.environment.formats.agent_files import MODELS as CLAUDE_MODELS
from prompt_objects.environment.home import Home
from prompt_objects.environment.layout import MANIFEST
from prompt_objects.environment.loading.loader import Library
from prompt_objects.environment.location import Location
from prompt_objects.journal.store import Journal
from prompt_objects.journal.transaction import StaleWriter, Transaction
from prompt_objects.models.pool import Models
from prompt_objects.runtime.limits.budget import daily_overrun
from prompt_objects.runtime.limits.locks import Resources
from prompt_objects.runtime.limits.permits import Permits
from prompt_objects.runtime.overlay import Visit
from prompt_objects.runtime.process.presence import Notice, Presence, listening_ports
from prompt_objects.runtime.secrets import Secrecy

if TYPE_CHECKING:
    from pydantic_ai.models import Model as LibraryModel

log = logging.getLogger("prompt_objects")

# A name, or an instance from pydantic-ai, which is too slow to import for its type alone.
GivenModel: TypeAlias = "str | LibraryModel | None"

# A run in progress sees an edit to a file at most this late. A new message always sees it.
RESCAN_SECONDS = 0.25


class Host:
    def __init__(
        self,
        home: Home,
        location: Location,
        *,
        model: GivenModel,
        workdir: str | Path | None,
        primitives: Sequence[Primitive],
        clock: Callable[[], float],
    ) -> None:
        self.home, self.location, self.clock = home, location, clock
        self._workdir = workdir and _folder(workdir)
        self.default_workdir = Path.cwd()
        self.library = Library(location)
        self._given = {each.name: each for each in primitives}
        self.visit = Visit()
        self._registry: tuple[Definitions, Visit, Registry] | None = None
        self.models = Models(
            home.variables, providers=lambda: self.registry().definitions.manifest.providers
        )
        override = model or os.environ.get("PROMPT_OBJECTS_MODEL", "").strip()
        self.model_override = self.models.id_of(override) if override else None
        self._model_problems: tuple[tuple[Registry, str | None], list[Problem]] | None = None
        self.mcp = McpServers(
            lambda: self.registry().definitions.manifest.mcp_servers,
            lambda: home.variables().over(location.secrets()),
            self.scrub,
            location.root,
            location.state / "mcp",
        )
        self.presence = Presence(location.state)
        self.port: int | None = None
        # Whether this process serves the API with no token, on ports that it was not told.
        self.is_mounted_openly = False
        self.runs_background = False
        self.draining = False
        self.resources = Resources(location.state)
        self.workers = Permits(lambda: self.limits.workers)
        self.providers: dict[str, Permits] = defaultdict(
            lambda: Permits(lambda: self.limits.provider_calls)
        )
        # Runs that were in flight at several crashes go one at a time, to find the one at fault.
        self.quarantine = asyncio.Lock()
        self.stored_blobs: set[str] = set()
        # The types that this process's callers expect of live runs, by run id.
        self.output_types: dict[str, TypeAdapter[Any]] = {}
        self._chores: set[asyncio.Task[None]] = set()

    @cached_property
    def journal(self) -> Journal:
        with self._explained():
            return open_journal(self.location, self.clock)

    def open(self) -> None:
        """Become a process that may own trees."""
        self.draining = False
        self.journal.log.cursor()  # fails here, before we show ourselves, if it cannot be read
        with self._explained():
            self.presence.arrive()

    async def end_chores(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)

    async def close(self) -> None:
        await self.end_chores()
        await self.mcp.aclose()
        await self.models.aclose()
        await self.journal.aclose()
        self.presence.leave()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(
                f"Cannot write in {self.location.state}: {error.strerror}. "
                "Check that the folder is writable and the disk is not full."
            ) from None

    def registry(self, max_age: float = RESCAN_SECONDS) -> Registry:
        definitions = self.library.current(max_age)
        known, visit = self._registry, self.visit
        if not known or known[0] is not definitions or known[1] is not visit:
            known = self._registry = (definitions, visit, self.registry_of(visit.over(definitions)))
        return known[2]

    def registry_of(self, definitions: Definitions) -> Registry:
        """With the primitives that were given in code."""
        if self._given:
            definitions = replace(definitions, primitives={**definitions.primitives, **self._given})
        return registry_for(definitions)

    @property
    def limits(self) -> Limits:
        return self.registry().definitions.manifest.limits

    async def capability(self, po: PromptObject, name: str, workspace_id: str) -> Capability:
        """What answers a call. Under test, that depends on the workspace's case."""
        return await self.mcp.resolve(self.registry().require(po, name))

    def shared_budget(self, settings: TreeSettings) -> Callable[[Transaction], LimitReached | None]:
        """Tells, within a write, whether a budget that this tree shares with others is spent."""
        if settings.attended:
            return lambda _: None
        limits = self.limits
        return lambda tx: daily_overrun(tx.ledger.daily_spend(tx.now), limits)

    def provider_share(self, provider: str, tree_id: str) -> AbstractAsyncContextManager[None]:
        """One of the calls that a whole cluster may have in flight with a provider."""
        return self.resources.share(provider, lambda: self.limits.provider_calls, tree_id)

    def check_owner(self, tx: Transaction, tree_id: str) -> None:
        """A cluster can take a tree from a process that is only slow, and goes on later."""
        if self.location.cluster and tx.ledger.owner(tree_id) != self.presence.id:
            raise StaleWriter

    def secrecy(self) -> Secrecy:
        definitions = self.registry().definitions
        in_use = self.models.secrets_in_use | _credentials_named(definitions, self.model_override)
        return Secrecy(self.home, self.location, definitions.manifest, in_use)

    def scrub(self, text: str) -> str:
        """As it may be stored or sent. Scrub before you cut: part of a secret is not found."""
        return self.secrecy().mask(storable(text))

    def boundaries(self, workdir: Path) -> Boundaries:
        secrecy = self.secrecy()
        return Boundaries(
            workdir=workdir,
            protected=self.location.protected,
            plain_folder=self.location.root if self.location.plain else None,
            case_folders=tuple(each.resolve() for each in self.location.tests),
            allow_hosts=self.registry().definitions.manifest.allow_hosts,
            own_ports=self._own_ports(),
            secrets=secrecy.usable,
            withheld=secrecy.withheld,
        )

    def _own_ports(self) -> frozenset[int]:
        notices = self.presence.notices()
        ports = {each.port for each in notices if each.port}
        mounting = {each.pid for each in notices if each.is_mounted_openly}
        for pid in mounting | ({os.getpid()} if self.is_mounted_openly else set()):
            ports |= listening_ports(pid)
        return frozenset(ports)

    def workdir(self, given: str | Path | None = None) -> Path:
        if given:
            return _folder(given)
        if self._workdir:
            return self._workdir
        if configured := self.registry().definitions.manifest.workdir:
            folder = self.location.root / os.path.expanduser(configured)  # noqa: PTH111
            return _folder(folder, "`workdir` in manifest.yml")
        return self.default_workdir

    def problems(self, max_age: float = RESCAN_SECONDS) -> list[Problem]:
        """Those of the files and the models, and a missing working directory."""
        registry, saved = self.registry(max_age), self.home.saved_model
        if not self._model_problems or self._model_problems[0] != (registry, saved):
            # With no model named, a key chooses one. Ollama, which would have to be asked, is free.
            default = saved or self.models.chosen_by_key()
            found = model_problems(registry.definitions, self.models, self.model_override, default)
            self._model_problems = ((registry, saved), found)
        problems = [*registry.problems, *self._model_problems[1]]
        try:
            self.workdir()
        except InvalidInput as error:
            problems.append(Problem(path=MANIFEST, line=None, severity="error", message=str(error)))
        return problems

    async def model_for(self, po: PromptObject | None, override: str | None = None) -> Model:
        return await self.models.get(await self.choose_model(po, override))

    async def choose_model(self, po: PromptObject | None, override: str | None = None) -> str:
        spec = (
            override
            or self.model_override
            or (po and self._own_model(po))
            or self.registry().definitions.manifest.model
            or self.home.saved_model
            or await self.models.detect()
        )
        if not spec:
            raise NoModel(
                "No model is set up. Run `prompt_objects setup`, set a provider's key such as "
                "ANTHROPIC_API_KEY, or pass --model provider:model."
            )
        return self.models.id_of(spec)

    def fallbacks(self, po: PromptObject) -> list[str]:
        """A name that is wrong is left out here, and listed among the problems."""
        found = []
        for spec in self.registry().definitions.manifest.fallback_models_for(po):
            with suppress(InvalidInput):
                found.append(self.models.id_of(spec))
        return found

    def model_settings(self, po: PromptObject | None) -> ModelSettings:
        return self.registry().definitions.manifest.model_settings_for(po)

    def _own_model(self, po: PromptObject) -> str | None:
        if po.model not in CLAUDE_MODELS:
            return po.model
        has_key = PROVIDERS["anthropic"].key(self.home.variables())
        return CLAUDE_MODELS[po.model] if has_key else None

    def publish(self) -> None:
        pools = {"workers": self.workers, **self.providers}
        notice = Notice(
            pid=os.getpid(),
            port=self.port,
            is_mounted_openly=self.is_mounted_openly,
            runs_background=self.runs_background,
            permits={name: pool.use for name, pool in pools.items()},
        )
        self.presence.publish(notice)

    def do_chore(self, work: Coroutine[Any, Any, object]) -> None:
        """Run something that nobody waits for."""

        async def logged() -> None:
            try:
                await work
            except StaleWriter:
                pass  # the tree is another process's now
            except PromptObjectsError as error:
                log.error("%s", error)

        task = asyncio.create_task(logged())
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)


@lru_cache(maxsize=8)
def _credentials_named(definitions: Definitions, override: str | None) -> set[str]:
    """Of the providers that the files name, even if no run has used them yet."""
    specs = [override, definitions.manifest.model, *definitions.manifest.fallback_models]
    for po in definitions.objects.values():
        specs += [po.model, *(po.fallback_models or ())]
    names = {spec.partition(":")[0].strip().lower() for spec in specs if spec}
    return {variable for name in names & PROVIDERS.keys() for variable in PROVIDERS[name].secrets}


def _folder(path: str | Path, setting: str = "`workdir`") -> Path:
    expanded = os.path.expanduser(path)  # noqa: PTH111 (Path's own raises for an unknown user)
    if not os.path.isdir(expanded):  # noqa: PTH112
        raise InvalidInput(f"The working directory {path} is not a folder. Check {setting}.")
    return Path(expanded).resolve()
