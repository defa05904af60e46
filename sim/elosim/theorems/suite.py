"""Runs the experiments of some theorems, and gives each check its verdict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from elosim.arrays import Floats
from elosim.errors import InputError, unknown
from elosim.theorems import basins, frozen, sampling, splitting
from elosim.theorems.experiments import Experiment, Theorem
from elosim.theorems.verdicts import BATCHES, WANTED, reach_for

THEOREMS = {m.THEOREM.number: m.THEOREM for m in (sampling, frozen, splitting, basins)}


@dataclass(frozen=True)
class Findings:
    theorems: Sequence[Theorem]
    checks: pd.DataFrame
    points: pd.DataFrame  # what is plotted: each simulated value beside its exact one
    reach: float  # standard errors in half an interval
    failures: Sequence[str]  # experiments that the pipeline could not rate

    @property
    def wrong(self) -> pd.DataFrame:
        """Claims that do not hold, and controls that do not fail."""
        return self.checks[self.checks["verdict"] != self.checks["kind"].map(WANTED)]


def chosen(numbers: object) -> list[Theorem]:
    """The theorems named, in the paper's order. Naming none means all."""
    given = numbers if isinstance(numbers, Iterable) and not isinstance(numbers, str) else [numbers]
    names = [name for number in given for name in str(number).replace(",", " ").split()]
    for name in names:
        if name not in THEOREMS:
            raise unknown("theorem", name, THEOREMS)
    return [theorem for number, theorem in THEOREMS.items() if number in names or not names]


def examine(
    theorems: Sequence[Theorem], rng: np.random.Generator, advance: Callable[[int], None]
) -> Findings:
    """`advance` is told of each experiment that is done."""
    entropy = int(rng.integers(2**63))
    readings, points, failures = [], [], []
    for theorem in theorems:
        number = theorem.number
        for index, experiment in enumerate(theorem.experiments):
            # A stream of its own, so that its values do not depend on which theorems are run.
            stream = np.random.default_rng([entropy, index, *number.encode()])
            try:
                means, errors = _estimate(experiment, stream)
            except InputError as error:
                failures.append(f"{number}, {experiment.label}: could not be rated: {error}")
                means = errors = np.full(len(experiment.at), np.nan)
            readings += [(number, reading) for reading in experiment.readings(means, errors)]
            if experiment.plot:
                points += [
                    (number, experiment.plot, experiment.label, x, experiment.law(x), mean, error)
                    for x, mean, error in zip(experiment.at, means, errors, strict=False)
                ]
            advance(1)
    reach = reach_for(len(readings))
    checks = [
        {
            "theorem": number,
            **asdict(reading),
            "low": reading.measured - reach * reading.mcse,
            "high": reading.measured + reach * reading.mcse,
            "margin": reading.margin,
            "verdict": reading.verdict(reach),
        }
        for number, reading in readings
    ]
    columns = ["theorem", "plot", "series", "x", "exact", "measured", "mcse"]
    return Findings(
        theorems, pd.DataFrame(checks), pd.DataFrame(points, columns=columns), reach, failures
    )


def _estimate(experiment: Experiment, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Means and their standard errors, which are exactly 0 for a value that is not random."""
    batches = np.array([experiment.batch(rng) for _ in range(BATCHES)])
    spread = (batches - batches[0]).std(axis=0, ddof=1)
    return batches.mean(axis=0), spread / np.sqrt(BATCHES)
