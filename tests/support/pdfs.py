"""Small PDFs, written by hand."""

import zlib
from base64 import a85encode


def pdf(*pages, encrypted=False):
    """Each page is its text, in an ASCII85 stream, so that the whole file is printable."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for text in pages:
        lines = " ".join(f"({line}) '" for line in text.splitlines())
        drawn = f"BT /F 10 Tf 12 TL 20 780 Td {lines} ET".encode("cp1252")
        stream = a85encode(zlib.compress(drawn)).decode() + "~>"
        objects += [
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] "
            f"/Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(stream)} /Filter [/ASCII85Decode /FlateDecode] >>\n"
            f"stream\n{stream}\nendstream",
        ]
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{each}\nendobj\n"
    key = "ab" * 32
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >>" * encrypted
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {lock} >>"
    return f"{text}{table}{trailer}\nstartxref\n{len(text)}\n%%EOF\n".encode()
