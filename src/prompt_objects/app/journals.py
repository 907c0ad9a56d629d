"""Opening an environment's journal, with the Ruby gem's threads in it if it has any."""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from prompt_objects.core.definitions import Manifest
from prompt_objects.environment.cluster import Cluster, configured_cluster
from prompt_objects.environment.home import Home
from prompt_objects.environment.layout import GEM_SESSIONS, JOURNAL, SCHEMA
from prompt_objects.environment.location import Location
from prompt_objects.journal.db.database import Database
from prompt_objects.journal.db.open_files import OpenFiles
from prompt_objects.journal.db.sqlite import Sqlite
from prompt_objects.journal.search.backlog import index_backlog
from prompt_objects.journal.store import Journal
from prompt_objects.runtime.process.presence import try_lock
from prompt_objects.runtime.secrets import Secrets


def open_database(
    cluster: Cluster | None, name: str, state: Path, file: Path, files: OpenFiles | None = None
) -> Database:
    if not cluster:
        return Sqlite(file, state / "migration.lock", files)
    from prompt_objects.features.cluster.schemas import open_schema

    return open_schema(cluster, name, state, file, files)


def discard_database(state: Path) -> None:
    """Drop the PostgreSQL schema of an environment that is being deleted."""
    if (state / SCHEMA).exists() and (cluster := configured_cluster()):
        from prompt_objects.features.cluster.schemas import open_schema

        with closing(open_schema(cluster, "", state, state / JOURNAL)) as database:
            database.drop()


def open_journal(
    location: Location, clock: Callable[[], float] = time.time, files: OpenFiles | None = None
) -> Journal:
    database = open_database(
        location.cluster, location.name, location.state, location.journal, files
    )
    journal = Journal(database, clock)
    if not location.plain and (sessions := location.root / GEM_SESSIONS).is_file():
        from prompt_objects.journal.ruby.sessions import import_sessions

        import_sessions(journal.database, sessions, Secrets(Home(), location, Manifest()).mask)
    index_backlog(database)
    return journal


def local_cluster_script(location: Location) -> Path | None:
    """If a local cluster has the journal and this process is outside it, the script to join it."""
    if location.cluster or not (script := location.state / "cluster.sh").exists():
        return None
    if lock := try_lock(location.state / "cluster.lock"):
        lock.release()  # The script was left by a cluster that was killed.
    return None if lock else script
