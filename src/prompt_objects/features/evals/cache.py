"""Results that were paid for once, kept for as long as what they ran on is unchanged."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from pydantic import ValidationError
from sqlalchemy import delete

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.text import as_text, digest
from prompt_objects.core.verdicts import CaseResult
from prompt_objects.environment.loading.cases import FiledCase
from prompt_objects.features.evals.results import shortened, write_results
from prompt_objects.features.evals.runner import CaseRunner
from prompt_objects.journal.db.schema import background
from prompt_objects.runtime.host import Host

# A provider may change a model under the same name, and a case may read real files.
KEPT_DAYS = 7
_KIND, _DAY = "cached results:", 86_400


class ResultCache:
    """It is kept among the journal's small states, so it outlasts a crash, and `erase` reaches it.

    A `version` names all that a result depends on, apart from its case.
    """

    def __init__(self, host: Host) -> None:
        self._host = host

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
        suffix = f"#{attempt}" * (attempt > 1)
        subjects = {each.subject for each in cases}
        versions = {name: await self.version(registry, name, model) for name in subjects}
        kept = {name: self.read(version) for name, version in versions.items()}
        results = {each: kept[each.subject].get(each.version + suffix) for each in cases}
        missing = [each for each, result in results.items() if not result]
        if on_result:
            for reused in filter(None, results.values()):
                await on_result(reused)

        async def keep(index: int, result: CaseResult) -> None:
            filed = missing[index]
            results[filed] = await self.add(versions[filed.subject], filed.version + suffix, result)
            if on_result:
                await on_result(result)

        await runner.try_all(registry, [(each, model) for each in missing], keep)
        return [
            result.model_copy(update={"name": each.case.title, "path": each.path})
            for each in cases
            if (result := results[each])
        ]

    async def version(self, registry: Registry, subject: str, model: str | None) -> str:
        definitions, models = registry.definitions, self._host.models
        parts: list[object] = [subject, definitions.manifest.model_settings.given]
        parts += sorted(each.source for each in definitions.learned.values())
        reached, waiting = set(), [subject]
        while waiting:
            if (name := waiting.pop()) not in reached and (po := definitions.objects.get(name)):
                reached.add(name)
                parts += [po.source, await models.choose(po, model)]
                waiting += registry.held(po)
        return digest(as_text(parts))[:24]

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
        if result.status != "error":
            kind, state = _KIND + version, result.model_dump_json()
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
