"""Whether anything that a timer watches has changed."""

import glob
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from prompt_objects.core.text import digest
from prompt_objects.core.views import DEFAULT_WORKSPACE
from prompt_objects.journal.reader import Reader

_DATA_PREFIX = "env_data:"


def _fingerprint(value: object) -> str:
    return digest(repr(value))[:12]


NOTHING = frozenset({_fingerprint([])})


def fingerprints(
    po_name: str, patterns: Sequence[str], workdir: Path, read: Reader
) -> frozenset[str]:
    """A fingerprint of all the files, and one for each value. A new fingerprint is a change.

    Values that the object stored itself are left out, or each tick would cause the next.
    """
    files, marks = [], set()
    for pattern in patterns:
        if pattern.startswith(_DATA_PREFIX):
            keys = pattern.removeprefix(_DATA_PREFIX).strip()
            marks |= {
                _fingerprint((entry.key, entry.value))
                for entry in read.data(DEFAULT_WORKSPACE, re.split(r"[*?[]", keys)[0])
                if fnmatchcase(entry.key, keys) and entry.stored_by != po_name
            }
            continue
        for path in sorted(glob.glob(pattern, root_dir=workdir, recursive=True)):  # noqa: PTH207
            with suppress(OSError):
                status = (workdir / path).stat()
                files.append((path, status.st_mtime_ns, status.st_size))
    return frozenset({_fingerprint(files), *marks})
