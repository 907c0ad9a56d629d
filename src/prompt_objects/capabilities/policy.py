"""When a person has to decide, and what they are shown. No object widens its own authority.

An approval grants exactly the text of its question, so that text depends on nothing but what will
happen, and shows all of it.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from prompt_objects.capabilities.allow_rules import rules_allow
from prompt_objects.capabilities.protocols import Capability
from prompt_objects.capabilities.sandbox import LearnedCapability
from prompt_objects.core.approvals import OPTIONS
from prompt_objects.core.capability import Change, Edit, Question
from prompt_objects.core.definitions import Definitions, PromptObject
from prompt_objects.core.primitive import Primitive
from prompt_objects.core.text import digest, one_line, verbatim
from prompt_objects.environment.files import changed_lines


def asks_first(definitions: Definitions, capability: Capability, arguments: dict[str, Any]) -> bool:
    """Whether a call needs approval, whatever its thread has read."""
    policy = capability.policy
    asks = policy.asks or (policy.guarded and not definitions.trusted)
    return asks and not is_allowed(definitions, capability, arguments)


def is_allowed(definitions: Definitions, capability: Capability, arguments: dict[str, Any]) -> bool:
    """Whether the manifest's `allow` covers a call."""
    return rules_allow(definitions.manifest.allow, capability.tool.name, arguments.get("command"))


def is_harmless(capability: Capability) -> bool:
    """Whether a call has no effect outside the journal. Calls that it makes are judged in turn."""
    policy = capability.policy
    is_contained = (
        policy.repeatable or policy.journaled or isinstance(capability, LearnedCapability)
    )
    return is_contained and not policy.guarded and not policy.asks


def essential_arguments(capability: Capability, given: dict[str, Any]) -> dict[str, Any]:
    """Those that `always` is about: not a command's `timeout`, nor a default that is spelt out."""
    if capability.policy.asks:
        return {"command": given["command"]}
    if not isinstance(capability, Primitive):
        return given
    schema = capability.tool.parameters
    return {
        key: value
        for key, value in given.items()
        if key in schema.get("required", ())
        or _json(value) not in ("null", _json(schema["properties"][key].get("default")))
    }


def question_about_call(
    caller: PromptObject,
    capability: Capability,
    arguments: dict[str, Any],
    workdir: Path,
    *,
    is_confined: bool = False,
) -> Question:
    name, command = capability.tool.name, arguments.get("command")
    shown = command if isinstance(command, str) else _json(arguments)
    others = {key: value for key, value in arguments.items() if key != "command"}
    if others.get("unsandboxed") is False:
        del others["unsandboxed"]  # Stored grants are of questions without it.
    options = "".join(f", {key} {_json(value)}" for key, value in sorted(others.items()))
    place = f"in {workdir}{', in the sandbox' * is_confined}{options if shown is command else ''}"
    return _confirm(f"{caller.name} wants to call {name} ({place}). Allow it?", shown)


def grant_in_words(capability: Capability, workdir: Path, *, is_confined: bool) -> str:
    rights = ", in the sandbox" if is_confined else ", with your full rights"
    return verbatim(f"call {capability.tool.name} in {workdir}{rights * capability.policy.asks}")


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
