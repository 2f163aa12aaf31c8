"""Formats that users bring and that have no reader here, each with the way to get it in."""

from collections.abc import Iterable
from pathlib import Path

from .tables.numbers import looks_numeric
from .text import suffix_of

_MESHIO = "Read it with meshio, and convert that: cochains.io.from_meshio(meshio.read(path))."
_TRIMESH = "Load it with trimesh, and convert that with cochains.io.from_trimesh."
_SERIES = (
    "Use the .ts file of the same archive, or a long table with the columns id and time. Or load "
    "it with aeon or tslearn, and give the arrays to an estimator of cochains.estimators."
)
_PANDAS = "Load it with pandas, and save it as CSV."
_WAYS_IN = {
    ".arff": ("Weka's ARFF", _SERIES),
    ".tsf": ("Monash's TSF", _SERIES),
    **dict.fromkeys([".mesh", ".meshb"], ("Medit", _MESHIO)),
    ".inp": ("Abaqus", _MESHIO),
    **dict.fromkeys([".xdmf", ".xmf"], ("XDMF", _MESHIO)),
    **dict.fromkeys([".e", ".exo"], ("Exodus", _MESHIO)),
    **dict.fromkeys([".bdf", ".nas"], ("Nastran", _MESHIO)),
    **dict.fromkeys([".node", ".ele"], ("TetGen", _MESHIO)),
    ".med": ("Salome's MED", _MESHIO),
    ".su2": ("SU2", _MESHIO),
    ".vol": ("Netgen", _MESHIO),
    **dict.fromkeys([".glb", ".gltf"], ("glTF", _TRIMESH)),
    ".parquet": ("Parquet", _PANDAS),
    ".feather": ("Feather", _PANDAS),
}


def refuse_lacking_formats(files: Iterable[Path]) -> None:
    """Raise for the first file whose ending names a format that is known and not read."""
    for file in files:
        if (suffix := suffix_of(file)) in _WAYS_IN:
            name, way_in = _WAYS_IN[suffix]
            raise ValueError(f"Cannot read {file}: {name} ({suffix}) is not supported. {way_in}")


def refuse_bare_series(rows: list[list[str]], path: Path) -> None:
    """Raise if the first rows hold nothing but numbers, as in the UCR archive."""
    lines = [" ".join(row).split() for row in rows[:2]]
    cells = (cell for line in lines for cell in line)
    if len(lines[0]) > 2 and all(looks_numeric(cell) or cell == "NaN" for cell in cells):
        raise ValueError(
            f"Cannot read {path}: it has rows of numbers and no header. If each row is a label and "
            f"a series, as in the UCR archive's .tsv files, that is not supported. {_SERIES}"
        )
