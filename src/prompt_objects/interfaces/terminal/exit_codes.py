"""What a command's exit code means."""

DONE, FAILED, WRONG_USAGE, WAITING = 0, 1, 2, 3


def for_status(status: str) -> int:
    """Of a run that has been followed until it ended or waited for a person."""
    return {"completed": DONE, "failed": FAILED, "cancelled": FAILED}.get(status, WAITING)
