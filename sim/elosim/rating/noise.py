"""Intervals for sums of a curve's steps, from a jackknife and the way that curves rise.

A best-so-far curve rises in a few jumps. A handful of sessions may show none in some step, and
their jackknife variance is then zero although the step is far from certain. So, as in Wilson's
interval for a count, each candidate value is judged by the variance that it would itself imply.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from elosim.arrays import Floats
from elosim.rating.solver import ELO_PER_LOGIT

# Tuned on simulated agents; docs/calibrated.md says how, and what each one guards against.
GROWTH = 0.4  # share of the curve's variance per Elo that a higher candidate adds
SCALE_DOUBT = 0.07  # squared relative error of a whole rise, times the number of sessions
PRIOR_RISE = 5.0  # the dispersion starts at 1, with the weight of so many logits x sessions
SWEEP, SWEEP_DOUBT = 1.5, 8.0  # logits in one step; the share of the excess in doubt, times n^2
MOST_DISPERSION = 3.0
FREEDOM = 4.0  # degrees of freedom per spare session: the terms above steady the variance


@dataclass(frozen=True)
class Noise:
    """Sampling error of one curve. A step runs from one checkpoint to the next."""

    rises: Floats  # [step] Elo
    covariance: Floats  # [step, step] by the jackknife; NaN for a step that rests on one session
    sessions: Floats  # [step] how many reach its end
    spare: Floats  # [step] the same, less one for each task that they come from

    def interval(self, weights: Floats, tail: float = 0.025) -> Floats:
        """Limits [2, sum] for each row of `weights` [sum, step], each wrong with chance `tail`."""
        variance = ((weights @ np.nan_to_num(self.covariance)) * weights).sum(axis=1)
        variance[(weights != 0) @ np.isnan(self.covariance.diagonal())] = np.nan
        total = weights.sum(axis=1)
        per_elo = weights**2 @ (self._dispersion() / self.sessions) / np.where(total > 0, total, 1)
        limits = weights @ self.rises + self.margins(weights, variance, GROWTH * per_elo, tail)
        # When a few sessions all but sweep a step, its rise is overstated by more than they show.
        swept = np.maximum(self.rises - SWEEP * ELO_PER_LOGIT, 0) / self.sessions**2
        limits[0] -= SWEEP_DOUBT * np.maximum(weights, 0) @ swept
        return np.asarray(limits)

    def margins(
        self, weights: Floats, variance: Floats, growth: Floats | float = 0.0, tail: float = 0.025
    ) -> Floats:
        """[2, sum] The roots x of x^2 = t^2 (variance + growth x), with the scale's doubt added."""
        doubt = SCALE_DOUBT * (weights @ (np.maximum(self.rises, 0) / np.sqrt(self.sessions))) ** 2
        spare = np.where(weights != 0, self.spare, self.spare.max()).min(axis=1)
        t = stdtrit(FREEDOM * np.maximum(spare, 1), 1 - tail)
        shift = t**2 * growth / 2
        half = np.sqrt(t**2 * (np.maximum(variance, 0) + doubt) + shift**2)
        return np.array([shift - half, shift + half])

    def _dispersion(self) -> float:
        """Variance per Elo of rise, for one session: about the size of a typical jump."""
        known = ~np.isnan(self.covariance.diagonal())
        variance = (self.sessions**2 * self.covariance.diagonal())[known].sum() / ELO_PER_LOGIT**2
        rise = (self.sessions * np.maximum(self.rises, 0))[known].sum() / ELO_PER_LOGIT
        ratio = float((variance + PRIOR_RISE) / (rise + PRIOR_RISE))
        return ELO_PER_LOGIT * min(ratio, MOST_DISPERSION)
