"""Changes that fit a history to its model, and need no model to make them.

They depend on the model's window, which the fold does not know. So each is stored as a `Nudged`,
from whose text the fold reads it back. These texts are therefore a stored format.
"""

import re
from dataclasses import dataclass

_SHARE = re.compile(
    r"\[These results do not all fit the context, so each is cut at (\d+) characters, and at most "
    r"(\d+) of any images are shown\.\]"
)
_KEEP = re.compile(r"\[Loaded skills outlive the summary, within (\d+) characters\.\]")


@dataclass(frozen=True)
class ShareResults:
    """Cuts the results that the model has yet to see. Each then says how to read on."""

    characters: int
    images: int

    @property
    def text(self) -> str:
        return (
            f"[These results do not all fit the context, so each is cut at {self.characters} "
            f"characters, and at most {self.images} of any images are shown.]"
        )


@dataclass(frozen=True)
class KeepSkills:
    characters: int

    @property
    def text(self) -> str:
        return f"[Loaded skills outlive the summary, within {self.characters} characters.]"


Fitting = ShareResults | KeepSkills


class FitFirst(Exception):
    """No request can be built until this change is stored."""

    def __init__(self, fitting: Fitting) -> None:
        self.fitting = fitting


def fitting_in(text: str) -> Fitting | None:
    if found := _SHARE.match(text):
        return ShareResults(int(found[1]), int(found[2]))
    if found := _KEEP.match(text):
        return KeepSkills(int(found[1]))
    return None
