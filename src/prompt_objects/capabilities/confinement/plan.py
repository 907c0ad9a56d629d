"""Working out the rules for one command, from the files as they are now."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_objects.capabilities.confinement import toolchain
from prompt_objects.capabilities.confinement.protected import (
    closed_files,
    is_scratch_repository,
    search,
    worktree_named_in,
)
from prompt_objects.capabilities.confinement.rules import Access, Rules, Unconfinable
from prompt_objects.core.definitions import Manifest
from prompt_objects.environment.closed import ClosedPaths, EnvironmentFiles
from prompt_objects.environment.git_settings import run_git
from prompt_objects.environment.known import real
from prompt_objects.environment.layout import CODE_FOLDERS, OBJECTS, SKILLS, STATE
from prompt_objects.environment.runnable import RunnablePaths

_MOST_RULES = 1500
_OTHER_FOLDER = "Set `workdir` to a folder of the project's own, or start in one."


class Plan:
    """Raises `Unconfinable` if the working directory is one that no rules can make safe."""

    def __init__(
        self,
        workdir: Path,
        manifest: Manifest,
        closed: ClosedPaths,
        runnable: RunnablePaths,
        command: str,
        background: bool,
    ) -> None:
        self.workdir, self._closed, self._runnable = workdir, closed, runnable
        self.writable = [workdir, *self._repository_of_worktree()]
        written = self._opened(manifest.command_paths.write)
        self.writable += sorted(written.paths)
        opened = self._opened(manifest.command_paths.read)
        self._check_writable()
        self.found = search(dict.fromkeys([*self.writable, *opened.paths]))
        self._leave_scratch_repositories()
        known = {each.root: each for each in (*runnable.environments, closed.own)}
        others = (root for root in self.found.environments if root not in known)
        self.environments = [*known.values(), *(EnvironmentFiles(e, plain=False) for e in others)]
        self._in_place = [each for each in self.environments if each.root in self.writable]
        if background and self._in_place:
            raise Unconfinable(
                f"{self._in_place[0].root} is an environment's own folder, whose journal cannot be "
                f"kept from a process that outlives the run. {_OTHER_FOLDER}"
            )
        readable = toolchain.toolchain(command, tuple(self.writable)).union(opened)
        self.links = readable.links | written.links | toolchain.system().links
        self.nested_git_paths = [*self._nested_git_paths()]
        self.runs_later = [path for folder in self.writable for path in runnable.places(folder)]
        self.runs_later += self.nested_git_paths
        self.closed = [
            *closed.in_home,
            *(path for each in self.environments for path in closed_files(each, self.writable)),
        ]
        self.rules = self._rules(readable.paths)
        if len(self.rules) > _MOST_RULES:
            raise Unconfinable(f"{workdir} holds too many closed files. Use a smaller folder.")

    @property
    def placeholders(self) -> list[Path]:
        """What is put in these folders is loaded at once, so each must exist to be covered."""
        names = (*CODE_FOLDERS, OBJECTS, SKILLS, STATE)
        return [each.root / name for each in self._in_place for name in names]

    def _rules(self, readable: Iterable[Path]) -> Rules:
        rules = Rules()
        rules.open(toolchain.system().paths, "read")
        rules.restrict(toolchain.user_home(), "hide")
        rules.open(readable, "read")
        rules.open(self.writable, "write")
        restrictions = sorted(self._restrictions(), key=lambda each: each[0].parts)
        placeholders = self.placeholders
        for path, access, pinned in restrictions:
            if os.path.islink(path):  # noqa: PTH114
                self._check_link(path, rules)
            elif path not in self.writable and (os.path.lexists(path) or path in placeholders):
                rules.restrict(path, access, pinned=pinned)
        return rules

    def _restrictions(self) -> Iterator[tuple[Path, Access, bool]]:
        for path in (*self.closed, *toolchain.system_secrets()):
            yield path, "hide", True
        for path in (*self.found.unsafe, *_bound_sockets()):
            yield path, "hide", False
        for path in self.found.keys:
            target = real(path)
            if not self.workdir.is_relative_to(target):
                is_venv = os.path.exists(target / "pyvenv.cfg")  # noqa: PTH110
                yield target, "read" if is_venv else "hide", target != path
        roots = (each.root for each in self.environments)
        for path in (*roots, *self.runs_later, *self._other_worktrees()):
            yield path, "read", True
        for path in self.found.steering:
            yield real(path), "read", True

    def _check_link(self, link: Path, rules: Rules) -> None:
        """No mount can hold a link in place. The cleanup puts one back, but not at once."""
        is_loaded = any(link in each.places for each in self.environments)
        if is_loaded and rules.access(link.parent) == "write":
            raise Unconfinable(
                f"An environment loads files through the link {link}, which a command could "
                "replace. Put the files themselves there, or use another `workdir`."
            )

    def _check_writable(self) -> None:
        for folder in self.writable:
            if toolchain.user_home().is_relative_to(folder):
                raise Unconfinable(
                    f"{folder} holds all of your home folder, with its keys and start-up files. "
                    f"{_OTHER_FOLDER}"
                )
            if self._holds_definitions(folder):
                raise Unconfinable(
                    f"A new file in {folder} would be part of an environment. {_OTHER_FOLDER}"
                )

    def _holds_definitions(self, folder: Path) -> bool:
        return any(
            self._closed.owner_of(file) or any(e.holds(file) for e in self._runnable.environments)
            for file in (folder / "new.md", folder / "new.yml")
        )

    def _opened(self, written: tuple[str, ...]) -> toolchain.Reached:
        root = self._closed.location.root
        paths = (toolchain.listed_path(root, each) for each in written)
        is_closed = self._closed.owner_of
        return toolchain.reached(
            (each for each in paths if not is_closed(real(each))), self.writable
        )

    def _repository_of_worktree(self) -> list[Path]:
        """A worktree or a submodule commits to a folder elsewhere, which its .git file names."""
        if not (self.workdir / ".git").is_file():
            return []
        common = run_git(self.workdir, "rev-parse", "--git-common-dir").removesuffix("\n")
        return [real(self.workdir / common)] if common else []

    def _nested_git_paths(self) -> Iterator[Path]:
        """What the settings of other repositories here name, such as a folder of hooks."""
        gits = (each.parent if each.name == "config" else each for each in self.found.steering)
        for repository in {each.parent for each in gits if each.name == ".git"} - {self.workdir}:
            for path in self._runnable.git_paths(repository):
                if any(map(path.is_relative_to, self.writable)):
                    yield path

    def _other_worktrees(self) -> Iterator[Path]:
        """What git keeps of those that a command cannot see, and so would prune."""
        for gitdir in (each for each in self.found.steering if each.name == "gitdir"):
            tree = worktree_named_in(gitdir)
            if os.path.exists(tree) and not any(map(tree.is_relative_to, self.writable)):  # noqa: PTH110
                yield gitdir.parent

    def _leave_scratch_repositories(self) -> None:
        """With mounts in them they could not be moved or deleted, so the cleanup checks them."""
        folders = {each.parent for each in self.found.steering} - {*self.writable}
        nested = (each for each in folders if each.parent not in self.writable)
        scratch = {*filter(is_scratch_repository, nested)}
        self.found.steering = [each for each in self.found.steering if each.parent not in scratch]


def _bound_sockets() -> Iterator[Path]:
    """A socket can be used through a read-only mount, so those in unsearched folders are hidden."""
    with suppress(OSError):
        for line in Path("/proc/net/unix").read_bytes().splitlines():
            if (path := line.split(None, 7)[-1]).startswith(b"/"):
                yield real(os.fsdecode(path))
