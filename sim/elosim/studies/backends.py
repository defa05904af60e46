"""Where jobs run: this process, local workers, or a dask cluster. Each has one BLAS thread."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from elosim.errors import InputError
from elosim.studies.study import own_digest

J = TypeVar("J")
R = TypeVar("R")

_DIED = (
    "a worker died, perhaps out of memory or in a crash of user code. Finished replicates are "
    "kept, and the same command goes on"
)


def locally(work: Callable[[J], R], jobs: Iterable[J], workers: int) -> Generator[R, None, None]:
    """Results as they finish."""
    if workers == 1:
        with threadpool_limits(1):
            yield from map(work, jobs)
        return
    start = {"initializer": _follow_parent, "initargs": (os.getpid(),)}
    with parallel_config("loky", inner_max_num_threads=1, **start):
        parallel = Parallel(workers, return_as="generator_unordered")
        try:
            yield from parallel(delayed(work)(job) for job in jobs)
        except TerminatedWorkerError as error:
            raise InputError(_DIED) from error


def on_cluster(
    work: Callable[[J], R], jobs: Iterable[J], workers: int, scheduler: str | None
) -> Generator[R, None, None]:
    """Results as they finish. The scheduler gives a lost worker's jobs to another."""
    try:
        from distributed import Client, KilledWorker, LocalCluster, as_completed
    except ImportError:
        raise InputError('the dask backend needs an extra: pip install "elosim[cluster]"') from None

    with ExitStack() as stack:
        address = scheduler or stack.enter_context(
            LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        )
        try:
            client = stack.enter_context(Client(address, timeout=10, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(f"no dask scheduler answers at {scheduler}") from error
        waiting, digest = iter(jobs), own_digest()
        futures = (client.submit(_checked, work, job, digest, pure=False) for job in waiting)
        threads = sum(client.nthreads().values())
        running = as_completed(list(islice(futures, 8 * max(threads, workers))), loop=client.loop)
        for future in running:
            try:
                yield future.result()
            except KilledWorker as error:
                raise InputError(_DIED) from error
            running.update(list(islice(futures, 1)))


def _checked(work: Callable[[J], R], job: J, digest: str) -> R:
    if digest != own_digest():
        raise InputError("the cluster's workers have another version of elosim installed")
    _one_thread()
    return work(job)


@cache
def _one_thread() -> Any:
    return threadpool_limits(1)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()
