"""python -m tests.recovery.campaign --runs 1200 [--whole]"""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.recovery.campaign.runs import play


def main():
    parser = argparse.ArgumentParser(description="Kills sweeps at each step of a recovery, and checks the promises.")
    parser.add_argument("--runs", type=int, default=1200)
    parser.add_argument("--seed", type=int, default=0, help="of the first run")
    parser.add_argument("--whole", action="store_true", help="run the readers, model and rules too; far slower")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    outcomes = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for outcome in pool.map(partial(play, whole=options.whole), range(options.seed, options.seed + options.runs)):
            outcomes.append(outcome)
            if not outcome.sound:
                print(f"seed {outcome.seed}, {outcome.kind}: {outcome.end} ({'; '.join(outcome.story)})", flush=True)
            if len(outcomes) % 100 == 0:
                print(f"{len(outcomes)} runs", file=sys.stderr, flush=True)
    kills = Counter(kill for outcome in outcomes for kill in outcome.kills)
    print(f"{len(outcomes)} runs, {sum(bool(o.kills) for o in outcomes)} of them with a kill")
    print(f"{sum(len(o.story) for o in outcomes)} sweeps, {kills.total()} of them killed")
    for step in dict.fromkeys(step for _, step in kills):
        print(f"  {step:<16} {kills['before', step]:>4} before, {kills['after', step]:>4} after")
    for (kind, end), count in sorted(Counter((outcome.kind, outcome.end) for outcome in outcomes).items()):
        print(f"{kind}: {count} {end}")
    # A sweep that never sent anything would report every loss, and so keep both promises.
    works = 2 * sum(outcome.end == "delivered once" for outcome in outcomes) >= len(outcomes)
    if not works:
        print("under half of the runs ended in a delivery")
    return 0 if works and all(outcome.sound for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
