"""A person's change to an object's cases, as an edit of one file."""

import os

from pydantic import BaseModel, Field

from prompt_objects.core.capability import Edit
from prompt_objects.core.errors import Conflict, InvalidInput
from prompt_objects.environment.files import FileError, check_size, read_text
from prompt_objects.environment.formats.frontmatter import unix_lines
from prompt_objects.environment.loading.case_text import appended, replaced, spans
from prompt_objects.environment.loading.cases import (
    FiledCase,
    Suite,
    parse_case,
    parse_cases,
    paths_for,
)
from prompt_objects.environment.location import Location


class CaseEdit(BaseModel):
    """With no `old` it adds a case, and with no `new` it deletes one."""

    path: str = Field("", max_length=1000, description="The file that has `old`.")
    old: str | None = Field(None, description="The `text` of the case, as it was listed.")
    new: str | None = None
    whole: bool = Field(False, description="`old` and `new` are texts of the whole file.")


def cases_in(change: CaseEdit, po_name: str) -> list[FiledCase]:
    """Those of the new text. If it does not load, the error has a line within it."""
    if change.new is None:
        return []
    try:
        check_size(change.new.encode())
    except UnicodeEncodeError:
        raise FileError("This has half of a character. Remove it.") from None
    if change.whole:
        return list(parse_cases(change.path, change.new))
    return [FiledCase("object", po_name, change.path, None, parse_case(change.new, "object"))]


def plan(location: Location, suite: Suite, po_name: str, change: CaseEdit) -> tuple[Edit, str]:
    """The edit and its commit's subject. The file's other cases may have changed meanwhile."""
    path, old, new = change.path, change.old, change.new
    fresh = cases_in(change, po_name)
    if old is None:
        if new is None or change.whole:
            raise InvalidInput("Give the text of a case as `new`, or what it replaces as `old`.")
        # The same request again, after a lost reply, must not add it twice.
        if any(each.case == fresh[0].case for each in suite.about(po_name).cases):
            raise Conflict(f"{po_name} has this very case already. Change it, or discard it.")
        summary = f"Add the case {fresh[0].case.title!r} of {po_name}"
        return _adding(location, po_name, new), summary
    texts = suite.files
    if change.whole:
        if path not in texts or unix_lines(texts[path]) != old:
            raise _changed(path)
        ending = "\r\n" if "\r\n" in texts[path] else "\n"
        text = new and unix_lines(new).replace("\n", ending)
        return Edit(path=path, old=texts[path], new=text), f"Edit {path}"
    listed = [each and each.text for each in spans(path, suite.texts.get(path, ""))]
    if old not in listed:
        raise _changed("The case")
    text, index = texts[path], listed.index(old)
    title = parse_cases(path, text)[index].case.title
    summary = f"{'Delete' if new is None else 'Edit'} the case {title!r} of {po_name}"
    return Edit(path=path, old=text, new=replaced(path, text, index, new)), summary


def _adding(location: Location, po_name: str, new: str) -> Edit:
    for path in paths_for(po_name):
        exists = os.path.lexists(file := location.root / path)
        try:
            old = read_text(file) if exists else None
            return Edit(path=path, old=old, new=appended(path, old, po_name, new))
        except FileError:
            # A file that is full, broken or about something else is left as it is.
            if not exists:
                raise
    raise AssertionError


def _changed(what: str) -> Conflict:
    return Conflict(f"{what} has changed since you opened it, so nothing was done.")
