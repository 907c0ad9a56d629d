"""Artifacts: their revisions and the messages that they sent. A revision's text is a blob."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, Row, Select, delete, func, insert, select, update

from prompt_objects.core import events as ev
from prompt_objects.core.errors import NotFound
from prompt_objects.journal.db.schema import artifact_actions as actions
from prompt_objects.journal.db.schema import artifact_revisions as revisions
from prompt_objects.journal.db.schema import artifacts, runs, trees
from prompt_objects.journal.db.upsert import upsert
from prompt_objects.journal.paging import Paging

_REVISIONS = select(
    artifacts.c.workspace_id, artifacts.c.title, artifacts.c.revision.label("latest"), revisions
).join(revisions, revisions.c.artifact_id == artifacts.c.id)
_CURRENT = _REVISIONS.where(revisions.c.revision == artifacts.c.revision)


class ArtifactHead(BaseModel, frozen=True):
    """One revision. Its owner is the object that rendered it; `error` came from a browser."""

    id: str
    title: str
    revision: int
    latest_revision: int
    mode: ev.ArtifactMode
    owner_po: str
    owner_thread_id: str
    producing_run_id: str
    workspace_session_id: str
    data_keys: list[str]
    error: str | None
    updated_at: datetime


def project_artifact(connection: Connection, entry: ev.Entry) -> None:
    match event := entry.event:
        case ev.ArtifactRendered():
            latest = {"revision": event.revision, "position": entry.cursor}
            added = upsert(connection, artifacts).values(
                id=event.artifact_id, workspace_id=event.workspace_id, title=event.title, **latest
            )
            connection.execute(added.on_conflict_do_update(index_elements=["id"], set_=latest))
            revision = event.model_dump(include={"artifact_id", "revision", "mode", "html"})
            revision |= {"data_keys": json.dumps(event.data_keys), "created_at": entry.at}
            connection.execute(insert(revisions), vars(entry.place) | revision)
        case ev.ArtifactFailed():
            failed = update(revisions).filter_by(
                artifact_id=event.artifact_id, revision=event.revision
            )
            connection.execute(failed.values(error=event.message))
        case ev.ArtifactActed():
            action = {"position": entry.cursor, "run_id": entry.place.run_id, "at": entry.at}
            connection.execute(insert(actions), event.model_dump(exclude={"kind"}) | action)
        case ev.ArtifactDeleted():
            connection.execute(delete(artifacts).filter_by(id=event.artifact_id))
            connection.execute(delete(revisions).filter_by(artifact_id=event.artifact_id))


class ArtifactReader:
    """Queries on artifacts. It wraps one connection, so it also works inside a write."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def latest(
        self, count: Paging | int, workspace_id: str | None = None, po_name: str | None = None
    ) -> list[ArtifactHead]:
        """Each artifact as it is now, most recently rendered first."""
        query = _CURRENT
        if workspace_id:
            query = query.where(artifacts.c.workspace_id == workspace_id)
        if po_name:
            query = query.where(revisions.c.po_name == po_name)
        rows = Paging.of(count).rows(self._connection, query, artifacts.c.position, descending=True)
        return self._of_rows(rows)

    def last_of_each_object(self, workspace_id: str) -> list[ArtifactHead]:
        """By the objects' names. Another object may have rendered a later revision since."""
        newest = (revisions.c.created_at, artifacts.c.position, revisions.c.revision)
        place = func.row_number().over(
            partition_by=revisions.c.po_name, order_by=[each.desc() for each in newest]
        )
        ranked = _REVISIONS.add_columns(place.label("place"))
        rows = ranked.where(artifacts.c.workspace_id == workspace_id).subquery()
        return self._heads(select(rows).where(rows.c.place == 1).order_by(rows.c.po_name))

    def titled(self, workspace_id: str, title: str) -> ArtifactHead | None:
        query = _CURRENT.where(artifacts.c.workspace_id == workspace_id, artifacts.c.title == title)
        return next(iter(self._heads(query.order_by(artifacts.c.position.desc()).limit(1))), None)

    def head(self, artifact_id: str, revision: int | None = None) -> ArtifactHead:
        query = _CURRENT if revision is None else _REVISIONS.where(revisions.c.revision == revision)
        if found := self._heads(query.where(artifacts.c.id == artifact_id)):
            return found[0]
        which = "" if revision is None else f"revision {revision} of the "
        raise NotFound(
            f"There is no {which}artifact {artifact_id[:80]!r}. GET /api/artifacts lists them."
        )

    def html_blob(self, head: ArtifactHead) -> str:
        query = select(revisions.c.html).filter_by(artifact_id=head.id, revision=head.revision)
        return str(self._connection.execute(query).scalar_one())

    def revisions(self, artifact_id: str, page: Paging) -> list[ArtifactHead]:
        """Newest first."""
        query = _REVISIONS.where(artifacts.c.id == artifact_id)
        rows = page.rows(self._connection, query, revisions.c.revision, descending=True)
        return self._of_rows(rows)

    def actions(self, artifact_id: str, page: Paging) -> list[Row[Any]]:
        """Newest first."""
        query = select(actions).filter_by(artifact_id=artifact_id)
        return page.rows(self._connection, query, actions.c.position, descending=True)

    def sent_since(self, workspace_id: str, since: float) -> int:
        query = select(func.count()).where(
            actions.c.workspace_id == workspace_id, actions.c.at > since
        )
        return self._connection.execute(query).scalar_one()

    def sent_unattended(self, workspace_id: str, count: int) -> bool:
        """Whether a workspace's last `count` artifact messages all came with no click or key."""
        query = select(actions).filter_by(workspace_id=workspace_id).order_by(actions.c.at.desc())
        last = self._connection.execute(query.limit(count)).all()
        if len(last) < count or any(each.by_person for each in last):
            return False
        wrote = (
            select(runs.c.id)
            .join(trees, trees.c.id == runs.c.id)
            .where(runs.c.position > last[-1].position, runs.c.workspace_id == workspace_id)
            .where(trees.c.attended)
        )
        return self._connection.scalar(wrote.limit(1)) is None

    def _heads(self, query: Select[Any]) -> list[ArtifactHead]:
        return self._of_rows(self._connection.execute(query))

    def _of_rows(self, rows: Iterable[Row[Any]]) -> list[ArtifactHead]:
        return [
            ArtifactHead(
                id=row.artifact_id,
                title=row.title,
                revision=row.revision,
                latest_revision=row.latest,
                mode=row.mode,
                owner_po=row.po_name,
                owner_thread_id=row.thread_id,
                producing_run_id=row.run_id,
                workspace_session_id=row.workspace_id,
                data_keys=json.loads(row.data_keys),
                error=row.error,
                updated_at=row.created_at,
            )
            for row in rows
        ]
