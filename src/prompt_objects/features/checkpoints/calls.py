"""The checkpoints around a call: which calls get them, and when a person must be asked instead."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from prompt_objects.capabilities.flows import COMMANDS
from prompt_objects.capabilities.mcp.reference import McpReference
from prompt_objects.capabilities.policy import is_allowed
from prompt_objects.capabilities.stdlib.paths import locate
from prompt_objects.core.errors import Denied, PromptObjectsError, TooLarge, explain, log
from prompt_objects.core.text import storable
from prompt_objects.features.checkpoints.commits import head_of
from prompt_objects.features.checkpoints.store import Store
from prompt_objects.features.checkpoints.tracking import Tracker
from prompt_objects.features.checkpoints.versions import Version, is_within
from prompt_objects.features.checkpoints.watches import HEARTBEAT_SECONDS, Watch, hold
from prompt_objects.journal.store import Journal
from prompt_objects.runtime.loop.hooks import StartingCall
from prompt_objects.runtime.process.blocking import in_own_thread

# The parameters that name what a file primitive changes. It may destroy what is at the last.
_FILE_PRIMITIVES = {
    **dict.fromkeys(("write_file", "edit_file", "download_file", "delete_file"), ("path",)),
    "move_file": ("source", "destination"),
}
_TAKE_LINKS_AS_SUCH = ("delete_file", "move_file")
_SEE_PROCESSES_END = ("read_process", "stop_process")
_TOO_LARGE_FOR_SECONDS = 30


class CallWatcher:
    """The hook that the kernel holds around each call. No failure of it fails a call."""

    def __init__(self, store: Store, journal: Journal) -> None:
        self._store, self._journal = store, journal
        # Finding that out takes a moment, which not every command there should cost.
        self._too_large: dict[Path, tuple[float, str]] = {}

    @asynccontextmanager
    async def __call__(self, call: StartingCall) -> AsyncIterator[str | None]:
        if not _may_write(call):
            yield None
            return
        bracket = _Bracket(self._store, self._journal, call, self._too_large)
        opening = in_own_thread(bracket.open)
        beating = asyncio.create_task(bracket.beat())

        async def close() -> None:
            try:
                await asyncio.wait([opening])
                await in_own_thread(bracket.close)
            finally:
                beating.cancel()
                bracket.release()

        try:
            why = await asyncio.shield(opening)
            yield f"This could not be undone: {why}." if why and _asks(call) else None
        finally:
            await asyncio.shield(close())


def _may_write(call: StartingCall) -> bool:
    ctx, name = call.ctx, call.capability.tool.name
    kind = ctx.registry.kind(name)
    if kind == "stdlib":
        return name in _FILE_PRIMITIVES or name in (*COMMANDS, *_SEE_PROCESSES_END)
    if kind not in ("custom", "mcp") or call.capability.policy.repeatable:
        return False
    found, servers = ctx.registry.find(name), ctx.definitions.manifest.mcp_servers
    if isinstance(found, McpReference) and servers[found.server].url:
        return False
    # Most of these never touch a file, so only an object that works on files pays for a look.
    return not ctx.registry.held(ctx.caller).keys().isdisjoint([*_FILE_PRIMITIVES, *COMMANDS])


def _asks(call: StartingCall) -> bool:
    ctx = call.ctx
    return (
        ctx.definitions.manifest.commands == "sandbox"
        and ctx.registry.kind(call.capability.tool.name) == "stdlib"
        and not is_allowed(ctx.definitions, call.capability, call.arguments)
    )


class _Bracket:
    """The two checkpoints of one call. `open` and `close` block."""

    def __init__(
        self,
        store: Store,
        journal: Journal,
        call: StartingCall,
        too_large: dict[Path, tuple[float, str]],
    ) -> None:
        self._store, self._journal, self._call, self._too_large = store, journal, call, too_large
        self._ctx, self._workdir = call.ctx, call.ctx.workdir
        self._name = call.capability.tool.name
        self._is_built_in = call.ctx.registry.kind(self._name) == "stdlib"
        self._only_looks = self._is_built_in and self._name in _SEE_PROCESSES_END
        self._watch: Watch | None = None
        self._lock: int | None = None
        self._gap, self._processes = "", set[str]()

    def open(self) -> str | None:
        """Says why what the call may destroy could not be put back."""
        if self._only_looks:
            return None
        try:
            paths = self._paths()
        except PromptObjectsError:  # The call will refuse that path too.
            return None
        try:
            found = self._begin(paths)
        except Exception as error:
            self._gap = storable(explain(error).rstrip("."))
            is_at_risk = paths is None or (
                self._replaces() and os.path.lexists(self._workdir / paths[-1])
            )
            return f"no checkpoint could be taken ({self._gap})" if is_at_risk else None
        if paths and self._replaces():
            for path, version in found.items():
                if version.unkept and is_within(path, paths[-1]):
                    return f"{storable(path)} {version.unkept}, so no checkpoint keeps it"
        return None

    async def beat(self) -> None:
        """After a crash, this shows until when the call was running."""
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            if self._lock is not None:
                with suppress(OSError):
                    os.utime(self._lock)

    def close(self) -> None:
        if not (self._watch or self._gap or (self._only_looks and self._store.exists())):
            return
        try:
            with self._tracker() as tracker:
                if self._gap:
                    self._use_tree(tracker)
                    tracker.records.note_gap(self._call.tree_id, self._gap)
                if watch := self._watch:
                    tracker.end(watch)
                    if spawned := tuple(self._spawned() - self._processes):
                        head = head_of(self._workdir)
                        tracker.begin(watch._replace(processes=spawned, head=head))
        except Exception as error:
            if self._watch:
                log.warning("What %s changed is not noted yet. %s", self._name, explain(error))

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _paths(self) -> tuple[str, ...] | None:
        if not (self._is_built_in and (names := _FILE_PRIMITIVES.get(self._name))):
            return None
        follow = self._name not in _TAKE_LINKS_AS_SUCH
        real = [locate(self._ctx, self._call.arguments[each], follow=follow) for each in names]
        if self._workdir in real:
            raise Denied
        return tuple(str(each.relative_to(self._workdir)) for each in real)

    def _replaces(self) -> bool:
        return bool(self._call.arguments.get("overwrite", True))

    def _begin(self, paths: tuple[str, ...] | None) -> dict[str, Version]:
        until, why = self._too_large.get(self._workdir, (0, ""))
        if paths is None and time.monotonic() < until:
            raise TooLarge(why)
        deep = self._name == "move_file" or bool(self._call.arguments.get("recursive"))
        head = "" if paths else head_of(self._workdir)
        watch = Watch(id=uuid4().hex, tree=self._call.tree_id, paths=paths, deep=deep, head=head)
        try:
            with self._tracker() as tracker:
                found = tracker.look(paths, deep)
                self._use_tree(tracker)
                self._lock = hold(self._store.folder / watch.id)
                self._processes = self._spawned()
                tracker.begin(watch)
        except TooLarge as error:
            if paths is None:
                until = time.monotonic() + _TOO_LARGE_FOR_SECONDS
                self._too_large[self._workdir] = (until, str(error))
            raise
        self._watch = watch
        return found

    def _spawned(self) -> set[str]:
        is_spawning = self._name == "spawn_process"
        return {*map(str, self._ctx.scratch.glob("processes/*"))} if is_spawning else set()

    def _use_tree(self, tracker: Tracker) -> None:
        tree = self._call.tree_id
        tracker.records.use_tree(tree, self._workdir, self._journal.read.run(tree).thread_id)

    @contextmanager
    def _tracker(self) -> Iterator[Tracker]:
        closed = self._ctx.files.closed
        with self._store.open() as records:
            tracker = Tracker(self._store, records, self._journal, self._workdir, closed)
            tracker.settle()
            records.commit()
            yield tracker
        if tracker.has_news:
            self._store.announce()
