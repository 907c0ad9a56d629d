"""A thread with its delegations, in the Ruby gem's export format or as markdown, and its usage."""

import json
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel, Field, JsonValue

from prompt_objects.core import events as ev
from prompt_objects.core.errors import NotFound
from prompt_objects.core.model import Tokens
from prompt_objects.core.views import DataEntry, Thread
from prompt_objects.journal.store import Journal
from prompt_objects.journal.views.transcript import Picture, TranscriptMessage, messages

_Charged = ev.ModelReplied | ev.ModelFailed | ev.ModelInterrupted | ev.Compacted
_CHARGED = ("model_replied", "model_failed", "model_interrupted", "compacted")


class Session(BaseModel, frozen=True):
    id: str
    po_name: str
    name: str | None
    thread_type: str
    parent_po: str | None
    created_at: datetime


class Node(BaseModel, frozen=True):
    """Only the top node has `env_data`, that of its workspace, and only if there is any."""

    session: Session
    messages: list[TranscriptMessage]
    children: list["Node"]
    env_data: list[DataEntry] = Field([], exclude_if=lambda entries: not entries)


class Spend(BaseModel, frozen=True):
    """`estimated_cost_usd` is None if any call went to a model with no known price."""

    input_tokens: int
    output_tokens: int
    total_tokens: int
    estimated_cost_usd: float | None
    calls: int


class ThreadUsage(Spend, frozen=True):
    session_id: str
    include_tree: bool
    by_model: dict[str, Spend]


def export_thread(journal: Journal, thread_id: str) -> Node:
    def with_data(picture: Picture) -> Picture:
        with suppress(NotFound):  # One that a bundle lacked is still named.
            data = b64encode(journal.log.blob(picture.blob)).decode()
            return picture.model_copy(update={"data": data})
        return picture

    def node(thread: Thread, env_data: list[DataEntry]) -> Node:
        children = sorted(journal.read.threads(parent_id=thread.id), key=lambda t: t.created_at)
        said = messages(journal.log.thread(thread.id))
        for message in said:
            for pictures in (message.images, *(each.images for each in message.tool_results or ())):
                pictures[:] = map(with_data, pictures)
        return Node(
            session=Session.model_validate(thread, from_attributes=True),
            messages=said,
            children=[node(child, []) for child in children],
            env_data=env_data,
        )

    top = journal.read.thread(thread_id)
    return node(top, journal.read.data(top.workspace_session_id))


def thread_usage(journal: Journal, thread_id: str, *, tree: bool) -> ThreadUsage:
    thread = journal.read.thread(thread_id)
    by_model: dict[str, list[Tokens]] = defaultdict(list)
    for entry in journal.log.latest(None, kinds=_CHARGED, thread_ids=[thread.id], delegations=tree):
        event = entry.event
        if isinstance(event, _Charged) and event.tokens:
            by_model[event.model.partition(":")[2]].append(event.tokens)
    return ThreadUsage(
        **_spend([call for calls in by_model.values() for call in calls]).model_dump(),
        session_id=thread.id,
        include_tree=tree,
        by_model={model: _spend(calls) for model, calls in by_model.items()},
    )


def _spend(calls: Sequence[Tokens]) -> Spend:
    costs = [call.cost_usd for call in calls if call.cost_usd is not None]
    return Spend(
        input_tokens=sum(call.input for call in calls),
        output_tokens=sum(call.output for call in calls),
        total_tokens=sum(call.input + call.output for call in calls),
        estimated_cost_usd=round(sum(costs), 8) if len(costs) == len(calls) else None,
        calls=len(calls),
    )


def as_markdown(top: Node) -> str:
    """All that people and models wrote is fenced or escaped, so a viewer shows it as text."""
    # Each picture's number, by its address. These are long, so they go at the end.
    pictures: dict[str, int] = {}
    blocks = list(_thread_blocks(top, (), pictures))
    if top.env_data:
        blocks.append("## Shared data")
    for entry in top.env_data:
        about = f": {_escaped(entry.short_description)}" if entry.short_description else ""
        blocks.append(f"**{_escaped(entry.key)}** (by {_escaped(entry.stored_by)}){about}")
        blocks.append(_fenced(_json(entry.value)))
    blocks += [f"[image-{number}]: {address}" for address, number in pictures.items()]
    return "\n\n".join(blocks) + "\n"


def _thread_blocks(node: Node, callers: tuple[str, ...], pictures: dict[str, int]) -> Iterator[str]:
    session, po = node.session, _escaped(node.session.po_name)
    name = f": {_escaped(session.name)}" if session.name else ""
    yield f"## {' → '.join([*callers, po])}" if callers else f"# {po}{name}"
    plain_id = re.sub(r"[^\w-]", "", session.id)  # one from a file may be anything
    yield f"Thread `{plain_id}`, started {session.created_at:%Y-%m-%d %H:%M:%S} UTC."
    for message in node.messages:
        if message.content or message.images:
            yield f"**{_escaped(message.from_po) if message.from_po else po}**"
        if message.content:
            yield _fenced(message.content)
        yield from (_image(each, pictures) for each in message.images)
        for call in message.tool_calls or ():
            yield f"**{po}** calls **{_escaped(call.name)}**"
            yield _fenced(_json(call.arguments))
        for result in message.tool_results or ():
            verb = "fails" if result.failed else "returns"
            yield f"**{_escaped(result.name)}**{' (a stub)' * result.stub} {verb}"
            yield _fenced(result.content)
            yield from (_image(each, pictures) for each in result.images)
        if message.error:
            yield f"**{po}** {'stops here' if message.partial else 'gives no answer'}"
            yield _fenced(message.error)
        if message.retried:
            yield "*The run is retried.*"
    for child in node.children:
        yield from _thread_blocks(child, (*callers, po), pictures)


def _image(picture: Picture, numbers: dict[str, int]) -> str:
    name = _escaped(picture.name) or "image"
    if not (address := picture.address):
        return f"Image, not shown: {name}"
    return f"![{name}][image-{numbers.setdefault(address, len(numbers) + 1)}]"


def _json(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _escaped(text: str) -> str:
    # An underscore within a word starts no emphasis.
    markup = r"[\\`*\[\]<>&#~|$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(markup, r"\\\g<0>", " ".join(text.split()))


def _fenced(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`{2,}", text)), default=2) + 1)
    return f"{fence}\n{text}\n{fence}"
