"""Benchmarks, each run as `python -m benchmarks.<name>`."""

import os

# One thread for us and for every peer; set here, before any numerical library loads.
for _variable in (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
):
    os.environ.setdefault(_variable, "1")
