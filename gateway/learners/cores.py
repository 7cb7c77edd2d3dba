"""Shares the CPU's cores between the encoder and the rest of a head."""

import os
from functools import cache
from threading import Lock
from typing import Any

import numpy

from gateway.learners.learner import Vectors

_FEWEST_ROWS_FOR_BLAS = 4
# The limit is the whole process's, so two threads must not set it and restore it in turn.
_limiting = Lock()


@cache
def cores() -> int:
    """Those that this process may use. Ray and Spark tell a worker its share in OMP_NUM_THREADS."""
    import joblib

    share = os.environ.get("OMP_NUM_THREADS", "")
    count: int = joblib.cpu_count(only_physical_cores=True)
    return min(count, int(share)) if share.isdecimal() and int(share) else count


def dot_products(rows: Vectors, others: Vectors) -> Vectors:
    """BLAS's threads spin for a while after each call, on cores that the encoder needs. So it gets few, or none."""
    if len(rows) < _FEWEST_ROWS_FOR_BLAS:
        return numpy.asarray(numpy.einsum("nd,ed->ne", rows, others))
    with _limiting, _blas().limit(limits=max(1, cores() // 2)):
        return rows @ others.T


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
