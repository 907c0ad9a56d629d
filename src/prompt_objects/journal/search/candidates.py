"""Which passages are worth scoring for a query, found by reading little of the index.

They are the newest with each term, and the newest with sets of the rarer terms: of a common term
only the newest passages are known, but together with other terms older ones are. A passage's
promise is the sum of the weights of the terms that it is known to have.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from math import log, prod
from typing import NamedTuple

from sqlalchemy import bindparam, select

from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import passage_counts, passages
from prompt_objects.journal.search.passages import Passages
from prompt_objects.journal.search.postings import postings

ALL_TIME = range(2**63 - 1)

_CANDIDATES = 50
_POSTINGS_A_QUERY, _POSTINGS_A_TERM = 3000, 600
# In a workspace of more passages, a term that has far more postings gets only this part of those.
_LARGE, _PART_IF_COMMON = 100_000, 5
_TERMS_IN_PAIRS, _LARGEST_SET = 4, 6
# How far back a set is looked for, in passages with its rarest term and with its commonest. Terms
# that never meet would be read to their ends.
_DEEPEST_RARE, _DEEPEST_COMMON = 50_000, 150_000

_counts = Prepared(select(passage_counts).filter_by(workspace_id=bindparam("workspace")))
_ordinal = Prepared(select(passages.c.ordinal).filter_by(id=bindparam("passage")))


class _Known(NamedTuple):
    """The newest passages with a term, and about how many have it in all of time."""

    ids: list[int]
    is_all: bool
    total: float

    def horizon(self, depth: int) -> int:
        """The id back to which about this many passages have the term."""
        if self.is_all or self.total <= depth:
            return 0
        return self.ids[0] - (self.ids[0] - self.ids[-1]) * depth // len(self.ids)


class Candidates:
    """Within these ids, and without the `hidden`. `terms` says how much each term counts."""

    def __init__(
        self, store: Passages, terms: dict[int, float], ids: range, hidden: Collection[int]
    ) -> None:
        self._store, self._ids, self._hidden = store, ids, hidden
        self._postings = postings(store.connection)
        counts = _counts(store.connection, workspace=store.workspace_id)
        self._added: int = counts[0].added if counts else 0
        self._kept: int = counts[0].kept if counts else 1
        self._most = min(_POSTINGS_A_TERM, _POSTINGS_A_QUERY // len(terms))
        self._few = self._most // _PART_IF_COMMON if self._kept > _LARGE else self._most
        self._enough = _CANDIDATES + len(hidden)
        self._of_all_time = {term: it for term in terms if (it := self._count(term)).total}
        # BM25's, of the terms that any passage has. They do not depend on the time searched.
        self.weights = {
            term: terms[term] * log(1 + (max(self._kept - total, 0) + 0.5) / (total + 0.5))
            for term, (_, _, total) in self._of_all_time.items()
        }
        self._known: dict[int, _Known] = {}
        self._has: dict[int, set[int]] = defaultdict(set)
        self._promise: dict[int, float] = defaultdict(float)

    def most_promising(self) -> set[int]:
        for term in sorted(self.weights, key=self.weights.__getitem__, reverse=True):
            is_common = self._is_common(self._of_all_time[term].total)
            if is_common and len(self._known) >= _LARGEST_SET:
                continue  # It is in no set, and alone it names nothing better than those before.
            if (known := self._in_time(term)).ids:
                self._known[term] = known
                self._note([term], known.ids)
        if not all(each.is_all for each in self._known.values()):
            self._look_up_sets(list(self._known))
        # Of those that tie, the newest. A sum's last digits depend on the order of its terms.
        ranked = sorted((round(promise, 9), each) for each, promise in self._promise.items())
        return {each for _, each in ranked[-_CANDIDATES:]}

    def _is_common(self, total: float) -> bool:
        return self._few < self._most and total >= 2 * self._most

    def _count(self, term: int) -> _Known:
        """It has no ids if they were not needed for that."""
        if self._few < self._most and self._is_common(total := self._postings.estimate(term)):
            return _Known([], False, total)
        for most in dict.fromkeys((self._few, self._most)):
            if len(newest := self._postings.newest([term], ALL_TIME, most)) < most:
                return _Known(newest, True, len(newest))
            # A term is taken to be as frequent in all passages as it is in the latest.
            [[ordinal]] = _ordinal(self._store.connection, passage=newest[-1])
            total = max(most, self._kept * most / max(self._added - ordinal + 1, most))
            if self._is_common(total):
                break
        return _Known(newest, False, total)

    def _in_time(self, term: int) -> _Known:
        ids, is_all, total = self._of_all_time[term]
        if not is_all and (not ids or self._ids != ALL_TIME or self._hidden):
            most = (len(ids) or self._few) + len(self._hidden)
            is_all = len(ids := self._postings.newest([term], self._ids, most)) < most
        return _Known([each for each in ids if each in self._ids], is_all, total)

    def _look_up_sets(self, rarest: list[int]) -> None:
        largest = rarest[:_LARGEST_SET]
        expected = self._kept * prod(self._known[each].total / self._kept for each in largest)
        is_likely = len(largest) > 2 and expected > self._enough
        if is_likely and len(self._with_all(largest)) == self._enough:
            return  # No smaller set can name a better candidate.
        # The next rarest term is added until few passages are left. Those are quicker to read
        # than the long lists of the remaining terms.
        (shared, is_all, _), size = self._known[rarest[0]], 1
        is_few = is_all and len(shared) < self._enough
        while not is_few and size < len(largest):
            size += 1
            is_few = len(shared := self._with_all(largest[:size])) < self._enough
        if not is_few and size > 2:
            return
        if is_few and shared and size < len(largest):
            for each in self._store.around(set(shared).difference(self._hidden), 0):
                self._note(set(largest).intersection(self._postings.unpack(each.terms)), [each.id])
        for first, second in combinations(range(min(len(rarest), _TERMS_IN_PAIRS)), 2):
            pair = rarest[first], rarest[second]
            is_done = first == 0 and (size == 1 or second == 1)
            if is_done or all(self._known[each].is_all for each in pair):
                continue
            # What also has a rarer term is a match of an earlier pair.
            at_most = sum(self.weights[each] for each in (rarest[first], *rarest[second:]))
            if sum(each > at_most for each in self._promise.values()) < _CANDIDATES:
                self._with_all(pair)

    def _with_all(self, terms: Sequence[int]) -> list[int]:
        """Notes the newest passages that have all of these terms, and returns them."""
        by_rarest = min(self._known[each].horizon(_DEEPEST_RARE) for each in terms)
        by_commonest = max(self._known[each].horizon(_DEEPEST_COMMON) for each in terms)
        ids = range(max(self._ids.start, by_rarest, by_commonest), self._ids.stop)
        self._note(terms, shared := self._postings.newest(terms, ids, self._enough))
        return shared

    def _note(self, terms: Iterable[int], ids: list[int]) -> None:
        for term in terms:
            new = set(ids).difference(self._has[term], self._hidden)
            self._has[term] |= new
            for each in new:
                self._promise[each] += self.weights[term]
