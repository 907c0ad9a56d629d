"""A client for testing prompts. Every call goes through the MCP protocol, in memory."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

if TYPE_CHECKING:
    from mcp import Client

    from prompt_objects.prompts import PromptServer


class HasPrompts(Protocol):
    @property
    def prompts(self) -> "PromptServer": ...


@dataclass(frozen=True)
class PromptResponse:
    """`result` and `error` have the protocol's keys. One of them is empty."""

    result: dict[str, Any] = field(default_factory=dict)
    error: dict[str, Any] = field(default_factory=dict)

    def assert_success(self) -> Self:
        if self.error:
            raise AssertionError(f"Expected success, but got {self.error}")
        return self

    def assert_error(self, code: int, containing: str = "") -> Self:
        if self.error.get("code") != code or containing not in self.error["message"]:
            got = self.error or "success"
            raise AssertionError(f"Expected error {code} with {containing!r}, but got {got}")
        return self

    @property
    def messages(self) -> list[dict[str, Any]]:
        """With the system role, which the protocol lacks, put back."""
        from prompt_objects.prompts.wire import ROLE_KEY

        return [
            each | {"role": each["content"].get("_meta", {}).get(ROLE_KEY, each["role"])}
            for each in self.assert_success().result["messages"]
        ]

    @property
    def text(self) -> str:
        return "\n\n".join(m["content"]["text"] for m in self.messages if "text" in m["content"])

    @property
    def values(self) -> list[str]:
        """Of a completion."""
        return list(self.assert_success().result["completion"]["values"])


class PromptClient:
    """For a `PromptServer`, or an environment or its name or path. There is nothing to close."""

    def __init__(self, served: "PromptServer | HasPrompts | str | PathLike[str]") -> None:
        from prompt_objects.prompts import PromptServer
        from prompt_objects.prompts.wire import McpServer

        if isinstance(served, str | PathLike):
            from prompt_objects.app.app import App

            served = App(served if isinstance(served, str) else Path(served))
        self._server = McpServer(served if isinstance(served, PromptServer) else served.prompts)

    def initialize(self) -> PromptResponse:
        """The server's answer to the handshake, which every other call makes by itself."""
        return self._ask(lambda client: client.session.initialize())

    def list_prompts(self) -> PromptResponse:
        return self._ask(lambda client: client.list_prompts())

    def get_prompt(self, name: str, arguments: Mapping[str, Any] | None = None) -> PromptResponse:
        """A value that is not text is sent as JSON text, as a real client would."""
        return self._ask(lambda client: client.get_prompt(name, _as_texts(arguments)))

    def complete(
        self, name: str, argument: str, typed: str = "", others: Mapping[str, Any] | None = None
    ) -> PromptResponse:
        from mcp.types import PromptReference

        asked = (PromptReference(name=name), {"name": argument, "value": typed}, _as_texts(others))
        return self._ask(lambda client: client.complete(*asked))

    def _ask(self, request: Callable[["Client"], Awaitable[Any]]) -> PromptResponse:
        from mcp import Client, MCPError

        async def exchange() -> PromptResponse:
            async with Client(self._server, mode="legacy") as client:
                try:
                    result = await request(client)
                except MCPError as refusal:
                    return PromptResponse(error={"code": refusal.code, "message": refusal.message})
            return PromptResponse(result.model_dump(mode="json", by_alias=True, exclude_none=True))

        # In a thread, so that an async test can call it too.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, exchange()).result()


def _as_texts(arguments: Mapping[str, Any] | None) -> dict[str, str]:
    from prompt_objects.core.text import as_text

    return {name: as_text(value) for name, value in (arguments or {}).items() if value is not None}
