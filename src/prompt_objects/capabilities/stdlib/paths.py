"""Which paths the file primitives may touch, and how they write. Every path passes `locate`.

What it gives is then used through `nofollow` only, so that the checks still hold at that moment.
"""

import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.stdlib.bounds import advice
from prompt_objects.core import nofollow
from prompt_objects.core.errors import Denied, InvalidInput, NotFound, suggest
from prompt_objects.core.primitive import Resource
from prompt_objects.environment.closed import ClosedPaths
from prompt_objects.environment.layout import ENV_FILE

CLOSED_NAME = re.compile(rf"\.git|{ENV_FILE}", re.I)
_TEMPORARY = re.compile(r"(\$TMPDIR|\$\{TMPDIR\}|/tmp/private-tmp)(/|$)")


def is_closed(ctx: CallContext, path: Path) -> bool:
    """Whether an entry of an open folder is closed."""
    return bool(CLOSED_NAME.fullmatch(path.name) or ctx.files.closed.owner_of(path))


def _real(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except OSError:  # A link stopped being one while it was read.
        raise nofollow.Swapped(path) from None


def _resolved(workdir: Path, path: str, follow: bool) -> Path:
    if "\0" in path or len(path) > 4096:
        raise InvalidInput("That is not a path: it is too long or holds a NUL character.")
    written = workdir / (os.path.expanduser(path) if path.startswith("~/") else path)  # noqa: PTH111
    is_whole = follow or written.name in ("", "..")
    real = _real(written) if is_whole else _real(written.parent) / written.name
    if not real.is_relative_to(workdir):
        raise Denied(f"{path} leads outside the working directory, {workdir}. Use a path in it.")
    names = (written.name, _real(real).name, *real.relative_to(workdir).parts)
    if any(map(CLOSED_NAME.fullmatch, names)):
        raise Denied(
            f"{path} is closed: file primitives never touch .git or .env files. "
            "If you need something from there, ask a person."
        )
    return real


def _check_not_temporary(ctx: CallContext, path: str) -> None:
    """A model that is told of the sandbox's temporary folder tries it here too."""
    if ctx.definitions.manifest.commands == "sandbox" and _TEMPORARY.match(path):
        instead = advice(ctx, "Use run_command for files in $TMPDIR.", "Use a path in it.")
        raise Denied(f"{path} leads outside the working directory, {ctx.workdir}. {instead}")


def locate(ctx: CallContext, path: str, *, follow: bool = True) -> Path:
    """The real place of a path. Without `follow`, a link at its end stands for itself."""
    _check_not_temporary(ctx, path)
    real, closed = _resolved(ctx.workdir, path, follow), ctx.files.closed
    # A link to something closed may be how the environment finds it, so it stays too.
    if owner := closed.owner_of(real) or closed.owner_of(_real(real)):
        if owner != closed.location.root:
            raise Denied(f"{path} is closed: Prompt Objects loads it from {owner}. Ask a person.")
        instead = advice(
            ctx,
            "Change definitions with modify_prompt or create_capability, or ask a person.",
            "Change a prompt with modify_prompt, or ask a person.",
            "Ask a person.",
        )
        raise Denied(f"{path} is closed: it belongs to the environment itself. {instead}")
    return real


def locate_unless_closed(workdir: Path, closed: ClosedPaths, path: str) -> Path | None:
    """`locate` for a read that no call makes."""
    with suppress(Denied, InvalidInput, nofollow.Swapped):
        if not closed.owner_of(real := _resolved(workdir, path, follow=True)):
            return real
    return None


def writable(ctx: CallContext, path: str) -> Path:
    _check_not_run(ctx, real := locate(ctx, path))
    return real


def _check_not_run(ctx: CallContext, real: Path) -> None:
    if why := ctx.files.runnable.why(real):
        raise Denied(
            f"{real.relative_to(ctx.workdir)} is closed to writing: {why}. "
            "Use another name or folder, or ask a person to make this change."
        )


def existing(ctx: CallContext, path: str, *, follow: bool = True) -> Path:
    real = locate(ctx, path, follow=follow)
    if nofollow.mode_of(real):
        return real
    is_in_folder = stat.S_ISDIR(nofollow.mode_of(real.parent))
    beside = [each.name for each, _ in entries(ctx, real.parent)] if is_in_folder else []
    hint = advice(
        ctx, "Check the path with list_files.", "Look for it with find_files.", "Check the path."
    )
    hint = suggest(real.name, beside[:2000]) if beside else hint
    raise NotFound(f"There is no {path} in {ctx.workdir}. {hint}")


def regular_file(ctx: CallContext, path: str) -> Path:
    real = existing(ctx, path)
    if stat.S_ISDIR(mode := nofollow.mode_of(real)):
        instead = advice(
            ctx,
            "Use list_files to see what it holds.",
            "Use find_files to see what it holds.",
            "Name a file in it.",
        )
        raise InvalidInput(f"{path} is a folder. {instead}")
    if not stat.S_ISREG(mode):
        raise InvalidInput(f"{path} is a pipe, a device or a broken link. Name a regular file.")
    return real


def entries(ctx: CallContext, folder: Path) -> list[tuple[Path, int]]:
    """What is open in a folder, each with its mode."""
    found = (
        (folder / name, each.st_mode) for name, each in sorted(nofollow.listing(folder).items())
    )
    return [(path, mode) for path, mode in found if not is_closed(ctx, path)]


def check_all_open(ctx: CallContext, real: Path, path: str, to: Path | None = None) -> None:
    """Refuse to move, replace or delete a folder that holds, or would hold, something closed."""
    if real == ctx.workdir:
        raise Denied(f"{path} is the working directory itself. Name something in it.")
    if ctx.files.closed.are_any_in(real):
        raise Denied(f"{path} holds the environment's own files. Name other files, one by one.")
    _check_not_run(ctx, real)
    mode = nofollow.mode_of(real)
    if to and stat.S_ISLNK(mode):  # Whatever it leads to, now or later, would be a package there.
        _check_not_run(ctx, to / "__init__.py")
    if ctx.files.runnable.are_any_in(real):
        raise Denied(f"{path} holds files that Prompt Objects loads. Name others, one by one.")
    for held in nofollow.tree(real) if stat.S_ISDIR(mode) else ():
        if CLOSED_NAME.fullmatch(held.name):
            inner = held.relative_to(ctx.workdir)
            raise Denied(f"{path} holds {inner}, which is closed. Name other files, one by one.")
        for inner in (held, to / held.relative_to(real)) if to else (held,):
            if ctx.files.closed.owner_of(inner):
                raise Denied(
                    f"{path} holds a file that is or would be an object or a case. Ask a person."
                )
            _check_not_run(ctx, inner)


def file_keys(*parameters: str) -> Resource:
    """Resource keys for the parameters that are paths."""

    def keys(arguments: dict[str, Any], ctx: CallContext) -> list[str]:
        for name in parameters:
            _check_not_temporary(ctx, arguments[name])
        paths = (_resolved(ctx.workdir, arguments[name], follow=False) for name in parameters)
        return sorted({f"file:{_real(each)}" for each in paths})

    return keys


@contextmanager
def replacing(ctx: CallContext, path: str) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once it is whole, with the same mode."""
    target = writable(ctx, path)
    if old := nofollow.status_of(target):
        regular_file(ctx, path)
        if not stat.S_ISREG(old.st_mode):
            raise nofollow.Swapped(target)
    draft = f".{secrets.token_hex(8)}.tmp"
    with nofollow.parent_of(target, create=True) as folder:
        if old and not os.access(target.name, os.W_OK, dir_fd=folder):
            raise Denied(f"{path} is read-only. Ask a person to make it writable.")
        opened = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        try:
            with os.fdopen(opened, "wb") as file:
                if old:
                    os.fchmod(opened, stat.S_IMODE(old.st_mode))
                yield file
                sync(file)
                new = os.fstat(opened)
            with ctx.files.replacing(target.name, nofollow.status_of(target), new):
                os.replace(draft, target.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


def sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
