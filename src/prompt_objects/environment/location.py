"""Where an environment's files are, from the name or the path that a person gave."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from prompt_objects.core.errors import InvalidInput, NotFound, suggest
from prompt_objects.core.text import digest, storable
from prompt_objects.environment.cluster import Cluster, configured_cluster
from prompt_objects.environment.files import read_text, write_atomically
from prompt_objects.environment.formats.yaml_text import edited, read_settings
from prompt_objects.environment.home import Home, read_private, save_private
from prompt_objects.environment.layout import (
    CODE_FOLDERS,
    FILES,
    GEM_SESSIONS,
    HISTORY,
    JOURNAL,
    MANIFEST,
    OBJECTS,
    SCRATCH,
    SKILL,
    SKILLS,
    STATE,
    TESTS,
    THROWAWAY,
    folders_named,
    is_environment,
)
from prompt_objects.environment.trust import is_trusted

_KEPT_INSIDE = {TESTS: "*.y*ml", SKILLS: f"*/{SKILL}", **dict.fromkeys(CODE_FOLDERS, "**/*.py")}


@dataclass(frozen=True)
class Location:
    """The paths of one environment: its definitions, its journal and its private state."""

    name: str
    root: Path
    state: Path
    """Private and never tracked by git: locks, scratch files, secrets, the server's address."""
    journal: Path
    plain: bool
    """Just a folder of markdown files, so all else is kept in `sidecar`."""
    sidecar: Path
    """This environment's own folder within the home folder."""
    trust_records: Path
    cluster: Cluster | None = None
    """If set, the journal is in PostgreSQL, and not at `journal`."""

    @property
    def trusted(self) -> bool:
        """As it is now, so that `env trust` needs no restart."""
        return is_trusted(self.root, self.trust_records)

    @property
    def holds_agents(self) -> bool:
        """Whether its files have the defaults of Claude Code's."""
        return self.plain and self.root.name != OBJECTS

    @cached_property
    def skills(self) -> list[Path]:
        return folders_named(self.root, self.plain, SKILLS)

    @cached_property
    def tests(self) -> list[Path]:
        return folders_named(self.root, self.plain, TESTS)

    @cached_property
    def objects(self) -> Path:
        return self.root if self.plain else self.root / OBJECTS

    @property
    def manifest(self) -> Path:
        own = self.root / MANIFEST
        return self.sidecar / MANIFEST if self.plain and not own.exists() else own

    def earlier_model(self) -> str | None:
        """The model that was picked before the folder got a manifest of its own."""
        model = (self._earlier_settings() or {}).get("model")
        return model if isinstance(model, str) else None

    def forget_earlier_model(self) -> None:
        if self.earlier_model():
            kept = self.sidecar / MANIFEST
            write_atomically(kept, edited(read_text(kept), lambda tree: tree.pop("model")).encode())

    def _earlier_settings(self) -> dict[str, object] | None:
        """None if they cannot be read."""
        kept = self.sidecar / MANIFEST
        with suppress(InvalidInput):
            return read_settings(kept) if os.path.isfile(kept) and kept != self.manifest else {}  # noqa: PTH113
        return None

    def misplaced(self) -> dict[Path, Path]:
        """Files that were read until the folder got a manifest, and where they belong now."""
        earlier = self._earlier_settings()
        is_lost = earlier is None or earlier.keys() - {"model"}
        found = {self.sidecar / MANIFEST: self.manifest} if is_lost else {}
        if self.plain:
            return found
        objects = self.objects
        found |= {
            objects / name: self.root / name
            for name, pattern in _KEPT_INSIDE.items()
            # Every message comes here, and a glob is far slower.
            if os.path.isdir(f"{objects}/{name}") and any((objects / name).glob(pattern))  # noqa: PTH112
        }
        if os.path.isfile(objects / MANIFEST):  # noqa: PTH113 (it never raises)
            found[objects / MANIFEST] = self.manifest
        return found

    def configured_workdir(self, written: str) -> Path:
        """Git and copies leave out the environment's own folder of files, so that one is made."""
        folder = self.root / os.path.expanduser(written)  # noqa: PTH111 (Path's own can raise)
        if folder == self.root / FILES:
            with suppress(OSError):  # Its user reports that it is missing.
                folder.mkdir(exist_ok=True)
        return folder

    @property
    def terminal_history(self) -> Path:
        return self.state / HISTORY

    def scratch(self, workspace_id: str) -> Path:
        return self.state / SCRATCH / digest(workspace_id)[:16]

    def secrets(self) -> dict[str, str]:
        return read_private(self._secrets_file)

    def save_secret(self, name: str, value: str | None) -> None:
        """None deletes it."""
        save_private(self._secrets_file, name, value)

    @cached_property
    def _secrets_file(self) -> Path:
        return self.state / "secrets.yml"


def locate(name_or_path: str | Path, home: Home) -> Location:
    """A name wins over a folder of that name; `./name` means the folder."""
    root = _root(_folder(name_or_path, home))
    plain = not is_environment(root) and root.parent != home.environments_folder
    name = root.parent.name if root.name == OBJECTS and plain else root.name
    sidecar = home.sidecar(root if plain else root / OBJECTS)
    if plain or ((sidecar / JOURNAL).exists() and not (root / JOURNAL).exists()):
        state, journal = sidecar, sidecar / JOURNAL
    else:
        state, journal = root / STATE, journal_path(root)
    # A folder that cannot be written can still be checked.
    with suppress(OSError):
        state.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (state / ".gitignore").exists():
            (state / ".gitignore").write_text("*\n")
        if journal.parent == root:
            _keep_out_of_git(root)
        if (mode := state.stat().st_mode) & 0o077:  # as `git stash pop` and many archives leave it
            state.chmod(mode & 0o700)
    cluster = None if os.path.exists(state / THROWAWAY) else configured_cluster()  # noqa: PTH110
    return Location(name, root, state, journal, plain, sidecar, home.trust_records, cluster)


def journal_path(root: Path) -> Path:
    """The journal is at the root, unless git might track it there. Then it is in .state/."""
    usual, hidden = root / JOURNAL, root / STATE / JOURNAL
    if usual.exists() or hidden.exists():
        return hidden if hidden.exists() else usual
    with suppress(OSError):
        if b"\n!" in b"\n" + (root / ".gitignore").read_bytes():
            return hidden
    return hidden if (root / GEM_SESSIONS).exists() and not (root / ".git").is_dir() else usual


def _keep_out_of_git(root: Path) -> None:
    """Exclude the journal in .git/info/exclude, because .gitignore is the user's."""
    exclude, lines = root / ".git/info/exclude", f"\n/{JOURNAL}*\n/.server\n".encode()
    if (root / ".git").is_dir() and not (exclude.exists() and lines in exclude.read_bytes()):
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("ab") as file:
            file.write(lines)


def _folder(name_or_path: str | Path, home: Home) -> Path:
    if name_or_path in home.names():
        return home.environments_folder / name_or_path
    path = Path(os.path.expanduser(name_or_path))  # noqa: PTH111 (it never raises)
    if name_or_path and os.path.isdir(path):  # noqa: PTH112
        return path
    if name_or_path and os.path.lexists(path):
        raise InvalidInput(f"{path} is not a folder. Name the folder that holds the objects.")
    given = str(name_or_path)
    if isinstance(name_or_path, Path) or os.sep in given:
        raise NotFound(f"There is no folder {given!r}. Check the path.")
    raise NotFound(
        f"There is no environment or folder {given!r}. {suggest(given, home.names())} "
        "Make one with `prompt_objects env create NAME`."
    )


def _root(folder: Path) -> Path:
    """A project and its `objects` folder are two ways to name one environment."""
    folder = folder.resolve()
    if not os.access(folder, os.R_OK | os.X_OK):
        raise InvalidInput(f"{folder} cannot be read. Check its permissions.")
    if folder.name == OBJECTS and is_environment(folder.parent):
        return folder.parent
    if (folder / OBJECTS).is_dir() and not is_environment(folder):
        return (folder / OBJECTS).resolve()
    return folder


def storable_workdir(folder: Path, setting: str = "`workdir`") -> Path:
    """The journal holds the working directory as text, so its name must be UTF-8."""
    if (shown := storable(str(folder))) != str(folder):
        raise InvalidInput(
            f"The name of {shown} is not UTF-8. Rename it, or use another {setting}."
        )
    return folder
