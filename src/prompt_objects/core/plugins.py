"""`@provider` and `template`: what a plug-in can offer beside primitives, services and prompts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from prompt_objects.core.callables import as_function
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.providers import PROVIDER_NAME, PROVIDER_NAMES, Provider
from prompt_objects.core.text import as_items

if TYPE_CHECKING:
    from pydantic_ai.models import Model


@dataclass(frozen=True)
class PluginProvider:
    name: str
    provider: Provider


@dataclass(frozen=True)
class PluginTemplate:
    name: str
    folder: Path
    description: str


def provider(
    *, models: Sequence[str] = ("default",), key_env: str | None = None
) -> Callable[[Callable[[str, str], "Model"]], PluginProvider]:
    """Make a function a provider with its name. It gets a model's id and the key.

    models: the ids to offer, the default first. Any other id is passed on too.
    key_env: the variable that holds the key. It must be set, and is treated as a secret.
    """

    def define(connect: Callable[[str, str], "Model"]) -> PluginProvider:
        name = as_function(connect).__name__
        if name in PROVIDER_NAMES or not PROVIDER_NAME.fullmatch(name):
            raise InvalidInput(f"Rename the provider {name!r}: use a new name in lower case.")
        ids, needs = tuple(as_items(models)) or ("default",), (key_env,) if key_env else ()
        return PluginProvider(name, Provider(ids, key_env, needs=needs, connect=connect))

    return define


def template(folder: str | Path, description: str = "") -> PluginTemplate:
    """Offer a folder to `env create --template`, under the folder's name."""
    return PluginTemplate(Path(folder).name.lower(), Path(folder), description)
