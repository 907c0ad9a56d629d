"""Deciding what an undo or a redo would write. It changes no file."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from prompt_objects.core import nofollow
from prompt_objects.environment.merge import merge
from prompt_objects.environment.runnable import RunnablePaths
from prompt_objects.features.checkpoints.tracking import Tracker
from prompt_objects.features.checkpoints.versions import (
    Step,
    Version,
    ancestors,
    is_cache,
    is_folder,
)


class Obstacle(Exception):
    """Why a path is left as it is."""

    def __init__(self, reason: str, forceable: bool = False) -> None:
        self.reason, self.forceable = reason, forceable


@dataclass
class Plan:
    writes: dict[str, Step] = field(default_factory=dict)
    merged: set[str] = field(default_factory=set)
    obstacles: dict[str, Obstacle] = field(default_factory=dict)


class Planner:
    """Takes steps back, the latest first, from what each path holds now."""

    def __init__(self, tracker: Tracker, runnable: RunnablePaths, force: bool) -> None:
        self._tracker, self._records = tracker, tracker.records
        self._runnable, self._force = runnable, force

    def plan(self, steps: Mapping[str, Sequence[Step]]) -> Plan:
        now, plan = self._tracker.look(steps.keys()), Plan()
        for path, own in steps.items():
            try:
                current = now.get(path)
                wanted = self._wanted(path, current, own)
                if wanted != current:
                    self._check(path, current, wanted)
                if current and current.is_folder and not is_folder(wanted):
                    current = current._replace(unkept="")  # It goes only once it is empty.
                plan.writes[path] = Step(current, wanted)
                if wanted != own[0].before:
                    plan.merged.add(path)
            except Obstacle as obstacle:
                plan.obstacles[path] = obstacle
        for path in sorted(plan.writes, reverse=True):
            self._check_emptied(plan, path)
        for path in sorted(plan.writes):
            self._check_way(plan, path, now)
        return plan

    def _wanted(self, path: str, current: Version | None, steps: Sequence[Step]) -> Version | None:
        force, first = self._force or is_cache(path), steps[0].before
        if current == first:
            return current
        if not force and all(each.doubt for each in steps):
            raise Obstacle(f"It may be someone else's change: {steps[-1].doubt}.", forceable=True)
        try:
            for step in reversed(steps):
                if force or not step.doubt:
                    current = self._without(step, current)
        except Obstacle:
            if not force:
                raise
            return first
        return current

    def _without(self, step: Step, current: Version | None) -> Version | None:
        before, after, _ = step
        if current in (before, after):
            return before
        if before and before.unkept:
            raise _not_kept(before)
        if not current:
            raise Obstacle("It has been deleted since.", forceable=True)
        if before and after and all(each.is_file for each in (before, after, current)):
            mode = before.mode if current.mode == after.mode else current.mode
            if after.blob in (before.blob, current.blob) or current.blob == before.blob:
                kept = current if after.blob == before.blob else before
                return kept._replace(mode=mode)
            if not (after.unkept or current.unkept):
                return Version(mode, self._merged(after, current, before))
        raise Obstacle("It has been changed since.", forceable=not current.unkept)

    def _merged(self, *three: Version) -> str:
        # Latin-1 gives each byte a character, so any encoding and line ending comes through.
        base, mine, theirs = (self._records.data(each).decode("latin-1") for each in three)
        if any("\0" in each for each in (base, mine, theirs)):
            raise Obstacle("It has been changed since, and is not text.", forceable=True)
        merged = merge(base, mine, theirs, join_additions=False)
        if merged.mine != merged.theirs:
            raise Obstacle("The same lines have been changed since.", forceable=True)
        mark = next(filter(None, map(self._records.mark, three[1:])), None)
        return self._records.keep(merged.mine.encode("latin-1"), mark)

    def _check(self, path: str, current: Version | None, wanted: Version | None) -> None:
        if wanted and wanted.unkept:
            raise _not_kept(wanted)
        if current and current.unkept and not current.is_folder:
            raise Obstacle(f"It {current.unkept}, so no copy can be kept. Mend it by hand.")
        full = self._tracker.workdir / path
        if self._tracker.closed.owner_of(full):
            raise Obstacle("It belongs to an environment, so only a person may change it.")
        # A folder alone runs nothing, and Python checks a cache against its source.
        is_harmless = is_folder(current or wanted) and not (current and wanted)
        is_harmless = is_harmless or (is_cache(path) and not wanted)
        if not is_harmless and (why := self._runnable.why(full)):
            raise Obstacle(f"Only a person may change it: {why}.")

    def _check_emptied(self, plan: Plan, path: str) -> None:
        current, wanted, _ = plan.writes[path]
        if is_folder(current) and not is_folder(wanted):
            inner = (plan.writes.get(f"{path}/{n}") for n in _names(self._tracker.workdir / path))
            if not all(step and not step.after for step in inner):
                del plan.writes[path]
                plan.obstacles[path] = Obstacle("It is a folder that holds other files.")

    def _check_way(self, plan: Plan, path: str, now: Mapping[str, Version]) -> None:
        for folder in ancestors(path) if plan.writes[path].after else ():
            there = plan.writes[folder].after if folder in plan.writes else now.get(folder)
            if there and not there.is_folder:
                del plan.writes[path]
                plan.obstacles[path] = Obstacle(f"{folder} is a file or a link now, not a folder.")
                return


def _not_kept(version: Version) -> Obstacle:
    return Obstacle(f"No checkpoint has it, as it {version.unkept}.")


def _names(folder: Path) -> list[str]:
    with suppress(OSError):
        return list(nofollow.listing(folder))
    return []
