"""One system's Elo curve, and its local slopes."""

from dataclasses import dataclass

import numpy as np

from elosim.arrays import Floats, Ints
from elosim.rating.noise import Noise
from elosim.rating.solver import SAMPLING_SLOPE
from elosim.trajectories.panel import Panel

ANCHOR_ELO = 1000.0


@dataclass(frozen=True)
class Curve:
    """Ratings at the checkpoints that have games. Arrays are [checkpoint]; NaN is unavailable."""

    name: str
    budgets: Floats
    elo: Floats
    low: Floats  # pointwise 95% band
    high: Floats
    slope: Floats  # Elo per decade
    slope_low: Floats
    slope_high: Floats
    panel: Panel  # this system's sessions, at these checkpoints
    unrated: Ints  # resamples that could not rate the checkpoint, and so are not in its band
    noise: Noise | None = None  # from the calibrated method only
    alone: "Curve | None" = None  # its self Elo, beside a calibrated joint curve

    @property
    def sessions(self) -> Ints:
        """How many sessions reach each checkpoint."""
        sessions: Ints = (~np.isnan(self.panel.values)).sum(axis=0)
        return sessions

    @property
    def adjusted(self) -> Floats:
        """The curve less the sampling line: it rises where the agent beats sampling."""
        return self.elo - SAMPLING_SLOPE * np.log10(self.budgets)


def slope_weights(budgets: Floats, window: int = 5) -> Floats:
    """[checkpoint, checkpoint] Row i turns ratings into the least-squares slope nearest to i."""
    x = np.log10(budgets)
    if len(x) < 2:
        return np.full((len(x), len(x)), np.nan)
    # Rounded, so that equal distances are settled by order and not by floating-point noise.
    nearest = np.argsort(np.abs(x[:, None] - x).round(9), axis=1, kind="stable")[:, :window]
    centred = x[nearest] - x[nearest].mean(axis=1, keepdims=True)
    weights = np.zeros((len(x), len(x)))
    np.put_along_axis(weights, nearest, centred / (centred**2).sum(axis=1, keepdims=True), axis=1)
    return weights


def slopes(elo: Floats, weights: Floats) -> Floats:
    """Local slopes [..., checkpoint]; NaN where a rating in the window is."""
    missing = np.isnan(elo)
    result: Floats = np.where(missing, 0.0, elo) @ weights.T
    if missing.any():
        result[missing @ (weights != 0).T] = np.nan
    return result
