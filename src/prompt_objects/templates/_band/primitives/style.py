"""The rules and instruments of this band, from band.yml."""

from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from prompt_objects import PromptObjectsError

from .sounds import Name, Patch

ROOT = Path(__file__).parents[1]
Model = TypeVar("Model", bound=BaseModel)


class Style(BaseModel, frozen=True, extra="forbid"):
    voices: list[str] = []
    tempo: tuple[int, int] = (40, 220)
    loudness: float = Field(0.8, gt=0, le=1)
    notes_per_beat: int = Field(4, ge=1, le=8)
    turn_seconds: float = Field(30, ge=1)
    reverb: float = Field(0, ge=0, le=1)
    smooth: bool = False
    expressive: bool = False
    connecting_layer: Patch | None = None
    instruments: dict[Name, Patch]


def checked(model: type[Model], value: object) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        faults = (
            " ".join([*map(str, each["loc"]), each["msg"].removeprefix("Value error, ")])
            for each in error.errors()[:3]
        )
        raise PromptObjectsError(f"{'; '.join(faults)}.") from None


def current_style() -> Style:
    try:
        return _parsed((ROOT / "band.yml").read_bytes())
    except (OSError, YAMLError, PromptObjectsError) as error:
        raise PromptObjectsError(f"Mend band.yml: {' '.join(str(error).split())}") from None


@lru_cache(maxsize=1)
def _parsed(content: bytes) -> Style:
    return checked(Style, YAML(typ="safe").load(content))
