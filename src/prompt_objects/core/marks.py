"""Marks say where a text may have come from: from outside, from private data, or from both.

The event that brings a text into a thread carries its mark, and the fold adds them up.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import BaseModel

from prompt_objects.core.links import address_keys, addresses_in_message

_LATEST_SOURCES = 4


class MarkSource(BaseModel, frozen=True):
    """Where a mark began. `run_id` and `call_id` name the step, and `address` the page it read."""

    what: str
    run_id: str | None = None
    call_id: str | None = None
    address: str | None = None


class Mark(BaseModel, frozen=True):
    """`addresses` are the keys of the addresses in the text that a person or a page gave."""

    outside: tuple[MarkSource, ...] = ()
    private: tuple[MarkSource, ...] = ()
    addresses: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.outside or self.private or self.addresses)

    def __or__(self, other: "Mark | None") -> "Mark":
        if not (self and other):
            return other or self
        return joined([self, other])

    @property
    def sources(self) -> "Mark":
        """The same mark with no addresses."""
        return Mark(outside=self.outside, private=self.private) if self.addresses else self


UNMARKED = Mark()


def joined(marks: Iterable[Mark]) -> Mark:
    marks = list(marks)
    return Mark(
        outside=_first_and_latest(each for mark in marks for each in mark.outside),
        private=_first_and_latest(each for mark in marks for each in mark.private),
        addresses=tuple(sorted({each for mark in marks for each in mark.addresses})),
    )


def _first_and_latest(sources: Iterable[MarkSource]) -> tuple[MarkSource, ...]:
    distinct = tuple({each.what: each for each in sources}.values())
    return distinct[:1] + distinct[1:][-_LATEST_SOURCES:]


def given(text: str) -> Mark:
    """The mark of a text that a person wrote."""
    return Mark(addresses=address_keys(addresses_in_message(text)))


@dataclass
class ThreadMarks:
    """All that a thread has taken in. It only grows, so a summary takes nothing from it."""

    sources: Mark = UNMARKED
    addresses: set[str] = field(default_factory=set)

    def add(self, mark: Mark | None) -> None:
        if mark:
            self.sources |= mark.sources
            self.addresses.update(mark.addresses)

    @property
    def whole(self) -> Mark:
        return self.sources | Mark(addresses=tuple(sorted(self.addresses)))

    def of_text(self, text: str) -> Mark:
        """The mark of a text that the thread wrote.

        Once it has read outside text, it may have been told to hide data in an address. So it can
        pass on the addresses that it was given, and no others.
        """
        found = given(text).addresses
        if self.sources.outside:
            found = tuple(each for each in found if each in self.addresses)
        return self.sources | Mark(addresses=found)
