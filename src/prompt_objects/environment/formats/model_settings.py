"""`model_settings`, `fallback_models` and `providers`. A wrong entry is only a warning."""

import re
from typing import Any

from prompt_objects.core.model_settings import ANY_MODEL, ModelSettings, Price, ProviderSettings
from prompt_objects.core.providers import PROVIDER_NAME, PROVIDER_NAMES
from prompt_objects.core.text import as_text
from prompt_objects.environment.formats.settings import Settings, shown
from prompt_objects.environment.formats.yaml_text import KeyPath, plain_key

_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def model_settings(settings: Settings, value: object) -> ModelSettings:
    keys, found = ("model_settings",), ModelSettings()
    with settings.as_warning("It is unused."):
        for name, each in settings.section(keys, value, ModelSettings.model_fields).items():
            with settings.as_warning("It is unused."):
                if name == "effort":
                    each = "none" if each is False else str(each).strip().lower()
                    each = "none" if each == "off" else each
                elif isinstance(each, bool):
                    raise settings.fault((*keys, name), f"must be a number, not {shown(each)}.")
                found = found.overridden_by(settings.validate(keys, ModelSettings, {name: each}))
    return found


def fallback_models(settings: Settings, value: object) -> tuple[str, ...] | None:
    with settings.as_warning("It is unused."):
        if value is not None:
            return settings.items(("fallback_models",), value, separator="[,;]")
    return None


def providers(settings: Settings, value: object, has_plugins: bool) -> dict[str, ProviderSettings]:
    found = {}
    with settings.as_warning("It is unused."):
        if not isinstance(value, dict):
            example = "{work: {base_url: https://llm.example.com/v1}}"
            raise settings.fault(("providers",), f"must name each provider, as in {example}.")
        for name, entry in value.items():
            with settings.as_warning("This entry is unused."):
                if name.lower() in found:
                    settings.warn(("providers", name), f"{name} is given twice. Keep one.")
                found[name.lower()] = _provider(settings, name, entry, has_plugins)
    return found


def _provider(settings: Settings, name: str, entry: object, has_plugins: bool) -> ProviderSettings:
    keys = ("providers", name)
    if not PROVIDER_NAME.fullmatch(name.lower()):
        raise settings.fault(keys, "needs a name of letters, digits, '_' and '-'.")
    values = settings.section(keys, entry, ProviderSettings.model_fields)
    if name.lower() in PROVIDER_NAMES:
        if values.keys() & {"base_url", "key_env", "headers"}:
            raise settings.fault(keys, "is built in, and takes only `price`. Choose another name.")
    elif has_plugins and values.keys() == {"price"}:
        pass  # It may be a plug-in's provider, which is not known until the plug-in loads.
    elif not re.match(r"https?://\S+$", str(values.get("base_url", "")).strip(), re.IGNORECASE):
        raise settings.fault(keys, "needs a `base_url` such as https://llm.example.com/v1.")
    else:
        values["base_url"] = values["base_url"].strip()
    # The value is not shown, as it may be the key itself.
    if not _VARIABLE_NAME.fullmatch(str(values.get("key_env", "UNSET"))):
        raise settings.fault((*keys, "key_env"), "must be a variable's name, such as WORK_KEY.")
    if isinstance(headers := values.get("headers"), dict):
        if wrong := [each for each in headers if not _HEADER_NAME.fullmatch(each)]:
            raise settings.fault((*keys, "headers"), f"has {shown(wrong[0])}, which is no name.")
        values["headers"] = {k: as_text(v) for k, v in headers.items() if v is not None}
    values["price"] = _prices(settings, (*keys, "price"), values.get("price", {}))
    return settings.validate(keys, ProviderSettings, values)


def _prices(settings: Settings, keys: KeyPath, value: Any) -> dict[str, Price]:
    """One price for all of the provider's models, or one for each by its id."""

    def price(place: KeyPath, given: object) -> Price:
        values = settings.section(place, given, Price.model_fields)
        if not values.keys() >= {"input", "output"}:
            raise settings.fault(place, "needs `input` and `output`, in dollars a million tokens.")
        return settings.validate(place, Price, {k: str(v).lstrip("$") for k, v in values.items()})

    if not isinstance(value, dict) or any(plain_key(key) in Price.model_fields for key in value):
        return {ANY_MODEL: price(keys, value)}
    return {model: price((*keys, model), each) for model, each in value.items()}
