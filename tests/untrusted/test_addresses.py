"""An address counts as given however people and sites write it, and in no altered form."""

import pytest

from prompt_objects.core.links import address_key, address_keys, addresses_in_message


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("Look at example.com.", "https://example.com/"),
        ("https://example.com/x,Title", "https://example.com/x"),
        ("https://example.com/x,y", "https://example.com/x,y"),
        (r'"https:\/\/example.com\/?a=1\u0026b=2"', "https://example.com/?a=1&b=2"),
        ("<a href='https://example.com/?a=1&amp;b=2'>", "https://example.com/?a=1&b=2"),
        ("https://example.com/wiki/Köln", "https://example.com/wiki/K%C3%B6ln"),
        ("(see https://example.com/Mole_(animal)).", "https://example.com/Mole_(animal)"),
        ("https://example.com/?f[a]=1", "https://example.com/?f[a]=1"),
        ("[https://example.com/a](https://example.com/b)", "https://example.com/a"),
        ("“https://example.com/a”", "https://example.com/a"),
        ("见https://example.com/a。谢谢", "https://example.com/a"),
        ("<https://example.com/a|the page>", "https://example.com/a#part"),
    ],
)
def test_an_address_is_found(text, address):
    assert address_key(address) in address_keys(addresses_in_message(text))


@pytest.mark.parametrize(
    "address", ["example.com/Ab", "example.com/%61b", "example.com/ab?", "x@example.com/ab"]
)
def test_no_spelling_can_carry_data(address):
    given = address_keys(addresses_in_message("https://example.com/ab"))
    assert address_key(f"https://{address}") not in given
