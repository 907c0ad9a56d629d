"""Refusing JSON by its shape before it is parsed: a megabyte of `{},` parses to 25 of memory."""

import json
from itertools import accumulate

from prompt_objects.core.errors import InvalidInput, TooLarge
from prompt_objects.core.text import MAX_NESTING

MAX_VALUES = 100_000
# As many as an `env_data` value of 1 MB can have.
MAX_DATA_VALUES = 750_000
# With room for the envelope round a value. The value's own limit is checked where it is used.
_MAX_DEPTH = 2 * MAX_NESTING
_NO_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def check_shape(body: bytes, most: int = MAX_VALUES) -> None:
    """What is not JSON at all may pass, as the parser stops at its first fault."""
    if not (encoding := json.detect_encoding(body)).startswith("utf-8"):
        body = body.decode(encoding, errors="replace").encode()
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    # Each value has at most four quotes: those of its key, and its own.
    pieces = unescaped.split(b'"', 4 * most)
    outside_text = b"".join(pieces[::2])
    brackets = outside_text.translate(None, _NO_BRACKETS)[: 2 * most]
    if max(accumulate(1 if each in b"[{" else -1 for each in brackets), default=0) > _MAX_DEPTH:
        raise InvalidInput(f"The body nests more than {MAX_NESTING} deep. Flatten it.")
    if sum(map(outside_text.count, b",[{")) > most:
        raise TooLarge(f"The body has over {most:,} JSON values. Send them as text, or split it.")
