"""The baselines' view of a data set: packed arrays, featurised once and kept on disk.

Nothing here uses `cochains`, so a fault in its readers cannot touch both sides of the table.
"""

import csv
import hashlib
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

from benchmarks.models.tasks import Task

RADIUS, BINS = 2, 2048
CACHE_VERSION = 1


@dataclass(frozen=True)
class Graphs:
    """Graph `i` is data row `i`; an unparsable row has no nodes."""

    labels: np.ndarray  # (graphs, targets), NaN where not measured
    node_starts: np.ndarray  # (graphs + 1,)
    edge_starts: np.ndarray  # (nodes + 1,): where each node's neighbours begin
    neighbours: np.ndarray  # (directed edges,), ascending for each node
    kinds: np.ndarray  # (nodes,): the row of `kind_features`
    kind_features: np.ndarray  # (kinds, categories), one-hot for each categorical feature
    coordinates: np.ndarray  # (nodes, n): the node attributes
    fingerprints: np.ndarray  # (graphs, BINS)
    read_seconds: float

    @property
    def usable(self) -> np.ndarray:
        return np.diff(self.node_starts) > 0


def load(task: Task, data: Path, out: Path) -> Graphs:
    """The task's graphs, from the cache if the same files were read before."""
    source = data / task.data
    key = hashlib.sha256(repr((CACHE_VERSION, task.smiles, task.targets)).encode())
    for file in [source] if task.smiles else sorted(source.glob("*.txt")):
        key.update(file.read_bytes())
    path = out / "cache" / f"{source.stem}.{key.hexdigest()[:12]}.npz"
    if not path.exists():
        start = time.process_time()
        arrays = _read_table(source, task) if task.smiles else _read_tu(source)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".partial.npz")
        np.savez(unfinished, **arrays, read_seconds=time.process_time() - start)
        unfinished.replace(path)
    with np.load(path) as stored:
        return Graphs(**{**stored, "read_seconds": float(stored["read_seconds"])})


def _atom_features(atom: Chem.Atom) -> tuple[int, ...]:
    """The nine features of OGB (Hu et al. 2020), numbered as in PyG's MoleculeNet."""
    return (
        atom.GetAtomicNum(),
        int(atom.GetChiralTag()),
        atom.GetTotalDegree(),
        atom.GetFormalCharge() + 5,
        atom.GetTotalNumHs(),
        atom.GetNumRadicalElectrons(),
        int(atom.GetHybridization()),
        atom.GetIsAromatic(),
        atom.IsInRing(),
    )


def _read_table(path: Path, task: Task) -> dict[str, np.ndarray]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    morgan = GetMorganGenerator(radius=RADIUS, fpSize=BINS)
    fingerprints = np.zeros((len(rows), BINS), np.uint16)
    atoms, edges, starts = [], [], [0]
    with rdBase.BlockLogs():
        for i, row in enumerate(rows):
            if molecule := Chem.MolFromSmiles(row[task.smiles].strip()):
                edges.append(np.argwhere(Chem.GetAdjacencyMatrix(molecule)) + len(atoms))
                atoms += map(_atom_features, molecule.GetAtoms())
                fingerprints[i] = morgan.GetCountFingerprintAsNumPy(molecule)
            starts.append(len(atoms))
    labels = np.array([[float(row[name] or "nan") for name in task.targets] for row in rows])
    features = np.array(atoms)
    return _pack(labels, np.array(starts), np.concatenate(edges), features, features, fingerprints)


def _read_tu(folder: Path) -> dict[str, np.ndarray]:
    def read(name: str, dtype: type = int) -> np.ndarray:
        return np.loadtxt(folder / f"{folder.name}_{name}.txt", dtype, delimiter=",", ndmin=2)

    classes, node_labels = read("graph_labels"), read("node_labels")
    starts = np.searchsorted(read("graph_indicator")[:, 0], np.arange(len(classes) + 1) + 1)
    edges = np.unique(read("A") - 1, axis=0)

    # No SMILES here: Morgan's algorithm runs on the bare graph, seeded with the node labels.
    morgan = GetMorganGenerator(radius=RADIUS, fpSize=BINS)
    fingerprints = np.zeros((len(classes), BINS), np.uint16)
    bonds = edges[edges[:, 0] < edges[:, 1]]
    for i, own in enumerate(np.split(bonds, np.searchsorted(bonds[:, 0], starts[1:-1]))):
        invariants = node_labels[starts[i] : starts[i + 1], 0].tolist()
        molecule = Chem.RWMol()
        for _ in invariants:
            molecule.AddAtom(Chem.Atom(0))
        for ends in (own - starts[i]).tolist():
            molecule.AddBond(*ends, Chem.BondType.SINGLE)
        fingerprints[i] = morgan.GetCountFingerprintAsNumPy(
            molecule, customAtomInvariants=invariants
        )
    attributes = read("node_attributes", float)
    return _pack(classes == classes.max(), starts, edges, node_labels, attributes, fingerprints)


def _pack(
    labels: np.ndarray,
    node_starts: np.ndarray,
    sorted_edges: np.ndarray,
    categories: np.ndarray,
    coordinates: np.ndarray,
    fingerprints: np.ndarray,
) -> dict[str, np.ndarray]:
    distinct, kinds = np.unique(categories, axis=0, return_inverse=True)
    one_hot = [column[:, None] == np.unique(column) for column in distinct.T]
    return {
        "labels": labels.astype(np.float32),
        "node_starts": node_starts,
        "edge_starts": np.searchsorted(sorted_edges[:, 0], np.arange(len(categories) + 1)),
        "neighbours": sorted_edges[:, 1],
        "kinds": kinds.ravel(),
        "kind_features": np.hstack(one_hot).astype(np.float32),
        "coordinates": coordinates.astype(np.float32),
        "fingerprints": fingerprints,
    }
