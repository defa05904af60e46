"""The split with the least expected regret, and the splits that the data cannot rule out."""

import numpy as np
from scipy.special import expit, stdtrit

from elosim import limits
from elosim.arrays import Floats, Ints
from elosim.decisions.advice import Advice, Spending, Worth
from elosim.decisions.direct import most_gain
from elosim.rating.belief import Evidence
from elosim.rating.solver import ELO_PER_LOGIT
from elosim.rating.step_gains import SESSIONS_PER_POWER
from elosim.trajectories.panel import REACH, Panel

RULED_OUT = 0.95  # how sure it must be that some rival is better
Z_95 = 1.96
UNSEEN = 0.2  # doubt about each logit of gain from more sessions than a task's data can show


def least_regret(evidence: Evidence, spending: Spending) -> Advice | None:
    """None if even one session would end before the first checkpoint."""
    panel = evidence.panel
    allowed = spending.max_sessions or limits.SPLIT_SESSIONS
    measured = int(spending.budget / (panel.checkpoints[0] + spending.startup_cost) * (1 + 1e-9))
    if measured < 1:
        return None
    sessions = _candidates(min(allowed, measured))
    each = spending.each(sessions)
    mean, covariance = evidence.belief(spending.budget).worth(each, sessions.astype(float))
    variances = covariance.diagonal()
    error = np.sqrt(np.maximum(variances[:, None] + variances - 2 * covariance, 0))  # of each gap

    def beats(mean: Floats, shift: Floats | float = 0.0) -> Floats:
        """[split, rival] Elo by which the rival wins."""
        return _with_failures(mean - mean[:, None] + shift, sessions, evidence.failing)

    most = most_gain(panel, each, sessions)
    mean = mean - np.where(most <= 1e-9, np.maximum(beats(mean)[0] - most, 0), 0)
    best = int(beats(mean).max(axis=1).round(6).argmin())
    lead = stdtrit(max(int((panel.depths > 1).sum()) - 1, 2), RULED_OUT)
    standing = (beats(mean, -lead * error) <= 1e-9).all(axis=1) | (sessions == sessions[best])
    standing[0] |= (np.minimum(beats(mean)[0], most) <= lead * error[0]).all()
    plausible = _around(np.flatnonzero(standing), sessions, panel.checkpoints)

    margin = Z_95 * np.hypot(error[0], UNSEEN * ELO_PER_LOGIT * _unseen(panel, sessions))
    gains = np.array([beats(mean, side * margin)[0] for side in (0, -1, 1)])
    return Advice(
        sessions=int(sessions[best]),
        session_budget=float(each[best]),
        plausible=plausible,
        extrapolated=bool(REACH * each[0] > panel.checkpoints[-1]),
        may_be_more=bool(plausible[-1] == sessions[-1] != spending.max_sessions),
        worth=Worth(sessions, *(gains - np.maximum(gains[0] - most, 0))),
    )


def _with_failures(gaps: Floats, sessions: Ints, failing: float) -> Floats:
    """From gaps [split, rival] among sessions that get going, when a share never do."""
    if not failing:
        return gaps
    lost = failing**sessions  # the chance that a whole split is
    thinned = -np.log1p(-lost)  # one that is not has more than its share of the others
    chance = expit(gaps / ELO_PER_LOGIT + thinned - thinned[:, None])
    score = np.outer(1 - lost, 1 - lost) * chance + lost[:, None] * (1 - lost / 2)
    score = np.clip(score, 1e-9, 1 - 1e-9)
    return np.asarray(ELO_PER_LOGIT * np.log(score / (1 - score)))


def _around(standing: Ints, sessions: Ints, checkpoints: Floats) -> tuple[int, ...]:
    """Every number of sessions from the first candidate left standing to the last."""
    # Where candidates are thinned, the numbers between two of them cannot be ruled out either.
    fewest = sessions[standing[0] - 1] + 1 if standing[0] else 1
    most = sessions[standing[-1] + 1] - 1 if standing[-1] + 1 < len(sessions) else sessions[-1]
    # A sharp knee can hide inside a step of the grid, so the set reaches half a step further.
    slack = (checkpoints[-1] / checkpoints[0]) ** (0.5 / (len(checkpoints) - 1))
    fewest = max(min(fewest, round(sessions[standing[0]] / slack)), 1)
    most = max(most, min(round(sessions[standing[-1]] * slack), sessions[-1]))
    return tuple(range(fewest, most + 1))


def _unseen(panel: Panel, sessions: Ints) -> Floats:
    """[split] The log of how far it exceeds the largest best-of-k that the tails measure."""
    shown = max(np.median(np.bincount(panel.task)[panel.task]) / SESSIONS_PER_POWER, 1)
    return np.asarray(np.log(np.maximum(sessions / shown, 1)))


def _candidates(most: int) -> Ints:
    """Every number up to 40, then steps of a tenth, which differ by a few Elo at most."""
    sparse = np.round(40 * 1.1 ** np.arange(40)).astype(np.int64)
    return np.unique(np.minimum(np.append(np.arange(1, 40), sparse), most))
