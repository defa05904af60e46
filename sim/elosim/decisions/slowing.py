"""An inflection point with a 95% confidence set, from tests on stretches of the curve."""

import numpy as np
from scipy.special import stdtrit

from elosim.arrays import Bools, Floats
from elosim.decisions.inflection import Inflection
from elosim.rating.belief import Evidence
from elosim.rating.curve import Curve
from elosim.rating.solver import ELO_PER_LOGIT, SAMPLING_SLOPE

# The chance of a wrong verdict on one stretch, low enough to allow for trying many of them.
TAIL = 0.005
SAMPLING_NOISE = 2.0  # variance of sampling's own curve, per logit of rise, for one session
LEANING = 0.4  # standard deviations
LAST_STRETCH = 6.0  # ratio of budgets within which a rise counts as lasting to the end


def bounded(curve: Curve, evidence: Evidence) -> Inflection:
    """`inside` and `below_range` are claims that the agent has slowed below sampling.

    The point lies after the start of any stretch that is clearly steeper than sampling. It lies
    before a checkpoint if clearly flatter stretches end there and at every later checkpoint.
    """
    budgets = evidence.panel.checkpoints
    start, end = np.triu_indices(len(budgets), 1)
    rises, falls = _verdicts(curve, budgets[start], budgets[end])
    last = len(budgets) - 1
    low = start[rises].max(initial=-1)
    slowed_by = np.isin(np.arange(len(budgets)), end[falls & (start >= low)])
    worth, covariance = evidence.belief(budgets[-1]).worth(budgets, budgets[-1] / budgets)
    # The advice's own view of the last step must lean the same way.
    doubt = np.sqrt(np.array([1, -1]) @ covariance[-2:, -2:] @ [1, -1])
    slowed_by[last] &= worth[-2] - worth[-1] > LEANING * doubt
    high = np.flatnonzero(~slowed_by).max() + 1

    first = max(low, 0)
    peak = first + int(worth[first : high + 1].argmax())
    limits = (
        float(budgets[low]) if low >= 0 else None,
        float(budgets[high]) if high <= last else None,
    )
    if high > last:
        lasting = rises & (end == last) & (budgets[start] * LAST_STRETCH >= budgets[last])
        ahead = peak == last and lasting.any()
        return Inflection("above_range" if ahead else "undetermined", None, *limits)
    if low < 0 and (peak == 0 or high <= 1):
        return Inflection("below_range", None, *limits)
    return Inflection("inside", float(budgets[min(peak, last - 1)]), *limits)


def _verdicts(curve: Curve, starts: Floats, ends: Floats) -> tuple[Bools, Bools]:
    """[stretch] Whether it is clearly steeper than sampling, and whether clearly flatter."""
    assert curve.noise is not None
    x = np.log10(curve.budgets)
    inside = (curve.budgets[:-1] >= starts[:, None]) & (curve.budgets[1:] <= ends[:, None])
    slope = inside / np.log10(ends / starts)[:, None]  # [stretch, step]
    low, high = curve.noise.interval(slope, TAIL)
    # So far out in the tail, a few sessions' own variance is no safe guide. Sampling's is known.
    variance = SAMPLING_NOISE * ELO_PER_LOGIT * SAMPLING_SLOPE * np.diff(x) / curve.noise.sessions
    mean = slope @ curve.noise.rises
    t = stdtrit(np.where(inside, curve.noise.spare, np.inf).min(axis=1), 1 - TAIL)
    unusual = np.abs(mean - SAMPLING_SLOPE) > t * np.sqrt(slope**2 @ variance)
    rises, falls = unusual & (low > SAMPLING_SLOPE), high < SAMPLING_SLOPE

    # An agent that starts slowly and speeds up is flat on average, but has not slowed.
    later = inside & (x[1:] > np.log10(starts * ends)[:, None] / 2 + 1e-9)
    low, high = curve.noise.interval(later / (later @ np.diff(x))[:, None], 0.2)
    steady = low <= mean + 1e-9
    return rises, falls & steady & (high < SAMPLING_SLOPE)
