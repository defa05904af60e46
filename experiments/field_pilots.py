"""Whether real pilots look like simulated ones, by summaries of their ranks.

These summaries share no code with those that the default method reads.
"""

from dataclasses import dataclass

import numpy as np

from elosim.agents.catalogue import Recipe

SESSIONS = 5
SHARES = 1.5 ** np.arange(-7.0, 1)  # of the budget, at which pilots are read
BUDGET = 1e8
REFERENCE, FRESH, REAL = 20_000, 4_000, 1_000  # pilots


def summaries(pilots):
    """[pilot, kind, step] Shares from 0 to 1, from best scores [pilot, session, checkpoint]."""
    others = ~np.eye(SESSIONS, dtype=bool)

    def order(left, right):
        """[pilot, pair of different sessions, step] 1, 0 or -1."""
        left, right = left[:, :, None], right[:, None]
        return ((left > right).astype(np.float32) - (left < right))[:, others]

    early, later, end = pilots[..., :-1], pilots[..., 1:], pilots[..., -1:]
    best = early.max(axis=1, keepdims=True)
    kinds = [
        (1 + order(early, end)) / 2,  # a checkpoint's games against the last
        (1 + order(early, later)) / 2,  # and against the next
        later > early,  # sessions that improve
        (1 + order(early, early) * order(end, end)) / 2,  # pairs that keep their order to the end
        (best > end) + (best == end) / 2,  # the best short session against the long ones
        order(later, later) == 0,  # ties
    ]
    return np.stack([kind.mean(axis=1) for kind in kinds], axis=1).astype(np.float32)


def simulated_pilots(agents, count, rng):
    """The agents take turns. Each turn of the population is a new agent."""
    built = [Recipe.of(own.pop("agent"), own).build() for own in map(dict, agents)]
    budgets = np.tile(BUDGET * SHARES, (SESSIONS, 1))
    scores = np.array([built[turn % len(built)].run(budgets, rng) for turn in range(count)])
    return np.maximum.accumulate(scores, axis=2)


def real_pilots(source, rng):
    """From every case that passes the field test's rules, however small its pool."""
    cases = [case for cut in (1, 4, 16) for case in source.every_case(cut)]
    cases = [case for case in cases if case.size >= SESSIONS and not case.flaw]
    chosen = np.resize(rng.permutation(len(cases)), REAL)
    values = {i: cases[i].at(cases[i].budget * SHARES) for i in set(chosen)}
    pilots = np.array([rng.choice(values[i], SESSIONS, replace=False) for i in chosen])
    return pilots, np.array([cases[i].number for i in chosen])


@dataclass
class Reference:
    """Simulated pilots, and the distance from them within which 99% of fresh ones lie."""

    pilots: np.ndarray
    points: np.ndarray
    limit: float = np.nan

    @classmethod
    def of(cls, agents, rng):
        pilots = simulated_pilots(agents, REFERENCE, rng)
        reference = cls(pilots, summaries(pilots).reshape(REFERENCE, -1))
        fresh = reference.nearest(simulated_pilots(agents, FRESH, rng))[1]
        reference.limit = float(np.quantile(fresh, 0.99))
        return reference

    def nearest(self, pilots):
        """[pilot] The index of the nearest simulated pilot, and the distance to it."""
        points, norms = summaries(pilots).reshape(len(pilots), -1), (self.points**2).sum(axis=1)
        parts = np.array_split(points, len(points) // 500 + 1)
        index = np.concatenate([(norms - 2 * own @ self.points.T).argmin(axis=1) for own in parts])
        return index, np.linalg.norm(points - self.points[index], axis=1)
