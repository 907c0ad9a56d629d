"""OpenTelemetry. A run's spans are made from the journal when it ends, so a trace is whole even if
several processes, or a restart, had a part in it.
"""

from prompt_objects.core.errors import log
from prompt_objects.core.variables import first_setting
from prompt_objects.journal.store import Journal, Observer


def start_tracing(journal: Journal, environment: str) -> Observer | None:
    """If the OTEL_* variables ask for it. No run fails for want of a trace."""
    url = first_setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
    exporters = first_setting("OTEL_TRACES_EXPORTER") or ("otlp" if url else "none")
    if exporters == "none" or first_setting("OTEL_SDK_DISABLED") == "true":
        return None
    try:
        from prompt_objects.features.monitoring.span_export import Tracing

        return Tracing(journal, environment, [each.strip() for each in exporters.split(",")])
    except ImportError:
        log.warning("No traces are sent. Install Prompt Objects with the extra `otel`.")
    except ValueError as error:
        log.warning("No traces are sent. Check the OTEL_* variables: %s", error)
    return None
