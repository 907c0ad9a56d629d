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
from support.obedient_model import obey
from support.pages import CHECKOUT
from support.sample_environment import furnish, write_files
from support.server import Server

from prompt_objects import __version__
from prompt_objects.testing import ScriptedModel

FOLDER = Path(__file__).parent / __version__


def record(scratch):
    root = scratch / "harbour"
    write_files(root)
    git(root, "init", "--template=", "--initial-branch=main")
    git(root, "add", "--all")
    git(root, "commit", "-m", "Open the harbour")
    finished, waiting = asyncio.run(furnish(root))
    with Server(root) as server:
        replies = {
            "both": {path: server.get(path) for path in routes_of_what_has_ended(server, finished)},
            "environment": {
                path: server.get(path) for path in ("/requests", f"/runs/{waiting.run_id}")
            },
        }
        offered = surface(server)
    FOLDER.mkdir(exist_ok=True)
    prompt_objects("env", "export", root, "--force", "--output", FOLDER / "environment.dump")
    pack(root, FOLDER / "environment.tar.gz")
    for name, lines in (("replies", replies), ("surface", offered)):
        text = ",\n".join(f"{json.dumps(key)}: {json.dumps(each)}" for key, each in lines.items())
        (FOLDER / f"{name}.json").write_text(f"{{\n{text}\n}}\n")
    check_anonymous(scratch)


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
