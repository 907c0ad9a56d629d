"""Finding and opening the environment that a command names."""

import gc
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from prompt_objects import app
from prompt_objects.core.errors import NotFound
from prompt_objects.interfaces.terminal.output import note, reserve_stdout


def find(env: str | None, *, create: bool = False) -> "app.Location":
    def tell(made: app.Location) -> None:
        note(f"Your default environment is in {made.root}.", dim=True)

    return app.find_environment(env, tell if create else None)


def names_an_environment(first: str, second: str | None) -> bool:
    """Whether it is the first, where an object and an environment may come in either order."""
    names = app.Home().names()
    if second is not None and (second in names or Path(second).is_dir()):
        return False
    if first in names or "/" in first:
        return True
    try:
        return Path(first).is_dir() and first not in app.object_names(find(None))
    except NotFound:
        return True


def open_app(location: "app.Location", **options: Any) -> "app.App":
    """Not yet opened. The user's Python may run from here on."""
    make = app.App  # Naming it imports the libraries, which `_prepare` then freezes.
    _prepare(location)
    reserve_stdout()
    env = make(location.root, **options)
    app.mark_all_children(env.presence.id)
    return env


def open_queries(location: "app.Location") -> "app.Queries":
    """For reading, which needs none of the runtime."""
    make = app.Queries
    _prepare(location)
    return make(app.open_journal(location))


def _prepare(location: "app.Location") -> None:
    """Call it once the libraries have loaded."""
    _freeze_libraries()
    if script := app.local_cluster_script(location):
        note(
            f"A local cluster has the runs of {location.name}, and this shell does not see them. "
            f"To join it: . {shlex.quote(str(script))}",
            fg="yellow",
        )


@contextmanager
def importing_libraries() -> Iterator[None]:
    """Imports make little garbage, so the collector rests. Only before the user's Python runs."""
    gc.disable()
    try:
        yield
        _freeze_libraries()
    finally:
        gc.enable()


@cache
def _freeze_libraries() -> None:
    """Spares the collector all that is imported so far, which is a fifth of a command's time.

    Only once, and before the user's Python runs: a frozen object's files are not flushed at exit.
    """
    gc.freeze()
