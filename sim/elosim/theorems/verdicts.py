"""Equivalence tests: a value holds only if its whole interval is within a margin of theory."""

from dataclasses import dataclass
from typing import Literal

from scipy import stats

Kind = Literal["claim", "control"]
Unit = Literal["probability", "slope", "excess"]
Verdict = Literal["holds", "fails", "inconclusive"]

BATCHES = 30  # independent simulations of each value, whose spread gives its error
CONFIDENCE = 0.95  # that all intervals of a run cover their true values together
PROBABILITY_MARGIN = 0.01
RELATIVE_MARGIN = 0.02
WANTED: dict[Kind, Verdict] = {"claim": "holds", "control": "fails"}


@dataclass(frozen=True)
class Reading:
    """A measured value, beside the one that theory expects."""

    name: str
    kind: Kind
    unit: Unit
    expected: float
    measured: float
    mcse: float

    @property
    def margin(self) -> float:
        if self.unit == "probability":
            return PROBABILITY_MARGIN
        return RELATIVE_MARGIN * abs(self.expected)

    def verdict(self, reach: float) -> Verdict:
        """From the interval of `reach` standard errors either way. NaN is inconclusive."""
        distance = abs(self.measured - self.expected)
        if distance + reach * self.mcse < self.margin:
            return "holds"
        return "fails" if distance - reach * self.mcse > self.margin else "inconclusive"


def reach_for(checks: int) -> float:
    """Standard errors in half an interval: Student's t, with Bonferroni's allowance."""
    return float(stats.t.isf((1 - CONFIDENCE) / (2 * checks), BATCHES - 1))
