"""The working directory as one call sees it: what is closed, and which files hold outside text.

A mark belongs to one version of a file, so it follows a move and ends when a person saves the file.
Marks are kept in the home folder, because several environments may work in one directory.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from prompt_objects.core.errors import StorageError
from prompt_objects.core.marks import UNMARKED, Mark
from prompt_objects.environment.closed import ClosedPaths
from prompt_objects.environment.files import write_atomically
from prompt_objects.environment.runnable import RunnablePaths
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.loop.call_marks import CallMarks


class CallFiles:
    def __init__(self, host: Host, workdir: Path, marks: CallMarks) -> None:
        self._host, self._workdir, self._marks = host, workdir, marks

    @cached_property
    def closed(self) -> ClosedPaths:
        return ClosedPaths(self._host.location, self._host.models.home)

    @cached_property
    def runnable(self) -> RunnablePaths:
        host = self._host
        return RunnablePaths(host.location, host.models.home, host.manifest, self._workdir)

    def note_read(self, file: os.stat_result) -> None:
        self._marks.note(mark_of_file(self._host, file))

    @contextmanager
    def replacing(
        self, name: str, old: os.stat_result | None, draft: os.stat_result
    ) -> Iterator[None]:
        """The draft is marked first, so that no crash can leave the file without its mark."""
        if mark := self._marks.of_file(name):
            try:
                self._mark(draft, mark)
            except StorageError as error:
                raise StorageError(
                    f"Nothing was written, as it could not be marked as outside text. {error} "
                    "Ask a person to set PROMPT_OBJECTS_HOME to a folder that can be written."
                ) from None
        yield
        if old:
            with suppress(OSError):
                _record(self._host, old).unlink()

    def mark_changed_since(self, moment: float) -> None:
        """For a command, whose writes can be found only afterwards."""
        if not self._marks.of_file(""):
            return
        for folder, folders, names in os.walk(self._workdir):
            folders[:] = [each for each in folders if each != ".git"]
            for name in names:
                with suppress(OSError):
                    if os.lstat(f"{folder}/{name}").st_ctime >= moment:
                        self._mark(Path(folder, name).stat(), self._marks.of_file(name))

    def _mark(self, file: os.stat_result, mark: Mark) -> None:
        write_atomically(_record(self._host, file), mark.model_dump_json().encode(), private=True)


def mark_of_file(host: Host, file: os.stat_result) -> Mark:
    with suppress(FileNotFoundError):
        return Mark.model_validate_json(_record(host, file).read_bytes())
    return UNMARKED


def _record(host: Host, file: os.stat_result) -> Path:
    return host.models.home.mark_record(file)
