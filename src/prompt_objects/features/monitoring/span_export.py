"""Handing spans to the OpenTelemetry SDK, in a thread of their own."""

from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points

from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace import (
    NonRecordingSpan,
    SpanContext,
    SpanKind,
    StatusCode,
    TraceFlags,
    set_span_in_context,
)

from prompt_objects.core.errors import log
from prompt_objects.core.text import digest
from prompt_objects.core.variables import first_setting
from prompt_objects.core.version import __version__
from prompt_objects.features.monitoring.spans import Span, spans_of
from prompt_objects.journal.store import Journal

_OTLP = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


class _GivenIds(IdGenerator):
    """Ids follow from the journal, so that a span can name a parent that is sent later."""

    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class Tracing:
    def __init__(self, journal: Journal, environment: str, exporters: list[str]) -> None:
        self._journal, self._ids = journal, _GivenIds()
        capture = first_setting("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
        self._with_content = capture in ("true", "span_only", "span_and_event")
        resource = Resource.create({"prompt_objects.environment": environment})
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "prompt_objects"}))
        self._provider = TracerProvider(
            resource=resource, id_generator=self._ids, shutdown_on_exit=False
        )
        for exporter in [*map(_exporter, exporters)]:
            self._provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self._provider.get_tracer("prompt_objects", __version__)
        self._worker = ThreadPoolExecutor(1)

    def run_ended(self, run_id: str) -> None:
        self._worker.submit(self._export, run_id)

    def close(self) -> None:
        """Blocks until all is sent, or the exporter's timeout has passed."""
        self._worker.shutdown()
        self._provider.shutdown()

    def _export(self, run_id: str) -> None:
        try:
            entries = self._journal.log.own(run_id)
            self._ids.trace_id = int(digest(entries[0].place.tree_id or "")[:32], 16)
            sampling = self._provider.sampler.should_sample(Context(), self._ids.trace_id, "")
            if sampling.decision is Decision.RECORD_AND_SAMPLE:
                for span in spans_of(entries, self._journal.log, self._with_content):
                    self._send(span)
        except Exception:
            log.exception("The trace of run %s could not be made.", run_id)

    def _send(self, span: Span) -> None:
        context = Context()
        if span.parent:
            flags = TraceFlags(TraceFlags.SAMPLED)
            parent = SpanContext(self._ids.trace_id, _span_id(span.parent), False, flags)
            context = set_span_in_context(NonRecordingSpan(parent), context)
        self._ids.span_id = _span_id(span.key)
        kind = SpanKind.CLIENT if span.operation == "chat" else SpanKind.INTERNAL
        attributes = span.attributes | {"gen_ai.operation.name": span.operation}
        sent = self._tracer.start_span(
            f"{span.operation} {span.subject}",
            context,
            kind,
            attributes,
            None,
            int(span.start * 1e9),
        )
        if span.error:
            sent.set_attribute("error.type", span.error)
            sent.set_status(StatusCode.ERROR, span.error_text if self._with_content else None)
        sent.end(int(span.end * 1e9))


def _span_id(key: str) -> int:
    return int(digest(key)[:16], 16)


def _exporter(name: str) -> SpanExporter:
    if name == "otlp":
        protocol = first_setting(
            "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"
        )
        name = _OTLP.get(protocol or "http/protobuf", protocol)
    for found in entry_points(group="opentelemetry_traces_exporter", name=name):
        exporter: SpanExporter = found.load()()
        return exporter
    raise ValueError(
        f"no exporter {name!r} is installed. The extra has OTLP over http/protobuf; for grpc, "
        "install opentelemetry-exporter-otlp-proto-grpc."
    )
