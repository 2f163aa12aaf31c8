"""Named parts of a mesh: from the files that Gmsh wrote, from VTK's labels, and by hand."""

import pickle
import struct
from pathlib import Path

import jax
import meshio
import numpy as np
import pytest

import cochains as cc
import cochains.backends.jax

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
GMSH = Path(__file__).parent / "gmsh"
X_DY = cc.PolynomialForm([[1, 0, 0]], [[0, 1, 0]], degree=1)
CUBE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 1]])
SQUARE = cc.Mesh([[0, 1, 2], [0, 2, 3]], CUBE[:4, :2].astype(float))


def array(name, values, kind, width=1):
    attributes = f'Name="{name}" type="{kind}" NumberOfComponents="{width}" format="ascii"'
    return f"<DataArray {attributes}>{' '.join(map(str, np.ravel(values)))}</DataArray>"


def squares(*cell_data):
    """A VTU file with a piece for each array of cells: the unit square, as two triangles."""
    cells = {"connectivity": [0, 1, 2, 0, 2, 3], "offsets": [3, 6], "types": [5, 5]}
    geometry = (
        f"<Points>{array('Points', CUBE[:4], 'Float64', 3)}</Points>"
        f"<Cells>{''.join(array(*item, 'Int32') for item in cells.items())}</Cells>"
    )
    pieces = "".join(
        f'<Piece NumberOfPoints="4" NumberOfCells="2">{geometry}<CellData>{own}</CellData></Piece>'
        for own in cell_data
    )
    return (
        f'<VTKFile type="UnstructuredGrid"><UnstructuredGrid>{pieces}</UnstructuredGrid></VTKFile>'
    )


def radii(mesh):
    """The least and the greatest distance of a vertex from the origin."""
    distances = np.linalg.norm(mesh.points[mesh.complex.vertices], axis=1)
    return distances.min().round(9), distances.max().round(9)


def through_meshio(path):
    return cc.io.from_meshio(meshio.read(path, "gmsh"))


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("coax.msh", cc.read_mesh),
        ("coax-2.2.msh", cc.read_mesh),
        ("coax-partitioned.msh", cc.read_mesh),
        ("coax.msh", through_meshio),
        ("coax-2.2.msh", through_meshio),
    ],
)
def test_physical_groups_are_regions(name, reader):
    regions = reader(GMSH / name).regions
    assert {name: (part.complex.dim, *radii(part)) for name, part in regions.items()} == {
        "core": (1, 1, 1),
        "7": (1, 2, 2),
        "shield": (1, 3, 3),
        "foam": (2, 1, 2),
        "air": (2, 2, 3),
        "whole câble": (2, 1, 3),
    }
    # The core was named against the direction of its arcs.
    turns = [np.sign(cc.integrate(X_DY, regions[name]).values.sum()) for name in ("core", 7)]
    assert turns == [-1, 1]


def test_labels_count_apart_in_each_dimension():
    regions = cc.read_mesh(GMSH / "coax.vtk").regions
    assert [radii(regions[name]) for name in ("curve 2", "surface 2")] == [(3, 3), (2, 3)]


@pytest.mark.parametrize("error", [KeyError, ValueError])
def test_an_unknown_name_gets_the_known_ones(error):
    with pytest.raises(error, match=r"^There is no region 'fom'.*'core', 'shield'.*mean 'foam'"):
        cc.read_mesh(GMSH / "coax.msh").regions["fom"]
    with pytest.raises(error, match="with_regions"):
        SQUARE.regions["foam"]
    assert "foam" not in SQUARE.regions


@pytest.mark.parametrize(
    ("name", "options"), [("a.vtu", {}), ("a.vtk", {}), ("a.vtk", {"binary": False})]
)
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"heat": [0.5, 1.0], "ids": [4, 9]}, {"4": 2, "9": 1}),
        ({"material": [4.0, 9.0]}, {"4": 2, "9": 1}),
        ({"a": [1, 1], "b": [1, 2]}, {"a=1": 3, "b=1": 2, "b=2": 1}),
        ({"heat": [4.0, 9.0], "vtkOriginalCellIds": [0, 1]}, {}),
    ],
)
def test_labels_of_vtk_cells_are_regions(tmp_path, name, options, labels, expected):
    cells = [("quad", [[0, 1, 2, 3]]), ("triangle", [[0, 1, 5]])]
    data = {key: np.array(values)[:, None] for key, values in labels.items()}
    meshio.write(tmp_path / name, meshio.Mesh(CUBE * 1.0, cells, cell_data=data), **options)
    regions = cc.read_mesh(tmp_path / name).regions
    assert {name: part.complex.count(2) for name, part in regions.items()} == expected


def test_labels_may_be_text(tmp_path):
    names = array("part", list("pâte\0cast iron\0".encode()), "String")
    (tmp_path / "a.vtu").write_text(squares(names))
    (tmp_path / "a.vtk").write_text(
        "# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\nPOINTS 4 float\n"
        "0 0 0 1 0 0 1 1 0 0 1 0\nPOLYGONS 2 8\n3 0 1 2\n3 0 2 3\n"
        "CELL_DATA 2\nFIELD f 1\npart 1 2 string\np%C3%A2te\ncast%20iron\n"
    )
    for name in ("a.vtu", "a.vtk"):
        regions = cc.read_mesh(tmp_path / name).regions
        found = {name: part.complex.simplices(2).tolist() for name, part in regions.items()}
        assert found == {"pâte": [[0, 1, 2]], "cast iron": [[0, 2, 3]]}


@pytest.mark.parametrize("name", ["a.inp", "a.mesh"])
def test_meshio_is_the_way_in_for_other_formats(tmp_path, name):
    parts = {"cell_sets": {"1": [np.array([0])], "2": [np.array([1])]}}
    if name == "a.mesh":
        parts = {"cell_data": {"medit:ref": [np.array([1, 2])]}}
    cells = [("triangle", SQUARE.complex.simplices(2))]
    meshio.write(tmp_path / name, meshio.Mesh(SQUARE.points, cells, **parts))
    with pytest.raises(ValueError, match=r"not supported.*from_meshio"):
        cc.read_mesh(tmp_path / name)
    mesh = cc.io.from_meshio(meshio.read(tmp_path / name))
    assert (mesh.complex, mesh.points.tolist()) == (SQUARE.complex, SQUARE.points.tolist())
    assert mesh.regions[2].complex.simplices(2).tolist() == [[0, 2, 3]]


@pytest.mark.parametrize(
    "part", [[[2, 3, 0]], [False, True], lambda p: p[:, 0] < p[:, 1], cc.star(SQUARE, 3)]
)
def test_regions_by_hand(part):
    mesh = SQUARE.with_regions({"upper": part})
    assert mesh.regions["upper"].complex == cc.SimplicialComplex([[0, 2, 3]])
    assert not mesh.with_regions({"upper": None}).regions


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ([[1, 3]], r"\[1, 3\], which is not"),
        ([True], "each of the 2 simplices"),
        (lambda p: p[:, 0] == 0, "got none.*`dim`"),
        (lambda p: p[:, 0], "True or False"),
    ],
)
def test_a_bad_region_is_refused(part, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SQUARE.with_regions({"bad": part})


def test_names_serve_as_parts():
    coax = cc.read_mesh(GMSH / "coax.msh")
    both = coax.with_regions({"both": ["foam", "air"]}).regions["both"]
    assert both.complex == coax.regions["whole câble"].complex
    parts = ["core", ["core", "shield"]]
    ranks = [[group.rank for group in cc.homology(coax, relative_to=part)] for part in parts]
    assert ranks == [[0, 0, 0], [0, 1, 1]]


def measures(mesh):
    """The area of the foam and the signed area that the core encloses."""
    foam, core = mesh.regions["foam"], mesh.regions["core"]
    area = cc.integrate_volume(1, foam, exact_to=2).sum()
    return pytest.approx([float(area), float(cc.integrate(X_DY, core).values.sum())], rel=1e-12)


@pytest.mark.parametrize(
    "change",
    [
        cc.subdivide,
        lambda mesh: cc.subdivide(mesh, scheme="barycentric"),
        lambda mesh: cc.batch([cc.Mesh([[0, 1, 2]], np.eye(3)), mesh]),
        lambda mesh: cc.subdivide(cc.batch([mesh.with_points(2 * mesh.points), mesh]))[[1, 0]][0],
        lambda mesh: pickle.loads(pickle.dumps(mesh)),
        lambda mesh: jax.tree.map(np.array, mesh),
        lambda mesh: mesh.regions["whole câble"],
        cc.orient,
    ],
)
def test_regions_follow_their_mesh(change):
    mesh = cc.read_mesh(GMSH / "coax.msh")
    assert measures(change(mesh)).expected == measures(mesh)


def test_the_region_of_a_batch_is_a_batch():
    named = SQUARE.with_regions({"left": lambda p: p[:, 0] == 0}, dim=1)
    left = cc.batch([SQUARE, named.with_points(3 * named.points)]).regions["left"]
    assert [member.points.tolist() for member in left] == [[], [[0, 0], [0, 3]]]


def test_a_point_of_the_drawing_is_no_part_of_the_mesh():
    for name in ("disk.vtk", "disk-4.msh", "disk-quad8.msh"):
        assert cc.betti_numbers(cc.read_mesh(GMSH / name)) == (1, 0, 0)
    assert cc.betti_numbers(through_meshio(GMSH / "disk-4.msh")) == (1, 0, 0)


@pytest.mark.parametrize(
    ("name", "marks", "triangles"),
    [
        ("vtkGhostType", ["0 1", "1 0"], 2),
        ("vtkGhostType", ["1 1", "1 0"], 1),
        ("vtkGhostLevels", ["0 2", "1 0"], 2),
        ("vtkGhostType", ["0 32"], 1),
        ("vtkGhostType", ["8 16"], 1),
    ],
)
def test_ghost_cells_are_left_out_and_pieces_are_joined(tmp_path, name, marks, triangles):
    (tmp_path / "a.vtu").write_text(squares(*(array(name, own, "UInt8") for own in marks)))
    mesh = cc.read_mesh(tmp_path / "a.vtu")
    assert mesh.complex.counts == (triangles + 2, 2 * triangles + 1, triangles)


FACETS = [struct.pack("<12fH", 0, 0, 1, *CUBE[rows].ravel(), 0) for rows in ([0, 1, 2], [0, 2, 3])]
SEPARATE = struct.pack("<12fH", 0, 0, 1, *(CUBE[:3] + 5).ravel(), 0)
PLY = (
    "ply\nformat {} 1.0\nelement vertex 4\nproperty uchar x\nproperty uchar y\n"
    "element face 1\nproperty list uchar uchar vertex_indices\nend_header\n"
)
UNDERCOUNTED = {
    "a.off": b"OFF\n4 1 0\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n3 0 1 2\n3 0 2 3\n",
    "a.ply": PLY.format("ascii").encode() + b"0 0\n1 0\n1 1\n0 1\n3 0 1 2\n3 0 2 3\n",
    "b.ply": PLY.format("binary_big_endian").encode()
    + bytes([0, 0, 1, 0, 1, 1, 0, 1, 3, 0, 1, 2, 3, 0, 2, 3]),
    "a.stl": bytes(80) + struct.pack("<I", 1) + b"".join(FACETS),
    "b.stl": bytes(80) + struct.pack("<I", 1) + SEPARATE + b"".join(FACETS),
    "c.ply": PLY.format("ascii").replace("element face", "element patch").encode()
    + b"0 0\n1 0\n1 1\n0 1\n3 0 1 2\n",
    "a.obj": b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\ncstype bspline\nsurf 0 1 0 1 1 2 3\n",
}


@pytest.mark.parametrize("name", UNDERCOUNTED)
def test_a_surface_is_not_read_in_part(tmp_path, name):
    (tmp_path / name).write_bytes(UNDERCOUNTED[name])
    with pytest.raises(ValueError, match=r"header announces|free-form|kind 'patch'"):
        cc.read_mesh(tmp_path / name)
