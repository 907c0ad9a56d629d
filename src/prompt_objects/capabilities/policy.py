"""When a person has to decide, and what they are shown. No object widens its own authority.

An approval grants exactly the text of its question, so that text depends on nothing but what will
happen, and shows all of it.
"""

import json
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from prompt_objects.capabilities.protocols import Capability
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.approvals import OPTIONS
from prompt_objects.core.capability import Change, Edit, Question
from prompt_objects.core.definitions import Manifest, PromptObject
from prompt_objects.core.durations import format_duration
from prompt_objects.core.text import digest, one_line, verbatim
from prompt_objects.environment.files import changed_lines

# What lets one command line run another command, expand to unseen text, or write a file.
_SHELL_SYNTAX = re.compile(r"[;&|<>`$()]")


def approval_for_call(
    manifest: Manifest,
    caller: PromptObject,
    capability: Capability,
    arguments: dict[str, Any],
    workdir: Path,
    trusted: bool = True,
) -> Question | None:
    name, command = capability.tool.name, arguments.get("command")
    asks = capability.policy.asks or (capability.policy.guarded and not trusted)
    if not asks or any(_allows(each, name, command) for each in manifest.allow):
        return None
    shown = command if isinstance(command, str) else _json(arguments)
    others = {key: value for key, value in arguments.items() if key != "command"}
    options = "".join(f", {key} {_json(value)}" for key, value in sorted(others.items()))
    place = f"in {workdir}{options if shown is command else ''}"
    return _confirm(f"{caller.name} wants to call {name} ({place}). Allow it?", shown)


def _allows(grant: str, name: str, command: object) -> bool:
    if grant == name:
        return True
    if not grant.startswith(f"{name}(") or not isinstance(command, str):
        return False
    pattern, command = grant[len(name) + 1 : -1].strip(), command.strip(" \t\n")
    if _SHELL_SYNTAX.search(command) or not command.isprintable():
        return False
    # `pytest=1 rm x` sets a variable and runs rm, which `pytest*` never meant.
    if "=" in command.partition(" ")[0] and "=" not in pattern.partition(" ")[0]:
        return False
    stars_only = re.sub(r"[\[?]", r"[\g<0>]", pattern)
    return fnmatchcase(command, stars_only) or command == pattern.removesuffix(" *")


def approval_for_change(
    before: Registry, after: Registry, maker: PromptObject, change: Change
) -> Question | None:
    within_reach = _reach(before, maker.name)
    grounds = []
    for po in touched(before, after):
        if beyond := sorted(_reach(after, po.name) - within_reach):
            gains = "gains" if not _reach(before, po.name).issuperset(beyond) else "can use"
            unlike = "" if po.name == maker.name else f", which {maker.name} cannot"
            grounds.append(f"{po.name} {gains} {', '.join(beyond)}{unlike}.")
        grounds += _wider_settings(before, after, maker, po)
    if not before.definitions.objects_folder:
        grounds.append("This writes into a folder of your own markdown files.")
    if not grounds and not change.always_ask:
        return None
    reason = f" Its reason: {_json(one_line(change.reason, 500))}." if change.reason else ""
    question = f"{maker.name} wants to make a change: {change.summary}. {' '.join(grounds)}"
    return _confirm(f"{question.rstrip()}{reason} Allow it?", diff_of(change.edits))


def _reach(registry: Registry, name: str) -> set[str]:
    """The guarded capabilities that an object holds, or that those it can message do."""
    objects = registry.definitions.objects
    guarded, seen, pending = set(), {name}, [name] if name in objects else []
    while pending:
        for held, capability in registry.held(objects[pending.pop()]).items():
            if registry.kind(held) != "object":
                guarded |= {held} if capability.policy.guarded else set()
            elif held not in seen:
                seen.add(held)
                pending.append(held)
    return guarded


def touched(before: Registry, after: Registry) -> Iterator[PromptObject]:
    """The objects that are edited, or that list a name whose meaning changes."""
    old, new = before.definitions, after.definitions

    def meaning(registry: Registry, name: str) -> object:
        return registry.kind(name), registry.definitions.learned.get(name)

    for name, po in sorted(new.objects.items()):
        is_edited = name not in old.objects or old.objects[name].source != po.source
        if is_edited or any(meaning(before, n) != meaning(after, n) for n in po.capabilities):
            yield po


def _wider_settings(
    before: Registry, after: Registry, maker: PromptObject, po: PromptObject
) -> Iterator[str]:
    old = before.definitions.objects.get(po.name)
    if (timer := po.autonomous) and timer != (old and old.autonomous):
        when = f"every {format_duration(timer.interval)}" if timer.interval else f"at {timer.cron}"
        yield f"{po.name} gets a timer, to run by itself {when}."
    if po.model != (old.model if old else None):
        yield f"{po.name} changes its model to {po.model or 'the default'}."
    limits = before.definitions.manifest.limits
    ceiling = dict(limits.overridden_by(old.limits) if old else limits)
    for key, value in limits.overridden_by(po.limits):
        if value > ceiling[key]:
            yield f"{po.name} raises its limit {key} from {ceiling[key]} to {value}."
    baseline = _universals(before, old.name if old else maker.name)
    if wider := sorted(_universals(after, po.name) - baseline):
        yield f"{po.name} gains the universals {', '.join(wider)}."


def _universals(registry: Registry, name: str) -> set[str]:
    po = registry.definitions.objects.get(name)
    return (
        {each for each in registry.held(po) if registry.kind(each) == "universal"} if po else set()
    )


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
