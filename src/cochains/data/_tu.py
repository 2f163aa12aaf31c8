"""The graphs of a TU folder as a data set."""

import warnings
from pathlib import Path

import numpy as np

from cochains._base import limits
from cochains._base.arrays import HostArray
from cochains.io import listing, read_tu, tu_indicators

from ._dataset import Dataset, graph_batch, readable_rows
from ._source import Source


def read(source: Source) -> Dataset | None:
    if not (indicators := tu_indicators(source.path)):
        return None
    if len(indicators) > 1:
        names = listing(file.name for file in indicators)
        raise ValueError(f"Expected one TU data set in {source.path}, got {names}. Separate them.")
    graphs, pairs, labels, points, attributes, table = read_tu(indicators[0])
    present, owners = np.unique(graphs, return_inverse=True)
    empty = np.setdiff1d(np.arange(len(table)), present)
    skipped = dict.fromkeys(empty.tolist(), "the graph has no nodes")
    lines = _distinct_edges(pairs, owners, source.path)
    embedded = points is not None
    if points is None:
        degrees = np.bincount(pairs[lines].ravel(), minlength=len(graphs))
        points = degrees[:, None] if labels is None else _one_hot(labels)
    return Dataset(
        meshes=graph_batch(points, pairs[lines], owners, len(present)),
        table=table,
        rows=readable_rows(len(table), skipped),
        skipped=skipped,
        kind="graphs",
        embedded=embedded,
        vertex_labels=None if labels is None else labels[np.argsort(owners, kind="stable")],
        edge_attributes=None if attributes is None else attributes[lines],
    )


def _distinct_edges(pairs: HostArray, owners: HostArray, path: Path) -> HostArray:
    """The first line that lists each edge, graph after graph, which is the order of the batch."""
    keys = pairs.min(axis=1) * len(owners) + pairs.max(axis=1)
    lines = np.sort(np.unique(keys, return_index=True)[1])
    loops = pairs[lines, 0] == pairs[lines, 1]
    if loops.any():
        warnings.warn(f"Dropped {loops.sum():,} self-loops in {path}.", stacklevel=4)
    lines = lines[~loops]
    return np.take(lines, np.argsort(owners[pairs[lines, 0]], kind="stable"))


def _one_hot(labels: HostArray) -> HostArray:
    """Label j is coordinate j, whichever others occur, so that folders agree with each other."""
    places = labels - np.minimum(labels.min(axis=0), 0)
    widths = places.max(axis=0) + 1
    limits.refuse_above(
        limits.MAX_DECOMPRESSED_BYTES,
        4.0 * len(labels) * widths.sum(dtype=float),
        "bytes of one-hot node labels",
        "Number the labels 0, 1, 2, ..., or give node attributes.",
    )
    points = np.zeros((len(labels), widths.sum()), np.float32)
    np.put_along_axis(points, places + np.cumsum(widths) - widths, 1, axis=1)
    return points
