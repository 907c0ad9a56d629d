"""Where feedback is kept: in ordinary case files, each case named after its run.

Each commit stores a whole file, so the files stay small. One is parsed only if it names the run.
"""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count
from textwrap import indent
from typing import Any

from pydantic import BaseModel, JsonValue, computed_field

from prompt_objects.core.capability import Edit
from prompt_objects.core.errors import Conflict, InvalidInput
from prompt_objects.core.text import as_text, one_line
from prompt_objects.environment.files import FileError, check_size, read_text
from prompt_objects.environment.formats.case_file import FiledCase
from prompt_objects.environment.formats.json_yaml import json_lines
from prompt_objects.environment.layout import TESTS, is_case_file
from prompt_objects.environment.loading.case_text import replaced, spans
from prompt_objects.environment.loading.cases import Suite, stored_cases
from prompt_objects.environment.location import Location

_MOST_CASES, _MOST_CHARACTERS = 100, 100_000
_KEY_LENGTH = 13
_NAME = re.compile(rf"\b(right|corrected) (\S{{{_KEY_LENGTH}}}):")


class Feedback(BaseModel, frozen=True):
    """`answer` is the correction, as the case has it. `expect` is all that the case expects."""

    run_id: str
    po_name: str
    right: bool
    answer: str | None
    expect: dict[str, JsonValue]
    path: str
    case_id: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        """For the person who gave it."""
        word = "Marked right" if self.right else "Corrected"
        wanted = self.expect.get("answer") or self.expect.get("fields")
        parts = [f"It expects {one_line(as_text(wanted)).rstrip('.')}."] if wanted else []
        if "judge" in self.expect:
            parts.append(f"A judge compares {'the rest' if wanted else 'answers with it'}.")
        return " ".join([f"{word}, and kept as an example in {self.path}.", *parts])


def name_for(run_id: str, message: str, *, right: bool) -> str:
    return f"{'right' if right else 'corrected'} {run_id[:_KEY_LENGTH]}: {one_line(message, 60)}"


class FeedbackFiles:
    """Those of one object, as they were when this was made. It blocks."""

    def __init__(self, location: Location, po_name: str) -> None:
        self._root, self._po_name = location.root, po_name
        self._stem = f"{TESTS}/{po_name}-feedback"
        self._texts: dict[str, str] = {}
        for file in sorted((location.root / TESTS).glob(f"{po_name}-feedback*")):
            if is_case_file(file.name):
                with suppress(FileError):
                    self._texts[f"{TESTS}/{file.name}"] = read_text(file)

    def of(self, run_ids: Collection[str]) -> list[Feedback]:
        found: dict[str, FiledCase] = {}
        for path, text in self._naming(run_ids):
            with suppress(FileError):  # `check` and the Cases tab tell of it.
                found |= {_key_of(each): each for each in stored_cases(path, text)}
        return [
            as_feedback(id, found[id[:_KEY_LENGTH]]) for id in run_ids if id[:_KEY_LENGTH] in found
        ]

    def edits(self, run_id: str, case: dict[str, Any] | None) -> list[Edit]:
        """Those that give the run this case in place of any other or, with None, no case."""
        new = None if case is None else json_lines(case)
        for path, text in self._naming([run_id]):
            try:
                keys = [_key_of(each) for each in stored_cases(path, text)]
                if run_id[:_KEY_LENGTH] not in keys:
                    continue
                if not spans(path, text)[index := keys.index(run_id[:_KEY_LENGTH])]:
                    raise FileError("This run's case shares a line or an anchor with another.")
                is_left_empty = new is None and len(keys) == 1
                changed = None if is_left_empty else replaced(path, text, index, new)
            except FileError as fault:
                raise Conflict(f"Nothing was changed. Mend {fault.at(path)}") from None
            return [Edit(path=path, old=text, new=changed)] * (changed != text)
        return [self._adding(new)] if new else []

    def _naming(self, run_ids: Collection[str]) -> Iterator[tuple[str, str]]:
        keys = {each[:_KEY_LENGTH] for each in run_ids}
        for path, text in self._texts.items():
            if any(key in keys for _, key in _NAME.findall(text)):
                yield path, text

    def _adding(self, new: str) -> Edit:
        item = f"  - {indent(new, '    ').lstrip()}"
        for number in count(1):
            path = f"{self._stem}{f'-{number}' if number > 1 else ''}.yml"
            if not os.path.lexists(self._root / path):
                head = json_lines({"object": self._po_name})
                try:
                    return self._checked(path, None, f"{head}cases:\n{item}")
                except FileError as fault:
                    raise InvalidInput(f"This run does not fit in a case. {fault}") from None
            old = self._texts.get(path, "")
            has_room = len(_NAME.findall(old)) < _MOST_CASES and len(old + item) < _MOST_CHARACTERS
            if has_room and old.endswith("\n"):
                # A file that is broken, or that a person has laid out otherwise, is left as it is.
                with suppress(FileError):
                    return self._checked(path, old, old + item)
        raise AssertionError

    def _checked(self, path: str, old: str | None, new: str) -> Edit:
        check_size(new.encode())
        after = stored_cases(path, new)
        # Its last line is within its last case, and that begins where the old text ended.
        is_added = after and (after[-1].line or 0) > (old or "").count("\n")
        if not is_added or after[-1].subject != self._po_name:
            raise FileError("It holds something else.")
        return Edit(path=path, old=old, new=new)


def as_feedback(run_id: str, filed: FiledCase) -> Feedback:
    expect, right = filed.case.expect, filed.case.title.startswith("right")
    fields, whole = dict(expect.fields), expect.answer
    for requirement in expect.judge:
        subject, _, text = requirement.partition(": ")
        if named := re.search("`(.*)`", subject):
            fields[named[1]] = text
        else:
            whole = text
    [case_id] = Suite([filed]).by_id()
    return Feedback(
        run_id=run_id,
        po_name=filed.subject,
        right=right,
        answer=None if right else as_text(fields or whole or ""),
        expect=expect.model_dump(mode="json", exclude_defaults=True),
        path=filed.path,
        case_id=case_id,
    )


def _key_of(filed: FiledCase) -> str:
    return found[2] if (found := _NAME.match(filed.case.name or "")) else ""
