"""Sequential Monte Carlo for parameters whose prior is standard normal."""

from collections.abc import Callable

import numpy as np

from elosim.arrays import Floats

MOVES = 14  # of every particle, after each resampling
KEPT = 0.5  # effective share of the particles that each reweighting leaves


def bridge(
    particles: Floats, likelihoods: Callable[[Floats], Floats], rng: np.random.Generator
) -> Floats:
    """Carry particles [particle, parameter] from one posterior to another.

    `likelihoods` gives [2, particle]: the log likelihood that they follow, and the one to reach.
    """
    count, done = len(particles), 0.0
    logs = likelihoods(particles)
    while done < 1:
        step, change = 1 - done, logs[1] - logs[0]
        while True:
            weights = np.exp(step * (change - change.max()))
            if weights.sum() ** 2 >= KEPT * count * (weights @ weights):
                break
            step *= 0.8
        done = 1.0 if step == 1 - done else done + step
        marks = (rng.random() + np.arange(count)) / count * weights.sum()
        chosen = rng.permutation(np.searchsorted(weights.cumsum()[:-1], marks))
        particles, logs = particles[chosen], logs[:, chosen]
        for move in range(MOVES):
            proposed, odds = (_redrawn if move % 2 else _shifted)(particles, rng)
            fresh = likelihoods(proposed)
            odds += np.array([1 - done, done]) @ (fresh - logs)
            taken = -rng.standard_exponential(count) < odds
            particles[taken], logs[:, taken] = proposed[taken], fresh[:, taken]
    return particles


def _redrawn(particles: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A few parameters drawn afresh, wholly or in part, and the log prior odds: none."""
    some = rng.random(particles.shape) < 0.12
    fresh = rng.choice([0.3, 1.0], (len(particles), 1))
    proposed = particles.copy()
    fresh = np.broadcast_to(fresh, some.shape)[some]
    proposed[some] = np.sqrt(1 - fresh**2) * particles[some] + fresh * rng.normal(size=len(fresh))
    return proposed, np.zeros(len(particles))


def _shifted(particles: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Moved along the difference of two other particles, which suits the posterior's shape."""
    count = len(particles)
    one, other = (np.arange(count) + rng.integers(1, count, (2, count))) % count
    some = rng.random(particles.shape) < rng.choice([0.15, 0.4, 1.0], (count, 1))
    size = rng.uniform(0.3, 1.7, (count, 1)) / np.sqrt(np.maximum(some.sum(axis=1), 1))[:, None]
    proposed = particles + some * size * (particles[one] - particles[other])
    return proposed, (particles**2 - proposed**2).sum(axis=1) / 2
