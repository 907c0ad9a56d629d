"""The `local` provider: one worker process, loaded once, that takes one request at a time."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable
from contextlib import suppress

import psutil

from prompt_objects.core.model import ModelError, ModelReply, ModelRequest, Tokens
from prompt_objects.core.providers import CREDENTIALS
from prompt_objects.models import portable
from prompt_objects.models.local import FALLBACK_REPO, prompt, require_installed
from prompt_objects.models.local.worker import Event

# A laptop's CPU needs minutes to read more than this, whatever the model could hold.
_MAX_WINDOW = 8192
_MAX_REPLY_TOKENS = 1024


class LocalModel:
    small = True

    def __init__(self, model: str) -> None:
        self.id = f"local:{model}"
        self.context_window: int | None = None
        self._model = model
        self._worker: Process | None = None
        self._ready = False
        self._job = 0
        self._turn = asyncio.Lock()

    async def load(self) -> None:
        """Download and load the model, unless that is done."""
        if not self._ready:
            async with self._turn:
                await self._loaded()

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        reply = await self._generate(request, on_text, may_call=True)
        if any(prompt.repeats(part, request.turns) for part in reply.parts):
            # A small model that repeats a call will repeat it for ever.
            return await self._generate(request, on_text, may_call=False)
        return reply

    async def aclose(self) -> None:
        worker, self._worker, self._ready = self._worker, None, False
        if worker:
            with suppress(ProcessLookupError):
                worker.kill()
            await worker.communicate(b"")

    async def _generate(
        self, request: ModelRequest, on_text: Callable[[str], None], may_call: bool
    ) -> ModelReply:
        defaults = {"max_tokens": _MAX_REPLY_TOKENS, "temperature": 0}
        sampling = request.settings.model_dump(exclude={"effort"}, exclude_none=True)
        options = prompt.options(request, may_call) | defaults | sampling
        reading = prompt.Reading(request, on_text)
        async with self._turn:
            worker = await self._loaded()
            self._job += 1
            _send(worker, {"id": self._job, "request": options})
            try:
                while "text" in (event := await self._next_event(worker, self._job)):
                    request.meter.add(len(event["text"]))
                    reading.add(event["text"])
            except asyncio.CancelledError:
                _send(worker, {"cancel": self._job})
                raise
        read, written = event["tokens"]
        return ModelReply(
            portable.reply_parts([reading.part()], request.tools),
            Tokens(input=read, output=written, cost_usd=0),
            truncated=event["finish"] == "length",
        )

    async def _loaded(self) -> Process:
        if self._worker and self._worker.returncode is not None:
            await self.aclose()
        worker = self._worker = self._worker or await _start_worker(self._model)
        if not self._ready:
            try:
                window = (await self._next_event(worker, 0))["window"]
            except ModelError:
                await self.aclose()
                raise
            self.context_window, self._ready = min(window or _MAX_WINDOW, _MAX_WINDOW), True
        return worker

    async def _next_event(self, worker: Process, job: int) -> Event:
        assert worker.stdout
        async for line in worker.stdout:
            event: Event = json.loads(line)
            if event["id"] != job:  # The tail of a reply that was cancelled.
                continue
            if "error" in event:
                raise ModelError(event["code"], event["error"])
            return event
        raise ModelError(
            "rejected",
            f"The engine for {self.id} stopped (exit code {await worker.wait()}), most often for "
            f"lack of memory. Close other programs, or use a model no larger than {FALLBACK_REPO}.",
        )


async def _start_worker(model: str) -> Process:
    require_installed()
    # HF_TOKEN stays: a gated repository cannot be downloaded without it.
    keys = CREDENTIALS - {"HF_TOKEN"}
    variables = {name: value for name, value in os.environ.items() if name not in keys}
    defaults = {
        "RUST_LOG": "off",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        # Its threads wait on each other, so sharing even one core slows it several times over.
        "RAYON_NUM_THREADS": str(max((psutil.cpu_count(logical=False) or 1) - 1, 1)),
    }
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", f"{__package__}.worker", model),
        stdin=PIPE,
        stdout=PIPE,
        env=defaults | variables,
        start_new_session=True,  # Ctrl-C cancels a run; it must not unload the model.
    )


def _send(worker: Process, message: Event) -> None:
    assert worker.stdin
    worker.stdin.write(json.dumps(message).encode() + b"\n")
