"""Results that were paid for once, kept for as long as what they ran on is unchanged."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy import delete

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.text import digest
from prompt_objects.core.verdicts import CaseResult
from prompt_objects.environment.loading.cases import FiledCase
from prompt_objects.features.evals.results import shortened, write_results
from prompt_objects.features.evals.runner import CaseRunner
from prompt_objects.features.evals.versions import version_of
from prompt_objects.journal.db.schema import background
from prompt_objects.runtime.host import Host

# A provider may change a model under the same name, and a person's primitive may read anything.
KEPT_DAYS = 7
_KIND, _DAY = "cached results:", 86_400
_NOT_IN_A_VERSION = ("`limits: cost_usd`", "`limits: deadline`")


class _Slot(NamedTuple):
    version: str
    key: str


class ResultCache:
    """It is kept among the journal's small states, so it outlasts a crash, and `erase` reaches it.

    A `version` names all that a result depends on, apart from its case. With `reuses_live` off, a
    case that read a real file or the clock is run again.
    """

    def __init__(self, host: Host, *, reuses_live: bool = True) -> None:
        self._host, self._reuses_live = host, reuses_live

    async def try_all(
        self,
        runner: CaseRunner,
        registry: Registry,
        cases: Sequence[FiledCase],
        model: str | None,
        on_result: Callable[[CaseResult], Awaitable[None]] | None = None,
        *,
        attempt: int = 1,
    ) -> list[CaseResult]:
        """Run those of the cases that have no result of this `attempt` on these definitions yet."""
        results, missing = await self.look_up(runner, registry, cases, model, attempt)
        if on_result:
            for reused in list(results.values()):
                await on_result(reused)
        slots = list(missing)

        async def keep(index: int, result: CaseResult) -> None:
            kept = await self.add(*slots[index], result)
            for twin in missing[slots[index]]:
                results[twin] = kept
                if on_result:
                    await on_result(result)

        await runner.try_all(registry, [(twins[0], model) for twins in missing.values()], keep)
        return [
            results[each].model_copy(
                update={"name": self._host.scrub(each.case.title), "path": each.path}
            )
            for each in cases
        ]

    async def look_up(
        self,
        runner: CaseRunner,
        registry: Registry,
        cases: Sequence[FiledCase],
        model: str | None,
        attempt: int = 1,
    ) -> tuple[dict[FiledCase, CaseResult], dict[_Slot, list[FiledCase]]]:
        """The results that are kept, and the cases with none. Those that are alike share a slot."""
        subjects = {each.subject for each in cases}
        versions = {n: await self.version(registry, n, model, runner.workdir) for n in subjects}
        kept = {name: self.read(version) for name, version in versions.items()}
        found, missing = {}, defaultdict[_Slot, list[FiledCase]](list)
        for each in cases:
            key = await self.key(each, runner.judge or model) + f"#{attempt}" * (attempt > 1)
            result = kept[each.subject].get(key)
            if result and (self._reuses_live or not result.read_live):
                found[each] = result
            else:
                missing[_Slot(versions[each.subject], key)].append(each)
        return found, missing

    async def key(self, filed: FiledCase, judge: str | None) -> str:
        if filed.case.expect.judge:
            with suppress(PromptObjectsError):  # With no judge, it ends in an error.
                return filed.version + digest(await self._host.models.choose(None, judge))[:8]
        return filed.version

    async def version(
        self, registry: Registry, subject: str, model: str | None, workdir: Path | None = None
    ) -> str:
        host = self._host
        return await version_of(host, registry, subject, model, workdir or host.workdir())

    def read(self, version: str) -> dict[str, CaseResult]:
        with self._host.journal.ledger() as ledger:
            states = ledger.background_states(_KIND + version)
        found, oldest = {}, self._day(-KEPT_DAYS)
        for name in sorted(name for name in states if name >= oldest):
            with suppress(ValidationError):  # A newer version's.
                found[name.partition(" ")[2]] = CaseResult.model_validate_json(states[name])
        return found

    async def add(
        self, version: str, key: str, result: CaseResult, whole: bool = False
    ) -> CaseResult:
        """Returns it as it will be read back. An error says nothing, so it is not kept."""
        response, scrub = result.response, self._host.scrub
        result, name = shortened(result, scrub), f"{self._day()} {key}"
        if whole and response:
            result = result.model_copy(update={"response": scrub(response)})
        was_stopped = any(limit in each for each in result.reasons for limit in _NOT_IN_A_VERSION)
        if result.status != "error" and not was_stopped:
            kind, state = _KIND + version, result.model_dump_json(exclude_defaults=True)
            await write_results(
                self._host, lambda tx: tx.ledger.set_background_state(kind, name, state)
            )
        return result

    async def prune(self) -> None:
        old = background.c.kind.startswith(_KIND) & (background.c.name < self._day(-KEPT_DAYS))
        await write_results(
            self._host, lambda tx: tx.connection.execute(delete(background).where(old))
        )

    def _day(self, offset: int = 0) -> str:
        return f"{int(self._host.clock() // _DAY) + offset:06}"
