"""Giving feedback on a run and taking it back, each in one commit. Both block."""

from typing import Any

from prompt_objects.core.errors import InvalidInput, NotFound
from prompt_objects.core.events import RunQueued
from prompt_objects.core.views import Run
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.evals.feedback.expecting import expectation
from prompt_objects.features.evals.feedback.files import Feedback, FeedbackFiles, name_for
from prompt_objects.features.evals.pinning import case_from
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import check_type, checked_text

_LONGEST_ANSWER = 100_000


def mark(host: Host, run_id: str, right: bool | None, answer: str | None) -> Feedback:
    """Saying the same again changes nothing."""
    if right is not None:
        check_type("`right`", right, bool)
    if bool(right) == (answer is not None):
        raise InvalidInput("Either say that the answer was right, or give the right answer.")
    if answer is not None and len(answer := checked_text(host, answer, "answer")) > _LONGEST_ANSWER:
        raise InvalidInput(f"The answer is over {_LONGEST_ANSWER:,} characters. Give its gist.")
    run = _run(host, run_id)
    case, history = _case(host, run, answer), GitHistory(host.location)
    summary = f"{'Confirm' if right else 'Correct'} an answer of {run.po_name}"
    with history.lock():
        for edit in FeedbackFiles(host.location, run.po_name).edits(run.run_id, case):
            history.save(edit.path, edit.new, summary)
        return FeedbackFiles(host.location, run.po_name).of([run.run_id])[0]


def unmark(host: Host, run_id: str) -> Feedback:
    run, history = _run(host, run_id), GitHistory(host.location)
    with history.lock():
        files = FeedbackFiles(host.location, run.po_name)
        if not (edits := files.edits(run.run_id, None)):
            raise NotFound(f"Run {run.run_id[:8]} has no feedback, so there is none to take back.")
        [edit] = edits
        history.save(edit.path, edit.new, f"Take back feedback on an answer of {run.po_name}")
        return files.of([run.run_id])[0]


def _run(host: Host, run_id: str) -> Run:
    check_type("`run_id`", run_id, str)
    return host.journal.read.run(run_id)


def _case(host: Host, run: Run, correction: str | None) -> dict[str, Any]:
    po, queued = host.registry(max_age=0).object(run.po_name), host.journal.log.own(run.run_id)[0]
    assert isinstance(queued.event, RunQueued)
    if run.status != "completed":
        raise InvalidInput(
            f"Run {run.run_id[:8]} has no answer, as it is {run.status.replace('_', ' ')}. "
            "Choose one that completed."
        )
    own, message = queued.event.output_schema, queued.event.content
    schema = po.output_schema if own is None else own
    expect = expectation(message, run.response or "", correction, schema)
    if correction is not None:
        expect["calls"] = []  # They may be why the answer was wrong.
    name = name_for(run.run_id, message, right=correction is None)
    return case_from(host.journal.log, run, name, expect) | {"example": True}
