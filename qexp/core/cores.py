"""How many cores this process may use, and threads to use them with."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

# joblib sets these in its workers, and so do most cluster set-ups.
THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")


@functools.cache
def _granted(process: int) -> int:
    """Count the cores that the process's affinity and its container's quota allow."""
    import joblib

    return int(joblib.cpu_count())


def cores() -> int:
    """Count the cores that this process may use, within any limit on its threads."""
    limits = [os.environ.get(name, "") for name in THREAD_VARIABLES]
    return max(
        1, min([_granted(os.getpid()), *(int(limit) for limit in limits if limit.isdigit())])
    )


def share_of_cores(workers: int) -> dict[str, str]:
    """Return environment variables that keep one of `workers` processes to its share."""
    return dict.fromkeys(THREAD_VARIABLES, str(max(1, cores() // workers)))


@functools.cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, because threads do not survive a fork.
    return ThreadPoolExecutor(count, thread_name_prefix="qexp")


def on_all_cores(work: Callable[[int, int], object], items: int) -> None:
    """Call `work(part, parts)` once per core. It must release the GIL to gain anything."""
    parts = min(cores(), items)
    pending = [
        _helpers(cores() - 1, os.getpid()).submit(work, part, parts) for part in range(1, parts)
    ]
    work(0, max(parts, 1))
    for future in pending:
        future.result()


@functools.cache
def _blas() -> Any:
    # The controller finds only the libraries that are loaded: NumPy's, and SciPy's for Numba.
    import scipy.linalg.cython_blas  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """Keep BLAS to one thread, which is faster on small matrices and always rounds alike."""
    limit: AbstractContextManager[object] = _blas().limit(limits=1)
    return limit
