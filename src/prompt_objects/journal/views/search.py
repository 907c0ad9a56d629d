"""The search of the web page: for a phrase as it is written, or by rank in the index."""

import json
import re
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Connection, select

from prompt_objects.core import events as ev
from prompt_objects.core.errors import InvalidInput
from prompt_objects.journal.db.schema import events, threads
from prompt_objects.journal.log import entry_of
from prompt_objects.journal.paging import Paging
from prompt_objects.journal.sayings import Saying, SayingKind, said
from prompt_objects.journal.search.index import IS_SAYING
from prompt_objects.journal.search.passages import Passages
from prompt_objects.journal.search.ranking import best
from prompt_objects.journal.search.words import first_match, query_of
from prompt_objects.journal.store import Journal
from prompt_objects.journal.views.threads import Recorded

# What a fork has inherited is found where it was said.
_IS_SEARCHED = IS_SAYING & (events.c.kind != "inherited")
_AROUND_A_MATCH = 80


class Hit(BaseModel, frozen=True):
    """`id` is the event's. Its text, near the match, is `before`, `match` and `after`.

    A transcript shows it in the row of the event `shown_at`: a question, with the call that asked.
    """

    id: int
    kind: SayingKind
    shown_at: int
    thread_id: str
    po_name: str
    run_id: str | None
    workspace_session_id: str
    speaker: str
    before: str
    match: str
    after: str
    at: datetime
    # False only in a ranked search, for a hit that has some of the words.
    has_all_words: bool


def search(
    journal: Journal, text: str, page: Paging, po_name: str | None, workspace_id: str | None
) -> list[Hit]:
    """Messages, replies, questions and answers with the text, in any letter case. Newest first."""
    phrase = _phrase(text)
    # Looking in the stored JSON first spares parsing nearly all of it.
    stored = re.escape(json.dumps(max(text.split(), key=len), ensure_ascii=False)[1:-1])
    might_match = re.compile(stored, re.IGNORECASE).search
    workspace = select(threads.c.workspace_id).where(threads.c.id == events.c.thread_id)
    query = select(events, workspace.scalar_subquery().label("workspace_id")).where(_IS_SEARCHED)
    if before := page.after(int):
        query = query.where(events.c.id < before[0])
    newest_first = query.order_by(events.c.id.desc()).execution_options(yield_per=200)
    hits: list[Hit] = []
    with journal.database.snapshot() as connection, connection.execute(newest_first) as rows:
        for row in rows:
            if len(hits) == page.to_read:
                break
            is_within = po_name in (None, row.po_name) and workspace_id in (None, row.workspace_id)
            if not (is_within and might_match(row.data)):
                continue
            if (saying := said(entry := entry_of(row))) and (found := phrase.search(saying.text)):
                hits.append(_hit(connection, entry, saying, found.span(), row.workspace_id))
    return page.cut(hits, lambda hit: [hit.id])


def ranked_search(
    journal: Journal, text: str, page: Paging, po_name: str | None, workspace_id: str | None
) -> list[Hit]:
    """The best matches in one workspace: those with the phrase, with all its words, with any."""
    phrase, query, [skipped] = _phrase(text), query_of(text), page.after(int) or [0]
    if workspace_id is None:
        raise InvalidInput("A ranked search is of one workspace. Give `workspace_session_id`.")
    found: list[tuple[bool, bool, int, Hit]] = []
    with journal.database.snapshot() as connection:
        store = Passages(connection, workspace_id)
        matches = [each for each in best(store, query) if each.has_a_term] if query.terms else []
        store.load(each.passage for each in matches)
        for match in matches:
            if not (source := store.source(passage := match.passage)):
                continue
            words = source.saying.text[passage.start : passage.stop]
            exact = phrase.search(words)
            span = exact.span() if exact else first_match(words, query)
            if span and po_name in (None, source.entry.place.po_name):
                span = passage.start + span[0], passage.start + span[1]
                hit = _hit(connection, *source, span, workspace_id, match.has_all_terms)
                found.append((not exact, not hit.has_all_words, len(found), hit))
    hits: dict[int, Hit] = {}
    for *_, hit in sorted(found):
        hits.setdefault(hit.id, hit)
    numbered = list(enumerate(hits.values(), 1))[skipped:]
    return [hit for _, hit in page.cut(numbered, lambda each: each[:1])]


def _phrase(text: str) -> re.Pattern[str]:
    if not (words := text.split()):
        raise InvalidInput("There is nothing to search for. Give some text as `q`.")
    return re.compile(r"\s+".join(map(re.escape, words)), re.IGNORECASE)


def _hit(
    connection: Connection,
    entry: ev.Entry,
    saying: Saying,
    span: tuple[int, int],
    workspace_id: str,
    has_all_words: bool = True,
) -> Hit:
    (kind, who, text), (start, end) = saying, span
    return Hit(
        **Recorded.of(entry).model_dump(include=set(Hit.model_fields)),
        kind=kind,
        shown_at=_reply_before(connection, entry) if kind == "question" else entry.cursor,
        workspace_session_id=workspace_id,
        speaker=who,
        before=text[max(start - _AROUND_A_MATCH, 0) : start],
        match=text[start:end],
        after=text[end : end + _AROUND_A_MATCH],
        has_all_words=has_all_words,
    )


def _reply_before(connection: Connection, entry: ev.Entry) -> int:
    replies = select(events.c.id).filter_by(thread_id=entry.place.thread_id, kind="model_replied")
    last = replies.where(events.c.seq < entry.seq).order_by(events.c.seq.desc()).limit(1)
    return connection.scalar(last) or entry.cursor
