"""What `modify_prompt` tells a model about settings that it wrote and that will do nothing."""

import re
from collections.abc import Iterator

from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.text import one_line
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.frontmatter import framed_keys, split
from prompt_objects.environment.formats.object_file import KEYS, is_setting, parse_object
from prompt_objects.environment.formats.unused_keys import in_object
from prompt_objects.environment.formats.yaml_text import plain_key

_MOST_NOTES = 8
_HOW = (
    'To change settings, call modify_prompt with operation "rewrite". Start `content` with the '
    "settings between two `---` lines, and put the whole prompt below. `KEY: null` removes a key."
)
_NEVER_PROSE = {*KEYS} - {"name", "description", "model"}
_FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
_LINE = re.compile(r"^([a-z][\w-]{0,63}):[ \t]*(.*)", re.MULTILINE)


def notes_on(po: PromptObject, source: str, content: str, is_rewrite: bool) -> str:
    """Lines to add to the result, if any. `source` is the file with `content` in it."""
    parts = split(content) if is_rewrite else None
    notes = [*_of_text(parts.body if parts else content)]
    if parts and parts.opening:
        notes += _of_frontmatter(po, source)
    return "".join(f"\n{each}" for each in (*notes[:_MOST_NOTES], _HOW)) if notes else ""


def _of_frontmatter(old: PromptObject, source: str) -> Iterator[str]:
    try:
        new, warnings = parse_object(old.path, source)
    except FileError:
        return  # The runtime refuses the change, and says why.
    yield from (each.message for each in warnings)
    before = {plain_key(key): value for key, value in old.config.items()}
    for key, value in new.config.items():
        is_told = any(f"`{key}`" in each.message for each in warnings)
        if not (is_setting(key) or is_told) and before.get(plain_key(key)) != value:
            yield (
                f"`{one_line(key, 80)}` is kept, but does nothing. The settings are: "
                f"{', '.join(KEYS)}. `autonomous` makes a timer."
            )
    if (timer := new.autonomous) and not old.autonomous and not timer.start_on_boot:
        yield "The timer is paused. Add `start_on_boot: true` under `autonomous` to start it."


def _of_text(text: str) -> Iterator[str]:
    """Frontmatter in the prompt's text, and lines that can only have been meant as settings."""
    text = _FENCED.sub("", text)
    framed = framed_keys(text)
    for key, value in dict(_LINE.findall(text)).items():
        advice = in_object(key, value.strip("\"' ")) or ""
        hint = advice if "`autonomous`" in advice else ""
        if key in framed or key in _NEVER_PROSE or hint:
            yield f"`{key}` is only text in the prompt there, so it sets nothing. {hint}".strip()
