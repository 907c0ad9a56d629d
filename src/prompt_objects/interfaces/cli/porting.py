"""`port`: from the Ruby gem's code to Python."""

import click

from prompt_objects import app
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.exit_codes import WAITING
from prompt_objects.interfaces.terminal.output import has_terminal, note, say, say_json, verbatim


@click.command()
@params.env_argument
@click.argument("name")
@click.option("--approve", is_flag=True, help="Write the draft that was shown last.")
@params.model_option
@params.json_option
@params.asynchronous
async def port(env: str, name: str, approve: bool, model: str | None, as_json: bool) -> int:
    """Have the model translate a Ruby tool or service to Python.

    This is for environments from the Ruby gem. Nothing is written until you approve the draft. With
    no terminal, it shows the draft and exits with 3.
    """
    from prompt_objects.interfaces.terminal.model_setup import ensure_model

    opened = open_app(find(env), model=model)
    porting, env = opened.ruby_port(name), app.command_name(opened.location)
    try:
        if not approve:
            await ensure_model(opened, None)
            note(f"Drafting {porting.path}…", dim=True)
            if not await _is_approved(porting, await porting.draft(), as_json):
                command = f"prompt_objects port {env} {porting.name} --approve"
                note(f"You can edit the draft in {porting.draft_file}. To write it: {command}")
                return 0 if has_terminal() and not as_json else WAITING
        commit = await porting.approve()
    finally:
        await opened.models.pool.aclose()
    if as_json:
        say_json({"hash": commit, "path": porting.path})
    else:
        say(f"Wrote {porting.path}. Undo: prompt_objects revert {env} {commit[:8]}")
    return 0


async def _is_approved(porting: "app.RubyPort", source: str, as_json: bool) -> bool:
    from prompt_objects.interfaces.terminal.asking import confirm
    from prompt_objects.interfaces.terminal.keyboard import Keyboard
    from prompt_objects.interfaces.terminal.signals import Interrupted

    if as_json:
        say_json({"path": porting.path, "draft": porting.draft_file, "source": source})
        return False
    say(verbatim(source))
    power = "in process, with your full power" if porting.is_service else "in the sandbox"
    note(f"It would run {power}.", fg="yellow")
    try:
        return has_terminal() and await confirm(f"Write it to {porting.path}?", Keyboard())
    except (EOFError, Interrupted):
        return False
