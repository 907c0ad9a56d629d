"""Reading a thread export from a file: ours, or the Ruby gem's."""

from pathlib import Path

from pydantic import ValidationError

from prompt_objects.app import FileError, Node, decode
from prompt_objects.core.errors import InvalidInput, TooLarge
from prompt_objects.core.text import one_line

_LARGEST_MB = 100
_WHAT_IT_TAKES = "Give an environment, or the JSON that `prompt_objects explore ENV --json` prints."


def read_export(path: Path) -> Node:
    try:
        if path.stat().st_size > _LARGEST_MB * 2**20:
            raise TooLarge(f"{path} is over {_LARGEST_MB} MB. Export one of its delegations.")
        return Node.model_validate_json(decode(path.read_bytes()))
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    except FileError:
        cause = "it is not text"
    except ValidationError as error:
        fault = error.errors()[0]
        field = one_line(".".join(map(str, fault["loc"])), 80)
        cause = f"`{field}`: " * bool(field) + fault["msg"].rstrip(".")
    raise InvalidInput(f"{path} is not a thread export ({cause}). {_WHAT_IT_TAKES}")
