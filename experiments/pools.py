"""Pools of real runs for the field test, from optimisers that we did not write.

    python experiments/pools.py [FOLDER] [--only SOURCE] [--jobs N]

Each source is one file, FOLDER/SOURCE.csv.gz, with the columns system, task, session, budget and
score. Higher is better, so a minimised value is negated. A file holds each session's improvements
and a last row at its end. An optimiser that stops by itself, because it has converged, is charged
the rest of its budget: that is what one long session of it costs.
"""

import argparse
import time
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import cma
import numpy as np
import optuna
import pandas as pd
from joblib import Parallel, delayed
from scipy import optimize
from sklearn import datasets
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

SESSIONS = 40
SOLVED = 1e-8  # errors below this count as equal, as in the BBOB benchmark


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=0)


def ackley(x):
    waves = np.exp(np.cos(2 * np.pi * x).mean(axis=0))
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=0))) - waves


def griewank(x):
    return 1 + (x**2).sum(axis=0) / 4000 - np.cos(x.T / np.sqrt(np.arange(len(x)) + 1)).prod(-1)


def schwefel(x):
    return (418.9828872724339 - x * np.sin(np.sqrt(np.abs(x)))).sum(axis=0)


def styblinski_tang(x):
    return (39.16616570377142 + (x**4 - 16 * x**2 + 5 * x) / 2).sum(axis=0)


# Textbook functions of x [dimension] or [dimension, point], with minimum 0, and their usual boxes.
FUNCTIONS = {
    "rastrigin": (rastrigin, (-5.12, 5.12)),
    "ackley": (ackley, (-32.768, 32.768)),
    "griewank": (griewank, (-600.0, 600.0)),
    "schwefel": (schwefel, (-500.0, 500.0)),
    "styblinski-tang": (styblinski_tang, (-5.0, 5.0)),
    "rosenbrock": (optimize.rosen, (-5.0, 10.0)),
}


class Spent(Exception):
    """Raised through an optimiser to stop it at its budget."""


class Objective:
    """A test function that logs every evaluation."""

    def __init__(self, name: str, dimensions: int, budget: int) -> None:
        self.function, self.box = FUNCTIONS[name]
        self.bounds, self.budget, self.values = [self.box] * dimensions, budget, []

    def __call__(self, x):
        if len(self.values) >= self.budget:
            raise Spent
        value = self.function(np.clip(x, *self.box))
        self.values.extend(np.atleast_1d(value).tolist())
        return value

    def start(self, seed: int):
        return np.random.default_rng(seed).uniform(*self.box, len(self.bounds))


def differential_evolution(objective: Objective, seed: int) -> None:
    options = {"popsize": 5, "tol": 0, "polish": False, "vectorized": True, "updating": "deferred"}
    optimize.differential_evolution(objective, objective.bounds, rng=seed, **options)


def dual_annealing(objective: Objective, seed: int) -> None:
    optimize.dual_annealing(objective, objective.bounds, rng=seed)


def nelder_mead(objective: Objective, seed: int) -> None:
    start, options = objective.start(seed), {"maxfev": objective.budget, "fatol": SOLVED}
    optimize.minimize(objective, start, method="Nelder-Mead", options=options)


def cma_es(objective: Objective, seed: int) -> None:
    rng = np.random.default_rng(seed + 1)
    options = {"randn": lambda *shape: rng.standard_normal(shape), "seed": np.nan}
    options |= {"verbose": -9, "tolfun": SOLVED}
    search = cma.CMAEvolutionStrategy(objective.start(seed), np.ptp(objective.box) / 5, options)
    while not search.stop():
        points = search.ask()
        search.tell(points, objective(np.transpose(points)).tolist())


def tpe(objective: Objective, seed: int) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    for _ in range(objective.budget):
        trial = study.ask()
        point = [trial.suggest_float(f"x{i}", *box) for i, box in enumerate(objective.bounds)]
        study.tell(trial, float(objective(np.array(point))))


def minimised(optimiser: Callable, name: str, dimensions: int, budget: int, seed: int):
    """[evaluation] The scores of one session."""
    objective = Objective(name, dimensions, budget)
    with suppress(Spent):
        optimiser(objective, seed)
    return -np.maximum(objective.values[:budget], SOLVED)


@cache
def dataset(name: str):
    """At most 600 rows of a data set that comes with scikit-learn, standardised and shuffled."""
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    rows = np.random.default_rng(0).permutation(len(y))[:600]
    return scale(x[rows]), y[rows]


def network(name: str, width: int, rate: float, budget: int, seed: int):
    """[epoch] The mean log-likelihood of held-out labels."""
    x, y = dataset(name)
    model = MLPClassifier((width,), learning_rate_init=rate, random_state=seed)
    scores = []
    for _ in range(budget):
        model.partial_fit(x[::2], y[::2], classes=np.unique(y))
        chances = model.predict_proba(x[1::2])[np.arange(len(y) // 2), y[1::2]]
        scores.append(np.log(np.maximum(chances, 1e-15)).mean())
    return np.array(scores)


def mixture(name: str, components: int, budget: int, seed: int):
    """[step of EM] The mean log-likelihood of the data."""
    options = {"covariance_type": "diag", "init_params": "random_from_data", "reg_covar": 1e-2}
    model = GaussianMixture(components, max_iter=budget, tol=SOLVED, random_state=seed, **options)
    return np.array(model.fit(dataset(name)[0]).lower_bounds_[1:])


def searches(optimiser: Callable, budget: int, *dimensions: int) -> dict:
    return {
        f"{name}-{size}d": (partial(minimised, optimiser, name, size), budget)
        for name in FUNCTIONS
        for size in dimensions
    }


# source: {task: (a session as a function of its budget and seed, that budget)}
SOURCES = {
    "differential-evolution": searches(differential_evolution, 4096, 3, 8),
    "dual-annealing": searches(dual_annealing, 2048, 10),
    "nelder-mead": searches(nelder_mead, 2048, 4, 10),
    "cma-es": searches(cma_es, 2048, 3, 8),
    "optuna-tpe": searches(tpe, 128, 2),
    "neural-network": {
        f"{name}-width{width}": (partial(network, name, width, rate), 128)
        for name in ("digits", "breast_cancer", "wine")
        for width, rate in ((4, 0.05), (32, 0.003))
    },
    "gaussian-mixture": {
        f"{name}-{components}": (partial(mixture, name, components), 128)
        for name in ("digits", "breast_cancer", "wine", "diabetes")
        for components in (6, 16)
    },
}


def pool(source: str, task: str, sessions: int = SESSIONS) -> pd.DataFrame:
    """Seeds come from names, so that adding a pool changes no other."""
    run, budget = SOURCES[source][task]
    frames = []
    for session in range(sessions):
        with warnings.catch_warnings(action="ignore"):  # of searches cut short, as intended
            best = np.maximum.accumulate(run(budget, zlib.crc32(f"{task} {session}".encode())))
        gains = np.flatnonzero(np.diff(best, prepend=-np.inf) > 0)
        steps = np.union1d(gains, [budget - 1])
        rows = {"budget": steps + 1, "score": best[np.minimum(steps, len(best) - 1)]}
        frames.append(pd.DataFrame({"system": source, "task": task, "session": session, **rows}))
    return pd.concat(frames)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=Path("build/pools"))
    parser.add_argument("--only", choices=SOURCES, action="append")
    parser.add_argument("--jobs", type=int, default=1)
    asked = parser.parse_args()
    asked.folder.mkdir(parents=True, exist_ok=True)
    for source in asked.only or SOURCES:
        start = time.perf_counter()
        pools = Parallel(asked.jobs)(delayed(pool)(source, task) for task in SOURCES[source])
        path = asked.folder / f"{source}.csv.gz"
        compression = {"method": "gzip", "mtime": 0}
        pd.concat(pools).to_csv(path, index=False, float_format="%.10g", compression=compression)
        print(f"{path}: {len(pools)} pools in {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
