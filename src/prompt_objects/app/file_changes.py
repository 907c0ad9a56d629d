"""Reading checkpoints with no runtime, and telling a thread of an undo."""

import time
from contextlib import suppress

from prompt_objects.app.journals import open_journal
from prompt_objects.core.definitions import Manifest
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.events import FilesUndone, Place
from prompt_objects.environment.files import read_text
from prompt_objects.environment.formats.manifest import parse_manifest
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import Location
from prompt_objects.features.checkpoints.api import Checkpoints
from prompt_objects.features.checkpoints.store import Store
from prompt_objects.features.checkpoints.views import UndoReport
from prompt_objects.journal.store import Journal
from prompt_objects.runtime.secrets import Secrets

_PATHS_TOLD = 20


def open_checkpoints(location: Location) -> Checkpoints:
    """For reading. It runs no user's code."""

    def secrets() -> Secrets:
        manifest = Manifest()
        with suppress(InvalidInput):
            manifest = parse_manifest(read_text(location.manifest))[0]
        return Secrets(Home(), location, manifest)

    return Checkpoints(location, Store(location.state, time.time), open_journal(location), secrets)


async def tell_thread(journal: Journal, report: UndoReport) -> None:
    """Or the model would go on as if its changes were still there."""
    paths = [each.path for each in report.files if each.outcome != "conflict"]
    if paths and not report.dry_run:
        root = journal.read.run(report.root_run_id)
        event = FilesUndone(redo=report.redo, count=len(paths), paths=tuple(paths[:_PATHS_TOLD]))
        await journal.write(lambda tx: tx.append(Place(root.thread_id, root.po_name), event))
