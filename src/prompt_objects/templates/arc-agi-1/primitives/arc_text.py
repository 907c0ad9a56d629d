"""Grids, and how two differ, as text for a model."""

from collections import Counter

from grids import Grid, at_most, differences

COLOURS = ("black", "blue", "red", "green", "yellow", "grey", "pink", "orange", "azure", "maroon")


def size(grid: Grid) -> str:
    return f"{len(grid)}x{len(grid[0])}"


def drawn(grid: Grid, label: str) -> str:
    """Spaces keep each cell a token of its own."""
    rows = (f"{r:2}| {' '.join(map(str, row))}" for r, row in enumerate(grid))
    return "\n".join([f"{label} ({size(grid)}):", *rows])


def compared(a: Grid, b: Grid, names: tuple[str, str]) -> str:
    first, second = names
    if size(a) != size(b):
        return f"The sizes differ: {first} {size(a)}, {second} {size(b)} (rows x columns)."
    if not (wrong := differences(a, b)):
        return "They are the same."
    swaps = Counter(wrong.values()).most_common()
    places = [f"({r},{c}) {x}/{y}" for (r, c), (x, y) in wrong.items()]
    lines = [
        f"{len(wrong)} of {len(a) * len(a[0])} cells differ.",
        f"By colour, {first}/{second}: "
        + ", ".join(at_most(10, [f"{x}/{y} in {count}" for (x, y), count in swaps])),
        f"By (row,column), {first}/{second}: {', '.join(at_most(20, places))}",
        f"Where they differ, {second}:",
    ]
    for r, row in enumerate(b):
        lines.append(
            f"{r:2}| " + " ".join(str(v) if (r, c) in wrong else "." for c, v in enumerate(row))
        )
    return "\n".join(lines)
