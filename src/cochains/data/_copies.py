"""Finding the members that are copies of each other, however they are spelt, numbered or placed.

A model scores too well on a test row whose copy it was trained on.
"""

import contextlib

import numpy as np

from cochains._base.arrays import HostArray
from cochains._complex.cochain import Cochain
from cochains._complex.readout import readout

from ._dataset import Dataset
from ._fields import fields_of
from ._groups import connected, numbered
from ._smiles import SmilesParser, quiet_rdkit
from ._stereo import relative_groups, representative

# How far the measures of two copies may differ, times the root of their number of corners. Files
# round coordinates to four digits or more, and the errors of many corners average out.
_ROUNDING = 2e-4
_FREQUENCIES = (2, 5, 11)
_ODD = np.uint64(0x9E3779B97F4A7C15)


def copies_among(dataset: Dataset, members: HostArray, least: int, size_counts: bool) -> HostArray:
    """The groups of copies among these members.

    These are the rows of one molecule, meshes or sets of atoms of one shape, and equal paths or
    graphs. If that makes fewer than `least` groups, the data is about the poses or the inputs of
    a few objects, and only members that agree in those too are copies.
    """
    if dataset.smiles_column is not None:
        objects = _molecules(dataset, members)
    elif dataset.kind in ("meshes", "molecules"):
        objects = _shapes(dataset, members, size_counts or dataset.kind == "molecules")
    else:
        objects = numbered(_hashes(dataset, [dataset.meshes.points])[members].tolist())
    if objects.max() + 1 >= least:
        return objects
    if dataset.kind == "graphs":
        # The hashes of different regular graphs agree.
        return np.arange(len(members))
    poses = _hashes(dataset, [dataset.meshes.points] if dataset.embedded else [])
    if "_inputs" in dataset.member_arrays:
        poses += _row_hashes(dataset.member_arrays["_inputs"])
        fields = (Cochain(dataset.meshes, k, values) for k, values in fields_of(dataset).values())
        on_vertices = [readout(f, "mean", onto=0) if f.degree else f.values for f in fields]
        if on_vertices:
            poses += _hashes(dataset, [np.column_stack([dataset.meshes.points, *on_vertices])])
    return numbered(zip(objects.tolist(), poses[members].tolist(), strict=True))


def molecules_in_common(first: Dataset, second: Dataset) -> list[tuple[int, int]]:
    """Each row of `second` whose molecule is in `first` too, after that row of `first`."""
    if first.smiles_column is None or second.smiles_column is None:
        return []
    ours, theirs = _molecule_hashes(first), _molecule_hashes(second)
    rows = first.rows[np.isin(ours, theirs)], second.rows[np.isin(theirs, ours)]
    known = dict(zip(_canonical(first, rows[0]), rows[0].tolist(), strict=True))
    others = zip(_canonical(second, rows[1]), rows[1].tolist(), strict=True)
    return [(known[text], row) for text, row in others if text in known]


def _molecules(dataset: Dataset, members: HostArray) -> HostArray:
    """Canonical SMILES are slow, so they are made only where a hash leaves doubt."""
    _, hashes, counts = np.unique(
        _molecule_hashes(dataset)[members], return_inverse=True, return_counts=True
    )
    keys, in_doubt = hashes.astype(object), counts[hashes] > 1
    keys[in_doubt] = _canonical(dataset, dataset.rows[members[in_doubt]])
    return numbered(keys)


def _molecule_hashes(dataset: Dataset) -> HostArray:
    assert dataset.vertex_labels is not None
    element_degree_and_hydrogens = dataset.vertex_labels[:, [0, 2, 4]]
    return _hashes(dataset, [element_degree_and_hydrogens])


def _canonical(dataset: Dataset, rows: HostArray) -> list[str]:
    smiles, found = dataset.table[str(dataset.smiles_column)], []
    with quiet_rdkit() as chem:
        parser = SmilesParser(chem)
        for text in (smiles[row] for row in rows.tolist()):
            # Another RDKit may have packed these rows, and this one may not read them all.
            with contextlib.suppress(ValueError):
                molecule = parser(text)
                mixed = " mixed" * bool(relative_groups(chem, molecule))
                text = chem.MolToSmiles(representative(chem, molecule)) + mixed
            found.append(text)
    return found


def _hashes(dataset: Dataset, of_vertices: list[HostArray]) -> HostArray:
    """For each member, a hash of its graph and of these arrays that no numbering changes.

    Each vertex takes in the hashes of its neighbours, three times over (Weisfeiler and Leman).
    """
    complex = dataset.meshes.complex
    colours = sum(map(_row_hashes, of_vertices), np.ones(complex.count(0), np.uint64))
    tails, heads = complex.simplices(1).T
    for _ in range(3):
        sent = _mixed(colours)
        np.add.at(colours, tails, sent[heads])
        np.add.at(colours, heads, sent[tails])
    totals = np.zeros(len(dataset), np.uint64)
    np.add.at(totals, complex.owners(0), _mixed(colours))
    return totals


def _row_hashes(rows: HostArray) -> HostArray:
    hashes = np.ones(len(rows), np.uint64)
    for column in rows.T:
        # Adding zero makes −0 the same as 0.
        hashes = _mixed(hashes ^ (column.astype(np.float64) + 0.0).view(np.uint64))
    return hashes


def _mixed(bits: HostArray) -> HostArray:
    """Each bit spread over all the others, in integers that wrap round."""
    for _ in range(2):
        bits = (bits ^ bits >> np.uint64(32)) * _ODD
    return bits


def _shapes(dataset: Dataset, members: HostArray, size_counts: bool) -> HostArray:
    """The groups whose measures agree up to rounding."""
    from scipy.spatial import KDTree

    corners, measures = (own[members] for own in _shape_measures(dataset, size_counts))
    steps = np.round(measures * np.sqrt(corners)[:, None] / _ROUNDING)
    cells, places = np.unique(np.column_stack([2 * corners, steps]), axis=0, return_inverse=True)
    touching = KDTree(cells).query_pairs(1, p=np.inf, output_type="ndarray")
    return numbered(connected(touching, len(cells))[places.ravel()].tolist())


def _shape_measures(dataset: Dataset, size_counts: bool) -> tuple[HostArray, HostArray]:
    """Each member's number of corners, and means over them that no motion or numbering changes.

    A vertex counts once for each triangle that it lies in, so welding changes nothing either. An
    atom counts by its atomic number.
    """
    complex = dataset.meshes.complex
    owners, count = complex.owners(0), len(dataset)
    weights = np.maximum(np.bincount(complex.simplices(2).ravel(), minlength=len(owners)), 1)
    if dataset.vertex_labels is not None:
        weights = weights * dataset.vertex_labels[:, 0]
    corners = np.bincount(owners, weights, count)

    def mean(values: HostArray) -> HostArray:
        return np.bincount(owners, weights * values, count) / np.maximum(corners, 1)

    points = dataset.meshes.points.astype(np.float64)
    axes = [axis - mean(axis)[owners] for axis in points.T]
    size = np.sqrt(mean(np.sum(np.square(axes), axis=0)) + 1e-300)
    axes = [axis / size[owners] for axis in axes]
    # Each corner's distance from the centre, as it is and weighted by the shape's own extents.
    plain = np.sqrt(sum(axis**2 for axis in axes))
    along = np.sqrt(sum(sum(mean(a * b)[owners] * b for b in axes) ** 2 for a in axes))
    measures = [mean(np.cos(k * own)) / k for own in (plain, along) for k in _FREQUENCIES]
    return corners, np.column_stack([*measures, size_counts * np.log(size)])
