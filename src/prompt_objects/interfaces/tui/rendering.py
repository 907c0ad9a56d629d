"""Colours and marks, and the one way in which outside text gets onto the screen.

Textual reads a `str` as markup. So names, messages and errors go to it only as the `Text` of
`plain`, or as `prose`; both spell out control characters.
"""

from collections.abc import Mapping
from dataclasses import replace

from rich.terminal_theme import TerminalTheme
from rich.text import Text
from textual.theme import BUILTIN_THEMES, Theme

from prompt_objects.core.capability import RequestKind
from prompt_objects.core.text import one_line
from prompt_objects.core.views import ObjectState
from prompt_objects.interfaces.terminal.output import diff_style, verbatim, visible

STATES: dict[ObjectState, tuple[str, str]] = {
    "idle": ("○", "dim"),
    "working": ("◐", "cyan"),
    "active": ("●", "green"),
    "waiting_for_human": ("⚠", "yellow"),
}
KINDS: dict[RequestKind, str] = {
    "ask_human": "question",
    "confirm_action": "approval",
    "review_output": "review",
    "provide_input": "input",
}

_BLACK, _RED, _GREEN, _YELLOW = "#14161b", "#f0787e", "#8fcf8a", "#e8c170"
_BLUE, _MAGENTA, _CYAN, _WHITE = "#7fb0f5", "#c5a0f0", "#6fcbd4", "#d9dce3"
_ANSI = [_BLACK, _RED, _GREEN, _YELLOW, _BLUE, _MAGENTA, _CYAN, _WHITE]
_RGB = [(int(each[1:3], 16), int(each[3:5], 16), int(each[5:], 16)) for each in _ANSI]

PALETTE = TerminalTheme(_RGB[0], _RGB[-1], _RGB, [(125, 132, 148), *_RGB[1:]])
COLOURED = Theme(
    name="prompt-objects",
    primary=_BLUE,
    accent=_BLUE,
    warning=_YELLOW,
    error=_RED,
    success=_GREEN,
    foreground=_WHITE,
    background=_BLACK,
    surface=_BLACK,
    panel="#20242d",
    variables={
        "border-blurred": "#3a4150",
        "block-cursor-background": "#2f4368",
        "block-cursor-foreground": "#ffffff",
        "block-cursor-blurred-background": "#20242d",
        "scrollbar": "#3a4150",
        "scrollbar-background": _BLACK,
    },
)
# The terminal's own colours, with reverse video for what is selected.
COLOURLESS = replace(
    BUILTIN_THEMES["ansi-dark"],
    name="colourless",
    variables=BUILTIN_THEMES["ansi-dark"].variables
    | {"block-cursor-text-style": "reverse", "input-cursor-text-style": "reverse"},
)


def plain(text: str, style: str = "") -> Text:
    return Text.assemble((visible(text), style))


def styled(text: str, style: Mapping[str, object]) -> Text:
    """In a style as `say` takes it."""
    words = (str(value) if key == "fg" else key for key, value in style.items() if value)
    return plain(text, " ".join(words))


def brief(text: str, style: str = "", limit: int = 300) -> Text:
    return plain(one_line(text, limit), style)


def exact(text: str) -> Text:
    """For what a person approves: no character is hidden, and a diff is coloured."""
    is_diff = text.startswith("--- ")
    return Text("\n").join(
        Text(line, (diff_style(line).get("fg") or "") if is_diff else "")
        for line in verbatim(text).split("\n")
    )


def hints(*pairs: str) -> Text:
    """Each is a key, a space and what it does."""
    parts = (each.partition(" ") for each in pairs)
    return Text("  ").join(
        Text.assemble((key, "bold blue"), (f" {does}", "white")) for key, _, does in parts
    )


def held_changes(changes: Mapping[str, bool]) -> str:
    return " ".join(f"{'+' if is_held else '-'}{name}" for name, is_held in changes.items())


def age(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"
