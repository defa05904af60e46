"""Our third result: the test that attains the bound on telling two slopes apart."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from elosim.agents.curves import ORIGIN, Steady
from elosim.theorems import our_laws
from elosim.theorems.experiments import Plot, Theorem, Values
from elosim.theorems.measure import scores_of

SLOW, FAST, CHECKPOINTS = 300, 500, 7
RISK = 0.05
ENOUGH = next(n for n in range(1, 100) if our_laws.least_error(n) <= RISK)
SESSIONS = 4500  # of each agent, in a batch


def _mistakes(decades: float, crossing: float, n: float, rng: np.random.Generator) -> float:
    """The share of pilots of n sessions on which the likelier agent is the wrong one."""
    x = np.linspace(0, decades, CHECKPOINTS)
    level = {slope: slope / 400 * math.log(10) * crossing * decades for slope in (SLOW, FAST)}
    slow, fast = (np.diff(10 ** (s / 400 * x), prepend=0) / math.exp(level[s]) for s in level)
    pilots, wrong = int(SESSIONS / math.sqrt(n)), 0.0
    for slope in level:
        scores = scores_of(Steady(slope=slope), pilots * int(n), 10 ** (ORIGIN + x), rng)
        best = np.maximum.accumulate(scores, axis=1) - level[slope]
        improved = np.diff(best, prepend=-np.inf) > 0
        evidence = improved @ np.log(fast / slow) - np.exp(-best) @ (fast - slow)
        wrong += np.mean((evidence.reshape(pilots, -1).sum(axis=1) > 0) != (slope == FAST)) / 2
    return wrong


def _best_test(
    label: str,
    at: Sequence[int],
    decades: float = 1,
    crossing: float = our_laws.HARDEST_CROSSING,
    *,
    broken: bool = True,
) -> Values:
    return Values(
        label,
        lambda n: f"mistakes with a pilot of {n:g}",
        at,
        partial(our_laws.least_error, decades=decades, checkpoints=CHECKPOINTS, crossing=crossing),
        partial(_mistakes, decades, crossing),
        "error",
        our_laws.least_error(at[-1]) if broken else None,
    )


THEOREM = Theorem(
    number="ours-3",
    title="The sessions that any estimator needs",
    gist=f"To tell a slope of {SLOW} from {FAST} with {RISK:.0%} of mistakes, from {CHECKPOINTS} "
    f"checkpoints over one decade, any estimator needs at least {ENOUGH} sessions.",
    brief="The bound is the error of the best possible test, which is told both agents' "
    "distributions. It is lower if sessions span two decades, or if the agents start level.",
    statement=f"Take two max-stable agents with slopes of {SLOW} and {FAST}, which are equally "
    "strong part of the way through the range. No rule that reads their best scores at the "
    "checkpoints errs less often, averaged over the two, than the likelihood-ratio test.",
    method="The test is run on simulated sessions, and its error is compared with the exact "
    "integral. It uses no ratings.",
    breaks=(
        "Over two decades the agents differ more, so each session says more.",
        "If both agents are known to start level, their final scores give the slope away.",
    ),
    plots={"error": Plot("The best possible test", "Sessions", "Chance of a mistake")},
    experiments=(
        _best_test("One decade", (1, 5, ENOUGH), broken=False),
        _best_test("Two decades", (1, 3), decades=2),
        _best_test("Known starting level", (1, 3), crossing=0),
    ),
)
