"""How each object has scored over time, and how each case did in its last few tests."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.scores import Difference, Score
from prompt_objects.core.text import digest, one_line
from prompt_objects.environment.loading.cases import FiledCase
from prompt_objects.features.evals.results import object_version, shortened, write_results
from prompt_objects.features.evals.scoring import ScoreChange, ScoreReport
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host

KEPT_SCORES, _KEPT_OUTCOMES, _KEPT_TABLES = 200, 8, 20
_SCORES, _OUTCOMES, _TABLES = "scores:", "case outcomes:", "table results:"
_Kept = TypeVar("_Kept", bound=BaseModel)


class KeptScore(BaseModel, frozen=True):
    """Scores can be compared if their `rows` are the same. `label` says what they are."""

    at: datetime
    object_version: str
    model: str
    rows: str
    label: str
    score: Score


class KeptOutcomes(BaseModel, frozen=True):
    """The cases of one test, by their versions."""

    at: datetime
    model: str
    passed_ids: list[str]
    failed_ids: list[str]

    @property
    def by_version(self) -> dict[str, bool]:
        return dict.fromkeys(self.passed_ids, True) | dict.fromkeys(self.failed_ids, False)


class TableResult(BaseModel, frozen=True):
    """A test of the table that the case file at `path` points to."""

    at: datetime
    object_version: str
    path: str
    rows: str
    report: ScoreReport


def change_since(
    earlier: Sequence[KeptOutcomes], model: str, outcomes: Mapping[FiledCase, bool]
) -> ScoreChange | None:
    """Since the last test that had most of these cases, and if there is one, this model."""
    found = []
    for kept in earlier:
        passed = kept.by_version
        shared = [each for each in outcomes if each.version in passed]
        if len(shared) * 2 > len(outcomes):
            before, after = [passed[e.version] for e in shared], [outcomes[e] for e in shared]
            scores = {"before": Score.of(before), "after": Score.of(after)}
            difference = Difference.of(before, after)
            found.append(ScoreChange(at=kept.at, model=kept.model, difference=difference, **scores))
    return max(found, key=lambda each: each.model == model, default=None)


def rows_version(cases: Iterable[FiledCase]) -> str:
    """It is the same in any order."""
    return digest(" ".join(sorted(each.version for each in cases)))


class ScoreLog:
    """It is kept among the journal's small states. The oldest entries make room for new ones."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def of(self, po_name: str) -> list[KeptScore]:
        """Newest first."""
        return [*self._read(_SCORES + po_name, KeptScore)]

    async def add(
        self, po: PromptObject, *, model: str, rows: str, label: str, score: Score
    ) -> None:
        kept = KeptScore(
            at=self._now(),
            object_version=object_version(po),
            model=model,
            rows=rows,
            label=one_line(self._host.scrub(label)),
            score=score,
        )
        await self._append(_SCORES + po.name, kept, KEPT_SCORES)

    def outcomes(self, po_name: str) -> list[KeptOutcomes]:
        """Newest first."""
        return [*self._read(_OUTCOMES + po_name, KeptOutcomes)]

    async def add_outcomes(
        self, po_name: str, model: str, passed: Mapping[FiledCase, bool]
    ) -> None:
        kept = KeptOutcomes(
            at=self._now(),
            model=model,
            passed_ids=[each.version for each in passed if passed[each]],
            failed_ids=[each.version for each in passed if not passed[each]],
        )
        await self._append(_OUTCOMES + po_name, kept, _KEPT_OUTCOMES)

    def tables(self, po_name: str) -> dict[str, TableResult]:
        """The last of each, by its case file."""
        return {each.path: each for each in [*self._read(_TABLES + po_name, TableResult)][::-1]}

    async def add_table(
        self, po: PromptObject, path: str, rows: Iterable[FiledCase], report: ScoreReport
    ) -> None:
        failures = [shortened(each, self._host.scrub) for each in report.failures]
        kept = TableResult(
            at=self._now(),
            object_version=object_version(po),
            path=path,
            rows=rows_version(rows),
            report=report.model_copy(update={"failures": failures}),
        )
        await self._append(_TABLES + po.name, kept, _KEPT_TABLES)

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self._host.clock(), UTC)

    def _read(self, kind: str, shape: type[_Kept]) -> Iterator[_Kept]:
        with self._host.journal.ledger() as ledger:
            states = ledger.background_states(kind)
        for name in sorted(states, reverse=True):
            with suppress(ValidationError):  # A newer version's.
                yield shape.model_validate_json(states[name])

    async def _append(self, kind: str, kept: BaseModel, most: int) -> None:
        def write(tx: Transaction) -> None:
            names = sorted(tx.ledger.background_states(kind))
            for old in names[: 1 - most]:
                tx.ledger.set_background_state(kind, old, None)
            # A number keeps them in order, whatever the clock does.
            name = f"{int(names[-1]) + 1 if names else 0:012}"
            tx.ledger.set_background_state(kind, name, kept.model_dump_json())

        await write_results(self._host, write)
