"""What the server and its client agree on. It needs only the standard library."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prompt_objects.core import errors
from prompt_objects.core.text import digest

if TYPE_CHECKING:
    from prompt_objects.app import Location

TOKEN_VARIABLE = "PROMPT_OBJECTS_TOKEN"
IDENTITY_HEADER = "prompt-objects-server"
REST_NAMES = {"source": "from_source", "workspace": "workspace_session_id"}
"""The options of a message that have another name in the API."""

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


def oversize(path: str, size: int) -> str | None:
    """Why a body of this size is refused. JSON's escapes can make a text three times as long."""
    if path.endswith(("/messages", "/message", "/respond", "/mcp", "/render", "/send", "/fork")):
        megabytes, content = 16, "a message may be 5 MB"
    elif "/hooks/" in path:
        megabytes, content = 5, "a delivery may be 5 MB"
    else:
        megabytes, content = 4, "a value may be 1 MB"
    if size <= megabytes * 1024 * 1024:
        return None
    return f"The request is over {megabytes} MB, and {content}. Put it in a file, or split it."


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
