"""Prompt Objects, with its journal on. As for the others: one tool, and no compaction."""

import json
from contextlib import asynccontextmanager

from trial import AT_ONCE, SYSTEM, look_up, main

from prompt_objects import Environment

LIMITS = {"workers": AT_ONCE, "provider_calls": AT_ONCE, "context_tokens": 10**9}
TOOLS = f'''from prompt_objects import primitive

@primitive(repeatable=True)
async def look_up(key: str) -> str:
    """{look_up.__doc__}"""
    return f"{{key}} is on the second shelf."
'''


def fill(folder):
    files = {
        "manifest.yml": json.dumps({"limits": LIMITS}),
        "objects/clerk.md": f"---\ncapabilities: [look_up]\nuniversals: []\n---\n{SYSTEM}\n",
        "primitives/tools.py": TOOLS,
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


@asynccontextmanager
async def contender(folder):
    async def send(thread, message):
        return (await env.send("clerk", message, source=thread)).response

    async with Environment(fill(folder)) as env:
        yield send, None


if __name__ == "__main__":
    main(contender)
