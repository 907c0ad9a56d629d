"""Waiting for the first of several things."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any


async def first_of(*racers: Awaitable[Any], timeout: float | None = None) -> Any:
    """The outcome of the first to end, or None after `timeout`. The rest are cancelled.

    If several end together, the one that is listed first wins.
    """
    tasks = [asyncio.ensure_future(each) for each in racers]
    try:
        await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        return next((task.result() for task in tasks if task.done()), None)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def wait_for_event(event: asyncio.Event, at_most: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(at_most):
            await event.wait()
