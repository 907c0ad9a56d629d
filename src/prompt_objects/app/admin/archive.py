"""Putting an environment aside, bringing it back, and deleting it for good."""

import json
import re
import shutil
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from prompt_objects.app.journals import discard_database
from prompt_objects.core.capability import Edit
from prompt_objects.core.errors import Conflict, InvalidInput, NotFound, suggest
from prompt_objects.environment.copies.create import check_free, home_lock, move_into_place
from prompt_objects.environment.files import read_text
from prompt_objects.environment.formats.yaml_text import edited
from prompt_objects.environment.home import Home
from prompt_objects.environment.layout import GEM_SESSIONS, MANIFEST, OBJECTS, STATE
from prompt_objects.environment.location import Location, locate
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.runtime.process.presence import Presence

_STAMP = re.compile(r"_\d{8}_\d{6}$")
_SIDECAR = Path(STATE, "sidecar")


def is_in_use(location: Location) -> bool:
    if Presence(location.state).is_anyone_alive():
        return True
    # The Ruby gem's server holds no lock.
    with suppress(OSError, ValueError, LookupError, TypeError, psutil.Error):
        if (location.root / GEM_SESSIONS).exists():
            file = location.root / ".server"
            process = psutil.Process(json.loads(file.read_bytes())["pid"])
            return process.create_time() <= file.stat().st_mtime + 1
    return False


def archive_environment(home: Home, name: str) -> Path:
    with home_lock(home):
        if name not in home.names():
            raise NotFound(f"There is no environment {name!r}. {suggest(name, home.names())}")
        if is_in_use(locate(name, home)):
            raise Conflict(f"{name} is being served or used. Stop that, then archive it.")
        folder, moment = home.environments_folder / name, datetime.now()
        while (target := home.archive_folder / f"{name}_{moment:%Y%m%d_%H%M%S}").exists():
            moment += timedelta(seconds=1)
        home.archive_folder.mkdir(exist_ok=True)
        folder.rename(target)
        if (sidecar := home.sidecar(folder / OBJECTS)).exists():
            (target / STATE).mkdir(mode=0o700, exist_ok=True)
            sidecar.rename(target / _SIDECAR)
    return target


def restore_environment(home: Home, archived: str, name: str | None) -> Location:
    """Given a name with no timestamp, it restores the one that was archived last."""
    with home_lock(home):
        stamped = _matching(home, archived)[-1]
        own_name = _STAMP.sub("", stamped)
        if name is None and own_name in home.names():
            raise Conflict(f"{own_name!r} already exists. Restore it with --as NAME.")
        name = name or own_name
        check_free(home, name)
        location = move_into_place(home, home.archive_folder / stamped, name)
        if (location.root / _SIDECAR).exists():
            location.sidecar.parent.mkdir(exist_ok=True)
            (location.root / _SIDECAR).rename(location.sidecar)
    location = locate(name, home)
    if name != own_name:
        _rename(location)
    return location


def _rename(location: Location) -> None:
    history = GitHistory(location)
    with suppress(InvalidInput), history.lock():  # a broken manifest stays as it is
        old = read_text(location.manifest)
        new = edited(old, lambda manifest: manifest.update(name=location.name))
        history.apply(
            [Edit(path=MANIFEST, old=old, new=new)], summary=f"Restore as {location.name}"
        )


def delete_environment(home: Home, archived: str) -> str:
    """Delete an archived environment. Returns its name with the timestamp."""
    with home_lock(home):
        stamped, *others = _matching(home, archived)
        if others:
            raise Conflict(
                f"{archived} was archived more than once. "
                f"Name one of {stamped}, {', '.join(others)}."
            )
        discard_database(home.archive_folder / stamped / STATE)
        # Moved first, so that a cut-off deletion leaves nothing that looks whole.
        with TemporaryDirectory(prefix=".deleted-", dir=home.archive_folder) as rubbish:
            shutil.move(home.archive_folder / stamped, rubbish)
    return stamped


def _matching(home: Home, name: str) -> list[str]:
    """The archived environments that a name means, oldest first."""
    names = home.archived()
    if found := [name] if name in names else [n for n in names if _STAMP.sub("", n) == name]:
        return found
    if name in home.names():
        raise Conflict(f"{name} is not archived. Run `prompt_objects env archive {name}` first.")
    raise NotFound(f"There is no archived environment {name[:80]!r}. {suggest(name, names)}")
