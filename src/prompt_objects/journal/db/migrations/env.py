"""Alembic's entry point. The caller holds the transaction, so a migration lands whole or not."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
