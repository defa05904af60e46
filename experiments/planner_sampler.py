"""What each setting of the planner's sampler is worth, on agents drawn from the population.

python experiments/planner_sampler.py [PILOTS [SEED]]

A drawn agent is judged by the chance that each of a few splits beats one session, in points.
"""

import sys
import time
from unittest.mock import patch

import numpy as np
import pandas as pd

from elosim.agents import truth
from elosim.agents.design import Design
from elosim.agents.population import Population
from elosim.inference import draws

SESSIONS, BUDGET, JUDGED = 128, 1e8, 24
SPLITS = np.array([1, 2, 4, 8, 16, 32])
CHANGES = {
    "As shipped": {"KEPT": draws.KEPT},
    "No small parts first": {"PARTS": ()},
    "No particle gives way": {"KEPT": 1},
    "All numbers move at once": {"MOVED": 1},
    "No stop at a stall": {"STALLED": 0},
    "No summaries rung by rung": {"PACE": []},
    "No correlations": {"SHRUNK": 1},
    "No extra weight on worth": {"WORTH": 0},
}


def chances(agent, sample):
    return 100 * truth.Contest.of(agent, BUDGET / SPLITS, SPLITS, sample=sample).chances[1:, 0]


def rows(seed):
    rng = np.random.default_rng(seed)
    (agent,) = Population().draw(1, rng)
    panel, true = Design(sessions=SESSIONS).draw(agent, rng), chances(agent, truth.BRUTE_SESSIONS)
    for name, change in CHANGES.items():
        start = time.process_time()
        with patch.multiple(draws, **change):
            fitted = draws.draws(panel, BUDGET, BUDGET / 40, np.random.default_rng([*seed, 1]))
        seconds = time.process_time() - start
        found = np.array([chances(own, truth.DRAWN_SESSIONS) for own in fitted.systems[:JUDGED]])
        # The continuous ranked probability score: low only if they are both near and honest.
        score = np.abs(found - true).mean() - np.abs(found - found[:, None]).mean() / 2
        yield {"pilot": seed[1], "change": name, "score": score, "seconds": seconds}


def main(pilots=12, seed=5):
    found = pd.DataFrame(row for pilot in range(pilots) for row in rows((seed, pilot)))
    scores = found.pivot(index="pilot", columns="change", values="score")[list(CHANGES)]
    added = scores.sub(scores["As shipped"], axis=0)
    table = {"score": scores.mean(), "error": scores.sem(), "added": added.mean()}
    table |= {"its error": added.sem(), "seconds": found.groupby("change").seconds.mean()}
    print(pd.DataFrame(table).loc[list(CHANGES)].round(2).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
