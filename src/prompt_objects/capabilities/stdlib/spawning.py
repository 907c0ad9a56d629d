"""Commands that run on in the background. Each has a folder, which `keeper` describes.

In that of a sandboxed one, the file `watched` is there until its watcher has left a `note`.
"""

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

from prompt_objects.capabilities.confinement import denials
from prompt_objects.capabilities.keeper import tell
from prompt_objects.capabilities.protocols import CallContext, Start
from prompt_objects.capabilities.stdlib.shell import Command, CommandPrimitive, shell
from prompt_objects.capabilities.stdlib.terminal_text import on_screen
from prompt_objects.core.errors import LimitReached, NotFound, suggest
from prompt_objects.core.primitive import primitive
from prompt_objects.core.text import one_line

MAX_RUNNING = 16
MAX_RECORDS = 50
_CLEANUP_SECONDS = 20
_KEEPER = Path(__file__).parents[1] / "keeper.py"


@CommandPrimitive
async def spawn_process(ctx: CallContext, command: Command, unsandboxed: bool = False) -> str:
    """Start a shell command, such as a server, in the background in the working directory, and give
    its process_id. It runs until it ends or is stopped.
    """
    folder = await ctx.run_blocking(lambda: _new_record(ctx))
    async with ctx.sandbox.spawning(folder) as start:
        await ctx.run_blocking(lambda: _start_keeper(ctx, folder, command, start))
    use = "Use read_process and stop_process with that process_id."
    notes = [denials.OWN_LOCALHOST] if start.rules else start.notes
    return "\n".join([f"Started process {folder.name}. {use}", *notes])


def _new_record(ctx: CallContext) -> Path:
    records = _records(ctx).values()
    ended = [each for each in records if not tell(each)]
    if len(records) - len(ended) >= MAX_RUNNING:
        raise LimitReached(f"{MAX_RUNNING} processes are running. End one with stop_process.")
    for old in ended[:-MAX_RECORDS]:
        shutil.rmtree(old, ignore_errors=True)
    folder = ctx.scratch / "processes" / f"p{secrets.token_hex(4)}"
    folder.mkdir(parents=True)
    (folder / "output").touch()
    os.mkfifo(folder / "control", 0o600)
    return folder


def _start_keeper(ctx: CallContext, folder: Path, command: str, start: Start) -> None:
    with (folder / "control").open("r+b", buffering=0) as control:
        (folder / "command").write_bytes(command.encode())
        subprocess.run(
            [sys.executable, "-I", "-S", _KEEPER, folder, *start.prefix, *shell(command)],
            stdin=control,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=ctx.workdir,
            env=start.variables,
            start_new_session=True,
            check=True,
        )


@primitive(repeatable=True, guarded=True)
async def read_process(
    ctx: CallContext,
    process_id: str | None = None,
    wait: Annotated[float, Field(ge=0, le=300)] = 0,
    characters: Annotated[int, Field(ge=1)] = 10_000,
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
    tell(folder, b"x")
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


def _state(folder: Path) -> str:
    if tell(folder):
        state = "is running"
    elif (ending := folder / "ending").exists():
        state = ending.read_text()
    else:
        state = "was ended from outside"
    return f"{folder.name} ({one_line(on_screen((folder / 'command').read_bytes()), 80)}) {state}."


async def _report(folder: Path, wait: float, characters: int) -> str:
    end = time.monotonic() + wait
    while tell(folder) and time.monotonic() < end:
        await asyncio.sleep(0.05)
    end = time.monotonic() + _CLEANUP_SECONDS
    while not tell(folder) and (folder / "watched").exists() and time.monotonic() < end:
        await asyncio.sleep(0.05)
    state = _state(folder)
    output = await asyncio.to_thread(on_screen, (folder / "output").read_bytes())
    if len(output) > characters:
        cut = f"[The last {characters:,} of {len(output):,} characters. Raise characters for more.]"
        output = f"{cut}\n{output[-characters:]}"
    note = (folder / "note").read_text() if (folder / "note").exists() else ""
    return f"{state}\n{output}{note}"
