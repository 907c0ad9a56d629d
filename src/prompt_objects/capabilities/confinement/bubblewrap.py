"""The sandbox on Linux."""

import os
import platform
import shutil
import socket
import struct
import subprocess
from collections.abc import Iterable, Iterator
from errno import EAFNOSUPPORT, ENOSYS
from functools import cache
from pathlib import Path

from prompt_objects.capabilities.confinement.rules import Rules, Unconfinable

TEMPORARY = Path("/tmp")
LEFT_JOBS = b"\0left jobs\0"
REPORT_JOBS = r'"$@"; status=$?; kill -0 -1 2>/dev/null && printf "\0left jobs\0"; exit $status'
"""Jobs in the background end with the sandbox, so only from inside can they be seen."""
# There is no --new-session, as every command starts in a session that has no terminal.
_ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL")
# By machine: its number in an audit record, and those of socket, add_key, request_key and keyctl.
_SYSTEM_CALLS = {
    "x86_64": (0xC000003E, 41, 248, 249, 250),
    "aarch64": (0xC00000B7, 198, 217, 218, 219),
}
_IO_URING_SETUP, _FIRST_X32_CALL = 425, 0x40000000


def program() -> tuple[str, ...]:
    """Raises `Unconfinable` unless it can make a sandbox here."""
    if not (found := shutil.which("bwrap")):
        raise Unconfinable(
            "bubblewrap is not installed. Install it, as with `sudo apt install bubblewrap`."
        )
    return _tried(found)


@cache
def _tried(bwrap: str) -> tuple[str, ...]:
    # Versions before 0.8 lack this flag. It only keeps more of the kernel out of reach.
    usage = subprocess.run([bwrap, "--help"], capture_output=True).stdout
    line = (bwrap, *_ISOLATION, *["--disable-userns"] * (b"--disable-userns" in usage))
    trial = [*line, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"]
    done = subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if done.returncode:
        raise Unconfinable(
            f"bubblewrap cannot start ({' '.join(done.stderr.split())[:200]}). It needs user "
            "namespaces. On Ubuntu, load the AppArmor profile bwrap-userns-restrict; in Docker, "
            "start the container with --security-opt seccomp=unconfined, apparmor=unconfined and "
            "systempaths=unconfined."
        )
    return line


def command_line(
    rules: Rules, links: Iterable[Path], workdir: Path, temporary: Path, folder: Path, dies: bool
) -> list[str]:
    """`links` lead to paths in the rules, and programs may name them. With `dies`, the sandbox
    ends with its command, and with the process that starts it.
    """
    links = [each for each in links if each.is_symlink() and rules.access(each) == "hide"]
    line, rules = [*program(), *["--die-with-parent"] * dies], Rules(rules)
    has_own_temporary = rules.access(TEMPORARY) == "hide"
    line += ["--ro-bind", "/", "/"] if rules.pop(Path("/"), None) else []
    line += ["--proc", "/proc", "--dev", "/dev"]
    if has_own_temporary:
        line += ["--bind", str(temporary), str(TEMPORARY)]
        for path in _in_temporary([*rules, *links], temporary):
            rules.setdefault(path, "hide")
    # Root could otherwise change the kernel's settings, even with no capabilities.
    sealed = ["/proc", "/"]
    for path, access in rules.in_order():
        if not os.path.lexists(path):  # It has gone since, and a mount would make it again.
            continue
        if access != "hide":
            line += ["--bind" if access == "write" else "--ro-bind", str(path), str(path)]
        elif os.path.isdir(path):  # noqa: PTH112
            line += ["--tmpfs", str(path)]
            sealed.append(str(path))
        else:
            line += ["--ro-bind", os.devnull, str(path)]
    for link in sorted(links):
        line += ["--symlink", str(link.readlink()), str(link)]
    line += [word for each in sealed for word in ("--remount-ro", each)]
    if instructions := _seccomp_filter():
        (file := folder / "seccomp").write_bytes(instructions)
        line = ["/bin/sh", "-c", 'exec "$@" 9<"$0"', str(file), *line, "--seccomp", "9"]
    return [*line, "--chdir", str(workdir), *["/bin/sh", "-c", REPORT_JOBS, "sh"] * dies]


def _in_temporary(paths: list[Path], temporary: Path) -> Iterator[Path]:
    """The folders in /tmp that lead to these. If writable, they would seem to be the real ones."""
    inside = (each for each in paths if each.is_relative_to(TEMPORARY) and each != TEMPORARY)
    for name in {each.parts[2] for each in inside}:
        if (planted := temporary / name).is_symlink() or planted.is_file():
            planted.unlink()
        if (TEMPORARY / name).is_dir() and not (TEMPORARY / name).is_symlink():
            yield TEMPORARY / name


@cache
def _seccomp_filter() -> bytes:
    """Refuses what namespaces leave shared: the keyring, and sockets such as those to the host of
    a virtual machine, which io_uring could also open.
    """
    if platform.machine() not in _SYSTEM_CALLS:
        return b""
    machine, socket_call, *keyring = _SYSTEM_CALLS[platform.machine()]
    load, if_equal, if_at_least, give = 0x20, 0x15, 0x35, 0x06
    allow, fail = (give, 0, 0, 0x7FFF0000), 0x00050000
    absent = (give, 0, 0, fail | ENOSYS)
    steps = [(load, 0, 0, 4), (if_equal, 1, 0, machine), absent]
    steps += [(load, 0, 0, 0), (if_at_least, 0, 1, _FIRST_X32_CALL), absent]
    for call in (*keyring, _IO_URING_SETUP):
        steps += [(if_equal, 0, 1, call), absent]
    steps += [(if_equal, 1, 0, socket_call), allow, (load, 0, 0, 16)]
    for family in ("AF_UNIX", "AF_INET", "AF_INET6", "AF_NETLINK"):
        steps += [(if_equal, 0, 1, getattr(socket, family)), allow]
    steps.append((give, 0, 0, fail | EAFNOSUPPORT))
    return b"".join(struct.pack("HBBI", *each) for each in steps)
