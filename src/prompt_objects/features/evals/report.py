"""The results of `test`, summed for each case and each model, and as JUnit XML."""

import re
from collections.abc import Sequence
from typing import Self
from xml.etree import ElementTree

from pydantic import BaseModel, computed_field

from prompt_objects.core.definitions import Problem
from prompt_objects.core.text import counted
from prompt_objects.core.verdicts import CaseResult
from prompt_objects.environment.loading.cases import FiledCase
from prompt_objects.features.evals.scoring import ScoreReport

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class CaseReport(BaseModel, frozen=True):
    """One case on one model, which is None for a primitive. `row` is its number in a table."""

    subject: str
    name: str
    path: str
    model: str | None
    passed: int
    tries: list[CaseResult]
    example: bool = False
    row: int | None = None

    @classmethod
    def of(cls, tries: Sequence[CaseResult], filed: FiledCase) -> Self:
        named = tries[0].model_dump(include={"subject", "name", "path", "model"})
        named |= {"example": filed.case.example, "row": filed.line if filed.is_row else None}
        return cls(**named, passed=sum(t.status == "passed" for t in tries), tries=list(tries))

    @property
    def worst(self) -> CaseResult:
        return min(self.tries, key=lambda each: ("failed", "error", "passed").index(each.status))


class ModelReport(BaseModel, frozen=True):
    """Judges are not counted here. `seconds` is the mean of a try."""

    model: str
    passed: int
    tries: int
    model_calls: int
    cost_usd: float | None
    seconds: float


class Report(BaseModel, frozen=True):
    """`model_calls` and `cost_usd` are all that was spent, judges included.

    With a `min_score`, an example need not pass, but each score that has examples must reach it.
    """

    cases: list[CaseReport]
    problems: list[Problem]
    model_calls: int = 0
    cost_usd: float = 0
    scores: list[ScoreReport] = []
    min_score: float | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        loads = all(each.severity != "error" for each in self.problems)
        passes = all(each.passed == len(each.tries) for each in self._required)
        return loads and passes and not any(map(self.shortfall, self.scores))

    @property
    def _required(self) -> list[CaseReport]:
        scored = set() if self.min_score is None else {each.subject for each in self.scores}
        return [each for each in self.cases if not (each.example and each.subject in scored)]

    def shortfall(self, scored: ScoreReport) -> str | None:
        """Why a score does not do."""
        if self.min_score is None or not scored.examples:
            return None
        if scored.errors:
            return f"The score is not known, as {counted(scored.errors, 'case')} could not run."
        if scored.score.rate < self.min_score:
            return f"{scored.score} is below the least score, {self.min_score * 100:g}%."
        return None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def models(self) -> list[ModelReport]:
        by_model: dict[str, list[CaseResult]] = {}
        for case in self.cases:
            if case.model:
                by_model.setdefault(case.model, []).extend(case.tries)
        return [_model_report(model, tries) for model, tries in by_model.items()]

    def junit(self) -> bytes:
        suite = ElementTree.Element("testsuite", name="prompt_objects")

        def add(group: str, name: str, seconds: float, tag: str | None, *lines: str) -> None:
            named = {"classname": _xml(group), "name": _xml(name), "time": f"{seconds:.3f}"}
            case = ElementTree.SubElement(suite, "testcase", named)
            if tag:
                fault = ElementTree.SubElement(case, tag, message=_xml(lines[0]))
                fault.text = _xml("\n".join(lines))

        for problem in self.problems:
            if problem.severity == "error":
                add(problem.path, "loads", 0, "error", str(problem))
        for scored in self.scores if self.min_score is not None else ():
            if scored.examples:
                name, fault = f"score on {scored.label} [{scored.model}]", self.shortfall(scored)
                add(scored.subject, name, 0, fault and "failure", fault or "")
        for each in self._required:
            name = f"{each.name} [{each.model}]" if len(self.models) > 1 else each.name
            tag = {"failed": "failure", "error": "error"}.get(each.worst.status)
            seconds, rate = sum(t.seconds for t in each.tries), f"{each.passed}/{len(each.tries)}"
            add(each.subject, name, seconds, tag, *each.worst.evidence(), f"Passed: {rate}")
        for key, found in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
            suite.set(key, str(len(suite.findall(found))))
        root = ElementTree.Element("testsuites")
        root.append(suite)
        ElementTree.indent(root)
        return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _model_report(model: str, tries: Sequence[CaseResult]) -> ModelReport:
    costs = [each.usage.cost_usd for each in tries]
    return ModelReport(
        model=model,
        passed=sum(each.status == "passed" for each in tries),
        tries=len(tries),
        model_calls=sum(each.usage.calls for each in tries),
        cost_usd=None if None in costs else round(sum(filter(None, costs)), 8),
        seconds=round(sum(each.seconds for each in tries) / len(tries), 3),
    )


def _xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
