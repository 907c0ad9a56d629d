"""`prompt`: list an environment's prompts, print one, or send it to an object."""

from base64 import b64encode
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from prompt_objects.core.text import counted
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.messages import text_or_stdin
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.listings import say_prompts
from prompt_objects.interfaces.terminal.output import note, say, say_json

if TYPE_CHECKING:
    from prompt_objects.prompts import Image


@click.command()
@params.env_argument
@click.argument("name", required=False)
@click.argument("pairs", nargs=-1, metavar="[KEY=VALUE]...")
@click.option(
    "--to", metavar="OBJECT", shell_complete=params.complete_object, help="Send it to this object."
)
@click.option("--new-thread", is_flag=True, help="Send it in a new thread.")
@params.workspace_option
@params.run_options
@params.asynchronous
async def prompt(
    env: str, name: str | None, pairs: Sequence[str], to: str | None, as_json: bool, **options: Any
) -> int:
    """Fill in a reusable prompt, and print it or send it.

    NAME is a prompt from the environment's prompts/ folder, and each KEY=VALUE is one of its
    arguments. With no NAME it lists the prompts. Give `-` as a VALUE to read it from stdin.
    """
    from prompt_objects.interfaces.cli.run_output import send_and_show
    from prompt_objects.prompts.lines import as_one_message

    location = find(env)
    prompts = open_app(location).prompts
    if name is None:
        if as_json:
            say_json({"prompts": [each.describe() for each in prompts.prompts.values()]})
        else:
            say_prompts(prompts.prompts.values())
        return 0
    messages = await prompts.get(name).render(**_values(pairs))
    content, images = as_one_message(messages)
    if to is not None:
        return await send_and_show(
            location, to, content, attachments=images, as_json=as_json, **options
        )
    if as_json:
        listed = [{"role": each.role, "content": [*map(_block, each.content)]} for each in messages]
        say_json({"messages": listed})
    else:
        say(content)
        if images:
            note(f"It also has {counted(len(images), 'image')}, which --json prints.", dim=True)
    return 0


def _values(pairs: Sequence[str]) -> dict[str, str]:
    values = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise click.UsageError(f"Write {pair[:40]!r} as KEY=VALUE.")
        if key in values:
            raise click.UsageError(f"{key[:40]} is given twice. Keep one.")
        values[key] = text_or_stdin(value)
    return values


def _block(block: "str | Image") -> dict[str, str]:
    if isinstance(block, str):
        return {"type": "text", "text": block}
    return {"type": "image", "data": b64encode(block.data).decode(), "mimeType": block.media_type}
