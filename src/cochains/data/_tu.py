"""The graphs of a TU folder as a data set."""

import warnings
from pathlib import Path

import numpy as np

from cochains._base import limits
from cochains._base.arrays import HostArray
from cochains._complex.rows import starts_of
from cochains._formats.graphs.tu import TU_INDICATOR, TuFiles, read_tu, tu_indicators
from cochains._formats.tables.table import listing

from ._dataset import Dataset, graph_batch, readable_rows
from ._source import Source, joined
from ._split_names import part_of

_MOST_ROUNDING = 1e-5


def read(source: Source) -> Dataset | None:
    if not (found := _indicators(source)):
        return None
    graphs, pairs, labels, points, attributes, table = _joined(found, source.path)
    present, owners = np.unique(graphs, return_inverse=True)
    empty = np.setdiff1d(np.arange(len(table)), present)
    skipped = dict.fromkeys(empty.tolist(), "the graph has no nodes")
    lines = _distinct_edges(pairs, owners, source.path)
    embedded = points is not None
    if points is None:
        degrees = np.bincount(pairs[lines].ravel(), minlength=len(graphs))
        points = degrees[:, None] if labels is None else _one_hot(labels)
    meshes = graph_batch(points, pairs[lines], owners, len(present))
    order = np.argsort(owners, kind="stable")
    if embedded and _is_blurred(points):
        meshes = meshes.with_points(points[order])
    return Dataset(
        meshes=meshes,
        table=table,
        rows=readable_rows(len(table), skipped),
        skipped=skipped,
        kind="graphs",
        embedded=embedded,
        vertex_labels=None if labels is None else labels[order],
        edge_attributes=None if attributes is None else attributes[lines],
    )


def _is_blurred(attributes: HostArray) -> bool:
    """Whether one lies so far from zero, as a time stamp does, that float32 hides how it varies."""
    errors, ranges = np.abs(attributes.astype(np.float32) - attributes), np.ptp(attributes, axis=0)
    return bool(((errors.max(axis=0) > _MOST_ROUNDING * ranges) & (ranges > 0)).any())


def _indicators(source: Source) -> dict[Path, Path]:
    """The indicator of the one set, or of each of its parts, under a name that shows the part."""
    found = tu_indicators(source.path)
    if len(found) == 1:
        return {source.path: found[0]}
    found = found or [file for file in source.files([".txt"]) if file.name.endswith(TU_INDICATOR)]
    named = {file.with_name(file.name.replace(TU_INDICATOR, ".txt")): file for file in found}
    if not all(part_of(name.relative_to(source.path)) for name in named):
        names = listing(file.name for file in found)
        raise ValueError(f"Expected one TU data set in {source.path}, got {names}. Separate them.")
    return named


def _joined(indicators: dict[Path, Path], folder: Path) -> TuFiles:
    sets = list(map(read_tu, indicators.values()))
    graphs = starts_of(np.array([len(files.table) for files in sets]))
    nodes = starts_of(np.array([len(files.graph_of_node) for files in sets]))

    def stacked(field: str) -> HostArray | None:
        arrays = [getattr(files, field) for files in sets]
        if len({None if array is None else array.shape[1] for array in arrays}) > 1:
            raise ValueError(f"Expected all parts in {folder} to have NAME_{field}.txt alike.")
        return None if arrays[0] is None else np.concatenate(arrays)

    return TuFiles(
        np.concatenate([s.graph_of_node + first for s, first in zip(sets, graphs, strict=True)]),
        np.concatenate([s.pairs + first for s, first in zip(sets, nodes, strict=True)]),
        stacked("node_labels"),
        stacked("node_attributes"),
        stacked("edge_attributes"),
        joined({name: s.table for name, s in zip(indicators, sets, strict=True)}, folder),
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
