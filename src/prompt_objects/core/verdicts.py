"""What came of running cases. The field names are public JSON keys, and verdicts are stored."""

from typing import Literal

from pydantic import BaseModel

from prompt_objects.core.marks import Mark, MarkSource
from prompt_objects.core.scores import Difference, Score
from prompt_objects.core.text import counted, one_line
from prompt_objects.core.views import Usage

_MOST_NAMED = 3
_UNLIKELY = 0.05
_REPORT = "the report of a failing case"


class CaseResult(BaseModel, frozen=True):
    """One try of a case. `error` means that it could not be run or judged, so nothing is known."""

    subject: str
    name: str
    path: str
    model: str | None = None
    status: Literal["passed", "failed", "error"]
    reasons: tuple[str, ...] = ()
    message: str = ""
    response: str | None = None
    calls: tuple[str, ...] = ()
    results: tuple[str, ...] = ()
    usage: Usage = Usage()
    seconds: float = 0
    # It read a real file or the clock; it read outside text, also if that was a stub's.
    read_live: bool = False
    read_outside: bool = False

    @property
    def title(self) -> str:
        return f"{self.subject}: {self.name}"

    def evidence(self) -> list[str]:
        """Why a try did not pass, then what happened in it."""
        lines = list(self.reasons)
        if self.status == "failed":
            lines.append(f"Message: {one_line(self.message, 500)}")
            lines.append(f"Calls: {one_line('; '.join(self.calls), 1000) or 'none'}")
            lines.append(f"Answer: {one_line(self.response or '', 1000)}")
        return lines


class Used(BaseModel, frozen=True):
    """`input_tokens` includes the cached ones. The cost leaves out `unpriced_calls`."""

    calls: int = 0
    unpriced_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float = 0


class Verdict(BaseModel, frozen=True):
    """Of a change. `blocking` are the cases that it breaks, or that could not be run.

    `failing` are others that fail and do not refuse it. Where there are many, both have only some.
    `before` and `difference` are None unless all the cases ran on both versions.
    """

    passed: int = 0
    failed_before: int = 0
    blocking: tuple[CaseResult, ...] = ()
    usage: Usage = Usage()
    # As a budget counts them: failed attempts too, and all that has a known price.
    model_calls: int = 0
    cost_usd: float = 0
    by_model: dict[str, Used] = {}
    failing: tuple[CaseResult, ...] = ()
    before: Score | None = None
    after: Score | None = None
    difference: Difference | None = None

    @property
    def mark(self) -> Mark:
        """For whoever is told of the listed cases, which hold what was said or read elsewhere."""
        listed, source = (*self.blocking, *self.failing), MarkSource(what=_REPORT)
        is_outside = any(each.read_outside for each in listed)
        return Mark(private=(source,) * bool(listed), outside=(source,) * is_outside)

    @property
    def scores(self) -> str:
        """How many cases pass, beside how many did. It names none."""
        listed = self.passed + self.failed_before + len(self.blocking)
        now = (
            f"{self.passed} of {counted(self.after.total if self.after else listed, 'case')} passed"
        )
        if not (self.before and (change := self.difference)):
            return now + f"; {self.failed_before} failed before too" * bool(self.failed_before)
        moves = f" ({change.mended} mended, {change.broken} broken)" * bool(change.broken)
        if change.gain < 0:
            return f"{now}, down from {self.before.passed}{moves}"
        if not change.gain:
            return f"{now}, as before{moves}" + ": no gain" * (self.passed < self.before.total)
        doubt = ", which could be chance" * (change.p_value > _UNLIKELY)
        return f"{now}, up from {self.before.passed}{moves}{doubt}"

    @property
    def summary(self) -> str:
        parts = [self.scores]
        for verb, results in (
            ("breaks", [each for each in self.blocking if each.status == "failed"]),
            ("could not run", [each for each in self.blocking if each.status == "error"]),
            ("fails", () if self.blocking else self.failing),
        ):
            titles = [repr(each.title) for each in results]
            if self.after and len(titles) > _MOST_NAMED:
                parts.append(f"{verb} {', '.join(titles[:_MOST_NAMED])} and others")
            elif titles:
                parts.append(f"{verb} {', '.join(titles)}")
        return "; ".join(parts)
