"""What Claude Code's agent files say differently from ours."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from difflib import get_close_matches

from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.yaml_text import parse

READ_ONLY = ("read_file", "list_files", "find_files", "search_files")
"""What an agent gets where Claude Code would give it every tool."""

MODELS = {
    "haiku": "anthropic:claude-haiku-5-5",
    "sonnet": "anthropic:claude-sonnet-5-6",
    "opus": "anthropic:claude-opus-5-6",
    "fable": "anthropic:claude-fable-5-2",
    "inherit": None,
}
"""These apply only with an Anthropic key. Without one, the environment's model is used."""

_PRIMITIVES = {
    "read": "read_file",
    "write": "write_file",
    "edit": "edit_file",
    "multiedit": "edit_file",
    "ls": "list_files",
    "glob": "find_files",
    "grep": "search_files",
    "bash": "run_command",
    "todowrite": "update_plan",
    "webfetch": "web_fetch",
}
_SPEAKERS = "user|assistant|context|commentary|examples?|note|https?"
_KEY = rf"(?:(?!(?:{_SPEAKERS}):)[a-z][\w-]*|(?i:name|tools|model|color|capabilities))[ \t]*:"
_DESCRIPTION = re.compile(r"^description[ \t]*:", re.IGNORECASE | re.MULTILINE)
_MARKS = re.compile(rf"<example>|</example>|^{_KEY}", re.MULTILINE)


def primitive_for(tool: str) -> str:
    """`Bash(git:*)` is `run_command` too: its pattern grants nothing. Other names stay."""
    return _PRIMITIVES.get(tool.partition("(")[0].lower(), tool)


def misspelt_primitive(name: str, held: Collection[str]) -> str | None:
    """The one of `held` that a name nearly is, in our spelling or in Claude Code's."""
    names = {each: each for each in held} | {k: v for k, v in _PRIMITIVES.items() if v in held}
    close = get_close_matches(name[:80].lower(), names, n=1, cutoff=0.8)
    return names[close[0]] if close else None


def pattern_advice(tool: str) -> str | None:
    """What happens in place of the limit that a pattern such as `Read(src/**)` was meant to be."""
    if "(" not in tool or (ours := primitive_for(tool)) == tool:
        return None
    if ours == "run_command":
        return 'Each command asks, unless the manifest\'s `allow` has it, as "run_command(git *)".'
    reach = "public address" if ours == "web_fetch" else "file in the working directory"
    return f"{ours} reaches any {reach}. Remove the pattern, or the tool."


def with_readable_description(settings: str) -> str:
    """The same settings, on the same lines, with a description in quotes if YAML would cut it."""
    if not (key := _DESCRIPTION.search(settings)):
        return settings
    written = settings[key.end() : _end_of_text(settings, key.end())].rstrip()
    # Examples at the margin can be valid YAML by chance, as keys such as `user`.
    if not re.search(rf"^(?i:{_SPEAKERS}):", written, re.MULTILINE):
        with suppress(FileError):
            parse(settings)
            return settings
    text = re.sub(r"\A[ \t]*[|>][+-]?[ \t]*(?=\n)", "", written).lstrip(" \t")
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        text = text[1:-1]
    lines = (json.dumps(line, ensure_ascii=False)[1:-1] for line in text.split("\n"))
    quoted = "\\n\\\n  ".join("\\" * line.startswith(" ") + line for line in lines)
    return f'{settings[: key.end()]} "{quoted}"{settings[key.end() + len(written) :]}'


def _end_of_text(settings: str, start: int) -> int:
    """Where the next setting starts. A line inside an example does not count."""
    last_example_end, is_in_example = settings.rfind("</example>"), False
    for mark in _MARKS.finditer(settings, start):
        if mark[0].startswith("<"):
            is_in_example = mark[0] == "<example>" and mark.start() < last_example_end
        elif not is_in_example:
            return mark.start()
    return len(settings)
