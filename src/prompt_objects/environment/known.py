"""A record of each environment that has run on this machine, and of the Python that ran it.

File primitives need it, because one environment's working directory may hold another's files.
"""

import os
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from prompt_objects.core.errors import StorageError
from prompt_objects.core.text import digest
from prompt_objects.environment.files import write_atomically
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import Location


class KnownRun(BaseModel, frozen=True):
    """`programs` are the Python files that were started, and `import_path` is `sys.path`."""

    root: Path
    plain: bool
    prefix: Path
    programs: tuple[Path, ...]
    import_path: tuple[Path, ...]

    @classmethod
    def of_this_process(cls, location: Location) -> "KnownRun":
        main = getattr(sys.modules.get("__main__"), "__file__", None)
        return _run_of(location.root, location.plain, main, tuple(map(os.path.abspath, sys.path)))


@lru_cache(maxsize=16)
def _run_of(root: Path, plain: bool, main: str | None, import_path: tuple[str, ...]) -> KnownRun:
    return KnownRun(
        root=root,
        plain=plain,
        prefix=real(sys.prefix),
        programs=(real(main),) if main else (),
        import_path=tuple(map(real, import_path)),
    )


def real(path: str | Path) -> Path:
    """Unlike `Path.resolve`, it never raises."""
    return Path(os.path.realpath(path))


def remember(home: Home, location: Location) -> None:
    """Also forgets the environments that are gone."""
    with suppress(OSError, StorageError, ValueError):  # A read-only home stops no run.
        record = KnownRun.of_this_process(location).model_dump_json().encode()
        if not (file := known_folder(home) / digest(record)[:32]).exists():
            write_atomically(file, record, private=True)
            for other, run in _records(home).items():
                if not os.path.exists(run.root):  # noqa: PTH110
                    other.unlink()


def known_runs(home: Home) -> list[KnownRun]:
    return list(_records(home).values())


def _records(home: Home) -> dict[Path, KnownRun]:
    found = {}
    for file in known_folder(home).glob("[!.]*"):
        with suppress(OSError, ValidationError):
            found[file] = KnownRun.model_validate_json(file.read_bytes())
    return found


def known_folder(home: Home) -> Path:
    return home.path / "folders" / "known"
