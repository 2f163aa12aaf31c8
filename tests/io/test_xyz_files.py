import pytest

from cochains import data

WATER = "3\nenergy=-76.4\nO 0 0 0.12\nH 0 0.76 -0.48\nH 0 -0.76 -0.48\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.xyz").write_bytes(text.encode(encoding))
    return data.read_dataset(tmp_path / "a.xyz")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (WATER, "utf-8-sig"),
        (WATER.replace("\n", "\r\n").replace(" ", "\t"), "utf-16"),
        ("\n  " + WATER + "\n\n", "utf-8"),
        (WATER.replace("energy=", "  "), "utf-8"),
        (WATER.replace("O ", "8 ").replace("H ", "h1 "), "utf-8"),
        (
            WATER.replace("0.12", "1.2*^-1 -0.8").replace("0.76", "7.6D-01")
            + "1341.3 1562.7\nO O\n",
            "utf-8",
        ),
        (
            '3\nProperties=id:I:1:species:S:1:pos:R:3 energy = "-76.4" pbc="F F F"\n'
            "1 O 0 0 0.12\n2 H 0 0.76 -0.48\n3 H 0 -0.76 -0.48",
            "utf-8",
        ),
    ],
)
def test_files_as_programs_write_them_give_one_molecule(tmp_path, text, encoding):
    dataset = read(tmp_path, text, encoding)
    assert dataset.vertex_labels[:, 0].tolist() == [8, 1, 1]
    assert dataset.meshes.points[:, 1:].ravel() == pytest.approx(
        [0, 0.12, 0.76, -0.48, -0.76, -0.48]
    )
    assert (dataset.table.columns, dataset.table["energy"]) == (("file", "energy"), ["-76.4"])


def test_a_bad_frame_is_named_and_the_rest_are_read(tmp_path):
    bad = [
        WATER.replace("O ", "Qq "),
        WATER.replace(" 0.12", ""),
        WATER.replace("energy", 'Lattice="1" e'),
    ]
    dataset = read(tmp_path, "".join([WATER, *bad, WATER]))
    assert dataset.rows.tolist() == [0, 4]
    for cause, reason in zip(
        ("'Qq' is no", "lacks", "periodic"), dataset.skipped.values(), strict=True
    ):
        assert cause in reason


@pytest.mark.parametrize(
    ("text", "cause"),
    [(WATER[:-18], "a.xyz is truncated"), ("2" + WATER[1:], "line 5 of"), ("0 0 1\n", "line 1 of")],
)
def test_a_wrong_count_is_an_error(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text)


def test_folders_give_classes_and_parts(tmp_path):
    for name in ("train/wet/1", "train/wet/2", "train/dry/1", "train/dry/2", "test/dry/1"):
        (file := tmp_path / f"{name}.xyz").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(WATER)
    dataset = data.read_dataset(tmp_path)
    targets = data.select_targets(dataset)
    assert targets.classes == (("dry", "wet"),)
    assert data.split_dataset(dataset, targets, "given")[0].test.tolist() == [0]


@pytest.mark.parametrize(
    ("pairs", "columns"),
    [
        ('"free energy"=-1.5 "total energy" = -2', {"free energy": "-1.5", "total energy": "-2"}),
        (r'e=1 note="an \"old\" e=7 in C:\\"', {"e": "1", "note": 'an "old" e=7 in C:\\'}),
        (
            "dipole=[0.1, 0, 2] stress={1 2} e=1",
            {"dipole": "[0.1, 0, 2]", "stress": "{1 2}", "e": "1"},
        ),
        ("relaxed e=1 e=2", {"relaxed": "T", "e": "1", "e (2)": "2"}),
    ],
)
def test_the_comment_of_an_extended_file_keeps_every_pair(tmp_path, pairs, columns):
    comment = f'"Properties"="species:S:1:pos:R:3" {pairs}'
    table = read(tmp_path, WATER.replace("energy=-76.4", comment)).table
    assert {name: table[name][0] for name in table.columns[1:]} == columns


def test_forces_are_not_positions_and_do_not_vanish_unmentioned(tmp_path):
    text = '1\nProperties=species:S:1:note:S:1:forces:R:3:pos:R:3 energy=1\nC "a b" 7 7 7 1 2 3\n'
    with pytest.warns(UserWarning, match="not read: 'note', 'forces'"):
        assert read(tmp_path, text).meshes.points.tolist() == [[1, 2, 3]]
    with pytest.raises(ValueError, match=r"'forces'.*whole molecules"):
        data.read_dataset(tmp_path / "a.xyz", target="forces")
