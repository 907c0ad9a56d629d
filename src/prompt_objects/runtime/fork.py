"""Forking: a new tree that continues from a step of another, which stays unchanged.

The events before that step are copied, so the loop finds them done and repeats nothing.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from sqlalchemy import select

from prompt_objects.core import events as ev
from prompt_objects.core.approvals import Effects
from prompt_objects.core.errors import InvalidInput, NotFound
from prompt_objects.core.marks import given
from prompt_objects.core.message_options import GivenModel
from prompt_objects.core.prefix import Prefix
from prompt_objects.core.text import one_line, reads_as_error
from prompt_objects.journal.db.schema import runs, trees
from prompt_objects.journal.ledger import place_of
from prompt_objects.journal.store import Journal
from prompt_objects.journal.transaction import Transaction
from prompt_objects.journal.views.fork_points import data_at, prefixes
from prompt_objects.journal.views.steps import Step
from prompt_objects.journal.views.timeline import timeline
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import Submission, checked_text


@dataclass(frozen=True)
class Edits:
    """`message` and `result` replace those of the step; `prompt` is for the step's object.

    A second fork at the same step with the same `client_request_id` is the first one.
    """

    prompt: str | None = None
    message: str | None = None
    result: str | None = None
    model: GivenModel = None
    workdir: str | Path | None = None
    client_request_id: str | None = None
    effects: Effects = "real"


class Fork:
    """A fork, ready to store. The constructor reads much of the journal, and blocks."""

    def __init__(self, host: Host, run_id: str, at: int | None, edits: Edits) -> None:
        self._erasures = host.journal.log.erasures()
        self._host, run = host, host.journal.read.run(run_id)
        tree = timeline(host.journal, run.run_id)
        if at is None:
            at = next(n for n, step in enumerate(tree.steps, 1) if step.run_id == run.run_id)
        if not 1 <= at <= len(tree.steps):
            raise NotFound(f"That run has steps 1 to {len(tree.steps)}. `fork ENV RUN` lists them.")
        step = tree.steps[at - 1]
        for what, text, kind in (
            ("message", edits.message, "message"),
            ("result", edits.result, "call"),
        ):
            if text is not None and step.kind != kind:
                raise InvalidInput(
                    f"Step {at} is no {kind}, so it has no {what} to replace. "
                    "`fork ENV RUN` lists the steps."
                )
        self._step = step = _first_sending(host.journal, step)
        self._edits = edits = _checked(host, edits)
        redoes = edits.result is not None
        self._copies = prefixes(host.journal.log, step, redoes)
        for copy in self._copies:
            host.registry(max_age=0).object(copy.po_name)
        self._data = data_at(host.journal, step, redoes)
        root, was = self._copies[0], tree.settings
        if root.queued.job:
            raise InvalidInput(
                "A timer's search has no steps to go on from. Run `improve` instead."
            )
        submission = Submission(
            host,
            root.po_name,
            root.queued.content,
            model=edits.model or was.model,
            workdir=edits.workdir or was.workdir,
        )
        prompts = was.prompts | ({step.po_name: edits.prompt} if edits.prompt else {})
        source = ev.StubSource(run_id=tree.root_run_id, cursor=step.id)
        self._settings = submission.settings.model_copy(
            update={
                "prompts": prompts,
                "fork": ev.Origin(run_id=tree.root_run_id, step=at),
                "effects": edits.effects,
                "stubs_from": None if edits.effects == "real" else source,
            }
        )

    def store(self, tx: Transaction) -> ev.Place:
        if earlier := self._earlier(tx):
            return earlier
        tx.expect_no_erasure(self._erasures)
        tree_id = self._copies[0].new_run_id
        workspace = f"fork-{tree_id[:8]}"
        # The data goes first, so that a fork of this fork finds it before any step.
        for writer, change in self._data:
            stored = change.model_copy(update={"workspace_id": workspace, "effect": None})
            tx.append(ev.Place(f"workspace:{workspace}", writer), stored)
        places = [ev.Place(c.new_thread_id, c.po_name, c.new_run_id, tree_id) for c in self._copies]
        links: list[ev.Link] = []
        for copy, place, child in zip(self._copies, places, [*self._copies[1:], None], strict=True):
            parent = links[-1] if links else None
            opened = ev.ThreadOpened(
                workspace_id=workspace, parent=parent, thread_type=None if parent else "fork"
            )
            tx.append(ev.Place(place.thread_id, place.po_name), opened)
            self._write(tx, copy, place, links, is_edited=not child)
            if child and copy.delegated:
                ids = {"child_run_id": child.new_run_id, "child_thread_id": child.new_thread_id}
                tx.append(place, copy.delegated.model_copy(update=ids))
                ids = {"run_id": copy.new_run_id, "thread_id": copy.new_thread_id}
                links.append(child.queued.callers[-1].model_copy(update=ids))
        tx.ledger.set_owner(tree_id, self._host.presence.id)
        return places[0]

    def _earlier(self, tx: Transaction) -> ev.Place | None:
        if not (request_id := self._edits.client_request_id):
            return None
        roots = select(runs, trees.c.settings).join(trees, trees.c.id == runs.c.id)
        for row in tx.connection.execute(roots.where(runs.c.client_request_id == request_id)).all():
            if ev.TreeSettings.model_validate_json(row.settings).fork == self._settings.fork:
                return place_of(row)
        return None

    def _write(
        self, tx: Transaction, copy: Prefix, place: ev.Place, links: list[ev.Link], is_edited: bool
    ) -> None:
        before, edits = copy.before(), self._edits if is_edited else Edits()
        thread = ev.Place(place.thread_id, place.po_name)
        # Copied events keep their sequence numbers, because a summary refers to them.
        events: list[tuple[int, ev.Place, ev.Event]] = [
            (unit.seq, thread, ev.Inherited(turns=unit.turns)) for unit in before.history.units
        ]
        events += [(entry.seq, thread, entry.event) for entry in copy.earlier_notes()]
        for entry, event in copy.reused():
            if isinstance(event, ev.RunQueued):
                root = {"tree": self._settings, "sender": "human", "parent_call_id": None}
                root["client_request_id"] = self._edits.client_request_id
                changed = {"callers": tuple(links), "client_request_id": None, "retry_of": None}
                event = event.model_copy(update=changed | ({} if links else root))
            if edits.message and entry.cursor == self._step.id:
                event = event.model_copy(update={"content": edits.message})
            events.append((entry.seq, place, event))
        if summary := before.history.summary:
            kept = before.history.kept_turns()
            events.append((2, thread, ev.Inherited(summary=summary, turns=kept)))
        for seq, where, event in sorted(events, key=lambda each: each[0]):
            tx.replay(where, tx.now, event, seq)
        forked = ev.Forked(
            threads=(*before.origins, copy.own[0].place.thread_id),
            cut_results=before.cut_results,
            message_edited=edits.message is not None,
            mark=before.marks.whole | given(edits.message or ""),
            notes_seen=copy.notes_seen(),
            loaded_tools=tuple(before.loaded_tools),
        )
        tx.append(place, forked, *copy.cut_short())
        if edits.result is not None and copy.redone:
            started = [*copy.start_of_redone()]
            replaced = ev.CallFinished(
                call_id=copy.redone,
                name=started[0].name
                if started
                else self._step.name or copy.calls[copy.redone].name,
                capability_kind=started[0].capability_kind if started else None,
                outcome="error" if reads_as_error(edits.result) else "ok",
                text=edits.result,
                mark=copy.mark_of_redone() | given(edits.result),
            )
            tx.append(place, *started, replaced)


def _first_sending(journal: Journal, step: Step) -> Step:
    """To fork at a retry's message is to begin anew, from where the model first read it."""
    first = journal.log.own(step.run_id)[0]
    queued = first.event
    if first.cursor != step.id or not (isinstance(queued, ev.RunQueued) and queued.read_at):
        return step
    if not queued.retry_of:  # It is a fork of a retry, which has the message as plain history.
        origin = timeline(journal, step.run_id).settings.fork
        assert origin
        return _first_sending(journal, timeline(journal, origin.run_id).steps[0])
    return _first_sending(journal, timeline(journal, queued.retry_of).steps[0])


def _checked(host: Host, edits: Edits) -> Edits:
    if edits.effects not in get_args(Effects):
        raise InvalidInput(
            f"`effects` cannot be {one_line(repr(edits.effects), 80)}. Give real, ask or stub."
        )
    texts = {what: getattr(edits, what) for what in ("prompt", "message", "result")}
    if texts["result"] is not None and not texts["result"].strip():
        texts["result"] = "(empty)"
    checked: dict[str, Any] = {
        w: checked_text(host, text, w) for w, text in texts.items() if text is not None
    }
    return replace(edits, **checked)
