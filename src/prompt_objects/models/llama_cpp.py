"""What a llama.cpp server says about its model, and the requests that such a model can follow.

The server accepts earlier calls even when the model's chat template leaves them out. The model
then sees a result with no call, and makes the same call for ever.
"""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from prompt_objects.core.model import SMALL_PARAMETERS, ModelError, ModelRequest, Tool
from prompt_objects.core.model_settings import ModelSettings
from prompt_objects.models.direct import DirectClient, explained
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.schemas import essential_schema
from prompt_objects.models.written_calls import with_calls_as_text

_ANSWER_SECONDS = 3
# At the server's own defaults, a small model makes up results or reasons without end.
_SMALL_DEFAULTS = ModelSettings(effort="none", temperature=0)


@dataclass(frozen=True)
class ServedModel:
    """The defaults describe any server other than llama.cpp."""

    context_window: int | None = None
    shows_calls: bool = True
    shows_tools: bool = True
    small: bool = False
    """Only a model whose template shows no calls is ever treated as small."""

    def fitted(self, request: ModelRequest) -> ModelRequest:
        if self.shows_calls:
            return request
        if self.small and request.tools:
            tools = [
                Tool(t.name, t.description, essential_schema(t.parameters)) for t in request.tools
            ]
            settings = _SMALL_DEFAULTS.overridden_by(request.settings)
            request = replace(request, tools=tools, settings=settings)
        return with_calls_as_text(request, self.shows_tools)


async def served_model(server: Endpoint, client: DirectClient) -> ServedModel | None:
    """None if the server cannot say yet: it is not there, or still loads the model."""
    base, mark, query = server.url.partition("?")
    root = replace(server, url=base.removesuffix("/v1") + mark + query)
    served = None
    with suppress(ModelError), explained(root):
        async with asyncio.timeout(_ANSWER_SECONDS):
            async with client.request(root, f"props?model={quote(root.model, safe='')}") as answer:
                if answer.status != 503:
                    served = ServedModel()
                props = json.loads(await answer.read())
            can = props["chat_template_caps"]
            served = ServedModel(
                int(props["default_generation_settings"]["n_ctx"]) or None,
                can.get("supports_tool_calls") is not False,
                can.get("supports_tools") is not False,
            )
            if not served.shows_calls:
                async with client.request(server, "models") as answer:
                    listed = json.loads(await answer.read())["data"]
                served = replace(served, small=_parameters(listed, server.model) < SMALL_PARAMETERS)
    return served


def _parameters(listed: list[Any], model: str) -> int:
    """A server with one model takes any name for it."""
    [entry] = [each for each in listed if len(listed) == 1 or each["id"] == model]
    return int(entry["meta"]["n_params"])
