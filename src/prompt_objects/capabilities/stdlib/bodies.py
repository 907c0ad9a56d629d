"""The body of a response: fetched no further than it is needed, and turned into text."""

import codecs
import re
from typing import Literal

import httpx2
import webencodings

from prompt_objects.capabilities.stdlib.fetching import hide_secrets
from prompt_objects.core import decoding, documents
from prompt_objects.core.context import Boundaries

MAX_PAGE = 10_000_000
Kind = Literal["pdf", "page", "feed", "text", "binary"]

# Read past a limit by this much, so that a secret is never cut in two, and so missed.
_MARGIN = 10_000
_ROOT = re.compile(
    r"(?:\s|<\?[^>]*+>|<!--.*?-->|<!doctype (?!html)[^>]*+>)*+<([^\s>]*+)", re.I | re.S
)
_PAGE_ROOTS, _FEED_ROOTS = ("!doctype", "html", "head", "body"), ("rss", "feed", "atom:feed")
_PAGE_TYPES = ("text/html", "application/xhtml+xml")
_MEDIA = re.compile(r"(image|audio|video|font)/(?!.*(xml|mpegurl))")
# What can be read as ASCII is not UTF-16, whatever it says.
_DECLARED = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=["'\s]*+(?!utf-16)([\w-]+)""", re.I
)


class Body:
    """Secrets are masked in all the text that it gives."""

    def __init__(self, boundaries: Boundaries, response: httpx2.Response) -> None:
        self._boundaries, self._response = boundaries, response
        self._chunks, self._data = response.aiter_bytes(), bytearray()
        self.has_ended = False
        self.media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()

    async def read(self, size: int) -> None:
        """Fetch until there are more than `size` bytes, or no more."""
        while len(self._data) <= size and not self.has_ended:
            chunk = await anext(self._chunks, None)
            self._data += chunk or b""
            self.has_ended = chunk is None

    async def start(self, limit: int) -> tuple[str, bool]:
        """Its first characters as they were sent, and whether those are all."""
        decoder = codecs.getincrementaldecoder(self._response.encoding or "utf-8")("replace")
        pieces: list[str] = []
        room, used = limit + _MARGIN, 0
        while room >= 0 and not (pieces and self.has_ended):
            await self.read(used)
            pieces.append(decoder.decode(bytes(self._data[used:]), self.has_ended))
            room, used = room - len(pieces[-1]), len(self._data)
        text = self._masked("".join(pieces).removeprefix(decoding.BOM))
        return text[:limit], room >= 0 and len(text) <= limit

    async def kind(self) -> Kind:
        """Servers often name the wrong type or none, so the first bytes have a say."""
        await self.read(decoding.HEAD)
        head = bytes(self._data[: decoding.HEAD])
        if documents.is_pdf(head) or (self.media_type == "application/pdf" and b"%PDF-" in head):
            return "pdf"
        text = webencodings.decode(head, self._stated_encoding() or "utf-8")[0]
        if "\0" in text or _MEDIA.match(self.media_type):
            return "binary"
        if self.media_type == "text/plain" or text.lstrip()[:1] in ("", "{", "["):
            return "text"
        root = found[1].lower() if (found := _ROOT.match(text)) else ""
        if root in _FEED_ROOTS or (root == "rdf:rdf" and "purl.org/rss" in text):
            return "feed"
        return "page" if self.media_type in _PAGE_TYPES or root in _PAGE_ROOTS else "text"

    async def read_document(self, kind: Kind) -> None:
        await self.read(documents.MAX_PDF if kind == "pdf" else MAX_PAGE)

    def readable(self, kind: Kind) -> str:
        """What a person would read in the part that was fetched. It blocks."""
        if kind == "pdf":
            return self._masked(documents.pdf_text(bytes(self._data), "The file"))
        # Masked before, as conversion may escape a secret, and after, as it may reveal one.
        text = self._masked(self._decoded(kind))
        if not self.has_ended:
            text = text[:-_MARGIN]
        if kind == "text":
            return text
        convert = documents.page_text if kind == "page" else documents.feed_text
        return self._masked(convert(text, self._base()))

    def _decoded(self, kind: Kind) -> str:
        """As a browser does: by the BOM, else the header, else the document, else a guess."""
        data, encoding = bytes(self._data), self._stated_encoding()
        declared = kind != "text" and _DECLARED.search(data[: decoding.HEAD])
        if not encoding and declared:
            encoding = webencodings.lookup(declared[1].decode())
        return str(webencodings.decode(data, encoding)[0]) if encoding else decoding.decode(data)

    def _stated_encoding(self) -> object:
        return webencodings.lookup(self._response.charset_encoding or "")

    def _base(self) -> str:
        """The address after redirects. Links repeat it, and a thread may then follow them unasked.

        So it leaves out the fragment, which no rule checks, and names each secret as `${NAME}`.
        """
        url = self._response.url.copy_with(fragment=None, userinfo=b"")
        return hide_secrets(self._boundaries, str(url), "${{{}}}")

    def _masked(self, text: str) -> str:
        return hide_secrets(self._boundaries, text)
