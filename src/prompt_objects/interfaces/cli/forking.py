"""`fork`: going on from a step of a run, with something changed."""

from typing import Any, get_args

import click

from prompt_objects.core.approvals import Effects
from prompt_objects.core.providers import model_override
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_queries
from prompt_objects.interfaces.terminal.output import has_terminal, note, say_json


@click.command()
@params.env_argument
@click.argument("run")
@click.option(
    "--at",
    type=click.IntRange(1),
    metavar="STEP",
    help="The number of the step to rerun from. Default: the run's message.",
)
@click.option(
    "--prompt", metavar="TEXT", help="Replace the prompt of that step's object, in this fork only."
)
@click.option("--message", metavar="TEXT", help="Replace the message at that step.")
@click.option("--result", metavar="TEXT", help="Replace the result of the tool call at that step.")
@click.option(
    "--effects",
    type=click.Choice(get_args(Effects)),
    help="What to do with later writes, commands and network requests: make them (real), ask "
    "before the first (ask), or fake them (stub). Default: ask on a terminal, else real.",
)
@params.run_options
@params.asynchronous
async def fork(env: str, run: str, events: bool, as_json: bool, **edits: Any) -> int:
    """Rerun from any step with another prompt, message or result.

    With no step and no change, it lists the run's steps. The steps before --at are reused, with no
    model call or side effect. Later steps act on your files as they are now. The original run is
    kept. Give `-` as a TEXT to read it from stdin.
    """
    from prompt_objects.interfaces.cli.messages import text_or_stdin
    from prompt_objects.interfaces.cli.run_output import show_run, transport_to
    from prompt_objects.interfaces.terminal.reports import say_side_by_side, say_steps

    location = find(env)
    read = open_queries(location)
    if all(each is None for each in edits.values()):
        if as_json:
            steps = enumerate(read.timeline(run).steps, 1)
            say_json({"steps": [{"step": n} | each.model_dump(mode="json") for n, each in steps]})
        else:
            say_steps(read, run)
            note("Choose one with --at STEP.", dim=True)
        return 0
    for key in ("prompt", "message", "result"):
        edits[key] = edits[key] and text_or_stdin(edits[key])
    # A server of an older release knows no `effects`.
    if (effects := edits.pop("effects") or ("ask" if has_terminal() else "real")) != "real":
        edits["effects"] = effects
    edits["model"], forked = model_override(edits["model"]), {}
    async with transport_to(location) as transport:

        async def start() -> dict[str, Any]:
            forked.update(await transport.call("fork", run, **edits))
            return forked

        code = await show_run(transport, start(), location, events=events, as_json=as_json)
    if forked and not as_json:
        say_side_by_side(read, forked["run_id"])
    return code
