"""Whether an environment may run its own code and use its own grants.

An import leaves a random mark in the environment, where no bundle carries it, and trust is a
record of that mark in the home folder. So both follow the folder wherever it is moved, and neither
belongs to a name.
"""

from pathlib import Path
from secrets import token_hex

from prompt_objects.core.text import digest
from prompt_objects.environment.files import write_atomically
from prompt_objects.environment.layout import STATE

# Two copies, as people delete either folder to start afresh.
_MARKS = (Path(STATE, "imported"), Path(".git", "prompt-objects-imported"))


def distrust(root: Path) -> None:
    mark = token_hex(16).encode()
    (root / STATE).mkdir(mode=0o700, exist_ok=True)
    for path in _MARKS:
        if (root / path).parent.is_dir():
            write_atomically(root / path, mark)


def trust(root: Path, records: Path) -> None:
    if record := _record(root, records):
        write_atomically(record, b"", private=True)


def is_trusted(root: Path, records: Path) -> bool:
    record = _record(root, records)
    return not record or record.exists()


def _record(root: Path, records: Path) -> Path | None:
    """None if the environment was not imported."""
    for path in _MARKS:
        if (root / path).is_file():
            return records / digest((root / path).read_bytes())
    return None
