"""An object's score on its cases: by label, what it confuses, and how it has changed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import PurePath

from pydantic import BaseModel, computed_field

from prompt_objects.core.answers import plain_answer, same_answer
from prompt_objects.core.scores import Difference, Score
from prompt_objects.core.text import as_text, counted, one_line
from prompt_objects.core.verdicts import CaseResult
from prompt_objects.environment.loading.cases import FiledCase
from prompt_objects.features.evals.expectations import fields_of

# A column with more is free text, and a score for each of its values would say nothing.
_MOST_LABELS = 200
_MOST_CONFUSIONS, _MOST_FAILURES, _LONGEST_LABEL = 10, 20, 80
_CHANCE = 0.05

Tries = Mapping[FiledCase, Sequence[CaseResult]]


class LabelScore(BaseModel, frozen=True):
    """How often the cases that expect this label got it. `field` is None for a whole answer."""

    field: str | None
    label: str
    score: Score


class Confusion(BaseModel, frozen=True):
    """`given` is None where the run failed, or its answer lacks the field."""

    field: str | None
    expected: str
    given: str | None
    count: int


class ScoreChange(BaseModel, frozen=True):
    """On the cases that two tests share. `at` and `model` are the earlier one's."""

    at: datetime
    model: str
    before: Score
    after: Score
    difference: Difference

    @computed_field  # type: ignore[prop-decorator]
    @property
    def could_be_chance(self) -> bool:
        """The test is two-sided, as a score may move either way."""
        fewer, more = sorted((self.difference.mended, self.difference.broken))
        return 2 * Difference(mended=more, broken=fewer).p_value >= _CHANCE

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        mended, broken = self.difference.mended, self.difference.broken
        if not mended and not broken:
            return f"no change, at {self.after}."
        chance = "could be chance" if self.could_be_chance else "is unlikely to be chance"
        return (
            f"from {self.before} to {self.after}, with {mended:,} mended and {broken:,} broken. "
            f"That {chance}."
        )


class ScoreReport(BaseModel, frozen=True):
    """One object on one model. `label` says on what, and `examples` how many of those are such.

    `errors` could not be run, and are not in the score. `failures` are the first few of the
    `failed_examples`.
    """

    subject: str
    model: str
    label: str
    score: Score
    examples: int
    errors: int
    first_error: str | None
    model_calls: int
    cost_usd: float | None
    labels: list[LabelScore]
    confusions: list[Confusion]
    failures: list[CaseResult]
    failed_examples: int
    change: ScoreChange | None = None


def typical(tries: Sequence[CaseResult]) -> CaseResult:
    """A case counts once however often it is tried, and passes if most of its tries do."""
    known = sorted((t for t in tries if t.status != "error"), key=lambda t: t.status == "passed")
    return known[(len(known) - 1) // 2] if known else tries[0]


def outcomes_of(tries: Tries) -> dict[FiledCase, bool]:
    results = {filed: typical(each) for filed, each in tries.items()}
    return {filed: r.status == "passed" for filed, r in results.items() if r.status != "error"}


def score_report(
    subject: str, model: str, tries: Tries, change: ScoreChange | None, scrub: Callable[[str], str]
) -> ScoreReport:
    results = {filed: typical(each) for filed, each in tries.items()}
    outcomes, used = outcomes_of(tries), [t.usage for each in tries.values() for t in each]
    right = defaultdict[str | None, dict[str, list[bool]]](lambda: defaultdict(list))
    confused, spellings = Counter[tuple[str | None, str, str | None]](), dict[str, str]()

    def spelt(value: object) -> str:
        shown = one_line(scrub(as_text(value)), _LONGEST_LABEL)
        return spellings.setdefault(plain_answer(value), shown)

    answers = [each for filed in outcomes for each in _answers(filed, results[filed])]
    for field, expected, _, is_right in answers:
        right[field][spelt(expected)].append(is_right)
    # Afterwards, so that a label is spelt as the cases have it and not as the model does.
    for field, expected, given, is_right in answers:
        if not is_right:
            confused[field, spelt(expected), None if given is None else spelt(given)] += 1
    examples = [result for filed, result in results.items() if filed.case.example]
    failures = [each for each in examples if each.status == "failed"]
    errors = [each for each in results.values() if each.status == "error"]
    costs = [each.cost_usd for each in used]
    return ScoreReport(
        subject=subject,
        model=model,
        label=_label([*tries]),
        score=Score.of(outcomes.values()),
        examples=len(examples),
        errors=len(errors),
        first_error=scrub(errors[0].reasons[0]) if errors else None,
        model_calls=sum(each.calls for each in used),
        cost_usd=None if None in costs else round(sum(filter(None, costs)), 8),
        labels=[
            LabelScore(field=field, label=label, score=Score.of(labels[label]))
            for field, labels in right.items()
            if len(labels) <= _MOST_LABELS
            for label in sorted(labels, key=str.casefold)
        ],
        confusions=[
            Confusion(field=field, expected=expected, given=given, count=count)
            for (field, expected, given), count in confused.most_common(_MOST_CONFUSIONS)
        ],
        failures=failures[:_MOST_FAILURES],
        failed_examples=len(failures),
        change=change,
    )


def _answers(
    filed: FiledCase, result: CaseResult
) -> Iterator[tuple[str | None, object, object, bool]]:
    """Each field that the case expects, with its right value, the given one and if they agree."""
    expect, text = filed.case.expect, result.response or ""
    if expect.answer is not None:
        yield None, expect.answer, text or None, same_answer(expect.answer, text)
    given = fields_of(text) if expect.fields else {}
    for name, value in expect.fields.items():
        yield name, value, given.get(name), name in given and same_answer(value, given[name])


def _label(cases: Sequence[FiledCase]) -> str:
    parts = [*dict.fromkeys(PurePath(each.path).name for each in cases if each.is_row)]
    if written := sum(not each.is_row for each in cases):
        parts.append(counted(written, "case"))
    return " and ".join(parts)
