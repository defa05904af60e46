"""Agents that could have produced a pilot: draws from a posterior, by synthetic likelihood.

Ranks with ties and uneven depths have no handy likelihood. So pilots of the same layout are
simulated, and show how their traits scatter around a rough formula. That gives a likelihood, which
narrows the agents down, and the next round simulates only those.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from elosim.arrays import Floats
from elosim.planning import prior
from elosim.planning.fitted import Fitted, best_scores
from elosim.planning.sampler import bridge
from elosim.planning.traits import TRAITS, Layout, expected, steadied
from elosim.trajectories.panel import Panel

PARTICLES = 400
ROUNDS = 3
MISFIT = 0.012  # noise in a steadied trait that no number of sessions removes
FREEDOM = 12  # of the Student likelihood: a pilot that no agent matches leaves more doubt
KNOT = 0.02  # spacing in log budget
TIE_PATTERNS = 8  # tasks whose ties are kept; the truth of each takes time
CHUNK = 500_000  # simulated values held at once


@dataclass(frozen=True)
class Draw:
    """One agent from the posterior."""

    untied: Fitted
    checkpoints: Floats
    ties: list[tuple[Floats, Floats]]  # by task: weights [checkpoint], and quantiles [tie, 2]

    def build(self) -> list[Fitted]:
        """The agent on each kind of task, with ties where that task of the pilot had them."""
        if not any(len(quantiles) for _, quantiles in self.ties):
            return [self.untied]
        points = self.untied.lattice(self.checkpoints)
        cdfs = self.untied.cdfs(self.checkpoints, points)
        return [
            replace(self.untied, ties=_scores_at(quantiles, weights @ cdfs, points))
            for weights, quantiles in self.ties
        ]


@dataclass(frozen=True)
class Fit:
    draws: list[Draw]
    observed: Floats  # [trait, step] of the pilot
    simulated: Floats  # [draw, trait, step] of a pilot from each draw

    @property
    def match(self) -> float:
        """The share of simulated pilots that are further from the others than the real one is."""
        traits = steadied(np.concatenate([self.simulated, self.observed[None]]))
        distance = ((traits - traits.mean(axis=0)) ** 2 / (traits.var(axis=0) + MISFIT**2)).sum(
            axis=(1, 2)
        )
        return float((distance[:-1] >= distance[-1]).mean())


def fit(panel: Panel, deepest: float, tasks: int, rng: np.random.Generator) -> Fit:
    """Agents for studies of `tasks` tasks that go up to the budget `deepest`, in random order.

    At each checkpoint of `panel`, some task must have two sessions.
    """
    layout, x = Layout(panel), np.log(panel.checkpoints)
    belief = prior.Prior(x[0], x[-1], max(x[-1], np.log(deepest)))
    observed = layout.traits(layout.values[None])[0]
    particles = rng.standard_normal((PARTICLES, prior.SIZE))
    steps = len(x) - 1
    old = _Emulator(np.eye(len(TRAITS) * steps), np.zeros(len(TRAITS) * steps), None)

    def likelihoods(pair: tuple[_Emulator, _Emulator], normals: Floats) -> Floats:
        formula = _flat(expected(belief.shapes(normals, x)))
        return np.array([emulator.likelihood(formula, target) for emulator in pair])

    target = _flat(observed[None])
    for _ in range(ROUNDS):
        shapes = belief.shapes(particles, x)
        new = old.refined(_flat(expected(shapes)), _flat(_pilots(shapes, layout, rng)), layout)
        particles, old = bridge(particles, partial(likelihoods, (old, new)), rng), new

    knots = np.linspace(belief.first, belief.last, int((belief.last - belief.first) / KNOT) + 2)
    shapes, ties = belief.shapes(particles, knots), _tie_patterns(layout, tasks)
    agents = zip(shapes.luck, shapes.warmth, shapes.spread[:, 0], shapes.taper[:, 0], strict=True)
    draws = [Draw(Fitted(knots, *a, np.empty((0, 2))), panel.checkpoints, ties) for a in agents]
    return Fit(draws, observed, _pilots(belief.shapes(particles, x), layout, rng))


@dataclass(frozen=True)
class _Emulator:
    """A pilot's steadied traits, as a linear function of the formula's plus noise."""

    slopes: Floats  # [trait x step, trait x step]
    offsets: Floats
    whitener: Floats | None  # of the noise; None before anything is known

    def likelihood(self, formula: Floats, target: Floats) -> Floats:
        if self.whitener is None:
            return np.zeros(len(formula))
        misses = (formula @ self.slopes + self.offsets - target) @ self.whitener
        return np.asarray(-(FREEDOM + target.size) / 2 * np.log1p((misses**2).sum(1) / FREEDOM))

    def refined(self, formula: Floats, traits: Floats, layout: Layout) -> "_Emulator":
        """Each trait is regressed on its own step's formulas. What they leave open is kept."""
        sessions = np.tile(layout.sessions, len(TRAITS))
        step = np.arange(len(sessions)) % len(layout.sessions)
        same_step = step[:, None] == step
        centred = formula - formula.mean(axis=0)
        misses = traits - formula @ self.slopes
        gram = centred.T @ centred * same_step + np.diag(1 / sessions + 0.01)
        slopes = self.slopes + np.linalg.solve(gram, centred.T @ misses * same_step)
        misses = traits - formula @ slopes
        noise = np.cov(misses.T) * np.where(same_step, 1, 0.9)
        noise += np.diag(MISFIT**2 + 0.01 / sessions)
        return _Emulator(slopes, misses.mean(axis=0), np.linalg.inv(np.linalg.cholesky(noise)).T)


def _flat(traits: Floats) -> Floats:
    return steadied(traits).reshape(len(traits), -1)


def _pilots(shapes: prior.Shapes, layout: Layout, rng: np.random.Generator) -> Floats:
    """[agent, trait, step] The traits of one pilot from each agent."""
    agents, traits = np.arange(len(shapes.luck)), []
    for some in np.array_split(agents, 1 + len(agents) * layout.values.size // CHUNK):
        luck = np.broadcast_to(shapes.luck[some, None], (len(some), *layout.values.shape))
        warmth, spread = shapes.warmth[some, None], shapes.spread[some, None]
        taper = shapes.taper[some, None]
        traits.append(layout.traits(best_scores(luck, warmth, spread, taper, rng)))
    return np.concatenate(traits)


def _tie_patterns(layout: Layout, most: int) -> list[tuple[Floats, Floats]]:
    """Of tasks that are evenly spread from the least tied to the most."""
    totals = layout.reached.sum(axis=1)
    tied = [np.diff(ties).sum() / total for ties, total in zip(layout.ties, totals, strict=True)]
    parts = np.array_split(np.argsort(tied), min(len(tied), most, TIE_PATTERNS))
    tasks = [part[len(part) // 2] for part in parts]
    return [(layout.reached[t] / totals[t], layout.ties[t] / totals[t]) for t in tasks]


def _scores_at(quantiles: Floats, cdf: Floats, points: Floats) -> Floats:
    scores = np.interp(quantiles, cdf, points)
    return np.where(quantiles == 0, -np.inf, np.where(quantiles == 1, np.inf, scores))
