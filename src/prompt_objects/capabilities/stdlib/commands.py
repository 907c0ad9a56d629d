"""`run_command`: a shell command that ends, with everything that it started, before we go on."""

import asyncio
import os
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from prompt_objects.capabilities.confinement import denials
from prompt_objects.capabilities.confinement.bubblewrap import LEFT_JOBS, REPORT_JOBS
from prompt_objects.capabilities.protocols import CallContext, Start
from prompt_objects.capabilities.stdlib import bounds
from prompt_objects.capabilities.stdlib.shell import Command, CommandPrimitive, shell
from prompt_objects.capabilities.stdlib.terminal_text import on_screen
from prompt_objects.core.capability import Result
from prompt_objects.core.racing import wait_for_event

MAX_OUTPUT = 100_000_000
KEPT_OUTPUT = 2_000_000
_SHOWN = 30_000


class _Output(asyncio.SubprocessProtocol):
    """Keeps the head and the tail of what a command writes."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.head, self.tail, self.size = bytearray(), bytearray(), 0
        self.ended, self.closed = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        room = self.limit // 2 - len(self.head)
        self.head += data[:room]
        self.tail += data[room:]
        del self.tail[: -self.limit // 2]
        self.size += len(data)
        if self.size > MAX_OUTPUT:
            self.ended.set()

    def process_exited(self) -> None:
        self.ended.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def text(self, ctx: CallContext) -> str:
        if self.size <= self.limit:
            return on_screen((self.head + self.tail).replace(LEFT_JOBS, b""))
        note = f"{self.size - self.limit:,} bytes were not kept. Filter the output to see those."
        tail = on_screen(self.tail.replace(LEFT_JOBS, b""))
        return f"{bounds.cut(ctx, on_screen(self.head), note)}\n{tail}"


@dataclass(frozen=True)
class _Ending:
    """`code` is None if we ended the command."""

    code: int | None
    output: _Output
    left_jobs: bool


@CommandPrimitive
async def run_command(
    ctx: CallContext,
    command: Command,
    timeout: Annotated[float, Field(gt=0, le=3600)] = 120,
    unsandboxed: bool = False,
) -> Result:
    """Run a shell command in the working directory, with no input. Gives the exit code and the
    output. timeout is in seconds. Whatever it leaves in the background is ended.
    """
    async with ctx.sandbox.running(command, timeout) as start:
        ending = await _run(ctx, command, start, timeout)
    text = await ctx.run_blocking(lambda: ending.output.text(ctx))
    notes = [*start.notes]
    if start.rules:
        notes.append(denials.note_on(command, text, ctx.workdir, start.rules))
    if ending.left_jobs:
        instead = bounds.advice(
            ctx, "To keep one running, use spawn_process.", "Wait for them in the same command."
        )
        notes.append(f"[It left jobs in the background, which were ended. {instead}]")
    if any(notes):
        text = "\n".join(filter(None, [text.rstrip("\n"), *notes]))
    if ending.code is not None:
        return Result(f"Exit code {ending.code}\n{text}", head_and_tail=_SHOWN)
    if ending.output.size > MAX_OUTPUT:
        cause = f"writing {MAX_OUTPUT:,} bytes. Filter its output."
    else:
        instead = bounds.advice(ctx, "Raise timeout, or use spawn_process.", "Raise timeout.")
        cause = f"{timeout:g} s. {instead}"
    error = Result.error(f"The command was ended after {cause}\n{text}")
    return replace(error, head_and_tail=_SHOWN)


async def _run(ctx: CallContext, command: str, start: Start, timeout: float) -> _Ending:
    process, output = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Output(bounds.MAX_TEXT if ctx.called_by_code else KEPT_OUTPUT),
        *start.prefix,
        *shell(command),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=ctx.workdir,
        env=start.variables,
        start_new_session=True,
    )
    had_group = False
    try:
        try:
            await wait_for_event(output.ended, timeout)
            code = process.get_returncode()
        finally:
            # macOS refuses the signal if all in the group have ended but are not yet collected.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.get_pid(), signal.SIGKILL)
                had_group = True
        # A child that left the group could hold the pipe for ever.
        await wait_for_event(output.closed, 1)
    finally:
        process.close()
    if REPORT_JOBS in start.prefix:
        had_group = LEFT_JOBS in output.head + output.tail
    return _Ending(code, output, left_jobs=had_group and code is not None)
