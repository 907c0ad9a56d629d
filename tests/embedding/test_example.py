"""examples/help_desk under `uvicorn --workers 2`."""

import asyncio
import shutil
import socket
import subprocess
import sys
import threading
from itertools import pairwise
from pathlib import Path

import httpx2
import psutil
import pytest
from support.mounting import server_sent
from support.project import InspectedEnvironment
from support.waiting import PATIENCE, until

from prompt_objects.testing import says

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
CHECKOUT = Path(__file__).parents[2]
SLOT = 2


@pytest.fixture
def uvicorn(tmp_path):
    """The program, in a new virtual environment that has our wheel."""
    for command in (
        ["build", "--wheel", "--outdir", tmp_path / "dist", CHECKOUT],
        ["venv", tmp_path / "venv"],
    ):
        subprocess.run([sys.executable, "-m", *command], check=True)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--no-compile", wheel], check=True)
    return tmp_path / "venv/bin/uvicorn"


async def chat(url, user, text):
    async with (
        httpx2.AsyncClient(timeout=PATIENCE, trust_env=False) as http,
        http.stream("POST", f"{url}/chat", headers={"X-User": user}, json={"text": text}) as reply,
    ):
        *deltas, done = [each["data"] async for each in server_sent(reply)]
    assert done["status"] == "completed" and len(deltas) > 1
    return "".join(each["text"] for each in deltas), done["thread_id"]


async def test_two_workers_stream_to_two_users_and_fire_each_slot_once(
    uvicorn, tmp_path, model, monkeypatch
):
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    folder = tmp_path / "app"
    unwanted = shutil.ignore_patterns(".*", "journal.db*")
    shutil.copytree(CHECKOUT / "examples/help_desk", folder, ignore=unwanted)
    promoter = folder / "desk/objects/promoter.md"
    promoter.write_text(promoter.read_text().replace("1h", f"{SLOT}s"))
    together, asked = threading.Event(), []

    def answer(seen):
        if "tea shop" not in seen.system:
            return says("Tea!")
        asked.append(seen)
        if len(asked) == 2:
            together.set()  # neither user is answered until both are being served
        heard = " + ".join(each.text for each in seen.messages if each.role == "user")
        return says(heard).in_chunks(4, pause=0.4).until(together)

    model.respond(answer)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", tmp_path / "log"
    command = [uvicorn, "app:app", "--workers", "2", "--port", str(port)]
    command += ["--timeout-worker-healthcheck", str(PATIENCE)]
    with log.open("w") as file, subprocess.Popen(command, cwd=folder, stderr=file) as server:
        try:
            await until(lambda: log.read_text().count("startup complete") == 2)
            env, threads = InspectedEnvironment(folder / "desk"), set()
            for turn, expected in [(1, "{0} 1"), (2, "{0} 1 + {0} 2")]:
                users = ["ann", "bob"]
                both = await asyncio.gather(*(chat(url, u, f"{u} {turn}") for u in users))
                assert [text for text, _ in both] == [expected.format(u) for u in users]
                threads |= {thread for _, thread in both}
            assert len(threads) == 2

            def ticks():
                return env.journal.read.runs(po_name="promoter")

            await until(lambda: len(ticks()) >= 4)
            processes = env.diagnostics()["processes"]
            assert sorted(each["runs_background"] for each in processes) == [False, True]
            [leader] = [each["pid"] for each in processes if each["runs_background"]]
            assert psutil.Process(leader).ppid() == server.pid
            psutil.Process(leader).kill()
            before = len(ticks())
            await until(lambda: len(ticks()) >= before + 2)
        finally:
            server.terminate()
    # A late tick may be followed by one on time, so two can be closer than a slot.
    times = sorted(run.created_at.timestamp() for run in ticks())
    assert min(later - earlier for earlier, later in pairwise(times)) > SLOT / 4
    assert len(times) <= (times[-1] - times[0]) / SLOT + 2
    assert "Traceback" not in log.read_text()
