"""Talking to Temporal, with its failures in plain words."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from prompt_objects.core.errors import Unreachable
from prompt_objects.core.text import one_line
from prompt_objects.features.cluster.workflows import Job, Leader, Tree
from prompt_objects.journal.db.postgres import Postgres
from prompt_objects.runtime.host import Host

T = TypeVar("T")

_CALL_SECONDS = 5
_LEAVE_SECONDS = 5


@cache
def _runtime() -> Runtime:
    # The SDK would print each lost poll and each interrupted activity, some of it to stdout.
    logging.getLogger("temporalio").addHandler(logging.NullHandler())
    return Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)


class Temporal:
    """A client and its workers. Queues and workflows are named after the journal's schema."""

    def __init__(self, host: Host) -> None:
        assert host.location.cluster
        assert isinstance(host.journal.database, Postgres)
        self._address, self.failover = (
            host.location.cluster.temporal,
            host.location.cluster.failover,
        )
        self._schema, self._process = host.journal.database.schema, host.presence.id
        self.beat = self.failover / 5
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        # Why each worker that should be running is not, by queue.
        self._stalled: dict[str, str] = {}

    async def check(self) -> None:
        await self._in_namespace()
        for reason in self._stalled.values():
            raise Unreachable(reason)

    def queue(self, name: str) -> str:
        return f"{self._schema}/{name}"

    async def start(self, workflow: type, name: str, queue: str, **options: Any) -> None:
        """Start a workflow unless it is running already. Its activities go to `queue`."""
        client = await self._connected()
        starting = client.start_workflow(
            workflow.__name__,
            Job(name, self.queue(queue), self.failover),
            id=self.queue(name),
            task_queue=self.queue("workflows"),
            task_timeout=timedelta(seconds=min(self.failover, 10)),
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            **options,
        )
        with self._explained():
            await _answered(starting)

    async def run_workflows(self) -> None:
        await self._work(
            "workflows",
            workflows=[Tree, Leader],
            workflow_runner=UnsandboxedWorkflowRunner(),
            # Histories are short, and a cached workflow would wait for a process that has gone.
            max_cached_workflows=0,
        )

    async def run_activity(self, queue: str, function: Callable[..., Any], slots: int) -> None:
        await self._work(
            queue,
            activities=[function],
            max_concurrent_activities=slots,
            max_heartbeat_throttle_interval=timedelta(seconds=self.beat),
        )

    async def _work(self, queue: str, **options: Any) -> None:
        """Run a worker until it is cancelled."""
        self._stalled.setdefault(queue, "Temporal's workers are still starting.")
        try:
            client = await self._in_namespace()
            del self._stalled[queue]
            with self._explained():
                await Worker(client, task_queue=self.queue(queue), **options).run()
        except Unreachable as error:
            if queue not in self._stalled:
                # A worker that fails to start stays registered on its client, and bars the next.
                self._client = None
            self._stalled[queue] = str(error)
            raise

    async def _in_namespace(self) -> Client:
        """The client, if Temporal answers now and has our namespace."""
        client = await self._connected()
        request = DescribeNamespaceRequest(namespace=client.namespace)
        with self._explained():
            await _answered(client.workflow_service.describe_namespace(request))
        return client

    async def _connected(self) -> Client:
        async with self._connecting:
            if not self._client:
                with self._explained():
                    # The namespace, TLS and key come from Temporal's own variables.
                    config = ClientConfig.load_client_connect_config()
                    config["target_host"] = self._address
                    connecting = Client.connect(
                        **config, identity=self._process, runtime=_runtime()
                    )
                    self._client = await _answered(connecting)
            return self._client

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (RPCError, RuntimeError, OSError, ValueError) as error:
            said = str(error)
            if isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND:
                raise Unreachable(
                    f"Temporal at {self._address} lacks our namespace ({one_line(said, 150)}). "
                    "Create it, or check TEMPORAL_NAMESPACE. What is stored goes on once it exists."
                ) from None
            cause = "connection refused" if "onnection refused" in said else one_line(said, 150)
            raise Unreachable(
                f"Temporal at {self._address} is not available ({cause or 'no answer'}). What is "
                "stored goes on when it is back. Check it, PROMPT_OBJECTS_TEMPORAL and any "
                "TEMPORAL_* variables."
            ) from None


async def _answered(call: Awaitable[T]) -> T:
    """Not `wait_for`, which on Python 3.11 drops a cancellation that arrives with the answer."""
    async with asyncio.timeout(_CALL_SECONDS):
        return await call


def turn() -> float:
    """When Temporal scheduled this attempt. It lets the journal refuse an outdated one."""
    return activity.info().current_attempt_scheduled_time.timestamp()


async def stopped(pollers: Collection["asyncio.Task[None]"]) -> None:
    """Wait briefly for cancelled workers, which first try to report to Temporal."""
    if pollers:
        await asyncio.wait(pollers, timeout=_LEAVE_SECONDS)
