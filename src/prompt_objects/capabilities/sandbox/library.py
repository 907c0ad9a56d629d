"""The modules that code can import: the interpreter's own, and ours in `inside/`, which it runs."""

import re
from collections import Counter, defaultdict, deque
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path, PosixPath
from typing import Any

NATIVE = (
    *("base64", "binascii", "bisect", "collections", "colorsys", "copy", "csv", "dataclasses"),
    *("datetime", "decimal", "fnmatch", "functools", "hashlib", "itertools", "json", "keyword"),
    *("math", "os", "pathlib", "posixpath", "random", "re", "statistics", "time", "tomllib"),
    *("typing", "unicodedata"),
)
MENDED = ("functools", "itertools", "re", "sys")
"""An import of one of these gets our module of that name with an underscore before it."""
HOSTED = ("html", "textwrap", "timezones", "urllib.parse", "xml.etree.ElementTree")
"""These call the host, so the interpreter has to pause for them as for a capability."""
MODULES = tuple(
    sorted({*NATIVE, *MENDED, *HOSTED, "calendar", "heapq", "io", "operator", "string"})
)

_TYPES: tuple[type, ...] = (
    *(str, bytes, int, float, list, tuple, dict, set, frozenset, range, Counter, defaultdict),
    *(deque, date, datetime, time, timedelta, Decimal, re.Match, PosixPath),
    *(type({}.keys()), type({}.values()), type({}.items()), type(iter([]))),
)
_SPECIAL = ("__add__", "__contains__", "__getitem__", "__iter__", "__len__", "__next__")
METHODS = {
    kind.__name__: [
        name
        for name in dir(kind)
        if (name in _SPECIAL or not name.startswith("_")) and callable(getattr(kind, name))
    ]
    for kind in _TYPES
}
"""The methods that each built-in type has in CPython."""
CLASS_METHODS = (
    *("combine", "fromhex", "fromisoformat", "fromkeys", "fromordinal", "fromtimestamp"),
    *("maketrans", "now", "strptime", "today", "utcnow"),
)


def _loaded(path: Path) -> str:
    """Imports are written in full, for mypy. The interpreter has each module at its root."""
    text = path.read_text("utf-8").replace("from collections.abc ", "from typing ")
    text = text.replace(f"{__package__}.inside.", "").replace(f"{__package__}.hosted", "_host")
    text = text.replace(__name__, "_attributes")
    mended = path.stem.removeprefix("_")
    return f"from {mended} import *\n" * (mended in MENDED) + text


@cache
def _files() -> dict[str, str]:
    root = Path(__file__).with_name("inside")
    files = {f"/{p.relative_to(root).as_posix()}": _loaded(p) for p in root.rglob("*.py")}
    packages = {f"/{name}/__init__.py": "" for name in ("urllib", "xml", "xml/etree")}
    attributes = f"METHODS = {METHODS!r}\nCLASS_METHODS = {CLASS_METHODS!r}"
    return files | packages | {"/_attributes.py": attributes}


def read_module(*, name: str, args: tuple[Any, ...], **_: Any) -> object:
    """The interpreter's file system, in which it looks for modules. No path reaches the disk."""
    from pydantic_monty import NOT_HANDLED

    path = str(args[0]) if name == "Path.read_text" else ""
    if path.replace("/__init__.py", ".py") in _files() and path not in _files():
        raise FileNotFoundError(path)
    return _files().get(path, NOT_HANDLED)
