"""An MCP server as the manifest names it."""

import re
from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field

from prompt_objects.core.durations import parse_duration
from prompt_objects.core.variables import expanded, variables_in

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|AUTH|CREDENTIAL", re.IGNORECASE)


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
            if key in self.headers or _SECRET_NAME.search(f"{key} {name}")
        }

    def expanded(self, variables: Mapping[str, str]) -> Self:
        """With `${NAME}` and `${NAME:-default}` filled in."""

        def fill(texts: Mapping[str, str]) -> dict[str, str]:
            return {key: expanded(text, variables) for key, text in texts.items()}

        filled = {"env": fill(self.env), "headers": fill(self.headers), **fill({"url": self.url})}
        return self.model_copy(update=filled)
