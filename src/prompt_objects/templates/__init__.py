"""Environments to start from. Each is a folder beside this file, copied as it is.

What several share is a folder of its own, which each names in its `extends.txt`.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from prompt_objects.core.errors import NotFound, suggest

if TYPE_CHECKING:
    from prompt_objects.environment.home import Home
    from prompt_objects.environment.location import Location

TEMPLATES = {
    "arc-agi-1": "A team that solves ARC-AGI-1 grid puzzles by writing and testing programs",
    "arc-agi-3": "A player, an analyst and a strategist that learn ARC-AGI-3 games by playing them",
    "basic": "One object with no capabilities, which gains them as it needs them",
    "chiptune": "An 8-bit band for Sonic Pi: a conductor with lead, harmony, bass and noise",
    "demo": "A greeter, a reader and a coordinator that delegates to both",
    "developer": "A coding team that searches, edits, runs tests and reviews",
    "empty": "One assistant that sets up the objects that you describe",
    "inbox": "A watched folder that hands each new file to a clerk",
    "minimal": "One assistant that reads files and creates specialists",
    "music": "A conductor who creates a Sonic Pi band for any style",
    "music-beginner": "A quiet Sonic Pi backing band to talk over",
    "music-pro": "A Sonic Pi ensemble with chords, samples, transforms and its own patches",
    "triage": "A webhook that sorts new issues, with a daily digest and a live dashboard",
    "writer": "A writing desk with an editor and a researcher",
}


def template_path(name: str) -> Path:
    if name.lower() not in TEMPLATES:
        raise NotFound(f"There is no template {name!r}. {suggest(name, TEMPLATES)}")
    return Path(__file__).parent / name.lower()


def default_environment(home: "Home") -> "Location":
    """The default environment, made on first use from `demo` and the assistant of `minimal`."""
    from prompt_objects.environment.copies import create

    layers = [Path(__file__).parent / name for name in ("demo", "minimal", "default")]
    return create.default_environment(home, layers)
