"""Bringing a database to our schema. Alembic is large, so only an older journal loads it."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table

from prompt_objects.core.errors import StorageError
from prompt_objects.journal.db.schema import REVISION, metadata

_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def upgrade(connection: Connection, stored_revision: str | None) -> None:
    if stored_revision:
        migrate(connection, stored_revision)
        return
    metadata.create_all(connection, checkfirst=False)
    _VERSION.create(connection)
    connection.execute(_VERSION.insert(), {"version_num": REVISION})


def migrate(connection: Connection, stored_revision: str | None) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if stored_revision and stored_revision not in known:
        raise StorageError(
            f"This journal was written by a newer Prompt Objects (schema {stored_revision}). "
            "Upgrade prompt-objects to open it."
        )
    command.upgrade(config, "head")
