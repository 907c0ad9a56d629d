"""A 64x64 frame, and the change between two, in few tokens. x is a column and y a row."""

from collections.abc import Sequence
from typing import Any

from grids import Grid, Region, at_most, cells, commonest, differences, regions, shapes, span

LEGEND = (
    "0 white, 1-4 ever darker greys, 5 black, 6 magenta, 7 pink, 8 red, 9 blue, a light blue, "
    "b yellow, c orange, d maroon, e green, f purple"
)


def compact(frame: Grid) -> str:
    """Loses nothing: equal neighbours, be they rows or columns, are written once."""
    columns = _runs(list(zip(*frame, strict=True)))
    lines = [f"Columns, by x: {' '.join(span(*each) for each in columns)}"]
    for top, bottom in _runs(frame):
        lines.append(f"y {span(top, bottom):5} {''.join(f'{frame[top][x]:x}' for x, _ in columns)}")
    return "\n".join(lines)


def inventory(frame: Grid) -> str:
    """The smallest shapes come first, as they are most often the pieces."""
    background = commonest(frame)
    found = sorted(shapes(frame, background), key=lambda each: len(each.shape))
    lines = [f"colour {each.label:x} at {_place(each)}" for each in found]
    return "\n".join(
        [f"Shapes, without the commonest colour ({background:x}):", *at_most(30, lines)]
    )


def change(before: Grid, after: Grid) -> str:
    if not (changed := differences(before, after)):
        return "Nothing changed."
    old, new = (set(regions(cells(each))) for each in (before, after))
    gone, come = (
        sorted(each, key=lambda r: (r.top, r.left, r.label)) for each in (old - new, new - old)
    )
    lines, vacated, entered = [], set(), set()
    for was in gone:
        twins = [each for each in come if (each.label, each.shape) == (was.label, was.shape)]
        # With several alike, which went where would be a guess.
        if len(twins) == 1 == sum((e.label, e.shape) == (was.label, was.shape) for e in gone):
            [now] = twins
            step = f"x{now.left - was.left:+} y{now.top - was.top:+}"
            lines.append(f"colour {was.label:x} moved {step} to {_place(now)}")
            vacated |= {(was.top + r, was.left + c) for r, c in was.shape}
            entered |= {(now.top + r, now.left + c) for r, c in now.shape}
    # A colour that moves both cover and lay bare is the floor, and no news.
    floor = {before[r][c] for r, c in entered - vacated} & {
        after[r][c] for r, c in vacated - entered
    }
    touched = vacated | entered
    rest = {
        at: (a, b)
        for at, (a, b) in changed.items()
        if at not in touched
        or not ((at in vacated or a in floor) and (at in entered or b in floor))
    }
    lines += [f"{e.label[0]:x} became {e.label[1]:x} at {_place(e)}" for e in regions(rest)]
    return "; ".join(at_most(12, lines))


def _place(region: Region[Any]) -> str:
    box = f"x {span(region.left, region.right)} y {span(region.top, region.bottom)}"
    return box if region.is_solid else f"{box} ({len(region.shape)} of those cells)"


def _runs(lines: Sequence[object]) -> list[tuple[int, int]]:
    starts = [n for n, line in enumerate(lines) if n == 0 or line != lines[n - 1]]
    return [(start, end - 1) for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)]
