"""CPU milliseconds for one model step (a reply and the call that it makes), journal included."""

import asyncio
import sys
import time
from statistics import median

from common import environment, scripted_model

from prompt_objects import Environment

MODELS = sys.argv[1:] or [
    "compatible:scripted",
    "openai:gpt-5.2",
    "anthropic:claude-haiku-4-5",
    "gemini:gemini-3.5-flash",
    "openrouter:any/model",
    "ollama:scripted",
]
LENGTHS = (0, 200, 2000)
CALLS, REPEATS = 9, 7
MESSAGES_A_RUN = 2 * CALLS + 2
NO_LIMIT = 10**9


async def cpu_of_a_step(env, **thread):
    started = time.process_time()
    run = await env.send("clerk", "Think it over, then answer.", **thread)
    assert run.usage.calls == CALLS + 1, run.error
    return (time.process_time() - started) * 1000 / run.usage.calls


async def measure(root, model):
    figures, messages = [], 0
    async with Environment(root, model=model) as env:
        await cpu_of_a_step(env)  # loads the provider
        for length in LENGTHS:
            thread = {"source": model} if length else {}
            while messages < length:
                await cpu_of_a_step(env, **thread)
                messages += MESSAGES_A_RUN
            figures.append(median([await cpu_of_a_step(env, **thread) for _ in range(REPEATS)]))
            messages += REPEATS * MESSAGES_A_RUN if length else 0
    return figures


script = ["--call", "think", "--arguments", '{"thought": "Look {step}."}', "--steps", str(CALLS)]
with scripted_model(*script), environment({"clerk": []}, context_tokens=NO_LIMIT) as folder:
    print("| Provider | New thread | 200 messages | 2,000 messages |\n|---|---|---|---|")
    for spec in MODELS:
        row = " | ".join(f"{each:.1f}" for each in asyncio.run(measure(folder, spec)))
        print(f"| {spec.partition(':')[0]} | {row} |", flush=True)
