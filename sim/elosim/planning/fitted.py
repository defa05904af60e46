"""The kind of agent that is fitted to a pilot.

A session's best score is the sum of three things: the best of its lucky draws, which alone would
make a Bradley-Terry family; its basin, drawn once; and a warm-up gain that every session gets.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel, log_ndtr, ndtr, roots_hermitenorm

from elosim.arrays import Floats
from elosim.rating.solver import ELO_PER_LOGIT

LATTICE = 400
_NODES, _WEIGHTS = roots_hermitenorm(24)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()


@dataclass(frozen=True, eq=False)
class Fitted:
    knots: Floats  # [knot] log budgets, between which `luck` and `warmth` are straight
    luck: Floats  # [knot] where the Gumbel of the best draw so far is located
    warmth: Floats  # [knot]
    spread: float  # standard deviation of the basins
    taper: float  # each unit of luck is worth exp(taper) times the one before
    ties: Floats  # [tie, 2] rising ranges of scores, each logged as one value

    def run(self, budgets: Floats, rng: np.random.Generator) -> Floats:
        luck, warmth = self._at(budgets)
        scores = best_scores(luck, warmth, self.spread, self.taper, rng)
        edges = np.append(-np.inf, self.ties)
        after = np.searchsorted(edges, scores, side="right") - 1
        return np.where(after % 2 == 1, edges[after], scores)

    def elo(self, budgets: Floats) -> Floats | None:
        if self.spread or self.warmth.any() or len(self.ties):
            return None
        return ELO_PER_LOGIT * self._at(budgets)[0]

    def score_cdfs(self, budgets: Floats) -> Floats:
        points = self.lattice(budgets)
        untied = points[np.searchsorted(self.ties.ravel(), points) % 2 == 0]
        return self.cdfs(budgets, np.union1d(untied, self.ties[np.isfinite(self.ties)]))

    def lattice(self, budgets: Floats) -> Floats:
        """Rising scores that span every budget's, and are dense wherever one of them is."""
        luck, warmth = (part[:, None] for part in self._at(budgets))
        normal = np.linspace(-3.5, 4.5, LATTICE)
        points = _worth(luck + _gumbel(normal), self.taper) + warmth + self.spread * normal
        return np.sort(points, axis=None)[:: len(budgets)]

    def cdfs(self, budgets: Floats, points: Floats) -> Floats:
        """[budget, point] The distribution of the best score, before any ties."""
        cdfs = np.empty((len(budgets), len(points)))
        for row, (luck, warmth) in enumerate(zip(*self._at(budgets), strict=True)):
            left = points[:, None] - warmth
            # Quadrature runs over the narrower of luck and basin, which the wider one smooths.
            if self.spread > 1.3 * np.exp(self.taper * luck):
                below = ndtr((left - _worth(luck + _gumbel(_NODES), self.taper)) / self.spread)
            else:
                needed = _luck_for(left - self.spread * _NODES, self.taper)
                below = np.exp(-np.exp(np.minimum(luck - needed, 30)))
            cdfs[row] = below @ _WEIGHTS
        return np.minimum(cdfs, 1)

    def _at(self, budgets: Floats) -> tuple[Floats, Floats]:
        x = np.log(budgets)
        return np.interp(x, self.knots, self.luck), np.interp(x, self.knots, self.warmth)


def best_scores(
    luck: Floats,
    warmth: Floats,
    spread: Floats | float,
    taper: Floats | float,
    rng: np.random.Generator,
) -> Floats:
    """[..., session, step] Best scores so far. `luck` has that shape, and the rest broadcast."""
    with np.errstate(divide="ignore"):  # a step with no growth has no chance of a result
        growth = luck + np.log(-np.expm1(-np.diff(luck, prepend=-np.inf)))
    best = np.maximum.accumulate(growth - np.log(rng.standard_exponential(luck.shape)), axis=-1)
    basins = spread * rng.standard_normal((*luck.shape[:-1], 1))
    return np.asarray(_worth(best, taper) + basins + warmth)


def _worth(luck: Floats, taper: Floats | float) -> Floats:
    return np.asarray(luck * exprel(taper * luck))


def _luck_for(worth: Floats, taper: float) -> Floats:
    """The inverse of `_worth`, and far out where there is none."""
    return np.log1p(np.maximum(taper * worth, 1e-15 - 1)) / taper if taper else worth


def _gumbel(normal: Floats) -> Floats:
    """The Gumbel values at the quantiles of these normal ones."""
    return np.asarray(-np.log(-log_ndtr(normal)))
