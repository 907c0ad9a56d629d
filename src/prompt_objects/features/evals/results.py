"""The latest results of each object's cases, whichever interface ran them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from uuid import uuid4

from pydantic import BaseModel, ValidationError
from sqlalchemy import bindparam, delete

from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.errors import StorageError, log
from prompt_objects.core.text import clip, digest
from prompt_objects.core.verdicts import CaseResult
from prompt_objects.environment.loading.cases import FiledCase, Suite
from prompt_objects.features.evals.report import CaseReport
from prompt_objects.journal.db.schema import background
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host

KEPT_OF_A_CASE = 10
# A case that is gone may come back, by a revert or once its file is mended.
_KEPT_OF_LOST_CASES = 100
_LONGEST_TEXT, _LONGEST_LINE, _MOST_LINES = 2000, 500, 20
_FORGET = delete(background).filter_by(kind=bindparam("of"), name=bindparam("id"))


class KeptResult(BaseModel, frozen=True):
    """One case on one model. `result` is the worst of its tries, with long texts cut."""

    id: str
    at: datetime
    object_version: str
    case_version: str
    passed: int
    tries: int
    result: CaseResult


def object_version(po: PromptObject) -> str:
    return digest(po.source)[:16]


class ResultLog:
    """They are kept among the journal's small states, so every process sees the same."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def of(self, po_name: str, cases: Mapping[str, FiledCase]) -> dict[str, list[KeptResult]]:
        """By the id of the case, newest first. Those of no present case are under ""."""
        with self._host.journal.ledger() as ledger:
            states = ledger.background_states(_kind(po_name))
        # A case is known by its name and content, or once one of them has changed, by the other.
        ids: dict[tuple[str | None, str | None], str] = {}
        scrub = self._host.secrets().scrub  # Gathering the secrets is slow, so it is done once.
        for id, each in reversed([*cases.items()]):
            name, version = scrub(each.case.title), each.version
            ids |= dict.fromkeys([(name, version), (name, None), (None, version)], id)
        found: dict[str, list[KeptResult]] = {id: [] for id in (*cases, "")}
        for key in sorted(states, reverse=True):
            with suppress(ValidationError):  # A newer version's.
                kept = KeptResult.model_validate_json(states[key])
                name, version = kept.result.name, kept.case_version
                matches = map(ids.get, [(name, version), (None, version), (name, None)])
                found[next(filter(None, matches), "")].append(kept)
        return found

    async def add(self, po: PromptObject, filed: FiledCase, report: CaseReport) -> None:
        now = self._host.clock()
        kept = KeptResult(
            id=f"{now:020.6f}-{uuid4().hex[:8]}",
            at=datetime.fromtimestamp(now, UTC),
            object_version=object_version(po),
            case_version=filed.version,
            passed=report.passed,
            tries=len(report.tries),
            result=shortened(report.worst, self._host.scrub),
        )
        state = kept.model_dump_json()
        await write_results(
            self._host, lambda tx: tx.ledger.set_background_state(_kind(po.name), kept.id, state)
        )

    async def prune(self, suite: Suite) -> None:
        """Drop all but the latest results of these cases' objects."""
        old = [
            {"of": _kind(name), "id": kept.id}
            for name in {each.subject for each in suite.cases if each.kind == "object"}
            for id, results in self.of(name, suite.about(name).by_id()).items()
            for kept in results[KEPT_OF_A_CASE if id else _KEPT_OF_LOST_CASES :]
        ]
        if old:
            await write_results(self._host, lambda tx: tx.connection.execute(_FORGET, old))


async def write_results(host: Host, work: Callable[[Transaction], object]) -> None:
    """A test has been paid for, so its report is given even if it cannot be kept."""
    try:
        await host.journal.write(work)
    except StorageError as error:
        log.warning("The results of the cases were not kept. %s", error)


def _kind(po_name: str) -> str:
    return f"case results:{po_name}"


def shortened(result: CaseResult, scrub: Callable[[str], str]) -> CaseResult:
    def lines(texts: tuple[str, ...]) -> tuple[str, ...]:
        shown = [clip(scrub(each), _LONGEST_LINE) for each in texts[:_MOST_LINES]]
        return (*shown, *([f"and {more} more"] if (more := len(texts) - len(shown)) else []))

    cut = {
        "name": scrub(result.name),
        "message": clip(scrub(result.message), _LONGEST_TEXT),
        "response": result.response and clip(scrub(result.response), _LONGEST_TEXT),
        "reasons": lines(result.reasons),
        "calls": lines(result.calls),
        "results": lines(result.results),
    }
    return result.model_copy(update=cut)
