"""Reading XML. The host parses it."""

import re

from _host import call

ParseError = SyntaxError
_NAME = r"(?:\{[^}]*\})?[^\s/\[\]{}@=()'\"]+"
_STEP = re.compile(rf"""(/{{0,2}})({_NAME})(?:\[@({_NAME})(?:=['"]([^'"]*)['"])?\])?""")


class Element:
    def __init__(self, tag, attrib, text, tail):
        self.tag, self.attrib, self.text, self.tail = tag, attrib, text, tail
        self._children = []

    def get(self, key, default=None):
        return self.attrib.get(key, default)

    def items(self):
        return list(self.attrib.items())

    def __iter__(self):
        return iter(self._children)

    def __getitem__(self, index):
        return self._children[index]

    def iter(self, tag="*"):
        found, waiting = [], [self]
        while waiting:
            found.append(element := waiting.pop())
            waiting.extend(element._children[::-1])
        return iter([each for each in found if tag in (None, "*", each.tag)])

    def itertext(self):
        texts = [self.text]
        for child in self:
            texts += [*child.itertext(), child.tail]
        return iter([text for text in texts if text])

    def findall(self, path, namespaces=None):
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

    def find(self, path, namespaces=None):
        return next(iter(self.findall(path, namespaces)), None)

    def findtext(self, path, default=None, namespaces=None):
        found = self.find(path, namespaces)
        return default if found is None else found.text or ""


def _qualified(name, namespaces):
    prefix, _, local = name.rpartition(":")
    if name == "*" or name.startswith("{") or not (prefix or namespaces.get("")):
        return name
    if prefix not in namespaces:
        raise SyntaxError(f"prefix {prefix!r} not found in prefix map")
    return f"{{{namespaces[prefix]}}}{local}"


def _is_called(element, tag):
    space, _, local = tag.rpartition("}")
    own_space, _, own_local = element.tag.rpartition("}")
    return tag == "*" or (
        space in ("{*", own_space or "{", own_space) and local in ("*", own_local)
    )


def fromstring(text):
    elements = []
    for parent, *parts in call("parse_xml", text.decode() if isinstance(text, bytes) else text):
        elements.append(Element(*parts))
        if parent is not None:
            elements[parent]._children.append(elements[-1])
    return elements[0]
