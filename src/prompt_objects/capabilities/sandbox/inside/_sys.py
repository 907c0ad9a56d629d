"""`sys`, with the function that recursive algorithms start by calling."""

from sys import *


def setrecursionlimit(limit):
    """The sandbox's own limit stays, and passing it is an error."""
