"""One undo or redo of a tree. The plan is stored before any file is written.

So after a crash, the next undo or redo of that tree first finishes the one that was cut off.
"""

import os
from collections.abc import Callable, Mapping, Sequence

from prompt_objects.core.errors import NotFound, suggest
from prompt_objects.core.text import storable
from prompt_objects.features.checkpoints.diffs import listed, shown_path
from prompt_objects.features.checkpoints.planning import Obstacle, Plan, Planner
from prompt_objects.features.checkpoints.restoring import restore
from prompt_objects.features.checkpoints.store import StepKind
from prompt_objects.features.checkpoints.tracking import Tracker
from prompt_objects.features.checkpoints.versions import Step, ancestors, is_within
from prompt_objects.features.checkpoints.views import FileOutcome


class Undoing:
    """An undo takes back the tree's steps that still stand, and a redo takes back the undo's."""

    def __init__(self, tracker: Tracker, tree: str, redo: bool) -> None:
        self._tracker, self._records, self._tree, self._redo = tracker, tracker.records, tree, redo
        self._changes = self._records.steps(tree, "changes")

    def run(self, planner: Planner, paths: Sequence[str], dry_run: bool) -> Plan:
        chosen, kind = self._chosen(paths), self._kind(self._redo)
        resumed = {}
        if not dry_run:
            self._finish(self._kind(not self._redo))
            resumed = self._finish(kind).writes
        undone = self._records.steps(self._tree, "undone")
        lapsed = set() if self._redo else self._lapsed(undone, chosen)
        standing = {p: own for p, own in self._changes.items() if p not in undone or p in lapsed}
        steps = undone if self._redo else standing
        plan = planner.plan({path: own for path, own in steps.items() if path in chosen})
        if dry_run:
            return plan
        for each in list(self._tracker.watchers):
            if each.watch.tree == self._tree:  # What its processes do from here on is not noted.
                self._tracker.end(each.watch)
        for path in lapsed:
            self._records.drop_step(self._tree, "undone", path)
        for path, step in plan.writes.items():
            self._records.add_step(self._tree, kind, path, step)
        self._records.commit()
        done = self._finish(kind)
        return Plan(resumed | done.writes, plan.merged, plan.obstacles | done.obstacles)

    def outcomes(self, plan: Plan, scrub: Callable[[str], str]) -> list[FileOutcome]:
        found = []
        for path in listed(self._changes):
            name = scrub(shown_path(path, self._changes[path]))
            if obstacle := plan.obstacles.get(path):
                reason, forceable = scrub(obstacle.reason), obstacle.forceable and not self._redo
                found.append(
                    FileOutcome(path=name, outcome="conflict", reason=reason, forceable=forceable)
                )
            elif step := plan.writes.get(path):
                kept = "merged" if path in plan.merged else "restored"
                found.append(FileOutcome(path=name, outcome=kept if step.after else "removed"))
        return found

    @staticmethod
    def _kind(redo: bool) -> StepKind:
        return "redoing" if redo else "undoing"

    def _chosen(self, paths: Sequence[str]) -> set[str]:
        """The changed paths within those given, and the folders that lead to them."""
        chosen = set() if paths else set(self._changes)
        for given in paths:
            top = os.path.relpath(self._tracker.workdir / given, self._tracker.workdir)
            if not (
                within := {each for each in self._changes if top == "." or is_within(each, top)}
            ):
                hint = suggest(top, map(storable, listed(self._changes)[:2000]))
                raise NotFound(f"The run did not change {given[:200]!r}. {hint}")
            chosen |= within | {*ancestors(top)}
        return chosen

    def _lapsed(self, undone: Mapping[str, Sequence[Step]], chosen: set[str]) -> set[str]:
        """Paths in which the change may be back, as by a checkout or the undo of a later tree.

        Either the undo found nothing to write there, or what it overwrote is there again.
        """
        steps = {path: own[-1] for path, own in undone.items() if path in chosen}
        now = self._tracker.look(steps.keys())
        return {
            path
            for path, (before, after, _) in steps.items()
            if now.get(path) != after and before in (after, now.get(path))
        }

    def _finish(self, kind: StepKind) -> Plan:
        writes = {path: own[-1] for path, own in self._records.steps(self._tree, kind).items()}
        failures = restore(self._tracker, writes) if writes else {}
        for path, step in writes.items():
            self._records.drop_step(self._tree, kind, path)
            if path in failures:
                continue
            if kind == "undoing":
                self._records.add_step(self._tree, "undone", path, step)
            else:
                self._records.drop_step(self._tree, "undone", path)
        self._records.commit()
        done = {path: step for path, step in writes.items() if path not in failures}
        return Plan(done, obstacles={path: Obstacle(why) for path, why in failures.items()})
