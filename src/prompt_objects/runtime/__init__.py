"""The kernel: it takes in messages, and advances their runs. It knows no feature."""
