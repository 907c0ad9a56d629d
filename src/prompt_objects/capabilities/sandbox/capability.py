"""A learned primitive as a capability."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.sandbox.names import reaches_outside
from prompt_objects.capabilities.sandbox.run import run_learned
from prompt_objects.core.capability import Policy, Result, Wait
from prompt_objects.core.definitions import LearnedPrimitive
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.model import Tool
from prompt_objects.core.text import one_line


class LearnedCapability:
    """Unguarded, as it can do only what its caller can."""

    def __init__(self, learned: LearnedPrimitive) -> None:
        self.learned = learned
        self.tool = Tool(learned.name, learned.description, learned.parameters)

    @cached_property
    def policy(self) -> Policy:
        # Code that is run again may take another path, so what it did outside cannot be replayed.
        return Policy(repeatable=not reaches_outside(self.learned.source), guarded=False)

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        from jsonschema import Draft202012Validator

        schema = {**self.learned.parameters, "additionalProperties": False}
        # Models often send null for a parameter that they mean to leave out.
        required = schema.get("required", ())
        given = {k: v for k, v in arguments.items() if v is not None or k in required}
        for error in Draft202012Validator(schema).iter_errors(given):
            place = ".".join(map(str, error.absolute_path))
            fault = one_line(f"{place}: {error.message}" if place else error.message)
            names = ", ".join(schema.get("properties", ())) or "no arguments"
            raise InvalidInput(f"Wrong arguments ({fault}). {self.learned.name} takes {names}.")
        return given

    def resources(self, arguments: dict[str, Any], ctx: CallContext) -> Sequence[str]:
        return ()

    async def call(self, arguments: dict[str, Any], ctx: CallContext) -> Result | Wait:
        # The policy is a reading of the source; this makes it true whatever the source does.
        host_calls = not self.policy.repeatable or ctx.resumed is not None
        return await run_learned(self.learned, arguments, ctx, host_calls=host_calls)
