"""How time and memory grow with the data, and how the runner uses two cores.

Each case runs in a process of its own, so that its peak memory is its own. Name some of sessions,
tasks, rows and workers to measure only those.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import active_children, get_context
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import elosim

# (tasks, sessions, rows of each session), and the same with ten times as much of one of them.
GROWTH = {
    "sessions": [(1, 1_000, 19), (1, 10_000, 19)],
    "tasks": [(200, 5, 19), (2_000, 5, 19)],
    "rows": [(10, 50, 1_000), (10, 50, 10_000)],
}
STUDY = {"agents": {"agent": "diminishing"}, "design": {"sessions": 20}}


def write(file, tasks, sessions, rows):
    elosim.simulate("diminishing", tasks=tasks, sessions=sessions, rows=rows, output=file)


def analysis(file, method):
    elosim.analyze(elosim.simulate("iid").table, method=method)  # loads the compiled code
    grid = [1e8 * 0.85**i for i in range(19)]
    with threadpool_limits(1):
        run = partial(elosim.analyze, file, method=method, checkpoints=grid)
        return min(timed(run, time.process_time) for _ in range(2))


def study(replicates, jobs):
    elosim.run(STUDY, replicates=40, jobs=jobs)  # starts the workers
    seconds = timed(partial(elosim.run, STUDY, replicates=replicates, jobs=jobs), time.perf_counter)
    for worker in active_children():  # idle ones would keep this process for five minutes
        worker.terminate()
    return seconds


def timed(function, clock):
    start = clock()
    function()
    return clock() - start


def with_peak(function, *arguments):
    return function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def alone(function, *arguments):
    """The function's result, and its peak memory in MiB (on Linux)."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(with_peak, function, *arguments).result()


def growth(folder, names):
    for name in names:
        files = [folder / "small.csv", folder / "large.csv"]
        for file, shape in zip(files, GROWTH[name], strict=True):
            alone(write, file, *shape)
        for method in ("paper", "calibrated"):
            (small, _), (large, peak) = (alone(analysis, file, method) for file in files)
            figures = {"time ratio": large / small, "seconds": large, "peak MiB": peak}
            yield {"ten times the": name, "method": method, **figures}


def workers():
    # Interleaved, so that a busy moment slows both alike.
    rounds = [[alone(study, 3000, jobs) for jobs in (1, 2)] for _ in range(3)]
    (one, _), (two, large) = np.median(rounds, axis=0)
    small = alone(study, 300, 2)[1]
    print(f"Two workers are {one / two:.2f} times as fast as one ({one:.0f} s and {two:.0f} s).")
    print(f"Ten times the replicates: {large / small:.2f} times the memory ({large:.0f} MiB).")


if __name__ == "__main__":
    chosen = sys.argv[1:] or [*GROWTH, "workers"]
    with tempfile.TemporaryDirectory() as scratch:
        rows = growth(Path(scratch), [name for name in chosen if name != "workers"])
        print(pd.DataFrame(rows).round(1).to_string(index=False))
    if "workers" in chosen:
        workers()
