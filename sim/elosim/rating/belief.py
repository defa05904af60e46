"""What the sessions say about the return on budget: a Gaussian posterior for the curve's slope.

Slopes here are in units of sampling's, 400 Elo per decade, over natural-log budget. A split is
worth more than one session exactly when the slope that it gives up averages less than 1.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from elosim.arrays import Bools, Floats
from elosim.rating.solver import ELO_PER_LOGIT
from elosim.rating.step_gains import from_records, from_tails
from elosim.trajectories.grid import without_slivers
from elosim.trajectories.panel import Panel

# Tuned on simulated agents; docs/calibrated.md says how.
SPREAD = 1.0  # of the slope around 1
SMOOTHNESS = 1.0  # the log budget over which it stays alike
ROUGHNESS = 0.5  # of the extra slope within a step: a knee may lie between two checkpoints
# How far the rank likelihood may be off, and how often. A hill climber improves at every step,
# however little it gains, so its improvements say little about its slope.
MISFITS = {0.2: 0.9, 1.0: 0.1}
RECORD_NOISE = 1.3  # variance of a step's gain, per logit of gain, for one session
TAIL_NOISE = 2.6
STEEP = 3.0  # past this slope the noise grows with it, so that one leap does not colour the rest
FLATTEST = 0.3  # below this slope the noise shrinks no further

PASSES = 3
PARTS = 3  # into which each step is cut
MOST_STEPS = 40


@dataclass(frozen=True)
class Belief:
    edges: Floats  # [part + 1] log budgets
    mean: Floats  # [part] slope
    covariance: Floats  # [part, part]

    def worth(self, budgets: Floats, sessions: Floats) -> tuple[Floats, Floats]:
        """Mean [split] and covariance of the Elo of the best of `sessions`, each at its budget.

        The Elo scale has an arbitrary zero: only differences between splits mean anything.
        """
        below = np.clip(np.log(budgets)[:, None] - self.edges[:-1], 0, np.diff(self.edges))
        mean = ELO_PER_LOGIT * (below @ self.mean + np.log(sessions))
        return mean, ELO_PER_LOGIT**2 * below @ self.covariance @ below.T


class Evidence:
    """One system's sessions, read once and then weighed for any total budget."""

    def __init__(self, panel: Panel) -> None:
        kept = without_slivers(panel.checkpoints)
        stride = -(-(len(kept) - 1) // MOST_STEPS)
        self.panel = panel.at(np.union1d(kept[:1], kept[::-stride]))
        # Sessions that never get going would flatten every step, so they are counted apart.
        stuck = _never_started(self.panel)
        self._going = self.panel.take(~stuck)
        self.failing = float(stuck[np.isin(self.panel.task, self._going.task)].mean())
        self._records = from_records(self._going)
        self._beliefs: dict[float, Belief] = {}

    def belief(self, total: float) -> Belief:
        if total not in self._beliefs:
            self._beliefs[total] = self._weigh(total)
        return self._beliefs[total]

    def _weigh(self, total: float) -> Belief:
        x = np.log(self.panel.checkpoints)
        widths, steps = np.diff(x), len(x) - 1
        edges = np.interp(np.arange(steps * PARTS + 1) / PARTS, np.arange(steps + 1), x)
        if (beyond := np.log(total) - x[-1]) > 1e-9:
            extra = min(int(beyond / 0.2) + 1, MOST_STEPS)
            edges = np.append(edges, x[-1] + beyond * np.arange(1, extra + 1) / extra)
        middles = (edges[1:] + edges[:-1]) / 2
        prior = SPREAD**2 * _alike(middles) + ROUGHNESS**2 * np.eye(len(middles))

        # Each estimate sees the mean slope of each step. The second adds noise to the first's.
        sees = (
            np.tile(np.arange(len(middles)) // PARTS == np.arange(steps)[:, None], (2, 1)) / PARTS
        )
        tails, effective = from_tails(self._going, total)
        seen = np.concatenate([self._records, tails]) / np.tile(widths, 2)
        sessions = (~np.isnan(self._going.values[:, 1:])).sum(axis=0)
        steep = np.maximum(self._records / widths / STEEP, 1)
        shared = steep * RECORD_NOISE / (sessions * widths)
        own = steep * TAIL_NOISE / (np.maximum(effective, 1e-3) * widths)
        noise = np.block([[np.diag(shared), np.diag(shared)], [np.diag(shared), np.diag(own)]])
        rest = np.array([sees @ prior @ sees.T] * len(MISFITS))
        misfit = _alike((x[1:] + x[:-1]) / 2)
        rest[:, :steps, :steps] += np.multiply.outer(np.square([*MISFITS]), misfit)

        # Like a count, a flat step is less noisy than sampling's. Each pass learns how flat.
        mean = np.zeros(len(middles))
        for _ in range(PASSES):
            scale = np.clip(1 + sees @ mean, FLATTEST, 1)
            mean, covariance = _mixed(prior, sees @ prior, rest + scale * noise, seen - 1)
        return Belief(edges, 1 + mean, covariance)


def _never_started(panel: Panel) -> Bools:
    """[session] Still at the bottom at its end, though nearly all others left it by halfway."""
    values, middle = np.fmax(panel.values, -np.inf), len(panel.checkpoints) // 2
    lowest = np.full(len(panel.tasks), np.inf)
    np.minimum.at(lowest, panel.task, values[:, 0])
    above = values > lowest[panel.task, None]
    stuck = ~above.any(axis=1) & (panel.depths > middle)
    # A lowest score that only one session has is a poor score, not a failure.
    stuck &= (np.bincount(panel.task, stuck)[panel.task] > 1) | (values[:, 0] == -np.inf)
    going = above.any(axis=1) & (panel.depths > middle)
    if not above[:, -1].any() or above[going, middle].mean() < 0.9:
        stuck[:] = False
    return np.asarray(stuck)


def _mixed(prior: Floats, cross: Floats, totals: Floats, seen: Floats) -> tuple[Floats, Floats]:
    """The posterior mean and covariance, over the misfits by how well each explains `seen`.

    `totals` is [misfit, seen, seen], and `cross` is the covariance of `seen` with the slopes.
    """
    solved = np.linalg.solve(totals, np.column_stack([seen, cross]))
    logs = np.log([*MISFITS.values()]) - (solved[..., 0] @ seen + np.linalg.slogdet(totals)[1]) / 2
    weights = softmax(logs)
    means = solved[..., 0] @ cross
    apart = means - weights @ means
    explained = cross.T @ np.tensordot(weights, solved[..., 1:], 1)
    return weights @ means, prior - explained + (weights * apart.T) @ apart


def _alike(x: Floats) -> Floats:
    """Matérn 3/2 correlations: smooth, yet able to follow a knee when the data insist."""
    distance = np.sqrt(3) * np.abs(x[:, None] - x) / SMOOTHNESS
    return np.asarray((1 + distance) * np.exp(-distance))
