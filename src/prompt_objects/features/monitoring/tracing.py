"""OpenTelemetry. A run's spans are made from the journal when it ends, so a trace is whole even if
several processes, or a restart, had a part in it.
"""

import logging
import os
from typing import TYPE_CHECKING

from prompt_objects.journal.store import Journal

if TYPE_CHECKING:
    from prompt_objects.features.monitoring.span_export import Tracing

log = logging.getLogger("prompt_objects")


def setting(*names: str) -> str:
    """The first of these variables that is set."""
    return next(filter(None, (os.environ.get(name, "").strip().lower() for name in names)), "")


def start_tracing(journal: Journal, environment: str) -> "Tracing | None":
    """If the OTEL_* variables ask for it. No run fails for want of a trace."""
    has_endpoint = setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
    exporters = setting("OTEL_TRACES_EXPORTER") or ("otlp" if has_endpoint else "none")
    if exporters == "none" or setting("OTEL_SDK_DISABLED") == "true":
        return None
    try:
        from prompt_objects.features.monitoring.span_export import Tracing

        return Tracing(journal, environment, [each.strip() for each in exporters.split(",")])
    except ImportError:
        log.warning("No traces are sent. Install Prompt Objects with the extra `otel`.")
    except ValueError as error:
        log.warning("No traces are sent. Check the OTEL_* variables: %s", error)
    return None
