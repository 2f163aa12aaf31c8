"""A model applied to a file. A long table of SMILES is read in pieces, on all cores."""

import dataclasses
import functools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._nn.layers import Weights
from cochains.data import Dataset, listed_dataset

from ._inputs import reading_for
from ._model import Model

_ROWS_IN_PIECE, _CONFORMERS_IN_PIECE = 1000, 32
# With fewer pieces for each, starting the processes takes longer than they save.
_PIECES_FOR_PROCESS = 3


class _Found(NamedTuple):
    rows: HostArray
    skipped: dict[int, str]
    values: HostArray
    more: Weights


def screen(
    model: Model, path: Path, smiles: str | None, embed: bool, backend: str, device: str
) -> tuple[Dataset, HostArray, Weights]:
    """What a head writes: the data set, its predictions or features, and further columns."""
    # A column of inputs is read whole, since all its cells show what a comma means.
    later = (backend, device) == ("numpy", "cpu") and not model._trained.recipe.inputs
    dataset = model._read(path, smiles, later)
    if not (dataset._is_unread and len(dataset.table)):
        return dataset, *_results(model, dataset, embed, backend, device)
    texts = dataset.table[str(dataset.smiles_column)]
    size = _CONFORMERS_IN_PIECE if dataset.conformers else _ROWS_IN_PIECE
    pieces = [(start, texts[start : start + size]) for start in range(0, len(texts), size)]
    rows, skipped, values, more = zip(
        *_mapped(functools.partial(_piece, model, embed), pieces), strict=True
    )
    reasons = {row: reason for own in skipped for row, reason in own.items()}
    return (
        dataclasses.replace(dataset, rows=np.concatenate(rows), skipped=reasons),
        np.concatenate(values),
        {name: np.concatenate([own[name] for own in more]) for name in more[0]},
    )


def _results(
    model: Model, dataset: Dataset, embed: bool, backend: str = "numpy", device: str = "cpu"
) -> tuple[HostArray, Weights]:
    return (model._features(dataset), {}) if embed else model._results(dataset, backend, device)


def _piece(model: Model, embed: bool, piece: tuple[int, list[str]]) -> _Found:
    start, texts = piece
    dataset = listed_dataset(texts, reading_for(model._trained))
    skipped = {start + row: reason for row, reason in dataset.skipped.items()}
    return _Found(start + dataset.rows, skipped, *_results(model, dataset, embed))


def _mapped(
    job: Callable[[tuple[int, list[str]]], _Found], pieces: list[tuple[int, list[str]]]
) -> Iterator[_Found]:
    processes = min(os.cpu_count() or 1, len(pieces) // _PIECES_FOR_PROCESS, 32)
    if processes < 2:
        yield from map(job, pieces)
        return
    # Each process has one core.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _follow) as pool:
        yield from pool.map(job, pieces)


def _follow() -> None:
    """Make a worker leave Ctrl-C to its parent, and end when that does, by whatever signal."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
