"""Commands that run on in the background. Each has a folder, which `keeper` describes."""

import asyncio
import os
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated

from pydantic import Field

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.stdlib.commands import Command, readable, shell
from prompt_objects.core.capability import Policy
from prompt_objects.core.errors import LimitReached, NotFound, suggest
from prompt_objects.core.primitive import primitive, with_policy
from prompt_objects.core.text import one_line

MAX_RUNNING = 16
MAX_RECORDS = 50
_KEEPER = Path(__file__).with_name("keeper.py")


@with_policy(Policy(asks=True))
def spawn_process(ctx: CallContext, command: Command) -> str:
    """Start a shell command, such as a server, in the background and give its process_id. It runs
    until it ends or is stopped.
    """
    records = _records(ctx).values()
    ended = [each for each in records if not _tell(each)]
    if len(records) - len(ended) >= MAX_RUNNING:
        raise LimitReached(f"{MAX_RUNNING} processes are running. End one with stop_process.")
    for old in ended[:-MAX_RECORDS]:
        shutil.rmtree(old, ignore_errors=True)
    folder = ctx.scratch / "processes" / f"p{secrets.token_hex(4)}"
    folder.mkdir(parents=True)
    (folder / "output").touch()
    os.mkfifo(folder / "control", 0o600)
    with (folder / "control").open("r+b", buffering=0) as control:
        (folder / "command").write_bytes(command.encode())
        subprocess.run(
            [sys.executable, "-I", "-S", _KEEPER, folder, *shell(command)],
            stdin=control,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=ctx.boundaries.workdir,
            env=ctx.child_environment(),
            start_new_session=True,
            check=True,
        )
    return f"Started process {folder.name}. Use read_process and stop_process with that process_id."


@primitive(repeatable=True, guarded=True)
async def read_process(
    ctx: CallContext,
    process_id: str | None = None,
    wait: Annotated[float, Field(ge=0, le=300)] = 0,
    characters: Annotated[int, Field(ge=1, le=50_000)] = 10_000,
) -> str:
    """The state of a spawned process and the end of its output, after waiting up to `wait` seconds
    for it to end. With no process_id, lists them all.
    """
    if process_id is None:
        return "\n".join(map(_state, _records(ctx).values())) or "No process has been spawned."
    return await _report(_record(ctx, process_id), wait, characters)


@primitive
async def stop_process(ctx: CallContext, process_id: str) -> str:
    """Stop a spawned process and all that it started."""
    folder = _record(ctx, process_id)
    _tell(folder, b"x")
    return await _report(folder, wait=10, characters=2000)


def _records(ctx: CallContext) -> dict[str, Path]:
    """Oldest first."""
    commands = sorted(ctx.scratch.glob("processes/*/command"), key=os.path.getmtime)
    return {each.parent.name: each.parent for each in commands}


def _record(ctx: CallContext, process_id: str) -> Path:
    records = _records(ctx)
    if process_id not in records:
        raise NotFound(
            f"No process {process_id[:80]!r} was spawned. {suggest(process_id, records)}"
        )
    return records[process_id]


def _tell(folder: Path, message: bytes = b"") -> bool:
    """Write to the keeper. False if there is none, which means that the command has ended."""
    try:
        with os.fdopen(os.open(folder / "control", os.O_WRONLY | os.O_NONBLOCK), "wb") as control:
            control.write(message)
    except OSError:
        return False
    return True


def _state(folder: Path) -> str:
    if _tell(folder):
        state = "is running"
    elif (ending := folder / "ending").exists():
        state = ending.read_text()
    else:
        state = "was ended from outside"
    return f"{folder.name} ({one_line(readable((folder / 'command').read_bytes()), 80)}) {state}."


async def _report(folder: Path, wait: float, characters: int) -> str:
    end = time.monotonic() + wait
    while _tell(folder) and time.monotonic() < end:
        await asyncio.sleep(0.05)
    state = _state(folder)
    output = readable((folder / "output").read_bytes())
    if len(output) > characters:
        return f"{state}\n[Cut. Raise characters to see earlier output.]\n{output[-characters:]}"
    return f"{state}\n{output}"
