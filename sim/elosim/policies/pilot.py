"""Earlier sessions of the agent, as a policy sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from elosim.analysis.systems import Rule, conclude
from elosim.arrays import Floats
from elosim.decisions.advice import Advice, Spending
from elosim.policies.state import Session
from elosim.rating.options import Pipeline
from elosim.rating.pipeline import rate_curves
from elosim.trajectories.grid import RATIO, geometric
from elosim.trajectories.panel import REACH, Panel

CHECKPOINTS = 13


@dataclass(frozen=True, eq=False)
class Pilot:
    """Earlier sessions of one system.

    Attributes
    ----------
    panel : its best scores at each checkpoint, on any number of tasks.
    sessions : those on the task of the run, whose scores can be set against the run's.
    """

    panel: Panel
    sessions: tuple[Session, ...] = ()
    _advised: dict[object, Advice | None] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, sessions: Sequence[Session], checkpoints: Floats | float) -> "Pilot":
        """From sessions on the task of the run, at these checkpoints or at 13 up to a budget."""
        if not isinstance(checkpoints, np.ndarray):
            checkpoints = geometric(checkpoints, CHECKPOINTS, RATIO)
        return cls(Panel.of(values_at(sessions, checkpoints)[None], checkpoints), tuple(sessions))

    def advice(self, spending: Spending, rule: Rule | None = None) -> Advice | None:
        """What `analyze` advises: by default from the posterior, or by one of the paper's rules."""
        if (spending, rule) not in self._advised:
            pipeline = Pipeline("paper" if rule else "calibrated", resamples=0)
            curve = rate_curves(self.panel, pipeline, np.random.default_rng(0))[0]
            self._advised[spending, rule] = conclude(curve, pipeline, spending, rule).advice
        return self._advised[spending, rule]


def values_at(sessions: Sequence[Session], budgets: Floats) -> Floats:
    """[session, budget] Best so far, and NaN past a session's end."""
    values = np.array([s.best_at(budgets) for s in sessions]).reshape(-1, len(budgets))
    values[np.array([s.spent for s in sessions])[:, None] < REACH * budgets] = np.nan
    return values
