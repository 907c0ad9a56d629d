"""The sandbox of one command: planned before anyone is asked, entered, and cleaned up after."""

import secrets
import shutil
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from prompt_objects.capabilities.confinement import bubblewrap, seatbelt, toolchain
from prompt_objects.capabilities.confinement.cleanup import Cleanup
from prompt_objects.capabilities.confinement.git_view import prepare_git
from prompt_objects.capabilities.confinement.plan import Plan
from prompt_objects.capabilities.confinement.rules import Rules
from prompt_objects.core.definitions import Manifest
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import Location

_ON_MACOS = sys.platform == "darwin"
# Not /tmp itself, where the way to the working directory may have a name that a tool wants.
_TMPDIR = "private-tmp"
_KEEP_TEMPORARY_SECONDS = 7 * 86400


def check_available() -> str:
    """The name of this system's sandbox. Raises `Unconfinable` if it cannot start."""
    (seatbelt if _ON_MACOS else bubblewrap).program()
    return "Seatbelt" if _ON_MACOS else "bubblewrap"


@dataclass(frozen=True)
class Launch:
    """How to start a command in its sandbox. `prefix` goes before the program."""

    prefix: list[str]
    variables: dict[str, str]
    rules: Rules
    cleanup: Cleanup


@dataclass(frozen=True)
class Sandbox:
    """`temporary` lasts from one command to the next."""

    plan: Plan
    location: Location
    home: Home
    manifest: Manifest
    temporary: Path

    def launch(self, given: Mapping[str, str], mark: str, seconds: float | None) -> Launch:
        """Of the `given` variables, `mark` is passed on. No `seconds` means in the background."""
        plan, folder = self.plan, self.location.state / "sandboxes" / secrets.token_hex(8)
        folder.mkdir(parents=True)
        self._prepare_temporary()
        cleanup = Cleanup.begin(folder, self.location, self.home, plan, seconds)
        try:
            rules = plan.rules
            # Where the real /tmp is in view, the temporary folder keeps its own path.
            in_place = _ON_MACOS or rules.access(bubblewrap.TEMPORARY) != "hide"
            inside = (self.temporary if in_place else bubblewrap.TEMPORARY) / _TMPDIR
            variables = toolchain.variables(given, (mark, *self.manifest.pass_env), inside)
            variables |= prepare_git(plan.workdir, rules, cleanup.shared, inside)
            visible = Rules({**rules, cleanup.shared: "read"})
            if in_place:
                visible[self.temporary] = "write"
            if _ON_MACOS:
                prefix = seatbelt.command_line(visible)
            else:
                prefix = bubblewrap.command_line(
                    visible, plan.links, plan.workdir, self.temporary, folder, dies=bool(seconds)
                )
        except BaseException:
            cleanup.finish(self.manifest)
            raise
        return Launch(prefix, variables, rules, cleanup)

    def _prepare_temporary(self) -> None:
        self.temporary.mkdir(parents=True, exist_ok=True)
        self.temporary.chmod(0o700)
        self.temporary.touch()
        with suppress(FileExistsError):
            (self.temporary / _TMPDIR).mkdir()
        for other in self.temporary.parent.iterdir():
            with suppress(OSError):
                if other.stat().st_mtime < time.time() - _KEEP_TEMPORARY_SECONDS:
                    shutil.rmtree(other)
