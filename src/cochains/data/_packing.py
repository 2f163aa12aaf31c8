"""Writing the packed format: a JSON index beside plain `.npy` arrays. See docs/formats.md."""

import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray, to_numpy
from cochains._base.storage import contents, filling, require_writable
from cochains._migrations.versions import versioned

INDEX, FORMAT = "dataset.json", "data set"


def is_packed(folder: Path) -> bool:
    return (folder / INDEX).is_file()


def require_free(folder: Path, overwrite: bool) -> None:
    """Raise unless a data set may be written there. Other people's files are never replaced."""
    require_writable(folder)
    if not folder.exists() or (folder.is_dir() and not contents(folder)):
        return
    ours = is_packed(folder) and (folder / "table_offsets.npy").exists()
    if not ours or any(name != INDEX and not name.endswith(".npy") for name in contents(folder)):
        raise FileExistsError(f"{folder} holds more than a packed data set. Choose a new folder.")
    if not overwrite:
        raise FileExistsError(f"{folder} exists. Choose a new folder, or pass `overwrite=True`.")


def save_dataset(dataset: Any, folder: str | os.PathLike[str], overwrite: bool) -> None:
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
        "channels": dataset.channels,
        "task": dataset.task,
        "simplex_arrays": {name: int(dim) for name, (dim, _) in dataset.simplex_arrays.items()},
        "member_arrays": list(dataset.member_arrays),
        "canonical": dataset._canonical,
        "marks": list(dataset._marks),
        "arrays": {name: layout(array) for name, array in arrays.items()},
    }
    with filling(folder, INDEX, contents(folder) if folder.is_dir() else ()) as draft:
        draft.mkdir()
        for name, array in arrays.items():
            np.save(draft / f"{name}.npy", array, allow_pickle=False)
        index["crc32"] = {name: checksum(draft / f"{name}.npy") for name in arrays}
        (draft / INDEX).write_text(versioned(index, FORMAT), encoding="utf-8")


def layout(array: HostArray) -> list[Any]:
    return [array.dtype.str, *array.shape]


def checksum(file: Path) -> int:
    total = 0
    with file.open("rb") as handle:
        while block := handle.read(1 << 20):
            total = zlib.crc32(block, total)
    return total


def _arrays(dataset: Any) -> dict[str, HostArray]:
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
    # Numbered, since their names need not suit a file.
    arrays |= {f"simplex_{n}": a for n, (_, a) in enumerate(dataset.simplex_arrays.values())}
    arrays |= {f"member_{n}": array for n, array in enumerate(dataset.member_arrays.values())}
    for name, marks in dataset._marks.items():
        arrays |= {f"marks_{name}_{part}": table for part, table in marks._asdict().items()}
    if dataset.rings is not None:
        parts = ("data", "indices", "indptr")
        arrays |= {f"rings_{part}": getattr(dataset.rings.values, part) for part in parts}
    return {name: np.ascontiguousarray(a) for name, a in arrays.items() if a is not None}
