"""The words of a PDF, by PDFium. It runs in the worker, which puts a name before each error."""

import re
from contextlib import closing

import pypdfium2 as pdfium

from prompt_objects.core.documents import MAX_CHARACTERS
from prompt_objects.core.errors import InvalidInput

_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
_DAMAGED = "is a damaged or incomplete PDF. Get another copy of it."
_NO_TEXT, _BROKEN = "[This page has no text: it is blank or an image.]", "[This page is damaged.]"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe]")


def read_pdf(data: bytes) -> str:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        locked = "is an encrypted PDF. Open it with its password, and save a copy that has none."
        raise InvalidInput(locked if error.err_code in _LOCKED else _DAMAGED) from None
    parts, room, count, seen = [], MAX_CHARACTERS, len(document), set()
    for index in range(count):
        seen.add(text := _page_text(document, index))
        part = f"[Page {index + 1} of {count}]\n{text}\n"
        if (room := room - len(part) - 1) < 0:
            limit = f"the limit is {MAX_CHARACTERS:,} characters"
            parts.append(f"[Pages {index + 1} to {count} are left out: {limit}.]")
            break
        parts.append(part)
    if seen <= {_BROKEN}:
        raise InvalidInput(_DAMAGED)
    if seen <= {_BROKEN, _NO_TEXT}:
        raise InvalidInput(
            "is a PDF with no text, probably a scan. Run OCR on it, or save its pages as images."
        )
    return "\n".join(parts)


def _page_text(document: pdfium.PdfDocument, index: int) -> str:
    try:
        with closing(document[index]) as page:
            # What was typed into a form is not part of the page until it is flattened.
            pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
        with closing(document[index]) as page:
            text = page.get_textpage().get_text_bounded()
    except pdfium.PdfiumError:
        return _BROKEN
    # U+0002 stands for a hyphen at the end of a line, which may belong to the word or not.
    return _CONTROLS.sub("", text.replace("\x02", "-\n")).strip() or _NO_TEXT
