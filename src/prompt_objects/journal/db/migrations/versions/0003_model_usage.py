"""What each run used of each model, filled in from the events."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


_KEY = ("day", "po_name", "model", "run_id")
_OF_RUNS = ("calls", "unpriced_calls", "input_tokens", "output_tokens", "cost_usd")
_COUNTS = (*_OF_RUNS, "cached_tokens")
_CALLS = """SELECT id, at, po_name, run_id, kind, data FROM events WHERE kind IN
    ('model_replied', 'model_failed', 'model_interrupted', 'compacted', 'forked') ORDER BY id"""


def upgrade() -> None:
    table = op.create_table(
        "model_usage",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in _KEY),
        sa.Column("position", sa.BigInteger(), nullable=False),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("calls", "unpriced_calls")),
        *(
            sa.Column(f"{name}_tokens", sa.BigInteger(), nullable=False)
            for name in ("input", "output", "cached")
        ),
        sa.Column("cost_usd", sa.Double(), nullable=False),
        sqlite_with_rowid=False,
    )
    by_run: dict[str, dict[tuple[str, ...], dict[str, Any]]] = defaultdict(dict)

    def add(at: float, position: int, *names: str, **counts: float) -> None:
        key = (datetime.fromtimestamp(at, UTC).date().isoformat(), *names)
        first = dict(zip(_KEY, key, strict=True), position=position) | dict.fromkeys(_COUNTS, 0)
        row = by_run[key[-1]].setdefault(key, first)
        row.update({name: row[name] + used for name, used in counts.items()})

    connection = op.get_bind()
    for call in connection.execute(sa.text(_CALLS).execution_options(yield_per=500)):
        if call.kind == "forked":  # What a fork reuses was paid for by its original.
            by_run.pop(call.run_id, None)
        elif tokens := (event := _loaded(call.data)).get("tokens"):
            add(
                *(call.at, call.id, call.po_name, event["model"], call.run_id),
                calls=1,
                unpriced_calls=tokens["cost_usd"] is None,
                input_tokens=tokens["input"],
                output_tokens=tokens["output"],
                cached_tokens=tokens["cache_read"],
                cost_usd=tokens["cost_usd"] or 0,
            )
    # The checks of changes named no model, and failed attempts may have been pruned.
    listed = f"SELECT id, position, po_name, created_at, {', '.join(_OF_RUNS)} FROM runs"
    for run in connection.execute(sa.text(listed)):
        rest = Counter({name: getattr(run, name) for name in _OF_RUNS})
        for row in by_run[run.id].values():
            rest.subtract({name: row[name] for name in _OF_RUNS})
        if rest["calls"] > 0:
            add(run.created_at, run.position, run.po_name, "unknown", run.id, **+rest)
    if rows := [row for each in by_run.values() for row in each.values()]:
        connection.execute(table.insert(), rows)


def _loaded(data: str) -> dict[str, Any]:
    """One damaged event must not keep the whole journal from opening."""
    try:
        return dict(json.loads(data))
    except (ValueError, TypeError):
        return {}
