"""The manifest as a form."""
