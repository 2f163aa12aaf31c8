"""Data that comes divided into parts keeps them, unless the user asks for another split."""

import dataclasses

import numpy as np
import pytest
from rdkit import Chem

from cochains.data import Targets, read_dataset, select_targets, split_dataset

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 {} 0\nf 1 2 3\n"
SIZES = {"train": 20, "test": 4}


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def meshes(pattern):
    return {
        pattern.format(part=part, label=at % 2, at=at): TRIANGLE.format(at + 1)
        for part, size in SIZES.items()
        for at in range(size)
    }


def tables(pattern, headers=("smiles,y", "smiles,y")):
    return {
        pattern.format(part=part): header + "".join(f"\nO{'C' * n},{n % 2}" for n in range(size))
        for (part, size), header in zip(SIZES.items(), headers, strict=True)
    }


def records(size):
    blocks = (Chem.MolToMolBlock(Chem.MolFromSmiles("O" + "C" * n)) for n in range(size))
    return "".join(f"{block}> <y>\n{at % 2}\n\n$$$$\n" for at, block in enumerate(blocks))


def graphs(pattern):
    return {
        f"{pattern.format(part=part)}_{name}.txt": text
        for part, size in SIZES.items()
        for name, text in {
            "A": "".join(f"{2 * at + 1}, {2 * at + 2}\n" for at in range(size)),
            "graph_indicator": "".join(f"{at // 2 + 1}\n" for at in range(2 * size)),
            "graph_labels": "0\n1\n" * (size // 2),
        }.items()
    }


LAYOUTS = {
    "class, then part": meshes("{label}/{part}/{at}.obj"),
    "part, then class": meshes("{part}/{label}/{at}.obj"),
    "mesh names": meshes("{label}/{at}_{part}.obj"),
    "tables": tables("{part}.csv", ("smiles,y", "SMILES,Y")) | {"notes.csv": "a\n"},
    "named tables": tables("Set_{part}.CSV"),
    "tables in folders": tables("{part}/data.csv"),
    "SDFs": {f"set-{part}.sdf": records(size).replace("2D", "3D") for part, size in SIZES.items()},
    "TU folders": graphs("{part}/T"),
    "TU names": graphs("T_{part}"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_given_parts_are_kept_and_validation_is_cut_from_training(tmp_path, layout):
    data = read_dataset(written(tmp_path / "data", LAYOUTS[layout]))
    data.save(tmp_path / "packed")
    for found in (data, read_dataset(tmp_path / "packed")):
        targets = select_targets(found)
        (split,) = split_dataset(found, targets)
        assert np.array_equal(split.valid, split_dataset(found, targets, "given")[0].valid)
        assert [(len(p), targets.values[p].sum()) for p in split] == [(18, 9), (2, 1), (4, 2)]
        origins = found.table["file" if found.kind == "meshes" else "split"]
        assert all("test" in origins[row] for row in found.rows[split.test])
    assert len(np.unique(data.meshes.complex.owners(0))) == 24
    with pytest.warns(UserWarning, match="pooled.*leave out `split`"):
        split_dataset(data, targets, "random")


SERIES = "@classLabel true a b\n@data\n1,2,3:a\n1,2,4:b\n"


@pytest.mark.parametrize(
    "files",
    [
        LAYOUTS["tables"] | {"predicted_test.csv": "smiles\nC\n"},
        LAYOUTS["SDFs"] | {"predicted_test.sdf": records(2).replace("2D", "3D")},
        dict.fromkeys(["A_TRAIN.ts", "A_TEST.ts", "old/predicted_test.ts"], SERIES),
        dict.fromkeys(["train.xyz", "test.xyz", "predicted_test.xyz"], "1\n\nC 0 0 0\n" * 2),
    ],
    ids=["tables", "SDFs", "series", "frames"],
)
def test_two_files_that_claim_one_part_are_refused_by_name(tmp_path, files):
    with pytest.raises(ValueError, match=r"one file for the test part.*predicted_test"):
        read_dataset(written(tmp_path, files))


def test_files_in_the_folder_of_a_part_belong_together(tmp_path):
    files = dict.fromkeys(["train/a.ts", "train/b_train.ts", "test/a.ts"], SERIES)
    assert len(read_dataset(written(tmp_path, files))) == 6


def test_aeons_copies_at_equal_lengths_are_passed_over(tmp_path):
    names = [f"W{kind}_{part}.ts" for kind in ("", "_eq", "_eq_nmv") for part in ("TRAIN", "TEST")]
    data = read_dataset(written(tmp_path, dict.fromkeys(names, SERIES)))
    assert data.table["file"] == ["W_TEST.ts"] * 2 + ["W_TRAIN.ts"] * 2


def from_column(folder, name, parts):
    rows = "".join(
        f"{'C' * (at + 1) * (at != 1)},{at % 2},{part}\n" for at, part in enumerate(parts)
    )
    data = read_dataset(written(folder, {"a.csv": f"smiles,y,{name}\n{rows}"}) / "a.csv")
    return data, select_targets(data)


@pytest.mark.parametrize("name", ["split", "Part", "subset"])
def test_a_column_gives_the_parts_and_is_no_target(tmp_path, name):
    data, targets = from_column(tmp_path, name, ["Test", "train", "val", "train", "TRAIN "] * 2)
    (split,) = split_dataset(data, targets)
    assert [data.rows[part].tolist() for part in split] == [[3, 4, 6, 8, 9], [2, 7], [0, 5]]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (["train", "train", "train", "tset"], "'tset' in row 3"),
        (["train"] * 4, "no labelled test rows"),
        (["0", "1", "2", "3"], "found none"),
    ],
)
def test_missing_or_misspelt_parts_are_named(tmp_path, parts, message):
    with pytest.raises(ValueError, match=message):
        split_dataset(*from_column(tmp_path, "split", parts), "given")


@pytest.mark.parametrize(("own", "rest"), [("valid", "train"), ("test", "train"), ("test", "")])
def test_by_default_a_missing_part_is_drawn_from_the_training_rows(tmp_path, own, rest):
    data, targets = from_column(tmp_path, "split", [rest] * 21 + [own] * 4)
    (split,) = split_dataset(data, targets)
    assert data.rows[getattr(split, own)].tolist() == [21, 22, 23, 24]
    assert sorted(map(len, split)) == [2, 4, 18]


def test_a_part_with_an_unknown_name_is_not_pooled_by_default(tmp_path):
    with pytest.raises(ValueError, match="'holdout' in row 20"):
        split_dataset(*from_column(tmp_path, "split", ["train"] * 20 + ["holdout"] * 4))


def test_one_file_that_happens_to_be_called_train_sets_nothing_aside(tmp_path):
    files = {f"{at % 2}/{at}.obj": TRIANGLE.format(at + 2) for at in range(19)}
    data = read_dataset(written(tmp_path, files | {"1/toy_train.obj": TRIANGLE.format(1)}))
    assert list(map(len, split_dataset(data, select_targets(data))[0])) == [16, 2, 2]


def test_rows_without_a_part_are_left_out_with_a_warning(tmp_path):
    data, targets = from_column(tmp_path, "split", ["train", "train", "valid", "", "test"])
    with pytest.warns(UserWarning, match="1 labelled row"):
        assert sum(map(len, split_dataset(data, targets, "given")[0])) == 3


def test_a_split_that_keeps_the_test_part_apart_gets_no_warning(tmp_path):
    data, targets = from_column(tmp_path, "split", ["train", "train", "train", "test"])
    written(tmp_path, {"parts.csv": "row,part\n0,valid\n2,train\n3,test\n"})
    assert split_dataset(data, targets, tmp_path / "parts.csv")[0].test.tolist() == [2]


def test_labels_on_simplices_divide_the_members_that_have_any(tmp_path):
    data = read_dataset(written(tmp_path, LAYOUTS["part, then class"]))
    values = np.zeros((72, 1), np.float32)
    values[:4] = np.nan
    (split,) = split_dataset(data, Targets(("part",), "binary", None, values, 1), "given")
    assert (len(split.train), len(split.valid), split.test.tolist()) == (18, 2, [1, 2, 3])


def test_a_selection_keeps_the_arrays_of_its_members(tmp_path):
    data = dataclasses.replace(
        read_dataset(written(tmp_path, LAYOUTS["tables"])),
        simplex_arrays={"atom": (0, np.arange(220))},
        member_arrays={"number": np.arange(24)},
    )
    part = data[np.array([5, 1]), ...]
    assert part.simplex_arrays["atom"][1].tolist() == [11, 12, 1, 2]
    assert (part.shape, part.member_arrays["number"].tolist()) == ((2,), [5, 1])
