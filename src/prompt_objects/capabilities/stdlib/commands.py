"""`run_command`: a shell command that ends, with everything that it started, before we go on."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.stdlib.bounds import cut, result_limit
from prompt_objects.core.capability import Policy, Result
from prompt_objects.core.primitive import with_policy
from prompt_objects.core.racing import wait_for_event

MAX_OUTPUT = 100_000_000
Command = Annotated[str, Field(min_length=1, max_length=100_000, pattern=r"^[^\x00]*$")]
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\r(?=\n)")


def shell(command: str) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", "-c", command]


def readable(output: bytes | bytearray) -> str:
    return _TERMINAL_CODES.sub("", output.decode(errors="replace"))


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
            return readable(self.head + self.tail)
        note = f"{self.size - self.limit:,} bytes are left out. For all, send the output to a file."
        return f"{cut(ctx, readable(self.head), note)}\n{readable(self.tail)}"


@with_policy(Policy(asks=True))
async def run_command(
    ctx: CallContext, command: Command, timeout: Annotated[float, Field(gt=0, le=3600)] = 120
) -> Result:
    """Run a shell command in the working directory, with no input. Gives the exit code and the
    output. timeout is in seconds. Whatever it leaves in the background is ended.
    """
    limit = result_limit(ctx) if ctx.called_by_code else 30_000
    process, output = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Output(limit),
        *shell(command),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=ctx.boundaries.workdir,
        env=ctx.child_environment(),
        start_new_session=True,
    )
    try:
        try:
            await wait_for_event(output.ended, timeout)
            code = process.get_returncode()
        finally:
            # macOS refuses the signal if all in the group have ended but are not yet collected.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.get_pid(), signal.SIGKILL)
        # A child that left the group could hold the pipe for ever.
        await wait_for_event(output.closed, 1)
    finally:
        process.close()
    if code is not None:
        return Result(f"Exit code {code}\n{output.text(ctx)}")
    if output.size > MAX_OUTPUT:
        cause = f"writing {MAX_OUTPUT:,} bytes. Filter its output"
    else:
        cause = f"{timeout:g} s. Raise timeout, or use spawn_process"
    return Result.error(f"The command was ended after {cause}.\n{output.text(ctx)}")
