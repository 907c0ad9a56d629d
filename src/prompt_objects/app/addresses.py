"""An address that a person has entered for a provider. A key stays with the address it was for."""

import os
from collections.abc import Mapping
from contextlib import aclosing, suppress
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from prompt_objects.core.errors import InvalidInput, PromptObjectsError
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.environment.home import Home
from prompt_objects.models.endpoint import base_url
from prompt_objects.models.pool import ModelPool


class Served(BaseModel):
    base_url: str = Field(description="With `/v1` added, if only that answers.")
    models: list[str]


def shown_address(name: str, variables: Mapping[str, str]) -> str:
    """Without a login or a query, either of which may be a secret."""
    with suppress(InvalidInput):
        url = urlsplit(base_url(name, variables))
        return url._replace(netloc=url.netloc.rpartition("@")[2], query="").geturl()
    return ""


def _server(name: str, variables: Mapping[str, str]) -> tuple[str, str]:
    return urlsplit(shown_address(name, variables).lower())[:2]


def moves(name: str, home: Home, entered: Mapping[str, str]) -> bool:
    """Whether the entered address is of another server than the one that the provider has."""
    is_entered = PROVIDERS[name].url_variable in entered
    return is_entered and _server(name, entered) != _server(name, home.variables())


def refuse_shadowed_address(name: str, home: Home, entered: Mapping[str, str]) -> None:
    """A variable wins over what is saved, which would pair a key with another's address.

    This is for a server, whose variables the person at a form cannot see.
    """
    provider = PROVIDERS[name]
    if not moves(name, home, entered):
        return
    key = provider.key(os.environ)
    if os.environ.get(provider.url_variable or "", "").strip():
        cause = f"{provider.url_variable} is set where the server was started, and would win"
    elif key and key != provider.key(entered) and provider.url(home.variables()):
        cause = f"{provider.key_variable} is set where the server was started, and would be sent"
        cause += " to this other address"
    else:
        return
    raise InvalidInput(f"{cause}. Start the server without it, and try again.")


def without_saved_key(name: str, home: Home, entered: Mapping[str, str]) -> dict[str, str]:
    """For another server, the saved key is replaced by none."""
    variable = PROVIDERS[name].key_variable or ""
    is_saved = variable in home.saved_variables() and not os.environ.get(variable)
    return {variable: "", **entered} if is_saved and moves(name, home, entered) else {**entered}


async def settled(name: str, home: Home, entered: Mapping[str, str]) -> dict[str, str]:
    """The variables to try and then save. People leave `/v1` out, so it is added if it helps."""
    entered, variable = without_saved_key(name, home, entered), PROVIDERS[name].url_variable or ""
    if name != "compatible" or variable not in entered:
        return entered
    url = urlsplit(base_url(name, entered))
    if url.path.endswith("/v1") or await _lists_models(name, {**home.variables(), **entered}):
        return entered
    mended = entered | {variable: url._replace(path=f"{url.path}/v1").geturl()}
    return mended if await _lists_models(name, {**home.variables(), **mended}) else entered


async def served_at(name: str, home: Home, entered: Mapping[str, str]) -> Served:
    """What a person's own server offers, before anything is saved."""
    refuse_shadowed_address(name, home, entered)
    variables = {**home.variables(), **await settled(name, home, entered)}
    models = await _served(name, variables)
    return Served(base_url=shown_address(name, variables), models=models)


async def _served(name: str, variables: Mapping[str, str]) -> list[str]:
    async with aclosing(ModelPool(lambda: variables)) as models:
        return await models.served(name)


async def _lists_models(name: str, variables: Mapping[str, str]) -> bool:
    """Or would, given the right key."""
    try:
        await _served(name, variables)
    except PromptObjectsError as error:
        return error.code == "auth"
    return True


def save(name: str, home: Home, entered: Mapping[str, str]) -> None:
    """A run may read the file between two writes, so the old key goes before the address comes."""
    key, address = PROVIDERS[name].key_variable or "", PROVIDERS[name].url_variable
    if key in home.saved_variables() and moves(name, home, entered):
        home.save_variable(key, "")
    for variable in sorted(entered, key=lambda each: each != address):
        home.save_variable(variable, entered[variable])
