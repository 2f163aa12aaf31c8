"""`cochains info` reports the topology, and exactly the problems that are there."""

import json

import numpy as np
import pytest

import cochains as cc
from cochains import io
from cochains._cli import main

SPHERE = [[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]]
MOEBIUS = [[i, (i + 1) % 5, (i + 2) % 5] for i in range(5)]


def write(path, faces, points=None):
    if points is None:
        points = np.random.default_rng(0).random((max(map(max, faces)) + 1, 3))
    path.parent.mkdir(exist_ok=True)
    lines = [f"v {x} {y} {z}" for x, y, z in points]
    lines += [" ".join(["lf"[len(face) > 2], *(str(v + 1) for v in face)]) for face in faces]
    path.write_text("\n".join(lines))
    return path


@pytest.fixture
def info(capsys):
    def info(path, as_json=True):
        assert main(["info", str(path), *["--json"] * as_json]) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if as_json else printed

    return info


def found(report):
    return {problem["kind"]: (problem["count"], problem["first"]) for problem in report["problems"]}


def test_a_sphere_has_its_topology_and_no_problems(tmp_path, info):
    path = write(tmp_path / "a.obj", SPHERE)
    assert info(path) == {
        "kind": "mesh",
        "ambient_dim": 3,
        "counts": [4, 6, 4],
        "euler_characteristic": 2,
        "betti_numbers": [1, 0, 1],
        "torsion": [[], [], []],
        "boundary_faces": 0,
        "problems": [],
    }
    text = " ".join(info(path, as_json=False).split())
    assert text.endswith("2 Betti numbers 1, 0, 1 torsion none No problems found.")


@pytest.mark.parametrize(
    ("faces", "expected"),
    [
        ([*SPHERE, [1, 2, 0]], {"duplicate": (1, [1, 2, 0])}),
        ([*SPHERE, [1, 1, 0]], {"degenerate": (1, [1, 1, 0])}),
        ([[0, 1, 4]], {"unused_points": (2, [2])}),
        ([[0, 1, 2], [2, 3]], {"loose": (1, [2, 3])}),
        ([[0, 1, 2], [1, 0, 3], [0, 1, 4]], {"non_manifold_faces": (1, [0, 1])}),
        ([*SPHERE, *(np.array(SPHERE) + 3)], {"non_manifold_vertices": (1, [3])}),
        ([*SPHERE[:3], [0, 2, 3]], {"inconsistent_orientation": (3, [0, 2])}),
        (MOEBIUS, {"non_orientable": (5, [0, 1])}),
    ],
)
def test_each_fault_is_found_alone(tmp_path, info, faces, expected):
    assert found(info(write(tmp_path / "a.obj", faces))) == expected


def test_flat_triangles_and_unwelded_vertices_are_found(tmp_path, info):
    points = [[0, 0, 0], [1e-9, 0, 0], [0, 1e-9, 0], [-0.0, 0, 0], [1, 1, 1], [3, 3, 3]]
    report = info(write(tmp_path / "a.obj", [[0, 1, 2], [3, 4, 5]], points))
    assert found(report) == {"flat": (1, [3, 4, 5]), "coincident_vertices": (1, [3])}


def test_tetrahedra_that_share_only_an_edge_are_no_manifold(tmp_path, info, rng):
    io.write_vtu(tmp_path / "a.vtu", cc.Mesh([[0, 1, 2, 3], [2, 3, 4, 5]], rng.random((6, 3))))
    report = info(tmp_path / "a.vtu")
    assert (found(report), report["boundary_faces"]) == ({"non_manifold_vertices": (2, [2])}, 8)


def test_a_folder_names_the_files_at_fault(tmp_path, info):
    write(tmp_path / "round" / "a.obj", SPHERE)
    write(tmp_path / "twisted" / "b.obj", MOEBIUS)
    (tmp_path / "round" / "0.ply").write_text("ply")
    report = info(tmp_path)
    assert found(report) == {"non_orientable": (5, "twisted/b.obj")}
    assert (report["rows_read"], report["betti_numbers"]) == (3, [2, 1, 1])
    assert "0.ply" in report["skipped"][0]["reason"]


def test_a_table_reports_rings_pieces_and_unreadable_rows(tmp_path, info):
    path = tmp_path / "a.csv"
    path.write_text("name,smiles\nbenzene,c1ccccc1\nbroken,C1C\nsalt,CC(=O)[O-].[Na+]\n")
    report = info(path)
    assert (report["counts"], report["betti_numbers"]) == ([11, 9], [3, 1])
    assert [entry["row"] for entry in report["skipped"]] == [1]
    assert "unreadable rows: 1\n    row 1: " in info(path, as_json=False)


def test_a_damaged_file_is_one_message(tmp_path, capsys):
    (tmp_path / "a.off").write_text("OFF\n3 1 0\n0 0 0\n")
    assert main(["info", str(tmp_path / "a.off")]) == 1
    assert capsys.readouterr().err.count("\n") == 1
