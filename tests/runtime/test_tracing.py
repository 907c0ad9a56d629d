"""Spans, as a real OTLP receiver on loopback gets them."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from prompt_objects.testing import calls, fails, says


@pytest.fixture
def received(monkeypatch):
    bodies = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            if self.path == "/v1/traces":
                bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.send_header("content-length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield bodies
        server.shutdown()


def spans(bodies):
    requests = map(ExportTraceServiceRequest.FromString, bodies)
    found = [s for r in requests for g in r.resource_spans for c in g.scope_spans for s in c.spans]
    return sorted(found, key=lambda span: span.start_time_unix_nano)


def outline(found, parent=b"", depth=0):
    return [
        line
        for span in found
        if span.parent_span_id == parent
        for line in ("  " * depth + span.name, *outline(found, span.span_id, depth + 1))
    ]


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


@pytest.fixture
def team(project, model):
    project.object("top", "low", body="You are top. PRIVATE")
    project.object("low", "read_file")
    model.script(calls("low", message="PRIVATE").using(input=11), says("PRIVATE"), when="top")
    steps = [calls("ask_human", question="PRIVATE"), calls("read_file", path="PRIVATE")]
    model.script(*steps, says("PRIVATE"), when="You are low")
    return project


async def across_a_restart(project):
    async with project.open() as env:
        run = await env.send("top", "PRIVATE")
    async with project.open() as env:
        await env.respond(run.requests[0].id, "PRIVATE")
        assert (await env.wait(run.run_id)).status == "completed"


async def test_a_tree_is_one_trace_with_the_right_parents_and_no_content(team, received):
    await across_a_restart(team)
    found = spans(received)
    assert outline(found) == [
        "invoke_agent top",
        "  chat scripted",
        "  execute_tool low",
        "    invoke_agent low",
        "      chat scripted",
        "      execute_tool ask_human",
        "      chat scripted",
        "      execute_tool read_file",
        "      chat scripted",
        "  chat scripted",
    ]
    assert len(found) == 10 and len({span.trace_id for span in found}) == 1
    assert all(span.start_time_unix_nano <= span.end_time_unix_nano for span in found)
    assert attributes(found[1])["gen_ai.usage.input_tokens"] == 11
    assert attributes(found[1])["gen_ai.operation.name"] == "chat"
    assert [span.name for span in found if span.status.code] == ["execute_tool read_file"]
    assert b"PRIVATE" not in b"".join(received)


async def test_content_is_sent_when_asked_for(team, received, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "my-service")
    await across_a_restart(team)
    chat, tool = map(attributes, spans(received)[1:3])
    for key in ("system_instructions", "input.messages", "output.messages"):
        assert "PRIVATE" in chat[f"gen_ai.{key}"]
    assert tool["gen_ai.tool.call.arguments"] == '{"message": "PRIVATE"}'
    assert b"my-service" in received[0]


async def test_failed_and_cancelled_runs_are_errors_in_traces_of_their_own(team, model, received):
    team.object("other")
    model.script(fails(401, "Bad key"), when="You are other")
    async with team.open() as env:
        await env.send("other", "Go")
        await env.cancel((await env.send("top", "Go")).run_id)
    runs = [span for span in spans(received) if span.name.startswith("invoke_agent")]
    assert [attributes(span)["error.type"] for span in runs] == ["auth", "cancelled", "cancelled"]
    assert runs[0].trace_id != runs[1].trace_id == runs[2].trace_id


@pytest.mark.parametrize(
    "setting",
    [
        "OTEL_SDK_DISABLED=true",
        "OTEL_TRACES_EXPORTER=none",
        "OTEL_TRACES_SAMPLER=parentbased_always_off",
        "OTEL_TRACES_EXPORTER=unheard_of",
    ],
)
async def test_the_standard_variables_turn_it_off(team, received, monkeypatch, setting):
    monkeypatch.setenv(*setting.split("="))
    await across_a_restart(team)
    assert received == []


@pytest.mark.sqlite
async def test_a_missing_extra_is_named(project, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    monkeypatch.setitem(sys.modules, "prompt_objects.features.monitoring.span_export", None)
    async with project.open():
        assert "Install Prompt Objects with the extra `otel`" in caplog.text
