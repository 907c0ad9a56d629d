"""What the primitives that start a shell command have in common."""

import shutil
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from prompt_objects.core.capability import Policy
from prompt_objects.core.model import Tool
from prompt_objects.core.primitive import Primitive

Command = Annotated[str, Field(min_length=1, max_length=100_000, pattern=r"^[^\x00]*$")]
_IN_SANDBOX = (
    "It runs in a sandbox with no network, and can write only there and in $TMPDIR. "
    "unsandboxed lifts that and asks a person, so use it only if the sandbox is in the way."
)


class CommandPrimitive(Primitive):
    """A model is told of the sandbox, and of `unsandboxed`, only where there is one."""

    def __init__(self, function: Callable[..., Any], sandboxed: bool = False) -> None:
        super().__init__(function, Policy(asks=True))
        self.sandboxed = sandboxed

    @cached_property
    def tool(self) -> Tool:
        tool = super().tool
        if self.sandboxed:
            return Tool(tool.name, f"{tool.description} {_IN_SANDBOX}", tool.parameters)
        del tool.parameters["properties"]["unsandboxed"]
        return tool


def shell(command: str) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", "-c", command]
