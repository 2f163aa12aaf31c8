"""The packed format: a JSON index beside plain `.npy` arrays. See docs/data.md."""

import itertools
import os
import tokenize
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray, to_numpy
from cochains._base.checks import instance, one_of
from cochains._base.storage import contents, filling, read_versioned, require_writable, versioned
from cochains._complex.closure import Level
from cochains._complex.cochain import Chain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh

from ._dataset import KINDS, Dataset
from ._table import Table

_INDEX, _FORMAT, _VERSION = "dataset.json", "data set", 1


class _StoredColumn(Collection[str]):
    """Cells that stay on disk until they are read."""

    def __init__(self, text: HostArray, offsets: HostArray) -> None:
        self._text, self._offsets = text, offsets

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[str]:
        text = self._text[self._offsets[0] : self._offsets[-1]].tobytes()
        bounds = itertools.pairwise((self._offsets - self._offsets[0]).tolist())
        return (text[start:end].decode(errors="replace") for start, end in bounds)

    def __contains__(self, cell: object) -> bool:
        return cell in list(self)


def is_packed(folder: Path) -> bool:
    return (folder / _INDEX).is_file()


def require_free(folder: Path, overwrite: bool) -> None:
    """Raise unless a data set may be written there. Other people's files are never replaced."""
    require_writable(folder)
    if not folder.exists() or (folder.is_dir() and not contents(folder)):
        return
    ours = is_packed(folder) and (folder / "table_offsets.npy").exists()
    if not ours or any(name != _INDEX and not name.endswith(".npy") for name in contents(folder)):
        raise FileExistsError(f"{folder} holds more than a packed data set. Choose a new folder.")
    if not overwrite:
        raise FileExistsError(f"{folder} exists. Choose a new folder, or pass --overwrite.")


def save_dataset(dataset: Dataset, folder: str | os.PathLike[str], overwrite: bool) -> None:
    folder = Path(folder)
    require_free(folder, overwrite)
    arrays = _arrays(dataset)
    index = {
        "kind": dataset.kind,
        "embedded": dataset.embedded,
        "conformers": dataset.conformers,
        "dim": dataset.meshes.complex.dim,
        "columns": dataset.table.columns,
        "decimal_comma": dataset.table._decimal_comma,
        "smiles_column": dataset.smiles_column,
        "rings": dataset.rings and dataset.rings.values.shape[1],
        "skipped": dataset.skipped,
        "arrays": {name: _layout(array) for name, array in arrays.items()},
    }
    with filling(folder, _INDEX, contents(folder) if folder.is_dir() else ()) as draft:
        draft.mkdir()
        for name, array in arrays.items():
            np.save(draft / f"{name}.npy", array, allow_pickle=False)
        (draft / _INDEX).write_text(versioned(index, _FORMAT, _VERSION), encoding="utf-8")


def _layout(array: HostArray) -> list[Any]:
    return [array.dtype.str, *array.shape]


def _arrays(dataset: Dataset) -> dict[str, HostArray]:
    complex, table = dataset.meshes.complex, dataset.table
    cells = [cell.encode(errors="replace") for name in table.columns for cell in table[name]]
    arrays = {
        "points": to_numpy(dataset.meshes.points),
        "rows": dataset.rows,
        "vertex_labels": dataset.vertex_labels,
        "edge_attributes": dataset.edge_attributes,
        "table_text": np.frombuffer(b"".join(cells), np.uint8),
        "table_offsets": np.cumsum([0, *map(len, cells)]),
    }
    for dim in range(complex.dim + 1):
        arrays |= {f"{name}_{dim}": t for name, t in complex._host_level(dim)._asdict().items()}
    if dataset.rings is not None:
        parts = ("data", "indices", "indptr")
        arrays |= {f"rings_{part}": getattr(dataset.rings.values, part) for part in parts}
    return {name: np.ascontiguousarray(a) for name, a in arrays.items() if a is not None}


def load_dataset(folder: str | os.PathLike[str], *, mmap: bool = True) -> Dataset:
    """Open a folder that `Dataset.save` wrote.

    Args:
        folder: The packed data set.
        mmap: Whether the arrays are mapped, copy-on-write, instead of read. Opening then takes the
            same time for any size, and only the members that are used come into memory.
    """
    folder = Path(folder)
    if not is_packed(folder):
        raise ValueError(
            f"Expected a packed data set in {folder}, but there is no {_INDEX}. Make one with "
            "`cochains pack`."
        )
    index = read_versioned((folder / _INDEX).read_bytes(), _FORMAT, _VERSION, folder / _INDEX)
    try:
        return _assemble(folder, index, mmap)
    except (ValueError, TypeError, LookupError, FileNotFoundError) as error:
        cause = f"{_INDEX} lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{folder} is damaged: {cause}. Pack the data again.") from error


def _assemble(folder: Path, index: dict[str, Any], mmap: bool) -> Dataset:
    layouts = instance(index["arrays"], dict, "arrays")

    def array(name: str) -> HostArray:
        try:
            # Mapping first checks the header against the file's size, before anything is allocated.
            mapped = np.lib.format.open_memmap(folder / f"{name}.npy", mode="c")
        except (ValueError, OverflowError, SyntaxError, tokenize.TokenError) as error:
            raise ValueError(f"{name}.npy is truncated or is no array ({error})") from error
        if _layout(mapped) != layouts[name]:
            raise ValueError(f"{name}.npy holds {_layout(mapped)}, not {layouts[name]}")
        return np.asarray(mapped) if mmap else np.array(mapped)

    def optional(name: str) -> HostArray | None:
        return array(name) if name in layouts else None

    rows = array("rows")
    dims = range(index["dim"] + 1)
    levels = tuple(Level(*(array(f"{name}_{dim}") for name in Level._fields)) for dim in dims)
    complex = SimplicialComplex._from_levels(levels, len(rows))
    rings = None
    if index["rings"] is not None:
        entries = array("rings_data"), array("rings_indices"), array("rings_indptr")
        shape = complex.count(2), index["rings"]
        rings = Chain(complex, 2, scipy.sparse.csr_array(entries, shape))
    skipped = instance(index["skipped"], dict, "skipped")
    return Dataset(
        meshes=Mesh._unchecked(complex, array("points")),
        table=_table(index, array("table_text"), array("table_offsets")),
        rows=rows,
        skipped={int(row): reason for row, reason in skipped.items()},
        kind=one_of(index["kind"], "kind", KINDS),
        embedded=instance(index["embedded"], bool, "embedded"),
        conformers=instance(index["conformers"], bool, "conformers"),
        vertex_labels=optional("vertex_labels"),
        edge_attributes=optional("edge_attributes"),
        smiles_column=index["smiles_column"],
        rings=rings,
    )


def _table(index: dict[str, Any], text: HostArray, offsets: HostArray) -> Table:
    names = [instance(name, str, "a column's name") for name in index["columns"]]
    length, rest = divmod(len(offsets) - 1, max(len(names), 1))
    if rest or offsets[-1] != len(text):
        raise ValueError("its table does not match its columns")
    columns = {
        name: _StoredColumn(text, offsets[at * length : (at + 1) * length + 1])
        for at, name in enumerate(names)
    }
    return Table(columns, decimal_comma=index["decimal_comma"])
