"""What the teacher is asked, and the prompt that is taken from its reply."""

import re
from collections.abc import Sequence
from contextlib import suppress

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.text import as_text, clip, one_line
from prompt_objects.core.verdicts import CaseResult
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.frontmatter import split
from prompt_objects.features.evals.improve.candidates import Candidate

_LONGEST_MESSAGE, _LONGEST_ANSWER, _MOST_CALLS = 1500, 500, 8
# A prompt is paid for with every message, so one rewrite may add only this many characters.
MOST_ADDED = 4000
_REQUEST = (
    "Rewrite the prompt so that the assistant gets such messages right, and still does all that it "
    "does now. Work out the general rules behind the right answers, and state them briefly. Do not "
    "copy these messages, as it will be tested on others. Its tools and the form of its answer "
    "stay the same. Give the whole new prompt between <prompt> and </prompt>."
)


def question(
    registry: Registry, po: PromptObject, instructions: str, tried: Sequence[CaseResult]
) -> str:
    """All that the teacher knows of the job. `tried` are results of `instructions`."""
    parts = [f"The assistant's prompt:\n<prompt>\n{instructions or po.description}\n</prompt>"]
    held = registry.held(po)
    if tools := [held[name].tool for name in po.capabilities if name in held]:
        listed = "\n".join(f"- {tool.name}: {one_line(tool.description)}" for tool in tools)
        parts.append(f"Its tools:\n{listed}")
    if po.output_schema is not None:
        parts.append(f"It answers with JSON that fits: {clip(as_text(po.output_schema), 2000)}")
    parts += map(_trace, tried)
    return "\n\n".join([*parts, _REQUEST])


def proposal(reply: str, instructions: str) -> str | None:
    """None if the reply holds nothing that is worth a try."""
    tagged = re.findall(r"<prompt>((?:(?!<prompt>).)*?)</prompt>", reply, re.DOTALL)
    if not tagged and "<prompt>" in reply:
        return None  # It was cut off.
    text = (tagged[-1] if tagged else reply).strip()
    if fenced := re.fullmatch(r"```\w*\n(.*)\n```", text, re.DOTALL):
        text = fenced[1]
    with suppress(FileError):  # Settings are not the teacher's to change.
        text = split(text).body
    text = Candidate.read(text).instructions
    # It may have given only a new rule, and no row may test what the rest of the prompt is for.
    if text and len(text) < len(instructions) / 2:
        text = f"{instructions}\n\n{text}"
    is_new = text.split() != instructions.split()
    return text if text and is_new and len(text) <= len(instructions) + MOST_ADDED else None


def _trace(result: CaseResult) -> str:
    tag = "success" if result.status == "passed" else "failure"
    lines = [
        f"Message: {clip(result.message, _LONGEST_MESSAGE)}",
        *(f"It called: {each}" for each in result.calls[:_MOST_CALLS]),
        *(f"Result of {each}" for each in result.results[:_MOST_CALLS]),
        f"It answered: {one_line(result.response or '', _LONGEST_ANSWER)}",
        *result.reasons,
    ]
    return "\n".join([f"<{tag}>", *lines, f"</{tag}>"])
