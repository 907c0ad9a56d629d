"""Pages, feeds and PDFs from the web, as a model reads them."""

import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from inline_snapshot import snapshot
from support.calling import learn, using
from support.pdfs import pdf

from prompt_objects.testing import calls

pytestmark = pytest.mark.anyio
STYLED = (
    f"<html><style>{'a {color: red} ' * 4000}</style><script>{'f(); ' * 12000}</script><p>Open."
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = self.server.pages[self.path.partition("?")[0]]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.server.requests += 1
        with suppress(ConnectionError):
            self.wfile.write(body.encode() if isinstance(body, str) else body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.url = {}, 0, f"http://127.0.0.1:{self.server_port}"

    def page(self, body, kind="text/html", status=200, at="/docs/page", **headers):
        self.pages[at] = status, headers | ({"content-type": kind} if kind else {}), body
        return self.url + at


@pytest.fixture
def site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def read(user, site):
    async def read(*page, **options):
        text = await user.web_fetch(url=site.page(*page, **options))
        return text.replace(site.url, "SITE")

    return read


async def test_a_page_loses_nothing_that_a_person_reads(user, site):
    target = site.page(
        """<!doctype html><title>Tea &amp; cake</title><style>p {}</style><script>run()</script>
        <nav><a href="../">Home</a> <a href="javascript:go()">Menu</a></nav>
        <main><h2>Brewing<a href="#brewing">¶</a></h2>
        <p>See <a href="kinds (all).html?a=1&amp;b=2#green">kinds</a>, <a href="#end">the end</a>
        <p hidden>A closed tab: 10<sup>3</sup> of snake_case
        <table><tr><th>Tea<th>Minutes<tr><td rowspan=2>a|b<td>2<tr><td>3</table>
        <table><tr><td><pre><code class="language-py">if <a href="hot">hot</a>:\n  pour()</table>
        <pre><a href="a.zip">a.zip</a> 2 MB</pre>
        <img src="data:image/png;base64,AAAA" alt="A pot"> <img src="/cup.png" alt="A cup">
        <svg><path d="M0 0"/><text>A label</text></svg><template>Unused</template></main>"""
    )
    moved = site.page("", status=302, at="/old", location=target)
    assert (await user.web_fetch(url=moved)).replace(site.url, "SITE") == snapshot("""\
# Tea & cake

## Brewing

See [kinds](SITE/docs/kinds%20%28all%29.html?a=1&b=2#green), the end

A closed tab: 10<sup>3</sup> of snake_case

| Tea | Minutes |
| --- | --- |
| a\\|b | 2 |
|  | 3 |

```py
if hot:
  pour()
```

```
[a.zip](SITE/docs/a.zip) 2 MB
```

A pot ![A cup](SITE/cup.png) A label

[Home](SITE/) Menu\
""")


async def test_feeds_give_their_entries(read):
    rss = """<?xml version="1.0" encoding="iso-8859-1"?><rss version="2.0"><channel>
        <title>Café & news</title><item><title>Open</title><link>/open</link>
        <pubDate>Tue, 01 Sep 2026 08:00:00 GMT</pubDate>
        <description><![CDATA[<p>See the <a href="menu">menu</a>.]]></description>
        <enclosure url="/1.mp3" type="audio/mpeg"/></item></channel></rss>"""
    assert await read(rss.encode("latin-1"), "text/xml") == snapshot("""\
# Café & news

## [Open](SITE/open)

Tue, 01 Sep 2026 08:00:00 GMT

See the [menu](SITE/docs/menu).

[audio/mpeg](SITE/1.mp3)\
""")
    atom = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Log</title><entry>
        <title>a &lt; b</title><link href="one"/><updated>2026-09-01T08:00:00Z</updated>
        <author><name>Ada</name></author><summary>Short...</summary>
        <content type="html">&lt;p&gt;Short and &lt;b&gt;whole&lt;/b&gt;</content></entry></feed>"""
    assert await read(atom, None) == snapshot("""\
# Log

## [a < b](SITE/docs/one)

2026-09-01T08:00:00Z, Ada

Short and **whole**\
""")


async def test_other_types_come_as_they_are_or_are_named(read):
    for body, kind in [
        ("<html><b>Source</b>", "text/plain"),
        ('{"a":  "<b>x</b>"}', "application/json"),
        ('{"a":  "<b>x</b>"}', "text/html"),
        ("<list><item/></list>", "application/xml"),
    ]:
        assert await read(body, kind) == body
    assert await read(b"\x89PNG", "image/png") == (
        "The body is binary (image/png). Save it with download_file."
    )
    assert await read("", status=204) == "HTTP 204 No Content, with no body."
    assert await read(STYLED, status=503) == "Error: HTTP 503 Service Unavailable\nOpen."
    assert await read(pdf("Words"), "application/octet-stream") == "[Page 1 of 1]\nWords\n"


async def test_charsets_are_honoured(read):
    assert await read(b"\x93caf\xe9\x94", "text/plain; charset=iso-8859-1") == "“café”"
    assert await read("café".encode("utf-16"), "text/plain; charset=utf-16") == "café"
    assert await read(b"5 \xa4", "text/plain; charset=iso-8859-15") == "5 €"
    assert await read("café", "text/plain; charset=zlib") == "café"
    assert await read("<meta charset='koi8-r'>да".encode("koi8-r")) == "да"


async def test_a_page_that_needs_javascript_says_so(read):
    text = await read(
        '<title>Shop</title><h1>Shop</h1><div id="root"></div><script src=a></script>'
    )
    assert text.startswith("[This page seems to need JavaScript") and text.endswith("\n\n# Shop")


async def test_a_long_page_is_read_on_without_a_second_request(user, site, model):
    url = site.page("<p>Filler text." * 6000 + "<p>The end.")
    model.script(calls("web_fetch", url=url))
    first = await user.env.submit("user", "Read it.", source="me")
    shown = await user.finish(first)
    call_id, offset = re.search(r'read_result\(call_id="(.+)", offset=(\d+)', shown).groups()
    model.script(calls("read_result", call_id=call_id, offset=int(offset) + 20_000))
    await user.finish(await user.env.submit("user", "Go on.", source="me"))
    assert model.requests[-1].results[-1].endswith("The end.") and site.requests == 1


async def test_http_get_gives_the_text_only_of_a_page_that_is_too_long(project, model, site):
    project.manifest(allow_hosts=["127.0.0.1"])
    learn(
        project, "size", 'def size(url: str):\n    """Count."""\n    return len(http_get(url=url))'
    )
    async with using(project, model, "http_get", "size") as user:
        assert await user.http_get(url=site.page("<p>Open.")) == "<p>Open."
        assert await user.http_get(url=site.page(STYLED)) == (
            "[This is the text of a page whose HTML is too long to show.]\nOpen."
        )
        assert await user.value("size", url=site.page(STYLED)) == len(STYLED)
        assert (await user.http_get(url=site.page(pdf("Words")))).endswith("]\nWords\n")
        # This object has no download_file to be sent to.
        assert (await user.http_get(url=site.page("a" * 70_000, "text/plain"))).endswith(
            "a\n[Cut. Ask the server for less, such as one page of a list.]"
        )


async def test_the_rules_for_addresses_and_secrets_hold(project, model, site, monkeypatch):
    monkeypatch.setenv("KEY", "left(half)+/right_half")
    host = site.url.removeprefix("http://")
    project.manifest(allow_hosts=[host], secrets={"KEY": [host]})
    page = (
        "<a href=../next>Next</a> <a href='/left(half)+/right_half'>left&#40;half)+/right_half</a>"
    )
    site.page(page, at="/left%28half%29%2B/right_half/a/b")
    async with using(project, model, "web_fetch") as user:
        text = await user.web_fetch(url=site.url + "/${KEY}/a/b")
        assert f"[Next]({site.url}/${{KEY}}/next)" in text and "half" not in text
        with Site() as unlisted:
            away = site.page("", status=302, location=unlisted.url)
            assert "allow_hosts" in await user.web_fetch(url=away)


@pytest.mark.sweep
async def test_deep_and_huge_pages_are_bounded(read, monkeypatch):
    for opening in ("<div>", "<span>", "<ul><li>"):
        assert (await read(opening * 30_000 + "The end.")).endswith("The end.")
    monkeypatch.setattr("prompt_objects.capabilities.stdlib.bodies.MAX_PAGE", 100_000)
    text = await read(f"<p>The start.<script>{'f(); ' * 400_000}</script>")
    assert text.startswith("The start.\n[Cut. Only the start was read.")
    monkeypatch.setattr("prompt_objects.core.documents.MAX_SECONDS", 0.001)
    assert "could not be read in 0.001 s" in await read("<p>Hello")
