"""Dividing cases into those that a search learns from, chooses by, and is judged on."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from math import ceil

from prompt_objects.core.scores import Difference
from prompt_objects.core.text import as_text, digest
from prompt_objects.environment.loading.cases import FiledCase

HELD_OUT_SHARE, VALIDATION_SHARE = 0.4, 0.25
SIGNIFICANCE = 0.05
# Five rows mended and none broken is the least that chance gives under one time in twenty.
FEWEST_HELD_OUT = 5
FEWEST_ROWS = ceil(FEWEST_HELD_OUT / HELD_OUT_SHARE)
# In standard deviations: 1.64 to be significant, and 0.84 more to be so four times in five.
_DETECTABLE = 1.64 + 0.84
_START_COMPARED = 200


@dataclass(frozen=True)
class Split:
    """Each part is ordered so that any start of it has every label in its share."""

    training: list[FiledCase]
    validation: list[FiledCase]
    held_out: list[FiledCase]

    def __len__(self) -> int:
        return len(self.training) + len(self.validation) + len(self.held_out)


def split_rows(rows: Iterable[FiledCase], seed: int, prompt: str) -> Split:
    """It depends on the seed and the rows, and not on their order.

    Rows with the same message stay together. Those that `prompt` quotes are only learned from.
    """
    groups = _interleaved(_grouped(rows), seed)
    quoted = f" {_words(prompt)} "
    # A long message is quoted by its start.
    starts = (f" {_words(group[0].case.message or '')} "[:_START_COMPARED] for group in groups)
    are_new = [start not in quoted for start in starts]
    # Where the prompt quotes more than the training share, the other two parts shrink alike.
    scored_share, new = HELD_OUT_SHARE + VALIDATION_SHARE, sum(map(len, compress(groups, are_new)))
    total = min(sum(map(len, groups)), (new + 1) / scored_share)
    split, placed = Split([], [], []), 0
    for group, is_new in zip(groups, are_new, strict=True):
        placed += len(group) * is_new
        if not is_new or placed > total * scored_share:
            split.training.extend(group)
        else:
            (split.validation if placed > total * HELD_OUT_SHARE else split.held_out).extend(group)
    return split


def label_of(row: FiledCase) -> str:
    expect = row.case.expect
    return as_text([expect.answer, expect.equals, expect.fields]).casefold()


def rows_to_prove(difference: Difference, held_out: int) -> int:
    """How many rows in all would most likely show a gain of this size to be real."""
    differing = difference.mended + difference.broken
    needed = held_out * _DETECTABLE**2 * differing / difference.gain**2
    return ceil(max(needed, held_out + 1) / HELD_OUT_SHARE)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _grouped(rows: Iterable[FiledCase]) -> dict[str, list[FiledCase]]:
    """By message. A row that is there twice counts once, or one lucky answer would count twice."""
    groups: dict[str, dict[str, FiledCase]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: row.version):
        message = row.case.message or ""
        rest = row.case.model_dump_json(exclude={"name", "message"})
        groups[_words(message) or message].setdefault(rest, row)
    return {message: [*group.values()] for message, group in groups.items()}


def _interleaved(groups: dict[str, list[FiledCase]], seed: int) -> list[list[FiledCase]]:
    """Shuffled by hashes, so that a row keeps about its place when more rows come."""
    by_label = defaultdict(list)
    for message, group in groups.items():
        by_label[label_of(group[0])].append((digest(f"{seed} {message}"), group))
    places = [
        ((rank + int(shuffled[-8:], 16) / 16**8) / len(same), group)
        for same in by_label.values()
        for rank, (shuffled, group) in enumerate(sorted(same, key=lambda each: each[0]))
    ]
    return [group for _, group in sorted(places, key=lambda each: each[0])]
