"""What becomes of the tables that a snapshot does not copy row by row."""

REBUILT_FROM_EVENTS = (
    *("events", "blobs", "threads", "trees", "runs", "requests", "env_data", "daily_usage"),
    *("artifacts", "artifact_revisions", "artifact_actions", "edges", "edge_runs", "refusals"),
    *("object_usage", "model_usage", "edge_workspaces"),
    *("passages", "passage_counts", "outside_threads", "search_cursor"),
)
LEFT_BEHIND = (
    *("grants", "background", "deltas", "tickets", "schedules"),
    *("conversations", "receipts", "outbox", "shown_requests"),
)


def is_declared(name, *_):
    """The inverted index is made by a plain statement, which Alembic cannot compare."""
    return not (name or "").startswith("postings")
