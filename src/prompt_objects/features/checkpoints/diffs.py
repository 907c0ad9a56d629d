"""A tree's changes as a person reads them: masked, and cut to a size that a page can hold."""

import stat
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from prompt_objects.core.decoding import BOM, encoding_of
from prompt_objects.environment.files import changed_lines
from prompt_objects.features.checkpoints.store import Records
from prompt_objects.features.checkpoints.versions import (
    Step,
    Version,
    ancestors,
    is_cache,
    is_folder,
)
from prompt_objects.features.checkpoints.views import FileChange

MAX_FILE_DIFF = 50_000
MAX_TREE_DIFF = 500_000
_LARGEST_COMPARED = 2_000_000
# Comparing takes about as long as the lines that differ times all the lines.
_MOST_COMPARISONS = 20_000_000
_SECONDS = 5


def listed(changes: Mapping[str, Sequence[Step]]) -> list[str]:
    """Without caches, and without folders that only came or went with what is in them."""
    parents = {folder for path in changes for folder in ancestors(path)}

    def is_implied(path: str) -> bool:
        ends = [each for each in (changes[path][0].before, changes[path][-1].after) if each]
        is_plain = all(each.is_folder and not each.unkept for each in ends)
        return path in parents and len(ends) < 2 and is_plain

    return [path for path in changes if not (is_cache(path) or is_implied(path))]


def shown_path(path: str, steps: Sequence[Step]) -> str:
    return f"{path}/" if is_folder(steps[-1].after or steps[0].before) else path


class Differ:
    """Describes one file after another, until the room or the time for diffs is used up."""

    def __init__(self, records: Records, scrub: Callable[[str], str]) -> None:
        self._records, self._scrub = records, scrub
        self._room, self._deadline = MAX_TREE_DIFF, time.monotonic() + _SECONDS

    def describe(self, path: str, steps: Sequence[Step], undone: bool) -> FileChange:
        """There are several steps if someone else changed the file in between."""
        lines, notes = [], []
        for step in steps:
            notes += _notes(step)
            compared = self._compare(step)
            if isinstance(compared, str):
                notes.append(compared)
            else:
                lines += compared
        diff, limit = "\n".join(lines), min(MAX_FILE_DIFF, self._room)
        if len(diff) > limit:
            diff = diff[:limit].rpartition("\n")[0]
            notes.append(f"The diff is cut at {limit:,} characters.")
        self._room -= min(len(diff) + 1, self._room)
        first, last = steps[0].before, steps[-1].after
        return FileChange(
            path=self._scrub(shown_path(path, steps)),
            change="deleted" if not last else "modified" if first else "added",
            added=sum(line.startswith("+") for line in lines),
            removed=sum(line.startswith("-") for line in lines),
            diff=diff,
            note=" ".join(dict.fromkeys(notes)),
            undone=undone,
        )

    def _compare(self, step: Step) -> list[str] | str:
        """The lines of the diff, or why there are none."""
        sides = [each if each and not each.is_folder else None for each in step[:2]]
        if any(each and each.unkept for each in sides):
            return []
        if len({each and each.blob for each in sides}) == 1:
            return []
        sizes = [self._records.size(each) if each else 0 for each in sides]
        size = " to ".join(f"{n:,}" for n, each in zip(sizes, sides, strict=True) if each)
        if max(sizes) > _LARGEST_COMPARED:
            return f"Too large to compare: {size} bytes."
        if self._room < 200 or time.monotonic() > self._deadline:
            return "Not compared, as the run's diff is too long."
        contents = [self._records.data(each) if each else b"" for each in sides]
        if not (texts := _texts(*contents)):
            return f"Binary: {size} bytes."
        old, new = (self._scrub(each.removeprefix(BOM)) for each in texts)
        before, after = Counter(old.split("\n")), Counter(new.split("\n"))
        differing = min((before - after).total(), (after - before).total())
        if min(differing, (before & after).total()) * after.total() > _MOST_COMPARISONS:
            return f"Too many lines differ to compare: {size} bytes."
        if not (lines := changed_lines(old, new)) and all(sides):
            return "Only line endings, the encoding or a masked secret changed."
        return lines


def _texts(old: bytes, new: bytes) -> tuple[str, str] | None:
    """None if either is binary."""
    if not ((first := encoding_of(old)) and (second := encoding_of(new))):
        return None
    if not (first.startswith("utf") or second.startswith("utf")):
        second = first  # Both are guesses, and two would make untouched lines differ.
    texts = old.decode(first, "backslashreplace"), new.decode(second, "backslashreplace")
    return None if any("\0" in each for each in texts) else texts


def _notes(step: Step) -> list[str]:
    before, after, doubt = step
    notes = [f"It may be someone else's change: {doubt}."] if doubt else []
    if before and after and _kind(before) != _kind(after):
        notes.append(f"It was a {_kind(before)}, and became a {_kind(after)}.")
    elif before and after and before.mode != after.mode:
        modes = (f"{stat.S_IMODE(each.mode):o}" for each in (before, after))
        notes.append("Its mode went from {} to {}.".format(*modes))
    elif (either := after or before) and _kind(either) == "link":
        notes.append("A symbolic link.")
    return notes + [f"No copy is kept: it {v.unkept}." for v in (before, after) if v and v.unkept]


def _kind(version: Version) -> str:
    return "folder" if version.is_folder else "file" if version.is_file else "link"
