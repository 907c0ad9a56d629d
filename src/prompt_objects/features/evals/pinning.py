"""A case from a run: its results become stubs, and what it did becomes the expectations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from prompt_objects.core import events as ev
from prompt_objects.core.conversation import AssistantTurn
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.text import as_text, clip, one_line
from prompt_objects.core.views import Run
from prompt_objects.journal.log import Log
from prompt_objects.journal.views.transcript import tool_call

_EARLIER_EXCHANGES = 5
_LONGEST_EARLIER = 4000
_SHORT_ANSWER = 40
_WORDS_EXPECTED = 2
_WORD = re.compile(r"\w+(?:[.:/-]\w+)*")
# These run again as they are, and a good answer does not depend on making them.
_UNPINNED = ("think", "read_result", "load_tools")


@dataclass(frozen=True)
class _Recorded:
    name: str
    arguments: dict[str, Any]
    text: str
    is_error: bool
    by_model: bool
    is_learned: bool


def case_from(log: Log, run: Run, name: str | None, expect: dict[str, Any]) -> dict[str, Any]:
    """Build a case from a completed run. If `expect` is empty, it is guessed from the answer."""
    if run.status != "completed":
        raise InvalidInput(
            f"Run {run.run_id[:8]} is {run.status.replace('_', ' ')}. Pin one that completed."
        )
    entries = log.thread(run.thread_id)
    attempts = {run.run_id}  # A retry goes on from the calls of the run that it retries.
    for entry in reversed(entries):
        if entry.place.run_id in attempts and isinstance(entry.event, ev.RunQueued):
            attempts.add(entry.event.retry_of or run.run_id)
    own = [each.event for each in entries if each.place.run_id in attempts]
    first, *later = (each for each in own if isinstance(each, ev.RunQueued | ev.Steered))
    said = [first, *(each for each in later if isinstance(each, ev.Steered))]
    if isinstance(first, ev.RunQueued) and first.job:
        raise InvalidInput("That run is a timer's search. Choose one that answered a message.")
    if any(each.images for each in said):
        raise InvalidInput("A case cannot hold an image. Choose a run whose message is only text.")
    message, calls = "\n\n".join(each.content for each in said), _calls(own, log)
    expected = {"calls": _expected_calls(calls, message)}
    expected |= expect or _expected_answer(run.response or "", message, calls)
    case = {
        "name": name or one_line(message, 60),
        "earlier": [*_earlier(entries, run.run_id)][-_EARLIER_EXCHANGES:],
        "message": message,
        "output_schema": said[0].model_dump().get("output_schema"),
        "env_data": _notes(log, entries, run),
        "stubs": _stubs([each for each in calls if not each.is_learned]),
        "expect": {key: value for key, value in expected.items() if value},
    }
    return {key: value for key, value in case.items() if value}


def _calls(events: Sequence[ev.Event], log: Log) -> list[_Recorded]:
    """The run's calls in the order requested, as parallel calls may finish in any order."""
    arguments: dict[str, Any] = {}
    recorded = {}
    for event in events:
        match event:
            case ev.ModelReplied():
                made = AssistantTurn(event.model, event.parts).calls
                arguments |= {call.id: tool_call(call).arguments for call in made}
            case ev.CallStarted():
                arguments[event.call_id] = event.arguments
            case ev.CallFinished() if event.outcome != "invalid" and event.name not in _UNPINNED:
                given = arguments.get(event.call_id)
                recorded[event.call_id] = _Recorded(
                    event.name,
                    given if isinstance(given, dict) else {},
                    log.blob(event.full_text).decode() if event.full_text else event.text,
                    is_error=event.outcome != "ok",
                    by_model="/" not in event.call_id,
                    is_learned=event.capability_kind == "learned",
                )
    return [recorded[call_id] for call_id in arguments if call_id in recorded]


def _earlier(entries: Sequence[ev.Entry], run_id: str) -> Iterator[dict[str, str]]:
    messages = {}
    for entry in entries:
        match event := entry.event:
            case ev.RunQueued():
                messages[entry.place.run_id] = clip(event.content, _LONGEST_EARLIER)
            case ev.RunEnded() if entry.place.run_id == run_id:
                return
            case ev.RunEnded() if event.response:
                answer = clip(event.response, _LONGEST_EARLIER)
                yield {"message": messages[entry.place.run_id], "answer": answer}


def _notes(log: Log, entries: Sequence[ev.Entry], run: Run) -> dict[str, Any]:
    """Those that its thread was shown, as they were when the run started. No stub brings them."""
    shown = {key for e in entries if isinstance(e.event, ev.NotesShown) for key in e.event.versions}
    own = (each for each in entries if each.place.run_id == run.run_id)
    start = next(each.cursor for each in own if isinstance(each.event, ev.RunStarted))
    latest = {
        change.key: change
        for entry in (log.latest(None, kinds=["data_changed"], before=start) if shown else ())
        if isinstance(change := entry.event, ev.DataChanged)
        and change.workspace_id == run.workspace_session_id
        and change.key in shown
    }
    return {key: change.value for key, change in latest.items() if not change.deleted}


def _is_word(value: object) -> bool:
    return isinstance(value, str | int) and len(str(value).split()) == 1 and len(str(value)) < 300


def _stubs(calls: Sequence[_Recorded]) -> dict[str, Any]:
    stubs: dict[str, Any] = {}
    for name in dict.fromkeys(each.name for each in calls):
        same = [each for each in calls if each.name == name]
        if not any(each.is_error or each.text != same[0].text for each in same):
            stubs[name] = same[0].text
            continue
        # Free text is worded anew in each run, so only single words tell the calls apart.
        keys = [
            key
            for key in same[0].arguments
            if all(_is_word(each.arguments.get(key)) for each in same)
            and len({each.arguments[key] for each in same}) > 1
        ]
        stubs[name] = [
            ({"with": {key: each.arguments[key] for key in keys}} if keys else {})
            | (
                {"error": each.text.removeprefix("Error: ") or "failed"}
                if each.is_error
                else {"result": each.text}
            )
            for each in same
        ]
    return stubs


def _expected_calls(calls: Sequence[_Recorded], message: str) -> list[Any]:
    """The calls to expect, with only those arguments that the message itself named."""
    dictated, expected = {*_WORD.findall(message)}, []
    for each in (each for each in calls if each.by_model and not each.is_error):
        arguments = {
            key: value
            for key, value in each.arguments.items()
            if key != "message" and as_text(value) in dictated
        }
        if (call := {each.name: arguments} if arguments else each.name) not in expected:
            expected.append(call)
    return expected


def _expected_answer(answer: str, message: str, calls: Sequence[_Recorded]) -> dict[str, Any]:
    """Expect words that the answer took from results: numbers, then names, then long words."""
    found = {word.casefold() for each in calls for word in _WORD.findall(each.text)}
    found -= {word.casefold() for word in _WORD.findall(message)}

    def rank(word: re.Match[str]) -> tuple[bool, bool, int]:
        opens_sentence = not re.search(r"[\w,] [*_`\"']*$", answer[: word.start()][-8:])
        is_name = word[0][0].isupper() and not opens_sentence
        return any(map(str.isdigit, word[0])), is_name, len(word[0])

    taken = [
        word
        for word in _WORD.finditer(answer)
        if word[0].casefold() in found and rank(word) > (False, False, 3)
    ]
    if best := sorted(taken, key=rank, reverse=True):
        sure = [word for word in best if any(rank(word)[:2])] or best[:1]
        return {"contains": [*dict.fromkeys(word[0] for word in sure)][:_WORDS_EXPECTED]}
    if len(short := answer.strip().rstrip(".!")) in range(1, _SHORT_ANSWER) and not calls:
        return {"contains": [short]}
    if calls:
        return {}
    return {"judge": in_substance(answer)}


def in_substance(answer: str, field: str | None = None) -> str:
    """What a judge is to find true of a text that will never be repeated word for word."""
    subject = f"Its `{field}`" if field else "It"
    return f"{subject} says in substance what this does: {clip(answer, _LONGEST_EARLIER)}"
