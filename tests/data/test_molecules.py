import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import AllChem
from scipy.spatial.distance import cdist, pdist
from torch_geometric.utils import from_smiles as pyg_from_smiles

import cochains as cc
from cochains.data import from_smiles, read_dataset, select_targets

VARIED = [
    *("O", "[Na+].[Cl-]", "CC(=O)Oc1ccccc1C(=O)O", "C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O"),
    *("C[C@H](C)O", "[CH3]", "[O][O]", "CN(=O)=O", "[H]OC([H])([H])C", "[2H]OC", "[#1]OC", "[H+]"),
    *("F/C=C\\F", "[H]/N=C/C", "FS(F)(F)(F)(F)F", "ClP(Cl)(Cl)(Cl)Cl", "C#N", "*C", "c1cc[nH]c1"),
    *("C1=CC=CC=C1", "N->[Pt](Cl)(Cl)<-N", "C12C3C4C1C5C2C3C45", "[Hg]", "CC |^1:0|"),
    *("OCl(=O)(=O)=O", "C" * 1100),
]


def read_text(folder, text, name="data.csv", **options):
    (folder / name).write_text(text)
    return read_dataset(folder / name, **options)


def assert_like_pyg(member, smiles):
    graph = pyg_from_smiles(smiles)
    edges = [pair for pair in graph.edge_index.T.tolist() if pair[0] < pair[1]]
    assert member.vertex_labels[:, :9].tolist() == graph.x.tolist(), smiles
    assert member.meshes.points.tolist() == graph.x.tolist()
    assert member.meshes.complex.simplices(1).tolist() == edges


def test_atoms_and_bonds_are_those_of_pyg():
    data = from_smiles(VARIED)
    assert (data.skipped, data.embedded, data.meshes.points.dtype) == ({}, False, np.float32)
    for row, smiles in enumerate(VARIED):
        assert_like_pyg(data[row], smiles)


PIECES = [*"CCCNOSc=#(1/.", "(C)", "[C@H]", "[H]", "[N+]", "[O-]", "[CH2]", "c1ccccc1", "C1CC1"]


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)))
def test_random_strings_are_read_exactly_when_rdkit_reads_them(strings):
    data = from_smiles(["C", *strings])
    readable = [row for row, text in enumerate(strings, 1) if Chem.MolFromSmiles(text)]
    assert data.rows.tolist() == [0, *readable]
    for member, row in enumerate(readable, 1):
        assert_like_pyg(data[member], strings[row - 1])


def test_features_beyond_the_tables_take_the_nearest_index():
    assert from_smiles(["[W+7]", "[W-6]"]).vertex_labels[:, 3].tolist() == [11, 0]


def test_the_tenth_label_has_a_bit_for_each_ring_size():
    labels = from_smiles(["CC1CC12CCC2", "C1CCCCCCCCC1"]).vertex_labels[:, 9]
    assert labels.tolist() == [0, 8, 8, 8 + 16, 16, 16, 16] + [256] * 10


def test_molecules_without_bonds_keep_their_place():
    complex = from_smiles(["O", "N", "CC"]).meshes.complex
    assert (complex.simplices(1).tolist(), complex.owners(0).tolist()) == ([[2, 3]], [0, 1, 2, 2])
    assert from_smiles(["O"], rings=True)[[0, 0]].meshes.complex.counts == (2,)


def test_a_bad_row_is_reported_quietly_and_labels_stay_with_their_molecules(tmp_path, capfd):
    data = read_text(tmp_path, "smiles,y\nCC,0.5\nC1C,1.5\nCO,2.5\n,3.5\nFF(F)F,4.5\n")
    assert (data.rows.tolist(), len(data.table), len(data.meshes)) == ([0, 2], 5, 2)
    assert "'C1C'" in data.skipped[1]
    assert "empty" in data.skipped[3]
    assert "valence" in data.skipped[4]
    assert select_targets(data).values.tolist() == [[0.5], [2.5]]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "text", ["CC O", "CCé", "CC\nO", "NA", None, float("nan"), "C" * 5001, "C" * 20_001]
)
def test_no_part_of_a_bad_string_becomes_a_molecule(text):
    assert list(from_smiles([" CC ", text]).skipped) == [1]


def test_from_smiles_refuses_what_is_no_list_of_molecules():
    with pytest.raises(TypeError, match="one string"):
        from_smiles("CCO")
    with pytest.raises(TypeError, match="got int"):
        from_smiles([1])
    with pytest.raises(ValueError, match=r"none in 1 rows.*C1C"):
        from_smiles(["C1C"])


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("name,smiles\nethanol,CCO\n", "smiles"),
        ("name,structure\nwater,O\n", "structure"),
        ("grade,flag,mol\nCI,N,CCO\nCM,N,CCN\nCI,Y,C\n", "mol"),
        ("name,mol\na,C1C\nb,C(\nc,x\nd,CCO\n", "mol"),
        ("parent, SMILES \nCCO,CCN\n", "SMILES"),
    ],
)
def test_the_smiles_column_is_found(tmp_path, text, column):
    assert read_text(tmp_path, text).smiles_column == column


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nCCO,CCN\n", "Several columns hold SMILES: 'a', 'b'"),
        ("a,b\nx,1\n", "found none"),
        ("CCO,1\nCCN,0\n", "Expected a header"),
        ("C,1\nCCN,0\n", "Expected a header"),
    ],
)
def test_a_doubtful_smiles_column_is_not_guessed(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read_text(tmp_path, text)


def test_the_smiles_column_can_be_named(tmp_path):
    data = read_text(tmp_path, "a,b\nCCO,CC\n", smiles=" B")
    assert (data.smiles_column, data.meshes.complex.counts) == ("b", (2, 1))


POSED = ["C[C@H](N)C(=O)O", "O", "c1ccccc1[N+](=O)[O-]"]


def sdf_records():
    records, positions = [], []
    for number, smiles in enumerate(POSED):
        molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
        AllChem.EmbedMolecule(molecule, randomSeed=3)
        molecule.SetProp("_Name", f"é{number}")
        molecule.SetProp("y", f"{number}.50")
        with Chem.SDWriter(text := io.StringIO()) as writer:
            writer.write(molecule)
        records.append(text.getvalue())
        positions.append(Chem.RemoveHs(molecule).GetConformer().GetPositions())
    return records, np.concatenate(positions)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_sdf_gives_its_positions_and_the_features_of_its_smiles(tmp_path, line_end):
    records, positions = sdf_records()
    path = tmp_path / "a.sdf.gz"
    path.write_bytes(gzip.compress("".join(records).replace("\n", line_end).encode()))
    data, flat = read_dataset(path), from_smiles(POSED)
    assert data.embedded
    np.testing.assert_allclose(data.meshes.points, positions, atol=1e-4)
    assert data.vertex_labels.tolist() == flat.vertex_labels.tolist()
    assert data.meshes.complex == flat.meshes.complex
    assert (data.table["title"], data.table["y"]) == (["é0", "é1", "é2"], ["0.50", "1.50", "2.50"])
    assert data.table["smiles"] == list(map(Chem.CanonSmiles, POSED))
    assert select_targets(data).names == ("y",)


def test_a_damaged_record_keeps_its_row_and_its_neighbours(tmp_path):
    first, second, third = sdf_records()[0]
    data = read_text(tmp_path, first + second.replace(" O  ", " Zz ") + "$$$$\n" + third, "a.sdf")
    assert (data.rows.tolist(), list(data.skipped)) == ([0, 3], [1, 2])
    assert data.table["y"] == ["0.50", "1.50", "", "2.50"]
    with pytest.raises(ValueError, match="truncated"):
        read_text(tmp_path, first + second[:80], "a.sdf")


@pytest.mark.parametrize(
    ("items", "properties"),
    [
        ("> <_id>\n7\n\n>  <__note>  (1)\nx\n\n", {"_id": "7", "__note": "x"}),
        ("> <y>\n1\n\n> <y>\n2\n\n", {"y": "1", "y (2)": "2"}),
        ("> DT12\n1\n\n> 25 (MD-08) <bp> FROM ARCHIVE\n2\n\n", {"DT12": "1", "bp": "2"}),
        ("> <a>\n\n> <b>\n>10\n> <c>\n3\n", {"a": "", "b": ">10", "c": "3"}),
        ("\n> <a>\none\n\n two\n \n\n> <IC50 <uM>>\n2\n\n", {"a": "one\n\n two", "IC50 <uM>": "2"}),
        ("> <title>\nx\n\n> <smiles>\ny\n\n", {"title": "x", "smiles": "y"}),
    ],
)
def test_every_property_of_a_record_reaches_the_table(tmp_path, items, properties):
    block = sdf_records()[0][1].partition("M  END\n")[0]
    table = read_text(tmp_path, f"{block}M  END\n{items}$$$$\n", "a.sdf").table
    assert {name: table[name][0] for name in table.columns[1:-1]} == properties


def test_a_blank_line_more_or_less_above_a_record_does_no_harm(tmp_path):
    first, second, third = sdf_records()[0]
    data = read_text(tmp_path, first.removeprefix("é0\n") + "\n" + second + third, "a.sdf")
    assert (data.skipped, data.embedded, data.table["title"]) == ({}, True, ["", "é1", "é2"])


@pytest.mark.parametrize("salt", ["[Na+].[Cl-]", "Cl.Nc1ccccc1.Cl", "CCN." * 2 + "O." * 7 + "CC"])
def test_the_fragments_of_a_salt_lie_side_by_side_and_keep_their_shapes(salt):
    points = from_smiles([salt], conformers=True).meshes.points
    whole, options = Chem.AddHs(molecule := Chem.MolFromSmiles(salt)), AllChem.ETKDGv3()
    options.randomSeed = 1
    AllChem.EmbedMolecule(whole, options)
    for atoms in map(list, Chem.GetMolFrags(molecule)):
        assert 3.49 < cdist(points[atoms], np.delete(points, atoms, axis=0)).min() < 7
        shape = pdist(whole.GetConformer().GetPositions()[atoms])
        np.testing.assert_allclose(pdist(points[atoms]), shape, atol=1e-5)


def test_smiles_may_come_from_pandas():
    frame = pd.DataFrame({"CO": pd.array(["CC", None, "O"], "string")}, index=[9, 4, 2])
    for given_as in (frame, frame["CO"], frame["CO"].astype("category")):
        assert from_smiles(given_as).table["smiles"] == ["CC", "", "O"]
    with pytest.raises(ValueError, match="one column"):
        from_smiles(frame.assign(y=1))


def test_a_drawing_is_not_passed_off_as_geometry(tmp_path):
    with pytest.warns(UserWarning, match="2-D"):
        data = read_text(tmp_path, Chem.MolToMolBlock(Chem.MolFromSmiles("CCO")), "a.mol")
    assert not data.embedded
    assert data.meshes.points.tolist() == from_smiles(["CCO"]).meshes.points.tolist()


def test_conformers_are_repeatable_and_have_real_bond_lengths():
    data = from_smiles(["CCCC", "C1C", "O", "[C@H]12C[C@H]1C2", "CCCC"], conformers=True)
    assert data.embedded
    assert data.rows.tolist() == [0, 2, 4]
    assert "conformer" in data.skipped[3]
    ends = data.meshes.points[data.meshes.complex.simplices(1)]
    np.testing.assert_allclose(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1), 1.52, atol=0.06)
    assert data[0].meshes.points.tolist() == data[2].meshes.points.tolist()


def test_the_area_of_benzene_is_an_integral_over_its_ring():
    data = from_smiles(["CC", "c1ccccc1"], conformers=True, rings=True)
    planes = cc.Form(
        lambda p: np.broadcast_to(np.eye(3), (*p.shape[:-1], 3, 3)), degree=2, ambient_dim=3
    )
    areas = cc.pair(cc.integrate(planes, data.meshes, exact_to=0), data.rings)
    np.testing.assert_allclose(np.linalg.norm(areas, axis=1), [1.5 * 3**0.5 * 1.39**2], rtol=0.03)


def test_a_selection_equals_reading_those_molecules_alone():
    smiles = ["c1ccc2ccccc2c1", "CC", "C1CC1O", "O"]
    chosen = [2, 0, 3, 2]
    whole = from_smiles(smiles, rings=True)
    part, alone = whole[chosen], from_smiles([smiles[row] for row in chosen], rings=True)
    assert part.table is whole.table
    assert part.rows.tolist() == chosen
    assert part.meshes.complex == alone.meshes.complex == part.rings.complex
    assert part.meshes.points.tolist() == alone.meshes.points.tolist()
    assert part.vertex_labels.tolist() == alone.vertex_labels.tolist()
    assert part.rings.values.toarray().tolist() == alone.rings.values.toarray().tolist()
    centres = np.unique(part.meshes.complex.simplices(2)[:, 0])
    assert np.flatnonzero(part.vertex_labels[:, 0] == 0).tolist() == centres.tolist()
    assert (whole[1].rings.values.shape, len(whole[:0])) == ((0, 0), 0)
