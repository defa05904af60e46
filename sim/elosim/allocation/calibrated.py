"""The split with the least expected regret, and the splits that the data cannot rule out."""

import numpy as np
from scipy.special import stdtrit

from elosim import limits
from elosim.allocation.advice import Advice, Spending, Worth
from elosim.arrays import Ints
from elosim.rating.belief import PARTS, Evidence
from elosim.trajectories.panel import REACH

RULED_OUT = 0.95  # how sure it must be that some rival is better
Z_95 = 1.96


def least_regret(evidence: Evidence, spending: Spending) -> Advice | None:
    """None if even one session would end before the first checkpoint."""
    first, last = evidence.panel.checkpoints[[0, -1]]
    allowed = spending.max_sessions or limits.SPLIT_SESSIONS
    measured = int(spending.budget / (first + spending.startup_cost) * (1 + 1e-9))
    if measured < 1:
        return None
    sessions = _candidates(min(allowed, measured))
    each = spending.each(sessions)
    mean, covariance = evidence.belief(spending.budget).worth(each, sessions.astype(float))
    variances = covariance.diagonal()
    error = np.sqrt(np.maximum(variances[:, None] + variances - 2 * covariance, 0))  # of each gap

    best = int(mean.argmax())
    lead = stdtrit(max(int((evidence.panel.depths > 1).sum()) - 1, 2), RULED_OUT)
    standing = np.flatnonzero((mean - mean[:, None] <= lead * error + 1e-9).all(axis=1))
    # Where candidates are thinned, the numbers between two of them cannot be ruled out either.
    fewest = sessions[standing[0] - 1] + 1 if standing[0] else 1
    most = sessions[standing[-1] + 1] - 1 if standing[-1] + 1 < len(sessions) else sessions[-1]
    # A sharp knee can hide inside a step of the grid, so the set reaches a little further.
    slack = (last / first) ** (1 / (PARTS * (len(evidence.panel.checkpoints) - 1)))
    fewest = min(fewest, int(np.ceil(sessions[standing[0]] / slack)))
    most = max(most, min(int(sessions[standing[-1]] * slack), sessions[-1]))
    gain = mean - mean[0]
    return Advice(
        sessions=int(sessions[best]),
        session_budget=float(each[best]),
        plausible=tuple(range(fewest, most + 1)),
        extrapolated=bool(REACH * each[0] > last),
        may_be_more=bool(most == sessions[-1] != spending.max_sessions),
        worth=Worth(sessions, gain, gain - Z_95 * error[0], gain + Z_95 * error[0]),
    )


def _candidates(most: int) -> Ints:
    """Every number up to 40, then steps of a tenth, which differ by a few Elo at most."""
    sparse = np.round(40 * 1.1 ** np.arange(40)).astype(np.int64)
    return np.unique(np.minimum(np.append(np.arange(1, 40), sparse), most))
