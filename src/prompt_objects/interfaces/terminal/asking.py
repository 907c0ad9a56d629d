"""Showing a request, and getting its answer from a person."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from prompt_objects.core.approvals import SHORT_FORMS, STUB, is_approval, refusal
from prompt_objects.core.text import one_line
from prompt_objects.interfaces.terminal.keyboard import Keyboard
from prompt_objects.interfaces.terminal.output import diff_style, note, verbatim

_MEANINGS = {
    "approve": "this once",
    "always": "this, and the same from now on",
    "refuse": "with a reason, if you like",
}
_IN_A_FORK = {
    "approve": "this and the rest of the fork, for real",
    "stub": "do nothing, and use the original's results",
}


def meanings(options: Sequence[str]) -> dict[str, str]:
    """Of an approval's options."""
    return _MEANINGS | _IN_A_FORK if STUB in options else _MEANINGS


def belongs_to(request: Mapping[str, Any]) -> str:
    """Which work it holds up. A server of an older release does not say."""
    workspace, task = request.get("workspace_session_id", "default"), request.get("task")
    where = "" if workspace == "default" else f" (workspace {workspace})"
    return f"For: {verbatim(one_line(task, 100))}{where}" if task else ""


def show_request(request: Mapping[str, Any], write: Callable[..., None] = note) -> None:
    """All of it: nothing is cut, and no character is hidden."""
    verb = "needs approval" if is_approval(request) else "asks"
    write(f"{request['po_name']} {verb} (request {request['id'][:8]})", fg="yellow", bold=True)
    if about := belongs_to(request):
        write(about, dim=True)
    write(verbatim(request["question"]) if is_approval(request) else request["question"])
    detail = verbatim(request["detail"])
    for line in detail.split("\n") if detail else ():
        write(f"  │ {line}", **(diff_style(line) if detail.startswith("--- ") else {"bold": True}))


def show_with_command(request: Mapping[str, Any], env: str, write: Callable[..., None]) -> None:
    show_request(request, write)
    if request["options"]:
        write(f"Options: {' | '.join(request['options'])}")
    answer = "approve" if is_approval(request) else "-" if request["secret"] else "TEXT"
    write(f"Answer with: prompt_objects respond {env} {request['id'][:8]} {answer}", dim=True)


async def ask(request: Mapping[str, Any], keyboard: Keyboard) -> str:
    options = request["options"]
    await keyboard.set_typing_aside()
    note()
    show_request(request)
    # Beside options that are numbers, "2" could mean two things.
    numbered = {} if any(map(str.isdigit, options)) else _numbered(options)
    for number, option in enumerate(options, 1):
        meaning = meanings(options).get(option, "") if is_approval(request) else ""
        note(f"  {f'{number}.' if numbered else '-'} {option:8} {meaning}".rstrip())
    prompt = "secret (not shown)> " if request["secret"] else "answer> "
    while not (typed := (await keyboard.line(prompt, secret=request["secret"])).strip()):
        pass
    if not is_approval(request):
        return numbered.get(typed, typed)
    short_forms = numbered | SHORT_FORMS | {option.lower(): option for option in options}
    answer = short_forms.get(typed.lower(), typed)
    if answer == "refuse" and keyboard.is_terminal:
        reason = (await keyboard.line("reason (optional)> ")).strip()
        answer = refusal(reason) if reason else answer
    return answer


async def pick(
    what: str, choices: Mapping[str, str], keyboard: Keyboard, *, default: str, free: bool = False
) -> str:
    """One of `choices`, by its number or name. With `free`, any other name too."""
    numbered, width = _numbered([*choices]), max(map(len, choices))
    for number, name in numbered.items():
        note(f"  {number}. {name:{width}}  {choices[name]}".rstrip(), bold=name == default or None)
    known = {name.lower(): name for name in choices} | numbered | {"": default}
    while True:
        typed = (await keyboard.line(f"{what} [{default}]> ")).strip()
        if typed.lower() in known or (free and not typed.isdigit()):
            return known.get(typed.lower(), typed)
        note(f"Type a number from 1 to {len(choices)}, or a name.", fg="yellow")


async def confirm(question: str, keyboard: Keyboard) -> bool:
    """Asks until the answer is yes or no."""
    await keyboard.set_typing_aside()
    if not keyboard.is_terminal:
        note(f"{question} [y/n]")
    while True:
        typed = (await keyboard.line(f"{question} [y/n] ")).strip().lower()
        if typed in SHORT_FORMS:
            return typed.startswith("y")


def _numbered(options: Sequence[str]) -> dict[str, str]:
    return {str(number): option for number, option in enumerate(options, 1)}
