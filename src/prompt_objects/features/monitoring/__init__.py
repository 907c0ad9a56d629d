"""Prometheus metrics and OpenTelemetry traces, both read from the journal."""
