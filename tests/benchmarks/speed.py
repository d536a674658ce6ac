"""Times the public functions and commands beside their peers, in one run, with peak memory.

Usage: python tests/benchmarks/speed.py [PATTERN...]

A pattern picks cases by name, such as "small *", "article *" or "study *". Kernels are compiled
and libraries imported before the clock starts, except for commands, which are timed whole.
"""

import fnmatch
import sys
import warnings

from cases import CASES
from common import measure, warm_up


def best(work):
    """The quicker of up to three calls; slow work runs once."""
    trials = [measure(work)]
    while len(trials) < 3 and sum(seconds for seconds, _ in trials) < 2:
        trials.append(measure(work))
    return min(seconds for seconds, _ in trials), max(memory for _, memory in trials)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    warm_up()
    print("| Case | Ours (s) | MB | Peer | Peer (s) | MB | Ratio |\n|---|--:|--:|---|--:|--:|--:|")
    for name, prepare in CASES.items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in sys.argv[1:] or ["*"]):
            ours, peers = prepare()
            seconds, memory = best(ours)
            start = f"| {name} | {seconds:.3g} | {memory:.0f} |"
            for peer, work in peers.items():
                theirs, their_memory = best(work)
                rest = f"{peer} | {theirs:.3g} | {their_memory:.0f} | {theirs / seconds:.2f}"
                print(f"{start} {rest} |", flush=True)
            if not peers:
                print(f"{start} | | | |", flush=True)
