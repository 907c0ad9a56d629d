"""The floor: the same requests, with no framework and nothing stored."""

import json
from collections import defaultdict
from contextlib import asynccontextmanager

import httpx2
from trial import KEY, MODEL, SYSTEM, URL, look_up, main

PARAMETERS = {"type": "object", "properties": {"key": {"type": "string"}}, "required": ["key"]}
TOOL = {"name": "look_up", "description": look_up.__doc__, "parameters": PARAMETERS}
BODY = {"model": MODEL, "stream": True, "tools": [{"type": "function", "function": TOOL}]}


async def ask(client, messages):
    text, call = "", None
    async with client.stream("POST", "chat/completions", json=BODY | {"messages": messages}) as sse:
        async for line in sse.aiter_lines():
            for choice in json.loads(line[6:])["choices"] if line.startswith("data: {") else ():
                text += choice["delta"].get("content") or ""
                for piece in choice["delta"].get("tool_calls") or ():
                    if call:
                        call["function"]["arguments"] += piece["function"]["arguments"]
                    else:
                        call = {key: piece[key] for key in ("id", "type", "function")}
    return text, call


@asynccontextmanager
async def contender(_folder):
    threads = defaultdict(lambda: [{"role": "system", "content": SYSTEM}])

    async def send(thread, message):
        messages = threads[thread]
        messages.append({"role": "user", "content": message})
        while True:
            text, call = await ask(client, messages)
            messages.append({"role": "assistant", "content": text})
            if not call:
                return text
            messages[-1]["tool_calls"] = [call]
            result = await look_up(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    async def join(thread, others):
        threads[thread] += [message for each in others for message in threads.pop(each)[1:]]

    headers = {"authorization": f"Bearer {KEY}"}
    async with httpx2.AsyncClient(base_url=URL, headers=headers, timeout=120) as client:
        yield send, join


main(contender)
