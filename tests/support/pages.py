"""The README and the docs, read as markdown."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).parents[2]


@dataclass
class Block:
    language: str
    text: str
    file: str | None
    """Where the sentence before it says to save it, by ending in "`path`:"."""
    section: str
    """The nearest heading above it."""


def tokens(page):
    return MarkdownIt().enable("table").parse((CHECKOUT / page).read_text("utf-8"))


def blocks(page):
    said = section = ""
    for token in tokens(page):
        if token.type == "inline":
            said = token.content
        elif token.type == "heading_close":
            section = said
        elif token.type == "fence":
            file = re.search(r"`([\w/]+\.\w+)`:$", said)
            yield Block(token.info, token.content, file and file[1], section)
            said = ""
