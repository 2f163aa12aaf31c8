"""From a file's named groups and labels of cells to the regions of a mesh."""

import collections
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.complex import SimplicialComplex
from cochains._complex.regions import RegionTables, region_table
from cochains._complex.rows import ranges
from cochains._converters.values import is_proper

from .listing import CellGroup

REGION_PREFIX = "region:"
"""Starts the name of an array of cells that is 1 on a region, or -1 where that turns them over."""
_MOST_LABELS = 10_000
_KINDS = ("point", "curve", "surface", "volume")
# Whole numbers stored as floats are labels only under such a name.
_LABEL = re.compile(
    r"(?i)mat(erial|_?id)|region|label|domain|tag|marker|physical|attribute|group|zone|phase|part"
)
# These say how a mesh was made or stored, and not what its cells are.
_BOOKKEEPING = re.compile(r"vtk.*|avt.*|dim|gmsh:(?!physical).*|(?i:.*(global|original).*ids?)")
# The arrays that hold Gmsh's physical tags, and what each has for a cell in no group.
_FROM_GMSH = {"gmsh:physical": [0], "CellEntityIds": [0, -1]}


def may_be_label(name: str, kind: str, width: int) -> bool:
    """Whether an array is worth decoding for its labels, given the name of its type."""
    return width == 1 and bool(_LABEL.search(name) or not re.search("(?i)float|double", kind))


def is_from_gmsh(fields: Mapping[str, HostArray]) -> bool:
    """Whether these arrays of cells show that the mesh was converted from Gmsh's format."""
    return any(name in fields for name in (*_FROM_GMSH, "gmsh:geometrical"))


def named_groups(
    groups: Mapping[tuple[int, Any], CellGroup], names: Mapping[tuple[int, Any], str]
) -> list[tuple[str, CellGroup]]:
    """Groups by dimension and label, under their names or else their labels.

    Labels count separately in each dimension, so one that recurs becomes `curve 1` and `surface 1`.
    """
    uses = collections.Counter(label for dim, label in groups if (dim, label) not in names)
    uses.update(set(names.values()))
    return [
        (names.get((dim, label)) or f"{_KINDS[dim]} " * (uses[label] > 1) + str(label), group)
        for (dim, label), group in groups.items()
    ]


def labelled_groups(
    fields: Mapping[str, HostArray], dims: HostArray, names: Mapping[tuple[int, Any], str]
) -> Iterator[tuple[str, CellGroup]]:
    """A group for each value of each array of labels: `2`, or `material=2` among several arrays."""
    labels = {}
    for name, values in fields.items():
        if name.startswith(REGION_PREFIX) and values.ndim == 1 and values.dtype.kind != "U":
            cells = np.flatnonzero(np.abs(values) > 0)
            yield (
                name.removeprefix(REGION_PREFIX),
                CellGroup(cells, np.where(values[cells] < 0, -1, 1)),
            )
        elif not _BOOKKEEPING.fullmatch(name) and (found := _by_label(name, values, dims)):
            labels[name] = found
    for name, found in labels.items():
        if name == "gmsh:physical" or len(labels) == 1:
            yield from named_groups(found, names)
        else:
            prefixed = {(dim, f"{name}={label}"): group for (dim, label), group in found.items()}
            yield from named_groups(prefixed, {})


def _by_label(name: str, values: HostArray, dims: HostArray) -> dict[tuple[int, Any], CellGroup]:
    if values.shape != dims.shape or not may_be_label(name, values.dtype.name, 1):
        return {}
    if values.dtype.kind == "f":
        cells = np.flatnonzero(np.isfinite(values))
        if (values[cells] % 1).any():
            return {}
        values = np.nan_to_num(values, posinf=0, neginf=0).astype(np.int64)
    else:
        cells = np.flatnonzero(values != "") if values.dtype.kind == "U" else np.arange(len(dims))
    signs = np.ones(len(dims), np.int64)
    if name in _FROM_GMSH and values.dtype.kind in "iu":
        # There a negative tag turns its cells over.
        cells = cells[~np.isin(values[cells], _FROM_GMSH[name])]
        values, signs = np.abs(values), np.sign(values).astype(np.int64)
    found = by_dimension_and_label(cells, dims[cells], values[cells])
    return {key: CellGroup(own, signs[own]) for key, own in found.items()}


def by_dimension_and_label(
    cells: HostArray, dims: HostArray, labels: HostArray, most: float = _MOST_LABELS
) -> dict[tuple[int, Any], HostArray]:
    """The cells of each dimension with each label; none if there are more labels than `most`."""
    distinct, numbers = np.unique(labels, return_inverse=True)
    if not 0 < len(distinct) <= most:
        return {}
    order = np.argsort(keys := len(distinct) * dims.astype(np.int64) + numbers, kind="stable")
    found, starts = np.unique(keys[order], return_index=True)
    pairs = zip(found // len(distinct), distinct[found % len(distinct)].tolist(), strict=True)
    own = np.split(cells[order], starts[1:])
    return {(int(dim), label): cells for (dim, label), cells in zip(pairs, own, strict=True)}


def region_tables(
    groups: Sequence[tuple[str, CellGroup]],
    complex: SimplicialComplex,
    listed: Sequence[HostArray],
    origins: Sequence[HostArray],
) -> RegionTables:
    """The simplices that were cut from each group's cells. Groups of one name are one region."""
    parts = collections.defaultdict(list)
    for k, (rows, cells) in enumerate(zip(listed, origins, strict=True)):
        if not groups or not (proper := is_proper(rows)).any():
            continue
        (positions, signs), cells = complex.locate(rows[proper]), cells[proper]
        for name, group in groups:
            starts = cells.searchsorted(group.cells)
            sizes = cells.searchsorted(group.cells, side="right") - starts
            if len(pieces := ranges(starts, sizes)):
                turns = np.repeat(np.broadcast_to(group.signs, sizes.shape), sizes)
                parts[name, k].append((positions[pieces], signs[pieces] * turns))
    return {
        key: region_table(*map(np.concatenate, zip(*own, strict=True)))
        for key, own in parts.items()
    }
