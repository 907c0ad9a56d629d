"""A pydantic-ai `Model` that a program has made itself."""

from pydantic_ai.models import Model

from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.core.text import one_line
from prompt_objects.models.hosted.settings import NAMES_IN_THE_LIBRARY

_NAMES_IN_OUR_CATALOG = {theirs: ours for ours, theirs in NAMES_IN_THE_LIBRARY.items()}


def checked(given: object) -> Model:
    if not isinstance(given, Model):
        raise InvalidInput(
            "`model` must be a name such as 'anthropic:claude-haiku-5-5', or an instance of "
            f"pydantic-ai's Model, not {one_line(repr(given), 80)}."
        )
    return given


def secret_variables(model: Model) -> set[str]:
    """Those from which its provider takes credentials."""
    found = set(getattr(model.provider, "credential_env_vars", ()))
    if known := PROVIDERS.get(_NAMES_IN_OUR_CATALOG.get(model.system, model.system)):
        found |= known.secrets
    return found.union(*map(secret_variables, getattr(model, "models", ())))
