"""Where a batch's calls run: on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from osteoglia.cohort.lanes import Lost, close_lanes, in_lane
from osteoglia.errors import InputError
from osteoglia.threads import VARIABLE

T = TypeVar("T")
MOST_WORKERS = 8
"""By default. Each can need over a gigabyte."""
THREAD_VARIABLES = ("OMP_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS")


@dataclass(frozen=True)
class Pool:
    executor: Executor
    width: Callable[[], int]
    """How many calls can run at once."""
    seconds: float
    environment: dict[str, str]

    def map(self, function: Callable[..., Any], calls: Iterable[tuple[T, tuple]]) -> Iterator[tuple[T, Any]]:
        """Each call's tag with its answer, or with `Lost`, as they end. Few calls are taken ahead of their turn."""
        running: dict[Future, T] = {}

        def ended() -> Iterator[tuple[T, Any]]:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                # Dask gives up on a call whose workers keep dying, with an error of its own.
                error = Lost("crashed") if future.cancelled() else future.exception()
                answer = future.result() if error is None else error if isinstance(error, Lost) else Lost("crashed")
                yield running.pop(future), answer

        for tag, arguments in calls:
            running[self.executor.submit(in_lane, function, arguments, self.seconds, self.environment)] = tag
            while len(running) >= 2 * self.width():
                yield from ended()
        while running:
            yield from ended()


@contextmanager
def pool(workers: int | None, scheduler: str | None, seconds: float, scratch: Path) -> Iterator[Pool]:
    """Lanes keep their temporary files in `scratch`, so that a killed one leaves no images elsewhere."""
    if (workers is not None and not 0 < workers <= 256) or not 0 < seconds < 10**6:
        raise InputError("--workers must be from 1 to 256, and --timeout over 0 and under a million.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = workers or min(cores, MOST_WORKERS)
    threads = 1 if scheduler else max(cores // count, 1)
    environment = dict.fromkeys(THREAD_VARIABLES, str(threads)) | {VARIABLE: "1", "TMPDIR": str(scratch)}
    if scheduler:
        with _client(scheduler) as client:
            yield Pool(
                client.get_executor(pure=False), lambda: sum(client.nthreads().values()) or 1, seconds, environment
            )
        return
    executor = ThreadPoolExecutor(count)
    try:
        yield Pool(executor, lambda: count, seconds, environment)
    finally:
        executor.shutdown(cancel_futures=True)
        close_lanes(environment)


def _client(scheduler: str) -> Any:
    try:
        from distributed import Client

        return Client(scheduler, timeout=15, set_as_default=False)
    except ImportError as error:
        raise InputError('A cluster needs Dask. In the checkout, run: pip install ".[cluster]"') from error
    except (OSError, ValueError) as error:
        raise InputError("No Dask scheduler answers at that address. Check --scheduler.") from error
