"""One reader for each mesh format: a library parses, and we keep the file's own numbering.

The libraries' front doors split vertices at seams, regroup faces by material, or exit the process
on a bad file. So we call their loaders directly, and check what those leave unchecked.
"""

import io
import re
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.limits import MAX_SIMPLICES, refuse_above
from cochains._base.optional import require


class Cells(NamedTuple):
    """What a file lists, unchecked. Each block is a table of vertices with one cell per row."""

    points: Any
    polygons: Sequence[HostArray] = ()
    simplices: Sequence[HostArray] = ()
    """Vertices, edges and tetrahedra; triangles are among the polygons."""


def _text(path: Path) -> str:
    """The file without its # comments."""
    return re.sub("#.*", "", path.read_text(encoding="utf-8-sig", errors="replace"))


def _read_obj(path: Path) -> Cells:
    joined = re.sub(r"\\[ \t]*\n", " ", _text(path))
    statements = re.findall(r"(?m)^[ \t]*([vflp])(?:[ \t]+(.*))?$", joined)
    # meshio reads neither lines nor points, so those go in as faces.
    lines = (_position(rest) if kind == "v" else f"f {rest}" for kind, rest in statements)
    parsed = require("meshio.obj._obj", extra="meshes").read_buffer(io.StringIO("\n".join(lines)))

    kinds = np.array([kind for kind, _ in statements], "U1")
    seen, kinds = np.cumsum(kinds == "v")[kinds != "v"], kinds[kinds != "v"]
    polygons, simplices, start = [], [], 0
    for block in parsed.cells:
        rows, start = slice(start, start + len(block)), start + len(block)
        if (block.data == -1).any():
            raise ValueError("it names vertex 0, but OBJ counts vertices from 1")
        # Negative numbers count back from the latest vertex.
        table = np.where(block.data < 0, block.data + 1 + seen[rows, None], block.data)
        polygons.append(table[kinds[rows] == "f"])
        paths = table[kinds[rows] == "l"]
        simplices.append(np.stack([paths[:, :-1], paths[:, 1:]], axis=-1).reshape(-1, 2))
        simplices.append(table[kinds[rows] == "p"].reshape(-1, 1))
    return Cells(parsed.points, polygons, simplices)


def _position(vertex: str) -> str:
    """An OBJ vertex without its weight or colour."""
    numbers = vertex.split()
    if len(numbers) < 3:
        raise ValueError(f"a vertex needs three coordinates, but one is {vertex!r}")
    return " ".join(["v", *numbers[:3]])


def _read_off(path: Path) -> Cells:
    # ModelNet's files run the counts into the keyword, as in "OFF490 518 0".
    found = re.fullmatch(r"(?s)\s*(?:(?:ST)?C?N?OFF)?\s*(\d+)[ \t]+(\d+)[^\n]*\n(.*)", _text(path))
    if not found:
        raise ValueError("it does not start with OFF and the numbers of vertices and faces")
    # Below its header an OFF file is a text PLY file, whose reader keeps polygons whole.
    header = (
        f"ply\nformat ascii 1.0\nelement vertex {found[1]}\n"
        "property double x\nproperty double y\nproperty double z\n"
        f"element face {found[2]}\nproperty list int int64 vertex_indices\n"
    )
    return _parse_ply(header, found[3].encode())


def _read_ply(path: Path) -> Cells:
    header, *body = re.split(rb"(?m)^end_header[ \t\r]*\n", path.read_bytes(), maxsplit=1)
    if not body:
        raise ValueError("its header has no end_header line")
    lines = header.decode("utf-8-sig", errors="replace").split("\n")
    kept = [" ".join(line.split()) for line in lines if not re.match(r"\s*(comment|obj_|$)", line)]
    for line in kept:
        if not re.fullmatch(r"(?ia)ply|(format|element|property( list \w+)?) [!-~]+ [!-~]+", line):
            raise ValueError(f"its header has the malformed line {line!r}")
    return _parse_ply("\n".join(kept) + "\n", body[0])


def _parse_ply(header: str, body: bytes) -> Cells:
    declared = {name: int(size) for name, size in re.findall(r"element (\S+) (\d+)", header)}
    promised = sum(declared.values())
    _refuse_oversized(promised)
    if "tristrips" in declared:
        raise ValueError("it holds triangle strips; save it with plain faces")
    is_text = "format ascii" in header
    if is_text:
        lines = [line for line in body.splitlines() if line.strip()]
        if len(lines) != promised:
            raise ValueError(f"its header promises {promised:,} lines, but {len(lines):,} follow")
        body = b"\n".join(lines)
    content = f"{header}end_header\n".encode() + body
    load = require("trimesh.exchange.ply", extra="meshes").load_ply
    try:
        loaded = load(io.BytesIO(content), fix_texture=False, skip_materials=True)
    except ValueError:
        if is_text:
            raise
        return _parse_mixed_ply(header, content, declared)

    elements = loaded["metadata"]["_ply_raw"]
    polygons, edges = [], []
    if declared.get("face"):
        face = elements["face"]
        faces = face["data"][next(name for name in face["properties"] if "vertex_ind" in name)]
        if not is_text and (faces["f0"] != faces["f1"].shape[1]).any():
            return _parse_mixed_ply(header, content, declared)
        polygons = _blocks(faces if is_text else faces["f1"])
        if is_text and re.search(r"element face \d+\nproperty list \S+ \S+ vertex_ind", header):
            before = sum(list(declared.values())[: list(declared).index("face")])
            _require_whole_faces(lines[before : before + declared["face"]], polygons)
    if declared.get("edge"):
        edges = [np.column_stack([elements["edge"]["data"][end] for end in ("vertex1", "vertex2")])]
    return Cells(loaded.get("vertices", []), polygons, edges)


def _parse_mixed_ply(header: str, content: bytes, declared: dict[str, int]) -> Cells:
    """Binary faces of several sizes, which meshio reads and trimesh does not."""
    problem = ValueError(
        "its length does not fit its header. It is cut short, or mixes faces of several sizes with "
        "further data on them; save such a mesh as text or as triangles"
    )
    if not re.search(r"element face \d+\nproperty list \S+ \S+ vertex_indices\n$", header):
        raise problem
    try:
        parsed = require("meshio.ply._ply", extra="meshes").read_buffer(io.BytesIO(content))
    except ValueError as error:
        raise problem from error
    if sum(map(len, parsed.cells)) != declared["face"]:
        raise problem
    return Cells(parsed.points, [block.data for block in parsed.cells])


def _blocks(faces: HostArray) -> list[HostArray]:
    """Runs of faces of one size."""
    if faces.dtype != object:
        return [np.atleast_2d(faces)]
    ends = np.flatnonzero(np.diff([len(face) for face in faces])) + 1
    return [np.stack(list(run)) for run in np.split(faces, ends)]


def _require_whole_faces(lines: list[bytes], polygons: list[HostArray]) -> None:
    promised = np.array([int(line.split(None, 1)[0]) for line in lines])
    sizes = np.repeat([block.shape[1] for block in polygons], [len(block) for block in polygons])
    if (promised != sizes).any():
        face = (promised != sizes).argmax()
        raise ValueError(f"face {face} promises {promised[face]} vertices but has {sizes[face]}")


def _read_stl(path: Path) -> Cells:
    content = path.read_bytes()
    loaded = require("trimesh.exchange.stl", extra="meshes").load_stl(io.BytesIO(content))
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    corners = np.concatenate([np.zeros((0, 3)), *(solid["vertices"] for solid in solids)])
    if not len(corners) or 3 * content.lower().count(b"outer loop") > len(corners):
        raise ValueError("it has no triangles, or is cut short")
    # Adding zero turns -0.0 into 0.0, so that equal coordinates have equal bytes.
    keys = (corners + 0.0).view("V24").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return Cells(corners[np.sort(first)], [np.argsort(np.argsort(first))[inverse].reshape(-1, 3)])


def _read_vtu(path: Path) -> Cells:
    content = path.read_bytes()
    if b"</VTKFile>" not in content:
        raise ValueError("it has no closing </VTKFile>")
    if b"vtkLZ4DataCompressor" in content:
        raise ValueError("it is compressed with LZ4; save it with ZLib or without compression")
    if len(re.findall(rb"<Piece\s", content)) > 1:
        # meshio would keep the cells of the last piece only.
        raise ValueError("it has several pieces; merge them, as ParaView's Clean to Grid does")
    _refuse_oversized(sum(map(int, re.findall(rb"NumberOf(?:Points|Cells)=.\s*(\d+)", content))))
    return _from_meshio(require("meshio.vtu", extra="meshes").read(str(path)))


def _read_gmsh(path: Path) -> Cells:
    content = path.read_bytes()
    if b"$EndElements" not in content:
        raise ValueError("it has no closing $EndElements")
    # These lines hold counts and largest tags, for which meshio allocates tables.
    for heading in re.findall(rb"\$(?:Nodes|Elements)\s+(\d[\d ]*)\r?\n", content):
        _refuse_oversized(max(map(int, heading.split())))
    # meshio fails if only some entities are in a physical group, and reads only real files.
    with tempfile.TemporaryFile() as copy:
        copy.write(re.sub(rb"(?s)\$(Entities|PhysicalNames)\s.*?\$End\1\s", b"", content))
        copy.seek(0)
        return _from_meshio(require("meshio.gmsh.main", extra="meshes").read_buffer(copy))


def _from_meshio(parsed: Any) -> Cells:
    corner_counts = {"vertex": 1, "line": 2, "tetra": 4, "triangle": 3, "quad": 4, "polygon": None}
    polygons: list[HostArray] = []
    simplices: list[HostArray] = []
    for block in parsed.cells:
        # Cells of higher order, such as tetra10, list their corners first.
        kind = block.type.rstrip("0123456789")
        if kind not in corner_counts:
            raise ValueError(f"it has {block.type} cells; split them into simplices first")
        (polygons if block.dim == 2 else simplices).append(block.data[:, : corner_counts[kind]])
    return Cells(parsed.points, polygons, simplices)


def _refuse_oversized(declared: int) -> None:
    refuse_above(MAX_SIMPLICES, declared, "the points and cells of a file", "Simplify the mesh.")


READERS: dict[str, Callable[[Path], Cells]] = {
    ".obj": _read_obj,
    ".ply": _read_ply,
    ".off": _read_off,
    ".stl": _read_stl,
    ".vtu": _read_vtu,
    ".msh": _read_gmsh,
}
