"""Schema migrations, run by Alembic. Imported only when a journal's revision differs from ours."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from prompt_objects.core.errors import StorageError


def upgrade(connection: Connection, stored_revision: str | None) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if stored_revision and stored_revision not in known:
        raise StorageError(
            f"This journal was written by a newer Prompt Objects (schema {stored_revision}). "
            "Upgrade prompt-objects to open it."
        )
    command.upgrade(config, "head")
