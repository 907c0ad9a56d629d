"""What holds across the nodes of a cluster."""

import asyncio
import signal
import subprocess
import threading
from contextlib import AsyncExitStack, suppress

import pytest
from support import reading
from support.cluster import Worker
from support.growing import result_of
from support.server import Server
from support.waiting import until, wait_until
from temporalio.client import Client
from temporalio.service import WorkflowService

from prompt_objects import Context, PromptObjectsError, primitive
from prompt_objects.core.decide import MAX_CRASHES
from prompt_objects.core.events import CallFinished
from prompt_objects.runtime.intake import Submission
from prompt_objects.testing import calls, says

pytestmark = pytest.mark.usefixtures("cluster", "clerk")


async def test_a_providers_limit_and_the_daily_budget_are_for_all_nodes(project, model):
    project.manifest(limits={"provider_calls": 2, "daily_model_calls": 4})
    gate = threading.Event()
    model.respond(lambda seen: says("Ok").until(gate))
    async with project.open() as one, project.open() as other:
        sends = [
            asyncio.create_task(env.send("clerk", "Go", source="service:s", new_thread=True))
            for env in [one, other] * 3
        ]
        await until(lambda: one.diagnostics()["counts"]["tickets"] == 4 and model.in_flight >= 2)
        assert len(one.journal.log.latest(9, kinds=["model_started"])) == 2
        gate.set()
        runs = await asyncio.gather(*sends)
        await until(lambda: one.diagnostics()["counts"]["tickets"] == 0)
    assert sorted(run.status for run in runs) == ["completed"] * 4 + ["failed"] * 2


async def test_the_cases_that_check_a_change_wait_for_the_providers_limit(project, model):
    reading.install(project, model).write("tests/reader.yml", reading.CASE)
    project.manifest(limits={"provider_calls": 1})
    gate = threading.Event()
    model.script(says("Milk").until(gate), when=reading.HARMLESS)
    async with project.open() as one, project.open() as other:
        await one.submit("reader", f"Learn: {reading.HARMLESS}")
        await until(lambda: len(model.requests) == 2)
        second = await other.submit("reader", "Hello")
        await until(lambda: one.diagnostics()["counts"]["tickets"] == 2)
        assert len(model.requests) == 2
        gate.set()
        assert (await other.wait(second.run_id)).status == "completed"


async def test_a_service_runs_on_one_node_and_moves_when_that_stops(project):
    project.write("services/s.py", """
        import asyncio
        from prompt_objects import service

        @service
        async def listen(ctx):
            with open("log", "a") as log:
                log.write("up ")
                log.flush()
                try:
                    await asyncio.sleep(999)
                finally:
                    log.write("down ")
    """)  # fmt: skip
    log = project.workdir / "log"
    async with project.open(background=True) as one, project.open(background=True) as other:
        await until(log.exists)
        leader, heir = (one, other) if one.host.presence.info.runs_background else (other, one)
        assert (await heir.send("clerk", "Hi")).status == "completed"
        await leader.aclose()
        await until(lambda: log.read_text().count("up") == 2)
    assert log.read_text() == "up down up down "


async def test_a_changed_definition_is_live_on_another_node(project, model):
    async with project.open() as one, project.open() as other:
        assert (await other.send("clerk", "Hi")).response == "You are clerk."
        project.object("clerk", body="By a person.")
        assert (await other.send("clerk", "Hi")).response == "By a person."
        change = {"target": "self", "operation": "append", "content": "By a model."}
        assert "Commit" in await result_of(one, model, "clerk", "modify_prompt", **change)
        model.script(says("Hi"))
        await other.send("clerk", "Hi")
    assert "By a model." in model.requests[-1].system


async def test_temporal_is_told_ids_and_no_content(project, model, cluster):
    @primitive
    def fail() -> None:
        raise ValueError("PRIVATE error")

    project.object("clerk", "fail", body="PRIVATE prompt")
    model.script(calls("fail"))
    async with project.open(primitives=[fail], background=True) as env:
        run = await env.send("clerk", "PRIVATE message", source="PRIVATE source")
        client = await Client.connect(cluster.variables["PROMPT_OBJECTS_TEMPORAL"])
        workflow = client.get_workflow_handle(f"{env.journal.database.schema}/{run.run_id}")
        await workflow.result()
    history = b"".join(each.SerializeToString() for each in (await workflow.fetch_history()).events)
    assert run.run_id.encode() in history
    assert b"advance_tree" in history
    assert not any(word in history for word in (b"PRIVATE", b"clerk"))


async def test_a_message_that_never_reached_temporal_is_run(project):
    died = project.open()
    place = await died.journal.write(Submission(died.host, "clerk", "Hi").store)
    await died.journal.aclose()
    async with project.open(background=True) as env:
        await until(lambda: env.run(place.run_id).status == "completed")


@pytest.mark.slow
def test_a_frozen_worker_loses_its_tree_and_its_key_and_can_add_nothing(
    project, model, monkeypatch
):
    monkeypatch.setenv("PROMPT_OBJECTS_FAILOVER", "4s")
    project.primitives("""
        import os, time

        @primitive(resource="till")
        def pay(who: str) -> str:
            open(f"began-{who}", "x").close()
            while who == "a" and not os.path.exists("go"):
                time.sleep(0.02)
            with open("paid", "a") as file:
                file.write(who)
            return "Paid."
    """)
    project.object("clerk", "pay")
    model.respond(
        lambda seen: says(seen.results[0]) if seen.results else calls("pay", who=seen.last.text)
    )
    env, paid = project.open(), project.workdir / "paid"
    asyncio.run(env.journal.write(Submission(env.host, "clerk", "a").store))
    with Worker(project) as frozen:
        wait_until((project.workdir / "began-a").exists)
        frozen.process.send_signal(signal.SIGSTOP)
        with Server(project) as server:
            assert server.send("clerk", "b")["response"] == "Paid."
            wait_until(lambda: all(run.ended for run in env.journal.read.runs()))
            before = env.journal.log.cursor()
            (project.workdir / "go").touch()
            frozen.process.send_signal(signal.SIGCONT)
            wait_until(lambda: paid.read_text() == "ba")
            wait_until(lambda: "prompt_objects_leader 0.0" in frozen.http.get("/metrics").text)
            assert frozen.http.get("/api/runs").status_code == 404
            assert frozen.stop() == 0
    events = [entry.event for entry in env.journal.log.latest(99)]
    assert sorted(e.outcome for e in events if isinstance(e, CallFinished)) == ["ok", "unknown"]
    assert (env.journal.log.cursor(), paid.read_text()) == (before, "ba")


def test_with_a_server_down_a_sender_gets_a_503_or_a_stored_run(project, model, cluster):
    def ended(run):
        return wait_until(
            lambda: server.http.get(f"/api/runs/{run['run_id']}").json().get("response")
        )

    def is_ready():
        return server.http.get("/readyz").status_code == 200

    gate = threading.Event()
    model.script(says("Kept.").until(gate))
    with Server(project) as server:
        wait_until(is_ready)
        in_flight = server.send("clerk", "Before", wait=False)
        wait_until(lambda: model.in_flight)
        cluster.postgres.stop(signal.SIGQUIT)
        try:
            gate.set()
            refused = server.message("clerk", "No database")
            probes = [server.http.get(path) for path in ("/healthz", "/readyz", "/metrics")]
        finally:
            cluster.postgres.start()
        assert refused.status_code == 503
        assert "PostgreSQL is not available" in refused.json()["error"]
        assert "Not ready. PostgreSQL is not available" in server.output
        assert [each.status_code for each in probes] == [200, 503, 200]
        assert "prompt_objects_journal_up 0.0" in probes[2].text
        assert ended(in_flight) == "Kept."

        cluster.temporal.stop(signal.SIGKILL)
        try:
            stored = server.message("clerk", "No Temporal")
            assert "Temporal is not available" in server.http.get("/readyz").json()["error"]
            assert "Not ready. Temporal at" in server.output
        finally:
            cluster.temporal.start()
        assert (stored.status_code, stored.json()["status"]) == (202, "queued")
        assert ended(stored.json()) == "You are clerk."
        wait_until(is_ready)
    assert [seen.last.text for seen in model.requests] == ["Before", "No Temporal"]


def test_a_node_that_starts_before_its_namespace_is_ready_once_that_exists(project, cluster):
    with Server(project, TEMPORAL_NAMESPACE="late") as server:
        assert server.http.get("/readyz").status_code == 503
        wait_until(lambda: "TEMPORAL_NAMESPACE" in server.output)
        assert "late" in server.output
        assert server.http.get("/readyz").status_code == 503
        create = ["temporal", "operator", "namespace", "create", "--namespace", "late"]
        address = cluster.variables["PROMPT_OBJECTS_TEMPORAL"]
        subprocess.run([*create, "--address", address], check=True)
        wait_until(lambda: server.http.get("/readyz").status_code == 200)
        wait_until(lambda: "prompt_objects_leader 1.0" in server.http.get("/metrics").text)
        run = server.send("clerk", "Hi", wait=False)
        wait_until(lambda: server.get(f"/runs/{run['run_id']}").get("response"))


async def test_workers_that_failed_to_start_are_started_again(project, monkeypatch, caplog):
    async def refuse(_worker):
        raise RuntimeError("Not now")

    async with AsyncExitStack() as stack:
        with monkeypatch.context() as patch:
            patch.setattr("temporalio.bridge.worker.Worker.validate", refuse)
            env = await stack.enter_async_context(project.open(background=True))
            await until(lambda: "Not now" in caplog.text)
        run = await env.submit("clerk", "Hi")
        await until(lambda: env.run(run.run_id).response and env.host.presence.info.runs_background)


def test_a_certificate_that_is_missing_is_named(project, tmp_path):
    with Server(project, TEMPORAL_TLS_SERVER_CA_CERT_PATH=str(tmp_path / "ca.pem")) as server:
        wait_until(lambda: "ca.pem" in server.output)
        assert server.http.get("/readyz").status_code == 503


@pytest.mark.slow
async def test_outages_during_a_repeatable_call_are_not_crashes(project, model, cluster):
    outages = []

    @primitive(repeatable=True)
    async def look(ctx: Context) -> str:
        if len(outages) < MAX_CRASHES:
            outages.append(await asyncio.to_thread(cluster.postgres.stop))
            try:
                await ctx.env_data.get("key")
            finally:
                cluster.postgres.start()
        return "Seen."

    project.object("clerk", "look")
    model.script(calls("look"), says("Done."))
    async with project.open(primitives=[look]) as env:
        run = await env.submit("clerk", "Go")
        while not run.ended:
            with suppress(PromptObjectsError):  # whoever waits is told of each outage
                run = await env.wait(run.run_id)
            await asyncio.sleep(0.1)
    assert (run.error, model.requests[-1].results) == (None, ["Seen."])


async def test_a_node_that_closes_just_as_temporal_answers_leaves_no_task(
    cluster, project, monkeypatch
):
    describe, closing = WorkflowService.describe_namespace, []

    async def close_on_answer(*arguments):
        answer = await describe(*arguments)
        closing[:] = closing or [asyncio.create_task(env.aclose())]
        return answer

    monkeypatch.setattr(WorkflowService, "describe_namespace", close_on_answer)
    before = asyncio.all_tasks()
    env = await project.open().open()
    await until(lambda: closing and closing[0].done())
    assert asyncio.all_tasks() == before
