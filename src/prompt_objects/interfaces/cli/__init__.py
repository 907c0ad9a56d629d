"""The `prompt_objects` command. Each subcommand imports what is heavy only when it is called."""

import gc
import io
import logging
import os
import sys
from typing import NoReturn

import click

from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.text import storable
from prompt_objects.interfaces.cli.commands import cli
from prompt_objects.interfaces.terminal.exit_codes import FAILED, WRONG_USAGE
from prompt_objects.interfaces.terminal.output import complain, note, stdout


def main() -> NoReturn:
    # Imports make many objects and little garbage, and by default the collector reads them often.
    gc.set_threshold(50_000, 2, 2)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # A stream that the shell has closed is None.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115, PTH123
    logging.getLogger("prompt_objects").addHandler(_Notes())
    try:
        sys.exit(_run())
    except BrokenPipeError:
        sys.exit(FAILED)
    finally:
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """The write that failed has been dealt with, by us or Click. Python would try again at exit."""
    try:
        if output := stdout():
            output.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())


def _run() -> int:
    try:
        if unreadable := [each for each in sys.argv[1:] if storable(each) != each]:
            raise click.UsageError(f"The argument {storable(unreadable[0])[:60]!r} is not UTF-8.")
        return cli.main(prog_name=_program(), standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        note(error.format_message())
        return WRONG_USAGE
    except click.UsageError as error:
        usage = f" {' '.join(error.ctx.get_usage().split())}" if error.ctx else ""
        cause = error.format_message()
        complain(f"{cause}{'' if cause.rstrip(')').endswith(('.', '?')) else '.'}{usage}")
        return WRONG_USAGE
    except (click.Abort, KeyboardInterrupt):
        note("Interrupted.")
    except PromptObjectsError as error:
        complain(error)
    except BrokenPipeError:
        raise
    except OSError as error:
        complain(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    return FAILED


def _program() -> str:
    return "poop" if sys.argv[0].endswith(("poop", "poop.exe")) else "prompt_objects"


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(self.format(record), fg="yellow" if record.levelno > logging.INFO else None)
