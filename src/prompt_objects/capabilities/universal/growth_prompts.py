"""`modify_prompt`: an object edits its own prompt, or another's."""

import re
from typing import Literal

from pydantic.json_schema import SkipJsonSchema

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.universal.growth_notes import notes_on
from prompt_objects.capabilities.universal.growth_support import (
    check_known,
    edit_of,
    plans_change,
    target_of,
)
from prompt_objects.core.capability import Change
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.errors import InvalidInput, NotFound, suggest
from prompt_objects.environment.files import FileError, check_size
from prompt_objects.environment.formats.editing import with_body, with_settings
from prompt_objects.environment.formats.frontmatter import split, unix_lines
from prompt_objects.environment.formats.object_file import CAPABILITY_KEYS, parse_object
from prompt_objects.environment.formats.yaml_text import parse, plain_key

_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")


@plans_change
async def modify_prompt(
    ctx: CallContext,
    operation: Literal["append", "prepend", "replace_section", "rewrite"],
    content: str,
    target: str = "self",
    section: str | None = None,
    reason: SkipJsonSchema[str] = "",
) -> Change | str:
    """Change an object's prompt for good. `section` is a heading."""
    po, content = target_of(ctx, target), unix_lines(content).strip()
    if not content:
        raise InvalidInput("The content is empty. Give the text to put in the prompt.")
    if operation == "rewrite":
        source = _rewritten(ctx, po, content)
    elif operation == "replace_section":
        source = with_body(po.source, _with_section(po.body, section or "", content))
    else:
        parts = (po.body, content) if operation == "append" else (content, po.body)
        source = with_body(po.source, "\n\n".join(parts))
    notes = notes_on(po, source, content, operation == "rewrite")
    if source == po.source:
        return f"The prompt of {po.name} already reads so.{notes}"
    return Change(
        edits=(edit_of(po, source),),
        summary=f"{'Rewrite' if operation == 'rewrite' else 'Edit'} the prompt of {po.name}",
        result=f"Changed the prompt of {po.name}.{notes}",
        reason=reason,
    )


def _rewritten(ctx: CallContext, po: PromptObject, content: str) -> str:
    """Settings in the content are laid over the file's own, which a model may never have seen."""
    try:
        check_size(content.encode(errors="replace"))
        parts = split(content)
        given = {plain_key(key): value for key, value in parse(parts.settings, 2).values.items()}
        if given.keys() & set(CAPABILITY_KEYS):
            given = dict.fromkeys(CAPABILITY_KEYS) | given
        source = with_settings(po.source, given) if given else po.source
        source = with_body(source, parts.body)
        new, _ = parse_object(po.path, source)
    except FileError as fault:
        raise InvalidInput(f"Nothing was changed. {fault}") from None
    if new.name != po.name:
        raise InvalidInput(f"Nothing was changed. Keep `name: {po.name}`, as others call it so.")
    if not new.body:
        raise InvalidInput("Nothing was changed. Put the whole prompt below the frontmatter.")
    check_known(ctx, (name for name in new.capabilities if name not in po.capabilities))
    return source


def _with_section(body: str, section: str, content: str) -> str:
    lines = body.split("\n")
    headings = _headings(lines)
    wanted = _title(section)
    found = [(row, level) for row, level, title in headings if _title(title) == wanted]
    if not found:
        titles = [title for _, _, title in headings]
        raise NotFound(f"The prompt has no heading {section[:80]!r}. {suggest(section, titles)}")
    if len(found) > 1:
        raise InvalidInput(f"{len(found)} headings read {section!r}. Use `rewrite` instead.")
    [(start, level)] = found
    end = next((row for row, depth, _ in headings if row > start and depth <= level), len(lines))
    repeated = _HEADING.match(content)
    if not repeated or _title(repeated[2]) != wanted:
        content = f"{lines[start]}\n\n{content}"
    return "\n".join([*lines[:start], content, "", *lines[end:]])


def _headings(lines: list[str]) -> list[tuple[int, int, str]]:
    """The row, level and title of each. A comment in a code block is none."""
    headings, fence = [], ""
    for row, line in enumerate(lines):
        if mark := re.match(r"\s*(`{3,}|~{3,})", line):
            fence = mark[1] if not fence else "" if mark[1].startswith(fence) else fence
        elif not fence and (heading := _HEADING.match(line)):
            headings.append((row, len(heading[1]), heading[2].strip()))
    return headings


def _title(text: str) -> str:
    return text.strip("# \t").casefold()
