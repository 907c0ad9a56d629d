"""A person's change to an object's cases, as an edit of one file."""

import os
import re
from typing import Self

from pydantic import BaseModel, Field, model_validator

from prompt_objects.core.capability import Edit
from prompt_objects.core.errors import Conflict, InvalidInput
from prompt_objects.environment.files import FileError, check_size, read_text
from prompt_objects.environment.formats.frontmatter import unix_lines
from prompt_objects.environment.layout import TESTS
from prompt_objects.environment.loading.case_text import appended, replaced, spans
from prompt_objects.environment.loading.cases import (
    FiledCase,
    Suite,
    parse_case,
    parse_cases,
    paths_for,
    stored_cases,
)
from prompt_objects.environment.location import Location

_NEW_FILE = re.compile(rf"{TESTS}/\w[\w.-]{{0,100}}\.ya?ml", re.ASCII)


class CaseEdit(BaseModel):
    """With no `old` it adds a case, and with no `new` it deletes one."""

    path: str = Field("", max_length=1000, description="The file that has `old`.")
    old: str | None = Field(None, description="The `text` of the case, as it was listed.")
    new: str | None = None
    whole: bool = Field(False, description="`old` and `new` are texts of the whole file.")

    @model_validator(mode="after")
    def _without_dash(self) -> Self:
        """A case that is pasted from a file comes with the dash of its list."""
        if self.new and not self.whole:
            self.new = re.sub(r"\A([ \r\n]*)- ", r"\1  ", self.new)
        return self


def cases_in(change: CaseEdit, po_name: str) -> list[FiledCase]:
    """Those of the new text. If it does not load, the error has a line within it."""
    if change.new is None:
        return []
    try:
        check_size(change.new.encode())
    except UnicodeEncodeError:
        raise FileError("This has half of a character. Remove it.") from None
    if change.whole:
        return parse_cases(change.path, change.new)
    return [FiledCase("object", po_name, change.path, None, parse_case(change.new, "object"))]


def plan(location: Location, suite: Suite, po_name: str, change: CaseEdit) -> tuple[Edit, str]:
    """The edit and its commit's subject. The file's other cases may have changed meanwhile."""
    path, old, new = change.path, change.old, change.new
    fresh = cases_in(change, po_name)
    if change.whole:
        return _rewriting(suite, path, old, new), f"Edit {path}"
    if old is None:
        if new is None:
            raise InvalidInput("Give the text of a case as `new`, or what it replaces as `old`.")
        # The same request again, after a lost reply, must not add it twice.
        if any(each.case == fresh[0].case for each in suite.about(po_name).cases):
            raise Conflict(f"{po_name} has this very case already. Change it, or discard it.")
        summary = f"Add the case {fresh[0].case.title!r} of {po_name}"
        return _adding(location, po_name, new), summary
    listed = [each and each.text for each in spans(path, suite.texts.get(path, ""))]
    if old not in listed:
        raise _changed("The case")
    text, index = suite.texts[path], listed.index(old)
    title = stored_cases(path, text)[index].case.title
    summary = f"{'Delete' if new is None else 'Edit'} the case {title!r} of {po_name}"
    return Edit(path=path, old=text, new=replaced(path, text, index, new)), summary


def _rewriting(suite: Suite, path: str, old: str | None, new: str | None) -> Edit:
    present = suite.files.get(path)
    if present is None and not _NEW_FILE.fullmatch(path):
        raise InvalidInput(f"{path[:200]!r} is no file of cases. Name one such as {TESTS}/a.yml.")
    if old != (present and unix_lines(present)):
        raise _changed(path)
    ending = "\r\n" if "\r\n" in (present or "") else "\n"
    return Edit(path=path, old=present, new=new and unix_lines(new).replace("\n", ending))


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
