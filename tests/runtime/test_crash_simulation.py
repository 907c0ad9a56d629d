"""Trees with self-edits, approvals, timers and schedules, in two processes that crash often."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.sqlite
SLOW = [pytest.mark.slow, pytest.mark.timeout(1800)]


def simulate(*arguments):
    """In a process of its own, because it forks and pytest has threads."""
    command = [sys.executable, "-m", "support.crash_simulation", *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    outcome = json.loads(done.stdout)
    assert outcome["violations"] == []
    assert set(outcome["work"]) >= {"sent", "answered", "effect", "ticks", "reminders", "commits"}
    return outcome["crashes"]


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param((1, 2, 3), marks=pytest.mark.sweep, id="few"),
        pytest.param(range(4, 30), marks=SLOW, id="many"),
    ],
)
def test_the_invariants_hold_wherever_a_process_crashes(seeds):
    missing = {"journal", "effect", "git", "file", "checkpoint"}
    # Where a process crashes also depends on timing, so a few seeds may miss a kind of place.
    for tried in (seeds, (31, 32, 33), (34, 35, 36)):
        missing -= {point.partition(":")[0] for point in simulate(*tried)}
        if not missing:
            break
    assert not missing


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_invariants_hold_when_processes_are_killed_at_random_moments():
    assert simulate("--kills", *range(1, 6))
