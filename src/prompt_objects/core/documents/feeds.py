"""An RSS or Atom feed as markdown."""

from io import BytesIO
from typing import Any

import feedparser

from prompt_objects.core.documents.pages import absolute, read_fragment
from prompt_objects.core.errors import InvalidInput


def read_feed(xml: str, url: str) -> str:
    # Given text, feedparser would take it for an address or a path, and open that.
    parsed = feedparser.parse(
        BytesIO(xml.encode()),
        response_headers={"content-location": url, "content-type": "text/xml; charset=utf-8"},
        sanitize_html=False,
    )
    if parsed.bozo and not (parsed.feed.get("title") or parsed.entries):
        raise InvalidInput("is damaged: it has no title and no entries.")
    parts = [_section("#", parsed.feed, url), *(_section("##", e, url) for e in parsed.entries)]
    return "\n\n".join(parts if parsed.entries else [*parts, "[The feed has no entries.]"])


def _section(level: str, item: Any, url: str) -> str:
    title = " ".join(_text(item.get("title_detail"), url).split()) or "Untitled"
    link = absolute(item.get("link"), url)
    facts = [item.get("published") or dict(item).get("updated"), item.get("author")]
    full = max((_text(each, url) for each in item.get("content", ())), key=len, default="")
    summary = _text(item.get("summary_detail") or item.get("subtitle_detail"), url)
    files = [
        f"[{each.get('type') or 'File'}]({absolute(each.get('href'), url)})"
        for each in item.get("enclosures", ())
    ]
    parts = [
        f"{level} [{title}]({link})" if link else f"{level} {title}",
        ", ".join(filter(None, facts)),
        "" if summary.rstrip(".…[] ") in full else summary,
        full,
        *files,
    ]
    return "\n\n".join(filter(None, parts))


def _text(detail: Any, url: str) -> str:
    if not detail:
        return ""
    return read_fragment(detail.value, url) if "html" in detail.type else str(detail.value)
