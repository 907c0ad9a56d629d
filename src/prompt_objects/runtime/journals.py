"""Opening an environment's journal, with the Ruby gem's threads in it if it has any."""

import time
from collections.abc import Callable

from prompt_objects.core.definitions import Manifest
from prompt_objects.environment.home import Home
from prompt_objects.environment.layout import GEM_SESSIONS
from prompt_objects.environment.location import Location
from prompt_objects.journal.store import Journal
from prompt_objects.runtime.secrecy import Secrecy


def open_journal(location: Location, clock: Callable[[], float] = time.time) -> Journal:
    journal = Journal(location.journal, location.state / "migration.lock", clock)
    if not location.plain and (sessions := location.root / GEM_SESSIONS).is_file():
        from prompt_objects.journal.gem_sessions import bring_in

        bring_in(journal.database, sessions, Secrecy(Home(), location, Manifest()).mask)
    return journal
