"""Mesh files give their own connectivity, or one message that names the cause."""

import struct
import warnings

import meshio
import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

import cochains as cc
from cochains import io

POINTS = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 2, 0.5], [9, 9, 9]]
FACES = [[1, 4, 2], [0, 1, 2, 3], [2, 4, 3]]
TRIANGLES = [[1, 4, 2], [0, 1, 2], [0, 2, 3], [2, 4, 3]]


def lines(rows, prefix="", suffix=""):
    return "".join(f"{prefix}{' '.join(map(str, row))}{suffix}\n" for row in rows)


def counted(faces):
    return [[len(face), *face] for face in faces]


def obj(points=POINTS, faces=FACES):
    return lines(points, "v ") + lines([[v + 1 for v in face] for face in faces], "f ")


def off(points=POINTS, faces=FACES):
    return f"OFF\n{len(points)} {len(faces)} 0\n" + lines(points) + lines(counted(faces))


def ply_header(kind, points, faces, more=""):
    return (
        f"ply\nformat {kind} 1.0\ncomment end_header of Müller\nelement vertex {len(points)}\n"
        + lines("xyz", "property double ")
        + f"element face {len(faces)}\nproperty list uchar int vertex_indices\n{more}end_header\n"
    )


def ply(points=POINTS, faces=FACES):
    return ply_header("ascii", points, faces) + lines(points) + lines(counted(faces))


def binary_ply(points=POINTS, faces=FACES, order="<", colour=b""):
    kind = "binary_little_endian" if order == "<" else "binary_big_endian"
    header = ply_header(kind, points, faces, "property uchar red\n" if colour else "")
    cells = (struct.pack(f"{order}B{len(face)}i", len(face), *face) + colour for face in faces)
    return header.encode() + np.array(points, f"{order}f8").tobytes() + b"".join(cells)


def stl(triangles):
    facets = (
        f"facet normal 0 0 0\nouter loop\n{lines(corners, 'vertex ')}endloop\nendfacet\n"
        for corners in triangles
    )
    return f"solid part\n{''.join(facets)}endsolid part\n"


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return io.read_mesh(path)

    return read


SAME_MESH = {
    "plain.obj": obj(),
    "UPPER.OBJ": obj(),
    "windows.obj": "\ufeff" + obj().replace("\n", "\r\n"),
    "old-mac.obj": obj().replace("\n", "\r"),
    "latin-1.obj": "# größe\no würfel\n".encode("latin-1") + obj().encode(),
    "spaced.obj": obj().replace(" ", " \t").replace("\n", "  # note\n\n ").rstrip(),
    "continued.obj": obj().replace("f 1 2 ", "f 1 2 \\\n "),
    "coloured.obj": obj().replace("v 0 0 0", "v 0 0 0 0.5 0.5 0.5"),
    "seams-and-materials.obj": "mtllib gone.mtl\n"
    + lines(POINTS, "v ")
    + "vt 0 0\nvt 1 1\nvn 0 0 1\ng a\nusemtl red\nf 2/1/1 5/2/1 3/1/1\n"
    + "o b\nusemtl blue\ns off\nf 1//1 2//1 3//1 4//1\ng a\nusemtl red\nf 3/2 5/1 4/2\n",
    "relative.obj": lines(POINTS[:5], "v ") + "f -4 -1 -3\nf 1 2 3 -2\nv 9 9 9\nf -4 -2 -3\n",
    "plain.off": off(),
    "modelnet.off": off().replace("OFF\n", "OFF"),
    "windows.off": "\ufeff# made by hand\r\n" + off().replace("\n", " \r\n\r\n"),
    "coloured.off": "COFF\n6  3  0\n"
    + lines(POINTS, suffix=" 9 9 9 255")
    + lines(counted(FACES), suffix=" 0.5 0.5 0.5"),
    "plain.ply": ply(),
    "windows.ply": "\ufeff" + ply().replace("\n", "\r\n"),
    "singular.ply": ply().replace("vertex_indices", "vertex_index"),
    "mixed.ply": binary_ply(),
    "big-endian.ply": binary_ply(faces=TRIANGLES, order=">"),
    "coloured.ply": binary_ply(faces=TRIANGLES, colour=b"\x07"),
    "textured.ply": ply_header("ascii", POINTS, TRIANGLES, "property list uchar float texcoord\n")
    + lines(POINTS)
    + lines([3, *face, 6, *range(i, i + 6)] for i, face in enumerate(TRIANGLES)),
}


@pytest.mark.parametrize("name", SAME_MESH)
def test_a_file_as_saved_gives_its_own_points_and_faces_in_order(read, name):
    mesh = read(name, SAME_MESH[name])
    assert mesh.points.tolist() == POINTS
    assert mesh.points.dtype == np.float64
    assert mesh.complex.simplices(2).tolist() == TRIANGLES
    assert mesh.complex.counts == (5, 8, 4)


def test_negative_obj_indices_count_back(read):
    mesh = read("a.obj", lines(POINTS[:3], "v ") + "f -3 -2 -1\n")
    assert mesh.complex.simplices(2).tolist() == [[0, 1, 2]]


def test_a_convex_pentagon_is_a_disk_of_three_triangles(read):
    corners = [[np.cos(a), np.sin(a), 0] for a in np.arange(5) * 2 * np.pi / 5]
    complex = read("a.obj", obj(corners, [range(5)])).complex
    assert (complex.counts, complex.euler_characteristic) == ((5, 7, 3), 1)


def test_binary_faces_whose_sizes_average_to_the_first_are_not_misread(read):
    faces = [[0, 1, 2, 3], [1, 4, 2], [0, 1, 4, 5, 3]]
    assert read("a.ply", binary_ply(faces=faces)).complex == read("a.obj", obj(faces=faces)).complex


def assert_tiles(mesh, outline, normal):
    """No triangle is folded or flat, and together they have the polygon's boundary."""
    a, b, c = mesh.points[mesh.complex.simplices(2).T]
    assert len(a) == len(outline) - 2
    assert (np.cross(b - a, c - a) @ normal > 0).all()
    rim = cc.Chain.from_simplices(mesh, np.column_stack([outline, np.roll(outline, -1)]))
    assert (mesh.complex.boundary(2).sum(axis=1) == rim.values).all()


@pytest.mark.parametrize("write", [obj, off, ply, binary_ply])
@pytest.mark.parametrize("start", range(9))
def test_a_comb_with_a_straight_corner_is_tiled(read, write, start):
    comb = [[0, 0], [2, 0], [3, 0], [3, 2], [2, 2], [2, 1], [1, 1], [1, 2], [0, 2]]
    outline = np.roll(np.arange(9), start).tolist()
    name = f"a.{write.__name__[-3:]}"
    assert_tiles(read(name, write([[x, 0, y] for x, y in comb], [outline])), outline, [0, -1, 0])


@given(st.integers(4, 30), st.integers(0, 2**32))
def test_star_polygons_in_any_plane_are_tiled(read, corners, seed):
    rng = np.random.default_rng(seed)
    angles = 2 * np.pi * np.arange(corners) / corners
    flat = rng.uniform(0.1, 1, (corners, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    plane = rng.normal(size=(2, 3))
    outline = list(range(corners))
    assert_tiles(read("a.obj", obj(flat @ plane, [outline])), outline, np.cross(*plane))


def test_a_polygon_that_crosses_itself_keeps_its_boundary(read):
    mesh = read("a.obj", obj([[0, 0, 0], [3, 2, 0], [3, 0, 0], [0, 1, 0]], [range(4)]))
    rim = cc.Chain.from_simplices(mesh, [[0, 1], [1, 2], [2, 3], [3, 0]])
    assert (mesh.complex.boundary(2).sum(axis=1) == rim.values).all()


def test_lines_and_points_of_obj_and_edges_of_ply_are_simplices(read):
    complex = read("a.obj", lines(POINTS, "v ") + "l 3 2 1\np 6\nl 4 -2\n").complex
    assert complex.simplices(1).tolist() == [[2, 1], [1, 0], [3, 4]]
    assert complex.counts == (6, 3)
    edges = "element edge 1\nproperty int vertex1\nproperty int vertex2\n"
    wire = ply_header("ascii", POINTS, [], edges) + lines(POINTS) + "4 1\n"
    assert read("a.ply", wire).complex.simplices(1).tolist() == [[4, 1]]


@pytest.mark.parametrize("write", [obj, off, ply, binary_ply])
def test_a_file_without_faces_is_a_point_cloud_with_a_warning(read, write):
    with pytest.warns(UserWarning, match="read as points"):
        assert read(f"a.{write.__name__[-3:]}", write(faces=[])).complex.counts == (6,)


def test_degenerate_faces_are_dropped_with_a_warning_and_the_first_duplicate_wins(read):
    with pytest.warns(UserWarning, match="dropped 2 degenerate"):
        mesh = read("a.obj", obj(faces=[[2, 1, 0], [0, 0, 1], [0, 1, 2], [0, 2, 3, 3]]))
    assert mesh.complex.simplices(2).tolist() == [[2, 1, 0], [0, 2, 3]]


def test_stl_is_welded_across_solids_and_signed_zeros(read):
    first, second = [[0, 0, 0], [1, 0, 0], [1, 1, 0]], [["-0.0", 0, 0], [1, 1, 0], [0, 1, 0]]
    mesh = read("a.STL", stl([first]) + stl([second]).upper())
    assert mesh.points.tolist() == POINTS[:4]
    assert mesh.complex.simplices(2).tolist() == [[0, 1, 2], [0, 2, 3]]


def test_binary_stl_may_start_with_the_word_solid(read):
    sphere = trimesh.creation.icosphere(1)
    mesh = read("a.stl", b"solid".ljust(80) + sphere.export(file_type="stl")[80:])
    assert mesh.complex.counts == (42, 120, 80)
    np.testing.assert_allclose(mesh.points[mesh.complex.simplices(2)], sphere.triangles, atol=1e-7)


SOLID = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]])
TETRAHEDRA = [[4, 1, 3, 2], [0, 1, 2, 3]]


def solid(tmp_path, file_format, cells=(("tetra", TETRAHEDRA),), points=SOLID, binary=True):
    path = tmp_path / ("solid.vtu" if file_format == "vtu" else "solid.msh")
    meshio.write(path, meshio.Mesh(points, list(cells)), file_format, binary=binary)
    return path


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("file_format", ["vtu", "gmsh22", "gmsh"])
def test_tetrahedra_keep_their_order_and_orientation(tmp_path, file_format, binary):
    mesh = io.read_mesh(solid(tmp_path, file_format, binary=binary))
    assert mesh.complex.simplices(3).tolist() == TETRAHEDRA
    assert mesh.points.tolist() == SOLID.tolist()


def test_gmsh_surface_cells_are_kept_and_second_order_cells_give_their_corners(tmp_path, rng):
    cells = [("triangle6", [[2, 1, 0, 5, 4, 6]]), ("tetra10", [range(10)])]
    complex = io.read_mesh(solid(tmp_path, "gmsh22", cells, rng.random((10, 3)))).complex
    assert complex.counts == (4, 6, 4, 1)
    assert complex.simplices(2)[0].tolist() == [2, 1, 0]


def test_gmsh_entities_outside_every_physical_group_are_read(read):
    content = (
        '$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$PhysicalNames\n1\n3 1 "body"\n$EndPhysicalNames\n'
        "$Entities\n0 0 1 1\n1 0 0 0 1 1 0 0 0\n1 0 0 0 1 1 1 1 1 0\n$EndEntities\n"
        f"$Nodes\n1 4 1 4\n3 1 0 4\n1\n2\n3\n4\n{lines(SOLID[:4])}$EndNodes\n"
        "$Elements\n2 2 1 2\n2 1 2 1\n1 1 3 2\n3 1 4 1\n2 1 2 3 4\n$EndElements\n"
    )
    complex = read("a.msh", content).complex
    assert (complex.counts, complex.simplices(2)[0].tolist()) == ((4, 6, 4, 1), [0, 2, 1])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.obj", obj(faces=[[0, 1, 6]]), "names point 6 .* 6 points"),
        ("a.obj", obj() + "f 0 1 2\n", "counts vertices from 1"),
        ("a.obj", obj() + "f -7 1 2\n", "names point -1"),
        ("a.obj", obj() + "f 1 2", "face 3 .* only 2 vertices"),
        ("a.obj", obj() + "v 1 2", "three coordinates"),
        ("a.obj", obj().replace("0.5", "0,5"), "0,5"),
        ("a.obj", obj().replace("0.5", "nan"), "point 4 .* not finite"),
        ("a.obj", "<html>Not found</html>", "no vertices"),
        ("a.off", off()[:-8], "promises"),
        ("a.off", off(faces=FACES[:2])[:-3], "face 1 promises 4 vertices but has 3"),
        ("a.off", off(faces=[[0, 1, -1]]), "names point -1"),
        ("a.off", "OFF\n3000000000 1 0\n", "limit"),
        ("a.ply", ply()[:40], "end_header"),
        ("a.stl", stl([POINTS[:3]]) + stl([POINTS[1:4]])[:-15], "cut short"),
        ("a.vtu", '<VTKFile><Piece NumberOfPoints="9000000000"/></VTKFile>', "limit"),
        ("a.ply", ply().replace("vertex 6", "vertex"), "malformed line 'element vertex'"),
        ("a.glb", "glTF", "from_trimesh"),
        *[(f"a{suffix}", "", "empty") for suffix in io.MESH_SUFFIXES],
    ],
)
def test_a_bad_file_gets_a_message_with_its_name_and_the_cause(read, name, content, cause):
    with pytest.raises(ValueError, match=cause) as error:
        read(name, content)
    assert name in str(error.value)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    return {
        "text.obj": obj().encode(),
        "text.off": off().encode(),
        "text.ply": ply().encode(),
        "mixed.ply": binary_ply(),
        "triangles.ply": binary_ply(faces=TRIANGLES),
        "text.stl": stl(np.array(POINTS)[TRIANGLES]).encode(),
        "binary.stl": trimesh.creation.box().export(file_type="stl"),
        "binary.vtu": solid(folder, "vtu").read_bytes(),
        "text.msh": solid(folder, "gmsh", binary=False).read_bytes(),
    }


def test_no_truncation_goes_unnoticed_in_a_format_that_states_its_size(read, samples):
    for name in samples.keys() - {"text.obj"}:
        # The last few bytes are a line break, or the name after "endsolid".
        for length in range(len(samples[name]) - (7 if name == "text.stl" else 2), 0, -3):
            with pytest.raises(ValueError, match="Cannot read"):
                read(name, samples[name][:length])


@given(st.integers(0, 2**32))
def test_damage_gives_a_mesh_or_a_value_error(read, samples, seed):
    rng = np.random.default_rng(seed)
    for name, content in samples.items():
        damaged = bytearray(content)
        for place in rng.integers(len(damaged) - 3, size=2):
            damaged[place : place + rng.integers(3)] = rng.choice(
                list(b"09-. \n/e#\xff"), 1
            ).tolist()
        try:
            with warnings.catch_warnings(action="ignore"):
                outcome = read(name, bytes(damaged))
        except ValueError as error:
            outcome = str(error)
        assert name in outcome if isinstance(outcome, str) else np.isfinite(outcome.points).all()


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        io.read_mesh(tmp_path / "gone.obj")


def test_vtu_holds_each_cochain_on_its_own_simplices(tmp_path, backend, rng):
    mesh = cc.Mesh([[4, 1, 2], [2, 5], [0]], rng.random((6, 2)))
    names = ['a "<b>" & ω', "flow", "area"]
    values = [rng.random(5), rng.random((4, 2)), rng.random(1)]
    cochains = {names[k]: backend.cochain(cc.Cochain(mesh, k, values[k])) for k in range(3)}
    io.write_vtu(tmp_path / "a.vtu", backend.mesh(mesh), cochains)

    grid = meshio.read(tmp_path / "a.vtu")
    assert io.read_mesh(tmp_path / "a.vtu").complex == mesh.complex
    assert grid.points[:, :2].tolist() == mesh.points.tolist()
    np.testing.assert_array_equal(grid.point_data[names[0]], np.insert(values[0], 3, np.nan))
    np.testing.assert_array_equal(grid.cell_data_dict["flow"]["line"], values[1])
    np.testing.assert_array_equal(grid.cell_data_dict["area"]["triangle"], values[2])
    assert np.isnan(grid.cell_data_dict["area"]["line"]).all()


def test_a_refused_vtu_leaves_the_old_file(tmp_path):
    path, mesh = tmp_path / "a.vtu", cc.Mesh([[0, 1]], [[0], [1]])
    path.write_text("old")
    with pytest.raises(ValueError, match="same complex"):
        io.write_vtu(path, mesh, {"c": cc.Cochain([[1, 0]], 1, [1.0])})
    with pytest.raises(ValueError, match="at most 3 dimensions"):
        io.write_vtu(path, mesh.with_points(np.eye(2, 4)))
    with pytest.raises(ValueError, match="printable name"):
        io.write_vtu(path, mesh, {"a\0": cc.Cochain(mesh, 1, [1.0])})
    assert path.read_text() == "old"
