"""An object as a capability: calling it starts a child run and waits for the answer."""

from collections.abc import Sequence
from typing import Any

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.core.capability import Outcome, Policy, Result, Wait
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.model import Tool

_PARAMETERS = {
    "type": "object",
    "properties": {
        "message": {"type": "string", "description": "All it needs: it sees nothing else."}
    },
    "required": ["message"],
}


class Delegation:
    policy = Policy(repeatable=True, guarded=False, journaled=True)

    def __init__(self, target: PromptObject) -> None:
        description = target.description or f"Send a message to the object {target.name}."
        self.tool = Tool(target.name, description, _PARAMETERS)

    def bind(self, arguments: dict[str, Any]) -> dict[str, Any]:
        message = arguments.get("message")
        if not isinstance(message, str) or not message.strip():
            raise InvalidInput(f"{self.tool.name} is an object. Give it `message`, as text.")
        return {"message": message}

    def resources(self, arguments: dict[str, Any], ctx: CallContext) -> Sequence[str]:
        return []

    async def call(self, arguments: dict[str, Any], ctx: CallContext) -> Outcome:
        child = ctx.dispatched(await ctx.dispatch(self.tool.name, arguments["message"]))
        if not child.ended:
            return Wait(run_ids=(child.run_id,))
        if child.response is not None:
            return Result(child.response)
        cause = f"failed: {child.error.message}" if child.error else "was cancelled."
        return Result.error(f"{child.po_name} {cause}")
