"""Whole agents from the posterior: members of the population that could have made a pilot.

The network gives only marginals. So members are moved at random, under the prior, and kept while
their own pilots get nearly the network's answers for the real one (sequential Monte Carlo with
approximate Bayesian computation).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from elosim.agents import population
from elosim.agents.protocol import Agent
from elosim.arrays import Floats
from elosim.inference import network
from elosim.inference.ladder import Ladder
from elosim.inference.summaries import CHANCES, RANKED, summarise
from elosim.trajectories.panel import Panel

PARTICLES = 80
FIRST_DRAWS = 480
ROUNDS = 18
KEPT = 0.8  # of the particles in each round. Dropping more leaves too few that differ
STALLED = 0.1  # the share of moves kept at which a closer match is only luck
MOST_SESSIONS = 128  # in a simulated pilot; a larger real one is matched by parts of this size
KINDS = 3  # of task, which are dealt to a system's tasks in turn


@dataclass(frozen=True)
class Draws:
    systems: list[list[Agent]]  # [draw][kind of task]
    observed: Floats  # [rung, summary] of the pilot
    simulated: Floats  # [draw, rung, summary] of a fresh pilot like it


def draws(panel: Panel, budget: float, shortest: float, rng: np.random.Generator) -> Draws:
    """For splits of `budget` into sessions no shorter than `shortest`."""
    ladder = Ladder(budget)
    rungs = round(float(ladder.rung_of(np.array(shortest)))) + 1
    parts = [_part(panel, rng) for _ in range(8 if len(panel.task) > MOST_SESSIONS else 1)]
    observed = np.array([summarise(part, ladder) for part in parts])
    target, layout = _statistics(observed, rungs).mean(axis=0), parts[0]
    kind = np.unique(layout.task, return_inverse=True)[1] % KINDS

    def system(scores: Floats) -> list[Agent]:
        return [population.agent_from(t, budget) for t in population.tables_from(scores)]

    def pilots(particles: Floats) -> Floats:
        found = []
        for scores in particles:
            values = np.empty(layout.values.shape)
            for own, agent in enumerate(system(scores)):
                budgets = np.tile(layout.checkpoints, ((kind == own).sum(), 1))
                values[kind == own] = np.maximum.accumulate(agent.run(budgets, rng), axis=1)
            values[np.isnan(layout.values)] = np.nan
            found.append(summarise(replace(layout, values=values), ladder))
        return np.array(found)

    def distances(particles: Floats) -> Floats:
        return np.asarray(((_statistics(pilots(particles), rungs) - target) ** 2).sum(axis=1))

    # Normal scores: one table that a system's tasks share, and one for each kind of task.
    particles = rng.standard_normal((FIRST_DRAWS, kind.max() + 2, *population.SHAPE))
    far = distances(particles)
    kept = far.argsort()[:PARTICLES]
    for _ in range(ROUNDS):
        particles, far = particles[kept], far[kept]
        step = rng.uniform(0, 0.9, (PARTICLES, 1, 1, 1)) ** 2
        moved = np.sqrt(1 - step**2) * particles + step * rng.standard_normal(particles.shape)
        taken = (new := distances(moved)) <= far.max()
        particles[taken], far[taken] = moved[taken], new[taken]
        if taken.mean() < STALLED:
            break
        kept = np.resize(rng.permutation(far.argsort()[: int(KEPT * PARTICLES)]), PARTICLES)
    particles = rng.permutation(particles)
    return Draws([system(scores) for scores in particles], observed.mean(axis=0), pilots(particles))


def _statistics(summaries: Floats, rungs: int) -> Floats:
    """[pilot, statistic] What each split is worth, and how the sessions go about improving."""
    outputs = network.forward(network.shipped(), summaries.transpose(1, 0, 2))
    worth = outputs.win_rate[:rungs].T  # it weighs most, since regrets follow from it
    habits = summaries[:, :rungs, len(CHANCES) : RANKED].mean(axis=1)
    return np.column_stack([10 * expit(worth), 2 * np.diff(worth), habits])


def _part(panel: Panel, rng: np.random.Generator) -> Panel:
    """At most MOST_SESSIONS, of whole tasks where possible, so that each keeps its rivals."""
    if len(panel.task) <= MOST_SESSIONS:
        return panel
    order = np.lexsort((rng.random(len(panel.task)), rng.random(len(panel.tasks))[panel.task]))
    starts = np.flatnonzero(np.diff(panel.task[order], prepend=-1))
    place = np.arange(len(order)) - np.repeat(starts, np.diff(starts, append=len(order)))
    share = max(MOST_SESSIONS // len(starts), 8)
    return panel.take(order[place < share][:MOST_SESSIONS])
