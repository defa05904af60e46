"""A wide distribution over agents: the simulator's picture of real runs, and the prior.

An agent is a function of a table of uniform numbers, with a row for each of its layers. Tasks of
one system have correlated tables, and a posterior can be explored by moving the numbers.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from elosim.agents.climbers import Climber, Collector
from elosim.agents.curves import Curved, Diminishing, Steady
from elosim.agents.fates import Basins, Crashes, Leap, SessionPace
from elosim.agents.faults import Capped, Delay, Fault, Faulty, NoisyJudge, Rounded, on_task
from elosim.agents.protocol import Agent
from elosim.agents.sticky import Sticky
from elosim.arrays import Floats
from elosim.settings import Budget, Settings

SHAPE = (9, 11)  # [layer, number] of an agent's table


@dataclass(frozen=True)
class Dice:
    """One layer's uniform numbers, each used once."""

    numbers: Iterator[float]

    def chance(self, share: float) -> bool:
        return next(self.numbers) < share

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * next(self.numbers)

    def log_between(self, low: float, high: float) -> float:
        return float(low * (high / low) ** next(self.numbers))


def agent_from(table: Floats, budget: float) -> Agent:
    """The agent for a table of uniform numbers. `budget` is the scale on which things happen."""
    kind, own, basins, leap, pace, late, crash, ties, top = (
        Dice(iter(row)) for row in table.tolist()
    )
    agent = _core(kind.between(0, 1), own, budget)
    if kind.chance(0.15) and isinstance(agent, Curved):
        cost = budget * kind.log_between(0.004, 0.02)
        agent = Faulty(agent, NoisyJudge(noise=kind.log_between(1, 6), cost=cost))
    # Later layers are sized by the agent's own scores, so that they matter for any agent. The
    # probe is part of the agent's definition, so its seed is fixed.
    probe = agent.run(np.tile([budget / 30, budget], (9, 1)), np.random.default_rng(0))
    early, final = np.sort(np.maximum.accumulate(probe, axis=1), axis=0).T
    unit = max(final[-1] - final[0], 0.1) / 3 if final[0] > -np.inf else 1.0

    faults: list[Fault] = []
    if basins.chance(0.12):
        faults.append(Basins(spread=unit * basins.log_between(0.2, 5)))
    if leap.chance(0.28):
        at = 1.2 * budget / 30 ** leap.between(0, 1) ** 1.5  # more often late than early
        spread = leap.log_between(0.08, 1.5)
        size, scatter = unit * leap.log_between(1.5, 30), max(leap.between(-0.3, 0.7), 0)
        faults.append(Leap(at=at, spread=spread, size=size, scatter=scatter))
    if pace.chance(0.2):
        faults.append(SessionPace(spread=pace.log_between(0.1, 1)))
    if late.chance(0.12):
        faults.append(Delay(cost=budget * late.log_between(0.003, 0.3)))
    if crash.chance(0.1):
        share, at_once = crash.log_between(0.04, 0.8), crash.chance(0.4)
        after = 0 if at_once else budget * crash.log_between(0.01, 1)
        faults.append(Crashes(share=share, after=after))
    if ties.chance(0.25):
        faults.append(Rounded(step=unit * ties.log_between(0.15, 2.5)))
    if top.chance(0.08) and early[-1] > -np.inf:
        faults.append(Capped(at=top.between(early[-1], final[-1])))
    for fault in faults:
        agent = Faulty(agent, fault)
    return agent


def _core(kind: float, dice: Dice, budget: float) -> Agent:
    """The way in which the agent makes progress."""
    if kind < 0.05:  # independent sampling, of few attempts or of very many
        return Sticky(tau=0, cost=budget * dice.log_between(1e-5, 0.03))
    if kind < 0.17:  # luck at any one slope
        return Steady(slope=dice.log_between(150, 1800))
    if kind < 0.44:  # luck whose slope changes twice, and more often ends low than high
        knee = budget * dice.log_between(0.01, 1.5)
        points = knee * np.array([1e-4, dice.log_between(0.01, 0.7), 1, 10])
        steep, flat = dice.log_between(450, 2500), 450 * dice.between(0, 1)
        slopes = [
            dice.log_between(200, 1500),
            *((flat, steep) if dice.chance(0.3) else (steep, flat)),
        ]
        ratings = np.cumsum([0, *np.diff(np.log10(points)) * slopes])
        return Diminishing(curve=tuple(zip(points, ratings, strict=True)))
    if kind < 0.57:  # basins, after a warm-up that all sessions share
        return Sticky(
            tau=dice.log_between(0.04, 2.5),
            cost=budget * dice.log_between(1e-4, 1e-2),
            warmup=budget * dice.log_between(0.005, 8),
            warmup_gain=dice.log_between(0.2, 3),
        )
    if kind < 0.83:  # climbers, most of which level off
        height = dice.log_between(2, 60)
        level = height * dice.log_between(0.01, 1.2)
        return Climber(
            span=budget,
            jumps=dice.log_between(4, 1000),
            power=dice.between(0.3, 1.4),
            height=height,
            start=level * dice.between(0, 0.2),
            stuck=float(np.clip(dice.between(-0.5, 3), 0, 1)),
            level=level,
            spread=level * dice.log_between(0.03, 0.4),
            optima=1000 if dice.chance(0.65) else 1,
            polishes=dice.chance(0.5),
        )
    hardest = budget * dice.log_between(0.3, 20)  # gains in whole numbers
    return Collector(
        goals=round(dice.log_between(4, 60)),
        easiest=hardest * dice.log_between(1e-4, 0.1),
        hardest=hardest,
        chance=min(dice.log_between(0.15, 8), 1),
        reachable=min(dice.log_between(0.1, 25), 1),
        largest=round(dice.log_between(1, 10)),
    )


def tables(tasks: int, rng: np.random.Generator, alike: float | None = None) -> Floats:
    """[task, layer, number] One system's tables, whose normal scores correlate by `alike`."""
    alike = 1 - rng.random() ** 2 if alike is None else alike
    shared, own = rng.standard_normal(SHAPE), rng.standard_normal((tasks, *SHAPE))
    return _blended(shared, own, alike)


def tables_from(scores: Floats) -> Floats:
    """The same from normal scores [1 + task, layer, number], of which the first are shared."""
    alike = 1 - ndtr(scores[0, 0, -1]) ** 2  # no agent uses that number
    return _blended(scores[0], scores[1:], alike)


def _blended(shared: Floats, own: Floats, alike: float) -> Floats:
    return np.asarray(ndtr(np.sqrt(alike) * shared + np.sqrt(1 - alike) * own))


class Population(Settings):
    """Each task draws an agent of its own."""

    budget: Budget = 1e8
    alike: float | None = Field(None, ge=0, le=1)  # how alike the tasks are; None draws it

    def draw(self, tasks: int, rng: np.random.Generator) -> list[Agent]:
        """An agent for each task of one system."""
        return [agent_from(table, self.budget) for table in tables(tasks, rng, self.alike)]

    def run(self, budgets: Floats, rng: np.random.Generator) -> Floats:
        return self.draw(1, rng)[0].run(budgets, rng)


def is_population(agent: Agent) -> bool:
    """Whether it has yet to be drawn, and so has no truth."""
    return (
        is_population(agent.agent) if isinstance(agent, Faulty) else isinstance(agent, Population)
    )


def drawn(agent: Agent, tasks: int, rng: np.random.Generator | None) -> list[Agent]:
    """An agent for each task. Only a population uses `rng`, and without it stays undrawn."""
    return [on_task(own, task, tasks) for task, own in enumerate(_members(agent, tasks, rng))]


def _members(agent: Agent, tasks: int, rng: np.random.Generator | None) -> list[Agent]:
    if isinstance(agent, Faulty):
        return [Faulty(inner, agent.fault) for inner in _members(agent.agent, tasks, rng)]
    return agent.draw(tasks, rng) if rng and isinstance(agent, Population) else [agent] * tasks
