"""The environment's prompts as slash commands."""

import re

from prompt_objects.core.capability import Attachment
from prompt_objects.core.errors import InvalidInput
from prompt_objects.interfaces.repl.commands import ALIASES, COMMANDS
from prompt_objects.interfaces.repl.session import Session
from prompt_objects.interfaces.terminal.signals import interruptible
from prompt_objects.prompts.lines import as_one_message, parse_line, usage

_PROMPT = re.compile(r"/(?P<explicit>prompt +)?(?P<name>[\w.-]+)(?:\s+(?P<text>.*))?", re.DOTALL)


async def fill_prompt(session: Session, line: str) -> tuple[str, list[Attachment]] | None:
    """The message that a line stands for, if it names a prompt. Our commands win a name."""
    if not (found := _PROMPT.fullmatch(line)):
        return None
    name, prompts = found["name"], session.env.prompts
    is_taken = name.lower() in (*COMMANDS, *ALIASES)
    if not found["explicit"] and (is_taken or name not in prompts.prompts):
        return None
    prompt = prompts.get(name)
    try:
        with interruptible():
            return as_one_message(await prompt.render(**parse_line(prompt, found["text"] or "")))
    except InvalidInput as error:
        raise InvalidInput(f"{error} Write it as: /{usage(prompt)}") from None
