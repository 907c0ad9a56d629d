"""`check` and `diagnostics`: the state of an environment's files, and of its journal."""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from prompt_objects.core.text import counted
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.output import say, say_json, say_table


@click.command()
@params.optional_env
@params.json_option
def check(env: str | None, as_json: bool) -> int:
    """Load every file and report what is wrong.

    Exits with 1 on an error, and with 0 if there are only warnings.
    """
    opened = open_app(location := find(env))
    objects = opened.registry.definitions.objects.values()
    problems, suggestions = opened.problems.with_cases(), opened.problems.suggestions()
    errors = sum(each.severity == "error" for each in problems)
    if as_json:
        keys = ("name", "description", "capabilities")
        listed = [{key: getattr(po, key) for key in keys} for po in objects]
        advice = {"suggestions": suggestions} if suggestions else {}
        say_json({"objects": listed, "problems": problems, **advice})
        return min(errors, 1)
    if objects:
        rows = [(po.name, ", ".join(po.capabilities) or "-") for po in objects]
        say_table(("OBJECT", "CAPABILITIES"), rows)
        say()
    for each in problems:
        say(f"{each.severity}: {each}", fg="red" if each.severity == "error" else "yellow")
    for suggestion in suggestions:
        say(f"suggestion: {suggestion}")
    found = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}"
    say(f"{counted(len(objects), 'object')} in {location.root}: {found}.")
    return min(errors, 1)


@click.command()
@params.optional_env
@params.json_option
def diagnostics(env: str | None, as_json: bool) -> int:
    """Report counts, queues and health, with no content.

    Exits with 1 if the journal is damaged.
    """
    report = open_app(find(env)).diagnostics()
    if as_json:
        say_json(report)
    else:
        say("\n".join(_outline(report)))
    return 0 if report["database"]["healthy"] else 1


def _outline(section: Mapping[Any, Any], indent: str = "") -> Iterator[str]:
    for key, value in section.items():
        inner = dict(enumerate(value, 1)) if isinstance(value, list) else value
        if inner and isinstance(inner, dict):
            yield f"{indent}{key}:"
            yield from _outline(inner, f"{indent}  ")
        else:
            yield f"{indent}{key}: {'none' if inner in (None, {}) else value}"
