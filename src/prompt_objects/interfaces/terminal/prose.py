"""A model's markdown as Rich draws it, with none of its text dropped or obeyed."""

from dataclasses import dataclass
from typing import TextIO

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.segment import Segment
from rich.syntax import Syntax

from prompt_objects.interfaces.terminal.output import visible

# With HTML on, Rich would drop `<name>` and all else that looks like a tag.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_DEEPEST = 16


class _Code(CodeBlock):
    """Rich pads code with empty lines, for a background that our theme does not have."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme=self.theme, word_wrap=True, padding=(0, 1))


class _Markdown(Markdown):
    elements = Markdown.elements | {"fence": _Code, "code_block": _Code}


def console_on(stream: TextIO) -> Console:
    return Console(file=stream, markup=False, emoji=False, highlight=False)


def prose(text: str, *, reflow: bool = False) -> Markdown:
    """A model means its line ends. Those of a file were made for an editor's width: `reflow`."""
    # A link's address is written out, so its words cannot disguise it.
    markdown = _Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = _PARSER.parse(visible(text))
    # The parser leaves out what lies deeper than its limit, and the indents leave no room sooner.
    if any(token.level >= _DEEPEST for token in markdown.parsed):
        markdown.parsed = [Token("code_block", "code", 0, content=visible(text))]
    for token in markdown.parsed:
        for inner in token.children or ():
            inner.content = visible(inner.content)  # `&#x202e;` has become a character by now
            if inner.type == "softbreak" and not reflow:
                inner.type = "hardbreak"
    return markdown


@dataclass(frozen=True)
class Tail:
    """The end of a text that still grows. What scrolls off the screen could not be redrawn."""

    text: str
    lines_taken: int = 0

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        height, markdown = max(console.height - 4 - self.lines_taken, 1), prose(self.text)
        first_line = self.text.count("\n") - 2 * height
        above = [
            index
            for index, token in enumerate(markdown.parsed)
            if token.level == 0 and token.map and token.map[0] <= first_line
        ]
        del markdown.parsed[: max(above, default=0)]
        for line in console.render_lines(markdown, options, pad=False)[-height:]:
            yield from (*line, Segment.line())
