"""The sandbox on macOS. It has never been run there."""

import subprocess
from functools import cache
from pathlib import Path

from prompt_objects.capabilities.confinement.rules import Rules, Unconfinable

_PROGRAM = "/usr/bin/sandbox-exec"
# Of the rules that match, the last one holds.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* (literal "/") (subpath "/dev/fd") (regex #"^/dev/(null|zero|u?random)$"))
(allow file-write-data (subpath "/dev/fd") (literal "/dev/null"))
"""
_ALLOWED = {
    "write": "(allow file-read-data file-read-xattr file-map-executable file-write* {0})",
    "read": "(allow file-read-data file-read-xattr file-map-executable {0})(deny file-write* {0})",
    "hide": "(deny file-read-data file-read-xattr file-map-executable file-write* {0})",
}


@cache
def program() -> tuple[str, ...]:
    """Raises `Unconfinable` unless it can make a sandbox here."""
    trial = [_PROGRAM, "-p", f"{_BASE}(allow file-read* file-map-executable)", "/usr/bin/true"]
    try:
        subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise Unconfinable(
            "sandbox-exec cannot start, as happens inside another sandbox. Start Prompt Objects "
            "from a plain terminal."
        ) from None
    return (_PROGRAM,)


def command_line(rules: Rules, temporary: Path) -> list[str]:
    """Paths are parameters, so that no name can end a string of the profile."""
    profile, parameters = [_BASE], []
    for number, (path, access) in enumerate(Rules({**rules, temporary: "write"}).in_order()):
        parameters += ["-D", f"P{number}={path}"]
        profile.append(_ALLOWED[access].format(f'(subpath (param "P{number}"))'))
        if access == "write":  # As with a mount, the folder itself stays where it is.
            profile.append(f'(deny file-write-unlink (literal (param "P{number}")))')
    return [_PROGRAM, "-p", "\n".join(profile), *parameters]
