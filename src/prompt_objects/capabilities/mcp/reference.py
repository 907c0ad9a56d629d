"""What a name in `capabilities` says about an MCP server, which is known without starting it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.core.capability import Outcome, Policy
from prompt_objects.core.errors import NotFound
from prompt_objects.core.mcp_servers import McpSettings
from prompt_objects.core.model import Tool

# `files`, `files.read`, `files__read` as models see it, and Claude Code's `mcp__files__read`.
_NAME = re.compile(r"(?P<server>.+?)(?:(?:\.|__)(?P<tool>.+))?")


@dataclass(frozen=True)
class McpReference:
    """A whole server or one of its tools. It stands in until the server has been reached."""

    server: str
    tool_name: str | None = None

    @property
    def tool(self) -> Tool:
        name = f"{self.server}__{self.tool_name}" if self.tool_name else self.server
        about = f"{'A tool' if self.tool_name else 'All tools'} of the MCP server {self.server}."
        return Tool(name, about, {"type": "object", "properties": {}})

    @property
    def policy(self) -> Policy:
        """A server's own hints, such as read-only, are not taken on trust."""
        return Policy()

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments

    def resources(self, arguments: dict[str, Any], ctx: CallContext) -> Sequence[str]:
        return ()

    async def call(self, arguments: dict[str, Any], ctx: CallContext) -> Outcome:
        raise NotFound(f"{self.server} is a server, and it is running. Call one of its tools.")


def reference_to(name: str, servers: Mapping[str, McpSettings]) -> McpReference | None:
    for spelling in (name.removeprefix("mcp__"), name) if servers else ():
        if (found := _NAME.fullmatch(spelling)) and found["server"] in servers:
            return McpReference(found["server"], None if found["tool"] == "*" else found["tool"])
    return None
