"""What happened, as seen from outside the journal. All processes append to one file."""

import json
import os
from collections import defaultdict
from types import SimpleNamespace


class Record:
    def __init__(self, file):
        self._file = file

    def note(self, kind, **facts):
        """It is one write, so a crash leaves the whole line or none of it."""
        descriptor = os.open(self._file, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, json.dumps([kind, facts]).encode() + b"\n")
        os.close(descriptor)

    def read(self):
        """The notes of each kind, oldest first. `position` orders those of different kinds."""
        notes = defaultdict(list)
        lines = self._file.read_text().splitlines() if self._file.exists() else []
        for position, (kind, facts) in enumerate(map(json.loads, lines)):
            notes[kind].append(SimpleNamespace(**facts, position=position))
        return notes
