"""What `check` says about the models that an environment names, and about their settings."""

from collections.abc import Iterator

from prompt_objects.core.definitions import Definitions, Problem, PromptObject
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.model_settings import ModelSettings
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.environment.formats.agent_files import MODELS as CLAUDE_MODELS
from prompt_objects.environment.layout import MANIFEST
from prompt_objects.models.pool import Models, lacks_sdk


def model_problems(
    definitions: Definitions, models: Models, override: str | None, saved: str | None
) -> list[Problem]:
    """`override` wins over every named model, and `saved` serves where none is named."""
    manifest, found = definitions.manifest, {}
    for po in (None, *definitions.objects.values()):
        own = po.model if po and po.model not in CLAUDE_MODELS else None
        fallbacks, settings = manifest.fallback_models_for(po), manifest.model_settings_for(po)
        for spec in filter(None, [override or own or manifest.model or saved, *fallbacks]):
            for word, message in _faults(models, spec, settings):
                # What holds for the whole environment is said once, of the manifest.
                if (None, message) not in found:
                    found[po and po.name, message] = _warning(po, word, message)
    return list(found.values())


def _faults(models: Models, spec: str, settings: ModelSettings) -> Iterator[tuple[str, str]]:
    """Each with the word in the file that it is about."""
    try:
        provider, model = models.parse(spec)
    except InvalidInput as error:
        yield spec, str(error)
        return
    if provider in PROVIDERS and not PROVIDERS[provider].is_installed:
        yield spec, lacks_sdk(provider)
        return
    if warning := models.price_warning(spec):
        yield spec, warning
    for name in _lacking(provider, model, settings):
        yield name, f"{provider}:{model} does not take `model_settings.{name}`, so it is unused."


def _lacking(provider: str, model: str, settings: ModelSettings) -> list[str]:
    """Only a run can tell for a server of one's own, and it logs what the server refuses."""
    client = PROVIDERS[provider].client if provider in PROVIDERS and settings.given else None
    if client == "hosted":
        from prompt_objects.models.hosted.settings import lacking, profile_of

        return lacking(profile_of(provider, model), settings)
    return ["effort"] if client == "local" and settings.effort else []


def _warning(po: PromptObject | None, word: str, message: str) -> Problem:
    lines = po.source.splitlines() if po else []
    line = next((number for number, text in enumerate(lines, 1) if word in text), None)
    return Problem(path=po.path if po else MANIFEST, line=line, severity="warning", message=message)
