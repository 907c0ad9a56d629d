"""The task in hand, which all objects of a workspace share, and its grids by name."""

import re
from typing import Annotated

from arc_tasks import Task, as_grid, find_task
from grids import Grid
from pydantic import Field

from prompt_objects import Context, PromptObjectsError

CURRENT = "current_task"
GridOrName = Annotated[
    str | Grid, Field(description='Rows of colours, or a name such as "train 1 input"')
]


async def current_task(ctx: Context) -> Task:
    if not isinstance(path := await ctx.env_data.get(CURRENT), str):
        raise PromptObjectsError("No task is loaded. Call load_arc_task with a path or an id.")
    return find_task(ctx.workdir, path)


async def grid_from(ctx: Context, given: str | Grid) -> Grid:
    if not isinstance(given, str):
        return as_grid(given, "The grid")
    task = await current_task(ctx)
    named = {f"test {n} input": grid for n, grid in enumerate(task.tests, 1)}
    for n, pair in enumerate(task.train, 1):
        named[f"train {n} input"], named[f"train {n} output"] = pair
    if grid := named.get(" ".join(re.findall(r"[a-z]+|\d+", given.lower()))):
        return grid
    raise PromptObjectsError(
        f"There is no grid {given[:40]!r}. Give rows of colours, or one of: {', '.join(named)}. "
        "Test outputs are hidden."
    )
