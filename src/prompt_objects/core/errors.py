"""Failures that a person or a model can act on. The text names the cause and the next step."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches

log = logging.getLogger("prompt_objects")


class PromptObjectsError(Exception):
    """Shown as one line, never as a traceback."""

    code = "error"


class InvalidInput(PromptObjectsError):
    code = "invalid"


class NotFound(PromptObjectsError):
    code = "not_found"


class Conflict(PromptObjectsError):
    code = "conflict"


class Denied(PromptObjectsError):
    code = "denied"


class TooLarge(PromptObjectsError):
    code = "too_large"


class QueueFull(PromptObjectsError):
    code = "queue_full"


class LimitReached(PromptObjectsError):
    code = "limit"


class NoModel(PromptObjectsError):
    code = "no_model"


class StorageError(PromptObjectsError):
    code = "storage"


class Unreachable(StorageError):
    """A server that the cluster depends on does not answer, for now."""


def explain(error: BaseException) -> str:
    """What a person's code raised. Our own errors need no class name to be understood."""
    kind = "" if isinstance(error, PromptObjectsError) else f"{type(error).__name__}: "
    return f"{kind}{error}"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else the first few."""
    by_lower = {each.lower(): each for each in sorted(known)}
    if close := get_close_matches(name[:200].lower(), by_lower, n=1):
        return f"Did you mean {by_lower[close[0]]!r}?"
    if not by_lower:
        return "There are none yet."
    names = list(by_lower.values())
    return f"Choose from: {', '.join(names[:12])}{', …' if len(names) > 12 else '.'}"
