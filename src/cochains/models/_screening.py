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
from cochains.data import Dataset
from cochains.data._molecules import listed_dataset

from ._inputs import reading_for
from ._model import Model, overflows
from ._results import Found

_ROWS_IN_PIECE, _CONFORMERS_IN_PIECE = 1000, 32
# With fewer pieces for each, starting the processes takes longer than they save.
_PIECES_FOR_PROCESS = 3


class _Piece(NamedTuple):
    """The results for a run of rows, without their meshes, which would be slow to send back."""

    rows: HostArray
    skipped: dict[int, str]
    refused: dict[int, str]
    values: HostArray
    more: Weights


def screen(
    model: Model, path: Path, smiles: str | None, embed: bool, backend: str, device: str
) -> Found:
    """The predictions for a file, or its features."""
    # A column of inputs is read whole, since all its cells show what a comma means.
    later = (backend, device) == ("numpy", "cpu") and not model._trained.recipe.inputs
    dataset = model._read(path, smiles, later)
    if not (dataset._is_unread and len(dataset.table)):
        return _found(model, dataset, embed, backend, device)
    texts = dataset.table[str(dataset.smiles_column)]
    size = _CONFORMERS_IN_PIECE if dataset.conformers else _ROWS_IN_PIECE
    pieces = [(start, texts[start : start + size]) for start in range(0, len(texts), size)]
    done = list(_mapped(functools.partial(_piece, model, embed), pieces))
    rows = np.concatenate([own.rows for own in done])
    skipped = {row: reason for own in done for row, reason in own.skipped.items()}
    return Found(
        dataclasses.replace(dataset, rows=rows, skipped=skipped),
        np.concatenate([own.values for own in done]),
        None if embed else model._trained.outputs,
        {name: np.concatenate([own.more[name] for own in done]) for name in done[0].more},
        {row: reason for own in done for row, reason in own.refused.items()},
    )


def _found(
    model: Model, dataset: Dataset, embed: bool, backend: str = "numpy", device: str = "cpu"
) -> Found:
    if not embed:
        return model._found(dataset, backend, device)
    features = model._features(dataset)
    return Found(dataset, features, None, refused=overflows(model._trained, dataset, features))


def _piece(model: Model, embed: bool, piece: tuple[int, list[str]]) -> _Piece:
    start, texts = piece
    found = _found(model, listed_dataset(texts, reading_for(model._trained)), embed)
    skipped, refused = (
        {start + row: reason for row, reason in reasons.items()}
        for reasons in (found.dataset.skipped, found.refused)
    )
    return _Piece(start + found.dataset.rows, skipped, refused, found.values, found.more)


def _mapped(
    job: Callable[[tuple[int, list[str]]], _Piece], pieces: list[tuple[int, list[str]]]
) -> Iterator[_Piece]:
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
