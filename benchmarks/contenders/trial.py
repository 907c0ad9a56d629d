"""The trials that every contender takes, in a process of its own. Prints its figures as JSON.

A contender is an async context manager that takes a folder and gives `send(thread, message)`. That
reads the reply as a stream, runs `look_up` when it is called, and returns the answer.
"""

import asyncio
import json
import os
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from uuid import uuid4

URL, KEY = os.getenv("PROMPT_OBJECTS_BASE_URL"), os.getenv("PROMPT_OBJECTS_API_KEY")
MODEL, SYSTEM = "scripted", "You are a clerk."
TEXT = "So far, all is well. " * 20
STEPS, MESSAGES_A_RUN = 5, 10
LENGTHS, CHUNKS, REPEATS = (0, 200, 2000), (1, 200), 5
AT_ONCE = 100


async def look_up(key: str) -> str:
    """Look a key up."""
    return f"{key} is on the second shelf."


async def run(send, thread=None, chunks=1):
    """The model server reads the number of chunks from the message."""
    assert (await send(thread or uuid4().hex, str(chunks))).strip() == TEXT.strip()


async def steps(send):
    """CPU milliseconds a step, by the length of the thread and the chunks in a reply."""
    await run(send)
    figures, messages = {}, 0
    for length in LENGTHS:
        # The measured runs add to the thread, so they start short of the length and end past it.
        while messages < length - REPEATS * MESSAGES_A_RUN:
            await run(send, "long")
            messages += MESSAGES_A_RUN
        times = {chunks: [] for chunks in CHUNKS}
        for chunks in CHUNKS * REPEATS:
            started = time.process_time()
            await run(send, "long" if length else None, chunks)
            times[chunks].append((time.process_time() - started) * 1000 / STEPS)
            messages += MESSAGES_A_RUN if length else 0
        figures |= {f"{length}/{chunks}": median(each) for chunks, each in times.items()}
    return figures


async def throughput(send):
    rates = []
    for _ in range(4):
        started = time.perf_counter()
        await asyncio.gather(*(run(send) for _ in range(AT_ONCE)))
        rates.append(AT_ONCE / (time.perf_counter() - started))
    return median(rates[1:])


def main(contender):
    async def take(trial):
        with TemporaryDirectory() as folder:
            async with contender(Path(folder)) as send:
                print(json.dumps(await trial(send)))

    asyncio.run(take({"steps": steps, "throughput": throughput, "once": run}[sys.argv[1]]))
