"""Serving an environment until a signal says to stop."""

import asyncio
import errno
import json
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from ipaddress import ip_address
from types import FrameType

import uvicorn
from fastapi import FastAPI

from prompt_objects.app import App
from prompt_objects.core.errors import Conflict, InvalidInput, StorageError
from prompt_objects.interfaces.web import protocol
from prompt_objects.interfaces.web.app import create_app, create_worker_app

# How long a client that is still sending or receiving may hold up the exit.
_LINGER_SECONDS = 3
_ADVERTISE_SECONDS = 1


def listen(
    env: App,
    host: str,
    port: int,
    on_ready: Callable[[str], None],
    *,
    mcp_approvals: bool = False,
    api: bool = True,
) -> None:
    """Open the environment and serve it. `on_ready` gets the URL once requests are answered."""
    token = protocol.configured_token()
    family, address = _resolve(host, port)
    is_loopback = ip_address(address).is_loopback
    if not (is_loopback or token):
        raise InvalidInput(
            f"Other machines can reach {host}, so the server needs a token. "
            f"Set {protocol.TOKEN_VARIABLE}, or leave --host out."
        )
    with _bind(family, address, port) as listener:
        stopping = asyncio.Event()
        if api:
            app = create_app(
                env,
                loopback=is_loopback,
                token=token,
                stopping=stopping,
                mcp_approvals=mcp_approvals,
            )
        else:
            app = create_worker_app(env, loopback=is_loopback, token=token)
        server = _Server(env, app, listener, on_ready, stopping, advertises=api)
        with _on_signals(server.stop):
            asyncio.run(server.serve_environment())


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, str]:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise InvalidInput(
            f"The host {host[:80]!r} is unknown. Give --host an address such as 127.0.0.1."
        ) from None
    # IPv4 first, so that `localhost` answers at 127.0.0.1 too.
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    return family, str(address[0])


def _bind(family: socket.AddressFamily, address: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Conflict(
                f"Port {port} is in use. Stop what is using it, or choose another with --port."
            ) from None
        raise InvalidInput(
            f"Cannot listen on {address} port {port}: {os.strerror(error.errno or 0)}. "
            "Check --host and --port."
        ) from None
    # Connections inherit it. asyncio sets it only for sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _on_signals(handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    earlier = {each: signal.signal(each, handler) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for each, previous in earlier.items():
            signal.signal(each, previous)


class _Advertisement:
    """The `.server` file. A folder that cannot be written is served without one."""

    def __init__(self, env: App, host: str, port: int) -> None:
        self._location, self._presence = env.location, env.presence
        self._file = protocol.server_file(env.location)
        self._own = {
            "pid": os.getpid(),
            "host": host,
            "port": port,
            "started_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "id": self._presence.id,
        }

    def write(self) -> None:
        draft = self._location.state / f"server-{self._presence.id}.draft"
        with suppress(OSError, StorageError):
            self._presence.files.check()  # The file would be in the way of `git stash pop`.
            draft.write_text(json.dumps(self._own))
            draft.replace(self._file)

    async def keep(self) -> None:
        """Step in when another server that wrote it has gone."""
        while True:
            await asyncio.sleep(_ADVERTISE_SECONDS)
            said = protocol.advertised(self._location)
            if said != self._own:
                servers = [(each.pid, each.port) for each in self._presence.processes()]
                if (said.get("pid"), said.get("port")) not in servers:
                    self.write()

    def withdraw(self) -> None:
        if protocol.advertised(self._location) == self._own:
            with suppress(OSError):
                self._file.unlink()


class _Server(uvicorn.Server):
    def __init__(
        self,
        env: App,
        app: FastAPI,
        listener: socket.socket,
        on_ready: Callable[[str], None],
        stopping: asyncio.Event,
        *,
        advertises: bool,
    ) -> None:
        self._env, self._listener, self._on_ready = env, listener, on_ready
        self._host, self._port = listener.getsockname()[:2]
        self._advertisement = _Advertisement(env, self._host, self._port)
        self._stopping, self._advertises = stopping, advertises
        identity = protocol.identity(env.location, env.presence.id)
        config = uvicorn.Config(
            app,
            headers=[(protocol.IDENTITY_HEADER, identity)],
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
        super().__init__(config)

    def stop(self, number: int, _frame: FrameType | None) -> None:
        if self.should_exit:
            self._advertisement.withdraw()
            os._exit(128 + number)  # safe at any point: the journal is made for crashes
        self.should_exit = True

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Ours stay in place until the runs have drained too."""
        return nullcontext()

    async def serve_environment(self) -> None:
        async with self._env:
            # Before anything is awaited, so that no resumed run can reach this port.
            self._env.presence.publish(port=self._port)
            await self.serve([self._listener])

    async def main_loop(self) -> None:
        keeping = None
        if self._advertises:
            self._advertisement.write()
            keeping = asyncio.create_task(self._advertisement.keep())
        try:
            host = f"[{self._host}]" if ":" in self._host else self._host
            self._on_ready(f"http://{host}:{self._port}")
            await super().main_loop()
        finally:
            if keeping:
                keeping.cancel()
            self._advertisement.withdraw()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._env.presence.drain()
        self._stopping.set()
        hanging_up = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._hang_up)
        await super().shutdown(sockets)
        hanging_up.cancel()

    def _hang_up(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()
