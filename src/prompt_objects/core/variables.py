"""`${NAME}` and `${NAME:-default}` in a setting, so that a manifest need not hold a secret."""

import os
import re
from collections.abc import Mapping

from prompt_objects.core.errors import InvalidInput

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def variables_in(text: str) -> list[str]:
    return [name for name, _ in _VARIABLE.findall(text)]


def expanded(text: str, variables: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        if (given := variables.get(found[1]) or found[2]) is None:
            raise InvalidInput(f"The variable {found[1]} is not set.")
        return given.strip()

    return _VARIABLE.sub(value, text)


def first_setting(*names: str) -> str:
    """The first of these variables that is set, in lower case."""
    return next(filter(None, (os.environ.get(name, "").strip().lower() for name in names)), "")
