"""`message`, `respond`, `cancel`, `retry` and `timer`: starting runs and steering them."""

import json
import mimetypes
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prompt_objects import app
from prompt_objects.core.errors import InvalidInput, TooLarge
from prompt_objects.core.providers import model_override
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.listings import say_timers
from prompt_objects.interfaces.terminal.output import has_terminal, note, say, say_json

if TYPE_CHECKING:
    from prompt_objects.core.capability import Attachment

_LARGEST_INPUT = 5 * 1024 * 1024


@click.command()
@params.env_argument
@params.po_argument
@click.argument("text")
@click.option("--thread", "--session", "thread_id", metavar="ID", help="Continue this thread.")
@click.option("--new-thread", is_flag=True, help="Start a new thread.")
@click.option(
    "--steer",
    is_flag=True,
    help="If a run is in progress, give it this message at its next step instead of queueing it.",
)
@params.workspace_option
@click.option(
    "--client-request-id",
    metavar="ID",
    help="An idempotency key: sending again with the same ID starts no second run.",
)
@click.option(
    "--attach",
    multiple=True,
    metavar="FILE",
    type=click.Path(readable=False, path_type=Path),
    help="Add a text file, a PDF or an image. May be repeated.",
)
@click.option(
    "--output-schema",
    metavar="SCHEMA",
    help="A JSON Schema, or a file with one, that the answer must fit.",
)
@params.run_options
@params.asynchronous
async def message(env: str, po: str, text: str, attach: tuple[Path, ...], **options: Any) -> int:
    """Send one message to an object and print its answer.

    The message continues your last thread (conversation) with that object in this working
    directory. Give `-` as TEXT to read it from stdin.
    """
    from prompt_objects.interfaces.cli.run_output import send_and_show

    if options["thread_id"] is not None and options["new_thread"]:
        raise click.UsageError("Give --thread or --new-thread, not both.")
    location, content = find(env), text_or_stdin(text)
    options["attachments"] = [_attachment(path) for path in attach]
    if options["output_schema"] is not None:
        options["output_schema"] = _schema(options["output_schema"])
    return await send_and_show(location, po, content, **options)


@click.command()
@params.env_argument
@click.argument("request", metavar="ID")
@click.argument("text")
@params.events_option
@params.json_option
@params.asynchronous
async def respond(env: str, request: str, text: str, events: bool, as_json: bool) -> int:
    """Answer a question or an approval, and let its run continue.

    ID is a request's id, as `requests` lists it. To an approval, `approve` says yes once and
    `always` says yes from now on. Any other TEXT refuses, and the model reads it as the reason.
    Give `-` as TEXT to read it from stdin, which on a terminal hides what you type.
    """
    from prompt_objects.interfaces.cli.run_output import show_run, transport_to

    location = find(env)
    is_typed = text == "-" and has_terminal()
    answer = click.prompt("Answer", hide_input=True, err=True) if is_typed else text_or_stdin(text)
    async with transport_to(location) as transport:
        start = transport.call("respond", request, answer.strip())
        return await show_run(transport, start, location, events=events, as_json=as_json)


@click.command()
@params.env_argument
@click.argument("run")
@params.json_option
@params.asynchronous
async def cancel(env: str, run: str, as_json: bool) -> None:
    """Stop a run and all the work that it delegated.

    RUN is a run's id, as `runs` lists it.
    """
    from prompt_objects.interfaces.cli.run_output import transport_to

    async with transport_to(find(env)) as transport:
        ended = await transport.call("cancel", run)
    if as_json:
        say_json(ended)
    elif ended["status"] == "cancelled":
        say(f"Run {ended['run_id'][:8]} is cancelled.")
    else:
        say(f"Run {ended['run_id'][:8]} had already {ended['status']}. None of its work goes on.")


@click.command()
@params.env_argument
@click.argument("run")
@params.model_option
@params.events_option
@params.json_option
@params.asynchronous
async def retry(env: str, run: str, model: str | None, events: bool, as_json: bool) -> int:
    """Continue a run that failed or was cancelled.

    RUN must be the last run of its thread. The model does not get the message twice, and finished
    tool calls are not made again. The current limits and default model apply.
    """
    from prompt_objects.interfaces.cli.run_output import show_run, transport_to

    location, began = find(env), datetime.now(UTC)
    async with transport_to(location) as transport:

        async def start() -> dict[str, Any]:
            new = await transport.call("retry", run, model=model_override(model))
            if datetime.fromisoformat(new["created_at"]) < began:
                note(f"That run was retried before, as run {new['run_id'][:8]}.", fg="yellow")
            return new

        return await show_run(transport, start(), location, events=events, as_json=as_json)


@click.command()
@params.env_argument
@params.optional_po
@click.argument(
    "action",
    required=False,
    type=click.Choice(["run", "pause", "resume"], case_sensitive=False),
    metavar="[run|pause|resume]",
)
@params.run_options
@params.asynchronous
async def timer(
    env: str, po: str | None, action: str | None, events: bool, as_json: bool, **options: Any
) -> int:
    """List, run, pause or resume the objects' timers.

    A timer is the `autonomous` setting in an object's file. With no OBJECT it lists the timers.
    `run` fires one now, and prints the answer. Timers fire by themselves only while `serve` is
    running.
    """
    from prompt_objects.interfaces.cli.run_output import show_run
    from prompt_objects.interfaces.terminal.model_setup import ensure_model
    from prompt_objects.interfaces.terminal.transport import InProcess, run_json

    if po is not None and action is None:
        raise click.UsageError("Say what to do with the timer: run, pause or resume.")
    async with open_app(find(env), **options) as opened:
        if po is None:
            listed = opened.timers.list()
        elif action == "run":
            await ensure_model(opened, po)
            transport, tick = InProcess(opened), run_json(opened.timers.run(po))
            return await show_run(transport, tick, opened.location, events=events, as_json=as_json)
        else:
            switch = opened.timers.pause if action == "pause" else opened.timers.resume
            listed = [await switch(po)]
    if as_json:
        say_json({"timers": listed} if po is None else listed[0])
    elif listed:
        say_timers(listed)
    elif not opened.location.trusted:
        note(f"Timers are off until you run `prompt_objects env trust {env}`.")
    else:
        note(
            "No object has a timer. Give one `autonomous: 5m` in its frontmatter. If one should "
            f"have, `prompt_objects check {env}` says what is wrong."
        )
    return 0


def text_or_stdin(given: str) -> str:

    if given != "-":
        return given
    data = sys.stdin.buffer.read(_LARGEST_INPUT + 1)
    if len(data) > _LARGEST_INPUT:
        raise TooLarge("The input is over 5 MB. Put it in a file, and have the object read that.")
    try:
        return app.decode(data)
    except app.FileError:
        raise InvalidInput("The input is not UTF-8 text. Convert it to UTF-8.") from None


def _schema(given: str) -> dict[str, Any]:
    from prompt_objects.core.output import checked_schema

    try:
        text = given if given.lstrip().startswith("{") else app.read_text(Path(given))
        try:
            schema = json.loads(text)  # YAML would refuse JSON that is indented with tabs
        except (ValueError, RecursionError):
            schema = app.parse(text).values or None
    except app.FileError as fault:
        raise InvalidInput(f"--output-schema {given[:80]!r}: {fault}") from None
    return checked_schema(schema)


def _attachment(path: Path) -> "Attachment":
    from prompt_objects.core.capability import Attachment

    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_INPUT + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot attach {path}: {error.strerror}. Check the path.") from None
    if len(data) > _LARGEST_INPUT:
        raise TooLarge(f"{path} is over 5 MB, the limit for an attachment. Make it smaller.")
    mimetypes.add_type("image/webp", ".webp")
    return Attachment(path.name, mimetypes.guess_type(path)[0] or "text/plain", data)
