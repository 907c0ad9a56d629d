"""The note of a change whose files are being written. It is removed once they are committed.

It holds all that is needed to finish the change, so that anyone can, with no run and no journal.
"""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from prompt_objects.core.errors import StorageError
from prompt_objects.environment.files import write_atomically


class UnfinishedChange(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    """`before` and `after` are files by their path. None means that there is no such file."""

    before: dict[str, bytes | None]
    after: dict[str, bytes | None]
    author: tuple[str, str]
    message: str
    change_id: str | None

    @classmethod
    def read(cls, file: Path) -> Self | None:
        try:
            return cls.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValidationError):
            raise StorageError(
                f"{file}, the note of a change that was cut off, cannot be read. "
                "Delete it, and check the definitions for uncommitted edits."
            ) from None

    def write(self, file: Path) -> None:
        write_atomically(file, self.model_dump_json().encode())
