"""The results of `test`, summed for each case and each model, and as JUnit XML."""

import re
from collections.abc import Sequence
from typing import Self
from xml.etree import ElementTree

from pydantic import BaseModel, computed_field

from prompt_objects.core.definitions import Problem
from prompt_objects.core.verdicts import CaseResult

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class CaseReport(BaseModel, frozen=True):
    """One case on one model, which is None for a primitive."""

    subject: str
    name: str
    path: str
    model: str | None
    passed: int
    tries: list[CaseResult]

    @classmethod
    def of(cls, tries: Sequence[CaseResult]) -> Self:
        named = tries[0].model_dump(include={"subject", "name", "path", "model"})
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
    """`model_calls` and `cost_usd` are all that was spent, judges included."""

    cases: list[CaseReport]
    problems: list[Problem]
    model_calls: int = 0
    cost_usd: float = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        loads = all(each.severity != "error" for each in self.problems)
        return loads and all(each.passed == len(each.tries) for each in self.cases)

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
        for each in self.cases:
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
