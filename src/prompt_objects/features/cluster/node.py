"""Becoming a node. A server or a worker takes any tree; another process only those of its own."""

from prompt_objects.features.automation.leader import Background
from prompt_objects.features.automation.timers import Timers
from prompt_objects.features.cluster.election import ClusterBackground
from prompt_objects.features.cluster.engine import ClusterEngine
from prompt_objects.features.cluster.temporal import Temporal
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.loop.engine import Engine


def join(host: Host, timers: Timers, is_server: bool) -> tuple[Engine, Background | None]:
    temporal = Temporal(host)
    engine = ClusterEngine(host, temporal, adopts_all=is_server)
    return engine, ClusterBackground(host, timers, temporal) if is_server else None
