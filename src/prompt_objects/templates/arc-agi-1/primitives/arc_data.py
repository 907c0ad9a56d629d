"""Listing tasks, and fetching the public data set."""

import io
import os
import re
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from arc_tasks import collections, data_folder, task_files, within
from grids import at_most

from prompt_objects import Context, PromptObjectsError, primitive

_URL = "https://github.com/fchollet/ARC-AGI/archive/refs/heads/master.zip"
_WANTED = re.compile(r"[^/]+/(LICENSE|data/(?:training|evaluation)/\w+\.json)")
_MAX_BYTES = 50_000_000
_TOO_LARGE = "The archive holds over 50 MB, so it is not the data set."


@primitive(repeatable=True)
def check_arc_data(ctx: Context, folder: str | None = None) -> str:
    """List the tasks at hand; or all in one collection, or in a folder of the working directory."""
    folders = collections()
    if folder:
        folders = {folder: folders.get(folder) or within(ctx.workdir, folder)}
    lines = []
    for name, place in folders.items():
        ids = [each.stem for each in task_files(place)]
        listed = " ".join(at_most(1000 if folder else 12, ids))
        lines.append(f"{name} ({len(ids)}): {listed or 'none'}")
    if not folder and not data_folder().exists():
        lines.append("The public data set has not been downloaded.")
    return "\n".join([*lines, "Load one as FOLDER/ID."])


@primitive(resource="arc-data", timeout=300)
def download_arc_data() -> str:
    """Download the public ARC-AGI-1 data set (Apache-2.0), unless it is here already."""
    target, url = data_folder(), os.environ.get("ARC_DATA_URL") or _URL
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            # Unpacked aside, so that a failure leaves no half of a data set.
            with TemporaryDirectory(prefix=".", dir=target.parent) as aside:
                _unpack(_fetch(url), Path(aside, "set"))
                Path(aside, "set").rename(target)
        except (httpx2.HTTPError, zipfile.BadZipFile) as error:
            raise PromptObjectsError(
                f"Could not get {url}: {str(error) or type(error).__name__}. Try "
                f"again, or have a person clone fchollet/ARC-AGI from GitHub to {target}."
            ) from None
    counts = [f"{len(task_files(collections()[n]))} {n}" for n in ("training", "evaluation")]
    return f"{target} has {' and '.join(counts)} tasks."


def _fetch(url: str) -> io.BytesIO:
    body = io.BytesIO()
    with httpx2.stream("GET", url, follow_redirects=True, timeout=30) as response:
        if not response.is_success:
            raise httpx2.HTTPError(f"status {response.status_code}")
        for chunk in response.iter_bytes():
            body.write(chunk)
            if body.tell() > _MAX_BYTES:
                raise PromptObjectsError(_TOO_LARGE)
    return body


def _unpack(body: io.BytesIO, folder: Path) -> None:
    with zipfile.ZipFile(body) as archive:
        wanted = {
            m[1]: each for each in archive.infolist() if (m := _WANTED.fullmatch(each.filename))
        }
        if sum(each.file_size for each in wanted.values()) > _MAX_BYTES:
            raise PromptObjectsError(_TOO_LARGE)
        if not wanted.keys() - {"LICENSE"}:
            raise zipfile.BadZipFile("it holds no tasks")
        for path, member in wanted.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(archive.read(member))
