"""Reading and rewriting a text file in the form that it was saved in: encoding, BOM and endings."""

import re
from contextlib import suppress
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO

from prompt_objects.capabilities.stdlib.bounds import MAX_TEXT
from prompt_objects.core import nofollow
from prompt_objects.core.decoding import BOM, HEAD, encoding_of
from prompt_objects.core.errors import InvalidInput

_ENDING_NAMES = {"\r\n": "CRLF", "\r": "CR"}


def _beginning(file: BinaryIO) -> tuple[bytes, str | None]:
    """Enough bytes to tell the encoding by, and that encoding. A binary file has none."""
    file.seek(0)
    if b"\0" not in (data := file.read(HEAD)):
        data += file.read(MAX_TEXT)
    file.seek(0)
    return data, encoding_of(data)


def open_text(file: BinaryIO) -> TextIO | None:
    """The file past its BOM, with `\\n` for every line ending. None if it is binary."""
    if not (encoding := _beginning(file)[1]):
        return None
    opened = TextIOWrapper(file, encoding=encoding, errors="replace")
    if opened.read(1) != BOM:
        opened.seek(0)
    return opened


def usual_ending(text: str) -> str:
    both = text.count("\r\n")
    if "\n" not in text:
        return "\r" if "\r" in text else "\n"
    return "\r\n" if both * 2 > text.count("\n") else "\n"


def in_place_of(file: Path, content: str) -> tuple[bytes, str]:
    """New content in the form of the file that it replaces, and words for what is unusual in it."""
    data, encoding = b"", None
    with suppress(FileNotFoundError, PermissionError), nofollow.open_file(file) as (opened, _):
        data, encoding = _beginning(opened)
    if not encoding:
        return content.encode(), ""
    old, kept = data.decode(encoding, errors="replace"), []
    if (ending := usual_ending(old)) != "\n" and "\n" in content and "\r" not in content:
        content = content.replace("\n", ending)
        kept.append(f"{_ENDING_NAMES[ending]} line endings")
    if old.startswith(BOM):
        content = BOM + content.removeprefix(BOM)
        kept.append("BOM")
    try:
        new = content.encode(encoding)
    except UnicodeEncodeError as error:
        # Nothing of the old file stays, so it cannot end up with two encodings.
        return content.encode(), f" It is now UTF-8, as {encoding} has no {content[error.start]!r}."
    if encoding != "utf-8":
        kept.append(f"encoding ({encoding})")
    return new, f" It keeps its {', '.join(kept)}." if kept else ""


class SavedText:
    """A whole file to edit. Stray bytes, its BOM and each line's ending come back as they were."""

    def __init__(self, data: bytes, path: str) -> None:
        self._data, self._path = data, path
        self._encoding = encoding_of(data) or "utf-8"
        self._is_wide = self._encoding.startswith(("utf-16", "utf-32"))
        self._errors = "surrogatepass" if self._is_wide else "surrogateescape"
        try:
            self.text = data.decode(self._encoding, self._errors)
        except UnicodeDecodeError as error:
            raise InvalidInput(
                f"{path} is {self._encoding} text that is damaged at byte {error.start:,}, so an "
                "edit could lose some of it. Ask a person to repair it."
            ) from None

    def encoded(self, text: str) -> bytes:
        try:
            if self._is_wide or self._encode(self.text) == self._data:
                return self._encode(text)
            # Shift-JIS and others have two codes for some characters. Untouched lines keep theirs.
            saved = dict(zip(self.text.split("\n"), self._data.split(b"\n"), strict=False))
            return b"\n".join(saved.get(line) or self._encode(line) for line in text.split("\n"))
        except UnicodeEncodeError as error:
            raise InvalidInput(
                f"{self._path} is saved as {self._encoding}, which has no "
                f"{error.object[error.start]!r}, so nothing was changed. Use other characters, or "
                "ask a person to save the file as UTF-8."
            ) from None

    def _encode(self, text: str) -> bytes:
        return text.encode(self._encoding, self._errors)


def as_written(pieces: list[str], separator: str, endings: re.Pattern[str], text: str) -> list[str]:
    """Give the pieces of a text that was split with plain line endings their own ones back."""
    if "\r" not in text:
        return pieces
    own = iter(endings.findall(text))
    restored = []
    for piece in pieces:
        restored.append(re.sub("\n", lambda _: next(own), piece))
        for _ in range(separator.count("\n")):
            next(own, None)
    return restored
