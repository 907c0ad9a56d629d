"""Becoming a node. A server or a worker takes any tree; another process only those of its own."""

from prompt_objects.runtime.background import Background
from prompt_objects.runtime.cluster.background import ClusterBackground
from prompt_objects.runtime.cluster.engine import ClusterEngine
from prompt_objects.runtime.cluster.temporal import Temporal
from prompt_objects.runtime.engine import Engine
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.timers import Timers


def join(host: Host, timers: Timers, is_server: bool) -> tuple[Engine, Background | None]:
    temporal = Temporal(host)
    engine = ClusterEngine(host, temporal, adopts_all=is_server)
    return engine, ClusterBackground(host, timers, temporal) if is_server else None
