"""The trials that every contender takes, in a process of its own. Prints its figures as JSON.

A contender is an async context manager that takes a folder and gives two functions.
`send(thread, message)` reads the reply as a stream, runs `look_up` when it is called, and returns
the answer. `join(thread, others)` adds the messages of other threads to one, which spares minutes
of growing it. Where that is None, the thread is grown by real runs.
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
PROVIDER, _, MODEL = os.getenv("PROMPT_OBJECTS_MODEL", "compatible:scripted").partition(":")
SYSTEM = "You are a clerk."
TEXT = "So far, all is well. " * 20
STEPS, MESSAGES_A_RUN = 5, 10
CHUNKS = (1, 200)
REPEATS = {0: 10, 200: 5, 2000: 3}
"""The runs that are measured for each number of chunks, by the length of the thread."""
AT_ONCE = 100


async def look_up(key: str) -> str:
    """Look a key up."""
    return f"{key} is on the second shelf."


async def run(send, thread=None, chunks=1):
    """The model server reads the number of chunks from the message."""
    assert (await send(thread or uuid4().hex, str(chunks))).strip() == TEXT.strip()


class Trials:
    def __init__(self, send, join):
        self.send, self.join = send, join
        self.messages = 0
        """In the long thread."""
        self.short_threads = []

    async def once(self):
        await run(self.send)

    async def short(self):
        for _ in range(3):
            await self.once()
        return await self.steps(0) | await self.steps(200)

    async def full(self):
        return await self.short() | {"rate": await self.throughput()} | await self.steps(2000)

    async def steps(self, length):
        """CPU milliseconds a step on a thread of this length, by the chunks in a reply."""
        # The measured runs add to the thread, so they start short of the length and end past it.
        await self.grow(length - REPEATS[length] * MESSAGES_A_RUN)
        times = {chunks: [] for chunks in CHUNKS}
        for chunks in CHUNKS * REPEATS[length]:
            started = time.process_time()
            await run(self.send, "long" if length else None, chunks)
            times[chunks].append((time.process_time() - started) * 1000 / STEPS)
            self.messages += MESSAGES_A_RUN if length else 0
        return {f"{length}/{chunks}": median(each) for chunks, each in times.items()}

    async def grow(self, length):
        if self.join and self.short_threads:
            # The last run is a real one, so that whatever is cached for a thread is there.
            others = self.short_threads[: (length - self.messages) // MESSAGES_A_RUN - 1]
            await self.join("long", others)
            self.messages += len(others) * MESSAGES_A_RUN
        while self.messages < length:
            await run(self.send, "long")
            self.messages += MESSAGES_A_RUN

    async def throughput(self):
        """Runs a second. The first round opens the connections, and does not count."""
        rates = []
        for _ in range(3):
            threads, started = [uuid4().hex for _ in range(AT_ONCE)], time.perf_counter()
            await asyncio.gather(*(run(self.send, each) for each in threads))
            rates.append(AT_ONCE / (time.perf_counter() - started))
            self.short_threads += threads
        return median(rates[1:])


def main(contender):
    async def take(trial):
        with TemporaryDirectory() as folder:
            async with contender(Path(folder)) as functions:
                print(json.dumps(await getattr(Trials(*functions), trial)()))

    asyncio.run(take(sys.argv[1]))
