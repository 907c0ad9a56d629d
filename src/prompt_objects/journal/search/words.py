"""Turning a text into the terms that are indexed and searched for, the same in both databases.

Stored terms came from these rules, so a change to them needs a migration that indexes anew.
Nothing is cached here: an erased word must not stay in memory.
"""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

LONGEST_PASSAGE = 600
_LONGEST_QUERY, _MOST_QUERY_TERMS = 10_000, 24

_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but
    by can could did do does doing during each for from had has have having he her here hers him
    his how i if in into is it its just me more most my no nor not of on once only or other our ours
    own same she should so some such than that the their theirs them then there these they this
    those through to too until very was we were what when where which while who whom whose why will
    with would you your yours""".split()  # noqa: SIM905
)
# One that starts with the apostrophe is far quicker to look for.
_CONTRACTED, _NEGATED = (
    re.compile(r"'(?<=\w')(?:s|m|d|ll|re|ve)\b"),
    re.compile(r"\b[a-z]{2,6}n't\b"),
)
_SPACE_BETWEEN_WORDS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
# Without these, most English from a model is ASCII, which is split several times as fast.
_TYPOGRAPHY = {"\u2019": "'"} | dict.fromkeys(
    "\u2013\u2014\u2018\u201c\u201d\u2022\u2026\u2192", "-"
)
# Accents, the optional vowels of Hebrew and Arabic, soft hyphens and variation selectors.
_MARKS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\ufe00-\ufe0f]")
# Unicode does not take these apart.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "æ": "ae", "œ": "oe", "þ": "th"}
    | {"\N{LATIN SMALL LETTER DOTLESS I}": "i", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
)
# Scripts with no spaces between words, and Korean, which joins particles to its words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# The best first: after a line, a sentence, a word, or a clause of a script with no spaces.
_BREAKS = ("\n", (". ", "! ", "? ", *"\u3002\uff01\uff1f"), " \t\r\xa0\u3000", "\u3001\uff0c")
_NOT_SPACE = re.compile(r"\S")


class Query(NamedTuple):
    """`hints` are single characters that may be words of their own, so they count for less."""

    terms: list[str]
    hints: list[str]


def terms_of(text: str) -> list[str]:
    """With repeats. Where words cannot be told apart, each character and each pair is a term."""
    words, runs = _split(text)
    return _stems(words) + _of_runs(runs)


def numbered_terms(
    texts: list[str], number: Callable[[list[str]], list[int]]
) -> Iterator[list[int]]:
    """`number(terms_of(text))` for each text, with each distinct word stemmed only once."""
    split = list(map(_split, texts))
    distinct = list(set().union(*(words for words, _ in split)) - _STOP_WORDS)
    numbers = dict(zip(distinct, number(_stems(distinct)), strict=True))
    for words, runs in split:
        terms = [each for each in map(numbers.get, words) if each is not None]
        yield terms + number(_of_runs(runs)) if runs else terms


def query_of(text: str) -> Query:
    words, runs = _split(_ends(text, _LONGEST_QUERY))
    terms = _stems(words)
    hints: list[str] = []
    for run in runs:
        terms += _pairs(run) or [run]
        ideographs = [each for each in run if unicodedata.name(each, "").startswith("CJK")]
        if unicodedata.name(run[0], "").startswith("HANGUL"):
            hints.append(run[0])
        elif not len(run) == len(ideographs) == 2:  # That is nearly always one word.
            hints += ideographs
    terms = _ends(list(dict.fromkeys(terms)), _MOST_QUERY_TERMS)
    hints = [each for each in dict.fromkeys(hints) if each not in terms]
    return Query(terms, hints[: _MOST_QUERY_TERMS - len(terms)])


def as_speaker(terms: list[str]) -> list[str]:
    """The terms of a speaker's name. They are told apart from the same words in a text."""
    return [f"@{each}" for each in terms]


def first_match(text: str, query: Query) -> tuple[int, int] | None:
    """Where a passage has one of the query's terms, in its own spelling."""
    for wanted in map(set, query):
        for word in _pattern().finditer(text):
            if wanted.isdisjoint(terms_of(word[0])):
                continue
            if not word[2]:
                return word.span()  # type: ignore[no-any-return]
            for width in (2, 1):
                starts = range(word.start(), word.end() - width + 1)
                if found := [at for at in starts if _folded(text[at : at + width]) in wanted]:
                    last = next(at for at in found if at + 1 not in found)
                    return found[0], last + width
    return None


def passage_spans(text: str) -> Iterator[tuple[int, int]]:
    """A long text is ranked and quoted in passages."""
    start = 0
    while found := _NOT_SPACE.search(text, start):
        # A line keeps its indentation.
        is_indented = found.start() - start < LONGEST_PASSAGE // 4
        start = start if is_indented else found.start()
        stop = end_of_part(text, start, LONGEST_PASSAGE)
        yield start, stop
        start = stop


def goes_on(text: str, stop: int) -> bool:
    return bool(_NOT_SPACE.search(text, stop))


def end_of_part(text: str, start: int, longest: int) -> int:
    """Where to cut so that at most `longest` characters follow `start`, and no word is split."""
    if (limit := start + longest) >= len(text):
        return len(text)
    for earliest in (start + longest // 2, start):
        for breaks in _BREAKS:
            end = 0
            for each in breaks:
                if (at := text.rfind(each, max(earliest, end), limit)) >= 0:
                    end = at + len(each)
            if end:
                return end
    return limit


def _split(text: str) -> tuple[list[str], list[str]]:
    """Its words, and its runs of characters in scripts with no spaces."""
    if not text.isascii():
        for mark, plain in _TYPOGRAPHY.items():
            text = text.replace(mark, plain)
    text = _CONTRACTED.sub("", _folded(text))
    if "n't" in text:
        text = _NEGATED.sub("", text)
    if text.isascii():
        return text.encode().translate(_SPACE_BETWEEN_WORDS).decode().split(), []
    found = _pattern().findall(text)
    return [word for word, _ in found if word], [run for _, run in found if run]


def _stems(words: list[str]) -> list[str]:
    if sys.version_info < (3, 15):
        from Stemmer import Stemmer

        stemmer = Stemmer("english", 0)
    else:  # PyStemmer has no wheel there. This gives the same stems, more slowly.
        from snowballstemmer.english_stemmer import EnglishStemmer

        stemmer = EnglishStemmer()
    stems: list[str] = stemmer.stemWords([w for w in words if w not in _STOP_WORDS])
    return stems


def _of_runs(runs: list[str]) -> list[str]:
    return [term for run in runs for term in (*run, *_pairs(run))]


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


@cache
def _pattern() -> Any:
    """A word or an emoji, or else a run of a script with no spaces."""
    import regex

    letter = r"[\p{L}\p{N}\p{M}]"
    spaced, unspaced = f"[{letter}--[{_UNSPACED}]]", f"[{letter}&&[{_UNSPACED}]]"
    return regex.compile(rf"(?V1)({spaced}+|\p{{Extended_Pictographic}})|({unspaced}+)")


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


def _ends(items: Any, most: int) -> Any:
    """What a long query asks is at its start or at its end."""
    return items if len(items) <= most else items[: most // 2] + items[-(most // 2) :]
