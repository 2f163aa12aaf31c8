import gzip
import json
import re
import subprocess
import sys
import warnings

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from cochains._cli import main
from cochains._nn.recipes.neighbourhood import Neighbourhood
from cochains.data import from_smiles, load_dataset, read_dataset, select_targets, split_dataset

TU = {
    "A": "4, 5\n5, 4\n2, 1\n1, 2\n2, 3\n3, 2\n",
    "graph_indicator": "1\n1\n1\n2\n2\n3\n",
    "graph_labels": "-1\n+1\n1\n",
    "node_labels": "0\n2\n2\n1\n0\n0\n",
    "edge_attributes": "45\n45\n12\n12\n23\n23\n",
}
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def tu_folder(folder, **changes):
    folder.mkdir(exist_ok=True)
    for part, text in (TU | changes).items():
        if text is not None:
            (folder / f"T_{part}.txt").write_bytes(text.encode())
    return folder


def test_a_node_attribute_far_from_zero_keeps_its_digits(tmp_path):
    offsets = np.array([0, 3, 1, 2, 5, 4])
    lines = "".join(f"{1.7e9 + offset}, {offset}\n" for offset in offsets)
    graphs = read_dataset(tu_folder(tmp_path, node_attributes=lines))
    points = Neighbourhood("graphs").fitted(graphs)(graphs).points
    np.testing.assert_allclose(points[:, 0], (offsets - offsets.mean()) / offsets.std(), atol=1e-6)


def test_tu_graphs_keep_their_nodes_edges_and_attributes_together(tmp_path):
    data = read_dataset(tu_folder(tmp_path))
    assert (data.kind, data.embedded, data.table.columns) == ("graphs", False, ("graph", "label"))
    assert data.meshes.complex.simplices(1).tolist() == [[1, 0], [1, 2], [3, 4]]
    assert data.edge_attributes.tolist() == [[12], [23], [45]]
    assert data.meshes.points.tolist() == np.eye(3)[[0, 2, 2, 1, 0, 0]].tolist()
    assert select_targets(data).values.tolist() == [[0], [1], [1]]
    assert data[[1, 2, 0]].edge_attributes.tolist() == [[45], [12], [23]]
    assert data[[1, 2]].vertex_labels.tolist() == [[1], [0], [0]]


def test_tu_attributes_that_look_like_labels_are_coordinates(tmp_path):
    data = read_dataset(tu_folder(tmp_path, node_attributes="1,-1,0\n-1,1,0\n" * 3))
    assert data.embedded
    assert data.meshes.points.tolist() == [[1, -1, 0], [-1, 1, 0]] * 3
    assert data.vertex_labels.shape == (6, 1)


def test_tu_needs_only_edges_and_membership(tmp_path):
    data = read_dataset(tu_folder(tmp_path, node_labels=None, graph_labels=None))
    assert data.meshes.points[:, 0].tolist() == [1, 2, 1, 1, 1, 0]
    with pytest.raises(ValueError, match="graph_labels"):
        select_targets(data)


def test_tu_regression(tmp_path):
    folder = tu_folder(tmp_path, graph_labels=None, graph_attributes="0.5, 1\n1.5, 2.5\n-2, 3\n")
    assert select_targets(read_dataset(folder), "all").values.tolist() == [
        [0.5, 1],
        [1.5, 2.5],
        [-2, 3],
    ]


def test_tu_nodes_may_come_in_any_order_with_loops_and_empty_graphs(tmp_path):
    changes = {"A": "2, 4\n1, 1\n1, 3\n", "edge_attributes": "24\n11\n13\n"}
    folder = tu_folder(tmp_path, graph_indicator="3\n1\n3\n1\n1\n1\n", **changes)
    with pytest.warns(UserWarning, match="self-loops"):
        data = read_dataset(folder)
    assert (data.rows.tolist(), list(data.skipped)) == ([0, 2], [1])
    assert data.meshes.complex.simplices(1).tolist() == [[0, 1], [4, 5]]
    assert data.edge_attributes.tolist() == [[24], [13]]
    assert data.vertex_labels[:, 0].tolist() == data.meshes.points.argmax(axis=1).tolist()
    assert data.vertex_labels[:, 0].tolist() == [2, 1, 0, 0, 0, 2]


def test_tu_files_saved_on_windows_or_by_pyg_read_the_same(tmp_path):
    clean = read_dataset(tu_folder(tmp_path / "clean"))
    (tmp_path / "T").mkdir()
    saved = {part: "\ufeff" + text.replace("\n", "\r\n") + "\r\n" for part, text in TU.items()}
    data = read_dataset(tu_folder(tmp_path / "T" / "raw", **saved).parent)
    assert data.meshes.complex == clean.meshes.complex
    assert data.table["label"] == clean.table["label"]


@pytest.mark.parametrize(
    ("separator", "mark"),
    [("\t", "."), (" ", "."), (",\t", "."), (" , ", "."), (";", ","), ("\t", ",")],
)
def test_tu_files_may_have_any_separator(tmp_path, separator, mark):
    files = TU | {"node_attributes": "0.5, -1\n" * 6, "graph_attributes": "1.5, 2\n3, 4.5\n5, 6\n"}
    clean = read_dataset(tu_folder(tmp_path / "clean", **files))
    saved = {part: text.replace(", ", separator).replace(".", mark) for part, text in files.items()}
    assert contents(read_dataset(tu_folder(tmp_path / "T", **saved))) == contents(clean)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "0, 1\n"}, "counts from 1"),
        ({"A": "3, 4\n"}, "within one graph"),
        ({"A": "1, 2\n2"}, "equally many"),
        ({"A": None}, "T_A.txt"),
        ({"node_labels": "0\n"}, "6 lines.*truncated"),
        ({"node_labels": "0.5\n" * 6}, "whole numbers"),
        ({"node_labels": "9e12\n" * 6}, "limit"),
        ({"node_attributes": "nan\n" * 6}, "finite"),
        ({"graph_labels": "1\n"}, "3 lines"),
        ({"graph_indicator": "1\n1\n1\n2\n2\n40000000\n", "graph_labels": None}, "numbered from 1"),
    ],
)
def test_tu_damage_is_named(tmp_path, changes, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        read_dataset(tu_folder(tmp_path, **changes))


def test_subfolders_are_classes_and_a_bad_mesh_is_skipped(tmp_path):
    files = {"NA/a.obj": TRIANGLE, "NA/b.obj": "f 1 2 3\n", "cup/deep/c.OBJ": TRIANGLE}
    for name, text in (
        files | {"cup/._c.obj": "junk", "cup/notes.txt": "", "z.obj": TRIANGLE}
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    data = read_dataset(tmp_path)
    assert data.table["file"] == [*files, "z.obj"]
    assert (data.kind, list(data.skipped), data.meshes.points.dtype) == ("meshes", [1], np.float32)
    targets = select_targets(data)
    assert targets.classes == (("cup", "NA"),)
    np.testing.assert_array_equal(targets.values[:, 0], [1, 0, np.nan])
    assert read_dataset(tmp_path / "NA").table.columns == ("file",)
    assert read_dataset(tmp_path / "z.obj").meshes.complex.counts == (3, 3, 1)
    with pytest.raises(ValueError, match="apply to molecules"):
        read_dataset(tmp_path, rings=True)


def test_a_path_without_data_says_what_was_expected(tmp_path):
    with pytest.raises(ValueError, match="found none"):
        read_dataset(tmp_path)
    with pytest.raises(FileNotFoundError, match="no file or folder"):
        read_dataset(tmp_path / "missing.csv")


def contents(data):
    arrays = data.meshes.points, data.rows, data.vertex_labels, data.edge_attributes
    return (
        [None if array is None else (array.dtype, array.tolist()) for array in arrays],
        [data.meshes.complex.boundary(k).toarray().tolist() for k in (1, 2)],
        data.rings and data.rings.values.toarray().tolist(),
        {name: data.table[name] for name in data.table.columns},
        (data.meshes.complex, data.skipped, data.kind, data.embedded, data.smiles_column),
    )


@pytest.mark.parametrize("mmap", [True, False])
def test_a_packed_data_set_comes_back_the_same(tmp_path, mmap):
    molecules = from_smiles(["C1CC1", "é", "O", "", "c1ccccc1"], rings=True)
    for data in (
        molecules,
        from_smiles(["O"], rings=True),
        read_dataset(tu_folder(tmp_path / "T")),
    ):
        data.save(tmp_path / "packed", overwrite=True)
        loaded = load_dataset(tmp_path / "packed", mmap=mmap)
        assert contents(loaded) == contents(data)
        assert contents(loaded[[-1, 0]]) == contents(data[[-1, 0]])
        assert isinstance(loaded.meshes.points.base, np.memmap) == mmap


def test_writing_to_mapped_arrays_leaves_the_files_alone(tmp_path):
    from_smiles(["CC"]).save(tmp_path)
    load_dataset(tmp_path).meshes.points[:] = 0
    assert read_dataset(tmp_path).meshes.points[0, 0] == 6
    with pytest.raises(ValueError, match="packed without rings"):
        read_dataset(tmp_path, rings=True)


def test_nothing_is_overwritten_unasked(tmp_path):
    from_smiles(["CC"]).save(tmp_path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        from_smiles(["O"]).save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match="more than a packed"):
        from_smiles(["O"]).save(tmp_path, overwrite=True)
    assert load_dataset(tmp_path).table["smiles"] == ["CC"]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("points.npy", lambda content: content[:-4], "points.npy is truncated"),
        ("rows_1.npy", lambda content: b"", "rows_1.npy is truncated"),
        ("rows.npy", lambda content: content.replace(b"<i8", b"<f8"), "rows.npy holds"),
        ("dataset.json", lambda content: content[:50], "damaged"),
        ("dataset.json", lambda content: content.replace(b'"kind"', b'"x"'), "checksum"),
        ("dataset.json", lambda content: content.replace(b'version": 2', b'version": 3'), "newer"),
    ],
)
def test_a_damaged_or_newer_packed_folder_is_named(tmp_path, name, change, message):
    from_smiles(["CC"]).save(tmp_path)
    (tmp_path / name).write_bytes(change((tmp_path / name).read_bytes()))
    with pytest.raises(ValueError, match=message):
        load_dataset(tmp_path)


def test_the_pack_command(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("smiles;y\nC1CC1;1,250\nC1C;2\nO;3,125\n")
    command = ["pack", str(tmp_path / "a.csv"), "--out", str(tmp_path / "p"), "--rings"]
    assert main([*command, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["rows_read"], result["rows_skipped"], result["counts"]) == (3, 1, [5, 6, 3])
    assert result["skipped"] == [{"row": 1, "reason": "'C1C' is not valid SMILES"}]
    assert select_targets(read_dataset(tmp_path / "p")).values.tolist() == [[1.25], [3.125]]
    assert main(command) == 1
    assert main([*command, "--overwrite"]) == 0
    assert "skipped row 1" in capsys.readouterr().err


def test_importing_the_package_loads_no_heavy_library():
    heavy = "{'rdkit', 'torch', 'jax', 'sklearn', 'clevercsv'}"
    code = f"import sys, cochains.data; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("intact")
    table = "smiles,y\nCC,1\nC1CC1,0\nCO,1\nN,0\n"
    (folder / "a.csv").write_text(table)
    (folder / "a.csv.gz").write_bytes(gzip.compress(table.encode(), mtime=0))
    (folder / "split.csv").write_text("row,part\n0,train\n1,valid\n2,test\n")
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("CCO"))
    (folder / "a.sdf").write_text("".join(f"{block}>  <y>\n{y}\n\n$$$$\n" for y in (0, 1, 1)))
    book = openpyxl.Workbook()
    for line in table.splitlines():
        book.active.append(line.split(","))
    book.save(folder / "a.xlsx")
    tu_folder(folder / "T")
    read_dataset(folder / "a.csv", rings=True).save(folder / "packed")
    return folder


@pytest.mark.parametrize(
    "name", ["a.csv", "a.csv.gz", "a.xlsx", "a.sdf", "split.csv", "T", "packed"]
)
@given(choices=st.data())
def test_damaged_input_gives_a_consistent_result_or_a_message(intact, name, choices):
    path = intact / name
    file = choices.draw(st.sampled_from(sorted(path.iterdir()))) if path.is_dir() else path
    content = file.read_bytes()
    start = choices.draw(st.integers(0, len(content)))
    end = start + choices.draw(st.sampled_from([0, 1, 5, len(content)]))
    noise = choices.draw(st.binary(max_size=3) | st.text('09-,;"\n$e.', max_size=4).map(str.encode))

    def sizes_of_parts():
        data = read_dataset(intact / "a.csv" if name == "split.csv" else path)
        assert len(data) == len(data.meshes) == len(data.table) - len(data.skipped)
        assert np.isfinite(data.meshes.points).all()
        (split,) = split_dataset(data, select_targets(data), intact / "split.csv")
        assert len(set(np.concatenate(split))) == sum(map(len, split))
        return list(map(len, split))

    try:
        with warnings.catch_warnings(action="ignore"):
            assert sizes_of_parts() == [1, 1, 1]
            file.write_bytes(content[:start] + noise + content[end:])
            sizes_of_parts()
    except ValueError as error:
        # Ours are sentences; what NumPy or the interpreter says of a slip in our code is not.
        if file.read_bytes() == content or not re.fullmatch(
            r"(?s)[A-Z/].*([.?]|Row \d+: .*)", str(error)
        ):
            raise
    finally:
        file.write_bytes(content)
