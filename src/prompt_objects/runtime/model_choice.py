"""Which model serves an object."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal

from prompt_objects.core.definitions import Manifest, PromptObject
from prompt_objects.core.errors import InvalidInput, NoModel
from prompt_objects.core.message_options import GivenModel
from prompt_objects.core.model import Model
from prompt_objects.core.providers import PROVIDERS, provider_of
from prompt_objects.environment.formats.agent_files import MODELS as CLAUDE_MODELS
from prompt_objects.environment.home import Home
from prompt_objects.models.pool import ModelPool

Setting = Literal["flag", "manifest", "setup"]


class ModelChooser:
    """The first to name a model wins: the message, the override, the object, the manifest, `setup`.

    If none does, a provider's key or a running Ollama decides.
    """

    def __init__(
        self, pool: ModelPool, home: Home, manifest: Callable[[], Manifest], override: GivenModel
    ) -> None:
        self.pool, self.home, self._manifest = pool, home, manifest
        self.override = pool.id_of(override) if override else None

    def settings(self) -> Iterator[tuple[Setting, str | None]]:
        """What each setting names for objects with no model of their own, the strongest first."""
        yield "flag", self.override
        yield "manifest", self._manifest().model
        yield "setup", self.home.saved_model

    def named(self, po: PromptObject | None) -> str | None:
        own = None if self.override or not po else self._own_model(po)
        return own or next((spec for _, spec in self.settings() if spec), None)

    async def choose(self, po: PromptObject | None, for_message: str | None = None) -> str:
        if not (spec := for_message or self.named(po) or await self.pool.detect()):
            raise NoModel(
                "No model is set up. Run `prompt_objects setup`, set a provider's key such as "
                "ANTHROPIC_API_KEY, or pass --model provider:model."
            )
        return self.pool.id_of(spec)

    async def get(self, po: PromptObject | None, for_message: str | None = None) -> Model:
        return await self.pool.get(await self.choose(po, for_message))

    def fallbacks(self, po: PromptObject) -> list[str]:
        """A wrong name is left out here, and listed among the problems."""
        found = []
        for spec in self._manifest().fallback_models_for(po):
            with suppress(InvalidInput):
                found.append(self.pool.id_of(spec))
        return found

    def providers_of(self, po: PromptObject) -> set[str]:
        """Those that are sent the object's threads, but for the two that run on this machine."""
        specs = self.fallbacks(po)
        with suppress(InvalidInput):
            specs.append(self.pool.id_of(self.named(po) or self.pool.chosen_by_key() or "ollama"))
        return set(map(provider_of, specs)) - {"local", "ollama"}

    def _own_model(self, po: PromptObject) -> str | None:
        """Claude Code's short names, such as `sonnet`, count only if there is a key for them."""
        if po.model not in CLAUDE_MODELS:
            return po.model
        has_key = PROVIDERS["anthropic"].key(self.home.variables())
        return CLAUDE_MODELS[po.model] if has_key else None
