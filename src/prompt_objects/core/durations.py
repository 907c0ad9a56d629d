"""Lengths of time as people write them."""

import re

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = re.compile(
    r"(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?)?\s*"
)


def parse_duration(value: object) -> float:
    """Seconds, from a number or from text such as `30s`, `5 minutes` or `1h30m`."""
    text, seconds = str(value).strip().lower(), 0.0
    while text and (match := _AMOUNT.match(text)):
        seconds += float(match[1]) * _SECONDS[(match[2] or "")[:1]]
        text = text[match.end() :]
    if text or seconds <= 0:
        raise ValueError(f"{value!r} is not a length of time; write seconds, or 30s, 5m, 2h, 1d")
    return seconds


def format_duration(seconds: float) -> str:
    for unit in "dhm":
        if seconds >= _SECONDS[unit] and seconds % _SECONDS[unit] == 0:
            return f"{seconds / _SECONDS[unit]:g}{unit}"
    return f"{seconds:g}s"
