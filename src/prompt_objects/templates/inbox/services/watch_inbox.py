"""A connector: it turns events outside into messages. Copy it to connect something else."""

import hashlib
import time

from prompt_objects import Context, service

FOLDER = "inbox"
RECIPIENT = "clerk"
QUIET_SECONDS = 2
UNFINISHED = (".tmp", ".part", ".crdownload", "~")


@service(interval="2s")
async def watch_inbox(ctx: Context) -> None:
    """Tell the clerk about each new or changed file in inbox/, once."""
    for file in sorted((ctx.workdir / FOLDER).glob("*")):
        if file.name.startswith(".") or file.name.endswith(UNFINISHED) or not file.is_file():
            continue
        status = file.stat()
        if abs(time.time() - status.st_mtime) < QUIET_SECONDS:
            continue  # It may still be being written.
        key = "seen:" + hashlib.sha256(bytes(file)).hexdigest()[:16]
        version = f"{status.st_size}:{status.st_mtime_ns}"
        if await ctx.env_data.get(key) == version:
            continue
        # Send first: after a crash between these two steps, the id makes the retry the same run.
        message = f"A file has arrived: {f'{FOLDER}/{file.name}'!r}"
        await ctx.send(RECIPIENT, message, client_request_id=f"{key}:{version}")
        await ctx.env_data.put(key, version, f"The version of {file.name!r} that was handed over")
