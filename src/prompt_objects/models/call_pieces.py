"""Putting streamed tool calls together. Servers differ in which fields they repeat or leave out."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import JsonValue

from prompt_objects.core.conversation import Call
from prompt_objects.models.portable import is_json


@dataclass
class _OpenCall:
    number: int
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra_content: JsonValue = None

    @property
    def is_whole(self) -> bool:
        ends_well = bool(self.arguments) and self.arguments[-1].rstrip().endswith("}")
        return ends_well and is_json("".join(self.arguments))


class CallPieces:
    """A call that is sent twice comes out twice, with its id. `reply_parts` keeps one."""

    def __init__(self) -> None:
        self._calls: list[_OpenCall] = []
        self._at_index: dict[str, _OpenCall] = {}
        self._by_id: dict[str, _OpenCall] = {}

    def add(
        self,
        index: object,
        id: object,
        name: str | None,
        arguments: object,
        extra: JsonValue = None,
    ) -> int:
        """Gives the number of the call that the piece belongs to."""
        id, name = "" if id is None else str(id), name or ""
        call = self._continued(self._at_index.get(str(index)), id, name)
        if not call:
            self._calls.append(call := _OpenCall(len(self._calls), id))
        self._at_index[str(index)] = call
        call.id = call.id or id
        self._by_id[call.id] = call
        if name != call.name:
            call.name += name
        if arguments:
            call.arguments.append(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )
        call.extra_content = extra or call.extra_content
        return call.number

    def calls(self) -> Iterator[Call]:
        for call in self._calls:
            # Gemini's Chat Completions route signs a call here, and refuses it back without.
            echo = {"extra_content": call.extra_content} if call.extra_content else None
            arguments = "".join(call.arguments) or "{}"
            yield Call(id=call.id, name=call.name, arguments=arguments, echo=echo)

    def _continued(self, at_index: _OpenCall | None, id: str, name: str) -> _OpenCall | None:
        same_id = self._by_id.get(id) if id else None
        if not name:
            last = self._calls[-1] if self._calls and not id else None
            return at_index if at_index and not (same_id and id != at_index.id) else same_id or last
        if not at_index and not (same_id and same_id.arguments):
            return None
        call = at_index if at_index and at_index.id in (id or at_index.id, "") else same_id
        if not call or call.is_whole:
            return None
        if call.name in ("", name):
            return call
        # The name itself may come in pieces, before any arguments.
        return call if call is at_index and call.id and not call.arguments else None
