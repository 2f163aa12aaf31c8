"""Data that comes divided into parts keeps them, or says that it does not."""

import dataclasses

import numpy as np
import pytest
from rdkit import Chem

from cochains.data import Targets, read_dataset, select_targets, split_dataset

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
SIZES = {"train": 20, "test": 4}


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def meshes(pattern):
    return {
        pattern.format(part=part, label=at % 2, at=at): TRIANGLE
        for part, size in SIZES.items()
        for at in range(size)
    }


def tables(pattern, headers=("smiles,y", "smiles,y")):
    return {
        pattern.format(part=part): header + "\nCC,0\nCO,1" * (size // 2)
        for (part, size), header in zip(SIZES.items(), headers, strict=True)
    }


def records(size):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("O")).replace("2D", "3D")
    return "".join(f"{block}> <y>\n{at % 2}\n\n$$$$\n" for at in range(size))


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
    "SDFs": {f"set-{part}.sdf": records(size) for part, size in SIZES.items()},
    "TU folders": graphs("{part}/T"),
    "TU names": graphs("T_{part}"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_given_parts_are_kept_and_validation_is_cut_from_training(tmp_path, layout):
    data = read_dataset(written(tmp_path / "data", LAYOUTS[layout]))
    data.save(tmp_path / "packed")
    for found in (data, read_dataset(tmp_path / "packed")):
        targets = select_targets(found)
        (split,) = split_dataset(found, targets, "given")
        assert [(len(p), targets.values[p].sum()) for p in split] == [(18, 9), (2, 1), (4, 2)]
        origins = found.table["file" if found.kind == "meshes" else "split"]
        assert all("test" in origins[row] for row in found.rows[split.test])
    assert len(np.unique(data.meshes.complex.owners(0))) == 24
    with pytest.warns(UserWarning, match='pooled.*split="given"'):
        split_dataset(data, targets, "random")


def test_a_stray_file_among_the_parts_is_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="predicted_test.csv"):
        read_dataset(written(tmp_path, LAYOUTS["tables"] | {"predicted_test.csv": "smiles\nC\n"}))


def from_column(folder, name, parts):
    rows = "".join(f"{'C' * (at != 1)},{at % 2},{part}\n" for at, part in enumerate(parts))
    data = read_dataset(written(folder, {"a.csv": f"smiles,y,{name}\n{rows}"}) / "a.csv")
    return data, select_targets(data)


@pytest.mark.parametrize("name", ["split", "Part"])
def test_a_column_gives_the_parts_and_is_no_target(tmp_path, name):
    data, targets = from_column(tmp_path, name, ["Test", "train", "val", "train", "TRAIN "] * 2)
    (split,) = split_dataset(data, targets, "given")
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
        simplex_arrays={"atom": (0, np.arange(48))},
        member_arrays={"number": np.arange(24)},
    )
    part = data[np.array([5, 1]), ...]
    assert part.simplex_arrays["atom"][1].tolist() == [10, 11, 2, 3]
    assert (part.shape, part.member_arrays["number"].tolist()) == ((2,), [5, 1])
