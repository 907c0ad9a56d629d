"""Whether a running Python would import a file, if it were written to a folder on its path.

`python app.py` puts app.py's folder first on the path. A file there can stand in for any library
that is imported later, or be one that a library merely tries to import.
"""

import ast
import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import PathFinder
from pathlib import Path

_LIBRARY_FOLDERS = ("site-packages", "dist-packages", "lib-dynload")
_NEVER_IMPORTED = {"test", "tests", "idle_test", "__pycache__", *_LIBRARY_FOLDERS}
_DYNAMIC_IMPORTS = ("import_module", "__import__", "find_spec")
# Each begins with a fixed word, which makes the search many times quicker.
_SEEMING = [
    re.compile(each)
    for each in (
        rb"import(?:_module\(.|__\(.| )(\w+)",
        rb"from (\w+)[\w.]* import",
        rb"find_spec\(.(\w+)",
    )
]


def is_library(folder: Path) -> bool:
    return folder.name in _LIBRARY_FOLDERS or os.path.isfile(folder / "os.py")  # noqa: PTH113


def module_name(relative: Path) -> str:
    """That of a source, a compiled file or an extension. Empty for any other file."""
    if relative.suffix.lower() not in (".py", ".pyc", ".so", ".pyd"):
        return ""
    parts = [*relative.parent.parts, relative.name.partition(".")[0]]
    return ".".join(each for each in parts if each not in ("__pycache__", "__init__"))


def imported_by_programs(programs: Iterable[Path], folders: Collection[Path]) -> set[str]:
    """The top-level names that these files import, directly or through modules in `folders`."""
    names = {"prompt_objects"}  # What it imports is found with the other libraries.
    pending = list(programs)
    while pending:
        for name in {each.partition(".")[0] for each in _imports(pending.pop())} - names:
            names.add(name)
            for folder in folders if name.isidentifier() else ():
                pending += [folder / f"{name}.py", *(folder / name).rglob("*.py")]
    return names


def imported_by_libraries(module: str, libraries: tuple[Path, ...]) -> bool:
    top = module.partition(".")[0]
    packages = [str(each) for each in libraries if each.name in _LIBRARY_FOLDERS]
    if top in sys.stdlib_module_names or PathFinder.find_spec(top, packages):
        return True
    named = (each for file in _files_by_import(libraries).get(top, ()) for each in _imports(file))
    return any(f"{each}.".startswith(f"{module}.") for each in named)


@lru_cache(maxsize=2)
def _files_by_import(libraries: tuple[Path, ...]) -> dict[str, list[Path]]:
    """The sources that seem to import each top-level name. Parsing them all would take minutes."""
    found = defaultdict(list)
    for library in libraries:
        for parent, folders, names in os.walk(library):
            folders[:] = [each for each in folders if each not in _NEVER_IMPORTED]
            for file in (Path(parent, each) for each in names if each.endswith(".py")):
                with suppress(OSError):
                    source = b"\n" + file.read_bytes()
                    for name in {name for each in _SEEMING for name in each.findall(source)}:
                        found[name.decode()].append(file)
    return found


def _imports(file: Path) -> tuple[str, ...]:
    with suppress(OSError):
        return _imports_of_version(file, file.stat().st_mtime_ns)
    return ()


@lru_cache(maxsize=10_000)
def _imports_of_version(file: Path, _saved_at: int) -> tuple[str, ...]:
    return tuple(_parse_imports(file))


def _parse_imports(file: Path) -> Iterator[str]:
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.read_bytes())
        for node in ast.walk(tree):
            match node:
                case ast.Import(names):
                    yield from (each.name for each in names)
                case ast.ImportFrom(str(module), names, 0):
                    yield from (f"{module}.{each.name}" for each in names)
                case ast.Call(function, [ast.Constant(str(module)), *_]):
                    if ast.unparse(function).endswith(_DYNAMIC_IMPORTS):
                        yield module
