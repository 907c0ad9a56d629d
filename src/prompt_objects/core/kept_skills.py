"""The skills that a model has loaded, which it goes on reading after a summary."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from prompt_objects.core.conversation import AssistantTurn, Call, CallResult, ResultsTurn, Turn

LOAD_SKILL = "load_skill"


@dataclass
class KeptSkills:
    """`room` is in characters. With none, nothing is shown, so old requests rebuild as sent."""

    room: int | None = None
    # By name, in the order in which they were last loaded.
    _loaded: dict[str, tuple[Call, CallResult]] = field(default_factory=dict)

    def take_from(self, turns: Sequence[Turn]) -> None:
        for reply, answer in pairwise(turns):
            if isinstance(reply, AssistantTurn) and isinstance(answer, ResultsTurn):
                for call, result in zip(reply.calls, answer.results, strict=False):
                    if not result.is_error and (name := _skill_loaded_by(call)):
                        self._loaded.pop(name, None)
                        self._loaded[name] = (call, result)

    def as_turns(self) -> tuple[Turn, ...]:
        """From which `take_from` gets them back."""
        if not self._loaded:
            return ()
        calls, results = zip(*self._loaded.values(), strict=True)
        return AssistantTurn("", calls), ResultsTurn(results)

    def text(self, room: int | None) -> str:
        """The latest that fit are given whole, because half of a skill's rules could mislead."""
        if room is None:
            return ""
        text, dropped = "", []
        for name, (_, result) in reversed(self._loaded.items()):
            section = f"\n\nYou loaded the skill {name!r}, which still applies:\n\n{result.text}"
            if len(text) + len(section) <= room:
                text = section + text
            else:
                dropped.append(name)
        if dropped:
            text += (
                f"\n\nThere is no room here for these skills that you loaded: {', '.join(dropped)}."
                f" Load one again with {LOAD_SKILL} before you go on with a task that it fits."
            )
        return text


def _skill_loaded_by(call: Call) -> str | None:
    """None for a call that asks for another of the skill's files."""
    if call.name != LOAD_SKILL:
        return None
    try:
        given = json.loads(call.arguments)
        return str(given["name"]) if given.get("file") in (None, "", "SKILL.md") else None
    except (ValueError, LookupError, TypeError):
        return None
