"""The command, in a process of its own or in this one."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from unittest import mock

import pytest
from support.processes import mode

from prompt_objects.core.errors import log
from prompt_objects.interfaces.cli import main
from prompt_objects.interfaces.terminal import output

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
        out, err = process.communicate(_encoded(input), 120)
    finally:
        process.kill()
    return _checked(process.returncode, out, err, expect)


def prompt_objects(*arguments, input=b"", expect=0, **options):
    """Run a command to its end. `env` adds to our variables, and `cwd` is where it runs."""
    if mode.is_real:
        return finish(start(*arguments, **options), input, expect)
    # In a thread, because the test may have an event loop of its own.
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(_call_main, arguments, _encoded(input), **options)
        return _checked(*running.result(120), expect)


def _call_main(arguments, input, env=None, cwd="."):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(2))
    argv = ["prompt_objects", *map(os.fsdecode, arguments)]
    with (
        _file_of(input) as stdin,
        mock.patch.multiple(sys, argv=argv, stdin=stdin, stdout=out, stderr=err),
        mock.patch.dict(os.environ, env or {}),
        mock.patch.object(output, "_reserved", out),
        mock.patch.object(log, "handlers", []),
        mock.patch("signal.signal"),  # Only the main thread may set a handler.
        chdir(cwd),
        pytest.raises(SystemExit) as exit,
    ):
        main()
    return exit.value.code or 0, out.detach().getvalue(), err.detach().getvalue()


def _file_of(data):
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(data)
    file.seek(0)
    return io.TextIOWrapper(file, "utf-8")


def _encoded(input):
    return input.encode() if isinstance(input, str) else input


def _checked(code, out, err, expect):
    done = Done(code, (out or b"").decode(), (err or b"").decode())
    assert "Traceback" not in done.err, done.err
    assert expect in (None, done.code), done
    return done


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
    imports = finish(start(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})).err
    return set(re.findall(r"^import time:.*\| +(\w+)", imports, re.M))
