"""Which schema holds an environment's journal.

The folder keeps the name, so the journal follows it when it is moved, renamed or mounted elsewhere.
A copy of the folder has the name too, so the schema records which folder is its own.
"""

import re
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from filelock import FileLock

from prompt_objects.core.errors import StorageError, log
from prompt_objects.environment.cluster import Cluster
from prompt_objects.environment.files import write_atomically
from prompt_objects.environment.layout import SCHEMA
from prompt_objects.journal.db.open_files import OpenFiles
from prompt_objects.journal.db.postgres import Postgres
from prompt_objects.journal.ledger import Ledger
from prompt_objects.journal.origin import Origin, read_origin, save_origin


def open_schema(
    cluster: Cluster, name: str, state: Path, local_journal: Path, files: OpenFiles | None = None
) -> Postgres:
    file, prefix = state / SCHEMA, f"po_{re.sub('[^a-z0-9]', '_', name.lower())[:40]}_"
    with FileLock(state / "migration.lock"):
        is_new = not file.exists()
        schema = prefix + token_hex(4) if is_new else file.read_text(errors="replace").strip()
        if not re.fullmatch("po_[a-z0-9_]{1,60}", schema):
            raise StorageError(
                f"{file} should hold the name of this environment's schema, such as {prefix}1f2e. "
                "`\\dn` in psql lists them."
            )
        database = Postgres(cluster.database_url, schema, cluster.failover / 2, files)
        if original := _claim(database, file):
            database.close()
            log.warning(
                "%s is a copy of %s, which keeps the schema %s and its runs. The copy starts with "
                "an empty journal. To bring the threads, use `env export` and `env import`.",
                *(state, original.parent, schema),
            )
            schema = prefix + token_hex(4)
            database = Postgres(cluster.database_url, schema, cluster.failover / 2, files)
            _claim(database, file)
        if is_new or original:
            write_atomically(file, f"{schema}\n".encode())
    if is_new and local_journal.exists():
        log.warning(
            "%s starts with an empty journal in PostgreSQL. To bring its threads, run `env export` "
            "without the cluster's variables and `env import` with them.",
            name,
        )
    same_name = database.schemas(prefix) if is_new else []
    if others := [each for each in same_name if each != schema and len(each) == len(schema)]:
        log.warning(
            "The database also holds %s, of another folder named %s. This one has its own journal. "
            "To be a node of that one, mount its folder here.",
            ", ".join(others[:5]),
            name,
        )
    return database


def _claim(database: Postgres, file: Path) -> Path | None:
    """Record the file as the schema's own, unless it is a copy. Then return the original."""
    with database.connect() as connection:
        if (known := read_origin(Ledger(connection))) and known.path == file:
            return None
    with database.writing(sync=True) as connection:
        if (known := read_origin(Ledger(connection))) and _is_twin(known, file):
            return known.path
        save_origin(Ledger(connection), Origin(database.schema, file))
    return None


def _is_twin(known: Origin, file: Path) -> bool:
    with suppress(OSError):
        # Two mounts of one shared folder differ in their device, and agree in the inode.
        is_other = known.path.stat().st_ino != file.stat().st_ino
        return is_other and known.path.read_text(errors="replace").strip() == known.id
    return False
