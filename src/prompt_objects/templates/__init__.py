"""Environments to start from. Each is a folder beside this file, copied as it is.

What several share is a folder of its own, which each names in its `extends.txt`.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
TEMPLATES = {
    "arc-agi-1": "A team that solves ARC-AGI-1 grid puzzles by writing and testing programs",
    "arc-agi-3": "A player, an analyst and a strategist that learn ARC-AGI-3 games by playing them",
    "assistant": "A personal assistant that remembers, reminds and sends digests",
    "basic": "One object that starts with only a memory, and adds tools as it needs them",
    "chiptune": "An 8-bit band for Sonic Pi: a conductor with lead, harmony, bass and noise",
    "demo": "A greeter, a reader and a coordinator that delegates to both",
    "developer": "A coding team that searches, edits, runs tests and reviews",
    "empty": "One assistant that builds a team of objects from your description",
    "inbox": "A clerk that summarises each new file in a watched folder",
    "minimal": "One assistant that reads your files and can create other objects",
    "music": "A conductor who creates a Sonic Pi band for any style",
    "music-beginner": "A Sonic Pi band that plays quiet background music for a talk",
    "music-pro": "A Sonic Pi ensemble with chords, samples, transforms and its own patches",
    "triage": "A team that sorts new GitHub issues, with a daily digest and a dashboard",
    "writer": "A writing team that drafts, edits and checks facts",
}
