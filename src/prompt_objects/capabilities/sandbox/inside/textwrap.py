"""Wrapping and indenting."""

from _host import call


def wrap(text, width=70, **options):
    return call("wrap", text, width, options)


def fill(text, width=70, **options):
    return "\n".join(wrap(text, width, **options))


def shorten(text, width, **options):
    return fill(" ".join(text.split()), width, max_lines=1, **options)


def dedent(text):
    return call("dedent", text)


def indent(text, prefix, predicate=lambda line: line.strip()):
    return "".join([prefix + line if predicate(line) else line for line in text.splitlines(True)])
