"""Loading a task, testing a candidate on it, and submitting answers."""

import json
import re
from typing import Annotated, Any

from arc_focus import CURRENT, GridOrName, current_task, grid_from
from arc_tasks import ATTEMPTS, Task, as_grid, find_task
from arc_text import compared, drawn
from grids import Grid, page
from pydantic import BaseModel, Field

from prompt_objects import Context, PromptObjectsError, primitive

MAX_PRINTED = 2000


class Pair(BaseModel):
    input: Grid
    output: Grid


@primitive(guarded=False)
async def load_arc_task(ctx: Context, path: str | None = None) -> str:
    """Take up a task, by its id or its path, and show its grids. With no path, show the task in
    hand again."""
    task = find_task(ctx.workdir, path) if path else await current_task(ctx)
    if path:
        await ctx.env_data.put(CURRENT, path, "The task in hand")
        await ctx.env_data.put(task.key("grids"), task.without_answers(), "The task's grids")
        await _show(ctx, task)
    name = re.sub(r"[^a-z0-9]", "_", task.id.lower())[:50]
    parts = [f"Task {task.id}. Call your candidate solve_{name}. Sizes are rows x columns."]
    for n, (given, wanted) in enumerate(task.train, 1):
        parts += [drawn(given, f"train {n} input"), drawn(wanted, f"train {n} output")]
    parts += [drawn(given, f"test {n} input") for n, given in enumerate(task.tests, 1)]
    return "\n\n".join(parts)


@primitive(guarded=False)
async def test_solution(
    ctx: Context,
    primitive_name: str,
    train: list[Pair] | None = None,
    grid: GridOrName | None = None,
    expected: GridOrName | None = None,
) -> str:
    """Run a candidate on every training pair of the task in hand, and show where it goes wrong.
    Or run it on pairs of your own (`train`), or on one `grid`, with or without `expected`."""
    task = None
    if grid:
        given = await grid_from(ctx, grid)
        if not expected:
            got, printed = await _run(ctx, primitive_name, given)
            return drawn(got, "Result") + printed
        pairs = [(given, await grid_from(ctx, expected))]
    elif train:
        pairs = [(as_grid(p.input, "An input"), as_grid(p.output, "An output")) for p in train]
    else:
        task = await current_task(ctx)
        pairs = task.train
    results: list[Any] = []
    reports, passed = [], 0
    for n, (given, wanted) in enumerate(pairs, 1):
        try:
            got, printed = await _run(ctx, primitive_name, given)
        except PromptObjectsError as error:
            if error.code == "not_found":
                raise
            results.append(str(error))
            reports.append(f"Pair {n} fails: {error}")
            continue
        results.append(got)
        passed += got == wanted
        if got != wanted:
            difference = compared(got, wanted, ("got", "expected"))
            reports.append(f"Pair {n} fails. {difference}\n{drawn(got, 'Got')}{printed}")
        elif printed:
            reports.append(f"Pair {n} passes.{printed}")
    if task:
        trial: dict[str, Any] = {"candidate": primitive_name, "results": results}
        await ctx.env_data.put(task.key("trial"), trial, "The last candidate's training results")
    return "\n\n".join([f"{passed} of {len(pairs)} pairs pass.", *reports])


@primitive(guarded=False)
async def submit_answer(
    ctx: Context,
    attempt: Annotated[int, Field(ge=1, le=len(ATTEMPTS))],
    primitive_name: str | None = None,
    grids: list[Grid] | None = None,
) -> str:
    """Set attempt 1 or 2, in place of what it held: a candidate's results on the test inputs, or
    else `grids`, one for each test input. You are not told whether it is right."""
    task = await current_task(ctx)
    answers: list[Any]
    if primitive_name and not grids:
        answers = [(await _run(ctx, primitive_name, each))[0] for each in task.tests]
    elif not primitive_name and grids and len(grids) == len(task.tests):
        answers = [as_grid(each, "An answer") for each in grids]
    else:
        raise PromptObjectsError(f"Give either primitive_name, or {len(task.tests)} in `grids`.")
    await ctx.env_data.put(task.key(f"attempt{attempt}"), answers, "Answers to the test inputs")
    await _show(ctx, task)
    shown = [drawn(each, f"test {n} answer") for n, each in enumerate(answers, 1)]
    return "\n\n".join([f"Attempt {attempt} is stored.", *shown])


async def _run(ctx: Context, name: str, grid: Any) -> tuple[Grid, str]:
    """The result, and what the candidate printed, to be put after a report."""
    text = await ctx.run_learned(name, grid=grid)
    printed = text.printed.rstrip()
    if len(printed) > MAX_PRINTED:
        printed = f"{printed[:MAX_PRINTED]}\n[… cut here. Print less.]"
    printed = printed and f"\nIt printed:\n{printed}"
    try:
        return as_grid(json.loads(text), f"The result of {name}"), printed
    except PromptObjectsError as error:
        raise PromptObjectsError(f"{error}{printed}") from None
    except (ValueError, RecursionError):
        raise PromptObjectsError(f"{name} must return a grid. It gave: {text[:2000]}") from None


async def _show(ctx: Context, task: Task) -> None:
    """The verdicts go in the page's source, which a person sees and no object can read."""
    attempts = [await ctx.env_data.get(task.key(f"attempt{n}")) for n in ATTEMPTS]
    verdicts = [task.verdicts([each]) if task.has_answers else [] for each in attempts]
    source = f"const VERDICTS = {json.dumps(verdicts)};\n{page('task.jsx')}"
    await ctx.render_artifact(f"ARC task {task.id}", source, data_keys=[task.key("*")])
