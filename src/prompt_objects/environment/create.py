"""Making an environment. It is built aside and moved into place whole."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from ruamel.yaml.comments import CommentedMap

from prompt_objects.core.errors import Conflict, InvalidInput, StorageError
from prompt_objects.core.text import one_line
from prompt_objects.environment.files import read_text
from prompt_objects.environment.git import Repository, authored_by
from prompt_objects.environment.home import ENVIRONMENT_NAME, Home
from prompt_objects.environment.layout import JOURNAL, MANIFEST, OBJECTS, STATE
from prompt_objects.environment.location import Location, locate
from prompt_objects.environment.yaml_text import edited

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
    """The first environment becomes the default."""
    if not ENVIRONMENT_NAME.fullmatch(name):
        raise InvalidInput(
            f"{one_line(name, 80)!r} cannot name an environment. Use up to 64 letters, digits, "
            "'-' and '_', starting with a letter or a digit."
        )
    with _creating(home):
        _create(home, name, [template] if template else [])
    return locate(name, home)


def default_environment(home: Home, templates: Sequence[Path]) -> Location:
    """The default environment. If there is none, it is made from the templates together."""
    if not (name := home.default_environment):
        with _creating(home):
            name = home.default_environment or "default"
            if name in home.names():
                home.set_default(name)
            else:
                _create(home, name, templates)
    return locate(name, home)


@contextmanager
def _creating(home: Home) -> Iterator[None]:
    try:
        home.environments_folder.mkdir(parents=True, exist_ok=True)
        with FileLock(home.path / ".create.lock"):
            yield
    except OSError as error:
        raise StorageError(
            f"Cannot make an environment in {home.path}: {error.strerror or error}. "
            "Set PROMPT_OBJECTS_HOME to a folder that you can write."
        ) from None


def _create(home: Home, name: str, templates: Sequence[Path]) -> None:
    target = home.environments_folder / name
    if target.exists():
        raise Conflict(f"The environment {name!r} already exists, at {target}. Pick another name.")
    is_first = home.default_environment is None
    with TemporaryDirectory(prefix=".new-", dir=home.environments_folder) as staging:
        root = Path(staging, name)
        _write_files(root, templates)
        repository = Repository(root / ".git", root)
        repository.create()
        repository.run("add", "--all")
        author = authored_by(*repository.person())
        repository.run("commit", "--quiet", "--message", f"Create {name}", variables=author)
        root.rename(target)
    if is_first:
        home.set_default(name)


def _write_files(root: Path, templates: Sequence[Path]) -> None:
    (root / OBJECTS).mkdir(parents=True)
    for template in templates:
        # Contents only: an installed template may be read-only.
        for source in template.rglob("*"):
            relative = source.relative_to(template)
            if source.is_file() and not {"__pycache__", STATE, ".git"} & set(relative.parts):
                (root / relative).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, root / relative)
    (root / ".gitignore").write_text("\n".join(_UNTRACKED) + "\n")

    def identify(manifest: CommentedMap) -> None:
        created_at = datetime.now(UTC).isoformat(timespec="seconds")
        for key, value in (("created_at", created_at), ("name", root.name), ("version", 1)):
            manifest.insert(0, key, value)

    manifest = root / MANIFEST
    text = read_text(manifest) if manifest.exists() else ""
    manifest.write_bytes(edited(text, identify).encode())
