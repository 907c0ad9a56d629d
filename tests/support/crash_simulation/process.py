"""One process of the simulation. It is forked, so a crash takes its memory, threads and locks."""

import asyncio
import gc
import os
import random
import signal
import traceback
from collections import Counter
from contextlib import contextmanager
from multiprocessing import Pipe
from multiprocessing.sharedctypes import RawArray, RawValue

from support.project import InspectedEnvironment
from support.waiting import PATIENCE

from prompt_objects.models.pool import ModelPool
from prompt_objects.runtime.loop import engine

from . import plans, points


class World:
    """What the processes of the current scenario share."""

    def __init__(self):
        self.project = self.record = self.seed = None
        self.point = lambda group, detail: None
        self._now = RawValue("d")
        self._primitives = plans.primitives(self)

    now = property(lambda self: self._now.value, lambda self, at: setattr(self._now, "value", at))

    def open(self, *, is_server):
        model = plans.ScriptedPlans(self.record, lambda *where: self.point(*where))

        async def get(*_, **__):
            return model

        ModelPool.get = get
        return InspectedEnvironment(
            self.project.root,
            model=model.id,
            workdir=self.project.workdir,
            primitives=self._primitives,
            background=is_server,
            clock=lambda: self.now,
        )


class Process:
    """It carries out one order at a time, and then works until all its runs have ended or wait."""

    def __init__(self, world, *, is_server, crash_seed=None):
        """With a `crash_seed` it ends itself at one of the points, which that seed chooses."""
        # In shared memory, so that they can be read after it has died.
        self._in_progress, self._last_point = RawValue("i"), RawArray("c", 100)
        self._pipe, theirs = Pipe()
        self.pid = os.fork()
        if self.pid:
            theirs.close()
            return
        try:
            self._pipe.close()
            os.setsid()
            gc.disable()  # Its life is short.
            self._watch(world, crash_seed)
            asyncio.run(self._serve(world, is_server, theirs))
        except (EOFError, ConnectionError):
            pass  # The scenario has gone.
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    @property
    def is_working(self):
        """Whether it has passed a point, and is still advancing a run or carrying out an order."""
        return self._in_progress.value > 0 and bool(self.last_point)

    @property
    def last_point(self):
        return self._last_point.value.decode()

    def order(self, action, number):
        self._pipe.send((action, number))

    def reply(self):
        """First the action's result, and then None once it is idle. EOFError if it has died."""
        if not self._pipe.poll(PATIENCE):
            raise TimeoutError(f"A process hangs after {self.last_point!r}.")
        return self._pipe.recv()

    def kill(self):
        """As `kill -9` does, which lets a git command that it has started run on."""
        os.kill(self.pid, signal.SIGKILL)

    def reap(self):
        self._pipe.close()
        if (code := os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])) != -signal.SIGKILL:
            raise ChildProcessError(f"A process ended by itself with {code}.")

    def _watch(self, world, crash_seed):
        passed, advance = Counter(), engine.advance

        def point(group, detail):
            name = f"{group}: {detail}"
            self._last_point.value = name.encode()
            passed[name] += 1
            # Each point has dice of its own, so the order in which threads arrive matters little.
            throw = random.Random(f"{crash_seed}/{name}/{passed[name]}").random()
            if crash_seed and self.is_working and throw < points.chance(group, detail):
                os.killpg(os.getpid(), signal.SIGKILL)  # With any git command of its own.

        async def counted(*arguments):
            with self._working():
                await advance(*arguments)

        world.point, engine.advance = point, counted
        points.install(point)

    @contextmanager
    def _working(self):
        self._in_progress.value += 1
        try:
            yield
        finally:
            self._in_progress.value -= 1

    async def _serve(self, world, is_server, pipe):
        env = await world.open(is_server=is_server).open()
        while True:
            # This blocks the event loop, so that a process does nothing between its orders.
            action, number = pipe.recv()
            self._last_point.value = b""
            with self._working():
                result = await action(env, world, number)
            pipe.send(result)
            await env.settle()
            pipe.send(None)
