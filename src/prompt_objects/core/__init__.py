"""Definitions, events, the fold and the next-step decision. Nothing here does I/O."""
