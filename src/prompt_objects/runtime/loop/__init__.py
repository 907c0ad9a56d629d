"""Advancing runs: `engine` picks a run, `advance` steps it and `execution` writes for it."""
