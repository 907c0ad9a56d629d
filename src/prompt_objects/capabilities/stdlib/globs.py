"""Choosing files by a glob, in the syntax of .gitignore and with `{a,b}` for choices."""

import re

from prompt_objects.capabilities.stdlib.bounds import Deadline, check_size
from prompt_objects.core.errors import InvalidInput, TooLarge

_MOST_CHOICES = 256
_INNERMOST_BRACES = re.compile(r"(.*?)\{([^{}]*)\}(.*)")


class Glob:
    """One line of a .gitignore. A folder is matched with a / after its path."""

    def __init__(self, line: str) -> None:
        import regex
        from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

        expression, selects = GitIgnoreBasicPattern.pattern_to_regex(line)
        self.is_exception = selects is False
        self._expression = regex.compile(expression or "(?!)", regex.DOTALL)

    def matches(self, path: str, deadline: Deadline) -> bool:
        return bool(self._expression.search(path, timeout=deadline.left(), concurrent=True))


class Selection:
    """A model's glob. With a `!` before it, it selects the files that do not match."""

    def __init__(self, glob: str) -> None:
        check_size(glob, "glob", 500)
        self._is_inverse = glob.startswith("!")
        lines = _choices(glob.removeprefix("!") or "*")
        # In a .gitignore, `#` would start a comment.
        lines = [re.sub(r"^\./", "/", re.sub("^#", r"\\#", each)) for each in lines]
        try:
            self._globs = [Glob(each) for each in lines]
        except ValueError:
            raise InvalidInput(f"{glob!r} is not a glob. Write one like src/**/*.py.") from None

    def selects(self, names: set[str], deadline: Deadline) -> bool:
        """`names` are the paths that one file goes by."""
        matches = (each.matches(name, deadline) for each in self._globs for name in names)
        return any(matches) != self._is_inverse


def _choices(glob: str) -> list[str]:
    if not (braces := _INNERMOST_BRACES.fullmatch(glob)):
        return [glob]
    found: list[str] = []
    for choice in braces[2].split(","):
        found += _choices(f"{braces[1]}{choice}{braces[3]}")
        if len(found) > _MOST_CHOICES:
            raise TooLarge(f"The glob has over {_MOST_CHOICES} choices. Use fewer braces.")
    return found
