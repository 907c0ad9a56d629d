"""What to do about a key that looks like a setting, but does nothing where it is written.

People may keep keys of their own in frontmatter, so only these and near misses are warnings.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from prompt_objects.core.definitions import Limits, Manifest
from prompt_objects.core.durations import parse_duration
from prompt_objects.core.model_settings import ModelSettings

MANIFEST_LIMITS = (
    *("workers", "provider_calls", "event_days", "keep_days"),
    *("schedules", "schedule_gap", "check_calls"),
)
"""These are the same for a whole process or journal, so no object can have its own."""

_FIELD = r"[\d*][\d*/,-]*"
_CRON = re.compile(rf"(?=.*\*)({_FIELD} +){{2}}([\w*?/,#-]+ +){{2}}[\w*?/,#-]+|@(hour|dai|week)ly")


def squashed(key: str) -> str:
    """`maxTurns`, `max-turns` and `max_turns` are one key."""
    return re.sub(r"[\s_-]", "", key.lower())


def _table(*rows: tuple[Iterable[str] | str, str]) -> dict[str, str]:
    """A later row replaces an earlier one."""
    return {
        squashed(key): advice
        for keys, advice in rows
        for key in (keys.split() if isinstance(keys, str) else keys)
    }


_TIMING = _table(("schedule schedules cron crontab interval every frequency run_at run_every", ""))
_TIMING |= _table(("timer timers trigger triggers recurring heartbeat", ""))
_TO_MANIFEST_LIMITS = "Set it under `limits:` in manifest.yml."
_NESTED = _table(
    (Limits.model_fields, "Indent it under `limits:`."),
    (ModelSettings.model_fields, "Indent it under `model_settings:`."),
    ("max_turns max_steps max_iterations", "Write `limits: {model_calls: NUMBER}`."),
    ("budget max_cost max_budget_usd", "Write `limits: {cost_usd: DOLLARS}`."),
    ("timeout", "Write `limits: {deadline: 10m}`."),
    ("thinking reasoning reasoning_effort", "Write `model_settings: {effort: low}`."),
)
_NO_HOOKS = "No hook runs. Put that work in a primitive, or ask for it in the text below."
_IN_OBJECT = _table((Manifest.model_fields, "Move it to manifest.yml.")) | _NESTED
_IN_OBJECT |= _table(
    (MANIFEST_LIMITS, _TO_MANIFEST_LIMITS),
    ("watch timezone start_on_boot", "Indent it under `autonomous:`, beside `interval` or `cron`."),
    ("system system_prompt instructions", "Write the prompt below the frontmatter."),
    ("prompt", "Write the prompt below the frontmatter, and a timer's under `autonomous:`."),
    ("provider", "Name it in `model`, as in `model: openai:MODEL`."),
    ("primitives delegates agents subagents", "List them under `capabilities`."),
    ("schema output_format response_format", "Give a JSON Schema as `output_schema`."),
    ("enabled disabled", "To switch an object off, rename its file so that it starts with '.'."),
    # Claude Code's
    ("allowed_tools", "List them under `tools`."),
    ("hooks", _NO_HOOKS),
    ("permission_mode permissions", "Limit it with `tools`. The manifest's `allow` runs unasked."),
    ("skills", "Every object can load every skill. Name in its prompt those that it should."),
    ("initial_prompt", "Send that text as the first message."),
)
# Claude Code's too. These are common words, so only its own values make them settings.
_IN_OBJECT_WITH_VALUE = {
    "memory": ("user project local", "To let an object keep notes, list `remember`."),
    "background": ("true", "Its caller can start it with dispatch_po, which does not wait."),
    "isolation": ("worktree", "It works in the working directory. Make that a worktree."),
}
_OF_OBJECTS = (
    *("autonomous", "capabilities", "tools", "allowed_tools", "disallowed_tools"),
    *("delegates_to", "universals", "output_schema", *_TIMING),
)
_IN_MANIFEST = _NESTED | _table(
    ((*_OF_OBJECTS, "start_on_boot", "watch"), "It belongs in an object's frontmatter."),
    (_TIMING, "A timer is `autonomous`, in an object's frontmatter."),
)
_OF_A_RUN = (*_OF_OBJECTS, *_NESTED, "model", "model_settings", "fallback_models", "limits")
_FOR_COMMANDS = _table(
    ("hooks", _NO_HOOKS),
    ("agent context", "It runs in the thread of the object that has it. Remove the key."),
)
_IN_PROMPT = _FOR_COMMANDS | _table(
    (_OF_A_RUN, "A prompt is only text. Set this in the object that gets it."),
    ("system_prompt", "Write `system`."),
    ("argument_hint args parameters", "Describe them under `arguments`."),
)
_IN_SKILL = _FOR_COMMANDS | _table(
    (_OF_A_RUN, "A skill is only text. Set this in the object that loads it."),
    ("disable_model_invocation", "Every object can load it. Move it to prompts/ to prevent that."),
    ("user_invocable arguments argument_hint", "A slash command is a file in prompts/."),
    ("when_to_use paths trigger triggers", "Say when to use it in `description`."),
)


def in_object(key: str, value: object) -> str | None:
    word, text = squashed(key), str(value).strip()
    if word in _TIMING or _CRON.fullmatch(text[:200]):
        return _timer_advice(text)
    values, advice = _IN_OBJECT_WITH_VALUE.get(word, ("", ""))
    return advice if text.lower() in values.split() else _IN_OBJECT.get(word)


def in_object_limits(key: str, value: object) -> str | None:
    return _TO_MANIFEST_LIMITS if squashed(key) in map(squashed, MANIFEST_LIMITS) else None


def in_manifest(key: str, value: object) -> str | None:
    return _IN_MANIFEST.get(squashed(key))


def in_prompt(key: str, value: object) -> str | None:
    return _IN_PROMPT.get(squashed(key))


def in_skill(key: str, value: object) -> str | None:
    return _IN_SKILL.get(squashed(key))


def in_home(key: str, value: object) -> str | None:
    known = map(squashed, Manifest.model_fields)
    return "Set it in each environment's manifest.yml." if squashed(key) in known else None


def _timer_advice(value: str) -> str:
    is_usable = bool(_CRON.fullmatch(value[:200]))
    with suppress(ValueError):
        is_usable = is_usable or parse_duration(value[:200]) > 0
    examples = '`autonomous: 5m` or `autonomous: "0 7 * * *"`'
    line = f"`autonomous: {json.dumps(value[:200])}`" if is_usable else examples
    return f"Only `autonomous` makes a timer: write {line} in its place."
