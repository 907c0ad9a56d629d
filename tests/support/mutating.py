"""Seeded damage to good inputs."""

import pytest

# A quick round in every run of the tests, and many more among the slow ones.
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 21))]
ODD_VALUES = [
    *(None, True, False, 0, -1, 1.5, 2**63, 10**400, 1e308, float("inf"), float("nan")),
    *("", " ", "x", "\0", "\ud800", "../x", "é" * 3000, "0" * 64, [], [None], {}, {"": {}}),
]


def spliced(rng, text, pieces):
    """With a few stretches inserted, replaced, cut or repeated. For text and for bytes."""
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 3, 20])
        new = rng.choice([rng.choice(pieces)] * 3 + [text[:0], text[start:end] * 2])
        text = text[:start] + new + text[end:]
    return text


def altered(rng, value, choices=ODD_VALUES):
    """A JSON value with one of its parts replaced or left out."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(choices)
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del copy[key]
    else:
        copy[key] = altered(rng, value[key], choices)
    return copy
