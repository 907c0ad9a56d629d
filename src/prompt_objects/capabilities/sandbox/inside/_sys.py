"""`sys`, with the function that recursive algorithms start by calling."""


def setrecursionlimit(limit: int) -> None:
    """The sandbox's own limit stays, and passing it is an error."""
