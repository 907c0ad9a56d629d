"""Escaping and unescaping."""

from _host import call


def escape(s, quote=True):
    pairs = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#x27;"}
    for character in "&<>\"'" if quote else "&<>":
        s = s.replace(character, pairs[character])
    return s


def unescape(s):
    return call("unescape", s) if "&" in s else s
