"""The Spend routes with 100,000 model calls, each in a run of its own, which is their worst case.

python benchmarks/spend.py [sqlite] [postgres]
"""

import os
import random
import tempfile
import time
from pathlib import Path
from statistics import median
from uuid import uuid4

import httpx2
from common import environment, host_of, run_chosen, scripted_model, serving
from sqlalchemy import insert

from prompt_objects import Environment
from prompt_objects.features.cluster.servers import LocalServers
from prompt_objects.journal.db.schema import model_usage, runs
from prompt_objects.journal.spend import day_of

CALLS, DAYS = 100_000, 30
OBJECTS = {f"clerk{number}": [] for number in range(50)}
ROUTES = ("spend?by=object", "spend?by=model", "spend/runs?po_name=clerk7", "spend/runs?model=m1")


def _fill(connection):
    """Straight into the two tables that are read."""
    pick, now, made, used = random.Random(1), time.time(), [], []
    for position in range(CALLS):
        at, id = now - (DAYS - 1) * 86400 * (1 - position / CALLS), str(uuid4())
        both = {"position": position, "po_name": pick.choice([*OBJECTS]), "calls": 1}
        both |= {"unpriced_calls": 0, "input_tokens": 900, "output_tokens": 90, "cost_usd": 0.002}
        ids = {"id": id, "thread_id": id, "tree_id": id, "lineage": f"{id}/"}
        texts = {"workspace_id": "default", "source": "human", "summary": "Go on."}
        made.append(both | ids | texts | {"status": "completed", "created_at": at, "ended_at": at})
        key = {"day": day_of(at), "model": f"m{pick.randrange(3)}", "run_id": id}
        used.append(both | key | {"cached_tokens": 400})
    connection.execute(insert(runs), made)
    connection.execute(insert(model_usage), used)


def _milliseconds(client, route):
    began = time.perf_counter()
    client.get(f"/api/{route}").raise_for_status()
    return (time.perf_counter() - began) * 1000


async def sqlite():
    with scripted_model(), environment(OBJECTS) as root:
        async with Environment(root) as env:
            await host_of(env).journal.write(lambda tx: _fill(tx.connection))
        with (
            serving(root) as server,
            httpx2.Client(base_url=server.url, trust_env=False, timeout=60) as client,
        ):
            times = {route: [_milliseconds(client, route) for _ in range(7)] for route in ROUTES}
    return "\n".join(f"{route}: {median(each):.0f} ms" for route, each in times.items())


async def postgres():
    with tempfile.TemporaryDirectory() as folder, LocalServers(Path(folder)) as servers:
        os.environ.update(servers.variables)
        return await sqlite()


if __name__ == "__main__":
    run_chosen(sqlite, postgres)
