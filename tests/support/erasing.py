"""Looking for what should be gone: in files, in compressed blobs, and in this process's memory."""

import asyncio
import gc
import subprocess
import zlib
from contextlib import suppress

from sqlalchemy import select, text

from prompt_objects.journal.db import schema

# Of every table, index and TOAST table of the journal, as it is on the server's disk.
_RELATIONS = text(
    """WITH own AS (SELECT oid, reltoastrelid FROM pg_class
        WHERE relnamespace = current_schema()::regnamespace)
    SELECT oid::regclass::text, pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class
    WHERE oid IN (SELECT oid FROM own UNION SELECT reltoastrelid FROM own)"""
)


def stored_bytes(env):
    """By where they are: our files as they are on disk, and each blob unpacked."""
    location = env.location
    files = [*location.state.rglob("*"), *location.journal.parent.glob("journal.db*")]
    # Closing the -shm file would drop this process's locks on it, and it holds only page numbers.
    found = {str(f): _read(f) for f in files if f.is_file() and not f.name.endswith("-shm")}
    with env.journal.database.connect() as connection:
        for row in connection.execute(select(schema.blobs)):
            found[f"blob {row.hash}"] = zlib.decompress(row.data) if row.size else row.data
        if location.cluster:
            connection.exec_driver_sql("CHECKPOINT")
            found |= dict(connection.execute(_RELATIONS).all())
    return found


def _read(file):
    """In another process for the journal, because closing a file drops the locks held on it."""
    if not file.name.startswith("journal.db"):
        return file.read_bytes()
    return subprocess.run(["cat", file], capture_output=True, check=True).stdout


def places_of(env, *words):
    """Where any of these words or bytes is, in any letter case."""
    wanted = [(each if isinstance(each, bytes) else each.encode()).lower() for each in words]
    stored = {place: data.lower() for place, data in stored_bytes(env).items()}
    return sorted(place for place, data in stored.items() if any(each in data for each in wanted))


def packed_samples(env, word):
    """A piece of each compressed blob that holds the word, by which to know it in a free page."""
    with env.journal.database.connect() as connection:
        rows = connection.execute(select(schema.blobs).where(schema.blobs.c.size > 0)).all()
    return [row.data[-24:] for row in rows if word.encode() in zlib.decompress(row.data)]


def held_in_memory(start, word):
    """The live texts with the word that can be reached from an object, but not through code."""
    seen, todo, found = set(), [start], []
    # The event loop leads to the test's own task, if it has one. Its variables do not count.
    with suppress(RuntimeError):
        seen.add(id(asyncio.current_task()))
    while todo:
        if id(each := todo.pop()) in seen or isinstance(each, type | type(gc)):
            continue
        seen.add(id(each))
        if isinstance(each, str | bytes):
            found += [each] * ((word if isinstance(each, str) else word.encode()) in each)
        elif isinstance(each, type(held_in_memory)):
            todo += each.__closure__ or ()
        elif not isinstance(each, type(held_in_memory.__code__)):
            own = getattr(getattr(each, "cr_frame", None), "f_globals", None)
            todo += [referent for referent in gc.get_referents(each) if referent is not own]
    return found
