"""What `recall` shows a model: the best matches of a query, or a conversation from some point."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import pairwise, takewhile
from typing import NamedTuple

from prompt_objects.core.clock_words import local_time
from prompt_objects.core.errors import NotFound
from prompt_objects.core.marks import Mark
from prompt_objects.core.quotations import GAP, RecallRequest, heading, quoted
from prompt_objects.journal.db.database import Database
from prompt_objects.journal.search.candidates import ALL_TIME
from prompt_objects.journal.search.index import first_id_at
from prompt_objects.journal.search.passages import Passage, Passages, Source
from prompt_objects.journal.search.ranking import Match, best
from prompt_objects.journal.search.words import end_of_part, goes_on, query_of

_LONGEST_RESULT = 6000
_FOOTER = 100
_HITS_WITH_CONTEXT, _LONGEST_CONTEXT = 3, 300
_HITS_A_SAYING = 4
_TRIES_TO_FILL = 5
# Of the best score. What scores less would cost tokens, and seldom helps.
_WEAKEST = 0.2
_PLACES_READ = 150
_NUMBER = re.compile(r"#?([0-9]{1,15})(?::([0-9]{1,9}))?")


@dataclass(frozen=True)
class Asker:
    """The thread that calls. Its model still sees all that follows the event `summarised`.

    `message` is the event of the message that it is answering, and `room` how long a result can be
    without being cut.
    """

    workspace_id: str
    thread_id: str
    summarised: int
    message: int
    room: int
    now: float
    zone: str | None = None


class _Quote(NamedTuple):
    passage: Passage
    source: Source
    start: int
    stop: int

    @property
    def number(self) -> str:
        """As `read` takes it."""
        return f"{self.source.entry.cursor}{f':{self.start}' if self.start else ''}"

    def group(self, zone: str | None) -> tuple[str, date]:
        return self.passage.thread_id, local_time(self.source.entry.at, zone).date()

    def heading(self, zone: str | None) -> str:
        entry = self.source.entry
        return heading(entry.place.thread_id, entry.place.po_name, _date_and_time(entry.at, zone))

    def line(self) -> str:
        _, speaker, text = self.source.saying
        before, after = "…" * (self.start > 0), "…" * goes_on(text, self.stop)
        return quoted(
            self.number, speaker, f"{before}{text[self.start : self.stop].strip()}{after}"
        )


class _Page:
    """Quotations within a number of characters, set out by thread and day, in the order spoken."""

    def __init__(self, store: Passages, room: int, zone: str | None) -> None:
        self._store, self._room, self._zone = store, room, zone
        self.groups: dict[tuple[str, date], dict[int, _Quote]] = {}

    def add(self, quote: _Quote | None) -> bool:
        """Whether it fits. It takes the place of a shorter quotation of its passage."""
        if not quote:
            return False
        group, place = self.groups.get(key := quote.group(self._zone), {}), quote.passage.place
        cost = len(quote.line()) + 1
        if shown := group.get(place):
            if quote.stop - quote.start <= shown.stop - shown.start:
                return True
            cost -= len(shown.line()) + 1
        elif not group:
            cost += len(quote.heading(self._zone)) + 2
        elif group.keys().isdisjoint((place - 1, place + 1)):
            cost += len(GAP) + 1
        if cost > self._room:
            return False
        self._room -= cost
        self.groups[key] = group | {place: quote}
        return True

    def text(self) -> str:
        return "".join(f"\n\n{_block(group, self._zone)}" for group in self.groups.values())

    def mark(self) -> Mark:
        return self._store.outside_mark({thread_id for thread_id, _ in self.groups})


def _block(group: dict[int, _Quote], zone: str | None) -> str:
    quotes = [group[place] for place in sorted(group)]
    lines = [quotes[0].heading(zone), quotes[0].line()]
    whole = quotes[0]
    for last, quote in pairwise(quotes):
        if quote.passage.seq == last.passage.seq and quote.start == last.stop:
            merged = whole._replace(stop=quote.stop)
            # Blank lines between two passages would otherwise take room that was not counted.
            if len(merged.line()) <= len(lines[-1]) + len(quote.line()):
                whole, lines[-1] = merged, merged.line()
                continue
        if quote.passage.place > last.passage.place + 1:
            lines.append(GAP)
        whole = quote
        lines.append(quote.line())
    return "\n".join(lines)


def recall(database: Database, asker: Asker, request: RecallRequest) -> tuple[str, Mark]:
    """The result, and the mark of the threads that it quotes."""
    with database.snapshot() as connection:
        store = Passages(connection, asker.workspace_id)
        today = f"It is now {_date_and_time(asker.now, asker.zone)}."
        room = min(asker.room, _LONGEST_RESULT) - len(today) - _FOOTER
        page = _Page(store, room, asker.zone)
        if request.read:
            advice = _read(store, page, request.read, room)
        else:
            advice = _search(store, page, asker, request, room)
        return f"{today} {advice}{page.text()}", page.mark()


def _search(store: Passages, page: _Page, asker: Asker, request: RecallRequest, room: int) -> str:
    query = query_of(request.query)
    ids = range(
        ALL_TIME.start if request.since is None else first_id_at(request.since),
        ALL_TIME.stop if request.until is None else first_id_at(request.until),
    )
    hidden = store.ids_after(asker.thread_id, asker.summarised)
    matches = [
        each
        for each in best(store, query, ids, hidden)
        if (each.passage.thread_id, each.passage.seq) != (asker.thread_id, asker.message)
    ]
    hits, too_long = list(_distinct(matches)), 0
    found = [each.passage for each in hits]
    context = [p for each in hits[:_HITS_WITH_CONTEXT] for p in (each.before, each.after) if p]
    store.load(found[: _reach(found, room) + _TRIES_TO_FILL] + context)
    for rank, match in enumerate(hits):
        if not page.add(_whole(store, match.passage)):
            if (too_long := too_long + 1) == _TRIES_TO_FILL:
                break
        elif query.terms and rank < _HITS_WITH_CONTEXT:
            for neighbour, is_before in ((match.after, False), (match.before, True)):
                if neighbour and neighbour.id not in hidden:
                    page.add(_context(store, neighbour, is_before=is_before))
    if page.groups:
        what = "Best matches first" if query.terms else "No word to search for, so the latest"
        return f'{what}. For more around #N, call recall(read="N").'
    hints = ["other words"] * bool(query.terms) + ["a longer time"] * (ids != ALL_TIME)
    advice = f" Try {' or '.join(hints)}." if hints else ""
    return f"Nothing was found beyond what you can see.{advice}"


def _distinct(matches: list[Match]) -> Iterator[Match]:
    """Without the weak ones, repeats such as a timer's, and too many parts of one long text."""
    seen = set()
    parts: Counter[tuple[str, int]] = Counter()
    for each in takewhile(lambda each: each.score >= _WEAKEST * matches[0].score, matches):
        exchange = tuple(p and tuple(p.terms) for p in (each.before, each.passage, each.after))
        saying = each.passage.thread_id, each.passage.seq
        if exchange not in seen and parts[saying] < _HITS_A_SAYING:
            seen.add(exchange)
            parts[saying] += 1
            yield each


def _whole(store: Passages, passage: Passage) -> _Quote | None:
    source = store.source(passage)
    return source and _Quote(passage, source, passage.start, passage.stop)


def _context(store: Passages, passage: Passage, *, is_before: bool) -> _Quote | None:
    """The end of the passage before a hit, or the start of the one after it."""
    if not (quote := _whole(store, passage)) or quote.stop - quote.start <= _LONGEST_CONTEXT:
        return quote
    text, length = quote.source.saying.text, quote.stop - quote.start
    if is_before:
        return quote._replace(start=end_of_part(text, quote.start, length - _LONGEST_CONTEXT // 2))
    return quote._replace(stop=end_of_part(text, quote.start, _LONGEST_CONTEXT))


def _read(store: Passages, page: _Page, number: str, room: int) -> str:
    found = _NUMBER.fullmatch(number.strip())
    if not (first := found and store.at(int(found[1]), int(found[2] or 0))):
        raise NotFound(
            "Nothing that was said in this workspace has that number. Give `read` the number "
            "after a # in a result of recall, or leave it out and give a `query`."
        )
    near = sorted(store.around([first.id], _PLACES_READ), key=lambda each: each.place)
    at = [each.id for each in near].index(first.id)
    earlier, later = near[:at], near[at:]
    store.load(earlier[-4:] + later[: _reach(later, room) + 1])
    # What leads up to it gets a sixth of the room.
    for _ in range(min(_reach(earlier[::-1], room // 6), 4)):
        page.add(_whole(store, earlier.pop()))
    last = later[-1]
    while later and (page.add(quote := _whole(store, later[0])) or not quote):
        later.pop(0)
    if not later and last.place - first.place == _PLACES_READ:
        later = [last]
    steps = {
        "Earlier": earlier[-max(_reach(earlier[::-1], room * 2 // 3), 1) :],
        "Later": later,
    }
    onward = {way: _whole(store, each[0]) for way, each in steps.items() if each}
    ways = [f'{way}: recall(read="{quote.number}").' for way, quote in onward.items() if quote]
    return " ".join(ways) or "This is all of that conversation."


def _reach(passages: list[Passage], room: int) -> int:
    """About how many of these fit."""
    for count, each in enumerate(passages):
        if (room := room - (each.stop - each.start) - 30) < 0:
            return count
    return len(passages)


def _date_and_time(at: float, zone: str | None) -> str:
    return f"{local_time(at, zone):%a %Y-%m-%d %H:%M}"
