"""What a command may do with each path. The rule of the nearest folder above a path holds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from prompt_objects.core.errors import Denied

Access = Literal["write", "read", "hide"]


class Unconfinable(Denied):
    """No sandbox can start. The message says why, and how to mend it."""


class Rules(dict[Path, Access]):
    """Paths are resolved. One with no rule above it is hidden."""

    def access(self, path: Path) -> Access:
        while path not in self and (above := path.parent) != path:
            path = above
        return self.get(path, "hide")

    def in_order(self) -> list[tuple[Path, Access]]:
        """Each folder before what it holds."""
        return sorted(self.items(), key=lambda rule: rule[0].parts)

    def open(self, paths: Iterable[Path], access: Access) -> None:
        for path in sorted(paths, key=lambda each: each.parts):
            if self.access(path) not in (access, "write"):
                self[path] = access

    def restrict(self, path: Path, access: Access, *, pinned: bool = True) -> None:
        """Never opens anything. The folders above a `pinned` path cannot be renamed."""
        if self.access(path) in (access, "hide"):
            return
        self[path] = access
        for folder in path.parents if pinned else ():
            if folder in self or self.access(folder) != "write":
                break
            self[folder] = "write"
