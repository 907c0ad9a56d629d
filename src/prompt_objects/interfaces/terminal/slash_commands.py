"""Slash commands, and the environment's prompts among them. A command wins a name."""

import os
import re
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from prompt_objects.app import EnvironmentPrompts
from prompt_objects.core.capability import Attachment
from prompt_objects.core.errors import InvalidInput, NotFound, suggest
from prompt_objects.prompts.lines import Suggestion, as_one_message, parse_line, suggestions, usage

T = TypeVar("T")
Action = Callable[[T, str], Awaitable[None]]

# A path such as /etc/hosts starts a message, and so does a space before the slash.
_SLASHED = re.compile(r"/([\w?-]*)(?:\s+(.*))?", re.I | re.DOTALL)
_PROMPT = re.compile(r"/(?P<explicit>prompt +)?(?P<name>[\w.-]+)(?:\s+(?P<text>.*))?", re.DOTALL)
_ALIASES = {"quit": "exit", "prompts": "prompt", "?": "help", "": "help"}
# Scripts that send prompts with these names are older than the commands.
_YIELDING = {"diff", "undo", "redo", "notes", "schedules", "right", "wrong", "unmark"}


@dataclass(frozen=True)
class Command(Generic[T]):
    """The action's docstring is its line of help. An argument in brackets may be left out."""

    argument: str
    action: Action[T]
    choices: Callable[[T], Iterable[str]]

    @property
    def help(self) -> str:
        return self.action.__doc__ or ""


class Commands(dict[str, Command[T]]):
    """By name. `T` is what they act on."""

    def register(
        self, name: str, argument: str = "", choices: Callable[[T], Iterable[str]] = lambda _: ()
    ) -> Callable[[Action[T]], Action[T]]:
        def add(action: Action[T]) -> Action[T]:
            self[name] = Command(argument, action, choices)
            return action

        return add

    async def run_command(self, subject: T, line: str, prompts: EnvironmentPrompts) -> bool:
        """False if the line is a message."""
        if not (found := _SLASHED.fullmatch(line)):
            return False
        name, argument = _ALIASES.get(found[1].lower(), found[1].lower()), found[2] or ""
        if not (chosen := self.get(name)):
            known = (f"/{each}" for each in (*self, *prompts.prompts))
            if broken := prompts.problem_with(found[1]):
                raise InvalidInput(f"There is no command /{name[:40]}. {broken}")
            if os.path.exists(f"/{found[1]}"):  # noqa: PTH110 (Path's own raises for a long name)
                return False
            raise NotFound(
                f"There is no command /{name[:40]}. {suggest(f'/{name}', known)} "
                "To send it as a message, put a space before it."
            )
        if (argument and not chosen.argument) or (not argument and chosen.argument[:1].isalpha()):
            raise InvalidInput(f"Write it as: /{name} {chosen.argument}".rstrip())
        await chosen.action(subject, argument)
        return True

    async def suggest(self, subject: T, line: str, prompts: EnvironmentPrompts) -> list[Suggestion]:
        """For the end of a line."""
        if not line.startswith("/"):
            return []
        name, space, typed = line[1:].partition(" ")
        if not space:
            found = [Suggestion(n, 1, each.help) for n, each in self.items() if n.startswith(name)]
        else:
            choices = self[name].choices(subject) if name in self else ()
            found = [Suggestion(each, len(name) + 2) for each in choices if each.startswith(typed)]
        short = re.sub(r"\A/prompt +(?=\S+ )", "/", line)
        return found + [
            Suggestion(each.text, each.start + len(line) - len(short), each.description)
            for each in await suggestions(prompts, short)
        ]


async def fill_prompt(
    line: str, commands: Collection[str], prompts: EnvironmentPrompts
) -> tuple[str, list[Attachment]] | None:
    """The message that a line stands for, if it names a prompt."""
    if not (found := _PROMPT.fullmatch(line)):
        return None
    name = found["name"]
    is_taken = name.lower() in {*commands, *_ALIASES} - _YIELDING
    if not found["explicit"] and (is_taken or name not in prompts.prompts):
        return None
    prompt = prompts.get(name)
    try:
        return as_one_message(await prompt.render(**parse_line(prompt, found["text"] or "")))
    except InvalidInput as error:
        raise InvalidInput(f"{error} Write it as: /{usage(prompt)}") from None
