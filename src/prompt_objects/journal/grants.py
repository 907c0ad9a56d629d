"""What was approved with `always`.

No event makes a grant, so replaying a journal brings none back, revoked or not.
"""

from typing import Any

from sqlalchemy import Connection, Row, delete, select

from prompt_objects.core import events as ev
from prompt_objects.core.errors import InvalidInput, NotFound
from prompt_objects.core.views import Grant
from prompt_objects.journal.db.schema import events, grants, requests
from prompt_objects.journal.log import entry_of
from prompt_objects.journal.paging import Paging

_GRANTS = select(grants, requests.c.po_name, requests.c.thread_id).join(
    requests, requests.c.id == grants.c.request_id
)


def list_grants(connection: Connection, paging: Paging) -> list[Grant]:
    rows = paging.rows(connection, _GRANTS, requests.c.created_at, grants.c.key)
    return [_grant(connection, row) for row in rows]


def revoke(connection: Connection, prefix: str) -> Grant:
    wanted, rows = prefix.strip().lower(), []
    if wanted.isalnum():
        rows = list(connection.execute(_GRANTS.where(grants.c.key.startswith(wanted)).limit(2)))
    if not rows:
        raise NotFound(
            f"There is no grant {prefix[:80]!r}. `prompt_objects grants ENV` lists them."
        )
    if len(rows) > 1:
        raise InvalidInput(f"More than one grant starts with {prefix!r}. Give more of its id.")
    connection.execute(delete(grants).filter_by(key=rows[0].key))
    return _grant(connection, rows[0])


def _grant(connection: Connection, row: Row[Any]) -> Grant:
    its_events = select(events).where(
        events.c.thread_id == row.thread_id,
        events.c.kind.in_(["asked", "answered"]),
        events.c.data.contains(f'"request_id":"{row.request_id}"'),
    )
    first, answered = map(entry_of, connection.execute(its_events.order_by(events.c.seq)))
    asked = first.event
    assert isinstance(asked, ev.Asked)
    wish = asked.question.question.partition(f"{row.po_name} wants to ")[2]
    return Grant(
        id=row.key,
        po_name=row.po_name,
        allows=asked.grant_allows or wish.removesuffix(" Allow it?").removesuffix("."),
        detail=asked.question.detail,
        granted_at=answered.at,
    )
