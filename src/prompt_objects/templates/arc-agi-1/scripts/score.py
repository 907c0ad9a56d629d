"""Score the solver on a folder of tasks.

Each task is solved in a copy of the environment that holds no test output, so no task learns from
another and this environment stays as it is.
"""

import asyncio
import json
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import click
from arc_tasks import ATTEMPTS, ROOT, Task, collections, read_task, task_files

from prompt_objects import Environment, PromptObjectsError

_DEFINITIONS = ("objects", "primitives", "skills")


@dataclass(frozen=True)
class Outcome:
    id: str
    solved: bool
    tests: list[bool]
    attempts: int
    model_calls: int
    cost_usd: float | None
    error: dict[str, str] | None


def copy_for(task: Task, folder: Path) -> Path:
    (folder / "tasks").mkdir(parents=True)
    (folder / "tasks" / f"{task.id}.json").write_text(json.dumps(task.without_answers()))
    shutil.copyfile(ROOT / "manifest.yml", folder / "manifest.yml")
    for name in _DEFINITIONS:
        if (ROOT / name).exists():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("*.pyc"))
    # With a repository of its own, the candidates' history stays in the copy.
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    return folder


async def solve(task: Task, folder: Path, model: str | None) -> Outcome:
    async with Environment(copy_for(task, folder), model=model, workdir=folder) as env:
        run = await env.submit("solver", f"Solve the task tasks/{task.id}.json.", source="score")
        try:
            while (run := await env.wait(run.run_id)).requests:
                await env.respond(run.requests[0].id, "Nobody is here. Go on without.")
        except asyncio.CancelledError:
            await env.cancel(run.run_id)
            raise
        attempts = [await env.env_data.get(task.key(f"attempt{n}")) for n in ATTEMPTS]
    verdicts, made = task.verdicts(attempts), sum(map(bool, attempts))
    error = run.error.model_dump() if run.error else None
    return Outcome(
        task.id, all(verdicts), verdicts, made, run.usage.calls, run.usage.cost_usd, error
    )


async def solve_all(
    tasks: list[Task], folder: Path, model: str | None, jobs: int, done: list[Outcome]
) -> None:
    waiting = iter(tasks)

    async def work() -> None:
        for task in waiting:
            done.append(outcome := await solve(task, folder / task.id, model))
            word = "solved" if outcome.solved else "wrong" if outcome.attempts else "no answer"
            cause = f" ({outcome.error['message']})" if outcome.error else ""
            line = f"{task.id}: {word}, {spent(outcome.model_calls, outcome.cost_usd)}{cause}"
            click.echo(f"[{len(done)}/{len(tasks)}] {line}", err=True)

    await asyncio.gather(*(work() for _ in range(jobs)))


def spent(calls: int, cost: float | None) -> str:
    price = "price unknown" if cost is None else f"${cost:.4f}"
    return f"{calls} model call{'s' * (calls != 1)}, {price}"


def summary(done: list[Outcome]) -> dict[str, Any]:
    solved, costs = sum(each.solved for each in done), [each.cost_usd for each in done]
    return {
        "solved": solved,
        "total": len(done),
        "accuracy": solved / len(done),
        "model_calls": sum(each.model_calls for each in done),
        "cost_usd": None if None in costs else sum(filter(None, costs)),
        "tasks": [asdict(each) for each in sorted(done, key=lambda each: each.id)],
    }


def tasks_in(folder: str, limit: int | None) -> list[Task]:
    """All are read first, so that a bad file costs nothing."""
    place = Path(folder or collections()["tasks"])
    if not place.is_dir():
        place = collections().get(folder, place)
    if not (tasks := [read_task(each) for each in task_files(place)[:limit]]):
        raise PromptObjectsError(
            f"There are no tasks in {place}. Name a folder of .json files; or `training` or "
            "`evaluation`, once data_manager has downloaded the data set."
        )
    for task in tasks:
        if not task.has_answers:
            raise PromptObjectsError(f"{task.id} lacks a test output, so it cannot be scored.")
    return tasks


@click.command()
@click.argument("folder", default="")
@click.option("--model", help="provider:model for every object.")
@click.option("--limit", type=click.IntRange(1), help="Score only the first so many tasks.")
@click.option("--jobs", type=click.IntRange(1, 32), default=4, help="Tasks at once (default 4).")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def score(folder: str, model: str | None, limit: int | None, jobs: int, as_json: bool) -> None:
    """Score the solver, with two attempts for each test input.

    FOLDER holds the tasks, or is `training` or `evaluation`. By default, the environment's tasks/.
    """
    tasks = tasks_in(folder, limit)
    Environment(ROOT, model=model)  # refuses an unknown model, before any folder is made
    (scores := ROOT / "files" / "scores").mkdir(parents=True, exist_ok=True)
    runs = Path(mkdtemp(prefix=f"{datetime.now():%Y%m%d_%H%M%S}_", dir=scores))
    click.echo(f"Tasks to score: {len(tasks)}. Their runs are kept in {runs}", err=True)
    done: list[Outcome] = []
    with suppress(KeyboardInterrupt):
        asyncio.run(solve_all(tasks, runs, model, jobs, done))
    if len(done) < len(tasks):
        click.echo(f"Interrupted after {len(done)} of {len(tasks)} tasks.", err=True)
    if done:
        report = summary(done)
        (runs / "score.json").write_text(json.dumps(report, indent=2))
        line = f"Solved {report['solved']} of {len(done)} ({report['accuracy']:.1%})"
        cost = spent(report["model_calls"], report["cost_usd"])
        click.echo(json.dumps(report, indent=2) if as_json else f"{line}, {cost}")
    # A spent budget is a result. Any other failure means that the score understates the solver.
    failed = any(each.error and each.error["code"] != "limit" for each in done)
    sys.exit(failed or len(done) < len(tasks))


if __name__ == "__main__":
    score(prog_name="prompt_objects script ENV score")
