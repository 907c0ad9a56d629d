"""`worker` and `cluster`: the commands for many machines."""

import click

from prompt_objects import app
from prompt_objects.core.errors import InvalidInput
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.output import note, say


@click.command()
@params.env_argument
@params.port_option(0)
@params.host_option
@params.model_option
@params.dir_option
def worker(env: str, port: int, host: str, model: str | None, workdir: str | None) -> None:
    """Start a worker process that executes runs for a cluster.

    It needs PROMPT_OBJECTS_DATABASE_URL and PROMPT_OBJECTS_TEMPORAL. It has no web interface or
    API: its port serves only /healthz, /readyz and /metrics.
    """
    location = find(env)
    if not location.cluster:
        raise InvalidInput(
            "A worker needs PROMPT_OBJECTS_DATABASE_URL and PROMPT_OBJECTS_TEMPORAL. "
            "On one machine use `serve`, or try `prompt_objects cluster`."
        )
    from prompt_objects.interfaces.web.server import listen

    working = open_app(location, model=model, workdir=workdir, background=True)

    def on_ready(url: str) -> None:
        say(f"Working for {location.name}. Metrics are at {url}/metrics", bold=True)

    listen(working, host, port, on_ready, api=False)


@click.command()
@params.optional_env
@click.option(
    "--workers",
    default=2,
    show_default=True,
    type=click.IntRange(0, 32),
    metavar="N",
    help="How many workers to start besides the server.",
)
@params.port_option(3000)
@params.model_option
@params.dir_option
def cluster(
    env: str | None, workers: int, port: int, model: str | None, workdir: str | None
) -> int:
    """Start a trial cluster on this machine.

    This starts PostgreSQL, Temporal, a server and workers. PostgreSQL's server and the `temporal`
    command must be installed. Their data is kept for the next time. Ctrl-C stops them all.
    """
    given = {"--model": model, "--dir": workdir}
    options = [word for flag, value in given.items() if value for word in (flag, value)]
    return app.run_local_cluster(find(env, create=True), workers, port, options, note)
