"""Counts what each run uses of each model as events are stored, so that sums need no scan."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Executable, delete

from prompt_objects.core import events as ev
from prompt_objects.core.verdicts import Used
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import model_usage
from prompt_objects.journal.db.upsert import upsert

UNKNOWN_MODEL = "unknown"
ERASED_RUNS = ""
"""In place of a run's id, for what erased runs used."""


@Prepared
def add_usage(connection: Connection) -> Executable:
    first = upsert(connection, model_usage)
    totals = {name: model_usage.c[name] + first.excluded[name] for name in Used.model_fields}
    return first.on_conflict_do_update(index_elements=model_usage.primary_key, set_=totals)


def day_of(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).date().isoformat()


def project_spend(connection: Connection, entry: ev.Entry) -> None:
    """Whatever is added to a run's own usage has to be counted here too."""

    def run() -> dict[str, Any]:
        place = entry.place
        return {"day": day_of(entry.at), "po_name": place.po_name, "run_id": place.run_id}

    if isinstance(entry.event, ev.Forked):
        # The replies that a fork reuses were stored just now, and paid for by its original.
        connection.execute(delete(model_usage).filter_by(**run()))
    for model, used in _uses(entry.event):
        add_usage(connection, **run(), model=model, position=entry.cursor, **vars(used))


def _uses(event: ev.Event) -> Iterator[tuple[str, Used]]:
    match event:
        case ev.ModelReplied() | ev.ModelFailed() | ev.ModelInterrupted() | ev.Compacted():
            if tokens := event.tokens:
                used = Used(
                    calls=1,
                    unpriced_calls=int(tokens.cost_usd is None),
                    input_tokens=tokens.input,
                    output_tokens=tokens.output,
                    cached_tokens=tokens.cache_read,
                    cost_usd=tokens.cost_usd or 0,
                )
                yield event.model, used
        case ev.ChangeChecked() | ev.CasesRun() if event.verdict.by_model:
            yield from event.verdict.by_model.items()
        case ev.ChangeChecked(verdict=verdict) if verdict.usage.calls:  # from an older bundle
            yield UNKNOWN_MODEL, Used(**vars(verdict.usage) | {"cost_usd": verdict.cost_usd})
