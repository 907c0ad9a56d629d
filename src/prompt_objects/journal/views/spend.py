"""What model calls cost, by day, object and model."""

from prompt_objects.journal.store import Journal


class SpendReader:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
