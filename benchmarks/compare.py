"""Our overhead beside that of three peers and a bare HTTP client, on one scripted model server.

    python benchmarks/compare.py [CONTENDER or PROVIDER ...]

The peers are installed once, into .tools/peers.
"""

import json
import os
import subprocess
import sys
import time
import venv
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import COMMAND, chosen, serving

from prompt_objects.testing import ScriptedModel, calls, says

HERE = Path(__file__).parent
sys.path.append(str(HERE / "contenders"))
from ours import fill  # noqa: E402
from trial import CHUNKS, REPEATS, STEPS, TEXT  # noqa: E402

CONTENDERS = {
    "ours": "Prompt Objects",
    "agents_sdk": "OpenAI Agents SDK",
    "pydantic_agent": "Pydantic AI",
    "langgraph_agent": "LangGraph",
    "bare_http": "Bare HTTP client",
}
CHAT = "compatible"
# The model that each provider is asked for, and the contenders beside ours that speak its protocol.
# The Agents SDK has no client of its own for Anthropic.
PROVIDERS = {
    CHAT: ("scripted", "agents_sdk", "pydantic_agent", "langgraph_agent", "bare_http"),
    "anthropic": ("claude-haiku-5-5", "pydantic_agent", "langgraph_agent"),
    "openai": ("gpt-6-luna", "agents_sdk", "pydantic_agent", "langgraph_agent"),
    "ollama": ("scripted",),
    "openrouter": ("any/model",),
    "gemini": ("gemini-3.8-flash",),
}
# The most that a figure may be, as a share of the best peer's, where that is not a half.
TARGETS = {
    (CHAT, f"{length}/{chunks}"): share
    for length, share in ((0, 1 / 3), (2000, 0.1))
    for chunks in CHUNKS
}
THREADS = {
    f"{length}/{chunks}": f"{f'{length:,} messages' if length else 'new thread'}, "
    f"{chunks} chunk{'s' * (chunks > 1)}"
    for chunks in CHUNKS
    for length in REPEATS
}
PEERS = HERE.parent / ".tools" / "peers"


def reply(seen):
    since = seen.since("user")
    is_last = sum(message.role == "assistant" for message in since) == STEPS - 1
    answer = says(TEXT) if is_last else calls("look_up", key="ledger").saying(TEXT)
    return answer.in_chunks(int(seen.messages[-len(since) - 1].text))


def install_peers():
    if not (PEERS / "bin" / "pip").exists():
        venv.create(PEERS, with_pip=True)
    requirements = HERE / "contenders" / "requirements.txt"
    subprocess.run([PEERS / "bin" / "pip", "install", "--quiet", "-r", requirements], check=True)


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def seconds(*command):
    times = []
    for _ in range(4):
        started = time.perf_counter()
        output(*command)
        times.append(time.perf_counter() - started)
    return median(times[1:])


def measure(provider, name, folder):
    print(f"Measuring {CONTENDERS[name]} on {provider}", file=sys.stderr)
    os.environ["PROMPT_OBJECTS_MODEL"] = f"{provider}:{PROVIDERS[provider][0]}"
    python = sys.executable if name == "ours" else PEERS / "bin" / "python"
    script = [python, HERE / "contenders" / f"{name}.py"]
    if provider != CHAT:
        return json.loads(output(*script, "short"))
    figures = json.loads(output(*script, "full"))
    if name != "ours":
        return figures | {"start": seconds(*script, "once")}
    message = [*COMMAND, "message", fill(folder), "clerk", "1", "--new-thread"]
    figures["start"] = seconds(*message)
    with serving(folder):
        return figures | {"start beside a server": seconds(*message)}


def print_table(head, rows):
    if rows:
        lines = (f"| {' | '.join(row)} |" for row in rows)
        print(f"| {' | '.join(head)} |", "|---" * len(head) + "|", *lines, "", sep="\n")


def cells(results, names, key):
    form = ".2f" if key.startswith("start") else ".1f"
    found = (results.get(name, {}).get(key) for name in names)
    return ["" if each is None else format(each, form) for each in found]


def print_figures(results, names):
    labels = {key: f"CPU ms a step, {thread}" for key, thread in THREADS.items()} | {
        "rate": "Runs a second, 100 at once",
        "start": "Seconds from start to answer",
        "start beside a server": "The same, beside a server",
    }
    if CHAT in results:
        rows = [[label, *cells(results[CHAT], names, key)] for key, label in labels.items()]
        print_table(["", *map(CONTENDERS.get, names)], rows)
    names = [name for name in names if name != "bare_http"]
    rows = [
        [f"`{provider}`, {thread}", *cells(figures, names, key)]
        for provider, figures in results.items()
        for key, thread in THREADS.items()
        if provider != CHAT and any(key in each for each in figures.values())
    ]
    print_table(["CPU ms a step", *map(CONTENDERS.get, names)], rows)


def targets(results):
    for provider, figures in results.items():
        peers = [each for name, each in figures.items() if name not in ("ours", "bare_http")]
        for key, ours in figures.get("ours", {}).items() if peers else ():
            theirs = [each.get(key) for each in peers]
            if key in THREADS:
                what, most = f"CPU, `{provider}`, {THREADS[key]}", TARGETS.get((provider, key), 0.5)
                yield what, most, ours / min(theirs)
            elif key == "rate":
                yield "Time for 100 runs at once", 0.5, max(theirs) / ours
            elif key == "start":
                yield "Time from start to answer", 1, ours / min(theirs)


def main(asked):
    """If no contender is named, all are measured, and so for the providers."""
    names, providers = (
        [n for n in each if n in asked] or [*each] for each in (CONTENDERS, PROVIDERS)
    )
    if names != ["ours"]:
        install_peers()
    with ScriptedModel(record=False) as model, TemporaryDirectory() as folder:
        model.respond(reply)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(
            model.environ(), PROMPT_OBJECTS_HOME=f"{folder}/home", PYDANTIC_AI_NO_VERSION_CHECK="1"
        )
        results = {provider: {} for provider in providers}
        for provider, name in product(providers, names):
            if name in ("ours", *PROVIDERS[provider]):
                results[provider][name] = measure(provider, name, Path(folder, "bench"))
    print_figures(results, names)
    rows = [
        [what, f"{most:.2f}", f"{share:.2f}", "Met" if share <= most else "**Missed**"]
        for what, most, share in targets(results)
    ]
    print_table(["As a share of the best peer's", "Target", "Measured", ""], rows)


if __name__ == "__main__":
    main(chosen([*CONTENDERS, *PROVIDERS]))
