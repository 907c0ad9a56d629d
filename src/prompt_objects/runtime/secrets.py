"""Which values are secret, and keeping them from models, the journal and child processes."""

import json
import os
from collections.abc import Collection
from functools import lru_cache
from string import Template
from urllib.parse import quote

from prompt_objects.core.context import Secret
from prompt_objects.core.definitions import Definitions, Manifest
from prompt_objects.core.providers import CREDENTIALS, KEY_VARIABLES, PROVIDERS, provider_of
from prompt_objects.core.text import storable
from prompt_objects.core.variables import variables_in
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import Location
from prompt_objects.environment.sign_ins import SignInFile

_OUR_VARIABLES = KEY_VARIABLES | {"PROMPT_OBJECTS_TOKEN", "PROMPT_OBJECTS_DATABASE_URL"}
# Masking a placeholder such as "none" or "ollama" would garble ordinary text.
_SHORTEST_MASKED = 8


class Secrets:
    """The secrets at one moment."""

    def __init__(
        self, home: Home, location: Location, manifest: Manifest, in_use: Collection[str] = ()
    ) -> None:
        """`in_use` are the credential variables of the providers and channels in use."""
        stored, variables = location.secrets(), home.variables()
        self._values = values = variables.over(stored)
        private = {*_OUR_VARIABLES, *in_use, *manifest.secrets, *stored}
        for provider in manifest.providers.values():
            private.update(filter(None, [provider.key_env]))
            private.update(*map(variables_in, provider.headers.values()))
        private |= {hook.secret_env for hook in manifest.webhooks.values()}
        private |= set(Template(manifest.notify_url or "").get_identifiers())
        private |= {n for server in manifest.mcp_servers.values() for n in server.secret_variables}
        private |= {"PGPASSWORD", "TEMPORAL_API_KEY"} if location.cluster else set()
        self.withheld = frozenset(private - set(manifest.pass_env))
        self.usable = {
            name: Secret(self.value(name), hosts)
            for name, hosts in manifest.secrets.items()
            if name in values
        }
        names = private | CREDENTIALS
        named = [(n, each[n]) for each in (stored, variables.saved) for n in names & each.keys()]
        named += [(name, value) for name in names if (value := os.environ.get(name))]
        if manifest.mcp_servers:
            named += [("of a sign-in", each) for each in SignInFile(location.state).secrets()]
        self._masked = _spellings(tuple(named))

    def value(self, name: str) -> str:
        """The value of a variable or a stored secret, or else an empty string."""
        return self._values.get(name, "").strip()

    def mask(self, text: str) -> str:
        for spelling, name in self._masked:
            text = text.replace(spelling, f"[secret {name}]")
        return text

    def scrub(self, text: str) -> str:
        """Text as it may be stored or sent. Scrub before cutting: half a secret is not found."""
        return self.mask(storable(text))

    def child_variables(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if name not in self.withheld}


@lru_cache(maxsize=8)
def _spellings(named: tuple[tuple[str, str], ...]) -> list[tuple[str, str]]:
    """Each way in which a text may hold one of the values, with its name. The longest is first."""
    spellings = {
        spelling: name
        for name, padded in named
        if len(value := padded.strip()) >= _SHORTEST_MASKED
        for spelling in (value, quote(value, "", errors="replace"), json.dumps(value)[1:-1])
    }
    return sorted(spellings.items(), key=lambda each: -len(each[0]))


@lru_cache(maxsize=8)
def credentials_named(definitions: Definitions, override: str | None) -> set[str]:
    """The secret variables of the providers that the files name, even if no run has used them."""
    specs = [override, definitions.manifest.model, *definitions.manifest.fallback_models]
    for po in definitions.objects.values():
        specs += [po.model, *(po.fallback_models or ())]
    names = {provider_of(spec) for spec in specs if spec}
    named = [*(PROVIDERS[n] for n in names & PROVIDERS.keys()), *definitions.providers.values()]
    return {variable for each in named for variable in each.secrets}
