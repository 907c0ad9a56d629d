"""A whole cluster on this machine, for as long as its server runs."""

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from secrets import token_hex

from prompt_objects.core.errors import Conflict
from prompt_objects.environment.files import write_atomically
from prompt_objects.environment.location import Location
from prompt_objects.features.cluster.servers import DATABASE_USER, LocalServers
from prompt_objects.runtime.process.presence import try_lock

_Node = subprocess.Popen[bytes]
_LOOK_SECONDS = 0.2


def run_local_cluster(
    location: Location,
    workers: int,
    port: int,
    options: Sequence[str],
    tell: Callable[[str], object],
) -> int:
    """Returns the exit code. A dead worker is not restarted, so that failover can be watched."""
    if not (lock := try_lock(location.state / "cluster.lock")):
        raise Conflict(f"A local cluster of {location.name} is running already. Stop that first.")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.callback(lock.release)
        servers = LocalServers(folder := _data_folder(location))
        tell(f"Starting PostgreSQL and Temporal, with their data in {folder}")
        variables = stack.enter_context(servers).variables
        script = location.state / "cluster.sh"
        exports = "".join(f"export {name}={value}\n" for name, value in variables.items())
        write_atomically(script, exports.encode(), private=True)
        stack.callback(script.unlink)
        nodes: list[_Node] = []
        stack.callback(_stop, nodes)
        for command in (["serve", "--port", str(port)], *[["worker"]] * workers):
            node = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "prompt_objects",
                    *command,
                    str(location.root),
                    *options,
                ],
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                start_new_session=True,  # So Ctrl-C does not reach it twice.
            )
            nodes.append(node)
        pids = ", ".join(str(node.pid) for node in nodes[1:])
        tell(f"The server is process {nodes[0].pid}, and the workers are {pids or 'none'}.")
        tell(f"To point other commands at this cluster: . {shlex.quote(str(script))}")
        return _watch(nodes[0], nodes[1:], tell)
    return 0


def _watch(server: _Node, workers: list[_Node], tell: Callable[[str], object]) -> int:
    while server.poll() is None:
        for dead in [each for each in workers if each.poll() is not None]:
            workers.remove(dead)
            code = dead.returncode
            how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
            tell(f"Worker {dead.pid} {how}, and is not restarted. Its runs move to other nodes.")
        time.sleep(_LOOK_SECONDS)
    return int(server.returncode != 0)


def _data_folder(location: Location) -> Path:
    folder = location.state / "cluster"
    if DATABASE_USER and not folder.exists():  # The user postgres cannot enter the state folder.
        elsewhere = Path("/var/tmp", f"prompt-objects-{token_hex(8)}")
        elsewhere.mkdir(mode=0o700)
        folder.unlink(missing_ok=True)
        folder.symlink_to(elsewhere)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder.resolve()


def _stop(nodes: Sequence[_Node]) -> None:
    for node in nodes:
        node.terminate()
    for node in nodes:
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            node.wait(30)
        node.kill()
