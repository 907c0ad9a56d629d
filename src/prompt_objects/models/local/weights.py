"""A local model's files: in a folder, or in Hugging Face's cache. These functions block."""

import json
import logging
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

import httpx2
import psutil
from filelock import FileLock

from prompt_objects.core.model import ModelError
from prompt_objects.core.text import one_line
from prompt_objects.models.local import FALLBACK_REPO, require_installed

_WEIGHTS = "model*.safetensors"
_INDEX = "model.safetensors.index.json"
_FILES = [
    _WEIGHTS,
    _INDEX,
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
]
_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SPARE_BYTES = 500_000_000
_MAX_WORKING_BYTES = 3_000_000_000


def is_downloaded(model: str) -> bool:
    return _on_disk(model) is not None


def download_size(model: str) -> int:
    """The bytes that `download` has yet to fetch. Raises if it could not, or the model not run."""
    if is_downloaded(model):
        return 0
    with _asking_the_hub(model):
        return _check_room(model, *_remote_files(model))


def download(model: str) -> Path:
    """The model's folder, fetched first if need be, with progress on stderr."""
    if folder := _on_disk(model):
        return folder
    with _asking_the_hub(model):
        snapshot, sizes = _remote_files(model)
        missing = _check_room(model, snapshot, sizes)
        print(f"Downloading {model} ({gigabytes(missing)}), once.", file=sys.stderr)
        snapshot.mkdir(parents=True, exist_ok=True)
        with FileLock(snapshot / ".download.lock"):
            # The weights come last, so a folder that has them has the small files too.
            for name in sorted(sizes, key=lambda name: fnmatch(name, _WEIGHTS)):
                _fetch(model, snapshot / name, sizes[name])
        if lacking := _lacking(snapshot):
            raise ValueError(f"it has no {lacking[0]}")
        _main_ref(model).parent.mkdir(exist_ok=True)
        _main_ref(model).write_text(snapshot.name)
    return snapshot


def bytes_fetched(repo: str) -> int:
    """Of its files, whole or in part. It grows while `download` runs."""
    total = 0
    for file in _snapshots(repo).glob("*/*"):
        with suppress(OSError):  # a partial file is renamed as it ends
            total += file.stat().st_size
    return total


def check_memory(model: str, weight_bytes: int) -> None:
    # Covers the peaks that were measured with models of 0.7, 3.4 and 6.2 GB.
    needed = weight_bytes + min(weight_bytes + _SPARE_BYTES, _MAX_WORKING_BYTES)
    free = psutil.virtual_memory().available
    if needed > free:
        raise ModelError(
            "rejected",
            f"{model} needs about {gigabytes(needed)} of memory, and {gigabytes(free)} is free. "
            f"Close other programs, or {_alternative(model)}.",
        )


def weight_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob(_WEIGHTS))


def gigabytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB"


def _on_disk(model: str) -> Path | None:
    require_installed()
    folder = Path(os.path.expanduser(model))  # noqa: PTH111 (Path's raises for an unknown ~user)
    if folder.is_dir() or not _REPO.fullmatch(model):
        if lacking := _lacking(folder):
            raise ModelError(
                "unknown_model",
                f"{model!r} is not a folder with config.json, tokenizer.json and "
                f"model.safetensors: it has no {lacking[0]}. Name one, or a Hugging Face "
                "repository as owner/name.",
            )
        return folder.resolve()
    with suppress(OSError):
        folder = _snapshots(model) / _main_ref(model).read_text().strip()
        return None if _lacking(folder) else folder
    return None


def _lacking(folder: Path) -> list[str]:
    """The files that the engine needs and the folder does not hold."""
    weights = ["model.safetensors"]
    with suppress(OSError, ValueError, KeyError):
        weights = sorted(set(json.loads((folder / _INDEX).read_bytes())["weight_map"].values()))
    needed = ["config.json", "tokenizer.json", *weights]
    return [name for name in needed if not (folder / name).is_file()]


def _remote_files(repo: str) -> tuple[Path, dict[str, int]]:
    """Where the repository's files belong, and the size of each that we need.

    Each is asked for by name, because mirrors of the hub often have no listing of the tree.
    """
    from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url

    info = HfApi().model_info(repo)
    listed = (each.rfilename for each in info.siblings or ())
    names = [n for n in listed if Path(n).name == n and any(fnmatch(n, each) for each in _FILES)]
    if not any(fnmatch(name, _WEIGHTS) for name in names):
        raise ValueError("it has no model.safetensors; for GGUF files, use Ollama")
    urls = {name: hf_hub_url(repo, name, revision=info.sha) for name in names}
    sizes = {name: get_hf_file_metadata(url).size or 0 for name, url in urls.items()}
    return _snapshots(repo) / Path(str(info.sha)).name, sizes


def _main_ref(repo: str) -> Path:
    """Where Hugging Face's cache notes which snapshot is the current one."""
    return _snapshots(repo).parent / "refs" / "main"


def _snapshots(repo: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}", "snapshots")


def _check_room(repo: str, snapshot: Path, sizes: dict[str, int]) -> int:
    check_memory(repo, sum(size for name, size in sizes.items() if fnmatch(name, _WEIGHTS)))
    here = [file for name in sizes for file in (snapshot / name, _partial(snapshot / name))]
    missing = sum(sizes.values()) - sum(file.stat().st_size for file in here if file.exists())
    free = shutil.disk_usage(next(each for each in snapshot.parents if each.exists())).free
    if missing + _SPARE_BYTES > free:
        raise ModelError(
            "rejected",
            f"{repo} needs {gigabytes(missing + _SPARE_BYTES)} of disk in {snapshot.parents[2]}, "
            f"and {gigabytes(free)} is free. Make room, or set HF_HOME to another disk.",
        )
    return missing


def _fetch(repo: str, target: Path, size: int) -> None:
    """The hub's own download throws a partial file away, and these are gigabytes."""
    from huggingface_hub import hf_hub_url
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers

    if target.exists():
        return
    with _partial(target).open("ab") as file:
        http_get(
            hf_hub_url(repo, target.name, revision=target.parent.name),
            file,
            resume_size=file.tell(),
            headers=build_hf_headers(),
            expected_size=size,
            displayed_filename=target.name,
        )
    _partial(target).replace(target)


def _partial(target: Path) -> Path:
    return target.with_name(f"{target.name}.partial")


@contextmanager
def _asking_the_hub(repo: str) -> Iterator[None]:
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        yield
    except (OSError, ValueError, httpx2.HTTPError) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"Hugging Face answered {status}" if status else one_line(str(error), 120)
        raise ModelError(
            "unknown_model",
            f"Could not download {repo} ({reason}). Check its name and your connection, and try "
            f"again: it resumes where it stopped. Or {_alternative(repo)}.",
        ) from error


def _alternative(model: str) -> str:
    if model == FALLBACK_REPO:
        return "run `prompt_objects setup` to choose another provider"
    return f"use local:{FALLBACK_REPO}"
