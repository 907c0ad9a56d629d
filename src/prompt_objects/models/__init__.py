"""Model providers, each behind `core.model.Model`."""
