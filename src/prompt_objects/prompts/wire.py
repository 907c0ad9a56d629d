"""Prompts and resources as MCP has them. Importing the SDK takes a second, so do it late."""

import asyncio
from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TextIO

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared import subscriptions as events

from prompt_objects.core.errors import InvalidInput, NotFound, PromptObjectsError, suggest
from prompt_objects.core.prompt import Prompt, Resource
from prompt_objects.core.prompt_messages import Image, Message
from prompt_objects.core.version import __version__

Context = ServerRequestContext[Any, Any]
Watched = Mapping[events.ServerEvent, Callable[[], object]]

ROLE_KEY = "prompt-objects/role"
"""In a block's `_meta`, where MCP has no such role."""
_MOST_COMPLETIONS = 100
_LOOK_SECONDS = 1


class PromptSource(Protocol):
    name: str

    @property
    def prompts(self) -> Mapping[str, Prompt]: ...
    @property
    def resources(self) -> Mapping[str, Resource]: ...
    def get(self, name: str) -> Prompt: ...


class McpServer(Server[Any]):
    """`handlers` are the SDK's, for tools."""

    def __init__(self, offered: PromptSource, **handlers: Any) -> None:
        self._offered = offered
        self._lists: Watched = {
            events.PromptsListChanged(): self._prompts,
            events.ResourcesListChanged(): self._resources,
        }
        super().__init__(
            offered.name,
            version=__version__,
            on_list_prompts=partial(_listing, self._prompts),
            on_get_prompt=self._get_prompt,
            on_completion=self._complete,
            on_list_resources=partial(_listing, self._resources),
            on_list_resource_templates=partial(
                _listing, lambda: types.ListResourceTemplatesResult(resource_templates=[])
            ),
            on_read_resource=self._read_resource,
            on_subscriptions_listen=self._listen,
            **handlers,
        )
        self.add_notification_handler(
            "notifications/initialized", types.NotificationParams, self._keep_told
        )

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        changing = NotificationOptions(prompts_changed=True, resources_changed=True)
        return super().create_initialization_options(changing)

    async def serve_stdio(self, stdout: TextIO | None = None) -> None:
        async with stdio_server(stdout=anyio.wrap_file(stdout) if stdout else None) as (
            read,
            write,
        ):
            await self.run(read, write, self.create_initialization_options())

    def _prompts(self) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[*map(_described, self._offered.prompts.values())])

    def _resources(self) -> types.ListResourcesResult:
        listed = [
            types.Resource(uri=uri, name=uri, description=it.description, mime_type=it.media_type)
            for uri, it in self._offered.resources.items()
        ]
        return types.ListResourcesResult(resources=listed)

    async def _get_prompt(
        self, _: Context, asked: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        with _as_protocol_errors():
            prompt = self._offered.get(asked.name)
            messages = await prompt.render(**asked.arguments or {})
        sent = [each for message in messages for each in _one_block_each(message)]
        return types.GetPromptResult(description=prompt.description, messages=sent)

    async def _complete(
        self, _: Context, asked: types.CompleteRequestParams
    ) -> types.CompleteResult:
        values = []
        if isinstance(asked.ref, types.PromptReference):
            others = asked.context.arguments if asked.context else None
            with _as_protocol_errors():
                prompt = self._offered.get(asked.ref.name)
                values = await prompt.completions(asked.argument.name, asked.argument.value, others)
        first = values[:_MOST_COMPLETIONS]
        completion = types.Completion(values=first, total=len(values), has_more=first != values)
        return types.CompleteResult(completion=completion)

    def _resource(self, uri: str) -> Resource:
        if uri not in (resources := self._offered.resources):
            raise NotFound(f"There is no resource {uri[:80]!r}. {suggest(uri, resources)}")
        return resources[uri]

    async def _read_resource(
        self, _: Context, asked: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        with _as_protocol_errors():
            found = self._resource(asked.uri)
            text = await asyncio.to_thread(found.read)
        content = types.TextResourceContents(uri=asked.uri, text=text, mime_type=found.media_type)
        return types.ReadResourceResult(contents=[content])

    async def _keep_told(self, ctx: Context, _: types.NotificationParams) -> None:
        """For clients before revision 2026-07-28. It is cancelled when their connection ends."""
        await _watching(
            self._lists,
            lambda event: ctx.session.send_notification(events.event_to_notification(event, {})),
        )

    async def _listen(
        self, ctx: Context, asked: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        def content(uri: str) -> str | None:
            found = self._offered.resources.get(uri)
            return found.read() if found else None

        watched = dict(self._lists)
        for uri in asked.notifications.resource_subscriptions or ():
            watched[events.ResourceUpdated(uri)] = partial(content, uri)
        bus = InMemorySubscriptionBus()
        watching = asyncio.ensure_future(_watching(watched, bus.publish))
        try:
            return await ListenHandler(bus)(ctx, asked)
        finally:
            watching.cancel()


def _watching(
    watched: Watched, tell: Callable[[events.ServerEvent], Awaitable[None]]
) -> Awaitable[None]:
    """Tells of each change from the moment of this call on."""
    seen = {event: look() for event, look in watched.items()}

    async def watch() -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            for event, look in watched.items():
                before, seen[event] = seen[event], await asyncio.to_thread(look)
                if seen[event] != before:
                    await tell(event)

    return watch()


async def _listing(make: Callable[[], Any], *_: object) -> Any:
    return make()


@contextmanager
def _as_protocol_errors() -> Iterator[None]:
    try:
        yield
    except PromptObjectsError as error:
        is_theirs = isinstance(error, InvalidInput | NotFound)
        code = types.INVALID_PARAMS if is_theirs else types.INTERNAL_ERROR
        raise MCPError(code, str(error)) from None


def _described(prompt: Prompt) -> types.Prompt:
    arguments = [
        types.PromptArgument(name=each.name, description=each.summary, required=each.required)
        for each in prompt.parameters.values()
    ]
    return types.Prompt(name=prompt.name, description=prompt.description, arguments=arguments)


def _one_block_each(message: Message) -> Iterator[types.PromptMessage]:
    meta = {ROLE_KEY: "system"} if message.role == "system" else None
    for block in message.content:
        content: types.ContentBlock = (
            types.ImageContent(
                data=b64encode(block.data).decode(), mime_type=block.media_type, _meta=meta
            )
            if isinstance(block, Image)
            else types.TextContent(text=block, _meta=meta)
        )
        yield types.PromptMessage(
            role="assistant" if message.role == "assistant" else "user", content=content
        )
