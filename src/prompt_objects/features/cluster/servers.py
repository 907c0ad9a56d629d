"""A real PostgreSQL and Temporal's development server on loopback, to try a cluster on."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import Any, Self

from prompt_objects.core.errors import NotFound, StorageError
from prompt_objects.environment.cluster import DATABASE_URL, TEMPORAL
from prompt_objects.environment.files import write_atomically

_START_SECONDS = 120
_STOP_SECONDS = 30
# PostgreSQL refuses to run as root.
DATABASE_USER = "postgres" if os.geteuid() == 0 else None


class Daemon:
    """A process that can be stopped and started again. It is up once `probe` exits with 0."""

    def __init__(
        self, command: Sequence[str], probe: Sequence[str], log: Path, **options: Any
    ) -> None:
        self._command, self._probe, self._log, self._options = command, probe, log, options
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self._log.open("ab") as log:
            # In a session of its own, so that Ctrl-C stops the nodes before their servers.
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._options,
            )
        deadline = time.monotonic() + _START_SECONDS
        while subprocess.run(self._probe, capture_output=True).returncode:
            if self._process.poll() is not None or time.monotonic() > deadline:
                name = Path(self._command[0]).name
                raise StorageError(f"{name} did not start. {self._log} says why.")
            time.sleep(0.2)

    def stop(self, number: int = signal.SIGINT) -> None:
        if process := self._process:
            process.send_signal(number)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            process.kill()
            process.wait()


class LocalServers:
    """Their data stays in `folder`. As root, the user postgres has to be able to reach it."""

    def __init__(self, folder: Path) -> None:
        self._programs, temporal = _postgres_programs(), shutil.which("temporal")
        if not temporal:
            raise NotFound(
                "The `temporal` command is not on the PATH. Install it, as with `brew install "
                "temporal` or `conda install -c conda-forge temporalio-cli`."
            )
        self._data, self._password = folder / "postgres", folder / "password"
        self._port, temporal_port = _free_ports()
        self._address = f"127.0.0.1:{temporal_port}"
        where = ["-h", "127.0.0.1", "-p", self._port]
        self.postgres = Daemon(
            [str(self._programs / "postgres"), "-D", str(self._data), *where, "-k", ""],
            [str(self._programs / "pg_isready"), *where],
            folder / "postgres.log",
            user=DATABASE_USER,
            cwd=folder,
        )
        self.temporal = Daemon(
            [
                *(temporal, "server", "start-dev", "--headless", "--ip", "127.0.0.1"),
                *("--port", temporal_port, "--db-filename", str(folder / "temporal.db")),
                *("--dynamic-config-value", "matching.enableFairness=true"),
            ],
            [
                *(temporal, "operator", "namespace", "describe", "--namespace", "default"),
                *("--address", self._address, "--disable-config-env", "--disable-config-file"),
            ],
            folder / "temporal.log",
        )

    def __enter__(self) -> Self:
        try:
            if not self._data.exists():
                self._create_database()
            self.postgres.start()
            self.temporal.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.temporal.stop()
        self.postgres.stop()

    @property
    def variables(self) -> dict[str, str]:
        password = self._password.read_text().strip()
        return {
            DATABASE_URL: f"postgresql://postgres:{password}@127.0.0.1:{self._port}/postgres",
            TEMPORAL: self._address,
        }

    def _create_database(self) -> None:
        folder = self._data.parent
        write_atomically(self._password, token_hex(16).encode(), private=True)
        if DATABASE_USER:
            shutil.chown(folder, DATABASE_USER)
            shutil.chown(self._password, DATABASE_USER)
        command = [str(self._programs / "initdb"), "-D", str(self._data), "-U", "postgres"]
        command += ["-E", "UTF8", "-A", "scram-sha-256", f"--pwfile={self._password}"]
        done = subprocess.run(
            command, capture_output=True, text=True, user=DATABASE_USER, cwd=folder
        )
        if done.returncode:
            raise StorageError(f"initdb failed: {done.stderr.strip()}")


def _postgres_programs() -> Path:
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib").glob("postgresql/*/bin/initdb"))
    if not found:
        raise NotFound(
            "PostgreSQL's server is not installed. Install it, as with `apt install postgresql` or "
            "`brew install postgresql`."
        )
    return found[-1].resolve().parent


def _free_ports() -> tuple[str, str]:
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return str(one.getsockname()[1]), str(two.getsockname()[1])
