"""An environment's MCP servers in one process. Each starts on first use, and again if it dies."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prompt_objects.capabilities.mcp.reference import McpReference
from prompt_objects.capabilities.mcp.sign_ins import SignIns
from prompt_objects.capabilities.on_demand import Servers
from prompt_objects.capabilities.protocols import CallContext, Capability
from prompt_objects.core.capability import Outcome, Policy
from prompt_objects.core.errors import NotFound, PromptObjectsError, log, suggest
from prompt_objects.core.mcp_servers import McpSettings, McpStatus, in_force
from prompt_objects.core.model import Tool

if TYPE_CHECKING:
    from prompt_objects.capabilities.mcp.connection import Connection


# So that a server which hangs does not hold up every step. A call to it tries again at once.
RETRY_SECONDS = 60


@dataclass(frozen=True, kw_only=True)
class _McpTool(McpReference):
    connection: "Connection"
    listed: Tool

    @property
    def tool(self) -> Tool:
        return self.listed

    @property
    def policy(self) -> Policy:
        return Policy(timeout=self.connection.settings.timeout)

    async def call(self, arguments: dict[str, Any], ctx: CallContext) -> Outcome:
        return await self.connection.call(self.tool_name or "", arguments)


@dataclass
class _State:
    """`failure` is offered to models in place of the tools of a server that does not start."""

    settings: McpSettings | None = None
    sign_in_id: str = ""
    connection: "Connection | None" = None
    failure: str = ""
    failed_at: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class McpServers:
    def __init__(
        self,
        settings: Callable[[], Mapping[str, McpSettings]],
        variables: Callable[[], Mapping[str, str]],
        mask: Callable[[str], str],
        root: Path,
        logs: Path,
        sign_ins: SignIns,
    ) -> None:
        self._settings, self._variables, self._mask = settings, variables, mask
        self._root, self._logs, self.sign_ins = root, logs, sign_ins
        self._states: dict[str, _State] = defaultdict(_State)

    async def offered(self, held: Iterable[Capability]) -> Servers:
        """The tools that an object's references stand for. It never fails."""
        # All are taken out before the first wait, as other runs come here meanwhile.
        if gone := [self._states.pop(n) for n in self._states.keys() - self._settings().keys()]:
            await asyncio.gather(*map(_disconnect, gone))
        references = [each for each in held if isinstance(each, McpReference)]
        found = await asyncio.gather(*map(self._offered, references)) if references else []
        by_server: dict[str, dict[str, Tool]] = defaultdict(dict)
        for reference, tools in zip(references, found, strict=True):
            by_server[reference.server] |= {tool.name: tool for tool in tools}
        return tuple((name, tuple(tools.values())) for name, tools in by_server.items())

    def instructions(self, held: Iterable[Capability]) -> str:
        """For the system prompt: what the servers that `offered` has reached say of themselves."""
        names = dict.fromkeys(each.server for each in held if isinstance(each, McpReference))
        return "".join(
            f"\n\nThe MCP server {name} says this about its tools:\n{connection.instructions}"
            for name in names
            if (connection := self._states[name].connection) and connection.instructions
        )

    async def resolve(self, capability: Capability) -> Capability:
        """A reference as the tool of a server that answers. Other capabilities stay as they are."""
        if not isinstance(capability, McpReference):
            return capability
        name, wanted = capability.server, capability.tool_name
        state = await self._reach(name, for_a_call=True)
        if not state.connection:
            raise NotFound(state.failure)
        if wanted is None:
            return capability
        if not (listed := state.connection.tools.get(wanted)):
            hint = suggest(wanted, state.connection.tools)
            raise NotFound(f"The MCP server {name} has no tool {wanted[:80]!r}. {hint}")
        return _McpTool(name, wanted, connection=state.connection, listed=listed)

    def statuses(self) -> list[McpStatus]:
        """As last seen. Nothing is started or asked."""
        return [*map(self.status, self._settings())]

    async def try_out(self, name: str) -> McpStatus:
        """Start a server, or see that it still answers, as a call would."""
        in_force(name, self._settings())
        await self._reach(name, for_a_call=True)
        return self.status(name)

    def status(self, name: str) -> McpStatus:
        settings = in_force(name, self._settings())
        sign_in, attempt = self.sign_ins.state(name), self.sign_ins.attempt(name)
        return replace(
            self._connection_status(name, settings),
            sign_in=sign_in,
            sign_in_url=attempt.url if attempt and sign_in == "waiting" else "",
            sign_in_failure=self._mask(attempt.failure) if attempt else "",
        )

    def _connection_status(self, name: str, settings: McpSettings) -> McpStatus:
        state = self._states.get(name)
        if not state or (state.settings, state.sign_in_id) != (settings, self._sign_in_id(name)):
            return McpStatus(name, "not_started", {}, "")
        if (connection := state.connection) and connection.is_open:
            tools = {key: tool.description for key, tool in connection.tools.items()}
            return McpStatus(name, "connected", tools, "")
        if state.lock.locked():
            return McpStatus(name, "starting", {}, "")
        return McpStatus(name, "failed" if state.failure else "not_started", {}, state.failure)

    async def aclose(self) -> None:
        states, self._states = self._states, defaultdict(_State)
        await asyncio.gather(*map(_disconnect, states.values()), self.sign_ins.aclose())

    def _sign_in_id(self, name: str) -> str:
        """It changes when any process signs in or out."""
        return account.id if (account := self.sign_ins.account(name)) else ""

    async def _offered(self, reference: McpReference) -> list[Tool]:
        state = await self._reach(reference.server, for_a_call=False)
        if not state.connection:
            return [_notice(reference, state.failure)]
        tools = state.connection.tools
        if (wanted := reference.tool_name) is None:
            return list(tools.values())
        if wanted in tools:
            return [tools[wanted]]
        return [
            _notice(reference, f"{reference.server} has no such tool. {suggest(wanted, tools)}")
        ]

    async def _reach(self, name: str, *, for_a_call: bool) -> _State:
        state, settings = self._states[name], self._settings().get(name)
        async with state.lock:
            sign_in_id = self._sign_in_id(name)
            if (settings, sign_in_id) != (state.settings, state.sign_in_id):
                await _disconnect(state)
                state.settings, state.sign_in_id, state.failure = settings, sign_in_id, ""
            if state.connection:
                try:
                    await state.connection.opened()
                    # Asked first, so that a call is not lost on a server that died while idle.
                    if for_a_call or state.connection.tools_changed:
                        await state.connection.refresh()
                    return state
                except PromptObjectsError:
                    await _disconnect(state)
            is_due = for_a_call or time.monotonic() - state.failed_at > RETRY_SECONDS
            if settings and (is_due or not state.failure):
                await self._start(name, settings, state)
        return state

    async def _start(self, name: str, settings: McpSettings, state: _State) -> None:
        module = await asyncio.to_thread(import_module, f"{__package__}.connection")
        try:
            expanded = settings.expanded(self._variables())
            log_file = self._logs / f"{name}.log"
            connection = module.Connection(
                name, expanded, self._root, log_file, self._mask, self.sign_ins
            )
            state.connection, state.failure = connection, ""
            await connection.opened()
        except PromptObjectsError as error:
            state.failure = f"The MCP server {name} is not available. {error}"
            log.warning("%s (See `mcp_servers` in manifest.yml.)", state.failure)
            state.connection, state.failed_at = None, time.monotonic()


def _notice(reference: McpReference, cause: str) -> Tool:
    return replace(reference.tool, description=cause)


async def _disconnect(state: _State) -> None:
    connection, state.connection = state.connection, None
    if connection:
        await connection.aclose()
