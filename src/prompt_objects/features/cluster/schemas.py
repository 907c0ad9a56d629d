"""Which schema holds an environment's journal.

The folder keeps the name, so the journal follows it when it is moved, renamed or mounted elsewhere.
"""

import re
from pathlib import Path
from secrets import token_hex

from filelock import FileLock

from prompt_objects.core.errors import StorageError, log
from prompt_objects.environment.cluster import Cluster
from prompt_objects.environment.files import write_atomically
from prompt_objects.environment.layout import SCHEMA
from prompt_objects.journal.db.postgres import Postgres


def open_schema(cluster: Cluster, name: str, state: Path, local_journal: Path) -> Postgres:
    file, prefix = state / SCHEMA, f"po_{re.sub('[^a-z0-9]', '_', name.lower())[:40]}_"
    with FileLock(state / "migration.lock"):
        is_new = not file.exists()
        schema = prefix + token_hex(4) if is_new else file.read_text(errors="replace").strip()
        if not re.fullmatch("po_[a-z0-9_]{1,60}", schema):
            raise StorageError(
                f"{file} should hold the name of this environment's schema, such as {prefix}1f2e. "
                "`\\dn` in psql lists them."
            )
        database = Postgres(cluster.database_url, schema, cluster.failover / 2)
        if is_new:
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
