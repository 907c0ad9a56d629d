"""Turning an environment's files and plug-ins into definitions."""
