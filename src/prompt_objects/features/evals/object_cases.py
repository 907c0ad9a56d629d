"""One object's cases for a live view: listed with their results, edited, and run unattended."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel

from prompt_objects.core.definitions import Problem
from prompt_objects.core.errors import Conflict, InvalidInput
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.frontmatter import unix_lines
from prompt_objects.environment.loading.case_text import spans
from prompt_objects.environment.loading.cases import Suite, load_cases, table_id
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.evals.background import BackgroundJob, BackgroundJobs
from prompt_objects.features.evals.case_edits import CaseEdit, cases_in, plan
from prompt_objects.features.evals.commit_scores import ScoredVersion, scored_versions
from prompt_objects.features.evals.results import (
    KEPT_OF_A_CASE,
    KeptResult,
    ResultLog,
    object_version,
)
from prompt_objects.features.evals.score_log import ScoreLog, TableResult, rows_version
from prompt_objects.features.evals.suite import case_problems
from prompt_objects.features.evals.suite_run import TestProgress
from prompt_objects.journal.paging import Paging
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.process.blocking import in_own_thread


class ListedCase(BaseModel, frozen=True):
    """`text` is its YAML. With none, it can be changed only in the whole file."""

    id: str
    name: str
    path: str
    version: str
    text: str | None
    running: bool
    results: list[KeptResult]


class ListedTable(BaseModel, frozen=True):
    """`done` counts rows in the present run. `result` is stale if its `rows` is not `version`."""

    id: str
    path: str
    case_file: str
    columns: list[str]
    rows: int
    version: str
    running: bool
    done: int
    result: TableResult | None


class CaseList(BaseModel, frozen=True):
    """`files` has the text of each file that can be read. `error` ended the last run early."""

    object_version: str
    cases: list[ListedCase]
    tables: list[ListedTable]
    files: dict[str, str]
    problems: list[Problem]
    running: bool
    error: str | None


@dataclass
class _Run(BackgroundJob):
    only: str | None
    began: datetime
    progress: TestProgress | None = None

    def note(self, progress: TestProgress) -> None:
        self.progress = progress

    def awaits(self, id: str, results: list[KeptResult]) -> bool:
        return self.only in (None, id) and not (results and results[0].at >= self.began)


class ObjectCases:
    """An object's cases run once at a time in this process. All but `start` and `stop` block."""

    def __init__(self, host: Host, test: Callable[..., Awaitable[object]]) -> None:
        self._host, self._test = host, test
        busy = "The cases of {name} are running already. Wait, or stop them."
        self._runs = BackgroundJobs[_Run](host, busy)

    def problems(self, po_name: str, change: CaseEdit) -> list[Problem]:
        """A conflict is left for the save to find."""
        host, registry = self._host, self._host.registry(max_age=0)
        name = registry.object(po_name).name
        try:
            suite = Suite(cases_in(change, name))
            with suppress(Conflict):
                edit, _ = plan(host.location, load_cases(host.location), name, change)
                GitHistory(host.location).check([edit])
                if change.whole and change.new:
                    suite.add_table(host.location, change.path, change.new)
        except InvalidInput as fault:
            line = fault.line if isinstance(fault, FileError) else None
            return [Problem(path=change.path, line=line, severity="error", message=str(fault))]
        return [*case_problems(suite, registry)]

    def save(self, po_name: str, change: CaseEdit) -> CaseList:
        location, name = self._host.location, self._host.registry(max_age=0).object(po_name).name
        history = GitHistory(location)
        with history.lock():
            try:
                edit, summary = plan(location, load_cases(location), name, change)
            except FileError as fault:
                line = f"Line {fault.line}: " if fault.line else ""
                raise InvalidInput(f"Nothing was saved. {line}{fault}") from None
            if edit.new != edit.old:
                history.apply([edit], summary=summary)
        return self.listing(name)

    async def start(self, po_name: str, only: str | None) -> CaseList:
        name = self._host.registry(max_age=0).object(po_name).name
        run = _Run(only, datetime.fromtimestamp(self._host.clock(), UTC))
        self._runs.start(name, run, lambda: self._test(name, only=only, on_progress=run.note))
        return await in_own_thread(lambda: self.listing(name))

    async def stop(self, po_name: str) -> None:
        await self._runs.stop(po_name)

    def scores(self, po_name: str, page: Paging) -> list[ScoredVersion]:
        return scored_versions(self._host, po_name, page)

    def listing(self, po_name: str) -> CaseList:
        host, registry = self._host, self._host.registry(max_age=0)
        po = registry.object(po_name)
        # Before the results, so that a run is never seen to have ended without its last one.
        live = self._runs.live(po.name)
        suite = load_cases(host.location).about(po.name)
        cases = suite.by_id()
        results, scored = ResultLog(host).of(po.name, cases), ScoreLog(host).tables(po.name)
        texts = [span and span.text for file in suite.texts.items() for span in spans(*file)]
        return CaseList(
            object_version=object_version(po),
            cases=[
                ListedCase(
                    id=id,
                    name=each.case.title,
                    path=each.path,
                    version=each.version,
                    text=text,
                    running=bool(live and live.awaits(id, results[id])),
                    results=results[id][:KEPT_OF_A_CASE],
                )
                for (id, each), text in zip(cases.items(), texts, strict=True)
            ],
            tables=[
                ListedTable(
                    id=table_id(file),
                    path=each.path,
                    case_file=file,
                    columns=each.columns,
                    rows=len(each.cases),
                    version=rows_version(each.cases),
                    running=bool(live and live.only in (None, table_id(file))),
                    done=live.progress.by_path[each.path] if live and live.progress else 0,
                    result=scored.get(file),
                )
                for file, each in suite.tables.items()
            ],
            files={path: unix_lines(text) for path, text in suite.files.items()},
            problems=[*case_problems(suite, registry)],
            running=bool(live),
            error=self._runs.error(po.name),
        )
