"""What came of running cases. The field names are public JSON keys, and verdicts are stored."""

from typing import Literal

from pydantic import BaseModel

from prompt_objects.core.text import counted, one_line
from prompt_objects.core.views import Usage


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
    """Of a change. `blocking` are the cases that it breaks, or that could not be run."""

    passed: int = 0
    failed_before: int = 0
    blocking: tuple[CaseResult, ...] = ()
    usage: Usage = Usage()
    # As a budget counts them: failed attempts too, and all that has a known price.
    model_calls: int = 0
    cost_usd: float = 0
    by_model: dict[str, Used] = {}

    @property
    def summary(self) -> str:
        total = self.passed + self.failed_before + len(self.blocking)
        parts = [f"{self.passed} of {counted(total, 'case')} passed"]
        if self.failed_before:
            parts.append(f"{self.failed_before} failed before too")
        for status, verb in (("failed", "breaks"), ("error", "could not run")):
            if titles := [repr(each.title) for each in self.blocking if each.status == status]:
                parts.append(f"{verb} {', '.join(titles)}")
        return "; ".join(parts)
