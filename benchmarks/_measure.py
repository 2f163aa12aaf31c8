"""Timing, memory and tables for the benchmarks."""

import multiprocessing
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def seconds(*jobs: Callable[[], object], repeats: int = 5, warmups: int = 1) -> list[float]:
    """Median CPU time of each job. The jobs take turns, so that drift touches all alike."""
    samples: list[list[float]] = [[] for _ in jobs]
    for _ in range(warmups + repeats):
        for job, times in zip(jobs, samples, strict=True):
            start = time.process_time()
            job()
            times.append(time.process_time() - start)
    return [statistics.median(times[warmups:]) for times in samples]


def peak_megabytes(job: Callable[[], object]) -> float:
    """The most memory that Python and NumPy held at once for the job."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def resident_megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def in_fresh_process(job: Callable[..., object], *arguments: object) -> object:
    """The job's result, from a process whose peak memory is the job's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()
