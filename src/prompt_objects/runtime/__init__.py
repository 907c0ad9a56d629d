"""Takes messages in and advances their runs."""
