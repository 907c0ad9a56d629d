"""Primitives that read and change files in the working directory."""

import os
import re
import stat
from io import StringIO
from typing import Annotated, BinaryIO, TextIO

from pydantic import Field

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.stdlib import bounds, misses, paths, saved_text
from prompt_objects.core import documents, nofollow
from prompt_objects.core.capability import Attachment, Result
from prompt_objects.core.decoding import BOM, HEAD
from prompt_objects.core.errors import Conflict, InvalidInput, NotFound, TooLarge
from prompt_objects.core.primitive import primitive

MAX_IMAGE = 3_750_000  # 5 MB as base64, the most that every provider takes
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a.*\x00",
    "image/webp": rb"RIFF....WEBP",
}
_ENDINGS, _ENDINGS_WITH_LF = re.compile(r"\r\n?|\n"), re.compile(r"\r?\n")
Line = Annotated[int, Field(ge=1)]


@primitive(repeatable=True)
def read_file(
    ctx: CallContext,
    path: str,
    start_line: Line = 1,
    end_line: Line | None = None,
    start_column: Line = 1,
    line_numbers: bool = False,
) -> str | Result:
    """Read a text file, a PDF or an image. Lines count from 1, and end_line is included."""
    real = paths.regular_file(ctx, path)
    if end_line is not None and end_line < start_line:
        raise InvalidInput(f"end_line {end_line} is before start_line {start_line}. Swap them.")
    limit = bounds.result_limit(ctx)
    with nofollow.open_file(real) as (binary, status):
        ctx.files.note_read(status)
        head, size = binary.read(HEAD), status.st_size
        image = _image(binary, head, size, real.name, path)
        if image or not (file := _pdf(binary, head, path) or saved_text.open_text(binary)):
            if ctx.called_by_code:
                raise InvalidInput(f"{path} is a binary file; code can read only text files.")
            return image or f"{path} is a binary file ({size:,} bytes); it is not shown."
        with file:
            line = _skip(ctx, file, start_line, start_column)
            text = file.read(limit + 1)
    if not text and start_line > 1:
        raise InvalidInput(f"{path} ends at line {line}, before start_line {start_line}.")
    if end_line is not None:
        *wanted, rest = text.split("\n", min(end_line - start_line + 1, limit))
        if len(wanted) > end_line - start_line:
            text = text.removesuffix(rest)
    if line_numbers:
        text = bounds.numbered(text, start_line)
    if len(text) <= limit:
        return text
    if whole_lines := text[: text.rfind("\n", 0, limit) + 1]:
        following = start_line + whole_lines.count("\n")
        return bounds.cut(ctx, whole_lines[:-1], f"Read on with start_line={following}.")
    following = start_column + limit - len(f"{start_line}\t") * line_numbers
    return bounds.cut(
        ctx, text[:limit], f"Read on with start_line={start_line}, start_column={following}."
    )


def _image(file: BinaryIO, head: bytes, size: int, name: str, path: str) -> Result | None:
    for media_type, signature in _IMAGES.items():
        if re.match(signature, head, re.DOTALL):
            if size > MAX_IMAGE:
                raise TooLarge(f"{path} has {size:,} bytes; an image may have {MAX_IMAGE:,}.")
            image = Attachment(name, media_type, head + file.read(MAX_IMAGE))
            return Result(f"{path} is an image ({media_type}, {size:,} bytes).", images=(image,))
    return None


def _pdf(file: BinaryIO, head: bytes, path: str) -> TextIO | None:
    if not documents.is_pdf(head):
        return None
    return StringIO(documents.pdf_text(head + file.read(documents.MAX_PDF), path))


def _for_large_file(ctx: CallContext) -> str:
    return bounds.advice(ctx, "Use run_command.", "Ask a person to split it.")


def _skip(ctx: CallContext, file: TextIO, line: int, column: int) -> int:
    """Move to a place in the file, a piece at a time. Gives the last line that was passed."""
    deadline = bounds.Deadline(20, f"That place is too far into the file. {_for_large_file(ctx)}")
    ended, piece = 0, "\n"
    while ended < line - 1 and deadline.left() and (more := file.readline(65536)):
        piece = more
        ended += piece.endswith("\n")
    while column > 1 and deadline.left() and (more := file.readline(min(column - 1, 65536))):
        if more.endswith("\n"):
            raise InvalidInput(f"Line {line} ends before start_column. Use a smaller one.")
        column -= len(more)
    return ended + (not piece.endswith("\n"))


@primitive(repeatable=True)
def list_files(ctx: CallContext, path: str = ".", hidden: bool = False) -> str:
    """List a folder; names of folders end in /. With hidden, also names that start with a dot."""
    folder = paths.existing(ctx, path)
    if not stat.S_ISDIR(nofollow.mode_of(folder)):
        advice = bounds.advice(ctx, "Use read_file to read it.", "Name a folder.")
        raise InvalidInput(f"{path} is not a folder. {advice}")
    text = "\n".join(
        each.name + "/" * (os.path.isdir(each) if stat.S_ISLNK(mode) else stat.S_ISDIR(mode))  # noqa: PTH112
        for each, mode in paths.entries(ctx, folder)
        if hidden or each.name[0] != "."
    )
    # The runtime cuts a long list, and the model reads on with `read_result`.
    if len(text) > bounds.MAX_TEXT:
        advice = bounds.advice(ctx, "Use find_files for the rest.", "The rest cannot be listed.")
        return bounds.cut(ctx, text[: bounds.MAX_TEXT].rpartition("\n")[0], advice)
    return text if text or ctx.called_by_code else f"{path} is empty."


@primitive(repeatable=True)
def file_exists(ctx: CallContext, path: str) -> bool:
    """Whether a file or folder exists."""
    mode = nofollow.mode_of(paths.locate(ctx, path))
    return bool(mode) and not stat.S_ISLNK(mode)  # Only a circle of links stays unresolved.


@primitive(resource=paths.file_keys("path"))
def write_file(ctx: CallContext, path: str, content: str) -> str:
    """Create or replace a text file, and any missing folders."""
    bounds.check_size(content, "content")
    with paths.replacing(ctx, path) as file:
        data, form = saved_text.in_place_of(paths.locate(ctx, path), content)
        file.write(data)
    return f"Wrote {len(data):,} bytes to {path}.{form}"


@primitive(resource=paths.file_keys("path"))
def edit_file(
    ctx: CallContext, path: str, old_text: str, new_text: str, replace_all: bool = False
) -> str:
    """Replace exact text in a file. old_text must occur just once, unless replace_all is set."""
    real = paths.regular_file(ctx, path)
    if not old_text:
        advice = bounds.advice(ctx, ", or use write_file")
        raise InvalidInput(f"old_text is empty. Give the text to replace{advice}.")
    with nofollow.open_file(real) as (file, status):
        ctx.files.note_read(status)
        data = file.read(bounds.MAX_TEXT + 1)
    if len(data) > bounds.MAX_TEXT:
        raise TooLarge(
            f"{path} is over {bounds.MAX_TEXT:,} bytes, too large to edit. {_for_large_file(ctx)}"
        )
    saved = saved_text.SavedText(data, path)
    old_text, new_text = old_text.replace("\r\n", "\n"), new_text.replace("\r\n", "\n")
    # A lone CR ends a line, as it does for `read_file`, unless it is what the edit is about.
    plain, endings = saved.text.replace("\r\n", "\n"), _ENDINGS_WITH_LF
    if "\r" not in old_text:
        plain, endings = plain.replace("\r", "\n"), _ENDINGS
    *leading, _ = pieces = plain.split(old_text)
    if not leading:
        hint = misses.nearest(plain.removeprefix(BOM), old_text) or bounds.advice(
            ctx,
            "Nothing there is like it. Use read_file, and copy the text exactly.",
            "Nothing there is like it. Check the path and the text.",
        )
        raise NotFound(f"old_text is not in {path}. {hint}")
    if len(leading) > 1 and not replace_all:
        raise Conflict(
            f"old_text occurs {len(leading):,} times in {path}. Include more of the lines around "
            f"it, or set replace_all. It begins on these lines:\n{misses.places(plain, old_text)}"
        )
    if len(saved.text) + len(leading) * (len(new_text) - len(old_text)) > bounds.MAX_TEXT:
        raise TooLarge(f"That would make {path} longer than {bounds.MAX_TEXT:,} characters.")
    if "\r" not in old_text or "\n" in saved.text:
        new_text = new_text.replace("\n", saved_text.usual_ending(saved.text))
    after = saved.encoded(
        new_text.join(saved_text.as_written(pieces, old_text, endings, saved.text))
    )
    with paths.replacing(ctx, path) as file:
        file.write(after)
    if len(leading) > 1:
        return f"Edited {path} in {len(leading)} places."
    line = pieces[0].count("\n") + 1
    return f"Edited {path} at line {line}."


@primitive(resource=paths.file_keys("path"))
def delete_file(ctx: CallContext, path: str, recursive: bool = False) -> str:
    """Delete a file or an empty folder. With recursive, a folder and all that it holds."""
    real = paths.existing(ctx, path, follow=False)
    paths.check_all_open(ctx, real, path)
    held = list(nofollow.tree(real)) if stat.S_ISDIR(nofollow.mode_of(real)) else []
    if held and not recursive:
        raise Conflict(f"{path} is a folder with files in it. Set recursive to delete them too.")
    for each in (*reversed(held), real):
        nofollow.remove(each)
    return f"Deleted {path}."


@primitive(resource=paths.file_keys("source", "destination"))
def move_file(ctx: CallContext, source: str, destination: str, overwrite: bool = False) -> str:
    """Move or rename a file or folder. destination is its whole new path."""
    old = paths.existing(ctx, source, follow=False)
    new = paths.locate(ctx, destination, follow=False)
    paths.check_all_open(ctx, old, source, to=new)
    if new.is_dir():
        raise Conflict(f"{destination} is a folder. Give the whole new path, name included.")
    paths.check_all_open(ctx, new, destination)
    if new.is_relative_to(old):
        raise InvalidInput(f"{destination} is {source} or inside it. Choose another destination.")
    if nofollow.mode_of(new) and not overwrite:
        raise Conflict(f"{destination} exists. Choose another name, or set overwrite.")
    nofollow.move(old, new)
    return f"Moved {source} to {destination}."
