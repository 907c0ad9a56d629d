"""A shared value keeps the mark of the thread that wrote it."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("env_data", sa.Column("mark", sa.Text()))
