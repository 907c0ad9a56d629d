"""A prompt as instructions and a section of examples, and the choice of those examples."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from math import ceil
from typing import Self

from prompt_objects.core.text import as_text, one_line
from prompt_objects.core.verdicts import CaseResult
from prompt_objects.environment.formats.frontmatter import unix_lines
from prompt_objects.environment.loading.cases import FiledCase
from prompt_objects.features.evals.improve.split import label_of

_HEADING = "## Examples of right answers"
# After a long list, a small model forgets the form of its answer, so a line reminds it.
_WHOLE = "For a new message, write only what would follow the arrow."
_PARTIAL = "These show only part of the job. Do all of it, as it is described above."
# Only what we wrote is taken for the section, so a person's own text below it is kept.
_SECTION = re.compile(
    rf'^{_HEADING}\n((?:\n- ".*" → .*)+)(?:\n\n(?:{_WHOLE}|({_PARTIAL})))?$', re.MULTILINE
)
_LONGEST_MESSAGE, _LONGEST_ANSWER, _LONGEST_REPEATED, _MOST_EXAMPLES = 600, 600, 500, 200


@dataclass(frozen=True)
class Candidate:
    """Examples are `partial` for an object that makes calls, or whose answer has more fields."""

    instructions: str
    examples: tuple[str, ...] = ()
    partial: bool = False

    @classmethod
    def read(cls, body: str) -> Self:
        if not (found := _SECTION.search(body := unix_lines(body))):
            return cls(body.strip())
        around = dict.fromkeys([body[: found.start()].strip(), body[found.end() :].strip()])
        lines = tuple(found[1].strip().split("\n"))
        return cls("\n\n".join(filter(None, around)), lines, bool(found[2]))

    @property
    def body(self) -> str:
        if not self.examples:
            return self.instructions
        # Instructions of one line are the best reminder.
        is_short = 0 < len(self.instructions) <= _LONGEST_REPEATED and "\n" not in self.instructions
        reminder = _PARTIAL if self.partial else self.instructions if is_short else _WHOLE
        return "\n\n".join(
            [self.instructions, _HEADING, "\n".join(self.examples), reminder]
        ).strip()


def choose_examples(
    rows: Sequence[FiledCase], results: Mapping[FiledCase, CaseResult], room: int, share: float
) -> list[str]:
    """Each label in turn, by the order of `rows`: a `share` of as many as fit in `room`."""
    by_label = defaultdict(list)
    for row in rows:
        if example := _example(row, results.get(row)):
            by_label[label_of(row)].append(example)
    fitting: list[str] = []
    for example in filter(None, chain.from_iterable(zip_longest(*by_label.values()))):
        if (room := room - len(example)) < 0 or len(fitting) == _MOST_EXAMPLES:
            break
        fitting.append(example)
    return fitting[: ceil(len(fitting) * share)]


def _example(row: FiledCase, result: CaseResult | None) -> str | None:
    """A case that states no answer gives an example only once the object has got it right."""
    case, expect = row.case, row.case.expect
    answer = expect.fields or expect.answer or expect.equals
    if answer is None and result and result.status == "passed":
        answer = result.response
    # Without the earlier turns or the results of its calls, the answer would look made up.
    is_whole = not (
        case.earlier or case.env_data or (case.stubs and not (expect.fields or row.is_row))
    )
    if not is_whole or answer is None or len(text := as_text(answer)) > _LONGEST_ANSWER:
        return None
    # Each is kept to one line, so that a row cannot pass for a heading or for another example.
    message = one_line(case.message or "", _LONGEST_MESSAGE)
    return f'- "{message}" → {one_line(text, _LONGEST_ANSWER)}'
