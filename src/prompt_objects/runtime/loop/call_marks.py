"""The marks of one call: those that it is judged by, that it gathers, and that it passes on."""

from typing import Any

from prompt_objects.capabilities.protocols import Capability
from prompt_objects.capabilities.untrusted import Decision, MarkedCall
from prompt_objects.core.capability import Result
from prompt_objects.core.marks import UNMARKED, Mark, ThreadMarks, given, joined
from prompt_objects.core.text import one_line
from prompt_objects.runtime.loop.execution import Execution


class CallMarks:
    def __init__(
        self, execution: Execution, call_id: str, capability: Capability, arguments: dict[str, Any]
    ) -> None:
        self._thread = execution.thread.marks
        registry = execution.host.registry()
        # Addresses and the marks of files take time to keep, and only this setting needs them.
        self._is_enforced = registry.definitions.manifest.untrusted == "ask"
        # Calls that run side by side were written before any of their results came.
        is_side_by_side = capability.policy.repeatable and "/" not in call_id
        mark = execution.run.reply_mark if is_side_by_side else self._thread.sources
        self._addresses = self._thread.addresses
        if self._is_enforced and mark.outside:
            prompt = execution.settings.prompts.get(execution.po.name, "")
            self._addresses = self._addresses.union(
                given(f"{execution.po.source}\n{prompt}").addresses
            )
        self._call = MarkedCall(registry, capability.tool.name, arguments, mark, self._addresses)
        self._own = self._call.own_mark(execution.run_id, call_id, execution.host.scrub)
        self._read: list[Mark] = []
        # A stub in a case is not guarded, and sends nothing.
        self.decision = self._call.decide() if capability.policy.guarded else Decision()

    def note(self, mark: Mark) -> None:
        """The call has read a text with this mark."""
        if mark:
            self._read.append(mark)

    @property
    def sources(self) -> Mark:
        """All that the thread and this call have read so far."""
        return joined([self._thread.sources, self._own, *(each.sources for each in self._read)])

    def of_text(self, text: str) -> Mark:
        """For a message or a value that the call hands on."""
        if not self._is_enforced:
            return self.sources
        return ThreadMarks(self.sources, self._addresses).of_text(text)

    def of_file(self, name: str) -> Mark:
        """For a file that the call writes. Every file is private, so only outside text counts."""
        if not (self._is_enforced and (outside := self._own.outside or self.sources.outside)):
            return UNMARKED
        is_download = bool(self._own.outside)
        what = f"the file {name}, {'from' if is_download else 'written after'} {outside[-1].what}"
        changes = {
            "what": one_line(what, 160),
            "address": outside[-1].address if is_download else None,
        }
        return Mark(outside=(outside[-1].model_copy(update=changes),))

    def of_result(self, result: Result) -> Mark:
        read = joined(self._read) if self._read else UNMARKED
        if not self._is_enforced:
            return self._own | read
        return self._own | read | Mark(addresses=self._call.addresses_given_by(result, read))
