"""Small operations on text that every layer needs."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence

# Stored JSON is read back by a parser that has a limit of its own, well above this one.
MAX_NESTING = 64
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_STRING_OR_NUMBER = re.compile(r'"(?:[^"\\]++|\\.)*+"|(-?\d[\d.eE+-]*)')


def storable(text: str) -> str:
    """Replace what databases and providers refuse: NUL and lone surrogates."""
    return _UNSTORABLE.sub("\ufffd", text)


def as_text(value: object) -> str:
    """A text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def reads_as_error(result: str) -> bool:
    """For a result that has no recorded outcome. "Errors: 0" is no error."""
    return bool(re.match(r"Error\b", result))


def as_items(given: Sequence[str]) -> Sequence[str]:
    """A text is one item. It passes for a sequence of texts, and would be read letter by letter."""
    return (given,) if isinstance(given, str) else given


def masked_json(text: str, mask: Callable[[str], str]) -> str:
    """A number that holds a secret becomes a string, or the JSON would no longer parse."""
    if mask(text) == text:
        return text

    def quoted(found: re.Match[str]) -> str:
        return f'"{found[1]}"' if found[1] and mask(found[1]) != found[1] else found[0]

    return mask(_STRING_OR_NUMBER.sub(quoted, text))


def spelled_out(character: str) -> str:
    return f"⟨U+{ord(character):04X}⟩"


def verbatim(text: str) -> str:
    """For what a person approves: terminal escapes, bidirectional and zero-width marks show."""
    return "".join(
        each if each.isprintable() or each in "\n\t" else spelled_out(each) for each in text
    )


def digest(content: str | bytes) -> str:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()


def clip(text: str, limit: int) -> str:
    """Keep the head and the tail of a text that is longer than `limit` characters."""
    if len(text) <= limit:
        return text
    half = max(limit // 2, 1)
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def one_line(text: str, limit: int = 200) -> str:
    flat = " ".join(text[: limit * 4].split())
    return flat if len(flat) <= limit and len(text) <= limit * 4 else f"{flat[: limit - 1]}…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def nests_deeper(value: object, depth: int = MAX_NESTING) -> bool:
    """Whether JSON-like data has more than `depth` levels."""
    if not isinstance(value, dict | list | tuple):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(nests_deeper(each, depth - 1) for each in inner)
