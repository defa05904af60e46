"""Simulated studies, and the truth that they are held against: what a worker computes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from elosim.agents import truth
from elosim.agents.design import Design
from elosim.agents.protocol import Agent
from elosim.analysis.estimators import calibrated_reading
from elosim.analysis.systems import conclude
from elosim.arrays import Floats
from elosim.decisions.advice import Spending
from elosim.errors import InputError
from elosim.rating.options import Method, Pipeline
from elosim.rating.pipeline import rate_curves

RESAMPLES = 200
BANDED = 6  # one study in so many is given a band, whose width varies little and costs most
OUTCOME = ("advised", "inflection", "band_width")  # each NaN where the analysis gives none


class World(Protocol):
    """An assumed agent, or one from the posterior, in a form that can be sent to a worker."""

    def build(self) -> Agent | Sequence[Agent]: ...


@dataclass(frozen=True)
class Drawn:
    """A system from the population, with an agent for each kind of task."""

    agents: Sequence[Agent]

    def build(self) -> Sequence[Agent]:
        return self.agents


@dataclass(frozen=True)
class Truth:
    regret: truth.Known  # [split] from one session up
    gain: Floats  # [split] Elo over one session
    inflection: float  # NaN if there is none between the first checkpoint and the budget


def truth_of(world: World, full: Design) -> Truth:
    """`full` is a design as deep as the budget."""
    agents = full.task_agents(world.build())
    sample = truth.DRAWN_SESSIONS if isinstance(world, Drawn) else truth.BRUTE_SESSIONS
    curve = truth.Contest.of(agents, full.grid, sample=sample)
    inflection = truth.true_inflection(agents, full.grid, curve)
    splits = truth.splits_of(agents, full.budget, full.max_sessions, sample=sample)
    known = inflection if 0 < inflection < np.inf else np.nan
    return Truth(splits.regret(), splits.gaps().value[:, 0], known)


def studies(
    world: World, designs: Sequence[Design], method: Method, seeds: Sequence[Sequence[int]]
) -> Floats:
    """[design, study, OUTCOME] A study for each seed, which no other design has any effect on."""
    agents = world.build()
    outcomes = np.full((len(designs), len(seeds), len(OUTCOME)), np.nan)
    for row, column in np.ndindex(outcomes.shape[:2]):
        seed = seeds[column]
        banded, rng = seed[-1] % BANDED == 0, np.random.default_rng(seed)
        with suppress(
            InputError
        ):  # its sessions ended too soon to be rated, and it gives no advice
            outcomes[row, column] = study(agents, designs[row], method, rng, banded=banded)
    return outcomes


def study(
    agents: Agent | Sequence[Agent],
    design: Design,
    method: Method,
    rng: np.random.Generator,
    *,
    banded: bool = False,
) -> tuple[float, float, float]:
    """Its OUTCOME."""
    panel, spending = design.draw(agents, rng), Spending(design.budget, design.max_sessions)
    if banded or method == "paper":
        pipeline = Pipeline(method, resamples=RESAMPLES * banded)
        (curve,) = rate_curves(panel, pipeline, rng)
        found, widths = conclude(curve, pipeline, spending), (curve.high - curve.low)[1:]
        inflection, advice = found.inflection, found.advice
    else:  # the posterior needs no curve
        (inflection, advice), widths = calibrated_reading(panel, spending), np.empty(0)
    return (
        advice.sessions if advice else np.nan,
        inflection.budget or np.nan,
        float(np.nanmean(widths)) if banded and np.isfinite(widths).any() else np.nan,
    )
