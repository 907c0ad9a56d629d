"""Writes this version's folder of promises. scripts/promise runs it."""

import asyncio
import getpass
import json
import os
import re
import socket
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from promises.surface import surface
from support.cli import prompt_objects
from support.folders import git
from support.obedient_model import obey, orders
from support.pages import CHECKOUT
from support.sample_environment import furnish, write_files
from support.server import Server

from prompt_objects import Environment, __version__
from prompt_objects.testing import ScriptedModel

FOLDER = Path(__file__).parent / __version__
CLERK = """---
capabilities: [remember, recall, schedule]
limits: {keep_results: 1}
---
You keep the harbour's books.
"""


def record(scratch):
    root = scratch / "harbour"
    write_files(root)
    (root / "objects/clerk.md").write_text(CLERK)
    git(root, "init", "--template=", "--initial-branch=main")
    git(root, "add", "--all")
    git(root, "commit", "-m", "Open the harbour")
    finished, waiting = asyncio.run(furnish(root))
    books = asyncio.run(keep_books(root))
    with Server(root) as server:
        ended = [*routes_of_what_has_ended(server, finished), f"/runs/{books}"]
        ended.append("/notes?workspace_session_id=books")
        pending = ["/requests", f"/runs/{waiting.run_id}", "/schedules"]
        replies = {
            section: {path: server.get(path) for path in paths}
            for section, paths in (("both", ended), ("environment", pending))
        }
        offered = surface(server)
    FOLDER.mkdir(exist_ok=True)
    prompt_objects("env", "export", root, "--force", "--output", FOLDER / "environment.dump")
    pack(root, FOLDER / "environment.tar.gz")
    for name, lines in (("replies", replies), ("surface", offered)):
        text = ",\n".join(f"{json.dumps(key)}: {json.dumps(each)}" for key, each in lines.items())
        (FOLDER / f"{name}.json").write_text(f"{{\n{text}\n}}\n")
    check_anonymous(scratch)


async def keep_books(root):
    """A run with a note, a schedule, a search, a loaded tool and dropped results. Gives its id."""
    steps = [
        ("remember", {"key": "flag", "text": "The harbour's flag is blue."}),
        ("schedule", {"message": "Paint the lighthouse.", "at": "3600d"}),
        ("recall", {"query": "high tide"}),
        ("load_tools", {"names": ["get_env_data"]}),
        *[("get_env_data", {"key": "log"})] * 6,
    ]
    async with Environment(root, workdir="/") as env:
        await env.workspace_data("books").put("log", "A ship came in. " * 1500)
        run = await env.send("clerk", orders(*steps), workspace="books", source="pen")
    assert run.status == "completed", run
    return run.run_id


def routes_of_what_has_ended(server, run):
    [artifact] = server.get("/artifacts")["artifacts"]
    yield from ("/env_data", "/history", f"/artifacts/{artifact['id']}", f"/runs/{run.run_id}")
    yield from ("/env_data/lights?workspace_session_id=night", f"/runs/{run.run_id}/events")
    yield from (f"/sessions/{run.thread_id}/{view}" for view in ("export?format=json", "usage"))


def pack(root, archive):
    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if ".state" in Path(member.name).parts else member

    with closing(sqlite3.connect(root / "journal.db")) as journal:
        # A journal notes its own path, to tell a copy from the original.
        moved = "UPDATE background SET state = replace(state, ?, '') WHERE kind = 'origin'"
        journal.execute(moved, [str(root.parent)])
        journal.commit()
        journal.execute("VACUUM")
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(root, root.name, filter=anonymous)


def check_anonymous(scratch):
    """Looks inside the archive, and inside each git object of it and of the bundle."""
    copies = scratch / "copies"
    with tarfile.open(FOLDER / "environment.tar.gz") as tar:
        tar.extractall(copies, filter="data")
    git(copies, "clone", "--mirror", "--template=", FOLDER / "environment.dump", "dump")
    contents = {file: file.read_bytes() for file in FOLDER.glob("*.json")}
    contents["the bundle's head"] = (FOLDER / "environment.dump").read_bytes().partition(b"PACK")[0]
    for file in (copies / "harbour").rglob("*"):
        if file.is_file() and not file.is_relative_to(copies / "harbour/.git/objects"):
            contents[file] = file.read_bytes()
    for repository in (copies / "harbour", copies / "dump"):
        command = ["git", "cat-file", "--batch-all-objects", "--batch"]
        contents[repository] = subprocess.check_output(command, cwd=repository)
    user = getpass.getuser()
    marks = (scratch, CHECKOUT, f"{Path.home()}/", socket.gethostname(), f"{user}@", f"{user} <")
    for place, content in contents.items():
        for mark in map(str, marks):
            # A short host name is part of many other words.
            pattern = re.escape(mark) if len(mark) > 4 else rf"\b{re.escape(mark)}\b"
            assert not re.search(pattern.encode(), content), f"{place} holds {mark!r}"


if __name__ == "__main__":
    with TemporaryDirectory() as folder, ScriptedModel() as model:
        for name in [each for each in os.environ if each.startswith(("PROMPT_OBJECTS_", "OTEL_"))]:
            del os.environ[name]
        os.environ |= model.environ() | {"PROMPT_OBJECTS_HOME": f"{folder}/home"}
        model.respond(obey)
        record(Path(folder))
    print(f"Wrote {FOLDER}")
