"""Sends a long history without encoding it again.

The libraries walk every message on every request. So we give them only the turns that are new,
behind a placeholder, and in the body that they produce we swap the placeholder for the bytes that
they produced before. The same pass remembers the bytes of the new turns.
"""

import json
import secrets
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from prompt_objects.core.conversation import AssistantTurn, Turn, UserTurn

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


class Splice:
    """One request: `turns` go to the library, and `rewrite` completes the body that it makes."""

    def __init__(self, history: EncodedHistory, turns: Sequence[Turn]) -> None:
        self.has_failed = False
        self._history = history
        self._known: list[bytes] = []
        all_turns, start = tuple(turns), 0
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
        fields = filter(None, [_dump(body), b'"%b":[%b]' % (self._history.field.encode(), joined)])
        return b"{%b}" % b",".join(fields)


def _dump(container: object) -> bytes:
    """JSON without the outer brackets."""
    return json.dumps(container, separators=(",", ":"))[1:-1].encode()
