"""The tables. `events` and `blobs` are the truth; most others exist to be read quickly.

Times are seconds since the epoch. A change here needs a migration; a test compares the two.
"""

from typing import Any

from sqlalchemy import (
    ARRAY,
    DDL,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    event,
)

REVISION = "0009"
EVENT_VERSION = 1

metadata = MetaData()
# SQLite numbers rows by itself only in a column declared INTEGER.
_Serial = BigInteger().with_variant(Integer, "sqlite")


def _required(name: str, kind: Any, default: Any = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


# `body` is the blob that has a long text of the event.
events = Table(
    "events",
    metadata,
    Column("id", _Serial, primary_key=True),
    _required("thread_id", Text),
    _required("seq", Integer),
    _required("po_name", Text),
    Column("run_id", Text),
    Column("tree_id", Text),
    _required("kind", Text),
    _required("at", Double),
    _required("version", Integer, EVENT_VERSION),
    _required("data", Text),
    Column("body", Text),
    Index("events_by_thread", "thread_id", "seq", unique=True),
    sqlite_autoincrement=True,
)

# One that has a `size` is compressed with zlib. The size and the hash are of the original bytes.
blobs = Table(
    "blobs",
    metadata,
    Column("hash", Text, primary_key=True),
    _required("data", LargeBinary),
    Column("size", BigInteger),
)

deltas = Table(
    "deltas",
    metadata,
    Column("id", _Serial, primary_key=True),
    _required("thread_id", Text),
    _required("po_name", Text),
    _required("run_id", Text),
    _required("tree_id", Text),
    _required("text", Text),
    Index("deltas_by_run", "run_id"),
    sqlite_autoincrement=True,
)

workspaces = Table(
    "workspaces", metadata, Column("id", Text, primary_key=True), _required("created_at", Double)
)

threads = Table(
    "threads",
    metadata,
    Column("id", Text, primary_key=True),
    _required("workspace_id", Text),
    _required("po_name", Text),
    Column("name", Text),
    Column("source", Text),
    _required("thread_type", Text),
    Column("parent_thread_id", Text),
    Column("parent_po", Text),
    _required("message_count", Integer, 0),
    _required("created_at", Double),
    _required("updated_at", Double),
    Index("threads_by_object", "po_name", "updated_at"),
    Index("threads_by_time", "updated_at"),
    Index("threads_by_parent", "parent_thread_id"),
)

# `owner` is the process that advances the tree, for as long as any of its runs is live.
# In a cluster, `turn` is when it was last given out.
# `tool_calls` and `stored_bytes` are counted only for a tree that has a limit on either.
trees = Table(
    "trees",
    metadata,
    Column("id", Text, primary_key=True),
    _required("settings", Text),
    _required("attended", Boolean),
    Column("owner", Text),
    _required("turn", Double, 0),
    _required("live_runs", Integer, 0),
    _required("model_calls", Integer, 0),
    _required("cost_usd", Double, 0),
    _required("active_seconds", Double, 0),
    Column("tool_calls", BigInteger, nullable=False, server_default="0"),
    Column("stored_bytes", BigInteger, nullable=False, server_default="0"),
    Index("trees_by_owner", "owner"),
)

# `lineage` is the ids from the root run down to this one, so a subtree is a prefix.
# A `parked` run has nothing to do until an inbox event comes, or until `wake_at`.
runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    _required("position", BigInteger),
    _required("thread_id", Text),
    _required("workspace_id", Text),
    _required("tree_id", Text),
    Column("parent_run_id", Text),
    Column("parent_thread_id", Text),
    _required("lineage", Text),
    _required("po_name", Text),
    _required("source", Text),
    _required("summary", Text),
    Column("client_request_id", Text),
    _required("status", Text),
    _required("parked", Boolean, False),
    Column("wake_at", Double),
    Column("response", Text),
    Column("output", Text),
    Column("error_code", Text),
    Column("error_message", Text),
    _required("calls", Integer, 0),
    _required("unpriced_calls", Integer, 0),
    _required("input_tokens", BigInteger, 0),
    _required("output_tokens", BigInteger, 0),
    _required("cost_usd", Double, 0),
    _required("created_at", Double),
    Column("ended_at", Double),
    Index("runs_by_position", "position", unique=True),
    Index("runs_by_thread", "thread_id", "ended_at", "position"),
    Index("runs_by_tree", "tree_id"),
    Index("runs_by_status", "status"),
    Index("runs_by_time", "created_at"),
    Index("runs_by_source", "source", "po_name", "workspace_id", "position"),
    Index("runs_by_client_request", "client_request_id", "workspace_id", "source"),
)

requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    _required("thread_id", Text),
    _required("run_id", Text),
    _required("tree_id", Text),
    _required("po_name", Text),
    _required("question", Text),
    Column("grant_key", Text),
    _required("state", Text),
    _required("created_at", Double),
    Index("requests_by_state", "state", "created_at"),
    Index("requests_by_run", "run_id", "state"),
)

# The changes that cases refused. `position` is the cursor of the event.
refusals = Table(
    "refusals", metadata, Column("id", Text, primary_key=True), _required("position", BigInteger)
)

grants = Table(
    "grants", metadata, Column("key", Text, primary_key=True), _required("request_id", Text)
)

# `thread_id` and `run_id` are of the last write, if a run made it.
env_data = Table(
    "env_data",
    metadata,
    Column("workspace_id", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    _required("short_description", Text),
    _required("value", Text),
    _required("stored_by", Text),
    _required("created_at", Double),
    _required("updated_at", Double),
    Column("mark", Text),
    Column("thread_id", Text),
    Column("run_id", Text),
)

# In a cluster: the calls that hold a resource key or a provider's permit, or are in line for one.
tickets = Table(
    "tickets",
    metadata,
    Column("position", _Serial, primary_key=True),
    *(_required(name, Text) for name in ("id", "key", "tree_id", "process")),
)

# What unattended trees used, for each day in UTC.
daily_usage = Table(
    "daily_usage",
    metadata,
    Column("day", Text, primary_key=True),
    _required("model_calls", Integer),
    _required("cost_usd", Double),
)

# What each object's runs used, with all that they delegated, for each day in UTC.
object_usage = Table(
    "object_usage",
    metadata,
    Column("day", Text, primary_key=True),
    Column("po_name", Text, primary_key=True),
    _required("model_calls", Integer),
    _required("cost_usd", Double),
)

# What each run used of each model, for each day in UTC. The rows of a run add up to its own usage.
# `position` is the cursor of the row's first call. Sums over days read the rows in their order.
# Those of erased runs are added up under an empty `run_id`.
model_usage = Table(
    "model_usage",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("day", "po_name", "model", "run_id")),
    _required("position", BigInteger),
    *(_required(name, Integer) for name in ("calls", "unpriced_calls")),
    *(_required(name, BigInteger) for name in ("input_tokens", "output_tokens", "cached_tokens")),
    _required("cost_usd", Double),
    sqlite_with_rowid=False,
)

# Small states by kind: timers, services, channels, notices, the results of cases, a cluster's
# leader and the gem's import.
background = Table(
    "background",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    _required("state", Text),
)

# Future messages. `state` is a `StoredSchedule`, of which the other columns are copies.
schedules = Table(
    "schedules",
    metadata,
    Column("id", Text, primary_key=True),
    _required("workspace_id", Text),
    _required("thread_id", Text),
    _required("planned_at", Double),
    Column("next_at", Double),
    Column("run_id", Text),
    _required("state", Text),
)

# `revision` is the current one, and `position` the cursor of its event.
artifacts = Table(
    "artifacts",
    metadata,
    Column("id", Text, primary_key=True),
    _required("workspace_id", Text),
    _required("title", Text),
    _required("revision", Integer),
    _required("position", BigInteger),
    Index("artifacts_by_title", "workspace_id", "title", "position"),
    Index("artifacts_by_position", "position"),
)

artifact_revisions = Table(
    "artifact_revisions",
    metadata,
    Column("artifact_id", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    _required("mode", Text),
    _required("html", Text),
    _required("data_keys", Text),
    _required("po_name", Text),
    _required("thread_id", Text),
    _required("run_id", Text),
    Column("error", Text),
    _required("created_at", Double),
)

# The runs that artifacts started.
artifact_actions = Table(
    "artifact_actions",
    metadata,
    Column("run_id", Text, primary_key=True),
    _required("position", BigInteger),
    _required("artifact_id", Text),
    _required("revision", Integer),
    _required("workspace_id", Text),
    _required("by_person", Boolean),
    _required("at", Double),
    Index("actions_by_artifact", "artifact_id", "position"),
    Index("actions_by_workspace", "workspace_id", "at"),
)

# What each object has been seen to do, and below, in which runs and workspaces.
edges = Table(
    "edges",
    metadata,
    Column("id", _Serial, primary_key=True),
    _required("po_name", Text),
    _required("kind", Text),
    _required("target", Text),
    _required("count", Integer),
    _required("last_at", Double),
    Index("edges_by_name", "po_name", "kind", "target", unique=True),
    Index("edges_by_time", "po_name", "kind", "last_at"),
    Index("edges_by_target", "target", "kind"),
)

edge_runs = Table(
    "edge_runs",
    metadata,
    Column("edge_id", BigInteger, primary_key=True),
    Column("run_id", Text, primary_key=True),
    _required("position", BigInteger),
    Index("edge_runs_by_position", "edge_id", "position"),
)

# `position` is that of the latest in `edge_runs`.
edge_workspaces = Table(
    "edge_workspaces",
    metadata,
    Column("edge_id", BigInteger, primary_key=True),
    Column("workspace_id", Text, primary_key=True),
    _required("run_count", Integer),
    _required("position", BigInteger),
)

# What was said, for search: the characters from `start` to `stop` of the saying in an event.
# `place` numbers a passage within its thread, and `ordinal` within its workspace.
passages = Table(
    "passages",
    metadata,
    Column("id", _Serial, primary_key=True, autoincrement=False),
    _required("thread_id", Text),
    *(_required(name, Integer) for name in ("seq", "start", "stop", "place")),
    _required("ordinal", BigInteger),
    _required("terms", LargeBinary().with_variant(ARRAY(Integer), "postgresql")),
    Index("passages_by_thread", "thread_id", "place"),
)

# The inverted index of `passages.terms`, which each database makes in its own way.
for _dialect, _statement in {
    "sqlite": "CREATE VIRTUAL TABLE postings USING"
    " fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)",
    "postgresql": "CREATE INDEX postings ON passages USING gin (terms)"
    " WITH (gin_pending_list_limit = 256)",
}.items():
    _ddl = DDL(_statement).execute_if(dialect=_dialect)  # type: ignore[no-untyped-call]
    event.listen(passages, "after_create", _ddl)

# The passages that a workspace has ever had, and those that it has now.
passage_counts = Table(
    "passage_counts",
    metadata,
    Column("workspace_id", Text, primary_key=True),
    *(_required(name, BigInteger) for name in ("added", "kept")),
)

# The index has all events up to this one. It is one row, or none before the first batch.
search_cursor = Table(
    "search_cursor", metadata, Column("event_id", BigInteger, primary_key=True, autoincrement=False)
)

# The threads that have read outside text, each with the first event that brought any in.
outside_threads = Table(
    "outside_threads",
    metadata,
    Column("thread_id", Text, primary_key=True),
    _required("seq", Integer),
)

# Where a person has put each object on the Floor.
stations = Table(
    "stations",
    metadata,
    Column("po_name", Text, primary_key=True),
    *(_required(name, Double) for name in ("x", "y", "width", "height")),
)

# The threads that belong to a conversation on a channel. New messages go to one that `is_current`.
# `person`, as the manifest lists them, and `context` are of the latest message.
conversations = Table(
    "conversations",
    metadata,
    Column("thread_id", Text, primary_key=True),
    *(_required(name, Text) for name in ("channel", "conversation", "person", "context")),
    _required("is_current", Boolean),
    Index("conversations_by_name", "channel", "conversation"),
)

# The messages that channels have delivered lately, and with no `channel`, what has been said once.
receipts = Table(
    "receipts",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("run_id", Text),
    Column("context", Text),
    _required("at", Double),
    Index("receipts_by_run", "run_id"),
)

# What is yet to be sent, to a conversation or else to a person's private one. With no `channel`,
# it is for `notify_url`. `part` counts the parts that have gone.
outbox = Table(
    "outbox",
    metadata,
    Column("id", _Serial, primary_key=True),
    *(_required(name, Text) for name in ("channel", "conversation", "person", "message")),
    *(Column(name, Text) for name in ("thread_id", "request_id", "code")),
    *(_required(name, Integer, 0) for name in ("part", "failures")),
    _required("due", Double, 0),
    _required("created_at", Double),
    Index("outbox_by_recipient", "channel", "conversation", "person", "id"),
    sqlite_autoincrement=True,
)

# Each copy of a request on a channel. It has a `conversation` once it is shown there, and `sent`
# is what the channel needs in order to close it.
shown_requests = Table(
    "shown_requests",
    metadata,
    Column("code", Text, primary_key=True),
    *(_required(name, Text) for name in ("channel", "request_id")),
    *(Column(name, Text) for name in ("conversation", "sent")),
    _required("at", Double),
    Index("shown_by_request", "request_id"),
)
