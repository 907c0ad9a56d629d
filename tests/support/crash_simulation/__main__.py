"""Plays the given seeds, and prints what came of them as JSON."""

import argparse
import json

from .scenario import Outcome, simulate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("seeds", type=int, nargs="+")
parser.add_argument("--kills", action="store_true", help="kill from outside, at random moments")
options, total = parser.parse_args(), Outcome()
for seed in options.seeds:
    total.add(simulate(seed, kills=options.kills))
print(json.dumps(vars(total), indent=1, sort_keys=True))
