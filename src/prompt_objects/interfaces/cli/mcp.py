"""`serve --mcp` and `mcp-config`: an environment as a program that an MCP client starts."""

import logging
import os
import signal
import sys
from typing import Any

import click

from prompt_objects import app
from prompt_objects.core.errors import log
from prompt_objects.core.providers import KEY_VARIABLES
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.output import note, say_json, stdout

# Where programs and models are found. None of these is a key.
_PASSED_ON = (
    *("PATH", "PYTHONPATH", "PROMPT_OBJECTS_MODEL", "PROMPT_OBJECTS_BASE_URL", "OLLAMA_HOST"),
    *("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OPENROUTER_BASE_URL"),
)

approvals_option = click.option(
    "--mcp-approvals",
    is_flag=True,
    help="Let the MCP client's model answer approvals. By default only its user can.",
)


async def serve_stdio(location: "app.Location", approves: bool, **options: Any) -> None:
    import asyncio

    from prompt_objects.interfaces.mcp.server import mcp_server

    if file := os.environ.get("PROMPT_OBJECTS_LOG"):
        path = os.path.expanduser(file)  # noqa: PTH111 (Path's own raises for an unknown user)
        log.addHandler(logging.FileHandler(path, encoding="utf-8"))
    # A desktop client starts us in any folder, often the root of the disk.
    env = open_app(location, default_workdir=app.files_folder(location), **options)
    log.setLevel(logging.INFO)
    log.info("Serving %s over MCP on stdin and stdout.", env.location.name)
    for problem in env.problems.of_files():
        log.warning("%s: %s", problem.severity, problem)
    # The read of stdin cannot be cancelled, so Ctrl-C would wait for a line. Runs survive this.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    async with env:
        await mcp_server(env, approves=approves, stopping=asyncio.Event()).serve_stdio(stdout())


@click.command("mcp-config")
@params.optional_env
@params.model_option
@params.dir_option
@approvals_option
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def mcp_config(
    env: str | None, model: str | None, workdir: str | None, mcp_approvals: bool
) -> None:
    """Print the JSON that adds an environment to an MCP client.

    The JSON works even if the client passes on none of your shell's variables. It has no API key in
    it, so save yours with `setup`.
    """
    location, home = find(env, create=True), app.Home()
    # -P keeps the folder in which the client starts us off Python's path.
    arguments = ["-P", "-m", "prompt_objects", "serve", "--mcp", str(location.root)]
    arguments += ["--model", open_app(location).models.pool.id_of(model)] if model else []
    if workdir:
        arguments += ["--dir", str(app.working_directory(location, workdir)[0])]
    arguments += ["--mcp-approvals"] * mcp_approvals
    variables = {name: os.environ[name] for name in _PASSED_ON if os.environ.get(name)}
    variables["PROMPT_OBJECTS_HOME"] = str(home.path)
    entry = {"command": sys.executable, "args": arguments, "env": variables}
    say_json({"mcpServers": {location.name: entry}})
    if unsaved := sorted(n for n in KEY_VARIABLES - {*home.saved_variables()} if os.environ.get(n)):
        note(
            f"The client will not have {', '.join(unsaved)} from this shell. If the model needs "
            "a key, save it with `prompt_objects setup`, or add it under `env`.",
            fg="yellow",
        )
