"""Keeping the store's picture of a working directory true, and noting whose each difference is.

The picture is brought up to date before a watch begins, and again before it ends. So what changes
between two calls of a tree, as by a person, is never taken for the tree's.
"""

import json
import os
import shutil
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from prompt_objects.core.errors import TooLarge
from prompt_objects.environment.closed import ClosedPaths
from prompt_objects.environment.home import Home
from prompt_objects.features.checkpoints import versions
from prompt_objects.features.checkpoints.commits import head_of
from prompt_objects.features.checkpoints.scanning import Scan, Seen
from prompt_objects.features.checkpoints.store import Records, Store
from prompt_objects.features.checkpoints.versions import Step, Version, ancestors
from prompt_objects.features.checkpoints.watches import Watch, Watcher, blame
from prompt_objects.journal.store import Journal


class Tracker:
    """One working directory, while the store is open."""

    def __init__(
        self, store: Store, records: Records, journal: Journal, workdir: Path, closed: ClosedPaths
    ) -> None:
        self.records, self.workdir, self.closed, self.home = records, workdir, closed, Home()
        self._locks, self._id = store.folder, records.workdir(workdir)[0]
        stored = (Watch(*json.loads(each)) for each in records.watches(self._id))
        self.watchers = [Watcher(each, store.folder, journal, time.time()) for each in stored]
        self.has_news = False

    def settle(self) -> None:
        """End the watches of calls that crashed, and of processes that have ended."""
        for each in [each for each in self.watchers if each.is_over]:
            self.end(each.watch)

    def begin(self, watch: Watch) -> None:
        self.records.save_watch(watch.id, self._id, watch.tree, json.dumps(watch))

    def end(self, watch: Watch) -> None:
        self.catch_up(watch)
        if watch.paths is None and (head := head_of(self.workdir)) != watch.head:
            self.records.note_heads(watch.tree, watch.head, head)
        self.records.drop_watch(watch.id)
        (self._locks / watch.id).unlink(missing_ok=True)
        self.watchers = [each for each in self.watchers if each.watch.id != watch.id]

    def catch_up(self, watch: Watch) -> None:
        try:
            self.look(watch.paths, watch.deep)
        except TooLarge as error:  # What was there before can still be put back.
            self.records.note_gap(watch.tree, f"{error}, so new files were not noted")
            self.look(watch.paths, watch.deep, only_known=True)

    def look(
        self,
        paths: Collection[str] | None,
        deep: bool = False,
        *,
        only_known: bool = False,
        is_ours: bool = False,
    ) -> dict[str, Version]:
        """Look at these paths, and give what is there, or else look everywhere.

        With `is_ours`, no tree made the changes.
        """
        began, known = time.time(), self.records.seen(self._id, paths, deep)
        scan = Scan(self.workdir, self.closed, known, only_known)
        if paths is None:
            touched = scan.everything(self.records.stamps(self._id))
            known |= self.records.seen(self._id, touched, deep=False)
        else:
            scan.only(paths, deep)
        if not (only_known or is_ours):
            self._check_room(scan.unread.values())
        found = scan.found
        for path, status in scan.unread.items():
            version, data = versions.read(self.workdir, path)
            if version:
                found[path] = Seen(version.text, scan.stamp(status))
                is_new = path not in known or known[path].version != version
                if is_new and not (version.unkept or version.is_folder):
                    self.records.keep(data, self._mark_of(status))
        changed: dict[str, Seen | None] = {p: s for p, s in found.items() if known.get(p) != s}
        changed |= {p: None for p in known.keys() - found.keys() if not _is_hidden(p, found)}
        if self.watchers and not is_ours:
            self._attribute(known, changed)
        self.records.save_seen(self._id, changed, began if paths is None else None)
        return {path: seen.version for path, seen in found.items()} if paths else {}

    def _check_room(self, files: Iterable[os.stat_result]) -> None:
        """Filling the disk, even for a moment, would fail the journal's writes and so the run."""
        size = sum(each.st_size for each in files if each.st_size <= versions.MAX_FILE_BYTES)
        if size > shutil.disk_usage(self._locks).free // 2:
            raise TooLarge("the disk has too little room for a copy of the files")

    def _attribute(self, known: dict[str, Seen], changed: dict[str, Seen | None]) -> None:
        scanned_at = self.records.workdir(self.workdir)[1]
        for path, seen in changed.items():
            step = Step(known[path].version if path in known else None, seen and seen.version)
            if step.before == step.after:
                continue
            latest = self._changed_at(path)
            # The time of a folder, or of a deletion, is only that of the last change in the folder.
            earliest = latest if step.after and not step.after.is_folder else scanned_at
            watchers = [each for each in self.watchers if each.covers(path, step, earliest)]
            if _is_hidden(path, known):  # Only a call that named it has looked at it before.
                watchers = [
                    each
                    for each in watchers
                    if any(_is_hidden(named, known) for named in each.watch.paths or ())
                ]
            for tree, doubt in blame(watchers, earliest, latest).items():
                self.records.add_step(tree, "changes", path, step._replace(doubt=doubt))
                self.has_news = True

    def _changed_at(self, path: str) -> float:
        for each in (path, *ancestors(path), ""):
            with suppress(OSError):
                return os.lstat(self.workdir / each).st_ctime
        return time.time()

    def _mark_of(self, status: os.stat_result) -> bytes | None:
        try:
            return self.home.mark_record(status).read_bytes()
        except OSError:
            return None


def _is_hidden(path: str, seen: dict[str, Seen]) -> bool:
    """Whether it is in a folder that scans do not enter."""
    above = (seen[each].version for each in ancestors(path) if each in seen)
    return any(each.is_folder and each.unkept for each in above)
