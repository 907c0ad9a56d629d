"""Marks on shared values, request ids by sender, and the counts behind three more limits."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("env_data", sa.Column("mark", sa.Text()))
    op.drop_index("runs_by_client_request", "runs")
    op.create_index(
        "runs_by_client_request", "runs", ["client_request_id", "workspace_id", "source"]
    )
    for name in ("tool_calls", "stored_bytes"):
        op.add_column("trees", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0"))
    op.create_table(
        "object_usage",
        sa.Column("day", sa.Text(), primary_key=True),
        sa.Column("po_name", sa.Text(), primary_key=True),
        sa.Column("model_calls", sa.Integer(), nullable=False),
        sa.Column("cost_usd", sa.Double(), nullable=False),
    )
