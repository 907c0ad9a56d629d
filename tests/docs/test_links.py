import re
from functools import cache

import pytest
from support.pages import CHECKOUT, tokens

DOCS = sorted(CHECKOUT.glob("docs/*/*.md"))
INDEX = CHECKOUT / "docs/README.md"
PAGES = [CHECKOUT / "README.md", INDEX, *DOCS, *CHECKOUT.glob("examples/*/README.md")]


def links(page):
    """Each one's file and anchor, for those that lead into the checkout."""
    for token in tokens(page):
        for child in token.children or ():
            target = child.attrs.get("href") or child.attrs.get("src")
            if target and "://" not in target:
                path, _, anchor = target.partition("#")
                yield (page.parent / path).resolve() if path else page, anchor


@cache
def anchors(page):
    found = tokens(page)
    titles = (found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_link_leads_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name} has no #{anchor}"


def test_the_index_lists_every_page():
    assert not set(DOCS) - {file for file, _ in links(INDEX)}
