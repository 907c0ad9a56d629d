"""The real command, run as a user runs it."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

COMMAND = [sys.executable, "-m", "prompt_objects"]


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def start(*arguments, env=None, **options):
    """The running process, with pipes for its three streams. `env` adds to our variables."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [*COMMAND, *(each if isinstance(each, bytes) else os.fspath(each) for each in arguments)],
        env=os.environ | (env or {}),
        **(pipes | options),
    )


def finish(process, input=b"", expect=0):
    """Wait for the process. It must exit with `expect`, unless that is None, and never crash."""
    try:
        out, err = process.communicate(input.encode() if isinstance(input, str) else input, 120)
    finally:
        process.kill()
    done = Done(process.returncode, (out or b"").decode(), (err or b"").decode())
    assert "Traceback" not in done.err, done.err
    assert expect in (None, done.code), done
    return done


def prompt_objects(*arguments, input=b"", expect=0, **options):
    return finish(start(*arguments, **options), input, expect)


@contextmanager
def serving(environment, *arguments, **options):
    """`prompt_objects serve` on a free port. Gives the process, with its address as `url`."""
    process = start("serve", environment, "--port", "0", *arguments, **options)
    try:
        found = re.search(r"http://\S+", process.stdout.readline().decode())
        assert found, process.stderr.read().decode()
        process.url = found[0]
        yield process
    finally:
        if process.returncode is None:
            process.send_signal(signal.SIGTERM)
            finish(process, expect=None)


def imported_by(*arguments):
    """The top-level packages that a successful command loads."""
    log = prompt_objects(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    return set(re.findall(r"^import time:.*\| +(\w+)", log, re.M))
