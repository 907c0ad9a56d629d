import os
import stat
import time
from pathlib import Path

import pytest

from prompt_objects.capabilities.stdlib import STDLIB
from prompt_objects.testing import call, calls, says


class Work:
    """A working directory, and an object whose scripted model makes the calls that it is given."""

    def __init__(self, project, model):
        self.project, self.model, self.folder = project, model, project.workdir
        self.days = 0  # How far the clock is ahead.
        self.configure()
        project.object("user", *STDLIB)
        model.respond(lambda seen: says("Done."))

    def configure(self, **settings):
        self.project.manifest(**({"allow": ["run_command", "spawn_process"]} | settings))

    def put(self, files):
        for path, content in files.items():
            (file := self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)

    def text(self, path):
        return (self.folder / path).read_bytes().decode()

    def picture(self):
        """Each path's mode and bytes."""
        found = {}
        for folder, folders, files in os.walk(self.folder):
            for path in (Path(folder, name) for name in folders + files):
                mode = path.lstat().st_mode
                content = path.read_bytes() if stat.S_ISREG(mode) else None
                found[str(path.relative_to(self.folder))] = (
                    mode,
                    path.readlink() if stat.S_ISLNK(mode) else content,
                )
        return found

    async def start(self, *steps, **options):
        """Each step is a call, or a command."""
        made = [call("run_command", command=s) if isinstance(s, str) else s for s in steps]
        self.model.script(*map(calls, made))
        return await self.env.submit("user", "Go.", **options)

    async def run(self, *steps, status="completed", **options):
        run = await self.env.wait((await self.start(*steps, **options)).run_id)
        assert run.status == status, run.requests or run.error
        return run

    async def answer(self, run, response="Go on."):
        await self.env.respond(run.requests[0].id, response)
        return await self.env.wait(run.run_id)

    async def changed(self, run):
        return {each.path: each for each in (await self.env.changes(run.run_id)).files}

    async def undo(self, run, **options):
        report = await self.env.undo(run.run_id, **options)
        return {each.path: each.outcome for each in report.files}


@pytest.fixture
async def work(project, model):
    work = Work(project, model)
    async with project.open(clock=lambda: time.time() + work.days * 86400) as work.env:
        yield work
