"""In how many runs of each workspace an edge was seen, filled in from its runs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "edge_workspaces",
        sa.Column("edge_id", sa.BigInteger(), primary_key=True),
        sa.Column("workspace_id", sa.Text(), primary_key=True),
        sa.Column("run_count", sa.Integer(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
    )
    op.execute(
        """INSERT INTO edge_workspaces (edge_id, workspace_id, run_count, position)
        SELECT edge_id, workspace_id, count(*), max(edge_runs.position)
        FROM edge_runs JOIN runs ON runs.id = edge_runs.run_id GROUP BY edge_id, workspace_id"""
    )
