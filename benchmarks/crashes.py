"""Crashes at every point, and `kill -9` at random moments. It exits with 1 on any violation.

The scenarios and the invariants are those of the tests' crash simulation, with its scripted model.
"""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.crash_simulation.scenario import Outcome, simulate


def until(wanted, seeds, workers, *, kills):
    """Play whole scenarios until enough crashes have interrupted work, or one finds a violation."""
    total, playing = Outcome(), set()
    with ProcessPoolExecutor(workers) as pool:
        while True:
            needs_more = total.crashes.total() < wanted and not total.violations
            while needs_more and len(playing) < workers:
                playing.add(pool.submit(simulate, next(seeds), kills=kills))
            if not playing:
                return total
            done, playing = wait(playing, return_when=FIRST_COMPLETED)
            for each in done:
                total.add(each.result())
                total.work["scenarios"] += 1


def report(title, outcome, seconds):
    groups = Counter()
    for point, crashes in outcome.crashes.items():
        groups[point.partition(":")[0]] += crashes
    print(f"{title}: {outcome.crashes.total()} in {seconds:.0f} s")
    for point, crashes in sorted(outcome.crashes.items()):
        print(f"{crashes:7}  {point}")
    for name, counts in (("By group", groups), ("Checked", outcome.work)):
        print(f"{name}:", ", ".join(f"{key} {value}" for key, value in sorted(counts.items())))
    print(f"Violations: {len(outcome.violations)}", *outcome.violations, "", sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crashes", type=int, default=10_000, help="simulated crashes, at least")
    parser.add_argument("--kills", type=int, default=500, help="kills from outside, at least")
    parser.add_argument("--seed", type=int, default=1, help="of the first scenario")
    parser.add_argument("--workers", type=int, default=2, help="scenarios at once")
    options, violations = parser.parse_args(), []
    for title, wanted, kills in (
        ("Simulated crashes", options.crashes, False),
        ("Kills, by the last point passed", options.kills, True),
    ):
        started = time.monotonic()
        outcome = until(wanted, count(options.seed), options.workers, kills=kills)
        report(title, outcome, time.monotonic() - started)
        violations += outcome.violations
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
