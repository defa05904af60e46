"""A candidate estimator that looks past the data: it carries on the trend in the slope."""

import numpy as np


def trend(curve, budget, most=40):
    """Fit a parabola to Elo against log budget, and take the split that it values most."""
    parabola = np.polynomial.Polynomial.fit(np.log10(curve.budgets), curve.elo, 2)
    sessions = np.arange(1, most + 1)
    worth = parabola(np.log10(budget / sessions)) + 400 * np.log10(sessions)
    return {"sessions": sessions[worth.argmax()]}
