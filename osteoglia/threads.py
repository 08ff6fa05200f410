"""Our matrices are small, and numpy's idle threads spin on the cores that the networks need."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

VARIABLE = "OPENBLAS_NUM_THREADS"
"""Our own processes set it before they import numpy."""


def one_matrix_thread() -> AbstractContextManager[Any]:
    """For a call in a user's process, which gets its threads back afterwards."""
    if VARIABLE in os.environ:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")
