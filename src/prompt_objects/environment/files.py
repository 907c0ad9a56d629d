"""Reading and writing the small text files of an environment."""

import json
import os
import stat
from difflib import unified_diff
from pathlib import Path

from prompt_objects.core.errors import InvalidInput, StorageError

MAX_DEFINITION_BYTES = 1024 * 1024


class FileError(InvalidInput):
    """Why a file does not load."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def at(self, path: Path | str) -> InvalidInput:
        return InvalidInput(f"{path}{f':{self.line}' if self.line else ''}: {self}")


def check_size(data: bytes) -> None:
    if len(data) > MAX_DEFINITION_BYTES:
        raise FileError("This file is over the limit of 1 MB. Keep data in a file of its own.")


def read_text(path: Path) -> str:
    """The text of a UTF-8, -16 or -32 file, without its BOM and with its line endings."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_DEFINITION_BYTES + 1)
    except OSError as error:
        raise FileError(f"This file cannot be read: {error.strerror}.") from None
    check_size(data)
    return decode(data)


def encode_like(text: str, original: bytes | None) -> bytes:
    return text.encode(json.detect_encoding(original or b""))


def decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FileError("This is not UTF-8 text. Save the file as UTF-8.", line) from None


def changed_lines(old: str | None, new: str | None) -> list[str]:
    """A unified diff without its two header lines. Line endings do not count."""

    def lines(text: str | None) -> list[str]:
        return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []

    return [*unified_diff(lines(old), lines(new), lineterm="")][2:]


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    """Readers see the old content or the new, also after a power cut. Writers hold a lock."""
    temporary = path.with_name(f".{path.name}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.unlink(missing_ok=True)  # a crash may have left it
        mode = 0o600 if private else 0o666
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if not private and path.exists():
            temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        temporary.replace(path)
    except OSError as error:
        if os.path.lexists(temporary):
            temporary.unlink()
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from None
