"""The append-only store that every process of an environment shares."""
