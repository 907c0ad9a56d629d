"""A text is found wherever it may have been stored."""

import json

import pytest
from sqlalchemy import Text

from prompt_objects.core.redaction import Redactor
from prompt_objects.core.text import clip, one_line
from prompt_objects.journal.db import schema
from prompt_objects.journal.erasing.rows import SAID


def test_what_is_left_of_it_at_a_cut_goes_too():
    redactor, text = Redactor.of_text("Correct horse battery"), "My correct\nhorse battery staple"
    assert redactor.in_text(one_line(text, 15)) == "My [erased]…"
    assert redactor.in_text(clip(text, 22)).replace("\n", " ") == (
        "My [erased] [… 9 characters left out …] [erased] staple"
    )
    assert redactor.in_text("correct ho\n[Cut. Read on.]") == "[erased]\n[Cut. Read on.]"
    assert redactor.in_text("Correct me… if I am wrong") == "Correct me… if I am wrong"


def test_a_long_text_that_nearly_matches_is_given_up_on():
    text = 'Привет, "мир" / \\ + ' * 100
    assert not Redactor.of_text(f"{text}!").is_in(f"{text}?")


@pytest.mark.parametrize(
    ("text", "stored", "left"),
    [
        ("12345678", '{"pin": 12345678}', {"pin": "[erased]"}),
        ("nthesis", '{"a": "\\nthesis", "b": "nthesis"}', {"a": "\nthesis", "b": "[erased]"}),
    ],
)
def test_json_stays_json(text, stored, left):
    assert json.loads(Redactor.of_text(text).in_text(stored)) == left


def test_every_column_of_text_is_erased_or_is_a_name():
    names = {"id", "kind", "po_name", "parent_po", "stored_by", "owner", "process", "model", "day"}
    names |= {"status", "state", "mode", "thread_type", "lineage", "error_code", "hash", "body"}
    names |= {"channel", "conversation", "person", "code"}
    unlisted = {
        f"{table.name}.{column.name}"
        for table in schema.metadata.tables.values()
        for column in table.c
        if isinstance(column.type, Text) and not column.name.endswith("_id")
        if column.name not in (*names, *SAID.get(table, ()))
    }
    rewritten_apart = {"events.data", "deltas.text", "artifact_revisions.html"}
    ours = {"requests.grant_key", "grants.key", "tickets.key", "background.name"}
    assert unlisted == rewritten_apart | ours, "List it in journal/erasing/rows.py."
