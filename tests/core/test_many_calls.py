"""The work of the fold, of `decide` and of the views grows in line with the calls in a reply."""

import sys

import pytest

from prompt_objects.core import events as ev
from prompt_objects.core.capability import Question, Wait
from prompt_objects.core.conversation import Call
from prompt_objects.core.decide import AskModel, decide, wake_time
from prompt_objects.core.fold import ThreadState
from prompt_objects.core.model import Tokens
from prompt_objects.core.prefix import Prefix
from prompt_objects.journal.views.steps import Steps
from prompt_objects.journal.views.transcript import messages

PLACE = ev.Place("thread", "clerk", "run", "run")
WAITS = {
    "nothing": None,
    "a person": lambda n: Wait(request_id=str(n)),
    "a child": lambda n: Wait(run_ids=(str(n),)),
    "a time": lambda n: Wait(until=n + 1),
}


def play(count, repeatable, wait):
    """As the loop would. Calls that wait are woken one at a time."""
    thread, entries, made, woken = ThreadState(), [], [], 0

    def record(*events):
        for event in events:
            entries.append(ev.Entry(len(entries) + 1, PLACE, len(entries) + 1, 0, event))
            thread.apply(entries[-1:])

    parts = tuple(Call(id=str(n), name="work", arguments="{}") for n in range(count))
    record(ev.RunQueued(sender="me", content="Go"), ev.RunStarted())
    record(ev.ModelReplied(model="m", parts=parts, tokens=Tokens()))
    run = thread.runs["run"]
    while (step := decide(thread, run, woken, lambda _: repeatable)) != AskModel():
        if step is None:
            assert wake_time(run) == wait(woken).until
            if request_id := wait(woken).request_id:
                record(ev.Answered(request_id=request_id, response="Yes"))
            record(ev.ChildEnded(child_run_id=str(woken)))
            woken += 1
        for call in step.calls if step else ():
            known = {"call_id": call.id, "name": "work", "capability_kind": "custom"}
            record(ev.CallStarted(process="p", arguments={}, resumable=True, **known))
            if wait and not run.call(call.id).resumed:
                asked = Question(question="Sure?")
                record(ev.Asked(effect=f"{call.id}#0", request_id=call.id, question=asked))
                record(ev.CallPaused(call_id=call.id, wait=wait(int(call.id))))
            else:
                record(ev.CallFinished(outcome="ok", text="Done.", **known))
                made.append(call)
    assert tuple(made) == parts and woken == (count if wait else 0)
    assert len(Steps(entries).steps) == count + 2
    assert len(messages(entries)[-1].tool_results) == count
    assert len([*Prefix(entries, "run", len(entries)).reused()]) == 2 * count + 3


def lines_run(work, *arguments):
    lines, before = 0, sys.gettrace()

    def trace(*_):
        nonlocal lines
        lines += 1
        return trace

    sys.settrace(trace)
    try:
        work(*arguments)
    finally:
        sys.settrace(before)
    return lines


@pytest.mark.parametrize("repeatable", [True, False], ids=["side by side", "one by one"])
@pytest.mark.parametrize("wait", WAITS.values(), ids=WAITS)
def test_eight_times_the_calls_take_eight_times_the_work(repeatable, wait):
    play(1, repeatable, wait)
    assert lines_run(play, 80, repeatable, wait) < 8.2 * lines_run(play, 10, repeatable, wait)
