"""Writing what an undo has planned. It can be run again from any point at which it stopped.

Each write first checks that the path still holds what the plan saw there.
"""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from prompt_objects.core import nofollow
from prompt_objects.environment.files import write_atomically
from prompt_objects.features.checkpoints.tracking import Tracker
from prompt_objects.features.checkpoints.versions import (
    DRAFT,
    Step,
    Version,
    is_folder,
    read,
)

_MOST_SYNCED_SINGLY = 200


def restore(tracker: Tracker, writes: Mapping[str, Step]) -> dict[str, str]:
    """Gives the reason for each path that does not hold what was planned."""
    failures: dict[str, str] = {}
    order = sorted(path for path, step in writes.items() if step.before != step.after)

    def attempt(action: Callable[[Tracker, str, Step], None], paths: list[str]) -> None:
        for path in paths:
            try:
                action(tracker, path, writes[path])
            except OSError as error:
                failures.setdefault(path, f"It could not be written: {error.strerror}.")

    attempt(_remove, order[::-1])
    attempt(_create, order)
    attempt(_set_folder_mode, order[::-1])
    _sync(tracker, [path for path in order if (after := writes[path].after) and after.is_file])
    now = tracker.look(order, is_ours=True)
    return {
        path: failures.get(path, "It has been changed since.")
        for path in order
        if (found := now.get(path)) != (wanted := writes[path].after)
        and not (found and found.is_folder and found._replace(unkept="") == wanted)
    }


def _sync(tracker: Tracker, files: list[str]) -> None:
    """The files must be on disk before the store says that they are back."""
    if len(files) > _MOST_SYNCED_SINGLY:
        return os.sync()
    for path in files:
        with suppress(OSError), nofollow.open_file(tracker.workdir / path) as (file, _):
            os.fsync(file.fileno())
    return None


def _makes_way(step: Step) -> bool:
    """Whether what is there has to go first. A file or a link is replaced in one move."""
    return not step.after or is_folder(step.before) != step.after.is_folder


def _remove(tracker: Tracker, path: str, step: Step) -> None:
    if step.before and _makes_way(step) and read(tracker.workdir, path)[0] == step.before:
        with _writable_folder(tracker, path) as (folder, name):
            (os.rmdir if step.before.is_folder else os.unlink)(name, dir_fd=folder)


def _create(tracker: Tracker, path: str, step: Step) -> None:
    if not (wanted := step.after):
        return
    current = read(tracker.workdir, path)[0]
    if current != (None if _makes_way(step) else step.before) or is_folder(current):
        return
    with _writable_folder(tracker, path) as (folder, name):
        if wanted.is_folder:
            os.mkdir(name, 0o700, dir_fd=folder)
            return
        try:
            _remove_draft(folder)
            _write_draft(tracker, folder, wanted)
            os.replace(DRAFT, name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            _remove_draft(folder)


def _write_draft(tracker: Tracker, folder: int, version: Version) -> None:
    data = tracker.records.data(version)
    if not version.is_file:
        os.symlink(os.fsdecode(data), DRAFT, dir_fd=folder)
        return
    opened = os.open(DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    with open(opened, "wb") as file:  # noqa: PTH123
        file.write(data)
        file.flush()
        os.fchmod(opened, stat.S_IMODE(version.mode))
        if mark := tracker.records.mark(version):  # It is outside text still.
            write_atomically(tracker.home.mark_record(os.fstat(opened)), mark, private=True)


def _remove_draft(folder: int) -> None:
    with suppress(FileNotFoundError):
        os.unlink(DRAFT, dir_fd=folder)


def _set_folder_mode(tracker: Tracker, path: str, step: Step) -> None:
    if step.after and step.after.is_folder and is_folder(read(tracker.workdir, path)[0]):
        with nofollow.open_folder(tracker.workdir / path) as folder:
            os.fchmod(folder, stat.S_IMODE(step.after.mode))


@contextmanager
def _writable_folder(tracker: Tracker, path: str) -> Iterator[tuple[int, str]]:
    """A command may have made the folder read-only after it changed what is in it."""
    file = tracker.workdir / path
    with nofollow.parent_of(file, create=True), nofollow.open_folder(file.parent) as folder:
        mode = stat.S_IMODE(os.fstat(folder).st_mode)
        if is_read_only := not mode & stat.S_IWUSR:
            os.fchmod(folder, mode | stat.S_IWUSR)
        try:
            yield folder, file.name
        finally:
            if is_read_only:
                os.fchmod(folder, mode)
