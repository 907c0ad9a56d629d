"""Whether a running Python would import a file, if it were written to a folder on its path.

`python app.py` puts app.py's folder first on the path. A file there can stand in for any library
that is imported later, or be one that a library merely tries to import.
"""

import ast
import os
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import PathFinder
from pathlib import Path

_LIBRARY_FOLDERS = ("site-packages", "dist-packages", "lib-dynload")
_NEVER_IMPORTED = {"test", "tests", "idle_test", "__pycache__", *_LIBRARY_FOLDERS}
_DYNAMIC_IMPORTS = ("import_module", "__import__", "find_spec")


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
    names: set[str] = set()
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
    return any(f"{each}.".startswith(f"{module}.") for each in _tried(top, libraries))


@lru_cache(maxsize=256)
def _tried(top: str, libraries: tuple[Path, ...]) -> frozenset[str]:
    """The modules below `top` that any library names in an import. It reads all their sources."""
    found: set[str] = set()
    words = [f"{before}{top}".encode() for before in ("import ", "from ", '("', "('")]
    for library in libraries:
        for parent, folders, names in os.walk(library):
            folders[:] = [each for each in folders if each not in _NEVER_IMPORTED]
            for name in (each for each in names if each.endswith(".py")):
                found.update(_imports(Path(parent, name), words))
    return frozenset(each for each in found if each.partition(".")[0] == top)


def _imports(file: Path, words: Collection[bytes] = (b"",)) -> Iterator[str]:
    """Parsing is slow, so a file with none of the `words` is passed over."""
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        source = file.read_bytes()
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source if any(each in source for each in words) else "")
        for node in ast.walk(tree):
            match node:
                case ast.Import(names):
                    yield from (each.name for each in names)
                case ast.ImportFrom(str(module), names, 0):
                    yield from (f"{module}.{each.name}" for each in names)
                case ast.Call(function, [ast.Constant(str(module)), *_]):
                    if ast.unparse(function).endswith(_DYNAMIC_IMPORTS):
                        yield module
