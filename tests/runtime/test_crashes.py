"""The real server, killed at seeded random moments while three-level trees write and ask."""

import random
import re
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx2
import pytest
from support.server import Server
from support.waiting import PATIENCE, wait_until

from prompt_objects.core import events as ev
from prompt_objects.testing import call, calls, says

pytestmark = pytest.mark.process

TOOLS = """
import time

@primitive(resource="effects")
def append(label: str) -> str:
    with open("effects", "a") as file:
        file.write(label + "\\n")
    time.sleep(0.03)
    return f"wrote:{label}"
"""
TREES_AT_ONCE = 3
RUNS_IN_A_TREE, REPLIES_IN_A_TREE, WRITES_IN_A_TREE = 5, 14, 7


def reply(seen):
    """A function of the request alone, so that it answers the same after any crash."""
    label = seen.messages[0].text.split()[-1]
    write, write_again = (call("append", label=f"{label}.{n}") for n in "wx")
    store = call("set_env_data", key=label, value=1)
    steps = {
        "top": [calls(*(call("middle", message=label + branch) for branch in "ab"), write)],
        "middle": [calls(write, store), calls("bottom", message=f"{label}c")],
        "bottom": [calls(write, call("ask_human", question=label)), calls(write_again)],
    }[re.match(r"You are (\w+)", seen.system)[1]]
    taken = sum(message.role == "assistant" for message in seen.messages)
    results = " ".join(message.text for message in seen.messages if message.role == "tool")
    return (steps[taken] if taken < len(steps) else says(results)).after(0.01)


class Client:
    """Keeps trees going, and remembers all that the server has acknowledged."""

    def __init__(self, server):
        self.server, self.runs, self.open, self.answered = server, {}, set(), set()

    def work(self, *, send):
        while send and len(self.open) < TREES_AT_ONCE:
            label = f"m{len(self.runs)}"
            run = self.server.send("top", label, client_request_id=label, wait=False)
            self.runs[label] = run["run_id"]
            self.open.add(run["run_id"])
        for request in self.server.get("/requests")["requests"]:
            question = request["question"]
            assert question not in self.answered
            self.server.post(f"/requests/{request['id']}/respond", response=f"said:{question}")
            self.answered.add(question)
        self.open = {each for each in self.open if not self.server.get(f"/runs/{each}")["ended_at"]}
        return not self.open


@pytest.mark.parametrize(
    "kills", [10, pytest.param(120, marks=[pytest.mark.slow, pytest.mark.timeout(1800)])]
)
def test_nothing_acknowledged_is_lost_and_nothing_happens_twice(project, model, kills):
    project.primitives(TOOLS)
    project.object("top", "middle", "append")
    project.object("middle", "bottom", "append")
    project.object("bottom", "append")
    model.respond(reply)
    moments, journal = random.Random(kills), project.open().journal

    def kill_after(events, seconds):
        """Counted in events, so that a slow machine reaches every phase of a tree too."""
        target, patience = journal.log.cursor() + events, time.monotonic() + PATIENCE
        while journal.log.cursor() < target and time.monotonic() < patience:
            time.sleep(0.002)
        time.sleep(seconds)
        server.process.kill()

    with Server(project) as server:
        client = Client(server)
        for _ in range(kills):
            moment = (moments.randrange(80), moments.uniform(0, 0.02))
            killer = threading.Thread(target=kill_after, args=moment)
            killer.start()
            with suppress(httpx2.TransportError):
                while True:
                    client.work(send=True)
            killer.join()
            server.kill()
            server.start()
        wait_until(lambda: client.work(send=False) and not is_busy(server))

    events = [entry.event for entry in journal.log.latest(10**6)]
    roots = journal.read.runs(10**6, roots_only=True)
    effects = Counter((project.workdir / "effects").read_text().split())
    writes = [e for e in events if isinstance(e, ev.CallFinished) and e.name == "append"]
    cuts = sum(isinstance(event, ev.CutOff) for event in events)
    unknown = sum(write.outcome == "unknown" for write in writes)
    print(f"{kills} kills: {len(roots)} trees, {cuts} runs cut off, {unknown} writes unknown")

    assert cuts >= kills // 4, "too few kills met work in flight to show anything"
    assert set(client.runs.values()) <= {run.run_id for run in roots}
    assert len({run.summary for run in roots}) == len(roots)
    assert Counter(run.status for run in journal.read.runs(10**6)) == {
        "completed": RUNS_IN_A_TREE * len(roots)
    }
    assert {run.usage.calls for run in roots} == {REPLIES_IN_A_TREE}
    assert set(effects.values()) == {1}
    assert len(writes) == WRITES_IN_A_TREE * len(roots)
    answers = " ".join(run.response for run in roots)
    assert set(re.findall(r"wrote:(\S+)", answers)) <= set(effects)
    assert answers.count("wrote:") == len(writes) - unknown
    assert client.answered <= set(re.findall(r"said:(\S+)", answers))
    assert sum(isinstance(event, ev.DataChanged) for event in events) == 2 * len(roots)


def is_busy(server):
    return set(server.get("/diagnostics")["runs"]["by_status"]) & {"queued", "running"}
