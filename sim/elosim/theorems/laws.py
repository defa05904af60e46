"""Closed forms, derived in theory/. They share no code with the agents or the rating pipeline.

A chance is an expected score: a tie counts half.
"""

import math

import numpy as np
from scipy.signal import fftconvolve
from scipy.special import expit, ndtr, ndtri_exp

from elosim.arrays import Floats


def chance_of(gap: float) -> float:
    """The chance of a player who is `gap` Elo ahead."""
    return float(1 / (1 + 10 ** (-gap / 400)))


def gap_of(chance: float) -> float:
    return 400 * math.log10(chance / (1 - chance))


def best_of(n: float, m: float) -> float:
    """The best of n independent draws against the best of m, from one continuous distribution."""
    return n / (n + m)


def pass_fail(n: float, m: float, passes: float) -> float:
    """The same when a draw passes with chance `passes`, and otherwise fails."""
    return float(0.5 + ((1 - passes) ** m - (1 - passes) ** n) / 2)


def under_ceiling(sessions: float, below: float) -> float:
    """The best of `sessions` against one, where each stays under a ceiling with chance `below`."""
    reached = 1 - below**sessions
    return float((1 - reached) * below * best_of(sessions, 1) + reached * (1 + below) / 2)


def branches(n: float, m: float, q: float) -> float:
    """n continuations of one frozen state against m. Each fails to improve it with chance q."""
    return float(best_of(n, m) + q ** (n + m) * (0.5 - best_of(n, m)))


def frozen_against_continued(n: float, slope: float) -> float:
    """n continuations, each as long as the session so far, against carrying on at `slope`."""
    added = n * (2 ** (slope / 400) - 1)  # strengths, in units of the frozen state's
    continued = (1 + n) ** (slope / 400) - 1
    return float((added + 0.5) / (1 + added + continued))


def sticky(digits: float, c: float, tau: float, sigma_spread: float = 0.0) -> float:
    """The best of cT draws against the best of T = 10^digits, each in a Gaussian basin of its own.

    A basin's mean is N(0, tau^2) and its log sigma is N(0, sigma_spread^2). The means are
    integrated exactly and the rest on a lattice, to about 1e-5. T need not fit in a float.
    """
    gumbel = np.arange(-3.5, 20, 0.2)
    z = np.arange(-6, 6.01, 0.04) if sigma_spread else np.zeros(1)
    weights = np.outer(np.exp(-(z**2) / 2), np.exp(-gumbel - np.exp(-gumbel))).ravel()
    long, short = (
        np.outer(np.exp(sigma_spread * z), _normal_maximum(log_count, gumbel)).ravel()
        for log_count in digits * math.log(10) + np.log([c, 1])
    )
    step, origin = tau / 80, min(long.min(), short.min())
    ahead, behind = (_on_lattice((x - origin) / step, weights) for x in (long, short))
    leads = step * np.arange(1 - len(behind), len(ahead))
    return float(fftconvolve(ahead, behind[::-1]) @ ndtr(leads / (tau * math.sqrt(2))))


def sticky_rate(digits: float, c: float, tau: float) -> float:
    """The leading term of `sticky` less 1/2, with sigma fixed at 1."""
    return math.log(c) / (2 * tau * math.sqrt(2 * math.pi * digits * math.log(10)))


def few_basins(count: int, c: float) -> float:
    """The limit of `sticky` when there are only `count` basins, equally likely."""
    return (1 - 1 / count) / 2 + best_of(c, 1) / count


def exponential_basins(c: float, tau: float) -> float:
    """The limit of `sticky` with standard exponential noise in place of Gaussian."""
    z = np.arange(-8, 8.01, 0.02)
    return float(
        np.average(expit(math.log(c) + tau * math.sqrt(2) * z), weights=np.exp(-z * z / 2))
    )


def _normal_maximum(log_count: float, gumbel: Floats) -> Floats:
    """Quantiles of the best of exp(log_count) normals, at the levels of these Gumbel values."""
    log_tail = -gumbel - log_count  # of -log Phi, which is 1 - Phi once it is small
    exact = np.log(-np.expm1(-np.exp(np.maximum(log_tail, -40))))
    return np.asarray(-ndtri_exp(np.where(log_tail < -40, log_tail, exact)))


def _on_lattice(positions: Floats, weights: Floats) -> Floats:
    """Probabilities at 0, 1, 2, ... Each weight is shared by two neighbours, to keep the mean."""
    left, part = np.divmod(positions, 1)
    points = np.concatenate([left, left + 1]).astype(np.int64)
    shares = np.concatenate([weights * (1 - part), weights * part])
    return np.asarray(np.bincount(points, shares) / weights.sum())
