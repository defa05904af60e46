"""Simulated studies, and the truth that they are held against: what a worker computes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from elosim.agents import truth
from elosim.agents.design import Design
from elosim.agents.protocol import Agent
from elosim.analysis.systems import analyze_panel, mostly_unscored
from elosim.arrays import Floats
from elosim.decisions.advice import Spending
from elosim.decisions.split import least_regret
from elosim.errors import InputError
from elosim.rating.belief import Evidence
from elosim.rating.options import Method, Pipeline
from elosim.trajectories.panel import Panel

RESAMPLES = 200
OUTCOME = ("advised", "inflection", "band_width")  # each NaN where the analysis gives none


class World(Protocol):
    """An assumed agent, or one that was fitted, in a form that can be sent to a worker."""

    def build(self) -> Agent | Sequence[Agent]: ...


@dataclass(frozen=True)
class Truth:
    regret: truth.Known  # [split] from one session up
    inflection: float  # NaN if there is none between the first checkpoint and the budget
    curve: Floats  # [checkpoint]


def truth_of(world: World, full: Design, shown: Floats) -> Truth:
    """`full` is a design as deep as the budget. The curve is at the budgets `shown`."""
    agents = full.task_agents(world.build())
    inflection = truth.true_inflection(agents, full.grid)
    return Truth(
        truth.splits_of(agents, full.budget, full.max_sessions).regret(),
        inflection if 0 < inflection < np.inf else np.nan,
        truth.Contest.of(agents, shown).curve().value,
    )


def studies(
    world: World, designs: Sequence[Design], method: Method, seeds: Sequence[Sequence[int]]
) -> Floats:
    """[design, study, OUTCOME] A study for each seed, which no other design has any effect on."""
    agents, pipeline = world.build(), Pipeline(method, resamples=RESAMPLES)
    outcomes = np.full((len(designs), len(seeds), len(OUTCOME)), np.nan)
    for row, column in np.ndindex(outcomes.shape[:2]):
        design, rng = designs[row], np.random.default_rng(seeds[column])
        panel = design.draw(agents, rng)
        try:
            (found,) = analyze_panel(panel, pipeline, _spending(design), rng)
        except InputError:  # its sessions ended too soon to be rated, and it gives no advice
            continue
        widths = (found.curve.high - found.curve.low)[1:]
        outcomes[row, column] = (
            found.advice.sessions if found.advice else np.nan,
            found.inflection.budget or np.nan,
            np.nanmean(widths) if np.isfinite(widths).any() else np.nan,
        )
    return outcomes


def advice_alone(panel: Panel, design: Design) -> int:
    """The calibrated analysis' advice, in a third of the time, where every session is as deep."""
    if mostly_unscored(panel):
        return 1
    advice = least_regret(Evidence(panel), _spending(design))
    return advice.sessions if advice else 1


def _spending(design: Design) -> Spending:
    return Spending(design.budget, design.max_sessions)
