"""Checkpoints of the working directory: what each tree changed there, and `undo`."""
