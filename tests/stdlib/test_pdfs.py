"""PDFs as files and as attachments."""

import re

import pytest
from support.pdfs import pdf

pytestmark = pytest.mark.anyio


async def test_a_pdf_gives_its_words_by_page_and_by_range(user, put):
    put("menu.dat", pdf("Café crème\nTwo euros", "", "The end"))
    assert await user.read_file(path="menu.dat") == (
        "[Page 1 of 3]\nCafé crème\nTwo euros\n\n"
        "[Page 2 of 3]\n[This page has no text: it is blank or an image.]\n\n"
        "[Page 3 of 3]\nThe end\n"
    )
    assert await user.read_file(path="menu.dat", start_line=3, end_line=3) == "Two euros\n"
    put("menu.dat", pdf(*["A line of the long report.\n" * 50] * 40, "Signed"))
    line = re.search(r"start_line=(\d+)", await user.read_file(path="menu.dat"))[1]
    rest = await user.read_file(path="menu.dat", start_line=line)
    assert rest.endswith("[Page 41 of 41]\nSigned\n") and "[Page 2 of" not in rest


async def test_a_pdf_without_words_says_why(user, put, monkeypatch):
    for data, cause in [
        (pdf("Pay", encrypted=True), "is an encrypted PDF"),
        (pdf("", ""), "is a PDF with no text, probably a scan"),
        (pdf("Half")[:60], "is a damaged or incomplete PDF"),
    ]:
        put("a.pdf", data)
        assert (await user.read_file(path="a.pdf")).startswith(f"Error: a.pdf {cause}.")
    monkeypatch.setattr("prompt_objects.core.documents.MAX_PDF", 50)
    assert "a.pdf is over 50 bytes" in await user.read_file(path="a.pdf")
    put("notes.txt", "A PDF starts with %PDF-1.4.")
    assert await user.read_file(path="notes.txt") == "A PDF starts with %PDF-1.4."


async def test_a_search_says_that_it_passed_over_pdfs(user, put):
    for name in "abcde":
        put(f"{name}.pdf", pdf("Two euros"))
    put("notes.txt", "Three euros")
    found, none = await user.all("search_files", [{"pattern": "euros"}, {"pattern": "pounds"}])
    note = (
        "[5 PDFs not searched: a.pdf, b.pdf, c.pdf and others. Use read_file to see their words.]"
    )
    assert (found, none) == (f"notes.txt:1: Three euros\n{note}", f"No matches.\n{note}")
