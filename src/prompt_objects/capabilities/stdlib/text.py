"""Primitives for exact work on text, and for hashes and random values."""

import hashlib
import re
import secrets
import string
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from prompt_objects.capabilities.stdlib.bounds import MAX_TEXT, Deadline, check_size
from prompt_objects.core.errors import InvalidInput, TooLarge
from prompt_objects.core.primitive import primitive
from prompt_objects.environment.formats.regexes import MAX_PATTERN, compile_regex

if TYPE_CHECKING:
    from regex import Match

MAX_SECONDS = 2
MAX_MATCHES = 100_000


def unwrapped(text: str) -> str:
    """Data without the BOM of a file, or the fence that a model puts around it."""
    text = text.removeprefix("\ufeff")
    fenced = re.fullmatch(r"```\w*(\r?\n.*\n)```", text.strip(), re.DOTALL)
    return fenced[1] if fenced else text


@primitive(repeatable=True)
def regex_match(text: str, pattern: str, ignore_case: bool = False) -> list[dict[str, Any]]:
    """Find every match of a Python regular expression, each with its start and groups."""
    found, room = [], MAX_TEXT
    for match in _matches(text, pattern, ignore_case):
        room = _spend(room, sum(1 + end - start for start, end in match.regs))
        entry: dict[str, Any] = {"match": match[0], "start": match.start()}
        if match.groups():
            entry["groups"] = match.groups()
        if match.groupdict():
            entry["named"] = match.groupdict()
        found.append(entry)
    return found


@primitive(repeatable=True)
def regex_replace(text: str, pattern: str, replacement: str, ignore_case: bool = False) -> str:
    r"""Replace every match of a Python regular expression. \1 or \g<name> inserts a group."""
    import regex

    check_size(replacement, "replacement", MAX_PATTERN)
    pieces, position, room = [], 0, 2 * MAX_TEXT
    for match in _matches(text, pattern, ignore_case):
        longest = max(end - start for start, end in match.regs)
        room = _spend(room, len(replacement) + replacement.count("\\") * longest)
        try:
            pieces += [text[position : match.start()], match.expand(replacement)]
        except (regex.error, IndexError) as error:
            raise InvalidInput(
                rf"The replacement is not valid: {error}. Write \1 for a group, \\ for a backslash."
            ) from None
        position = match.end()
    return "".join(pieces) + text[position:]


def _matches(text: str, pattern: str, ignore_case: bool) -> Iterator["Match[str]"]:
    check_size(text)
    expression = compile_regex(pattern, ignore_case)
    deadline = Deadline(MAX_SECONDS, "Use a simpler pattern, without nested repeats.")
    try:
        matches = expression.finditer(text, timeout=deadline.left(), concurrent=True)
        for count, match in enumerate(matches):
            if count == MAX_MATCHES:
                raise TooLarge(f"There are over {MAX_MATCHES:,} matches. Use a narrower pattern.")
            deadline.left()
            yield match
    except TimeoutError:
        raise deadline.error from None


def _spend(room: int, characters: int) -> int:
    if characters > room:
        raise TooLarge("The result would be too long. Use less text or a narrower pattern.")
    return room - characters


@primitive(repeatable=True)
def string_split(
    text: str, separator: str | None = None, max_splits: Annotated[int, Field(le=MAX_TEXT)] = -1
) -> list[str]:
    """Split text at a separator, or at runs of white space if none is given."""
    check_size(text)
    if separator == "":
        raise InvalidInput("The separator is empty. Give one, or leave it out for white space.")
    return text.split(separator, max(max_splits, -1))


@primitive(repeatable=True)
def hash_string(
    text: str, algorithm: Literal["sha256", "sha512", "sha1", "md5", "blake2b"] = "sha256"
) -> str:
    """The hex digest of text, encoded as UTF-8."""
    check_size(text)
    return hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()


@primitive(repeatable=True)
def random_uuid() -> str:
    """A random UUID (version 4)."""
    return str(uuid.uuid4())


@primitive(repeatable=True)
def random_string(
    length: Annotated[int, Field(ge=1, le=10_000)] = 16,
    alphabet: Annotated[str, Field(min_length=1)] | None = None,
) -> str:
    """A secure random string, of letters and digits unless alphabet lists other characters."""
    choices = alphabet or string.ascii_letters + string.digits
    return "".join(secrets.choice(choices) for _ in range(length))
