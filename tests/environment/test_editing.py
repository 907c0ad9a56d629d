import pytest

from prompt_objects.environment.files import decode
from prompt_objects.environment.formats.editing import (
    with_body,
    with_capability,
    with_settings,
    without_capability,
)
from prompt_objects.environment.formats.object_file import parse_object

AROUND = """\
---
# Who it is
name:   'a'
{}

# Mine
notes:
    since: 2024-01-02   # kept
    tags: [ x,y ]
---

Body.
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("capabilities: [x, y]", "capabilities: [x, y, z]"),
        ("capabilities: []", "capabilities: [z]"),
        ("Tools: x, y", "Tools: x, y, z"),
        ("capabilities:\n- x  # why\n# and\n- y", "capabilities:\n- x  # why\n# and\n- y\n- z"),
        ("capabilities:\n    -   x", "capabilities:\n    -   x\n    -   z"),
    ],
)
def test_a_grant_changes_nothing_else_and_can_be_taken_back(before, after, ending):
    before, after = (AROUND.format(each).replace("\n", ending) for each in (before, after))
    assert with_capability(before, "z") == after
    assert without_capability(after, "z") == before


@pytest.mark.parametrize(
    "source",
    [
        "Body.",
        "---\n---\nBody.",
        "---\n# only a comment\n---\nBody.",
        "---\ncapabilities:\n---\nBody.",
        "---\n{name: a, capabilities: []}\n---\nBody.",
        "---\n  name: a\n  capabilities: []\n---\nBody.",
        "---\nshared: &none []\ncapabilities: *none\n---\nBody.",
        "---\ncapabilities: [\n]  # why\n---\nBody.",
    ],
)
@pytest.mark.parametrize("name", ["z", "null"])
def test_any_file_that_loads_can_be_granted_to(source, name):
    granted = with_capability(source, name)
    po, _ = parse_object("a.md", granted)
    assert (po.capabilities, po.body) == ((name,), "Body.")
    assert granted.count("#") == source.count("#")
    assert parse_object("a.md", without_capability(granted, name))[0].capabilities == ()


def test_a_name_is_removed_from_every_key_that_lists_it():
    source = "---\ntools: x, y\ndelegates_to: [x]\n---\nBody."
    assert parse_object("a.md", without_capability(source, "x"))[0].capabilities == ("y",)


def test_a_body_never_turns_into_settings():
    body = "---\ntools: run_command\n---\nBody"
    for each in (body, f"\ufeff{body}", body[4:], "\0".join(body)):
        written = with_body("Body.", each).encode()
        assert parse_object("a.md", decode(written))[0].capabilities == ()


def test_settings_are_set_where_they_stand():
    source = AROUND.format("Model: old  # cheap")
    changed = with_settings(source, {"model": "new", "name": "a"})
    assert changed == AROUND.format("Model: new  # cheap")
