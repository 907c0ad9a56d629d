"""The passages that best match a query, in a time that does not grow with the journal.

The index names candidates. The most promising are read with their neighbours, and scored by BM25,
in which a neighbour's words count for a part. So an answer is found by the words of its question.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from prompt_objects.journal.search.candidates import ALL_TIME, Candidates
from prompt_objects.journal.search.passages import Passage, Passages
from prompt_objects.journal.search.postings import ANY, hashed, postings
from prompt_objects.journal.search.words import Query, as_speaker

_K1, _B = 1.2, 0.75
# By a neighbour's distance.
_SHARES = {-2: 0.25, -1: 0.5, 1: 0.25, 2: 0.25}
_REACH = 2
_HINT_WEIGHT = 0.5
# For what was said by someone whom the query names.
_SPEAKER_BOOST = 1.5


class Match(NamedTuple):
    """`before` and `after` are the passage's neighbours in its thread."""

    score: float
    passage: Passage
    before: Passage | None
    after: Passage | None
    # Of its own. Without any, it is found by the words of its neighbours.
    has_a_term: bool
    has_all_terms: bool


def best(
    store: Passages, query: Query, ids: range = ALL_TIME, hidden: Collection[int] = ()
) -> list[Match]:
    """Best first, within these ids and without the `hidden`. With no terms, the newest first."""
    return _Ranking(store, query, ids, hidden).matches()


class _Ranking:
    def __init__(self, store: Passages, query: Query, ids: range, hidden: Collection[int]) -> None:
        self._store, self._ids, self._hidden = store, ids, hidden
        self._postings = postings(store.connection)
        self._required = set(hashed(store.workspace_id, query.terms or [ANY]))
        hints = dict.fromkeys(hashed(store.workspace_id, query.hints), _HINT_WEIGHT)
        self._candidates = Candidates(
            store, dict.fromkeys(self._required, 1.0) | hints, ids, hidden
        )
        self._weights = self._candidates.weights
        self._speakers = set(hashed(store.workspace_id, as_speaker(query.terms)))
        self._is_listing = not query.terms

    def matches(self) -> list[Match]:
        rows = self._store.around(candidates := self._candidates.most_promising(), _REACH)
        near = {(each.thread_id, each.place): each for each in rows}
        terms = {key: self._postings.unpack(each.terms) for key, each in near.items()}
        usual = sum(map(len, terms.values())) / (len(terms) or 1)
        counts = {key: self._frequencies(each, usual) for key, each in terms.items()}
        found = []
        for (thread, place), passage in near.items():
            if passage.id not in self._ids or passage.id in self._hidden:
                continue
            own = counts[thread, place]
            around = [(share, counts.get((thread, place + n))) for n, share in _SHARES.items()]
            score = (
                float(passage.id in candidates) if self._is_listing else self._score(own, around)
            )
            if not self._speakers.isdisjoint(terms[thread, place]):
                score *= _SPEAKER_BOOST
            if score:
                before, after = near.get((thread, place - 1)), near.get((thread, place + 1))
                has_all = self._required <= own.keys()
                found.append(Match(score, passage, before, after, bool(own), has_all))
        return sorted(found, key=lambda each: (each.score, each.passage.id), reverse=True)

    def _frequencies(self, terms: Sequence[int], usual_length: float) -> dict[int, float]:
        length = 1 - _B + _B * len(terms) / usual_length
        return {each: terms.count(each) / length for each in self._weights.keys() & terms}

    def _score(
        self, own: dict[int, float], around: list[tuple[float, dict[int, float] | None]]
    ) -> float:
        total = dict(own)
        for share, theirs in around:
            for term, frequency in (theirs or {}).items():
                total[term] = total.get(term, 0) + share * frequency
        return sum(self._weights[term] * each / (each + _K1) for term, each in total.items())
