"""The files that one of our processes would run, or that tell it what to run.

File primitives can read them, and never write, move or delete them.
"""

import os
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

from prompt_objects.core.definitions import Manifest
from prompt_objects.core.errors import InvalidInput
from prompt_objects.environment import imports
from prompt_objects.environment.closed import EnvironmentFiles, folded, ways_to
from prompt_objects.environment.files import read_text
from prompt_objects.environment.formats.manifest import parse_manifest
from prompt_objects.environment.git_settings import files_that_steer_git
from prompt_objects.environment.home import Home
from prompt_objects.environment.known import KnownRun, known_folder, known_runs, real
from prompt_objects.environment.layout import CODE_FOLDERS, MANIFEST, SCRIPTS, files_in
from prompt_objects.environment.location import Location

_OUR_PACKAGE = real(Path(__file__).parents[1])
# Looking for links means a walk through each other environment, which may be large.
_RESCAN_SECONDS = 10
_OUR_PROGRAMS = ("git", "bash", "sh")
_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh", ".php", ".pl", ".jar")


@lru_cache(maxsize=256)
def _files_of(root: Path, plain: bool, _period: int) -> EnvironmentFiles:
    return EnvironmentFiles(root, plain)


class RunnablePaths:
    """As the files are now. Each kind is looked for only when a path could be of it."""

    def __init__(self, location: Location, home: Home, manifest: Manifest, workdir: Path) -> None:
        self._runs = [KnownRun.of_this_process(location), *known_runs(home)]
        self._own, self._home, self._manifest, self._workdir = (
            location.root,
            home,
            manifest,
            workdir,
        )
        roots = {run.root for run in self._runs if os.path.exists(run.root)} - {self._own}  # noqa: PTH110
        period = int(time.monotonic() / _RESCAN_SECONDS)
        self._others = {_files_of(r.root, r.plain, period) for r in self._runs if r.root in roots}
        self._is_in_repository = cache(self._has_head_above)
        self._module_folders = cache(self._within_projects)

    def why(self, path: Path) -> str | None:
        """What would load or run a file. None if nothing would."""
        if root := next((each.root for each in self._others if each.holds(path)), None):
            forget = f"if that is no longer used, a person can delete {known_folder(self._home)}"
            return f"the environment at {root} would load it ({forget})"
        if path.suffix.lower() in (".py", ".pyc", ".so") and folded(path).startswith(self._scripts):
            return "`prompt_objects script` would run it"
        if folded(path).startswith(self._of_python):
            return "it is part of the Python that runs Prompt Objects"
        if folded(path).startswith(self._of_programs):
            return "it is a program that an environment starts"
        if self._steers_git(path):
            return "git would take commands from it"
        if self._is_imported(path):
            return "the program that runs Prompt Objects would import it"
        return None

    def are_any_in(self, folder: Path) -> bool:
        """Whether a folder holds such a file, or is where one would be looked for."""
        paths = [*self._of_python, *self._of_programs, *self._of_git]
        paths += (path for each in self._others for path in each.paths)
        return any(each.startswith(folded(folder)) for each in paths)

    def _closed(self, paths: list[Path]) -> tuple[str, ...]:
        """A folder that holds the whole working directory stays open, or nothing could be done."""
        return tuple(
            folded(each) for each in ways_to(paths) if not self._workdir.is_relative_to(each)
        )

    @cached_property
    def _import_path(self) -> list[Path]:
        """A server's script has its own folder on its path."""
        folders = [folder for run in self._runs for folder in run.import_path]
        folders += [real(each).parent for each in self._server_scripts if each.suffix == ".py"]
        return list(dict.fromkeys(folders))

    @cached_property
    def _libraries(self) -> tuple[Path, ...]:
        return (_OUR_PACKAGE, *filter(imports.is_library, self._import_path))

    @cached_property
    def _projects(self) -> list[Path]:
        return [each for each in self._import_path if each not in self._libraries]

    @cached_property
    def _of_python(self) -> tuple[str, ...]:
        prefixes = {run.prefix for run in self._runs}
        return self._closed([*self._libraries, *prefixes, *self._started])

    @cached_property
    def _started(self) -> list[Path]:
        return [program for run in self._runs for program in run.programs]

    @cached_property
    def _manifests(self) -> dict[Path, Manifest]:
        found = {self._own: self._manifest}
        for root in {run.root for run in self._runs} - {self._own}:
            with suppress(InvalidInput):
                found[root] = parse_manifest(read_text(root / MANIFEST))[0]
        return found

    def _command_lines(self) -> Iterator[tuple[Path, list[str]]]:
        """Of each local MCP server, with the folder that it starts in."""
        for root, manifest in self._manifests.items():
            for server in (each for each in manifest.mcp_servers.values() if each.command):
                with suppress(ValueError):
                    words = [server.command, *shlex.split(server.command), *server.args]
                    yield root / os.path.expanduser(server.cwd), words  # noqa: PTH111

    @cached_property
    def _server_scripts(self) -> list[Path]:
        found = []
        for folder, words in self._command_lines():
            scripts = [
                *filter(None, words[:2]),
                *(each for each in words if each.endswith(_SCRIPT_SUFFIXES)),
            ]
            for flag, module in pairwise(words):
                top = module.partition(".")[0]
                scripts += [top, f"{top}.py"] if flag == "-m" else []
            found += [Path(os.path.abspath(folder / each)) for each in scripts]  # noqa: PTH100
        return found

    @cached_property
    def _of_programs(self) -> tuple[str, ...]:
        """What is started by its name could be replaced in any folder of the PATH."""
        names = {*_OUR_PROGRAMS, *(words[1] for _, words in self._command_lines())}
        for grant in self._manifest.allow:
            names.update(grant.removesuffix(")").partition("(")[2].split()[:1])
        folders = (real(self._workdir / each) for each in os.get_exec_path())
        within = [each for each in folders if each.is_relative_to(self._workdir)]
        on_path = [folder / name for folder in within for name in names if "/" not in name]
        return self._closed([*self._server_scripts, *on_path])

    @cached_property
    def _of_git(self) -> tuple[str, ...]:
        """These matter only if a command can start git with nobody asked."""
        allows_commands = any(each.allow for each in self._manifests.values())
        return self._closed(files_that_steer_git(self._workdir) if allows_commands else [])

    def _steers_git(self, path: Path) -> bool:
        """Git takes any folder with a HEAD for a repository, and runs what its config names."""
        is_head = (path.name.upper() if sys.platform == "darwin" else path.name) == "HEAD"
        return (
            is_head or self._is_in_repository(path.parent) or folded(path).startswith(self._of_git)
        )

    def _has_head_above(self, folder: Path) -> bool:
        if folder == folder.parent or not folder.is_relative_to(self._workdir):
            return False
        return os.path.isfile(folder / "HEAD") or self._is_in_repository(folder.parent)  # noqa: PTH113

    @cached_property
    def _scripts(self) -> tuple[str, ...]:
        return tuple(folded(run.root / SCRIPTS) for run in self._runs if not run.plain)

    def _within_projects(self, folder: Path) -> list[Path]:
        return [folder.relative_to(each) for each in self._projects if folder.is_relative_to(each)]

    def _is_imported(self, path: Path) -> bool:
        for relative in (each / path.name for each in self._module_folders(path.parent)):
            # A package's metadata names plug-ins, which libraries load unasked.
            if relative.parts[0].lower().endswith((".dist-info", ".egg-info")):
                return True
            module = imports.module_name(relative)
            for name in {module, module.lower()} - {""}:
                top = name.partition(".")[0]
                if top in sys.modules or top in self._imported_by_programs:
                    return True
                if top.isidentifier() and imports.imported_by_libraries(name, self._libraries):
                    return True
        return False

    @cached_property
    def _imported_by_programs(self) -> set[str]:
        code = {run.root / folder for run in self._runs for folder in CODE_FOLDERS}
        programs = [*self._started, *self._server_scripts]
        programs += (file for package in self._server_scripts for file in package.glob("**/*.py"))
        programs += (file for folder in code for file in files_in(folder, ".py"))
        return imports.imported_by_programs(programs, self._projects) | {
            p.stem for p in self._started
        }
