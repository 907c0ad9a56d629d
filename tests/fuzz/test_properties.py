"""Generated values. They stand apart, as Hypothesis slows the start of each quick worker."""

import html
import json
import unicodedata
from urllib.parse import quote, quote_plus

from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_objects.capabilities.stdlib import STDLIB
from prompt_objects.core.redaction import Redactor

SPELLINGS = [
    str,
    str.upper,
    html.escape,
    quote,
    quote_plus,
    lambda text: text.replace("\n", "\r\n  "),
    lambda text: text.replace("\n", "\n12\t"),
    lambda text: json.dumps(text.replace("\n", "\n-"))[1:-1],
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(json.dumps(text, ensure_ascii=False)[1:-1])[1:-1],
]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(" \n\t\"'\\/<&%+.*[éÅ雪😀\u2028\x1bab1", max_size=12))
def test_every_spelling_goes_and_nothing_else(middle):
    redactor = Redactor.of_text(text := f"Qx{middle}7z")
    for spell in SPELLINGS:
        assert redactor.in_text(f"< {spell(text)} >") == "< [erased] >"
    assert redactor.is_in_bytes(text.encode("utf-16"))
    assert not redactor.is_in(text.replace("7z", "8z"))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text() | st.text("01:.e_-~ \n`<=no"),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_what_is_written_reads_back_the_same(value):
    for kind in ("json", "yaml"):
        assert json.loads(STDLIB[f"{kind}_parse"](STDLIB[f"{kind}_stringify"](value))) == value
