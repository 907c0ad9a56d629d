"""Making an environment. It is built aside and moved into place whole."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from ruamel.yaml.comments import CommentedMap

from prompt_objects.core.errors import Conflict, InvalidInput, StorageError
from prompt_objects.core.text import one_line
from prompt_objects.environment.files import FileError, read_text
from prompt_objects.environment.formats.yaml_text import edited, plain_key
from prompt_objects.environment.home import ENVIRONMENT_NAME, Home
from prompt_objects.environment.layout import JOURNAL, MANIFEST, OBJECTS, STATE, is_private
from prompt_objects.environment.location import Location, locate
from prompt_objects.environment.trust import distrust, is_trusted
from prompt_objects.environment.versioning.git import Repository

# In a template, names a folder beside it whose files come first. That name starts with `_`.
_EXTENDS = "extends.txt"
_REBUILT = re.compile(r"(^|/)(\.?venv|node_modules)/")
_TREE_LIMITS = {"stored_mb": 100, "tool_calls": 5000}
_UNTRACKED = (
    f"/{JOURNAL}*",
    f"/{STATE}/",
    "/.server",
    "/files/",
    "__pycache__/",
    ".env",
    ".DS_Store",
)


def create_environment(home: Home, name: str, template: Path | None) -> Location:
    """The first environment becomes the default. An untrusted template makes an untrusted one."""
    check_free(home, name)
    with staging(home) as root:
        _copy_templates([template] if template else [], root)
        _add_guards(root)
        _begin(root, name)
        if template and not is_trusted(template, home.trust_records):
            distrust(root)
        return move_into_place(home, root, name)


def default_environment(home: Home, templates: Sequence[Path]) -> Location:
    """The default environment. If there is none, it is made from the templates together."""
    if not (name := home.default_environment):
        with home_lock(home):
            name = home.default_environment or "default"
            if name in home.names():
                home.set_default(name)
            else:
                with staging(home) as root:
                    _copy_templates(templates, root)
                    _add_guards(root)
                    _begin(root, name)
                    move_into_place(home, root, name)
    return locate(name, home)


def clone_environment(home: Home, source: Location, name: str) -> Location:
    """Its files as they are now, with a history and a journal of their own."""
    from prompt_objects.environment.copies.shared_files import copy_files

    check_free(home, name)
    with staging(home) as root:
        copy_files(source, root)
        _begin(root, name)
        if not source.trusted:
            distrust(root)
        return move_into_place(home, root, name)


def check_free(home: Home, name: str) -> None:
    if not ENVIRONMENT_NAME.fullmatch(name):
        raise InvalidInput(
            f"{one_line(name, 80)!r} cannot name an environment. Use up to 64 letters, digits, "
            "'-' and '_', starting with a letter or a digit."
        )
    if os.path.lexists(target := home.environments_folder / name):
        raise Conflict(f"The environment {name!r} already exists, at {target}. Pick another name.")


@contextmanager
def _explained(home: Home) -> Iterator[None]:
    try:
        home.environments_folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        if error.filename and not Path(os.fsdecode(error.filename)).is_relative_to(home.path):
            raise
        raise StorageError(
            f"Cannot make an environment in {home.path}: {error.strerror or error}. "
            "Set PROMPT_OBJECTS_HOME to a folder that you can write."
        ) from None


@contextmanager
def home_lock(home: Home) -> Iterator[None]:
    """The lock for adding or removing an environment. It may be nested."""
    with _explained(home), FileLock(home.path / ".create.lock", is_singleton=True):
        yield


@contextmanager
def staging(home: Home) -> Iterator[Path]:
    """An empty folder to build in. Whatever is left of it, or beside it, is removed."""
    with _explained(home), TemporaryDirectory(prefix=".new-", dir=home.environments_folder) as top:
        (root := Path(top, "environment")).mkdir()
        yield root


def move_into_place(home: Home, root: Path, name: str) -> Location:
    """Move a finished folder into place. It inherits nothing from an earlier one of that name."""
    with home_lock(home):
        check_free(home, name)
        target, is_first = home.environments_folder / name, home.default_environment is None
        shutil.rmtree(home.sidecar(target / OBJECTS), ignore_errors=True)
        root.rename(target)
        if is_first:
            home.set_default(name)
    return locate(name, home)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def set_manifest_keys(root: Path, **values: object) -> bool:
    """Set keys at the top of the manifest. Returns False if it is broken; `check` says how."""

    def edit(manifest: CommentedMap) -> None:
        for key, value in reversed(values.items()):
            if written := _spelling(manifest, key):
                manifest[written] = value
            else:
                manifest.insert(0, key, value)

    return _edit_manifest(root, edit)


def _add_guards(root: Path) -> None:
    """These are off in a manifest that leaves them out. A template's own choice stands."""

    def edit(manifest: CommentedMap) -> None:
        for key, guard in (("untrusted", "ask"), ("commands", "sandbox")):
            if not _spelling(manifest, key):
                manifest.insert(0, key, guard)
        key = _spelling(manifest, "limits") or "limits"
        limits = manifest[key] = manifest.get(key) or CommentedMap()
        for name, value in _TREE_LIMITS.items() if isinstance(limits, CommentedMap) else ():
            if not _spelling(limits, name):
                limits.insert(0, name, value)

    _edit_manifest(root, edit)


def _spelling(settings: CommentedMap, key: str) -> str | None:
    return next((each for each in settings if plain_key(each) == key), None)


def _edit_manifest(root: Path, edit: Callable[[CommentedMap], None]) -> bool:
    file = root / MANIFEST
    try:
        file.write_bytes(edited(read_text(file) if file.exists() else "", edit).encode())
    except FileError:
        return False
    return True


def _copy_templates(templates: Sequence[Path], root: Path) -> None:
    for template in templates:
        extends = template / _EXTENDS
        if extends.is_file() and re.fullmatch(r"_[\w-]+", base := read_text(extends).strip()):
            _copy_templates([template.parent / base], root)
        # Contents only: an installed template may be read-only. A link may lead to anything.
        for source in set(template.rglob("*")) - {extends}:
            path = source.relative_to(template).as_posix()
            is_left_out = is_private(path) or _REBUILT.search(path) or source.is_symlink()
            if source.is_file() and not is_left_out:
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, root / path)


def _begin(root: Path, name: str) -> None:
    (root / OBJECTS).mkdir(exist_ok=True)
    if not (root / ".gitignore").exists():
        (root / ".gitignore").write_text("\n".join(_UNTRACKED) + "\n")
    set_manifest_keys(root, version=1, name=name, created_at=now())
    repository = Repository(root / ".git", root)
    repository.create()
    repository.run("add", "--all")
    repository.commit(f"Create {name}")
