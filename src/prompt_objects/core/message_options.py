"""The options of a message, as `Environment`, `App` and the terminal's transports take them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from prompt_objects.core.capability import Attachment

if TYPE_CHECKING:
    from pydantic_ai.models import Model

# A name, or an instance from pydantic-ai, which is too slow to import for its type alone.
GivenModel: TypeAlias = "str | Model | None"


class MessageOptions(TypedDict, total=False):
    """With a `source`, a message continues the last thread between that source and the object.

    With `steer`, a run that is under way in that thread reads it at its next step.
    """

    source: str | None
    thread_id: str | None
    new_thread: bool
    workspace: str | None
    client_request_id: str | None
    attachments: Sequence[Attachment]
    model: GivenModel
    workdir: str | Path | None
    output_schema: dict[str, Any] | None
    steer: bool
