"""The models of shapes and of parts: what they ignore, what they learn, and their files."""

import dataclasses
import functools
import itertools
import pickle
import warnings

import meshio
import numpy as np
import pytest
import torch
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import cochains as cc
from cochains import data, models
from cochains.backends import torch as cct
from cochains.estimators import NeuralFormClassifier, NeuralFormSegmenter
from models.conftest import read_rows

MAP_PLACE = np.array([500_000, 5_400_000, 0])
INVARIANCES = ("none", "rigid", "similarity", "intrinsic")
OCTAHEDRON = cc.orient(
    cc.Mesh(list(itertools.product([0, 3], [1, 4], [2, 5])), np.vstack([np.eye(3), -np.eye(3)]))
)


def blob(rng, length=1.0, fineness=2):
    """An egg with no symmetry, whose blunt end lies at x > 0."""
    mesh = OCTAHEDRON
    for _ in range(fineness):
        mesh = cc.subdivide(mesh)
    points = mesh.points / np.linalg.norm(mesh.points, axis=1)[:, None]
    points[:, 1:] *= 1 + 0.6 * points[:, :1]
    points[:, 2] += 0.5 * points[:, 0] * points[:, 1] + 0.3 * points[:, 1] ** 2
    return mesh.with_points(points * [length, 0.8, 1] + rng.normal(0, 0.02, points.shape))


def renumbered(mesh, rng):
    names = rng.permutation(len(mesh.points))
    faces = np.roll(names[mesh.complex.simplices(2)], 1, axis=1)
    return cc.Mesh(rng.permutation(faces), mesh.points[names.argsort()])


def bent(mesh, rng):
    """Mirroring the far side of a line of edges in a plane through them keeps all lengths."""
    x, y, z = mesh.points.T
    return mesh.with_points(np.column_stack([x, y, np.where(x > 0, -z, z)]))


def unwelded(mesh, rng, share=1.0):
    """With corners of their own for this share of the triangles."""
    faces, count = mesh.complex.simplices(2).copy(), round(share * mesh.complex.count(2))
    points = np.vstack([mesh.points, mesh.points[faces[:count].ravel()]])
    faces[:count] = len(mesh.points) + np.arange(3 * count).reshape(-1, 3)
    return cc.Mesh(faces, points)


CHANGES = {
    renumbered: INVARIANCES,
    unwelded: INVARIANCES,
    functools.partial(unwelded, share=0.4): INVARIANCES,
    lambda m, rng: m.with_points(Rotation.random(rng=rng).apply(m.points) + 3): INVARIANCES[1:],
    lambda m, rng: m.with_points(5 * m.points): INVARIANCES[2:],
    lambda m, rng: m.with_points(m.points * [1, -1, 1]): ["intrinsic"],
    lambda m, rng: cc.Mesh(rng.permuted(m.complex.simplices(2), axis=1), m.points): INVARIANCES,
    bent: ["intrinsic"],
}


@pytest.fixture(scope="module")
def eggs():
    rng = np.random.default_rng(0)
    lengths = np.tile([1, 2.5], 6)
    return [blob(rng, length) for length in lengths], np.where(lengths > 2, "long", "round")


@pytest.fixture(scope="module", params=INVARIANCES)
def classifier(request, eggs):
    return NeuralFormClassifier(invariance=request.param, epochs=3, channels=16).fit(*eggs)


def with_each_change(rng):
    mesh = blob(rng)
    points = mesh.points.copy()
    points[np.abs(points[:, 0]) < 0.1] *= [0, 1, 0]
    mesh = mesh.with_points(points)
    return [mesh, *(change(mesh, rng) for change in CHANGES)]


def test_each_invariance_ignores_its_changes_and_no_others(classifier, rng):
    features = classifier.model_.embed(with_each_change(rng))
    gaps = np.abs(features[1:] - features[0]).max(axis=1)
    assert (gaps < 1e-3).tolist() == [classifier.invariance in kept for kept in CHANGES.values()]


def test_a_far_shape_keeps_its_form(classifier, rng):
    egg = blob(rng)
    near, far = classifier.model_.embed([egg, egg.with_points(egg.points + MAP_PLACE)])
    assert np.allclose(far, near, atol=1e-3) == (classifier.invariance != "none")


def test_the_default_for_a_folder_survives_turning_and_map_coordinates(tmp_path, cli, eggs, rng):
    for number, (mesh, label) in enumerate(zip(*eggs, strict=True)):
        far = mesh.with_points(mesh.points + MAP_PLACE)
        write_obj(tmp_path / "eggs" / label / f"{number}.obj", far)
    flags = "--epochs", 1, "--channels", 8, "--batch-size", 200
    assert cli("train", tmp_path / "eggs", "--out", tmp_path / "model", *flags)[0] == 0
    model, egg = models.load(tmp_path / "model"), eggs[0][0]
    turned = egg.with_points(Rotation.random(rng=rng).apply(egg.points))
    from_file = model.embed(tmp_path / "eggs/round/0.obj")
    np.testing.assert_allclose(model.embed([turned]), from_file, atol=1e-3)


@pytest.mark.parametrize(("stray", "cause"), [([0, 1, 2, 3], "is a solid"), ([0, 1], "no area")])
def test_a_stray_mesh_among_surfaces_is_named_and_changes_no_default(eggs, stray, cause):
    meshes, labels = [*eggs[0], cc.Mesh([stray], np.eye(4, 3))], [*eggs[1], "long"]
    with pytest.raises(ValueError, match=f"mesh 12 .*{cause}"):
        NeuralFormClassifier().fit(meshes, labels)


def test_shapes_are_learned_and_subdivision_changes_little(classifier, rng):
    new = [blob(rng, 1), blob(rng, 2.5)]
    assert classifier.predict([*new, *map(cc.subdivide, new)]).tolist() == ["round", "long"] * 2
    once = cc.subdivide(new[0])
    round, long, same, finer = classifier.model_.embed([*new, once, cc.subdivide(once)])
    np.testing.assert_allclose(same, round, atol=1e-3)
    assert np.linalg.norm(finer - round) < 0.25 * np.linalg.norm(long - round)


def poor_copies(egg):
    """With a hole, a fin, a triangle without area, and a second piece with a loose edge."""
    faces, points, n = egg.complex.simplices(2), egg.points, len(egg.points)
    a, b, _ = faces[0]
    return [
        cc.Mesh(faces[4:], points),
        cc.Mesh([*faces, [a, b, n]], [*points, 1.1 * points[a]]),
        cc.Mesh([*faces, [a, b, n]], [*points, (points[a] + points[b]) / 2]),
        cc.Mesh([*faces, [n, n + 1, n + 2], [a, n + 3]], [*points, *np.eye(4, 3) / 50]),
    ]


def test_poor_meshes_get_an_answer(classifier, rng):
    assert classifier.predict(poor_copies(blob(rng, 2.5))).tolist() == ["long"] * 4


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_backends_agree_on_meshes_of_unequal_size(eggs, backend, rng):
    model = NeuralFormClassifier(invariance="similarity", epochs=1, channels=8, batch_size=200)
    egg = blob(rng)
    model, new = model.fit(*eggs).model_, [cc.Mesh(egg.complex.simplices(2)[9:], egg.points), egg]
    expected = np.vstack([model.predict([mesh]) for mesh in new])
    np.testing.assert_allclose(model.predict(new, backend=backend), expected, atol=1e-4)


def halves(mesh, k):
    return np.where(
        mesh.points[mesh.complex.simplices(k)][..., 0].mean(axis=1) > 0.2, "blunt", "tip"
    )


@pytest.mark.parametrize("k", [0, 1, 2])
def test_parts_are_learned_from_arrays_and_follow_the_simplices(k, rng):
    meshes = [blob(rng, 2) for _ in range(6)]
    labels = [halves(mesh, k) for mesh in meshes]
    with pytest.warns(UserWarning, match="Mesh 5 is left out: it has 7 labels"):
        segmenter = NeuralFormSegmenter(epochs=1, channels=16).fit(
            meshes, [*labels[:5], labels[5][:7]]
        )
    new = renumbered(blob(rng, 2), rng)
    turned = new.with_points(Rotation.random(rng=rng).apply(new.points))
    segmenter = pickle.loads(pickle.dumps(segmenter))
    assert segmenter.degree_ == k
    assert segmenter.score([turned], [cc.Cochain(new, k, halves(new, k).astype(object))]) > 0.85

    loose = unwelded(new, rng)
    whole, pieces = segmenter.model_.predict([new, loose])
    centres = [mesh.points[mesh.complex.simplices(k)].mean(axis=1) for mesh in (new, loose)]
    np.testing.assert_allclose(pieces, whole[KDTree(centres[0]).query(centres[1])[1]], atol=1e-4)


@pytest.fixture(scope="module")
def fit_segmenter():
    rng = np.random.default_rng(0)
    meshes = [blob(rng, 2) for _ in range(6)]
    labels = [halves(mesh, 2) for mesh in meshes]
    return functools.cache(
        lambda invariance: NeuralFormSegmenter(invariance=invariance, epochs=1, channels=16).fit(
            meshes, labels
        )
    )


@pytest.mark.parametrize("invariance", ["similarity", "intrinsic"])
def test_parts_ignore_the_same_changes_as_shapes(fit_segmenter, invariance, rng):
    features = np.sort(fit_segmenter(invariance).model_.embed(with_each_change(rng)), axis=1)
    gaps = np.abs(features[1:] - features[0]).max(axis=(1, 2))
    assert (gaps < 1e-3).tolist() == [invariance in kept for kept in CHANGES.values()]


def test_parts_are_found_on_poor_and_on_finer_meshes(fit_segmenter, rng):
    egg = blob(rng, 2)
    meshes = [*poor_copies(egg), cc.subdivide(egg)]
    for mesh, found in zip(meshes, fit_segmenter("similarity").predict(meshes), strict=True):
        assert np.mean(found == halves(mesh, 2)) > 0.85


def test_backends_agree_on_the_parts_of_a_padded_batch(fit_segmenter, rng):
    model, new = fit_segmenter("similarity").model_, [*poor_copies(blob(rng, 2)), OCTAHEDRON]
    expected = np.vstack([model.predict([mesh])[0] for mesh in new])
    np.testing.assert_allclose(np.vstack(model.predict(new, backend="jax")), expected, atol=1e-4)


def test_a_loaded_model_compiles_and_refuses_bare_meshes(eggs, tmp_path):
    model = NeuralFormClassifier(epochs=1, channels=8, batch_size=200).fit(*eggs).model_
    model.save(tmp_path / "model")
    network, new = cct.Predictor.load(tmp_path / "model"), eggs[0][:2]
    logits = torch.compile(network, fullgraph=True, backend="eager")(cct.as_mesh(model.meshes(new)))
    np.testing.assert_allclose(logits.sigmoid().detach(), model.predict(new), atol=1e-4)
    with pytest.raises(ValueError, match=r"Model\.meshes"):
        network(cct.collate(new))


def test_packed_parts_keep_their_modes_until_the_meshes_bend(
    fit_segmenter, tmp_path, cli, rng, monkeypatch
):
    model, mesh = fit_segmenter("similarity").model_, with_each_change(rng)[0]
    write_obj(tmp_path / "egg/a.obj", mesh)
    np.savetxt(tmp_path / "egg/a.seg", halves(mesh, 2) == "tip")
    assert cli("pack", tmp_path / "egg", "--out", tmp_path / "packed")[0] == 0
    packed, meshes = data.read_dataset(tmp_path / "packed"), [mesh, bent(mesh, rng)]
    fresh = model.embed(meshes)
    changed = dataclasses.replace(packed, meshes=bent(packed.meshes, rng))
    np.testing.assert_allclose(model.embed(changed)[0], fresh[1], atol=1e-3)
    monkeypatch.setattr("cochains._hodge.heat.slowest_modes", None)
    np.testing.assert_allclose(model.embed(packed)[0], fresh[0], atol=1e-3)


def write_obj(path, mesh):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [f"v {x} {y} {z}" for x, y, z in mesh.points]
    path.write_text(
        "\n".join(lines + [f"f {a} {b} {c}" for a, b, c in mesh.complex.simplices(2) + 1])
    )


def edge_labels(mesh):
    """In the order in which the faces first name the edges."""
    faces = mesh.complex.simplices(2).tolist()
    edges = dict.fromkeys(frozenset(p) for a, b, c in faces for p in ((a, b), (b, c), (c, a)))
    return [3 if mesh.points[list(edge), 0].mean() > 0.2 else 7 for edge in edges]


def test_parts_from_files_to_files(tmp_path, cli, rng):
    folder, meshes = tmp_path / "eggs", [renumbered(blob(rng, 2), rng) for _ in range(9)]
    (folder / "seg").mkdir(parents=True)
    for number, mesh in enumerate(meshes):
        write_obj(folder / ("test" if number > 6 else "train") / f"{number}.obj", mesh)
        labels = edge_labels(mesh)[number == 1 :]
        if number:
            (folder / "seg" / f"{number}.eseg").write_text("\r\n".join(map(str, labels)))
    flags = "--split", "given", "--epochs", 1, "--channels", 16
    status, output, errors = cli("train", folder, "--out", tmp_path / "model", *flags)
    assert status == 0
    assert "0.obj has no label file" in errors
    assert "1.eseg has 191 labels" in errors
    assert "iou" in output
    assert (tmp_path / "model/parts.png").is_file()

    assert cli("predict", tmp_path / "model", folder / "test", "--out", tmp_path / "new")[0] == 0
    written = np.loadtxt(tmp_path / "new/8.eseg")
    assert np.mean(written == edge_labels(meshes[8])) > 0.85
    coloured = trimesh.load(tmp_path / "new/8.ply", process=False)
    assert np.array_equal(coloured.faces, meshes[8].complex.simplices(2))
    assert len(np.unique(coloured.visual.face_colors, axis=0)) == 2
    assert cli("embed", tmp_path / "model", folder / "test", "--out", tmp_path / "f.csv")[0] == 0
    assert len(read_rows(tmp_path / "f.csv")) == 2 * len(written)
    assert cli("predict", tmp_path / "model", folder / "test", "--out", folder / "test/8.obj")[0]


@pytest.mark.parametrize("source", ["faces.seg", "vertices.seg", "faces.vtu", "vertices.ply"])
def test_labels_from_each_kind_of_file(tmp_path, source, rng):
    k, suffix = 2 * source.startswith("faces"), source.partition(".")[2]
    mesh = renumbered(blob(rng, fineness=1), rng)
    labels = rng.integers(3, size=mesh.complex.count(k), dtype=np.int32)
    if suffix == "seg":
        write_obj(tmp_path / "a.obj", mesh)
        np.savetxt(tmp_path / "a.seg", labels)
    else:
        fields = {"cell_data": {"Label": [labels]}} if k else {"point_data": {"Label": labels}}
        cells = [("triangle", mesh.complex.simplices(2).astype(np.int32))]
        meshio.write_points_cells(tmp_path / f"a.{suffix}", mesh.points, cells, **fields)
    targets = data.select_targets(data.read_dataset(tmp_path))
    assert (targets.degree, targets.values[:, 0].tolist()) == (k, labels.tolist())


def test_a_packed_set_keeps_its_modes_and_pooling_is_reported(tmp_path, cli, eggs, monkeypatch):
    for number, (mesh, label) in enumerate(zip(map(cc.subdivide, eggs[0]), eggs[1], strict=True)):
        write_obj(
            tmp_path / "eggs" / label / ("test" if number > 7 else "train") / f"{number}.obj", mesh
        )
    assert cli("pack", tmp_path / "eggs", "--out", tmp_path / "packed")[0] == 0
    packed = data.read_dataset(tmp_path / "packed")
    fresh = cc.HeatKernel(packed.meshes, 32).signatures([0.5])
    monkeypatch.setattr("cochains._hodge.heat.slowest_modes", None)
    np.testing.assert_allclose(data.heat_kernel(packed).signatures([0.5]), fresh, rtol=1e-4)
    options = models.Options(invariance="intrinsic", epochs=1, channels=8, batch_size=100)
    with warnings.catch_warnings(action="error"):
        report = models.train(packed, options=options).report
    assert (report["invariance"], report["folds"][0]["sizes"]["test"]) == ("intrinsic", 4)
    with pytest.warns(UserWarning, match="pooled"):
        models.train(packed, split="random", options=options)
