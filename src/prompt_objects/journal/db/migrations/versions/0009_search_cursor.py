"""The index is written in batches, so it notes how far it has come."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_BACKLOG = "FROM background WHERE kind = 'backlog' AND name = 'search'"


def upgrade() -> None:
    cursor = op.create_table(
        "search_cursor",
        sa.Column("event_id", sa.BigInteger(), primary_key=True, autoincrement=False),
    )
    query = op.get_bind().exec_driver_sql
    # Nothing was written to a journal while it had a backlog. Without one, all of it is indexed.
    if backlog := query(f"SELECT state {_BACKLOG}").scalar():
        indexed, _ = json.loads(backlog)
    else:
        indexed = query("SELECT max(id) FROM events").scalar()
    if indexed:
        op.bulk_insert(cursor, [{"event_id": indexed}])
    op.execute(f"DELETE {_BACKLOG}")
