"""Reading XML. The host parses it."""

import re
from collections.abc import Iterator
from typing import Any

from prompt_objects.capabilities.sandbox.hosted import call

ParseError = SyntaxError
_NAME = r"(?:\{[^}]*\})?[^\s/\[\]{}@=()'\"]+"
_STEP = re.compile(rf"""(/{{0,2}})({_NAME})(?:\[@({_NAME})(?:=['"]([^'"]*)['"])?\])?""")


class Element:
    def __init__(
        self, tag: str, attrib: dict[str, str], text: str | None, tail: str | None
    ) -> None:
        self.tag, self.attrib, self.text, self.tail = tag, attrib, text, tail
        self._children: list[Element] = []

    def get(self, key: str, default: Any = None) -> Any:
        return self.attrib.get(key, default)

    def keys(self) -> list[str]:
        return list(self.attrib)

    def items(self) -> list[tuple[str, str]]:
        return list(self.attrib.items())

    def __iter__(self) -> Iterator["Element"]:
        return iter(self._children)

    def __getitem__(self, index: int) -> "Element":
        return self._children[index]

    def iter(self, tag: str | None = "*") -> Iterator["Element"]:
        found, waiting = [], [self]
        while waiting:
            found.append(element := waiting.pop())
            waiting.extend(element._children[::-1])
        return iter([each for each in found if tag in (None, "*", each.tag)])

    def itertext(self) -> Iterator[str]:
        texts = [self.text]
        for child in self:
            texts += [*child.itertext(), child.tail]
        return iter([text for text in texts if text])

    def findall(self, path: str, namespaces: dict[str, str] | None = None) -> list["Element"]:
        steps, found = _STEP.findall(path), [self]
        if _STEP.sub("", path) or path.startswith("/") or ".." in [step[1] for step in steps]:
            raise SyntaxError(
                f"{path!r} is too hard for the sandbox. Use a/b, *, .//a and a[@b='c'], and "
                "filter the rest in a loop."
            )
        for slashes, name, key, value in steps:
            if name != ".":
                tag = _qualified(name, namespaces or {})
                below = [list(each.iter())[1:] if slashes == "//" else each for each in found]
                found = [each for group in below for each in group if _is_called(each, tag)]
            if key:
                key = _qualified(key, namespaces or {}) if ":" in key else key
                found = [each for each in found if key in each.attrib]
                found = [each for each in found if not value or each.get(key) == value]
        return found

    def find(self, path: str, namespaces: dict[str, str] | None = None) -> "Element | None":
        return next(iter(self.findall(path, namespaces)), None)

    def findtext(self, path: str, default: Any = None, namespaces: Any = None) -> Any:
        found = self.find(path, namespaces)
        return default if found is None else found.text or ""


def tested(value: object) -> object:
    """A value whose truth is asked for. The interpreter would take any element as true."""
    if isinstance(value, Element) and not value._children:
        raise TypeError(
            "An element without children is false in Python. Test `element is not None`, or "
            "`len(list(element))` for children."
        )
    return value


def _qualified(name: str, namespaces: dict[str, str]) -> str:
    prefix, _, local = name.rpartition(":")
    if name == "*" or name.startswith("{") or not (prefix or namespaces.get("")):
        return name
    if prefix not in namespaces:
        raise SyntaxError(f"prefix {prefix!r} not found in prefix map")
    return f"{{{namespaces[prefix]}}}{local}"


def _is_called(element: Element, tag: str) -> bool:
    space, _, local = tag.rpartition("}")
    own_space, _, own_local = element.tag.rpartition("}")
    return tag == "*" or (
        space in ("{*", own_space or "{", own_space) and local in ("*", own_local)
    )


def fromstring(text: str | bytes) -> Element:
    elements = []
    for parent, *parts in call("parse_xml", text.decode() if isinstance(text, bytes) else text):
        elements.append(Element(*parts))
        if parent is not None:
            elements[parent]._children.append(elements[-1])
    return elements[0]
