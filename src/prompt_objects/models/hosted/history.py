"""Sends a long history without encoding it again.

The libraries walk every message on every request. So we give them only the turns that are new,
behind a placeholder, and in the body that they produce we swap the placeholder for the bytes that
they produced before. The same pass remembers the bytes of the new turns. Likewise, one tool
stands in for a list of tools that they have encoded before.
"""

import json
import secrets
from typing import NamedTuple
from weakref import WeakKeyDictionary

from prompt_objects.core.conversation import AssistantTurn, Turn, UserTurn
from prompt_objects.core.model import ModelRequest, Tool

_TOOL_LISTS_KEPT = 32
_PLACEHOLDER = UserTurn(secrets.token_hex(16))


class _Stretch(NamedTuple):
    """Turns that were encoded together. It omits the first, which is its weak key."""

    rest: tuple[Turn, ...]
    json: bytes


class EncodedHistory:
    """The encoded turns of one model's hot threads, for as long as the runtime holds the turns."""

    def __init__(self, field: str) -> None:
        self.field = field
        self.stretches: WeakKeyDictionary[Turn, _Stretch] = WeakKeyDictionary()
        self.tool_lists: dict[tuple[Tool, ...], bytes] = {}


class Splice:
    """One request: `turns` and `tools` go to the library, and `rewrite` completes its body."""

    def __init__(self, history: EncodedHistory, request: ModelRequest) -> None:
        self.has_failed = False
        self._history = history
        self._known: list[bytes] = []
        all_turns, start = tuple(request.turns), 0
        while stretch := history.stretches.get(all_turns[start]):
            end = start + 1 + len(stretch.rest)
            # Cut only before an assistant turn: there, no encoder joins the two sides.
            follows = all_turns[end] if end < len(all_turns) else None
            if not isinstance(follows, AssistantTurn) or all_turns[start + 1 : end] != stretch.rest:
                break
            self._known.append(stretch.json)
            start = end
        self._new = all_turns[start:]
        self.turns: tuple[Turn, ...] = (_PLACEHOLDER, *self._new)
        self.tools = tuple(request.tools)
        if known_tools := history.tool_lists.get(self.tools):
            self.tools = self.tools[:1]
        self._known_tools = known_tools

    def release(self) -> None:
        """On newer Pythons, a pooled connection keeps the context of the request that opened it."""
        self._known, self._new, self.turns = [], (), ()

    def rewrite(self, sent: bytes) -> bytes:
        body = json.loads(sent)
        items = body.pop(self._history.field, [])
        at = next((i for i, item in enumerate(items) if _PLACEHOLDER.text in str(item)), None)
        if at is None:
            self.has_failed = True
            raise ValueError("The placeholder is not where the library used to put it.")
        new = _dump(items[at + 1 :])
        self._history.stretches[self._new[0]] = _Stretch(self._new[1:], new)
        joined = b",".join(filter(None, [_dump(items[:at]), *self._known, new]))
        tools = self._tools(body)
        history = b'"%b":[%b]' % (self._history.field.encode(), joined)
        fields = filter(None, [_dump(body), tools, history])
        return b"{%b}" % b",".join(fields)

    def _tools(self, body: dict[str, object]) -> bytes:
        """The field `tools`, which is taken out of the body."""
        if "tools" not in body:
            return b""
        encoded, lists = _dump({"tools": body.pop("tools")}), self._history.tool_lists
        if not self._known_tools:
            if len(lists) >= _TOOL_LISTS_KEPT:
                del lists[next(iter(lists))]
            lists[self.tools] = encoded
        return self._known_tools or encoded


def _dump(container: object) -> bytes:
    """JSON without the outer brackets."""
    return json.dumps(container, separators=(",", ":"))[1:-1].encode()
