"""What becomes of the tables that a snapshot does not copy row by row."""

REBUILT_FROM_EVENTS = (
    *("events", "blobs", "threads", "trees", "runs", "requests", "env_data", "daily_usage"),
    *("artifacts", "artifact_revisions", "artifact_actions", "edges", "edge_runs", "refusals"),
    *("object_usage", "model_usage", "edge_workspaces"),
)
LEFT_BEHIND = ("grants", "background", "deltas", "tickets")
