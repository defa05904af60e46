"""Ways to spend one budget. Each returns the best score [run] of so many independent runs."""

import numpy as np

from elosim.agents.protocol import Agent, Branching
from elosim.arrays import Floats

LOOKS = 100  # at which a stall can be noticed, over the whole budget


def equal_split(
    agent: Agent, budget: float, runs: int, rng: np.random.Generator, sessions: int
) -> Floats:
    return _best_of(agent, np.full(sessions, budget / sessions), runs, rng)


def luby(agent: Agent, budget: float, runs: int, rng: np.random.Generator, units: int) -> Floats:
    """Restarts of 1, 1, 2, 1, 1, 2, 4, ... units, until `units` are spent (Luby et al., 1993)."""
    lengths = [1]
    while sum(lengths) < units:
        lengths = [*lengths, *lengths, 2 * lengths[-1]]
    spent = np.diff(np.minimum(np.cumsum(lengths), units), prepend=0)
    return _best_of(agent, spent[spent > 0] * budget / units, runs, rng)


def halving(
    agent: Agent, budget: float, runs: int, rng: np.random.Generator, rounds: int
) -> Floats:
    """Each round shares an equal part of the budget, and then the worse half stop."""
    alive = 2 ** np.arange(rounds - 1, -1, -1)
    best = _trajectories(agent, np.cumsum(budget / rounds / alive), runs, alive[0], rng)
    for step, count in enumerate(alive):
        leaders = np.argsort(-best[..., step], axis=1, kind="stable")[:, : max(count // 2, 1)]
        best = np.take_along_axis(best, leaders[..., None], axis=1)
    return best[:, 0, -1]


def restart_on_stall(
    agent: Agent, budget: float, runs: int, rng: np.random.Generator, patience: float
) -> Floats:
    """A new session starts once the share `patience` of the budget brings no better score."""
    wait, looks = max(1, round(patience * LOOKS)), np.arange(1, LOOKS + 1)
    best = _trajectories(agent, budget * looks / LOOKS, runs, -(-LOOKS // wait), rng)
    padded = np.pad(best, ((0, 0), (0, 0), (wait, 0)), constant_values=-np.inf)
    stalled = (best == padded[..., :LOOKS]) & (looks >= wait)
    wanted = np.where(stalled.any(axis=2), stalled.argmax(axis=2) + 1, LOOKS)
    granted = np.diff(np.minimum(wanted.cumsum(axis=1), LOOKS), prepend=0)
    return np.asarray(np.where(looks <= granted[..., None], best, -np.inf).max(axis=(1, 2)))


def branching(
    agent: Branching, budget: float, runs: int, rng: np.random.Generator, width: int
) -> Floats:
    """For `width` rounds, `width` copies go on from the state of the best session so far."""
    stretch = budget / width**2
    state = agent.freeze(runs * width, stretch, rng)
    for _ in range(width - 1):
        leaders = state.best.reshape(runs, width).argmax(axis=1) + width * np.arange(runs)
        state = state.take(leaders.repeat(width)).advance(state.budget + stretch, rng)
    return np.asarray(state.best.reshape(runs, width).max(axis=1))


def _best_of(agent: Agent, lengths: Floats, runs: int, rng: np.random.Generator) -> Floats:
    scores = agent.run(np.tile(lengths, runs)[:, None], rng)
    return np.asarray(np.fmax(scores, -np.inf).reshape(runs, -1).max(axis=1))


def _trajectories(
    agent: Agent, budgets: Floats, runs: int, sessions: int, rng: np.random.Generator
) -> Floats:
    """[run, session, step] Best so far. A policy looks only at the steps that it has paid for."""
    scores = np.fmax(agent.run(np.tile(budgets, (runs * sessions, 1)), rng), -np.inf)
    return np.maximum.accumulate(scores, axis=1).reshape(runs, sessions, -1)
