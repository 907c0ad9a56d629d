"""HTML as markdown. Nothing is dropped on a guess that it is not the article: on an index page,
the menus are what one came for.
"""

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import quote, urljoin

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborHTMLParser, LexborNode

_OPTIONS = ConversionOptions(
    preprocessing=PreprocessingOptions(enabled=False),
    extract_metadata=False,
    compact_tables=True,
    autolinks=False,
    hidden_content="all",  # closed tabs and folds, and what is shown without JavaScript
    sub_symbol="<sub>",
    sup_symbol="<sup>",
)
_DEEPEST, _MOST_TAGS = 100, 500_000
_CONTAINER = re.compile(
    r"<(/?)(?:div|section|article|aside|nav|center|blockquote|table|[uod]l|(li|d[dt]|t[rdh]))"
    r"(?=[\s>])[^<>]*+>",
    re.I,
)
_TABLE_PARTS = ("caption", "thead", "tbody", "tfoot", "tr", "th", "td")
_APP_ROOTS = "#root, #app, #__next, #__nuxt, #___gatsby, app-root"
_ASKS_FOR_SCRIPTS = re.compile(r"javascript|\bloading\b", re.I)
_NEEDS_SCRIPTS = (
    "[This page seems to need JavaScript, which is not run here. "
    "Look for a feed, an API or another source.]"
)


def read_page(html: str, url: str) -> str:
    if last := next(islice(re.finditer("<[a-zA-Z/]", html), _MOST_TAGS, None), None):
        start = read_page(html[: last.start()], url)
        return f"{start}\n\n[The rest is left out: the limit is {_MOST_TAGS:,} tags.]"
    page = _parse(html)
    title = _words(page.css_first("head > title"))
    has_scripts = bool(page.css_first("script"))
    page.strip_tags(["script", "style"], recursive=True)
    note = _NEEDS_SCRIPTS if has_scripts and _is_empty_shell(page) else ""
    tag = page.css_first("base[href]")
    base = absolute(tag.attrs["href"] if tag else None, url) or url
    elsewhere = list(_shown_elsewhere(page, base))
    text = _markdown(page, base, url)
    heading = f"# {title}" if title and f"# {title}\n" not in f"{text[:500]}\n" else ""
    return "\n\n".join(filter(None, [note, heading, text, *elsewhere])) or "[The page has no text.]"


def read_fragment(html: str, url: str) -> str:
    return _markdown(_parse(html), url, url)


def absolute(address: str | None, url: str) -> str:
    """An address that can stand in a markdown link. Empty if it leads nowhere."""
    try:
        whole = urljoin(url, (address or "").strip())
    except ValueError:
        return ""
    if not address or whole.lower().startswith(("javascript:", "data:", "blob:", "about:")):
        return ""
    return re.sub(r"""[\s()<>"`|\\]""", lambda found: quote(found[0]), whole)


def _parse(html: str) -> LexborHTMLParser:
    """Parsing takes time by the square of the depth, so containers nest only so deep."""
    depth = 0

    def flattened(tag: re.Match[str]) -> str:
        nonlocal depth
        before = depth
        if not tag[2]:  # Items and cells need no end tag, so they cannot be counted.
            depth = max(depth + (-1 if tag[1] else 1), 0)
        return tag[0] if max(before, depth) <= _DEEPEST else " "

    return LexborHTMLParser(_CONTAINER.sub(flattened, html))


def _words(node: LexborNode | None) -> str:
    return " ".join(node.text(separator=" ").split()) if node else ""


def _is_empty_shell(page: LexborHTMLParser) -> bool:
    text = _words(page.body)
    has_empty_root = any(not _words(each) for each in page.css(_APP_ROOTS))
    return not text or (
        len(text) < 300 and (has_empty_root or bool(_ASKS_FOR_SCRIPTS.search(text)))
    )


def _shown_elsewhere(page: LexborHTMLParser, url: str) -> Iterator[str]:
    for frame in page.css("frame[src]"):
        yield f"[A frame of this page]({absolute(frame.attrs['src'], url)})"
    for refresh in page.css("meta[http-equiv=refresh i][content]"):
        if target := re.search(
            r"""url\s*=\s*["']?([^"']+)""", refresh.attrs["content"] or "", re.I
        ):
            yield f"[This page redirects]({absolute(target[1], url)})"


def _markdown(page: LexborHTMLParser, base: str, url: str) -> str:
    if not (body := page.body):
        return ""
    _drop_unread(body)
    _resolve_links(body, base, url)
    _open_layout_tables(body)
    # A model reads the start of a long text first, so the menus go after the content.
    if (main := body.css_first("main, [role=main]")) and main != body and body.first_child:
        body.first_child.insert_before(" ")
        body.first_child.insert_before(main, move=True)
    result = convert(body.html or "", _OPTIONS)
    if any("depth" in str(each.kind).lower() for each in result.warnings):
        return _words(body)
    return (result.content or "").strip()


def _drop_unread(body: LexborNode) -> None:
    # Last first, so that a node is never used after one that holds it has gone.
    for node in reversed(body.css("template:not([shadowrootmode]), svg, math, img")):
        if node.tag == "img":
            if not (alt := (node.attrs.get("alt") or "").strip()):
                node.decompose()
            elif (node.attrs.get("src") or "data:").startswith("data:"):
                node.replace_with(alt)
        elif node.tag == "math":
            if formula := node.attrs.get("alttext") or _words(node.css_first("annotation")):
                node.replace_with(f"${formula}$")
        else:
            node.replace_with(f" {_words(node)} ")


def _resolve_links(body: LexborNode, base: str, url: str) -> None:
    # Code must be fit to copy. A plain `pre` keeps its links, as it may list a server's folder.
    for link in reversed(body.css("a:is(pre code a, pre span a, .highlight pre a)")):
        link.unwrap(delete_empty=True)
    for node in body.css("[src]"):
        node.attrs["src"] = absolute(node.attrs["src"], base)
    for node in body.css("[title]:not(abbr)"):
        if node.tag != "a" or _words(node):
            del node.attrs["title"]
    here = absolute(url, url)
    for link in reversed(body.css("a[href]")):
        target = absolute(link.attrs["href"], base)
        # A link within the page gives nothing new to fetch, and a manual has thousands.
        if target and target.partition("#")[0] != here:
            link.attrs["href"] = target
        elif _words(link) in ("¶", "#", "§"):
            link.decompose()
        else:
            link.unwrap(delete_empty=True)


def _open_layout_tables(body: LexborNode) -> None:
    """A cell of a markdown table is one line, which cannot hold code, headings or a table."""
    for table in reversed(body.css("table:has(pre, table, h1, h2, h3)")):
        parts = [table]
        for part in parts:
            parts += (each for each in part.iter() if each.tag in _TABLE_PARTS)
        for part in reversed(parts):
            part.insert_after(body.parser.create_node("p"))
            part.unwrap(delete_empty=True)
