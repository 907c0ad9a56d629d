"""Real models from Hugging Face, kept in the checkout's git-ignored `.tools` folder."""

import os
from pathlib import Path
from unittest import mock

import pytest

from prompt_objects.core.model import ModelError
from prompt_objects.models.local import is_installed, weights

TOOLS = Path(__file__).parents[2] / ".tools"
CACHE = TOOLS / "huggingface" / "hub"


def unavailable(reason):
    """Skip on a user's machine; fail in CI, where nothing may be skipped."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require_engine():
    if not is_installed():
        unavailable("The extra `local` is not installed.")


def model_folder(repo):
    """Fetched as the product fetches it."""
    require_engine()
    with mock.patch("huggingface_hub.constants.HF_HUB_CACHE", str(CACHE)):
        try:
            return weights.download(repo)
        except ModelError as error:
            unavailable(str(error))
