"""What the server and its client agree on. It needs only the standard library."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prompt_objects.core import errors
from prompt_objects.core.text import digest

if TYPE_CHECKING:
    from prompt_objects.environment.location import Location

TOKEN_VARIABLE = "PROMPT_OBJECTS_TOKEN"
IDENTITY_HEADER = "prompt-objects-server"

# A message may be 5 MB, which JSON's escapes can make three times as long.
MAX_BODY_BYTES = 16 * 1024 * 1024
BODY_TOO_LARGE = (
    "The request is over 16 MB, and a message may be 5 MB. "
    "Put the text in a file, and have the object read that."
)

ERRORS: dict[int, type[errors.PromptObjectsError]] = {
    400: errors.InvalidInput,
    403: errors.Denied,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    429: errors.QueueFull,
    503: errors.StorageError,
}


def configured_token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise errors.InvalidInput(
            f"{TOKEN_VARIABLE} holds characters that a header cannot carry. Use plain ASCII."
        )
    return token or None


def server_file(location: "Location") -> Path:
    return (location.state if location.plain else location.root) / ".server"


def advertised(location: "Location") -> dict[str, Any]:
    """What the `.server` file says, which may be stale. Empty if there is none that can be read."""
    try:
        said = json.loads(server_file(location).read_bytes())
    except (OSError, ValueError):
        return {}
    return said if isinstance(said, dict) else {}


def identity(location: "Location", process: str) -> str:
    """On every response. It covers the path, as a copy of the folder has the `.server` file too."""
    return digest(f"{process} {location.journal}")[:32]
