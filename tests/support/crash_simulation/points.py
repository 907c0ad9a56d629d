"""Where a process can crash. These wrap the runtime from outside, in a forked process only."""

import sys
import threading
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path

from prompt_objects.features.checkpoints.store import Store
from prompt_objects.journal.db.sqlite import Sqlite
from prompt_objects.journal.transaction import Transaction

# The chance of a crash at one point of each group. A change runs some twenty git commands.
_CHANCES = {"journal": 0.2, "model": 0.03, "effect": 0.2, "git": 0.04, "file": 0.2}
_CHANCES["checkpoint"] = 0.02
# Every run writes these again and again, and gives up after five crashes in one step.
_FREQUENT = ("no event", "run_", "model_", "call_", "cut_off")


def chance(group, detail):
    return 0.04 if detail.startswith(_FREQUENT) else _CHANCES[group]


def install(point):
    """Call `point(group, detail)` at each point from now on."""
    _around_commits(point)
    _between_steps_of_changes(point)
    _around_checkpoints(point)


def _around_commits(point):
    current, append = threading.local(), Transaction.append

    def noting(self, place, *events):
        append(self, place, *events)
        if events:
            current.kind = events[-1].kind

    def wrapped(writing):
        @contextmanager
        def wrapper(*arguments, **options):
            current.kind = "no event"
            with writing(*arguments, **options) as connection:
                yield connection
                point("journal", f"{current.kind}, before its commit")
            point("journal", f"{current.kind}, after its commit")

        return wrapper

    Transaction.append = noting
    Sqlite.writing = wrapped(Sqlite.writing)
    Sqlite.writing_at_once = wrapped(Sqlite.writing_at_once)


def _around_checkpoints(point):
    opening = Store.open

    @contextmanager
    def open_store(self):
        with opening(self) as records:
            commit = records.commit
            records.commit = lambda: (point("checkpoint", "before a step's commit"), commit())
            yield records
            point("checkpoint", "before its commit")

    Store.open = open_store


def _between_steps_of_changes(point):
    def audit(event, arguments):
        if event == "subprocess.Popen" and arguments[0] == "git":
            words = dropwhile(lambda word: word == "-c" or "=" in word, arguments[1][1:])
            point("git", f"before {next(words)}")
        elif event in ("os.rename", "os.remove"):
            file = Path(arguments[1] if event == "os.rename" else arguments[0])
            verb = "writing" if event == "os.rename" else "removing"
            if file.suffix == ".md":
                point("file", f"before {verb} a definition")
            elif file.name == "file":
                point("file", f"before {verb} a working file")
            elif file.name == "unfinished-change.json":
                point("file", f"before {verb} the note of a change")

    sys.addaudithook(audit)
