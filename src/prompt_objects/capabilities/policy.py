"""When a person has to decide, and what they are shown. No object widens its own authority.

An approval grants exactly the text of its question, so that text depends on nothing but what will
happen, and shows all of it.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from prompt_objects.capabilities.allow_rules import is_allowed
from prompt_objects.capabilities.protocols import Capability
from prompt_objects.core.approvals import OPTIONS
from prompt_objects.core.capability import Change, Edit, Question
from prompt_objects.core.definitions import Definitions, PromptObject
from prompt_objects.core.text import digest, one_line, verbatim
from prompt_objects.environment.files import changed_lines


def asks_first(definitions: Definitions, capability: Capability, arguments: dict[str, Any]) -> bool:
    """Whether a call needs approval, whatever its thread has read."""
    name, command, policy = capability.tool.name, arguments.get("command"), capability.policy
    asks = policy.asks or (policy.guarded and not definitions.trusted)
    return asks and not is_allowed(definitions.manifest.allow, name, command)


def question_about_call(
    caller: PromptObject, capability: Capability, arguments: dict[str, Any], workdir: Path
) -> Question:
    name, command = capability.tool.name, arguments.get("command")
    shown = command if isinstance(command, str) else _json(arguments)
    others = {key: value for key, value in arguments.items() if key != "command"}
    options = "".join(f", {key} {_json(value)}" for key, value in sorted(others.items()))
    place = f"in {workdir}{options if shown is command else ''}"
    return _confirm(f"{caller.name} wants to call {name} ({place}). Allow it?", shown)


def question_about_change(maker: PromptObject, change: Change, grounds: Sequence[str]) -> Question:
    reason = f" Its reason: {_json(one_line(change.reason, 500))}." if change.reason else ""
    question = f"{maker.name} wants to make a change: {change.summary}. {' '.join(grounds)}"
    return _confirm(f"{question.rstrip()}{reason} Allow it?", diff_of(change.edits))


def diff_of(edits: Iterable[Edit]) -> str:
    return verbatim("\n".join(map(_diff, edits)))


def _diff(edit: Edit) -> str:
    """The digests tie an approval to these versions, beyond the lines that the diff shows."""

    def label(text: str | None) -> str:
        return "/dev/null" if text is None else f"{edit.path} ({digest(text)[:12]})"

    changes = changed_lines(edit.old, edit.new)
    return "\n".join([f"--- {label(edit.old)}", f"+++ {label(edit.new)}", *changes])


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def _confirm(question: str, detail: str) -> Question:
    return Question(
        kind="confirm_action", question=verbatim(question), options=OPTIONS, detail=verbatim(detail)
    )
