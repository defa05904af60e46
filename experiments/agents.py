"""Agents that the studies here need, written as a user would write them."""

import numpy as np


def breakthrough(budgets, rng, share=0.3, between=(1e6, 1e8)):
    """Sampling, but some sessions leap ahead at a random budget. No one scale fits both kinds."""
    sessions = len(budgets)
    lucky = rng.random((sessions, 1)) < share
    moment = np.exp(rng.uniform(*np.log(between), (sessions, 1)))
    leap = np.where(lucky & (budgets > moment), 8.0, 0.0)
    return np.log(np.diff(budgets, prepend=0)) + rng.gumbel(size=budgets.shape) + leap


def two_basins(budgets, rng):
    """Sampling, but half of the sessions start too far ahead to be caught."""
    ahead = 100.0 * rng.integers(2, size=(len(budgets), 1))
    return np.log(np.diff(budgets, prepend=0)) + rng.gumbel(size=budgets.shape) + ahead
