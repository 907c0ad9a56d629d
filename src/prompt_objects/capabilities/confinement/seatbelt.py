"""The sandbox on macOS. It has never been run there."""

import subprocess
from functools import cache

from prompt_objects.capabilities.confinement.rules import Rules, Unconfinable

_PROGRAM = "/usr/bin/sandbox-exec"
# Of the rules that match, the last one holds. Other sysctls give the variables of any process.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "sysctl.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.hostname") (sysctl-name "kern.version")
  (sysctl-name "kern.ngroups") (sysctl-name "kern.usrstack64") (sysctl-name "kern.secure_kernel")
  (sysctl-name "kern.boottime") (sysctl-name "kern.sysv.semmns") (sysctl-name "vm.loadavg"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.bsd.dirhelper"))
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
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


def command_line(rules: Rules) -> list[str]:
    """Paths are parameters, so that no name can end a string of the profile."""
    profile, parameters = [_BASE], []
    for number, (path, access) in enumerate(rules.in_order()):
        parameters += ["-D", f"P{number}={path}"]
        profile.append(_ALLOWED[access].format(f'(subpath (param "P{number}"))'))
        if access == "write":  # As with a mount, the folder itself stays where it is.
            profile.append(f'(deny file-write-unlink (literal (param "P{number}")))')
    return [_PROGRAM, "-p", "\n".join(profile), *parameters]
