"""The git history of definitions."""
