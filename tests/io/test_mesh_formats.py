"""What the specifications of the mesh formats allow, with meshio as another writer."""

import itertools
import struct

import meshio
import numpy as np
import pytest

import cochains as cc

CUBE = np.array(
    [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]
)
VOLUME = cc.PolynomialForm([[0] * 3], [[1]], 3)
AREA = cc.PolynomialForm([[0] * 3], [[1, 0, 0]], 2)


@pytest.fixture
def read(tmp_path):
    def reader(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return cc.read_mesh(tmp_path / name)

    return reader


def words(values):
    return " ".join(map(str, np.ravel(values)))


def array(name, values, kind="Int32", more=""):
    return (
        f'<DataArray type="{kind}" Name="{name}" format="ascii" {more}>{words(values)}</DataArray>'
    )


def piece(points, cells, types):
    ends = np.cumsum(list(map(len, cells)))
    return (
        f'<Piece NumberOfPoints="{len(points)}" NumberOfCells="{len(cells)}"><CellData>'
        '<Array type="String" Name="note" format="ascii">97 0</Array></CellData><Points>'
        + array("Points", points, "Float64", 'NumberOfComponents="3"')
        + f"</Points><Cells>{array('connectivity', np.concatenate(cells))}{array('offsets', ends)}"
        f"{array('types', types, 'UInt8')}</Cells></Piece>"
    )


def vtu(*pieces):
    grid = f"<UnstructuredGrid>{''.join(pieces)}</UnstructuredGrid>"
    return f'<VTKFile type="UnstructuredGrid" byte_order="LittleEndian">{grid}</VTKFile>'


@pytest.mark.parametrize(
    ("kind", "cell", "top", "count", "size"),
    [
        (2, [0, 1, 2], 0, 3, None),
        (4, [0, 1, 2, 3], 1, 3, None),
        (6, [0, 1, 3, 2], 2, 2, 1),
        (8, [0, 1, 3, 2], 2, 2, 1),
        (12, range(8), 3, None, 1),
        (14, range(5), 3, 2, 1 / 3),
    ],
    ids=["vertices", "polyline", "strip", "pixel", "hexahedron", "pyramid"],
)
@pytest.mark.filterwarnings("ignore:.*read as points")
def test_no_kind_of_vtk_cell_is_lost(read, kind, cell, top, count, size):
    legacy = (
        f"# vtk DataFile Version 3.0\n\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 8 float\n"
        f"{words(CUBE)}\nCELLS 1 {len(cell) + 1}\n{len(cell)} {words(cell)}\nCELL_TYPES 1\n{kind}\n"
    )
    for mesh in (read("a.vtu", vtu(piece(CUBE, [cell], [kind]))), read("a.vtk", legacy)):
        assert (mesh.complex.dim, count or mesh.complex.count(top)) == (
            top,
            mesh.complex.count(top),
        )
        if size:
            values = cc.integrate((AREA, VOLUME)[top - 2], mesh).values
            assert (values.sum(), values.min() > 0) == (pytest.approx(size), True)


def test_a_kind_of_cell_that_is_not_read_is_named(read):
    with pytest.raises(ValueError, match="voxels"):
        read("a.vtu", vtu(piece(CUBE, [range(8)], [11])))


def test_pieces_and_polydata(read):
    both = read(
        "a.vtu", vtu(piece(CUBE[:3], [[0, 1, 2]], [5]), piece(CUBE[4:], [[0, 1, 2, 3]], [9]))
    )
    assert cc.integrate(AREA, both).values.tolist() == [0.5] * 3
    assert both.points[both.complex.simplices(2)][..., 2].mean(axis=1).tolist() == [0, 1, 1]
    sections = "".join(
        f"<{tag}>{array('connectivity', cell)}{array('offsets', [len(cell)])}</{tag}>"
        for tag, cell in (("Lines", [4, 5, 6]), ("Polys", [0, 1, 2, 3]))
    )
    points = array("Points", CUBE, "Float32", 'NumberOfComponents="3"')
    polydata = (
        '<VTKFile type="PolyData"><PolyData><Piece NumberOfPoints="8" NumberOfLines="1" '
        f'NumberOfPolys="1"><Points>{points}</Points>{sections}</Piece></PolyData></VTKFile>'
    )
    assert read("a.vtp", polydata).complex.counts == (7, 7, 2)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_raw_appended_arrays_in_any_order(read, order):
    arrays = [CUBE[:3].astype("<f8"), np.full((3, 3), 7.0), np.frombuffer(b"</Append" * 9, "<f8")]
    arrays = [*arrays, np.arange(3, dtype="<i4"), np.array([3], "<i4"), np.array([5], "u1")]
    blocks, offsets = b"", {}
    for i in (*order, 3, 4, 5):
        offsets[i], blocks = (
            len(blocks),
            blocks + struct.pack("<I", arrays[i].nbytes) + arrays[i].tobytes(),
        )
    names = ["Points", "a", "b", "connectivity", "offsets", "types"]
    tags = [
        f'<DataArray type="{arrays[i].dtype.name.title().replace("Ui", "UI")}" Name="{name}" '
        f'NumberOfComponents="{3 if i < 3 else 1}" format="appended" offset="{offsets[i]}"/>'
        for i, name in enumerate(names)
    ]
    start = vtu(
        f'<Piece NumberOfPoints="3" NumberOfCells="1"><PointData>{tags[1]}{tags[2]}</PointData>'
        f"<Points>{tags[0]}</Points><Cells>{''.join(tags[3:])}</Cells></Piece>"
    ).removesuffix("</VTKFile>")
    content = (
        f'{start}<AppendedData encoding="raw">\n _'.encode()
        + blocks
        + b"\n</AppendedData></VTKFile>"
    )
    assert read("a.vtu", content).points.tolist() == CUBE[:3].tolist()
    with pytest.raises(ValueError, match=r"a\.vtu"):
        read("a.vtu", content[:-40])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.vtu", {"compression": "lzma"}),
        ("a.vtk", {"file_format": "vtk42"}),
        ("a.vtk", {"file_format": "vtk", "binary": False}),
        ("a.msh", {"file_format": "gmsh22", "binary": False}),
        ("a.msh", {"file_format": "gmsh22"}),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_solids_become_tetrahedra_that_agree_across_faces(tmp_path, name, options, seed):
    """Four cubes in a square: two whole, one as two wedges, and one as six pyramids."""
    points = np.vstack([np.indices((3, 3, 2)).reshape(3, -1).T, [[1.5, 1.5, 0.5]]]).astype(float)
    a, b, c, d = ((CUBE + np.array([*at, 0])) @ [6, 2, 1] for at in np.ndindex(2, 2))
    faces = [[0, 1, 2, 3], [7, 6, 5, 4], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0]]
    names = np.random.default_rng(seed).permutation(len(points))
    cells = {
        "hexahedron": [a, b],
        "wedge": c[[[0, 1, 2, 4, 5, 6], [0, 2, 3, 4, 6, 7]]],
        "pyramid": np.column_stack([d[faces], [18] * 6]),
    }
    blocks = [(kind, names[np.array(rows)]) for kind, rows in cells.items()]
    fields = {"cell_data": {"heat": [np.ones(len(rows)) for _, rows in blocks]}}
    meshio.write(tmp_path / name, meshio.Mesh(points[names.argsort()], blocks, **fields), **options)
    mesh = cc.read_mesh(tmp_path / name)
    assert cc.betti_numbers(mesh) == (1, 0, 0, 0)
    assert abs(cc.integrate(VOLUME, mesh).values).sum() == pytest.approx(4)
    assert cc.integrate_volume(1, cc.boundary_complex(cc.orient(mesh))).sum() == pytest.approx(16)


TRIANGLE = struct.pack("<12fH", 0, 0, 1, *CUBE[:3].ravel(), 0)
PLY = (
    "ply\nformat binary_big_endian 1.0\nelement vertex 5\nproperty uchar x\nproperty uchar y\n"
    "property uchar z\nelement face 2\nproperty short flag\nproperty list uchar int vertex_index\n"
    "property list uchar float texcoord\nend_header\n"
)
ALLOWED = {
    "trailing.stl": (bytes(80) + struct.pack("<I", 1) + TRIANGLE + b"\n", (3, 3, 1)),
    "plane.obj": ("v 0 0\nv 1 0\nv 0 1\nf 1 2 \\\n 3\n", (3, 3, 1)),
    "four.off": ("nOFF\n4\n3 1 0\n0 0 0 0\n1 0 0 0\n0 1 0 2\n3 0 1 2 255 0 0\n", (3, 3, 1)),
    "mixed.ply": (
        PLY.encode()
        + CUBE[:5].astype("u1").tobytes()
        + struct.pack(">hB4iB", 1, 4, 0, 1, 2, 3, 0)
        + struct.pack(">hB3iB2f", 1, 3, 1, 0, 4, 2, 0.5, 0.5),
        (5, 7, 3),
    ),
}


@pytest.mark.parametrize("name", ALLOWED)
def test_what_the_formats_allow(read, name):
    content, counts = ALLOWED[name]
    assert read(name, content).complex.counts == counts


@pytest.mark.parametrize("dim", [2, 3, 4])
def test_delaunay_on_a_grid_is_a_complex_that_solvers_accept(dim):
    mesh = cc.io.delaunay_complex(np.indices((3,) * dim).reshape(dim, -1).T / 10)
    assert cc.betti_numbers(mesh) == (1, *[0] * dim)
    assert cc.mass_matrix(mesh, 0).sum() == pytest.approx(0.2**dim)
    rim = cc.integrate_volume(1, cc.boundary_complex(mesh)).sum()
    assert rim == pytest.approx(2 * dim * 0.2 ** (dim - 1))
