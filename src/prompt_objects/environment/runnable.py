"""The files that one of our processes would run, or that tell it what to run.

File primitives can read them, and never write, move or delete them.
"""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from prompt_objects.core.definitions import Manifest
from prompt_objects.core.errors import InvalidInput
from prompt_objects.environment import imports
from prompt_objects.environment.closed import ClosedPaths, folded, ways_to
from prompt_objects.environment.files import read_text
from prompt_objects.environment.formats.manifest import parse_manifest
from prompt_objects.environment.git_settings import files_that_steer_git
from prompt_objects.environment.known import real
from prompt_objects.environment.layout import CODE_FOLDERS, MANIFEST, SCRIPTS, files_in

_OUR_PACKAGE = real(Path(__file__).parents[1])
_OUR_PROGRAMS = ("git", "bash", "sh")
_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh", ".php", ".pl", ".jar")


class RunnablePaths:
    """As the files are now. Each kind is looked for only when a path could be of it."""

    def __init__(self, closed: ClosedPaths, manifest: Manifest, workdir: Path) -> None:
        self._runs, self._own, self._workdir = closed.runs, closed.location.root, workdir
        self._manifest = manifest

    def why(self, path: Path) -> str | None:
        """What would run a file. None if nothing would."""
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
        paths = (*self._of_python, *self._of_programs, *self._of_git)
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
            scripts = [*words[:2], *(each for each in words if each.endswith(_SCRIPT_SUFFIXES))]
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
        on_path = [self._workdir / f / n for f in os.get_exec_path() for n in names if "/" not in n]
        return self._closed([*self._server_scripts, *on_path])

    @cached_property
    def _of_git(self) -> tuple[str, ...]:
        """These matter only if a command can start git with nobody asked."""
        allows_commands = any(each.allow for each in self._manifests.values())
        return self._closed(files_that_steer_git(self._workdir) if allows_commands else [])

    def _steers_git(self, path: Path) -> bool:
        """Git takes any folder with a HEAD for a repository, and runs what its config names."""
        inside = (each for each in path.parents if each.is_relative_to(self._workdir))
        is_in_repository = any(os.path.isfile(each / "HEAD") for each in inside)  # noqa: PTH113
        is_head = path.name.upper() == "HEAD"
        return is_head or is_in_repository or folded(path).startswith(self._of_git)

    def _is_imported(self, path: Path) -> bool:
        scripts = [run.root / SCRIPTS for run in self._runs if not run.plain]
        if imports.module_name(path) and any(map(path.is_relative_to, scripts)):
            return True
        for relative in (path.relative_to(f) for f in self._projects if f in path.parents):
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
        programs += (file for folder in code for file in files_in(folder, ".py"))
        return imports.imported_by_programs(programs, self._projects) | {
            p.stem for p in self._started
        }
