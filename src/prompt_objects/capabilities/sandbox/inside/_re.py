"""`re`, mended where the interpreter's engine differs: `$`, `\\w`, empty matches and more."""

import re as native
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from prompt_objects.capabilities.sandbox.inside._lazy import LazyIterator

if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")

VERBOSE = X = 64
UNICODE = U = 32
_FLAGS = {"a": native.A, "i": native.I, "m": native.M, "s": native.S, "u": 0, "x": X}
_TOKEN = r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?(?:<?[=!]|[a-z]+[:)]|P<\w+>|\(\w+\)|.)|"
_ESCAPE = native.compile(r"(?s)\\(?:g<([^>]*)>|(0[0-7]{0,2}|[0-7]{3})|(\d\d?)|(.?))")
_CONTROLS = dict(zip("abfnrtv\\", "\a\b\f\n\r\t\v\\", strict=True))
_ANCHORS = dict.fromkeys(("^", r"\A", r"\b", r"\B", "$", r"\Z"), "(?:)")
_ASSERTIONS = _ANCHORS | dict.fromkeys(("(?=", "(?!", "(?<=", "(?<!"), "(?:|")
_UNUSUAL, _WORD = native.compile(r"[^\x00-\x1b\x20-\x7f]"), native.compile(r"\w")
_compiled: dict[tuple[str, int], "Pattern"] = {}


class Pattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._plain = pattern, native.compile(pattern, flags)
        while inline := native.match(r"\(\?([aimsux]+)\)", pattern):
            pattern = pattern[inline.end() :]
            for letter in inline[1]:
                flags |= _FLAGS[letter]
        tokens = native.findall(_TOKEN + (r"#[^\n]*|." if flags & X else "."), pattern)
        self._tokens = [each for each in tokens if not (flags & X and each[0] == "#")]
        opening = [each for each in self._tokens if each == "(" or each.startswith("(?P<")]
        self.groups = len(opening)
        self.groupindex = {each[4:-1]: n for n, each in enumerate(opening, 1) if each != "("}
        self.flags = flags if flags & native.A else flags | U
        is_scoped = any(native.fullmatch(r"\(\?[a-z]*a[a-z]*:", each) for each in tokens)
        if is_scoped or (flags & native.A and flags & native.I and not pattern.isascii()):
            raise NotImplementedError("The sandbox lacks this use of re.ASCII. Write [A-Za-z0-9_].")
        self._has_end = "$" in tokens and not flags & native.M and "(?m:" not in tokens
        self._has_classes = native.search(r"\\[wWbBdDsS]", pattern) is not None
        looks_back = bool({"^", r"\A", r"\b", r"\B"} & set(tokens))
        self._context = 100 if {"(?<=", "(?<!"} & set(tokens) else int(looks_back)
        bare = "".join([_ASSERTIONS.get(each, each) for each in self._tokens])
        engine = self._plain if bare == pattern else native.compile(bare, flags)
        self._may_be_empty = engine.match("") is not None
        self._has_choices = "|" in tokens or native.search(r"[*+?}]\?", pattern) is not None
        self._text, self._listed = "", ""
        self._engines = {("", False, "", ""): self._plain}

    def _for(self, text: str, before: str = "", after: str = "") -> native.Pattern[str]:
        """The engine that gives CPython's result for this text. Mended ones are slower."""
        if self._has_classes and text is not self._text:
            self._text, self._listed = text, ""
            if _UNUSUAL.search(text) and (self.flags & native.A or _is_misread(text)):
                self._listed = "".join(sorted({*_UNUSUAL.findall(text)}))
        key = self._listed, self._has_end and text[-1:] == "\n", before, after
        if key not in self._engines:
            if len(self._engines) > 10:
                self._engines.clear()
            forms = _classes(self._listed, bool(self.flags & native.A)) if key[0] else {}
            # The engine's `$` is only the very end.
            forms["$"] = r"(?=\n?\Z)" if key[1] else "$"
            body = "".join([_spelt(each, forms) for each in self._tokens])
            self._engines[key] = native.compile(f"{before}(?:{body}){after}", self.flags & ~U)
        return self._engines[key]

    def _from(self, text: str, pos: int, here: bool, after: str = "", end: Any = None) -> Any:
        """The engine takes no position, so it gets a slice with what the pattern looks back at."""
        pos = min(max(pos, 0), len(text))
        kept = min(pos, self._context)
        skip = f"(?s:.{{{kept}}})"
        before = rf"\A{skip}" if here else f"(?<={skip})" * bool(kept)
        found = self._for(text, before, after.format(skip)).search(text[pos - kept : end])
        return _Moved(self, found, text, pos - kept, pos) if found else None

    def _at_once(
        self, text: str, act: "Callable[[native.Pattern[str]], T]", otherwise: "Callable[[], T]"
    ) -> "T":
        """With a mended `\\b` the engine gives up on a long stretch that has no match."""
        try:
            return act(self._for(text))
        except native.error:
            # Only a pattern that names no unusual character cannot tell one from its stand-in.
            names = _UNUSUAL.search(self.pattern) or native.search(r"\\[xuUN\d]|P=", self.pattern)
            if names or not self._listed or self._listed[0] < " " or self.flags & native.A:
                raise
        return otherwise()

    def _with_stand_ins(self, text: str) -> list[Any]:
        """The matches, found with each misread character replaced by one that is read rightly."""
        plain = text
        for each in filter(_is_misread, self._listed):
            plain = plain.replace(each, "é" if each.isalnum() else "§")
        return [_Moved(self, match, text, 0, 0) for match in self._for(plain).finditer(plain)]

    def search(self, string: str, pos: int = 0) -> Any:
        if pos:
            return self._from(string, pos, here=False)
        return self._at_once(
            string,
            lambda engine: engine.search(string),
            lambda: [*self._with_stand_ins(string), None][0],
        )

    def match(self, string: str, pos: int = 0) -> Any:
        return self._from(string, pos, here=True) if pos else self._for(string).match(string)

    def fullmatch(self, string: str) -> Any:
        return self._for(string).fullmatch(string)

    def _matches(self, text: str) -> list[Any]:
        """The engine drops an empty match after another match, and a longer one after an empty."""
        if self._may_be_empty and self._has_choices:
            return self._scanned(text)
        found = self._at_once(
            text, lambda engine: list(engine.finditer(text)), lambda: self._with_stand_ins(text)
        )
        if not self._may_be_empty:
            return found
        matches: list[Any] = []
        starts = {match.start() for match in found}
        for match in found:
            matches.append(match)
            if (pos := match.end()) not in starts:
                # Only an empty match can be missing, and it sees no further than a lookahead does.
                end = None if {"(?=", "(?!"} & set(self._tokens) else pos + 2
                empty = self._from(text, pos, here=True, end=end)
                if empty and empty.group():
                    empty = self._from(text, pos, here=True)
                matches += [empty] if empty else []
        return matches

    def _scanned(self, text: str) -> list[Any]:
        matches, pos = [], 0
        while pos <= len(text) and (found := self._from(text, pos, here=False)):
            start, pos = found.span()
            longer = self._from(text, pos, here=True, after=r"(?<!\A{})") if start == pos else None
            matches += [found, longer] if longer else [found]
            pos = longer.end() if longer else max(pos, start + 1)
        return matches

    def finditer(self, string: str) -> LazyIterator:
        return LazyIterator(iter(self._matches(string)))

    def findall(self, string: str) -> list[Any]:
        if self._may_be_empty:
            return self._groups(string)
        return self._at_once(
            string, lambda engine: engine.findall(string), lambda: self._groups(string)
        )

    def _groups(self, string: str) -> list[Any]:
        groups = [match.groups() or (match.group(),) for match in self._matches(string)]
        groups = [tuple([text or "" for text in each]) for each in groups]
        return [each if len(each) > 1 else each[0] for each in groups]

    def _cut(self, text: str, count: int, between: Callable[[Any], Any]) -> tuple[list[Any], int]:
        """The texts outside the matches, with what `between` gives for each match."""
        matches, parts, end = self._matches(text)[: max(count, 0) if count else None], [], 0
        for match in matches:
            parts += [text[end : match.start()], *between(match)]
            end = match.end()
        return [*parts, text[end:]], len(matches)

    def split(self, string: str, maxsplit: int = 0) -> list[Any]:
        def by_match() -> list[Any]:
            return self._cut(string, maxsplit, lambda match: match.groups())[0]

        if self._may_be_empty:
            return by_match()
        return self._at_once(string, lambda engine: engine.split(string, maxsplit), by_match)

    def sub(self, repl: Any, string: str, count: int = 0) -> str:
        def by_match() -> str:
            return self.subn(repl, string, count)[0]

        if not isinstance(repl, str) or (self._may_be_empty and (repl or self._has_choices)):
            return by_match()
        spelt = repl
        if "\\" in repl:
            parts, match = _template(repl), self.search(string)
            if match is None:
                return string
            _expand(parts, match)
            spelt = "".join([text if n is None else rf"\g<{n}>" for text, n in parts])
        return self._at_once(string, lambda engine: engine.sub(spelt, string, count), by_match)

    def subn(self, repl: Any, string: str, count: int = 0) -> tuple[str, int]:
        parts = _template(repl) if isinstance(repl, str) else None
        texts, number = self._cut(
            string, count, lambda match: [_expand(parts, match) if parts else repl(match) or ""]
        )
        return "".join(texts), number


class _Moved:
    """A match in a slice, with its places in the whole. To keep each slice would fill memory."""

    def __init__(
        self, re: Pattern, found: native.Match[str], string: str, offset: int, pos: int
    ) -> None:
        self.re, self.string = re, string
        self._spans = {0: (max(found.start() + offset, pos), found.end() + offset)}
        for group in range(1, re.groups + 1):
            start, end = found.span(group)
            self._spans[group] = (start + offset, end + offset) if start >= 0 else (-1, -1)

    def span(self, group: Any = 0) -> tuple[int, int]:
        if (number := self.re.groupindex.get(group, group)) not in self._spans:
            raise IndexError("no such group")
        return self._spans[number]

    def start(self, group: int | str = 0) -> int:
        return self.span(group)[0]

    def end(self, group: int | str = 0) -> int:
        return self.span(group)[1]

    def __getitem__(self, group: int | str, default: Any = None) -> Any:
        start, end = self.span(group)
        return self.string[start:end] if start >= 0 else default

    def group(self, group: int | str = 0, *others: int | str) -> Any:
        return tuple([self[each] for each in (group, *others)]) if others else self[group]

    def groups(self, default: Any = None) -> tuple[Any, ...]:
        return tuple([self.__getitem__(n, default) for n in self._spans if n])

    def groupdict(self, default: Any = None) -> dict[str, Any]:
        return {name: self.__getitem__(name, default) for name in self.re.groupindex}


def _is_misread(text: str) -> bool:
    """The engine counts accents as letters, but not `²`, and `\\x1f` as no space."""
    return any(c < " " or c.isalnum() != bool(_WORD.match(c)) for c in set(_UNUSUAL.findall(text)))


def _classes(unusual: str, is_ascii: bool) -> dict[str, str]:
    """What `\\w` and the like stand for, among ASCII and the other characters of one text."""
    forms, known = {}, "" if is_ascii else unusual
    for letter, inside, outside, members in (
        ("w", "0-9A-Z_a-z", r"\x00-/:-@\[-\^`{-\x7f", [c for c in known if c.isalnum()]),
        ("d", "0-9", r"\x00-/:-\x7f", [c for c in known if c.isdecimal()]),
        ("s", r"\t-\r\x20", r"\x00-\x08\x0e-\x1b!-\x7f", [c for c in known if c.isspace()]),
    ):
        others = set(unusual) - set(members)
        forms[f"\\{letter}"] = f"[{inside}{''.join(members)}]"
        forms[f"\\{letter.upper()}"] = f"[{outside}{''.join(others)}]"
    word = forms[r"\w"]
    forms[r"\b"] = f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"
    forms[r"\B"] = f"(?:(?<={word})(?={word})|(?<!{word})(?!{word}))"
    return forms


def _spelt(token: str, forms: dict[str, str]) -> str:
    if token[0] != "[":
        return forms.get(token, token)
    parts = native.findall(r"(?s)\\.|.", token)
    return "".join([forms[p][1:-1] if p in forms and p[-1] in "wWdDsS" else p for p in parts])


def _template(repl: str) -> list[tuple[str, int | str | None]]:
    """Pairs of a text, in which a backslash is doubled, and None; or of "" and a group."""
    parts: list[tuple[str, int | str | None]] = []
    end = 0
    for escape in _ESCAPE.finditer(repl):
        name, octal, number, other = escape.groups()
        parts.append((repl[end : escape.start()], None))
        end = escape.end()
        if group := name or number:
            parts.append(("", int(group) if group.isdigit() else group))
        elif octal or other in _CONTROLS:
            text = chr(int(octal, 8)) if octal else _CONTROLS[other]
            parts.append((text.replace("\\", "\\\\"), None))
        elif not other or (other.isascii() and other.isalpha()):
            raise native.error(f"bad escape \\{other}")
        else:
            parts.append(("\\\\" + other, None))
    return [*parts, (repl[end:], None)]


def _expand(parts: list[tuple[str, int | str | None]], match: Any) -> str:
    try:
        return "".join(
            [
                text.replace("\\\\", "\\") if group is None else match.group(group) or ""
                for text, group in parts
            ]
        )
    except IndexError:
        raise native.error("invalid group reference") from None


def compile(pattern: str | Pattern, flags: int = 0) -> Pattern:
    if isinstance(pattern, Pattern):
        return pattern
    if (pattern, flags) not in _compiled:
        if len(_compiled) >= 100:
            _compiled.clear()
        _compiled[pattern, flags] = Pattern(pattern, flags)
    return _compiled[pattern, flags]


def _shortcut(method: Callable[[Pattern, str], Any]) -> Callable[..., Any]:
    return lambda pattern, string, flags=0: method(compile(pattern, flags), string)


search, match, fullmatch = map(_shortcut, (Pattern.search, Pattern.match, Pattern.fullmatch))
finditer, findall = map(_shortcut, (Pattern.finditer, Pattern.findall))


def split(pattern: str, string: str, maxsplit: int = 0, flags: int = 0) -> list[Any]:
    return compile(pattern, flags).split(string, maxsplit)


def sub(pattern: str, repl: Any, string: str, count: int = 0, flags: int = 0) -> str:
    return compile(pattern, flags).sub(repl, string, count)


def subn(pattern: str, repl: Any, string: str, count: int = 0, flags: int = 0) -> tuple[str, int]:
    return compile(pattern, flags).subn(repl, string, count)
