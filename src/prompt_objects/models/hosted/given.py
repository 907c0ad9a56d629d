"""A pydantic-ai `Model` that a program or a plug-in has made itself."""

from collections.abc import Callable

from pydantic_ai.models import Model

from prompt_objects.core.errors import InvalidInput, explain
from prompt_objects.core.model import ModelError
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.core.text import one_line
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.settings import NAMES_IN_THE_LIBRARY

_NAMES_IN_OUR_CATALOG = {theirs: ours for ours, theirs in NAMES_IN_THE_LIBRARY.items()}


def checked(given: object) -> Model:
    if not isinstance(given, Model):
        raise InvalidInput(
            "`model` must be a name such as 'anthropic:claude-haiku-5-5', or an instance of "
            f"pydantic-ai's Model, not {one_line(repr(given), 80)}."
        )
    return given


def from_plugin(connect: Callable[[str, str], object], endpoint: Endpoint) -> Model:
    try:
        model = connect(endpoint.model, endpoint.key)
    except Exception as error:
        cause = one_line(explain(error), 300)
    else:
        if isinstance(model, Model):
            return model
        cause = f"it returned {type(model).__name__}, not a pydantic-ai Model"
    message = f"The plug-in could not open {endpoint.id} ({cause}). Check the name, or the plug-in."
    raise ModelError("unknown_model", message)


def secret_variables(model: Model) -> set[str]:
    """Those from which its provider takes credentials."""
    found = set(getattr(model.provider, "credential_env_vars", ()))
    if known := PROVIDERS.get(_NAMES_IN_OUR_CATALOG.get(model.system, model.system)):
        found |= known.secrets
    return found.union(*map(secret_variables, getattr(model, "models", ())))
