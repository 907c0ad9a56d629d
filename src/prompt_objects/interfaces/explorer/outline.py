"""An export arranged for reading: each call with its result, and with the thread that it opened."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

from pydantic import JsonValue

from prompt_objects.app import Node, Session, ToolCall, ToolResult, TranscriptMessage

# The Ruby gem's, or ours.
_HEADER = re.compile(r"---\n(?:\[Delegation Context\]\n|From: ).*?\n---\n*", re.DOTALL)


@dataclass
class Call:
    anchor: str
    name: str
    arguments: JsonValue
    result: ToolResult | None = None
    thread: "Thread | None" = None

    @property
    def failed(self) -> bool:
        return bool(self.result and self.result.failed)


@dataclass
class Turn:
    """`header` is what a delegation put before the message."""

    anchor: str
    message: TranscriptMessage
    speaker: str
    header: str
    text: str
    calls: list[Call] = field(default_factory=list)
    # Each run that gave no answer after this turn, by its last message.
    failures: list[TranscriptMessage] = field(default_factory=list)


@dataclass
class Thread:
    """`loose` are the children that no call accounts for, such as forks."""

    anchor: str
    session: Session
    turns: list[Turn] = field(default_factory=list)
    children: list["Thread"] = field(default_factory=list)
    loose: list["Thread"] = field(default_factory=list)
    tokens: int = 0

    @property
    def calls(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.calls]


@dataclass
class Arrow:
    kind: Literal["message", "answer", "failed", "call", "error"]
    source: str
    target: str
    text: JsonValue
    anchor: str


class Outline:
    def __init__(self, top: Node) -> None:
        self._numbers = count(1)
        self.threads: list[Thread] = []
        self.top, self.data = self._thread(top), top.env_data
        self.flow = list(_arrows(self.top))
        objects = dict.fromkeys(thread.session.po_name for thread in self.threads)
        ends = (e.target if e.kind in ("answer", "failed") else e.source for e in self.flow)
        outsiders = dict.fromkeys(name for name in ends if name not in objects)
        self.lanes = {name: number for number, name in enumerate(outsiders | objects)}

    def _anchor(self) -> str:
        """Numbers of our own, as the ids in a file may be anything."""
        return f"at-{next(self._numbers)}"

    def _thread(self, node: Node) -> Thread:
        self.threads.append(thread := Thread(self._anchor(), node.session))
        thread.children = [self._thread(child) for child in node.children]
        unclaimed: dict[tuple[str, str], deque[Thread]] = defaultdict(deque)
        for child in thread.children:
            opening = child.turns[0].text.strip() if child.turns else ""
            unclaimed[child.session.po_name, opening].append(child)
        # Some providers give every call the same id, so results are matched in order.
        unanswered: dict[str, deque[Call]] = defaultdict(deque)
        for message in node.messages:
            for result in message.tool_results or ():
                if waiting := unanswered[result.tool_call_id]:
                    waiting.popleft().result = result
                else:
                    orphan = Call(self._anchor(), result.name, {}, result)
                    thread.turns.append(Turn(self._anchor(), message, "", "", "", [orphan]))
            if message.content or message.tool_calls or message.images:
                thread.turns.append(turn := self._turn(message, node.session))
                unanswered.clear()
                for asked in message.tool_calls or ():
                    turn.calls.append(call := Call(self._anchor(), asked.name, asked.arguments))
                    unanswered[asked.id].append(call)
                    if opened := unclaimed.get(_delegation(asked)):
                        call.thread = opened.popleft()
            if message.error and thread.turns:
                thread.turns[-1].failures.append(message)
            if message.usage:
                thread.tokens += message.usage.input_tokens + message.usage.output_tokens
        thread.loose = [child for rest in unclaimed.values() for child in rest]
        return thread

    def _turn(self, message: TranscriptMessage, session: Session) -> Turn:
        text, is_received = message.content or "", message.role == "user"
        speaker = (message.from_po or "human") if is_received else session.po_name
        is_delegated = is_received and speaker == session.parent_po
        header = found[0] if is_delegated and (found := _HEADER.match(text)) else ""
        return Turn(self._anchor(), message, speaker, header.strip("-\n"), text[len(header) :])


def _delegation(call: ToolCall) -> tuple[str, str]:
    """The object and the message, if the call is a delegation. An export records no link."""
    given = call.arguments if isinstance(call.arguments, dict) else {"message": call.arguments}
    target = given.get("po_name") if call.name == "dispatch_po" else call.name
    return str(target), str(given.get("message", "")).strip()


def _arrows(thread: Thread) -> Iterator[Arrow]:
    po, sender = thread.session.po_name, thread.session.parent_po or "human"
    for turn in thread.turns:
        if turn.message.role == "user":
            sender = turn.speaker
            yield Arrow("message", sender, po, turn.text or "(an image)", turn.anchor)
        elif not turn.calls and not turn.message.partial:
            yield Arrow("answer", po, sender, turn.text, turn.anchor)
        for call in turn.calls:
            if call.thread:
                yield from _arrows(call.thread)
            else:
                kind: Literal["call", "error"] = "error" if call.failed else "call"
                yield Arrow(kind, po, call.name, call.arguments, call.anchor)
        for last in turn.failures:
            yield Arrow("failed", po, sender, last.error, turn.anchor)
            if last.retried:
                yield Arrow("message", sender, po, "(retry)", turn.anchor)
    for child in thread.loose:
        yield from _arrows(child)
