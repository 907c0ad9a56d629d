"""Real models from Hugging Face, kept in the checkout's git-ignored `.tools` folder."""

import os
from pathlib import Path

import pytest

from prompt_objects.models.local import is_installed

TOOLS = Path(__file__).parents[2] / ".tools"
CACHE = TOOLS / "huggingface" / "hub"


def unavailable(reason):
    """Skip on a user's machine; fail in CI, where nothing may be skipped."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require_engine():
    if not is_installed():
        unavailable("The extra `local` is not installed.")


def model_folder(repo):
    require_engine()
    from huggingface_hub import snapshot_download

    files = ["*config.json", "tokenizer.json", "special_tokens_map.json", "model.safetensors"]
    try:
        return Path(snapshot_download(repo, allow_patterns=files, cache_dir=CACHE))
    except OSError as error:
        unavailable(f"{repo} could not be downloaded: {error}")
