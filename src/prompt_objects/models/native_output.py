"""A provider's own structured output, where the schema suits it. The runtime checks either way."""

import json
import re
from collections.abc import Callable
from dataclasses import replace

from prompt_objects.core.model import Model, ModelError, ModelReply, ModelRequest
from prompt_objects.core.text import digest
from prompt_objects.models.schemas import is_closed
from prompt_objects.models.wrapper import Wrapper

_ABOUT_THE_SCHEMA = re.compile(
    r"schema|format|grammar|structured|strict|output_?config|native ?output|mime.?type", re.I
)


class NativeOutput(Wrapper):
    """If the provider refuses a schema, the request goes again without, and so do later ones."""

    def __init__(self, inner: Model) -> None:
        super().__init__(inner)
        self._refused: set[str] = set()

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        if request.output_schema is None:
            return await self.inner.complete(request, on_text)
        # Some providers take a schema only if no tools come with it.
        key = digest(json.dumps([request.output_schema, bool(request.tools)]))
        plain = replace(request, output_schema=None)
        if key in self._refused or not is_closed(request.output_schema):
            return await self.inner.complete(plain, on_text)
        try:
            return await self.inner.complete(request, on_text)
        except ModelError as error:
            is_refusal = error.code in ("rejected", "unavailable") and not request.meter.received
            if not (is_refusal and _ABOUT_THE_SCHEMA.search(error.detail)):
                raise
        reply = await self.inner.complete(plain, on_text)
        self._refused.add(key)
        return reply
