"""What to tell a model whose `old_text` is not in a file, or is there several times."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice

from prompt_objects.capabilities.stdlib.bounds import excerpt, numbered

# As `read_file`, `search_files`, `cat -n` and other tools put them before a line.
_LINE_NUMBER = re.compile(r"^(?: *\d+(?:\t|→|: ?| ?\| ?)|\S{1,200}?[:-]\d+[:-] ?)", re.MULTILINE)
_PLACES_SHOWN, _LINES_SHOWN = 10, 20
_PROBES, _HITS_PER_PROBE, _CANDIDATES = 40, 200, 20
_COMPARED = 2000
_LEAST_LIKENESS = 0.45


def places(text: str, wanted: str) -> str:
    """The numbered lines on which the first few occurrences begin."""
    shown: dict[int, str] = {}
    at = text.find(wanted)
    for _ in range(_PLACES_SHOWN):
        start = text.rfind("\n", 0, at) + 1
        line = text[start:].partition("\n")[0]
        shown.setdefault(text.count("\n", 0, at) + 1, excerpt(line, at - start))
        if (at := text.find(wanted, at + len(wanted))) < 0:
            break
    more = ["(and more)"] * (at >= 0)
    return "\n".join([*(f"{number}\t{line}" for number, line in shown.items()), *more])


def nearest(text: str, wanted: str) -> str:
    """How `wanted` differs from the likest part of `text`, and that part. Empty if none is like."""
    lines, causes = text.split("\n"), []
    bare_lines = list(map(_bare, lines))
    bare = "".join(bare_lines)
    if _bare(wanted) not in bare and (plain := _without_numbers(wanted)) and _bare(plain) in bare:
        wanted = plain
        causes.append("It has line numbers, which are not part of the file: leave them out.")
    if not (sought := _bare(wanted)):
        return ""
    if (at := bare.find(sought)) < 0:
        forms = (unicodedata.normalize(each, sought) for each in ("NFD", "NFC"))
        if respelt := next((each for each in forms if each in bare), None):
            causes.append(
                "Its accents are composed in another way: copy them, or match round them."
            )
            at, sought = bare.find(respelt), respelt
        elif (at := _likest(bare, sought)) < 0:
            return ""
    elif wanted not in text:
        causes.append("Only white space differs: check tabs, spaces and line breaks.")
    starts = [0, *accumulate(map(len, bare_lines))]
    first, last = (
        bisect_right(starts, min(each, len(bare) - 1)) - 1 for each in (at, at + len(sought) - 1)
    )
    first += _lines_to_skip(lines[first : last + 1], wanted)
    column = next(islice(re.finditer(r"\S", lines[first]), max(at - starts[first], 0), None), None)
    shown = [excerpt(lines[first], column.start() if column else 0)]
    shown += (excerpt(each, 0) for each in lines[first + 1 : min(last + 1, first + _LINES_SHOWN)])
    heading = "The nearest match, each line after its number and a tab:"
    return " ".join([*causes, heading]) + "\n" + numbered("\n".join(shown), first + 1)


def _bare(text: str) -> str:
    return "".join(text.split())


def _without_numbers(text: str) -> str:
    """Empty unless every line has one."""
    is_numbered = all(_LINE_NUMBER.match(line) for line in text.split("\n") if line.strip())
    return _LINE_NUMBER.sub("", text) if is_numbered else ""


def _lines_to_skip(match: list[str], wanted: str) -> int:
    """Of a match that is too long to show, begin just before the first line that differs."""
    if len(match) <= _LINES_SHOWN:
        return 0
    known = set(wanted.split("\n"))
    # The first line may be wanted only in part.
    differing = next((n for n, line in enumerate(match) if n and line not in known), 0)
    return max(differing - 3, 0)


def _likest(text: str, sought: str) -> int:
    """Where the likest part begins, or -1. It takes a bounded number of passes over `text`."""
    votes: Counter[int] = Counter()
    for offset, probe in _probes(sought):
        hits = [
            each.start() for each in islice(re.finditer(re.escape(probe), text), _HITS_PER_PROBE)
        ]
        for hit in hits:  # A rare piece says more of the place than a common one.
            votes[max(hit - offset, 0)] += _HITS_PER_PROBE // len(hits)
    wanted = _trigrams(sought[:_COMPARED])

    def likeness(start: int) -> float:
        found = _trigrams(text[start : start + min(len(sought), _COMPARED)])
        return (wanted & found).total() / max(wanted.total(), 1)

    best = max((start for start, _ in votes.most_common(_CANDIDATES)), key=likeness, default=-1)
    return best if best >= 0 and likeness(best) >= _LEAST_LIKENESS else -1


def _probes(sought: str) -> Iterator[tuple[int, str]]:
    """Short pieces from all over the text. A slip spoils only those that touch it."""
    size = min(max(len(sought) // 4, 3), 10)
    for offset in range(0, len(sought) - size + 1, len(sought) // _PROBES + 1):
        yield offset, sought[offset : offset + size]


def _trigrams(text: str) -> Counter[str]:
    return Counter(text[at : at + 3] for at in range(len(text) - 2))
