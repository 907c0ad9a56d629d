"""The code that the interpreter is fed for a source, and the way back to the author's lines."""

import ast
from dataclasses import dataclass
from functools import lru_cache

from prompt_objects.capabilities.sandbox.rewriting import rewrite
from prompt_objects.environment.formats.learned import parse_source


@dataclass(frozen=True)
class Program:
    source: str
    code: str
    tree: ast.Module | None = None
    """What `code` was written from, with the author's line numbers. None if it is the source."""

    def origin(self, number: int, column: int, text: str) -> tuple[int | None, str]:
        """The author's line, by number and text, for a place in the code that ran."""
        text = text.partition("\n")[0]
        # A snapshot may hold other code: that of an earlier release, or of an earlier source.
        if not self.tree or self.code.split("\n")[number - 1 : number] != [text]:
            return number, text
        place, found = (number, len(text[: column - 1].encode())), None
        # Both walks go from the outside in, so the last node around the place is the innermost.
        for ours, ran in zip(_nodes(self.tree), _nodes(parse_source(self.code)), strict=False):
            end = (ran.end_lineno or 0, ran.end_col_offset or 0)
            if (ran.lineno, ran.col_offset) <= place < end:
                found = getattr(ours, "lineno", found)
        return found, self.line(found)

    def line(self, number: int | None) -> str:
        return "".join(self.source.split("\n")[number - 1 : number]) if number else ""


def _nodes(tree: ast.Module) -> list[ast.expr | ast.stmt]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.expr | ast.stmt)]


@lru_cache(maxsize=16)
def program(source: str, call: str = "") -> Program:
    """Its value is that of the expression `call`."""
    try:
        tree = rewrite(parse_source(source), call)
        return Program(source, ast.unparse(tree), tree)
    except (RecursionError, ValueError):
        # Too deep, or an f-string that has run out of quotes. Such a source is refused now, but
        # one that is already stored has to run.
        return Program(source, f"{source}\n\n{call}")
