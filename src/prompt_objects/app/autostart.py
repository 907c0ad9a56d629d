"""Starting an environment's server at login: what is run, where and on which port. It blocks."""

import os
import re
import socket
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from prompt_objects.app.environments import command_for, files_folder, working_directory
from prompt_objects.app.shell_variables import ShellVariables
from prompt_objects.core.errors import Conflict, InvalidInput, NotFound, Unreachable
from prompt_objects.core.providers import MODEL_VARIABLE
from prompt_objects.environment.files import write_atomically
from prompt_objects.environment.home import Home
from prompt_objects.environment.known import real
from prompt_objects.environment.layout import OBJECTS
from prompt_objects.environment.location import locate
from prompt_objects.features.autostart.manager import Manager, Service
from prompt_objects.runtime.host import Host

Verdict = tuple[Literal["ok", "warning", "error"], str]

_FIRST_PORT = 3000
_START_SECONDS = 60
_UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# Where programs, certificates and models are found. None of these is a secret.
_PASSED_ON = (
    *("PYTHONPATH", "LANG", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "HF_HOME", MODEL_VARIABLE),
    *("NO_PROXY", "no_proxy"),
)
# These may hold a password.
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy")


class AutostartState(BaseModel, frozen=True):
    """All but `enabled` and `running` is null if the environment has no service."""

    enabled: bool = False
    running: bool = False
    file: str | None = None
    url: str | None = None
    log: str | None = Field(None, description="The command that shows its log.")
    notes: list[str] = Field([], description="What a change did, and what is left to do.")
    warnings: list[str] = []


def _manager() -> Manager:
    if sys.platform == "darwin":
        from prompt_objects.features.autostart.launchd import Launchd

        return Launchd()
    from prompt_objects.features.autostart.systemd import Systemd

    return Systemd()


class Autostart:
    def __init__(self, host: Host) -> None:
        self._host, self._location, self._manager = host, host.location, _manager()
        self._command = f"prompt_objects autostart {command_for(host.location.root)}"

    def state(self) -> AutostartState:
        if not (file := self._file()):
            return AutostartState()
        state = self._manager.state(file)
        return AutostartState(
            enabled=state.is_enabled,
            running=bool(state.pid),
            file=str(file),
            url=f"http://127.0.0.1:{self._manager.services()[file].port}",
            log=self._manager.log_command(file),
        )

    def shell_variables(self) -> ShellVariables:
        return ShellVariables(self._host)

    def check(self) -> None:
        """Raises if `enable` cannot work, so that nobody is asked anything in vain."""
        if self._location.cluster:
            raise InvalidInput(
                "This shell is set up for a cluster, whose addresses may hold passwords and so "
                "cannot go into a service's file. "
                "To start its nodes, see docs/guides/deployment.md."
            )
        if os.environ.get("PROMPT_OBJECTS_TOKEN", "").strip():
            raise InvalidInput(
                "PROMPT_OBJECTS_TOKEN is set here, and no secret goes into a service's file, so "
                "the server would let in every user of this machine. If that is fine, run: "
                f"PROMPT_OBJECTS_TOKEN= {self._command}"
            )
        try:
            self._manager.check()
        except Unreachable as error:
            raise Unreachable(
                f"{self._manager.name} does not run for this user, so nothing was set up. {error} "
                "After `su` or `sudo`, log in as the user instead. Otherwise have your own "
                f"supervisor run: prompt_objects serve {command_for(self._location.root)}"
            ) from None

    def enable(self, port: int | None = None, workdir: str | None = None) -> AutostartState:
        """Writes and enables the service, and starts it unless another server is running."""
        self.check()
        manager, location, known = self._manager, self._location, self._file()
        file = known or manager.new_file(location.name, location.root)
        own_pid = manager.state(file).pid if known else 0
        servers = {each.pid: each.port for each in self._host.presence.processes() if each.port}
        if known and not workdir and "--dir" in (earlier := manager.services()[known].command):
            workdir = earlier[earlier.index("--dir") + 1]
        service = self._service(self._port(file, port, [*servers.values()]), workdir)
        before, content = file.read_bytes() if known else None, manager.render(file, service)
        write_atomically(file, content)
        try:
            manager.enable(file)
        except BaseException:
            if before is None:
                manager.remove(file, stops=False)
            else:
                write_atomically(file, before)
            raise
        notes = [f"{'Wrote' if content != before else 'Kept'} and enabled {file}."]
        if os.getpid() == own_pid:
            notes += ["This server is that service. A change applies when it next starts."]
        elif others := sorted(servers.keys() - {own_pid}):
            notes += [
                f"It is not started now, as process {others[0]} is serving {location.name}. To "
                f"hand over, stop that and run: {self._command}"
            ]
        else:
            if content != before or not own_pid:
                manager.restart(file)
            self._wait_for_start(file)
            notes += [f"It is serving {location.name} at http://127.0.0.1:{service.port}."]
        notes += [
            f"File primitives and commands act in {self._workdir(service, workdir)}.",
            manager.boot_advice(),
            f"Its log: {manager.log_command(file)}",
        ]
        return self.state().model_copy(update={"notes": notes, "warnings": self._warnings()})

    def remove(self) -> AutostartState:
        return remove_autostart(str(self._location.root))

    def _file(self) -> Path | None:
        services = self._manager.services()
        return next((f for f, each in services.items() if each.root == self._location.root), None)

    def _port(self, file: Path, given: int | None, served_on: list[int]) -> int:
        """The one that it has or is served on, or else the first that no other service has."""
        services = self._manager.services()
        taken = {each.port: each.root for other, each in services.items() if other != file}

        def is_free(port: int) -> bool:
            return port not in taken and (port in served_on or _can_listen(port))

        if chosen := given or (services[file].port if file in services else None):
            if not is_free(chosen):
                whose = f"that of {taken[chosen]}" if chosen in taken else "in use"
                raise Conflict(f"Port {chosen} is {whose}. Choose another with --port.")
            return chosen
        return next(filter(is_free, served_on), None) or next(filter(is_free, count(_FIRST_PORT)))

    def _service(self, port: int, workdir: str | None) -> Service:
        location = self._location
        # -P keeps the working directory, where objects write, off Python's path.
        command = [sys.executable, "-P", "-m", "prompt_objects", "serve", str(location.root)]
        command += ["--port", str(port)]
        folder, told = working_directory(location, workdir)
        if workdir:
            command += ["--dir", str(folder)]
        elif told:  # The manifest names none, and the default of `serve` would be the home folder.
            folder = files_folder(location)
        if not folder.is_dir():
            raise InvalidInput(
                f"The working directory {folder} is not a folder. Make it, or give --dir."
            )
        variables = {"PATH": _search_path(), "PROMPT_OBJECTS_HOME": str(Home().path)}
        for name in (*_PASSED_ON, *_PROXIES):
            if (value := os.environ.get(name)) and not _has_login(name):
                variables[name] = value
        if paths := variables.get("PYTHONPATH"):
            variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
        for text in (*command, str(folder), *variables.values()):
            if _UNWRITABLE.search(text):
                raise InvalidInput(
                    f"A service's file cannot hold {text[:200]!r}, which has a control character "
                    "or is not UTF-8. Rename it."
                )
        return Service(
            root=location.root, port=port, command=command, folder=folder, variables=variables
        )

    def _workdir(self, service: Service, given: str | None) -> str:
        is_default = not given and not self._host.manifest.workdir
        return f"{service.folder}{' (--dir names another)' * is_default}"

    def _wait_for_start(self, file: Path) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not (state := self._manager.state(file)).has_failed and time.monotonic() < deadline:
            if any(each.pid == state.pid and each.port for each in self._host.presence.processes()):
                return
            time.sleep(0.25)
        raise Unreachable(
            f"{file.name} is enabled, but its server has not started. It is tried again and again "
            f"until you add --remove. To see why: {self._manager.log_command(file)}"
        )

    def _warnings(self) -> list[str]:
        variables, found = self.shell_variables(), []
        if variables.unsaved:
            found.append(
                f"The service lacks this shell's {', '.join(variables.unsaved)}. To save what is "
                f"missing in a private file, run: {self._command} --save-keys"
            )
        if left_out := [*variables.passed_on, *filter(_has_login, _PROXIES)]:
            found.append(
                f"The service lacks {', '.join(left_out)}, as no secret goes into its file. "
                "docs/guides/background.md says how to give it variables."
            )
        return found


def remove_autostart(name_or_path: str) -> AutostartState:
    """Also for an environment that is no longer there."""
    manager, home = _manager(), Home()
    try:
        roots = {locate(name_or_path, home).root}
    except NotFound:
        path = real(os.path.expanduser(name_or_path))  # noqa: PTH111
        roots = {home.environments_folder / name_or_path, path, path / OBJECTS}
    services = manager.services()
    file = next((f for f, each in services.items() if each.root in roots), None)
    if not file:
        others = ", ".join(command_for(each.root) for each in services.values())
        hint = f" These do: {others}." * bool(others)
        return AutostartState(notes=[f"{name_or_path} does not start by itself.{hint}"])
    pid = 0
    with suppress(Unreachable):
        pid = manager.state(file).pid
    stops = pid not in (0, os.getpid())
    try:
        manager.remove(file, stops=pid != os.getpid())
    except Unreachable:  # The manager itself has been uninstalled.
        file.unlink(missing_ok=True)
    stopped = " Its server is stopped, and its unfinished runs are kept." * stops
    return AutostartState(running=pid == os.getpid(), notes=[f"Removed {file}.{stopped}"])


def check_autostart(home: Home) -> list[Verdict]:
    """For `doctor`: one for each service of this home folder."""
    manager = _manager()
    return [
        _verdict(manager, file, service)
        for file, service in manager.services().items()
        if service.variables.get("PROMPT_OBJECTS_HOME") == str(home.path)
    ]


def _verdict(manager: Manager, file: Path, service: Service) -> Verdict:
    again = f"prompt_objects autostart {command_for(service.root)}"
    if not service.root.is_dir():
        return "error", f"{service.root} was moved or deleted. Run: {again} --remove"
    for what, path in (("program", service.command[0]), ("working directory", service.folder)):
        if not os.access(path, os.X_OK):
            return "error", f"The {what} of {file.name}, {path}, is gone. Run: {again}"
    try:
        state = manager.state(file)
    except Unreachable as error:
        return "warning", f"{file.name} cannot be checked. {error}"
    if state.has_failed:
        return "error", f"{file.name} keeps failing. To see why: {manager.log_command(file)}"
    if not (state.is_enabled and state.pid):
        lack = "running" if state.is_enabled else "enabled"
        return "warning", f"{file.name} is not {lack}. Run: {again}"
    if Path(service.command[0]).parent != Path(sys.executable).parent:
        return "warning", f"{file.name} runs {service.command[0]}. For this one, run: {again}"
    return "ok", f"{file.name} is running on port {service.port}. {manager.boot_advice()}"


def _can_listen(port: int) -> bool:
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def _has_login(name: str) -> bool:
    return name in _PROXIES and "@" in os.environ.get(name, "")


def _search_path() -> str:
    """This shell's, less what is relative, which would find programs that an object wrote."""
    return os.pathsep.join(dict.fromkeys(filter(os.path.isabs, os.get_exec_path())))
