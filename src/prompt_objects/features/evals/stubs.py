"""What answers a call while a case runs. Nothing here has an effect beyond the scratch journal."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from prompt_objects.capabilities.policy import is_harmless
from prompt_objects.capabilities.protocols import CallContext, Capability
from prompt_objects.core.capability import Change, Outcome, Result, Wait
from prompt_objects.core.text import as_text
from prompt_objects.environment.formats.case_file import Stub
from prompt_objects.features.evals.expectations import arguments_fit

# What these give can differ between two tries of a case on the same definitions.
_LIVE = {
    *("read_file", "list_files", "file_exists", "find_files", "search_files", "current_time"),
    *("list_capabilities", "list_primitives"),
}


class Stubs:
    """The stubs of one try. Those that fit a call are used in order, and the last repeats."""

    def __init__(self, stubs: Mapping[str, Sequence[Stub]]) -> None:
        self._stubs = stubs
        self._used: set[tuple[str, int]] = set()
        self.read_live = False

    def answer(self, name: str, arguments: dict[str, Any]) -> Result | None:
        stubs = self._stubs.get(name, ())
        fitting = [n for n, each in enumerate(stubs) if arguments_fit(each.arguments, arguments)]
        if not fitting:
            return None
        chosen = next((n for n in fitting if (name, n) not in self._used), fitting[-1])
        self._used.add((name, chosen))
        stub = stubs[chosen]
        return Result.error(stub.error) if stub.error else Result(as_text(stub.result))


class StubbedCapability:
    def __init__(self, real: Capability, stubs: Stubs) -> None:
        self._real, self._stubs = real, stubs
        self.tool = real.tool
        self.policy = replace(real.policy, guarded=False, asks=False, journaled=True)

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {"given": arguments, "bound": self._real.bind(arguments)}

    def resources(self, arguments: dict[str, Any], ctx: CallContext) -> Sequence[str]:
        return ()

    async def call(self, arguments: dict[str, Any], ctx: CallContext) -> Outcome:
        name = self.tool.name
        if not ctx.resumed and (stubbed := self._stubs.answer(name, arguments["given"])):
            return stubbed
        if not is_harmless(self._real):
            return Result(f"(This is a test, so {name} was not run. Go on as if it had worked.)")
        self._stubs.read_live |= name in _LIVE
        outcome = await self._real.call(arguments["bound"], ctx)
        if isinstance(outcome, Change):
            return Result(outcome.result)
        if isinstance(outcome, Wait) and outcome.request_id:
            return Result.error("Nobody is there to answer. Go on without.")
        return outcome
