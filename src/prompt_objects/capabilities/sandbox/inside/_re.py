"""`re`, mended where the interpreter's engine differs: `$`, empty matches and replacements."""

import re as native
from re import *

from _lazy import LazyIterator

VERBOSE = X = 64
UNICODE = U = 32
_TOKEN = native.compile(r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.")
_ESCAPE = native.compile(r"(?s)\\(?:g<([^>]*)>|(0[0-7]{0,2}|[0-7]{3})|(\d\d?)|(.?))")
_CONTROLS = dict(zip("abfnrtv\\", "\a\b\f\n\r\t\v\\"))
_compiled = {}


class Pattern:
    def __init__(self, pattern, flags):
        self.pattern, self.flags = pattern, flags
        self._plain = self._before_newline = native.compile(pattern, flags)
        tokens = _TOKEN.findall(pattern)
        if "$" in tokens and not flags & native.M and not native.search(r"\(\?[a-z]*m", pattern):
            # The engine's `$` is only the very end. Looking ahead is slower, so both are kept.
            mended = "".join([r"(?=\n?\Z)" if each == "$" else each for each in tokens])
            self._before_newline = native.compile(mended, flags)
        looks_back = {"^", r"\A", r"\b", r"\B"} & set(tokens) or native.search(r"\?<[=!]", pattern)
        self._may_be_empty = not looks_back and self._plain.match("") is not None

    def _for(self, text):
        return (
            self._before_newline if isinstance(text, str) and text.endswith("\n") else self._plain
        )

    def search(self, string):
        return self._for(string).search(string)

    def match(self, string):
        return self._for(string).match(string)

    def fullmatch(self, string):
        return self._for(string).fullmatch(string)

    def _matches(self, text):
        """The engine leaves out an empty match that directly follows another match."""
        engine = self._for(text)
        found = list(engine.finditer(text))
        if not self._may_be_empty:
            return found
        starts, matches = {match.start() for match in found}, []
        for match in found:
            matches.append(match)
            if (end := match.end()) not in starts:
                empty = engine.match(text[end : end + 100])
                if empty and not empty.group():
                    matches.append(_Empty(empty, end))
        return matches

    def finditer(self, string):
        return LazyIterator(iter(self._matches(string)))

    def findall(self, string):
        if not self._may_be_empty:
            return self._for(string).findall(string)
        groups = [match.groups() or (match.group(),) for match in self._matches(string)]
        groups = [tuple([text or "" for text in each]) for each in groups]
        return [each if len(each) > 1 else each[0] for each in groups]

    def _cut(self, text, count, between):
        """The texts outside the matches, with what `between` gives for each match."""
        matches, parts, end = self._matches(text)[: max(count, 0) if count else None], [], 0
        for match in matches:
            parts += [text[end : match.start()], *between(match)]
            end = match.end()
        return [*parts, text[end:]], len(matches)

    def split(self, string, maxsplit=0):
        if not self._may_be_empty:
            return self._for(string).split(string, maxsplit)
        return self._cut(string, maxsplit, lambda match: match.groups())[0]

    def sub(self, repl, string, count=0):
        if isinstance(repl, str) and not (repl and self._may_be_empty):
            if "\\" not in repl:
                return self._for(string).sub(repl, string, count)
            parts, match = _template(repl), self.search(string)
            if match is None:
                return string
            _expand(parts, match)
            spelt = [rf"\g<{group}>" if group is not None else text for text, group in parts]
            return self._for(string).sub("".join(spelt), string, count)
        return self.subn(repl, string, count)[0]

    def subn(self, repl, string, count=0):
        parts = _template(repl) if isinstance(repl, str) else None
        texts, number = self._cut(
            string, count, lambda match: [_expand(parts, match) if parts else repl(match) or ""]
        )
        return "".join(texts), number


class _Empty:
    """An empty match that was found in a slice of the text, with its place in the whole."""

    def __init__(self, match, position):
        self._match, self._position = match, position

    def group(self, *groups):
        return self._match.group(*groups)

    def groups(self):
        return self._match.groups()

    def start(self):
        return self._position

    def span(self):
        return self._position, self._position

    end = start
    __getitem__ = group


def _template(repl):
    """Pairs of a text, in which a backslash is doubled, and None; or of None and a group."""
    parts, end = [], 0
    for escape in _ESCAPE.finditer(repl):
        name, octal, number, other = escape.groups()
        parts.append((repl[end : escape.start()], None))
        end = escape.end()
        if group := name or number:
            parts.append((None, int(group) if group.isdigit() else group))
        elif octal or other in _CONTROLS:
            text = chr(int(octal, 8)) if octal else _CONTROLS[other]
            parts.append((text.replace("\\", "\\\\"), None))
        elif not other or (other.isascii() and other.isalpha()):
            raise native.error(f"bad escape \\{other}")
        else:
            parts.append(("\\\\" + other, None))
    return [*parts, (repl[end:], None)]


def _expand(parts, match):
    try:
        return "".join(
            [
                text.replace("\\\\", "\\") if group is None else match.group(group) or ""
                for text, group in parts
            ]
        )
    except IndexError:
        raise native.error("invalid group reference") from None


def compile(pattern, flags=0):
    if isinstance(pattern, Pattern):
        return pattern
    if (pattern, flags) not in _compiled:
        if len(_compiled) >= 100:
            _compiled.clear()
        _compiled[pattern, flags] = Pattern(pattern, flags)
    return _compiled[pattern, flags]


def search(pattern, string, flags=0):
    return compile(pattern, flags).search(string)


def match(pattern, string, flags=0):
    return compile(pattern, flags).match(string)


def fullmatch(pattern, string, flags=0):
    return compile(pattern, flags).fullmatch(string)


def finditer(pattern, string, flags=0):
    return compile(pattern, flags).finditer(string)


def findall(pattern, string, flags=0):
    return compile(pattern, flags).findall(string)


def split(pattern, string, maxsplit=0, flags=0):
    return compile(pattern, flags).split(string, maxsplit)


def sub(pattern, repl, string, count=0, flags=0):
    return compile(pattern, flags).sub(repl, string, count)


def subn(pattern, repl, string, count=0, flags=0):
    return compile(pattern, flags).subn(repl, string, count)
