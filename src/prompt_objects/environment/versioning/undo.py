"""Taking one change out of a file that has changed again since."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from prompt_objects.core.definitions import PromptObject
from prompt_objects.environment.files import FileError, decode, encode_like
from prompt_objects.environment.formats.editing import with_capability, without_capability
from prompt_objects.environment.formats.object_file import CAPABILITY_KEYS, parse_object
from prompt_objects.environment.versioning.git import Repository


def undo(git: Repository, path: str, before: bytes, after: bytes, present: bytes) -> bytes | None:
    """`present` without the change from `before` to `after`, or None if they conflict."""
    with TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("present", "after", "before")]
        for file, data in zip(files, (present, after, before), strict=True):
            file.write_bytes(data)
        merged = git.attempt("merge-file", "--stdout", *map(str, files))
    if merged.returncode == 0:
        return merged.stdout
    return _undo_grants(path, before, after, present) if path.lower().endswith(".md") else None


def _undo_grants(path: str, before: bytes, after: bytes, present: bytes) -> bytes | None:
    """Undo a grant by name, since grants share one line that git cannot merge."""
    try:
        old, new, now = (parse_object(path, decode(data))[0] for data in (before, after, present))
    except FileError:
        return None
    if _all_but_grants(old) != _all_but_grants(new) or old.capabilities == new.capabilities:
        return None
    source = now.source
    for name in new.capabilities:
        if name not in old.capabilities:
            source = without_capability(source, name)
    for name in old.capabilities:
        if name not in new.capabilities and name not in now.capabilities:
            source = with_capability(source, name)
    return encode_like(source, present)


def _all_but_grants(po: PromptObject) -> PromptObject:
    config = {key: value for key, value in po.config.items() if key not in CAPABILITY_KEYS}
    return replace(po, source="", capabilities=(), config=config)
