"""Timing, memory and tables for the benchmarks."""

import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence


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


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()
