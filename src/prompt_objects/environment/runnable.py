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
from prompt_objects.environment.git_settings import git_settings
from prompt_objects.environment.home import Home
from prompt_objects.environment.known import KnownRun, known_folder, known_runs, real
from prompt_objects.environment.layout import CODE_FOLDERS, MANIFEST, SCRIPTS, files_in
from prompt_objects.environment.location import Location

_OUR_PACKAGE = real(Path(__file__).parents[1])
# Looking for links means a walk through each other environment, which may be large.
_RESCAN_SECONDS = 10
_OUR_PROGRAMS = ("git", "bash", "sh", "bwrap")
_MODULES = (".py", ".pyc", ".so")
_METADATA = (".dist-info", ".egg-info")
_STEERS_GIT = "git would take commands from it"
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
        others = (run for run in self._runs if run.root in roots)
        self.environments = {_files_of(run.root, run.plain, period) for run in others}
        self._is_in_repository = cache(self._has_head_above)
        self._git_above = cache(self._git_paths_of_nested_above)
        self._module_folders = cache(self._within_projects)

    def why(self, path: Path) -> str | None:
        """What would load or run a file. None if nothing would."""
        if root := next((each.root for each in self.environments if each.holds(path)), None):
            forget = f"if that is no longer used, a person can delete {known_folder(self._home)}"
            return f"the environment at {root} would load it ({forget})"
        spelling = folded(path)
        if path.suffix.lower() in _MODULES and spelling.startswith(self._scripts):
            return "`prompt_objects script` would run it"
        for why, paths in self._closed_to_writing.items():
            if spelling.startswith(paths):
                return why
        if self._is_part_of_repository(path) or spelling.startswith(self._git_above(path.parent)):
            return _STEERS_GIT
        if self._is_imported(path):
            return "the program that runs Prompt Objects would import it"
        return None

    def are_any_in(self, folder: Path) -> bool:
        """Whether a folder holds such a file, or is where one would be looked for."""
        paths = [path for each in self._closed_to_writing.values() for path in each]
        paths += (path for each in self.environments for path in each.paths)
        return any(each.startswith(folded(folder)) for each in paths)

    def places(self, folder: Path) -> list[Path]:
        """Such files and folders in a folder, for what cannot ask about each path that it writes.

        Environments and git's repositories are left to the caller, as a search must find them.
        """
        found = [*self._python_paths, *self._program_paths, *self._git_paths, *self._on_path]
        for scripts in (each for each in self._script_folders if each.is_relative_to(folder)):
            found += (each for each in scripts.rglob("*") if each.suffix.lower() in _MODULES)
        for project in (each for each in self._projects if each.is_relative_to(folder)):
            entries = [*files_in(project, ""), *files_in(project / "__pycache__", "")]
            found += ways_to(filter(self._is_imported_entry, entries))
        return [each for each in found if each != folder and each.is_relative_to(folder)]

    def git_paths(self, repository: Path) -> list[Path]:
        """These matter only if a command can start git with nobody asked."""
        if any(each.allow or each.commands == "sandbox" for each in self._manifests.values()):
            paths = self._closed(git_settings(repository).files)
            return [each for each in paths if not repository.is_relative_to(each)]
        return []

    def _is_imported_entry(self, entry: Path) -> bool:
        """A folder with no `__init__` hides no library, so it counts only if a program names it."""
        if not entry.is_dir() or entry.name.lower().endswith(_METADATA):
            return self._is_imported(entry)
        if any(entry.glob("__init__.*")):
            return self._is_imported(entry / "__init__.py")
        return entry.name in self._imported_by_programs

    def _closed(self, paths: list[Path]) -> list[Path]:
        """A folder that holds the whole working directory stays open, or nothing could be done."""
        return [each for each in ways_to(paths) if not self._workdir.is_relative_to(each)]

    @cached_property
    def _closed_to_writing(self) -> dict[str, tuple[str, ...]]:
        kinds = {
            "it is part of the Python that runs Prompt Objects": self._python_paths,
            "it is a program that an environment starts": self._program_paths,
            _STEERS_GIT: self._git_paths,
        }
        return {why: tuple(map(folded, paths)) for why, paths in kinds.items()}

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
    def _python_paths(self) -> list[Path]:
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
    def _program_paths(self) -> list[Path]:
        """What is started by its name could be replaced in any folder of the PATH."""
        names = {*_OUR_PROGRAMS, *(words[1] for _, words in self._command_lines())}
        for grant in self._manifest.allow:
            names.update(grant.removesuffix(")").partition("(")[2].split()[:1])
        on_path = [folder / name for folder in self._on_path for name in names if "/" not in name]
        return self._closed([*self._server_scripts, *on_path])

    @cached_property
    def _on_path(self) -> list[Path]:
        folders = (real(self._workdir / each) for each in os.get_exec_path())
        return [each for each in folders if each.is_relative_to(self._workdir)]

    @cached_property
    def _git_paths(self) -> list[Path]:
        return self.git_paths(self._workdir)

    def _git_paths_of_nested_above(self, folder: Path) -> tuple[str, ...]:
        if folder == self._workdir or not folder.is_relative_to(self._workdir):
            return ()
        own = self.git_paths(folder) if os.path.lexists(folder / ".git") else []
        return (*map(folded, own), *self._git_above(folder.parent))

    def _is_part_of_repository(self, path: Path) -> bool:
        """Git takes any folder with a HEAD for a repository, and runs what its config names."""
        is_head = (path.name.upper() if sys.platform == "darwin" else path.name) == "HEAD"
        return is_head or self._is_in_repository(path.parent)

    def _has_head_above(self, folder: Path) -> bool:
        if folder == folder.parent or not folder.is_relative_to(self._workdir):
            return False
        return os.path.isfile(folder / "HEAD") or self._is_in_repository(folder.parent)  # noqa: PTH113

    @cached_property
    def _script_folders(self) -> set[Path]:
        return {run.root / SCRIPTS for run in self._runs if not run.plain}

    @cached_property
    def _scripts(self) -> tuple[str, ...]:
        return tuple(map(folded, self._script_folders))

    def _within_projects(self, folder: Path) -> list[Path]:
        return [folder.relative_to(each) for each in self._projects if folder.is_relative_to(each)]

    def _is_imported(self, path: Path) -> bool:
        for relative in (each / path.name for each in self._module_folders(path.parent)):
            # A package's metadata names plug-ins, which libraries load unasked.
            if relative.parts[0].lower().endswith(_METADATA):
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
