"""`serve` and `repl`: the commands that keep running."""

from contextlib import nullcontext, suppress
from typing import Any

import click

from prompt_objects import app
from prompt_objects.core.errors import NoModel
from prompt_objects.core.text import counted
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.mcp import approvals_option, serve_stdio
from prompt_objects.interfaces.cli.opening import (
    find,
    importing_libraries,
    names_an_environment,
    open_app,
)
from prompt_objects.interfaces.terminal.output import has_terminal, note, note_problems, say


@click.command()
@params.optional_env
@params.port_option(3000)
@params.host_option
@click.option("--web", is_flag=True, help="Serve HTTP, with MCP at /mcp. This is the default.")
@click.option("--mcp", is_flag=True, help="Serve MCP on stdin and stdout instead.")
@approvals_option
@click.option("-o", "--open", "opens", is_flag=True, help="Open the web interface in a browser.")
@params.model_option
@params.dir_option
def serve(
    env: str | None, port: int, host: str, web: bool, mcp: bool, opens: bool, **options: Any
) -> None:
    """Start the server: web interface, API, chats and timers.

    The server also runs schedules and services, and resumes unfinished runs. With no ENV it uses
    ./objects if that exists, else the default environment, which is created on first use.
    """
    import asyncio
    import threading
    import webbrowser

    if mcp and (web or opens):
        raise click.UsageError("--mcp serves no HTTP. Leave it out: the web server has /mcp too.")
    location = find(env, create=True)
    mcp_approvals, options["background"] = options.pop("mcp_approvals"), True
    if mcp:
        return asyncio.run(serve_stdio(location, mcp_approvals, **options))
    with importing_libraries():
        from prompt_objects.interfaces.web.server import listen

    served = open_app(location, **options)
    asyncio.run(_prepare(served, in_browser=opens))

    def on_ready(url: str) -> None:
        say(f"Serving {location.name} at {url}", bold=True)
        _introduce(served)
        if opens:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    return listen(served, host, port, on_ready, mcp_approvals=mcp_approvals)


async def _prepare(env: "app.App", *, in_browser: bool) -> None:
    """Without a model a server still starts: the UI or `setup` can choose one while it runs."""
    from prompt_objects.interfaces.terminal.model_setup import ensure_model

    try:
        await ensure_model(env, None, ask=not in_browser)
    except NoModel as error:
        if in_browser:
            note("No model is set up yet. Choose one in the browser.", fg="yellow")
        elif has_terminal():
            raise
        else:
            note(str(error), fg="yellow")
    finally:
        await env.models.pool.aclose()


def _introduce(env: "app.App") -> None:
    objects, name = env.registry.definitions.objects, app.command_name(env.location)
    note(f"{counted(len(objects), 'object')} in {env.location.root}. Ctrl-C stops the server.")
    note_problems(env.problems.of_files())
    for timer in env.timers.list():
        if timer.paused:
            note(
                f"The timer of {timer.po_name} ({timer.schedule}) is paused. {timer.reason or ''} "
                f"Start it with: prompt_objects timer {name} {timer.po_name} resume",
                fg="yellow",
            )
        else:
            note(f"{timer.po_name} runs by itself: {timer.schedule}.")
    if waiting := env.read.requests():
        note(f"{counted(len(waiting), 'request')} to answer: prompt_objects requests {name}")


@click.command()
@click.argument(
    "po",
    metavar="[OBJECT]",
    required=False,
    shell_complete=lambda *given: (
        params.complete_object(*given) + params.complete_environment(*given)
    ),
)
@params.optional_env
@click.option(
    "-s",
    "--sandbox",
    "in_sandbox",
    is_flag=True,
    help="Work on copies of the objects and your files, and decide at exit what to keep.",
)
@click.option("--thread", "--session", "thread_id", metavar="ID", help="Continue this thread.")
@click.option("--new-thread", is_flag=True, help="Start a new thread.")
@params.workspace_option
@params.model_option
@params.dir_option
@params.asynchronous
async def repl(
    po: str | None,
    env: str | None,
    in_sandbox: bool,
    model: str | None,
    workdir: str | None,
    **place: Any,
) -> int:
    """Chat with an object in the terminal.

    With no ENV it uses ./objects if that exists, else the default environment, which is created on
    first use. A single argument may be an object, an environment or a folder. In the chat, /help
    lists the commands.
    """
    from prompt_objects.interfaces.repl import sandbox
    from prompt_objects.interfaces.repl.loop import converse
    from prompt_objects.interfaces.repl.session import ReplSession
    from prompt_objects.interfaces.terminal.keyboard import Keyboard
    from prompt_objects.interfaces.terminal.model_setup import ensure_model
    from prompt_objects.interfaces.terminal.signals import Terminated, terminable

    if place["thread_id"] is not None and place["new_thread"]:
        raise click.UsageError("Give --thread or --new-thread, not both.")
    if po is not None and names_an_environment(po, env):
        po, env = env, po
    location, keyboard = find(env, create=True), Keyboard()
    folder, workdir = app.working_directory(location, workdir)
    copies = sandbox.sandbox(location, folder, keyboard) if in_sandbox else nullcontext(None)
    with suppress(Terminated), terminable():
        async with copies as trial:
            where, files = (trial.location, trial.workdir) if trial else (location, workdir)
            async with open_app(where, model=model, workdir=files) as opened:
                session = ReplSession(
                    opened, app.source_for(folder), app.command_name(location), keyboard, trial
                )
                session.begin(po, **place)
                await ensure_model(opened, session.po_name)
                return await converse(session)
    note("Stopped. A run that had not ended is stored, and goes on with its thread's next message.")
    return 1
