"""The manifest's `allow` rules, and the reading of a command line into the parts that they match.

Only a small part of the shell's language is read, and any other line asks. A whole grammar would
have to agree with bash everywhere: tree-sitter-bash, for one, reads some pairs of lines as one
command, and reports no error.
"""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import dropwhile

# What lets one command line run another command, expand to unseen text, or write a file.
_SHELL_SYNTAX = re.compile(r"[;&|<>`$()]")
# In a locale such as GBK, the last byte of a character and a backslash can be one character.
_ESCAPE = r"(?<![^\x00-\x7f])\\."
_QUOTED = rf"""'[^']*'|"(?>(?:[^"`$\\]|{_ESCAPE}|\$(?="))*)\""""
_WORD = rf"""(?!\#)(?>(?:[^\s;&|<>`$()'"\\]|{_ESCAPE}|{_QUOTED})+)"""
_BLANK = r"(?>[ \t](?:[ \t]|\\\n)*)"
_DISCARD = r"(?:[12]?>&[12]|(?:[12&]?>>?|<)[ \t]*/dev/null)"
_LINE_END = r"(?>[ \t]*(?:(?<![^\s;&|])\#.*)?)(?:\n|\Z)"
_EMPTY_LINES = re.compile(rf"(?>(?:{_LINE_END})*)")
# One command and what follows it. The 2 of `2>&1` is no word.
_PART = re.compile(
    rf"""{_BLANK}? (?P<words>(?>{_WORD} (?:{_BLANK} (?!{_DISCARD}) {_WORD})*))
    (?:{_BLANK} {_DISCARD})* {_BLANK}? (?:(?P<joint>&&|\|\||\|) | ; | {_LINE_END})""",
    re.VERBOSE,
)
_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z0-9_]*=")
_PROGRAM = re.compile(r"[\w./~+-]+")
_KEYWORDS = re.compile(
    r"if|then|else|elif|fi|case|esac|for|select|while|until|do|done|in|function|time|coproc"
    r"|[{}!]|\[\[|\]\]"
)
# These run their arguments, even quoted ones, or change what a later part means.
_BUILT_INS = re.compile(
    r"\.|alias|bind|builtin|command|compgen|complete|declare|enable|eval|exec|export|fc|getopts"
    r"|hash|history|jobs|let|local|mapfile|printf|read|readarray|readonly|set|shopt|source|test"
    r"|trap|typeset|unset|wait"
)


def rules_allow(rules: Sequence[str], name: str, command: object) -> bool:
    """Whether the rules name a capability, or every part of the command that it is given."""
    if name in rules:
        return True
    patterns = [each[len(name) + 1 : -1].strip() for each in rules if each.startswith(f"{name}(")]
    if not (patterns and isinstance(command, str)):
        return False
    line = command.strip(" \t\n")
    is_plain = line.isprintable() and not _SHELL_SYNTAX.search(line)
    if is_plain and any(_matches(each, line) for each in patterns):
        return True
    parts = _parts(command)
    return bool(parts) and all(_is_part_allowed(patterns, words) for words in parts)


def _parts(command: str) -> list[list[str]]:
    """The words of each command, with their quotes. None at all, unless the whole is understood."""
    if not re.sub(r"[\t\n]", "", command).isprintable():
        return []
    parts, at, needs_more = [], 0, True
    while (at := _after_empty_lines(command, at)) < len(command):
        if not (part := _PART.match(command, at)):
            return []
        parts.append(re.findall(_WORD, part["words"]))
        at, needs_more = part.end(), bool(part["joint"])
    return [] if needs_more else parts


def _after_empty_lines(command: str, at: int) -> int:
    skipped = _EMPTY_LINES.match(command, at)
    return skipped.end() if skipped else at


def _is_part_allowed(patterns: Sequence[str], words: list[str]) -> bool:
    text, program = " ".join(words), next(dropwhile(_ASSIGNMENT.match, words), "")
    if _KEYWORDS.fullmatch(program):
        return False
    if _BUILT_INS.fullmatch(program) or not _PROGRAM.fullmatch(program):
        return text in patterns
    return any(_matches(each, text) for each in patterns)


def _matches(pattern: str, text: str) -> bool:
    # `pytest=1 rm x` sets a variable and runs rm, which `pytest*` never meant.
    if "=" in text.partition(" ")[0] and "=" not in pattern.partition(" ")[0]:
        return False
    stars_only = re.sub(r"[\[?]", r"[\g<0>]", pattern)
    return fnmatchcase(text, stars_only) or text == pattern.removesuffix(" *")
