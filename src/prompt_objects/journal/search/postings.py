"""Which passages have a term: FTS5 on SQLite, and a GIN index on PostgreSQL.

A term is stored as a hash of the word and its workspace. So the index holds no text, and a small
workspace never reads the long lists of a large one. Neither database's own ranking is used, as both
visit every match, and that is too slow for a common word.
"""

import struct
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from math import prod
from typing import Any, Protocol

from sqlalchemy import Connection

from prompt_objects.journal.db.prepared import sqlite_driver

ANY = ""
"""A term that every passage has."""

_PAGES_A_REMOVAL = 64
# What it costs PostgreSQL to fetch a row that GIN names, and to pass an entry of GIN, where reading
# the next row of the table costs 1.
_FETCH, _ENTRY = 8, 0.12
# The defaults expect a disk's seek for each page. Workers and a compiler start too slowly to help.
_SETTINGS = {
    **dict.fromkeys(("random_page_cost", "seq_page_cost"), 0.15),
    **dict.fromkeys(("max_parallel_workers_per_gather", "jit", "effective_io_concurrency"), 0),
}
_STATISTICS = """SELECT reltuples, to_json(most_common_elems), to_json(most_common_elem_freqs)
    FROM pg_class, pg_stats WHERE oid = 'passages'::regclass
    AND (schemaname, tablename, attname) = (current_schema(), 'passages', 'terms')"""


def hashed(workspace_id: str, terms: Iterable[str]) -> list[int]:
    seed = zlib.crc32(f"{workspace_id}\0".encode())
    return [zlib.crc32(each.encode(), seed) >> 1 for each in terms]


class Postings(Protocol):
    """`stored` is the value of `passages.terms`."""

    def pack(self, terms: list[int]) -> Any: ...

    def unpack(self, stored: Any) -> Sequence[int]: ...

    def add(self, rows: Sequence[tuple[int, Any]]) -> None:
        """Each row is the id of a passage and its stored terms, in the order of the ids."""

    def remove(self, rows: Sequence[tuple[int, Any]]) -> None:
        """The rows are as for `add`."""

    def purge(self) -> None:
        """Let go of what has been removed, so that a VACUUM leaves no trace of it."""

    def newest(self, terms: Sequence[int], ids: range, count: int) -> list[int]:
        """The passages that have all of these terms, newest first."""

    def estimate(self, term: int) -> float:
        """About how many passages have a common term. 0 if the database has not counted it."""


def postings(connection: Connection) -> Postings:
    return _Fts5(connection) if sqlite_driver(connection) else _Gin(connection)


class _Fts5:
    """The table has no content, so to remove a passage it must be told that passage's terms."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._run = connection, connection.exec_driver_sql

    def pack(self, terms: list[int]) -> bytes:
        return struct.pack(f">{len(terms)}I", *terms)

    def unpack(self, stored: bytes) -> Sequence[int]:
        return struct.unpack(f">{len(stored) // 4}I", stored)

    def add(self, rows: Sequence[tuple[int, bytes]]) -> None:
        self._run(
            "INSERT INTO postings (rowid, terms) VALUES (?, ?)",
            [(passage_id, _hex(stored)) for passage_id, stored in rows],
        )

    def remove(self, rows: Sequence[tuple[int, bytes]]) -> None:
        self._run(
            "INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?, ?)",
            [(passage_id, _hex(stored)) for passage_id, stored in rows],
        )
        # That only adds tombstones, and the room comes back when they meet what they delete. Left
        # to itself, FTS5 merges so seldom that the index would reach eight times its size.
        command = "INSERT INTO postings (postings, rank) VALUES (?, ?)"
        self._run(command, [("usermerge", 2), ("merge", _PAGES_A_REMOVAL + len(rows))])

    def purge(self) -> None:
        self._run("INSERT INTO postings (postings) VALUES ('optimize')")

    def newest(self, terms: Sequence[int], ids: range, count: int) -> list[int]:
        found = self._run(
            "SELECT rowid FROM postings WHERE postings MATCH ? AND rowid >= ? AND rowid < ?"
            " ORDER BY rowid DESC LIMIT ?",
            (_hex(self.pack(list(terms))), ids.start, ids.stop, count),
        )
        return list(found.scalars().all())

    def estimate(self, term: int) -> float:
        return 0


def _hex(stored: bytes) -> str:
    return stored.hex(" ", 4)


class _Gin:
    """The index is on the column itself, so PostgreSQL keeps it up."""

    def __init__(self, connection: Connection) -> None:
        self._run = connection.exec_driver_sql

    def pack(self, terms: list[int]) -> list[int]:
        return terms

    def unpack(self, stored: list[int]) -> Sequence[int]:
        return stored

    def add(self, rows: Sequence[tuple[int, list[int]]]) -> None:
        return

    def remove(self, rows: Sequence[tuple[int, list[int]]]) -> None:
        return

    def purge(self) -> None:
        return

    def newest(self, terms: Sequence[int], ids: range, count: int) -> list[int]:
        """GIN has no order and cannot stop early, so common terms are read from the table's end.

        The planner is not left to choose. It takes a term that it has never seen to be in up to
        one row of 200, and would read the whole table for it.
        """
        rows, frequencies = self._statistics
        shares = [frequencies.get(each, 0) for each in terms]
        within, share = f"id >= {ids.start} AND id < {ids.stop}", prod(shares)
        by_gin = round(rows * (share * _FETCH + sum(shares) * _ENTRY))
        if share and count / share < by_gin:
            # The terms may not have been used lately. It gives up when it has cost as much as GIN.
            last = f"SELECT id, terms FROM passages WHERE {within} ORDER BY id DESC"
            has_all = " AND ".join(f"{each} = ANY(terms)" for each in terms)
            found = self._ids(
                f"SELECT id FROM ({last} LIMIT {by_gin}) AS last"
                f" WHERE {has_all} ORDER BY id DESC LIMIT {count}"
            )
            if len(found) == count:
                return found
        return self._ids(
            f"SELECT id FROM passages WHERE terms @> ARRAY{list(terms)} AND {within}"
            f" ORDER BY id + 0 DESC LIMIT {count}"
        )

    def estimate(self, term: int) -> float:
        rows, frequencies = self._statistics
        return rows * frequencies.get(term, 0)

    def _ids(self, query: str) -> list[int]:
        return list(self._run(query).scalars().all())

    @cached_property
    def _statistics(self) -> tuple[float, dict[int, float]]:
        """The number of passages, and the share that has each common term, as of the last ANALYZE.

        It also sets up this transaction for a search.
        """
        self._run("; ".join(f"SET LOCAL {name} = {value}" for name, value in _SETTINGS.items()))
        rows, terms, shares = self._run(_STATISTICS).first() or (0, None, None)
        # A few figures of another kind follow the shares.
        return rows, dict(zip(terms or (), shares or (), strict=False))
