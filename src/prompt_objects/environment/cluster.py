"""The settings that make this process a node of a cluster."""

import os
from dataclasses import dataclass, field

from prompt_objects.core.durations import parse_duration
from prompt_objects.core.errors import InvalidInput

DATABASE_URL = "PROMPT_OBJECTS_DATABASE_URL"
TEMPORAL = "PROMPT_OBJECTS_TEMPORAL"
FAILOVER = "PROMPT_OBJECTS_FAILOVER"


@dataclass(frozen=True)
class Cluster:
    database_url: str = field(repr=False)
    temporal: str
    failover: float
    """The seconds of silence after which a process's work goes to another."""


def configured_cluster() -> Cluster | None:
    url, temporal, failover = (
        os.environ.get(name, "").strip() for name in (DATABASE_URL, TEMPORAL, FAILOVER)
    )
    if not (url or temporal):
        return None
    if not (url and temporal):
        given, missing = (DATABASE_URL, TEMPORAL) if url else (TEMPORAL, DATABASE_URL)
        raise InvalidInput(
            f"{given} is set, but {missing} is not. Set both for a cluster, or neither."
        )
    if not url.startswith(("postgresql://", "postgres://")):
        raise InvalidInput(f"{DATABASE_URL} must begin with postgresql://. Unset it for SQLite.")
    host, _, port = temporal.rpartition(":")
    if not (host and port.isascii() and port.isdigit()) or "/" in host:
        raise InvalidInput(f"{TEMPORAL} must be HOST:PORT, such as 127.0.0.1:7233.")
    try:
        seconds = parse_duration(failover or "15s")
    except ValueError:
        seconds = 0
    if not 1 <= seconds <= 3600:
        raise InvalidInput(f"{FAILOVER} must be a time from 1s to 1h, such as 30s.")
    return Cluster(url, temporal, seconds)
