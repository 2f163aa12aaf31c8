"""Opening what `_packing` wrote."""

import itertools
import os
import tokenize
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from cochains._base.arrays import HostArray
from cochains._base.checks import instance
from cochains._complex.closure import Level
from cochains._complex.cochain import Chain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.marks import Marks
from cochains._complex.mesh import Mesh
from cochains._formats.tables.table import Table
from cochains._migrations.datasets import upgraded_index
from cochains._migrations.versions import read_versioned

from ._dataset import Dataset
from ._packing import FORMAT, INDEX, checksum, is_packed, layout

_ALWAYS_VERIFIED_BYTES = 16_000_000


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


def load_dataset(
    folder: str | os.PathLike[str], *, mmap: bool = True, verify: bool = False
) -> Dataset:
    """Open a folder that `Dataset.save` wrote.

    Args:
        folder: The packed data set.
        mmap: Whether the arrays are mapped, copy-on-write, instead of read. Opening then takes the
            same time for any size, and only the members that are used come into memory.
        verify: Whether mapped arrays are all compared with their checksums, which reads them once.
            Those of a data set under 16 MB always are, as are arrays that are not mapped.

    Examples:
        >>> from cochains import data
        >>> data.from_smiles(["CCO", "CN"]).save("packed")
        >>> data.load_dataset("packed").meshes.complex.counts
        (5, 3)
    """
    folder = Path(folder)
    if not is_packed(folder):
        raise ValueError(
            f"Expected a packed data set in {folder}, but there is no {INDEX}. Make one with "
            "`cochains pack`."
        )
    index = upgraded_index(read_versioned((folder / INDEX).read_bytes(), FORMAT, folder / INDEX))
    try:
        dataset = _assemble(folder, index, mmap)
        sums = {folder / f"{name}.npy": total for name, total in index["crc32"].items()}
        if verify or not mmap or sum(file.stat().st_size for file in sums) < _ALWAYS_VERIFIED_BYTES:
            for file, total in sums.items():
                if checksum(file) != total:
                    raise ValueError(f"{file.name} does not match its checksum")
        return dataset
    except (ValueError, TypeError, LookupError, FileNotFoundError) as error:
        cause = f"{INDEX} lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{folder} is damaged: {cause}. Pack the data again.") from error


def _assemble(folder: Path, index: dict[str, Any], mmap: bool) -> Dataset:
    layouts = instance(index["arrays"], dict, "arrays")

    def array(name: str) -> HostArray:
        try:
            # Mapping first checks the header against the file's size, before anything is allocated.
            mapped = np.lib.format.open_memmap(folder / f"{name}.npy", mode="c")
        except (ValueError, OverflowError, SyntaxError, tokenize.TokenError) as error:
            raise ValueError(f"{name}.npy is truncated or is no array ({error})") from error
        if layout(mapped) != layouts[name]:
            raise ValueError(f"{name}.npy holds {layout(mapped)}, not {layouts[name]}")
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
        kind=instance(index["kind"], str, "kind"),
        embedded=instance(index["embedded"], bool, "embedded"),
        conformers=instance(index["conformers"], bool, "conformers"),
        vertex_labels=optional("vertex_labels"),
        edge_attributes=optional("edge_attributes"),
        smiles_column=index["smiles_column"],
        rings=rings,
        simplex_arrays={
            name: (dim, array(f"simplex_{number}"))
            for number, (name, dim) in enumerate(index["simplex_arrays"].items())
        },
        member_arrays={
            name: array(f"member_{number}") for number, name in enumerate(index["member_arrays"])
        },
        channels=tuple(index["channels"]),
        task=index["task"],
        _canonical=index["canonical"],
        _marks={
            name: Marks(*(array(f"marks_{name}_{part}") for part in Marks._fields))
            for name in index["marks"]
        },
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
