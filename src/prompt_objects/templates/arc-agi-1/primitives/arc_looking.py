"""Primitives that measure grids."""

from collections import Counter
from collections.abc import Callable
from typing import Literal

from arc_focus import GridOrName, grid_from
from arc_text import COLOURS, compared, drawn, size
from grids import Grid, at_most, cells, commonest, shapes, span

from prompt_objects import Context, primitive

Operation = Literal["rotate_90", "rotate_180", "rotate_270", "flip_h", "flip_v", "transpose"]


def _transposed(grid: Grid) -> Grid:
    return [list(column) for column in zip(*grid, strict=True)]


_OPERATIONS: dict[Operation, Callable[[Grid], Grid]] = {
    "rotate_90": lambda grid: _transposed(grid[::-1]),
    "rotate_180": lambda grid: [row[::-1] for row in grid[::-1]],
    "rotate_270": lambda grid: _transposed(grid)[::-1],
    "flip_h": lambda grid: [row[::-1] for row in grid],
    "flip_v": lambda grid: grid[::-1],
    "transpose": _transposed,
}


@primitive(repeatable=True)
async def render_grid(ctx: Context, grid: GridOrName, label: str = "Grid") -> str:
    """Show a grid with its rows numbered."""
    return drawn(await grid_from(ctx, grid), label)


@primitive(repeatable=True)
async def grid_info(ctx: Context, grid: GridOrName) -> str:
    """A grid's size, the count of each colour, and its symmetries."""
    rows = await grid_from(ctx, grid)
    counts = Counter(cells(rows).values()).most_common()
    symmetries = [name for name, apply in _OPERATIONS.items() if apply(rows) == rows]
    return (
        f"Rows x columns: {size(rows)}\n"
        f"Colours: {', '.join(f'{v} ({COLOURS[v]}) in {count}' for v, count in counts)}\n"
        f"Unchanged by: {', '.join(symmetries) or 'no turn or flip'}"
    )


@primitive(repeatable=True)
async def grid_diff(ctx: Context, grid_a: GridOrName, grid_b: GridOrName) -> str:
    """Compare two grids cell by cell."""
    return compared(await grid_from(ctx, grid_a), await grid_from(ctx, grid_b), ("a", "b"))


@primitive(repeatable=True)
async def find_objects(
    ctx: Context, grid: GridOrName, background: int | None = None, diagonal: bool = False
) -> str:
    """List the connected shapes of one colour. The background defaults to the commonest colour.
    With `diagonal`, cells that meet at a corner are connected."""
    rows = await grid_from(ctx, grid)
    background = commonest(rows) if background is None else background
    found = shapes(rows, background, diagonal=diagonal)
    forms = list(dict.fromkeys(each.shape for each in found))
    lines = [
        f"colour {each.label}, rows {span(each.top, each.bottom)}, "
        f"columns {span(each.left, each.right)}, area {len(each.shape)}, "
        f"form {forms.index(each.shape) + 1}{' (a rectangle)' * each.is_solid}"
        for each in found
    ]
    heading = f"Shapes on background {background}: {len(found)}. Equal outlines share a form."
    return "\n".join([heading, *at_most(60, lines)])


@primitive(repeatable=True)
async def grid_transform(ctx: Context, grid: GridOrName, operation: Operation) -> Grid:
    """Turn a grid clockwise, mirror it left to right (flip_h) or top to bottom, or transpose it."""
    return _OPERATIONS[operation](await grid_from(ctx, grid))
