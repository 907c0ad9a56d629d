"""An MCP server as the manifest names it, and as it runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field

from prompt_objects.core.durations import parse_duration
from prompt_objects.core.variables import expanded, variables_in

SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL", re.IGNORECASE)


class McpSettings(BaseModel, frozen=True):
    """It has a `command` or a `url`, never both. `timeout` is for one call."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    timeout: Annotated[float, BeforeValidator(parse_duration), Field(gt=0)] = 300

    @property
    def secret_variables(self) -> set[str]:
        """Those in headers, and those named like a secret: `${HOME}` is none."""
        return {
            name
            for key, text in (*self.env.items(), ("", self.url), *self.headers.items())
            for name in variables_in(text)
            if key in self.headers or SECRET_NAME.search(f"{key} {name}")
        }

    def expanded(self, variables: Mapping[str, str]) -> Self:
        """With `${NAME}` and `${NAME:-default}` filled in."""

        def fill(texts: Mapping[str, str]) -> dict[str, str]:
            return {key: expanded(text, variables) for key, text in texts.items()}

        filled = {"env": fill(self.env), "headers": fill(self.headers), **fill({"url": self.url})}
        return self.model_copy(update=filled)


@dataclass(frozen=True)
class McpStatus:
    """A server in this process. `tools` are their descriptions, by the server's own names."""

    name: str
    state: Literal["not_started", "starting", "connected", "failed"]
    tools: dict[str, str]
    failure: str
