"""Bytes to text, for files as people save them."""

import re
import threading

BOM = "\ufeff"
# UTF-32's little-endian mark starts like UTF-16's, so it comes first.
_MARKED = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_CONTROLS = re.compile(rb"[\x00-\x06\x0e-\x19\x1c-\x1f]")
HEAD = 8192
"""This many bytes of a file tell whether it is binary."""
_SAMPLE = 50_000
# A few accents fit many code pages about equally well, and then the commonest should win.
_WESTERN, _WESTERN_LEAD = "cp1252", 0.03
# Or each of many calls that run side by side would load the detector's tables for itself.
_DETECTING = threading.Lock()


def encoding_of(data: bytes) -> str | None:
    """The codec of a file, or of its beginning. None if it is binary. The codec keeps a BOM."""
    if marked := next((each for each in _MARKED if data.startswith(BOM.encode(each))), None):
        return marked
    if b"\0" in (head := data[:HEAD]):
        return next((each for each in _guesses(head) if each in _MARKED[1:]), None)
    if _is_utf8(data):
        return "utf-8"
    if _CONTROLS.search(head):
        return None
    # Plain ASCII says nothing of the encoding, and would drown the few lines that do.
    lines = b"\n".join(each for each in data.splitlines() if not each.isascii())
    guesses = _guesses(lines[:_SAMPLE] + b"\n")
    if _WESTERN in guesses:
        guesses[_WESTERN] += _WESTERN_LEAD
    return max(guesses, key=guesses.__getitem__, default=_WESTERN)


def decode(data: bytes) -> str:
    """The text without its BOM. What cannot be read becomes U+FFFD."""
    return data.decode(encoding_of(data) or "utf-8", errors="replace").removeprefix(BOM)


def _is_utf8(data: bytes) -> bool:
    """A stray byte, as in a log, does not make it another encoding."""
    text = data.decode(errors="replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    return not broken or len(text) - len(text.encode("ascii", errors="ignore")) >= 3 * broken


def _guesses(data: bytes) -> dict[str, float]:
    import chardet  # slow to import, and most files are UTF-8

    with _DETECTING:
        found = chardet.detect_all(
            data,
            ignore_threshold=True,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            prefer_superset=True,
            compat_names=False,
        )
    return {each["encoding"]: each["confidence"] for each in found if each["encoding"]}
