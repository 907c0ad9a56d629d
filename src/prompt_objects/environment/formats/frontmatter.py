"""An object file as its two parts, cut so that they join to the same text again."""

import re
from dataclasses import dataclass

from prompt_objects.environment.files import FileError

_OPENING = re.compile(r"\s*---[ \t]*(?:\r\n|\n|\r)")
_CLOSING = re.compile(r"(?:^|(?<=\r))---[ \t]*(?:\r\n|\n|\r|\Z)", re.MULTILINE)
_SETTING = r"(?:name|description|capabilities|tools|delegates_to)[ \t]*:"
# Settings that were meant as frontmatter: below a title, or with no opening line.
_STRAY = re.compile(
    rf"(?:\A\s*|\A(?:(?!```).*\n){{1,8}}?[ \t]*---\s*\n)(?P<setting>{_SETTING})", re.IGNORECASE
)


@dataclass(frozen=True)
class Parts:
    opening: str
    settings: str
    closing: str
    body: str

    def __str__(self) -> str:
        return self.opening + self.settings + self.closing + self.body


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def framed_keys(text: str) -> list[str]:
    """The keys of frontmatter at the start of a text that is not read for settings."""
    if (opening := _OPENING.match(text)) and (closing := _CLOSING.search(text, opening.end())):
        return re.findall(r"^([\w-]+):", text[opening.end() : closing.start()], re.MULTILINE)
    return []


def split(source: str) -> Parts:
    opening = _OPENING.match(source)
    if not opening:
        start = unix_lines(source[:4000])
        if (stray := _STRAY.match(start)) and _CLOSING.search(start, stray.end()):
            line = start.count("\n", 0, stray.start("setting")) + 1
            raise FileError("The frontmatter must open with `---` on the file's first line.", line)
        return Parts("", "", "", source)
    closing = _CLOSING.search(source, opening.end())
    if not closing:
        raise FileError(
            "The frontmatter has no closing `---`. Add that line below the settings.", 1
        )
    settings = source[opening.end() : closing.start()]
    return Parts(opening[0], settings, closing[0], source[closing.end() :])
