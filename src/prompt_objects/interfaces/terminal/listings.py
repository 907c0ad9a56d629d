"""Events, prompts, runs, timers and workspaces as lines of text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from prompt_objects import app
from prompt_objects.interfaces.terminal.output import cost, say_table, when

if TYPE_CHECKING:
    from prompt_objects.core.prompt import Prompt
    from prompt_objects.core.views import Run, Timer


def event_line(event: Mapping[str, Any]) -> str:
    at = datetime.fromisoformat(event["timestamp"]).astimezone()
    return f'{at:%H:%M:%S}  {event["from"]} → {event["to"]}: "{event["summary"]}"'


def say_prompts(prompts: Iterable["Prompt"]) -> None:
    from prompt_objects.prompts.lines import usage

    say_table(("PROMPT", "DESCRIPTION"), [(usage(each), each.description) for each in prompts])


def say_runs(runs: Sequence["Run"], *, as_tree: bool = False) -> None:
    """In a tree each run has its own tokens and cost; else they include its descendants'."""
    rows = []
    for run, depth in _in_tree_order(runs) if as_tree else [(run, 0) for run in runs]:
        usage = run.own_usage if as_tree else run.usage
        rows.append(
            (
                *(run.run_id[:8], run.thread_id[:8], when(run.created_at)),
                f"{'  ' * (depth - 1)}└ {run.po_name}" if depth else run.po_name,
                "waiting" if run.status == "waiting_for_human" else run.status,
                *(f"{usage.total_tokens:,}", cost(usage.model_dump()), run.summary),
            )
        )
    say_table(("RUN", "THREAD", "STARTED", "OBJECT", "STATUS", "TOKENS", "COST", "MESSAGE"), rows)


def _in_tree_order(runs: Sequence["Run"]) -> Iterator[tuple["Run", int]]:
    """`runs` are newest first."""
    children: dict[str | None, list[Run]] = {}
    for run in runs:
        children.setdefault(run.parent_run_id, []).append(run)
    pending = [(run, 0) for run in children.get(None, [])]
    while pending:
        run, depth = pending.pop()
        yield run, depth
        pending += [(child, depth + 1) for child in children.get(run.run_id, [])]


def say_timers(timers: Sequence["Timer"]) -> None:
    rows = [
        (
            *(each.po_name, each.schedule),
            "paused" if each.paused else "waiting" if each.waiting_for else "on",
            *(when(each.last_tick_at), when(each.next_at), each.reason or ""),
        )
        for each in timers
    ]
    say_table(("OBJECT", "SCHEDULE", "STATE", "LAST", "NEXT", "NOTE"), rows)


def say_workspaces(read: "app.Queries", current: str | None = None) -> None:
    created = {"default": None} | {each.id: each.created_at for each in read.workspaces()}
    rows = [(f"{name}{' *' if name == current else ''}", when(at)) for name, at in created.items()]
    say_table(("WORKSPACE", "CREATED"), rows)
