"""Grids of colours, and the shapes in them. Rows and columns count from 0, at the top left."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

Grid = list[list[int]]
Cell = tuple[int, int]
"""A row and a column."""
Label = TypeVar("Label", bound=Hashable)


@dataclass(frozen=True)
class Region(Generic[Label]):
    """Cells that touch and have the same label. `shape` counts from its top left corner."""

    label: Label
    top: int
    left: int
    bottom: int
    right: int
    shape: frozenset[Cell]

    @property
    def is_solid(self) -> bool:
        return len(self.shape) == (self.bottom - self.top + 1) * (self.right - self.left + 1)


def cells(grid: Grid) -> dict[Cell, int]:
    return {(r, c): colour for r, row in enumerate(grid) for c, colour in enumerate(row)}


def commonest(grid: Grid) -> int:
    return Counter(cells(grid).values()).most_common(1)[0][0]


def regions(labels: Mapping[Cell, Label], *, diagonal: bool = False) -> list[Region[Label]]:
    """In the order of their first cells."""
    steps = [(0, 1), (1, 0), (0, -1), (-1, 0)] + [(1, 1), (1, -1), (-1, 1), (-1, -1)] * diagonal
    unseen, found = dict(labels), []
    for start, label in labels.items():
        if start not in unseen:
            continue
        del unseen[start]
        members = [start]
        for r, c in members:
            for near in ((r + down, c + across) for down, across in steps):
                if near in unseen and unseen[near] == label:
                    del unseen[near]
                    members.append(near)
        rows, columns = zip(*members, strict=True)
        top, left = min(rows), min(columns)
        shape = frozenset((r - top, c - left) for r, c in members)
        found.append(Region(label, top, left, max(rows), max(columns), shape))
    return found


def shapes(grid: Grid, background: int, *, diagonal: bool = False) -> list[Region[int]]:
    return regions({at: v for at, v in cells(grid).items() if v != background}, diagonal=diagonal)


def differences(a: Grid, b: Grid) -> dict[Cell, tuple[int, int]]:
    """The cells that both grids have and that differ, each with its two colours."""
    other = cells(b)
    return {at: (v, other[at]) for at, v in cells(a).items() if other.get(at, v) != v}


def span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"


def at_most(count: int, lines: list[str]) -> list[str]:
    return lines if len(lines) <= count else [*lines[:count], f"…and {len(lines) - count} more."]


def page(name: str) -> str:
    """An artifact's source, with the parts that all of them use."""
    return "\n".join(Path(__file__).with_name(n).read_text("utf-8") for n in ("grids.jsx", name))
