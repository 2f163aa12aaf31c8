"""Copies of one molecule, mesh, path or graph stay in one part of every split that is drawn."""

import numpy as np
import pytest
from rdkit import Chem
from scipy.spatial.transform import Rotation

from cochains import data

COUNT = 30
# Row i is a copy of row i + COUNT, and of no other.
ORIGINALS = np.tile(np.arange(COUNT), 2)
CLASSES = ORIGINALS % 2


def molecules(folder):
    rings = ["C1" + "C" * (n // 2 + 2) + "1[C@@H](F)" + "ON"[n % 2] for n in range(COUNT)]
    respelt = [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(s), 1, 1)[0] for s in rings]
    respelt[0] = rings[0].replace("(F)", "([F:7])")
    rows = zip(rings + respelt, CLASSES, range(2 * COUNT), strict=True)
    data.write_table(folder / "assay.csv", ["smiles", "label", "id"], rows)
    return folder / "assay.csv"


def moved(points, rng):
    return Rotation.random(rng=rng).apply(points) + rng.normal(size=3)


def write_obj(path, points, faces):
    path.parent.mkdir(exist_ok=True)
    lines = [f"v {x:.5f} {y:.5f} {z:.5f}" for x, y, z in points]
    path.write_text("\n".join(lines + [f"f {a} {b} {c}" for a, b, c in faces + 1]))


def meshes(folder):
    """The copies are turned, scaled and renumbered, and half of them are not welded."""
    rng, faces = np.random.default_rng(0), np.array([[0, 1, 2], [0, 2, 3], [0, 3, 4], [2, 5, 3]])
    for n in range(COUNT):
        write_obj(folder / f"{n % 2}/{n}-a.obj", points := rng.normal(size=(6, 3)), faces)
        order, points = rng.permutation(6), 7 * moved(points, rng)
        copy = points[order], np.argsort(order)[faces[::-1]]
        soup = points[faces.ravel()], np.arange(12).reshape(4, 3)
        write_obj(folder / f"{n % 2}/{n}-b.obj", *(copy if n % 4 < 2 else soup))
    return folder


def atoms(folder):
    rng, frames = np.random.default_rng(0), []
    shapes = rng.normal(size=(COUNT, 4, 3))
    for n in ORIGINALS:
        lines = [
            f"{e} {x} {y} {z}" for e, (x, y, z) in zip("CHNO", moved(shapes[n], rng), strict=True)
        ]
        frames += ["4", f"label={n % 2}", *rng.permutation(lines)]
    (folder / "atoms.xyz").write_text("\n".join(frames))
    return folder / "atoms.xyz"


def paths(folder):
    lines = [f"0,{n},1,0:{n % 2}" for n in ORIGINALS]
    (folder / "paths.ts").write_text("\n".join(["@classLabel true 0 1", "@data", *lines]))
    return folder / "paths.ts"


def graphs(folder):
    sizes, rng = ORIGINALS + 2, np.random.default_rng(0)
    starts = zip(np.cumsum(sizes) - sizes + 1, sizes, strict=True)
    chains = [start + rng.permutation(size) for start, size in starts]
    edges = np.concatenate([np.column_stack([chain[:-1], chain[1:]]) for chain in chains])
    owners = np.repeat(np.arange(len(sizes)) + 1, sizes)
    for name, rows in {"A": edges, "graph_indicator": owners, "graph_labels": CLASSES}.items():
        np.savetxt(folder / f"T_{name}.txt", rows, "%d", ",")
    return folder


def assert_copies_stay_together(originals, splits):
    for split in splits:
        found = [set(originals[part].tolist()) for part in split]
        assert all(found)
        assert sum(map(len, found)) == COUNT


@pytest.mark.parametrize("write", [molecules, meshes, atoms, paths, graphs])
def test_copies_stay_in_one_part_and_no_others_are_joined(tmp_path, write):
    dataset, originals = data.read_dataset(write(tmp_path)), ORIGINALS
    if write is meshes:
        originals = np.array([int(file[2:-6]) for file in dataset.table["file"]])
    targets = data.select_targets(dataset, "label")
    assert_copies_stay_together(originals, data.split_dataset(dataset, targets, "kfold"))
    for seed in range(3):
        splits = data.split_dataset(dataset, targets, seed=seed)
        assert_copies_stay_together(originals, splits)
        assert list(map(len, splits[0])) == [48, 6, 6]


@pytest.mark.parametrize(
    "how", [{"split": "scaffold"}, {"group": "id"}, {"split": "kfold", "group": "id"}], ids=str
)
def test_copies_stay_together_beside_other_groups(tmp_path, how):
    dataset = data.read_dataset(molecules(tmp_path))
    splits = data.split_dataset(dataset, data.select_targets(dataset, "label"), **how)
    assert_copies_stay_together(ORIGINALS, splits)


def test_a_validation_part_cut_from_given_training_rows_has_no_copy_left_there(tmp_path):
    molecules(tmp_path).rename(tmp_path / "train.csv")
    data.write_table(tmp_path / "test.csv", ["smiles", "label"], [["C", 0], ["N", 1]])
    dataset = data.read_dataset(tmp_path)
    (split,) = data.split_dataset(dataset, data.select_targets(dataset, "label"))
    assert split.test.tolist() == [0, 1]
    assert_copies_stay_together(np.r_[0, 0, ORIGINALS], [split[:2]])


def of_values(dataset):
    return data.Targets(("y",), "regression", None, np.arange(len(dataset), dtype=float)[:, None])


def test_enantiomers_are_no_copies():
    dataset = data.from_smiles([f"{'C' * n}[C@{m}H](N)O" for n in range(1, 3) for m in ("", "@")])
    assert (
        len(data.split_dataset(dataset, of_values(dataset), "kfold", folds=4, sizes=(1, 0, 1))) == 4
    )


def test_the_poses_of_a_few_shapes_can_still_be_split(tmp_path):
    rng = np.random.default_rng(0)
    for n in range(20):
        corners = moved(np.diag([1, 1, 1 + n % 2]), rng)
        write_obj(tmp_path / f"{n % 2}/{n}.obj", corners, np.array([[0, 1, 2]]))
    dataset = data.read_dataset(tmp_path)
    assert list(map(len, data.split_dataset(dataset, data.select_targets(dataset))[0])) == [
        16,
        2,
        2,
    ]


def test_with_too_few_different_members_the_message_names_the_copies():
    dataset = data.from_smiles(["CO", "OC"] * 10)
    with pytest.raises(ValueError, match="only 1 of the 20 differ"):
        data.split_dataset(dataset, of_values(dataset))
