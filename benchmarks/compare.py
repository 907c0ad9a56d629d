"""Our overhead beside that of three peers and a bare HTTP client, on one scripted model server.

    python benchmarks/compare.py [CONTENDER ...]

The peers are installed once, into .tools/peers.
"""

import json
import os
import subprocess
import sys
import time
import venv
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import COMMAND, chosen, serving

from prompt_objects.testing import ScriptedModel, calls, says

HERE = Path(__file__).parent
sys.path.append(str(HERE / "contenders"))
from ours import fill  # noqa: E402
from trial import CHUNKS, LENGTHS, STEPS, TEXT  # noqa: E402

CONTENDERS = {
    "ours": "Prompt Objects",
    "agents_sdk": "OpenAI Agents SDK",
    "pydantic_agent": "Pydantic AI",
    "langgraph_agent": "LangGraph",
    "bare_http": "Bare HTTP client",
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
    for _ in range(6):
        started = time.perf_counter()
        output(*command)
        times.append(time.perf_counter() - started)
    return median(times[1:])


def measure(name, folder):
    python = sys.executable if name == "ours" else PEERS / "bin" / "python"
    script = [python, HERE / "contenders" / f"{name}.py"]
    figures = json.loads(output(*script, "steps"))
    figures["rate"] = json.loads(output(*script, "throughput"))
    if name != "ours":
        return figures | {"start": seconds(*script, "once")}
    message = [*COMMAND, "message", fill(folder), "clerk", "1", "--new-thread"]
    figures["start"] = seconds(*message)
    with serving(folder):
        return figures | {"start beside a server": seconds(*message)}


def print_table(results):
    rows = {
        f"CPU ms a step, {f'{length:,} messages' if length else 'new thread'}, "
        f"{chunks} chunk{'s' * (chunks > 1)}": (f"{length}/{chunks}", ".1f")
        for chunks in CHUNKS
        for length in LENGTHS
    }
    rows["Runs a second, 100 at once"] = "rate", ".1f"
    rows["Seconds from start to answer"] = "start", ".2f"
    rows["The same, beside a server"] = "start beside a server", ".2f"
    print("| |", " | ".join(results), "|")
    print("|---" * (len(results) + 1) + "|")
    for label, (key, form) in rows.items():
        cells = (format(each[key], form) if key in each else "" for each in results.values())
        print(f"| {label} |", " | ".join(cells), "|")


def main(names):
    if names != ["ours"]:
        install_peers()
    with ScriptedModel(record=False) as model, TemporaryDirectory() as folder:
        model.respond(reply)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(
            model.environ(), PROMPT_OBJECTS_HOME=f"{folder}/home", PYDANTIC_AI_NO_VERSION_CHECK="1"
        )
        results = {CONTENDERS[name]: measure(name, Path(folder, "bench")) for name in names}
    print_table(results)


if __name__ == "__main__":
    main(chosen(CONTENDERS))
