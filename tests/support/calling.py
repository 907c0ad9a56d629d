"""Using capabilities as a scripted model does, through the real runtime."""

import json
from contextlib import asynccontextmanager
from textwrap import dedent

import psutil

from prompt_objects.capabilities.stdlib import STDLIB
from prompt_objects.testing import call, calls, says


class User:
    """`await user.read_file(path="a")` gives the result as the model reads it."""

    def __init__(self, env, model):
        self.env, self.model = env, model
        model.respond(lambda seen: says("Seen."))

    def __getattr__(self, name):
        return lambda **arguments: self.call(name, **arguments)

    async def start(self, name, /, **arguments):
        self.model.script(calls(name, **arguments))
        return await self.env.submit("user", "Go.")

    async def finish(self, run, past=()):
        run = await self.env.wait(run.run_id, past=past)
        assert run.status == "completed", run.requests or run.error
        return self.model.requests[-1].results[0]

    async def call(self, name, /, **arguments):
        return await self.finish(await self.start(name, **arguments))

    async def all(self, name, each):
        """The results of one call for each set of arguments, all made in one reply."""
        self.model.script(calls(*(call(name, **arguments) for arguments in each)))
        await self.finish(await self.env.submit("user", "Go."))
        return self.model.requests[-1].results

    async def value(self, name, /, **arguments):
        result = await self.call(name, **arguments)
        assert not result.startswith("Error"), result
        return json.loads(result)


@asynccontextmanager
async def using(project, model, *capabilities, **options):
    """An object that holds these capabilities, or else the whole standard library."""
    project.object("user", *(capabilities or STDLIB))
    async with project.open(**options) as env:
        yield User(env, model)


def learn(project, name, source):
    project.write(f"primitives/learned/{name}.py", dedent(source).lstrip())


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
