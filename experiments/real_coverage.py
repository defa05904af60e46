"""How often the default's 95% interval for a gain holds the gain measured on real pools.

python experiments/real_coverage.py DATA POOLS

The measured gain comes from the sessions outside the pilot. It has noise of its own, so the shares
understate the coverage of the true gain.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from elosim.analysis.estimators import calibrated_reading
from elosim.decisions.advice import Spending
from elosim.field.sources import read_source

SEED, PILOTS, GAMES = 31, 400, 2_000
PILOT, FEWEST = 5, 40  # sessions in the pilot, and in a pool that is large enough to tell


def measured(shares, sessions, rng):
    """The chance that this many sessions beat one long one, from [session, split] best scores."""
    dealt = rng.random((GAMES, len(shares))).argsort(axis=1)
    split, one = (
        shares[dealt[:, 1 : sessions + 1], sessions - 1].max(axis=1),
        shares[dealt[:, 0], 0],
    )
    return np.mean((split > one) + (split == one) / 2)


def rows(file, rng):
    source = read_source(file)
    cases = [case for cut in (1, 4, 16) for case in source.cases(cut) if case.size >= FEWEST]
    for case in rng.choice(cases, PILOTS) if cases else []:
        order = rng.permutation(case.size)
        _, advice = calibrated_reading(case.pilot(order[:PILOT]), Spending(case.budget, 8))
        if advice is None or len(advice.worth.sessions) < 4:
            continue
        row = {"source": file.name.partition(".")[0], "pool": case.number}
        for name, sessions in (("four sessions", 4), ("the advised split", advice.sessions)):
            if sessions > 1:
                gains = np.array([advice.worth.low, advice.worth.high])[:, sessions - 1]
                low, high = 1 / (1 + 10 ** (-gains / 400))
                chance = measured(case.shares[order[PILOT:]], sessions, rng)
                row[name] = float(low - 1 / GAMES <= chance <= high + 1 / GAMES)
        yield row


def main(data, pools):
    rng = np.random.default_rng(SEED)
    files = sorted([*(data / "pools").glob("*.csv*"), *pools.glob("*.csv*")])
    found = pd.DataFrame(row for file in files for row in rows(file, rng))
    by_source = 100 * found.drop(columns="pool").groupby("source").mean()
    print(by_source.round(1), by_source.agg(["mean", "sem", "min"]).round(1), sep="\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
