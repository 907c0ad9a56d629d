"""What an edit of the manifest does, in words: a commit's subject, and secrets written out."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prompt_objects.core.mcp_servers import SECRET_NAME
from prompt_objects.core.variables import variables_in
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.yaml_text import KeyPath, parse, plain_key
from prompt_objects.environment.layout import MANIFEST

_NAMED = 3
_LONGEST_VALUE = 40
# Shorter values under such names are switches, as in AUTH_MODE: none.
_SHORTEST_SECRET = 8


def subject(old: str, new: str) -> str:
    try:
        changes = list(_changes(parse(old).values, parse(new).values, (), deepest=2))
    except FileError:
        return f"Mend {MANIFEST}"
    if len(changes) != 1:
        names = [".".join(keys) for keys, _, _ in changes]
        more = f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
        return f"Change {', '.join(names[:_NAMED])}{more}" if names else f"Edit {MANIFEST}"
    [(keys, before, after)] = changes
    name, shown = ".".join(keys), str(after).lower() if isinstance(after, bool) else str(after)
    if after is None:
        return f"Remove {name}"
    # An address may hold a token.
    if isinstance(after, list | dict) or len(shown) > _LONGEST_VALUE or "://" in shown:
        return f"{'Add' if before is None else 'Change'} {name}"
    return f"Set {name} to {shown}"


def written_secrets(old: str, new: str) -> list[str]:
    """A warning for each new header or variable that seems to hold a secret itself."""
    before: dict[str, Any] = {}
    with suppress(FileError):
        before = parse(old).values
    try:
        changes = list(_changes(before, parse(new).values, (), deepest=4))
    except FileError:
        return []
    return [
        f"`{'.'.join(keys[:3])}` seems to hold a secret under {keys[3]}, and a commit would keep "
        "it for good. Put it in a variable, and write ${VARIABLE} here."
        for keys, _, value in changes
        if len(keys) == 4 and plain_key(keys[2]) in ("env", "headers")
        if SECRET_NAME.search(keys[3]) and isinstance(value, str)
        if len(value) >= _SHORTEST_SECRET and not variables_in(value) and value[0] not in "/~."
    ]


def _changes(old: Any, new: Any, keys: KeyPath, deepest: int) -> Iterator[tuple[KeyPath, Any, Any]]:
    if len(keys) < deepest and all(isinstance(each, dict | None) for each in (old, new)):
        old, new = old or {}, new or {}
        for key in new | old:
            yield from _changes(old.get(key), new.get(key), (*keys, key), deepest)
    elif old != new:
        yield keys, old, new
