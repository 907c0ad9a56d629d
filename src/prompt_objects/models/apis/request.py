"""What the requests of both APIs share."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from prompt_objects.core.conversation import AssistantTurn, Image, Turn
from prompt_objects.core.model import ModelRequest, Tool
from prompt_objects.core.text import storable
from prompt_objects.models import portable
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.settings import AnswerSchema, Profile, custom_headers
from prompt_objects.models.wire import EncodedItems, Json, json_items, request_body


class Requests(ABC):
    """Writes one model's requests. Each turn and each tool is encoded only once."""

    path: ClassVar[str]
    history_field: ClassVar[str]

    def __init__(self, endpoint: Endpoint, profile: Profile) -> None:
        self.model = endpoint.model
        self._endpoint, self._profile = endpoint, profile
        self._encoded: EncodedItems[bytes] = EncodedItems()

    def headers(self) -> dict[str, str]:
        return custom_headers(self._endpoint.provider)

    def body(self, request: ModelRequest, schema: AnswerSchema | None) -> bytes:
        turn_before = dict(zip(request.turns[1:], request.turns, strict=False))

        def encode(item: Turn | Tool) -> bytes:
            if isinstance(item, Tool):
                return json_items([self._tool(item)])
            # Results follow the turn that made the calls, and must repeat its ids.
            asker = item if isinstance(item, AssistantTurn) else turn_before.get(item)
            is_own = isinstance(asker, AssistantTurn) and asker.model == self._endpoint.id
            return json_items(list(self._items(item, is_own, request)))

        system = storable(request.system) if request.system.strip() else ""
        options = {"model": self.model, "stream": True} | self._options(request, system, schema)
        history = [json_items(self._opening(system)), *self._encoded.of(request.turns, encode)]
        tools = self._encoded.of(request.tools, encode)
        return request_body(options, tools, self.history_field, history)

    @abstractmethod
    def _options(self, request: ModelRequest, system: str, schema: AnswerSchema | None) -> Json:
        """The fields beside the tools and the history. One that is None is left out."""

    @abstractmethod
    def _tool(self, tool: Tool) -> Json: ...

    @abstractmethod
    def _items(self, turn: Turn, is_own: bool, request: ModelRequest) -> Iterator[Json]:
        """Another model's reasoning and ids are left out: this one could not verify them."""

    def _opening(self, system: str) -> list[Json]:
        """What stands in the history before the first turn."""
        return []


def content(
    text: str, images: Sequence[Image], request: ModelRequest
) -> tuple[str, list[tuple[str, str]]]:
    """A text that is never blank, and the type and the base64 of each image to send."""
    text, shown = portable.content(storable(text), images, True)
    return text, [
        (i.media_type, base64.b64encode(request.read_blob(i.blob)).decode()) for i in shown
    ]


def given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}
