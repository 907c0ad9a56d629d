"""A prompt as a slash command, `/name key=value other text`, and as one message to an object."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from json import JSONDecoder, dumps

from prompt_objects.core.capability import Attachment
from prompt_objects.core.errors import InvalidInput, PromptObjectsError
from prompt_objects.core.prompt import Prompt
from prompt_objects.core.prompt_arguments import Argument
from prompt_objects.core.prompt_messages import Image, Message
from prompt_objects.prompts.server import PromptServer

_KEY = re.compile(r"(?<!\S)(\w+)=")
_VALUE = re.compile(r"'(?P<quoted>[^']*)'(?!\S)|\S*")
_LAST_WORD = re.compile(r"""(?<!\S)(?:(?P<key>\w+)=(?P<value>"[^"]*|\S*)|\S*)\Z""")
_MOST_SUGGESTIONS = 100


@dataclass(frozen=True)
class Suggestion:
    """`text` replaces the line from `start` on."""

    text: str
    start: int
    description: str = ""


def usage(prompt: Prompt) -> str:
    names = (f"{n}=…" if each.required else f"[{n}=…]" for n, each in prompt.parameters.items())
    return " ".join([prompt.name, *names])


def parse_line(prompt: Prompt, text: str) -> dict[str, str]:
    """Pairs count on the first line. The other text is the first argument that is still open."""
    given, rest = _pairs(prompt, text)
    key = _KEY.match(rest)
    if key and key[1] in given:
        raise InvalidInput(f"The argument {key[1]!r} is given twice. Keep one.")
    close = get_close_matches(key[1].lower(), prompt.parameters, 1, 0.75) if key else []
    if key and close and key[1] not in prompt.parameters:
        raise InvalidInput(f"{prompt.name} has no argument {key[1]!r}. Did you mean {close[0]!r}?")
    if rest:
        if not (still_open := _open(prompt, given)):
            raise InvalidInput(
                f"No argument is left for {rest[:40]!r}. Put quotes round a value with spaces."
            )
        given[still_open[0].name] = rest
    return given


def _pairs(prompt: Prompt, text: str) -> tuple[dict[str, str], str]:
    given: dict[str, str] = {}
    rest, position, first_line_end = [], 0, f"{text}\n".index("\n")
    for key in _KEY.finditer(text, 0, first_line_end):
        if key.start() >= position and key[1] in prompt.parameters and key[1] not in given:
            rest.append(text[position : key.start()].strip())
            given[key[1]], position = _value(text, key.end())
    return given, " ".join(filter(None, [*rest, text[position:].strip()]))


def _value(text: str, start: int) -> tuple[str, int]:
    if text.startswith(('"', "[", "{"), start):
        with suppress(ValueError, RecursionError):
            value, end = JSONDecoder(strict=False).raw_decode(text, start)
            return value if isinstance(value, str) else text[start:end], end
    # A Windows path in double quotes is no JSON.
    pattern = _VALUE.pattern.replace("'", '"') if text.startswith('"', start) else _VALUE.pattern
    found = re.compile(pattern).match(text, start)
    assert found
    return found[0] if found["quoted"] is None else found["quoted"], found.end()


def _open(prompt: Prompt, given: dict[str, str]) -> list[Argument]:
    unset = (each for name, each in prompt.parameters.items() if name not in given)
    return sorted(unset, key=lambda each: not each.required)


async def suggestions(server: PromptServer, line: str) -> list[Suggestion]:
    """For the end of a line that starts with a slash: a name, an argument or a value."""
    name, space, text = line[1:].partition(" ")
    prompts = server.prompts
    if not space:
        return [
            Suggestion(each, 1, prompt.description)
            for each, prompt in prompts.items()
            if each.casefold().startswith(name.casefold())
        ]
    if not (prompt := prompts.get(name)) or "\n" in text or not (last := _LAST_WORD.search(text)):
        return []
    offset, (given, rest) = len(line) - len(text), _pairs(prompt, text[: last.start()])
    if last["key"] not in prompt.parameters:
        return [
            Suggestion(f"{each.name}=", offset + last.start(), each.summary)
            for each in _open(prompt, given)[bool(rest) :]
            # Within running text, only a word that has been begun can be meant as a name.
            if each.name.startswith(last[0]) and (last[0] or not rest)
        ]
    with suppress(PromptObjectsError):  # sending it reports the fault
        values = await prompt.completions(last["key"], last["value"].lstrip('"'), given)
        return [
            Suggestion(_quoted(each), offset + last.start("value"))
            for each in values[:_MOST_SUGGESTIONS]
        ]
    return []


def _quoted(value: str) -> str:
    return dumps(value, ensure_ascii=False) if re.search(r"""\s|^["']""", value) else value


def as_one_message(messages: Sequence[Message]) -> tuple[str, list[Attachment]]:
    """An object has its own system prompt and history, so other roles become labelled text."""
    images = [each for message in messages for each in message.content if isinstance(each, Image)]
    is_plain = all(message.role == "user" for message in messages)
    texts = [each.text if is_plain else f"[{each.role}]\n{each.text}" for each in messages]
    attachments = [
        Attachment(f"image {number}", each.media_type, each.data)
        for number, each in enumerate(images, 1)
    ]
    text = "\n\n".join(filter(None, texts))
    return text or ", ".join(each.name for each in attachments), attachments
