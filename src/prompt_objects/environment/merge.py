"""Merging two edits of one text, line by line.

`git merge-file` calls it a conflict when edits only touch, as those of the frontmatter and of the
prompt's first line often do. Here they conflict only if both change the same line.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from prompt_objects.environment.files import changed_lines

# Comparing more lines could take many seconds, so a longer stretch is cut in two. If it has no
# line to cut at, it counts as one change.
_MOST_COMPARED = 3000


class Merged(NamedTuple):
    """Both hold every edit that fits. Where two conflict, each has that of its own side."""

    mine: str
    theirs: str

    @property
    def diff(self) -> str:
        # The added line breaks let a difference in the last one show.
        return "\n".join(changed_lines(f"{self.theirs}\n", f"{self.mine}\n"))


class _Hunk(NamedTuple):
    """The base's lines from `start` to `end` became `lines`."""

    start: int
    end: int
    is_mine: bool
    lines: Sequence[str]


def merge(base: str, mine: str, theirs: str, *, join_additions: bool = True) -> Merged:
    """With `join_additions`, lines that both add in one place are all kept, theirs first."""
    old = base.split("\n")
    sides = ((mine, True), (theirs, False))
    hunks = sorted(each for text, side in sides for each in _hunks(old, text.split("\n"), side))
    with_mine: list[str] = []
    with_theirs: list[str] = []
    done = 0
    for group in _overlapping(hunks):
        start, end = group[0].start, max(each.end for each in group)
        ours, others = (
            _applied(old, start, end, [each for each in group if each.is_mine == side])
            for side in (True, False)
        )
        if len(group) == 1:
            ours = others = list(group[0].lines)
        elif start == end and join_additions and not _share_a_line(ours, others):
            ours = others = others + ours
        with_mine += old[done:start] + ours
        with_theirs += old[done:start] + others
        done = end
    return Merged("\n".join(with_mine + old[done:]), "\n".join(with_theirs + old[done:]))


def _hunks(old: list[str], new: list[str], is_mine: bool, at: int = 0) -> Iterator[_Hunk]:
    """`old` begins at the base's line `at`."""
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    old, new, at = old[head : len(old) - tail], new[head : len(new) - tail], at + head
    if max(len(old), len(new)) <= _MOST_COMPARED:
        for change, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
            if change != "equal":
                yield _Hunk(at + start, at + end, is_mine, new[first:last])
    elif (line := _landmark(old, new)) is not None:
        here, there = old.index(line), new.index(line)
        yield from _hunks(old[:here], new[:there], is_mine, at)
        yield from _hunks(old[here + 1 :], new[there + 1 :], is_mine, at + here + 1)
    else:
        yield _Hunk(at, at + len(old), is_mine, new)


def _landmark(old: list[str], new: list[str]) -> str | None:
    """A line that each has once, from the middle of `old` so that few cuts are needed."""
    in_old, in_new, third = Counter(old), Counter(new), len(old) // 3
    middle = old[third : len(old) - third]
    return next((line for line in middle if in_old[line] == in_new[line] == 1), None)


def _shared_start(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((number for number, (a, b) in pairs if a != b), min(len(one), len(other)))


def _overlapping(hunks: Sequence[_Hunk]) -> list[list[_Hunk]]:
    groups: list[list[_Hunk]] = []
    end = 0
    for hunk in hunks:
        if groups and (hunk.start < end or hunk[:2] == groups[-1][-1][:2]):
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
        end = max(end, hunk.end)
    return groups


def _applied(old: list[str], start: int, end: int, hunks: Sequence[_Hunk]) -> list[str]:
    lines: list[str] = []
    for hunk in hunks:
        lines += [*old[start : hunk.start], *hunk.lines]
        start = hunk.end
    return lines + old[start:end]


def _share_a_line(one: Sequence[str], other: Sequence[str]) -> bool:
    """Then they are two versions of one addition, and joining them would repeat it."""
    return any(line.strip() for line in {*one} & {*other})
