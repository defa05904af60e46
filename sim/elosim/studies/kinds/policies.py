"""Policies for spending one total budget, each played against a single session."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from elosim.agents.design import Design
from elosim.agents.faults import left_running
from elosim.agents.protocol import Branching
from elosim.analysis.systems import conclude
from elosim.arrays import Floats
from elosim.decisions import policies
from elosim.rating.options import Pipeline
from elosim.rating.pipeline import rate_curves
from elosim.rating.solver import ELO_PER_LOGIT, SAMPLING_SLOPE
from elosim.settings import Settings
from elosim.studies.kind import Kind, Row, Section, Setup
from elosim.studies.kinds.agents import AGENTS
from elosim.studies.measures import Measure, mean, share
from elosim.studies.scoring import Truth
from elosim.trajectories.panel import Panel

RUNS, RIVALS = 10, 40  # in each replicate
SHARED_BY = 20  # production runs over which the second charge spreads a pilot


class Policy(Settings):
    policy: Literal[
        "split", "last_peak", "slope_rule", "calibrated", "oracle",
        "luby", "halving", "stall", "branching",
    ]  # fmt: skip
    sessions: int = Field(1, ge=1, le=1000)  # of split
    units: int = Field(32, ge=1, le=1000)  # of luby
    rounds: int = Field(4, ge=1, le=10)  # of halving
    patience: float = Field(0.15, ge=0.01, le=1)  # of stall
    width: int = Field(3, ge=1, le=30)  # of branching


@dataclass(frozen=True)
class Data:
    pilot: Panel
    rivals: Floats  # scores of single sessions of the whole budget


def _elo(chances: Floats, charges: Floats | None = None) -> tuple[float, Floats]:
    chance, shares = mean(chances)
    chance = float(np.clip(chance, 1e-6, 1 - 1e-6))
    charge = 0.0 if charges is None else mean(charges)[0]
    elo = ELO_PER_LOGIT * np.log(chance / (1 - chance)) - charge
    return float(elo), shares * ELO_PER_LOGIT / (chance * (1 - chance))


class Policies(Kind):
    conditions = (AGENTS, Section.of("design", Design))
    arms = (Section.of("policies", Policy, "policy", None),)
    measures = (
        Measure("elo", "Elo over one session", _elo, ("chance",), np.inf, 0),
        Measure("charged", "The same, paying for the pilot", _elo, ("chance", "whole"), np.inf, 0),
        Measure(
            "charged_shared",
            f"The same, {SHARED_BY} runs sharing the pilot",
            _elo,
            ("chance", "shared"),
            np.inf,
            0,
        ),
        share("chance", "Expected score against one session", 1),
    )

    def prepare(self, condition: Setup) -> Truth:
        return Truth(condition["agents"].build(), condition["design"])

    def generate(self, condition: Truth, rng: np.random.Generator) -> Data:
        agent, design = condition.agent, condition.design
        rivals = policies.equal_split(left_running(agent), design.budget, RIVALS, rng, 1)
        return Data(design.draw(agent, rng), rivals)

    def analyse(self, condition: Truth, arm: Setup, data: Data, rng: np.random.Generator) -> Row:
        chosen, design, agent = arm["policies"], condition.design, left_running(condition.agent)
        if design.startup_cost:
            raise ValueError("policies pay for a start through the fault delay(cost=...)")
        spend, pilot = (design.budget, RUNS, rng), 0.0
        if chosen.policy == "luby":
            scores = policies.luby(agent, *spend, chosen.units)
        elif chosen.policy == "halving":
            scores = policies.halving(agent, *spend, chosen.rounds)
        elif chosen.policy == "stall":
            scores = policies.restart_on_stall(agent, *spend, chosen.patience)
        elif chosen.policy == "branching":
            if not isinstance(agent, Branching):
                return {}
            scores = policies.branching(agent, *spend, chosen.width)
        elif chosen.policy == "split":
            scores = policies.equal_split(agent, *spend, chosen.sessions)
        else:
            pilot = design.tasks * design.depths.sum() / design.budget
            scores = policies.equal_split(agent, *spend, _advised(chosen, condition, data, rng))
        chance = (scores[:, None] > data.rivals).mean() + (
            scores[:, None] == data.rivals
        ).mean() / 2
        # A pilot's tokens could have bought repeats of any policy, which gain at sampling's rate.
        whole, shared = SAMPLING_SLOPE * np.log10(1 + pilot / np.array([1, SHARED_BY]))
        return {"chance": chance, "whole": whole, "shared": shared}


def _advised(chosen: Policy, truth: Truth, data: Data, rng: np.random.Generator) -> int:
    if chosen.policy == "oracle":
        return int(truth.regret.value.argmin()) + 1
    rule: Literal["last_peak", "slope_rule"]
    rule = "slope_rule" if chosen.policy == "slope_rule" else "last_peak"
    pipeline = Pipeline("calibrated" if chosen.policy == "calibrated" else "paper", resamples=0)
    advice = conclude(
        rate_curves(data.pilot, pipeline, rng)[0], pipeline, truth.spending, rule
    ).advice
    return 1 if advice is None else advice.sessions


KIND = Policies()
