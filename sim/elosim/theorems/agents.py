"""Agents that break one assumption of a theorem, and are of no other use."""

from dataclasses import dataclass

import numpy as np

from elosim.agents.protocol import attempts
from elosim.agents.sticky import Sticky
from elosim.arrays import Floats


@dataclass(frozen=True)
class Correlated:
    """Literal normal draws, one a token, with this correlation between any two of a session."""

    correlation: float

    def run(self, budgets: Floats, rng: np.random.Generator) -> Floats:
        own = rng.standard_normal((len(budgets), int(budgets.max())))
        shared = rng.standard_normal((len(budgets), 1))
        draws = np.sqrt(self.correlation) * shared + np.sqrt(1 - self.correlation) * own
        best = np.maximum.accumulate(draws, axis=1)
        return np.take_along_axis(best, budgets.astype(np.int64) - 1, axis=1)


def judged(sessions: int, draws: int, noise: float, rng: np.random.Generator) -> Floats:
    """[session] The true score of the normal draw that looks best through this much noise.

    The pick can get worse with more draws, so it is a final score and not a trajectory.
    """
    scores = rng.standard_normal((sessions, draws))
    picks = rng.normal(scores, noise).argmax(axis=1)
    return np.asarray(scores[np.arange(sessions), picks])


class FewBasins(Sticky):
    """Equally likely basins, with means `tau` apart."""

    count: int

    def start(self, sessions: int, rng: np.random.Generator) -> Floats:
        means = self.tau * rng.integers(self.count, size=sessions)
        return np.column_stack([means, np.full(sessions, self.sigma)])


class ExponentialBasins(Sticky):
    """Each attempt is the basin's mean plus exponential noise."""

    def work(
        self, states: Floats, edges: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        count = np.diff(attempts(edges, self.cost))
        best = -np.log(-np.expm1(-rng.standard_exponential(count.shape) / count))
        return states[:, :1] + states[:, 1:] * best, states
