"""Escaping and unescaping."""

from typing import Any

from prompt_objects.capabilities.sandbox.hosted import call


def escape(s: str, quote: bool = True) -> str:
    pairs = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#x27;"}
    for character in "&<>\"'" if quote else "&<>":
        s = s.replace(character, pairs[character])
    return s


def unescape(s: str) -> Any:
    return call("unescape", s) if "&" in s else s
