"""A model that runs on this machine, with no account and no server. It needs the extra `local`."""

from importlib.util import find_spec

from prompt_objects.core.model import ModelError
from prompt_objects.core.providers import PROVIDERS

FALLBACK_REPO = PROVIDERS["local"].models[-1]


def is_installed() -> bool:
    return all(find_spec(name) for name in ("mistralrs", "huggingface_hub"))


def require_installed() -> None:
    if not is_installed():
        raise ModelError(
            "unknown_model",
            "The engine for local models is not installed. Run `scripts/install local` in a "
            "checkout, or install this package with its extra: prompt-objects[local].",
        )
