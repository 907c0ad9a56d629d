"""The scripted model: a loopback server on a thread of its own. It never makes a reply up."""

import asyncio
import json
import secrets
import socket
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Self

from prompt_objects.testing.http import Exchange
from prompt_objects.testing.replies import Failure, Reply, fails
from prompt_objects.testing.seen import Refused, Seen, check_history
from prompt_objects.testing.wires import WIRES, ollama
from prompt_objects.testing.wires.wire import Wire

KEY = "scripted-key-for-tests"
_GATE_POLL_SECONDS = 0.02


class ScriptedModel:
    """Answers in each provider's wire format from a script, and refuses what they would refuse."""

    def __init__(self, port: int = 0, record: bool = True) -> None:
        self.requests: list[Seen] = []
        self.refusals: list[str] = []
        self.in_flight = 0
        """Requests that are neither answered nor abandoned by their client."""
        self.context_window: int | None = None
        self.vision = True
        self.ollama_models = ["scripted"]
        self.listed_models = ["scripted"]
        self.template_caps: dict[str, bool] | None = None
        """With these, `compatible` is a llama.cpp server whose chat template has them."""
        self.parameters = 8_000_000_000
        """The size of the model on that llama.cpp server."""
        self._port = port
        self._record = record
        self._queues: dict[str, deque[Reply]] = {}
        self._responder: Callable[[Seen], Reply] | None = None
        self._reasoned_by: dict[str | None, str] = {}
        self._expired: set[str | None] = set()
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", self._port))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(listener)], name="scripted model", daemon=True
        )
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set_result(None)
        self._thread.join()

    def script(self, *replies: Reply, when: str = "") -> None:
        """Queue replies. With `when`, only for requests whose system prompt contains that text."""
        with self._changed:
            self._queues.setdefault(when, deque()).extend(replies)

    def respond(self, responder: Callable[[Seen], Reply]) -> None:
        """Answer with a function when no queue has a reply. It must not block."""
        self._responder = responder

    def expire_reasoning(self) -> None:
        """Refuse the reasoning behind the calls so far, as after a change of key or account."""
        self._expired.update(self._reasoned_by)
        self._reasoned_by.clear()

    def environ(self) -> dict[str, str]:
        """Variables that point every provider at this server."""
        variables = {"PROMPT_OBJECTS_MODEL": "compatible:scripted"}
        for wire in WIRES.values():
            variables[wire.url_variable] = f"{self.url}/{wire.provider}{wire.base_path}"
            if wire.key_variable:
                variables[wire.key_variable] = KEY
        return variables

    def wait_for_requests(self, count: int, timeout: float = 30) -> None:
        """Block until this many requests have arrived in all."""
        with self._changed:
            if not self._changed.wait_for(lambda: len(self.requests) >= count, timeout):
                raise TimeoutError(f"Only {len(self.requests)} of {count} requests arrived.")

    async def _serve(self, listener: socket.socket) -> None:
        server = await asyncio.start_server(self._converse, sock=listener, backlog=4096)
        await asyncio.wrap_future(self._stop)
        server.close()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
                while True:
                    await self._route(await Exchange.read(reader, writer))
        finally:
            writer.close()

    async def _route(self, exchange: Exchange) -> None:
        provider, _, route = exchange.path[1:].partition("/")
        wire = WIRES.get(provider)
        if exchange.path == "/ollama/api/tags":
            exchange.send_json(200, ollama.tags(self.ollama_models))
        elif exchange.path == "/ollama/api/show":
            exchange.send_json(200, ollama.show(self.context_window, self.vision))
        elif exchange.path == "/compatible/props" and self.template_caps is not None:
            window = {"n_ctx": self.context_window or 8192}
            props = {
                "chat_template_caps": self.template_caps,
                "default_generation_settings": window,
            }
            exchange.send_json(200, props)
        elif exchange.path == "/compatible/v1/models" and self.template_caps is not None:
            meta = {"n_params": self.parameters}
            exchange.send_json(200, {"data": [{"id": m, "meta": meta} for m in self.listed_models]})
        elif wire is None or not (wire.route.fullmatch(route) or route == wire.models_route):
            exchange.send_json(404, {"error": f"The scripted model has no route {exchange.path}."})
        elif exchange.path != "/compatible/v1/models" and not wire.accepts(exchange.headers, KEY):
            exchange.send_json(*wire.error(Failure(401, wire.wrong_key)))
        elif route == wire.models_route:
            exchange.send_json(200, wire.listing(self.listed_models))
        else:
            self.in_flight += 1
            try:
                await self._send(exchange, wire, *self._consider(exchange, wire))
            finally:
                self.in_flight -= 1

    def _consider(self, exchange: Exchange, wire: Wire) -> tuple[Seen | None, Reply]:
        try:
            seen = wire.read(exchange.path, json.loads(exchange.body))
            seen.headers = {name.lower(): value for name, value in exchange.headers.items()}
            seen.query = exchange.query
            wire.check(seen)
            check_history(seen, wire.tool_name, wire.call_id)
            self._check_reasoning_returned(seen)
        except (Refused, LookupError, TypeError, ValueError) as error:
            reason = str(error) if isinstance(error, Refused) else f"Malformed request: {error!r}"
            self.refusals.append(f"{wire.provider}: {reason}")
            return None, fails(400, reason)
        with self._changed:
            if self._record:
                self.requests.append(seen)
            self._changed.notify_all()
            reply = self._beyond_the_model(wire, seen) or self._scripted(seen)
        return seen, self._filled_in(reply, wire, seen)

    def _check_reasoning_returned(self, seen: Seen) -> None:
        for message in seen.since("user"):
            for call in message.calls:
                if self._reasoned_by.get(call.id) == seen.model and not message.signed:
                    raise Refused(f"Call {call.id!r} is missing its reasoning and signature.")

    def _beyond_the_model(self, wire: Wire, seen: Seen) -> Reply | None:
        window = wire.window(seen, self.context_window)
        if window is not None and seen.tokens > window:
            message = wire.too_long.format(tokens=seen.tokens, window=window)
            return Reply(failure=Failure(400, message, overflow=True))
        if any(m.signed and call.id in self._expired for m in seen.messages for call in m.calls):
            return fails(400, wire.stale_reasoning)
        if not self.vision and any(message.images for message in seen.messages):
            return fails(400, "This model does not support image input.")
        return None

    def _scripted(self, seen: Seen) -> Reply:
        for when in sorted(self._queues, key=len, reverse=True):
            if self._queues[when] and when in seen.system:
                return self._queues[when].popleft()
        if self._responder is None:
            return fails(400, f"The scripted model has no reply left for: {seen.last.text[:80]!r}")
        try:
            return self._responder(seen)
        except Exception as error:
            return fails(400, f"The scripted model's function raised {error!r}")

    def _filled_in(self, reply: Reply, wire: Wire, seen: Seen) -> Reply:
        calls = tuple(
            call.with_id(f"{wire.id_prefix}{secrets.token_hex(8)}") if call.id is None else call
            for call in reply.calls
        )
        if reply.reasoning and wire.signs:
            self._reasoned_by.update({call.id: seen.model for call in calls})
        written = len(reply.text) + sum(len(call.text) for call in calls)
        return replace(
            reply,
            calls=calls,
            input_tokens=reply.input_tokens or seen.tokens + 1,
            output_tokens=reply.output_tokens or written // 4 + 1,
        )

    async def _send(self, exchange: Exchange, wire: Wire, seen: Seen | None, reply: Reply) -> None:
        if reply.delay:
            await exchange.wait(reply.delay)
        while reply.gate and not reply.gate.is_set():
            await exchange.wait(_GATE_POLL_SECONDS)
        if reply.failure and reply.failure.in_stream:
            exchange.start(200, {"content-type": wire.content_type})
            exchange.send(wire.stream_error(reply.failure))
            exchange.send("")
            return
        if reply.failure:
            wait = reply.failure.retry_after
            headers = {} if wait is None else {"retry-after": str(wait)}
            exchange.send_json(*wire.error(reply.failure), headers)
            return
        assert seen is not None
        exchange.start(200, {"content-type": wire.content_type})
        for event in wire.stream(seen, reply):
            exchange.send(event)
            if reply.pause:
                await exchange.wait(reply.pause)
            elif reply.ending == "endless":
                await exchange.writer.drain()
                await asyncio.sleep(0)
        if reply.ending == "dropped":
            raise ConnectionAbortedError
        exchange.send("")
