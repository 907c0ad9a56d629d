"""`check` and `diagnostics`: the state of an environment's files, and of its journal."""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from prompt_objects import app
from prompt_objects.core.text import counted
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.output import note, say, say_json, say_table


@click.command()
@params.optional_env
@params.json_option
def check(env: str | None, as_json: bool) -> int:
    """Check an environment's files for mistakes.

    This loads every file, which runs the environment's Python. Exits with 1 on an error, and with 0
    if there are only warnings.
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
    """Report an environment's health, queues and disk use.

    The report has counts and sizes, and no message text. Exits with 1 if the environment's database
    (its journal) is damaged.
    """
    report = open_app(location := find(env)).diagnostics()
    if as_json:
        say_json(report)
    else:
        room = report.pop("room", None)
        say("\n".join(_outline(report)))
        if room:
            _say_room(room, app.command_name(location))
    return 0 if report["database"]["healthy"] else 1


def _say_room(room: Mapping[str, Any], env: str) -> None:
    by_size = sorted(room["content"].items(), key=lambda each: -each[1])
    for title, sizes in {
        f"journal ({_size(room['journal_bytes'])})": dict(by_size),
        "largest objects": room["objects"],
        "largest workspaces": room["workspaces"],
        "largest threads": room["threads"],
        "state folder": room["state_folder"],
    }.items():
        if rows := [(f"{_size(size):>8}", name) for name, size in sizes.items() if size]:
            say(f"\n{title}:")
            say("\n".join(f"  {size}  {name}" for size, name in rows))
    note(
        "\nTo drop old threads that no person wrote in, set `limits: keep_days` in manifest.yml.\n"
        f"To drop one now: prompt_objects erase {env} --thread ID, or --workspace NAME",
        dim=True,
    )


def _size(size: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def _outline(section: Mapping[Any, Any], indent: str = "") -> Iterator[str]:
    for key, value in section.items():
        inner = dict(enumerate(value, 1)) if isinstance(value, list) else value
        if inner and isinstance(inner, dict):
            yield f"{indent}{key}:"
            yield from _outline(inner, f"{indent}  ")
        else:
            yield f"{indent}{key}: {'none' if inner in (None, {}) else value}"
