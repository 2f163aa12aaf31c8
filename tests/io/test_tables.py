import csv
import gzip
import re

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cochains._base import limits
from cochains.data import Table, read_dataset, read_table, select_targets, write_table

CLEAN = "name,mol,y\nbenzène,c1ccccc1,-1.5\nethene,Cl/C=C\\Cl,0.25\nwater,O,3\nurea,NC(N)=O,7.125\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "blank lines": CLEAN.replace("\n", "\r\n\n").encode(),
    "blank rows": CLEAN.replace("\n", "\n,,\n  \n").encode(),
    "no last line end": CLEAN.strip().encode(),
    "title": f"Solubility, measured\n\n{CLEAN}".encode(),
    "padded title": f"Solubility;;\n;;\n{SEMICOLONS}".encode(),
    "title with a comma": f"Solubility, 25 C\n{SEMICOLONS}".encode(),
    "group headings": f"Compound,,Result\n{CLEAN}".encode(),
    "separator line": f"sep=;\n{SEMICOLONS}".encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "spaced header": CLEAN.replace("name,mol,y", "NAME, Mol , Y").encode(),
    "spaces before quotes": re.sub(r",([^,\n]+)", r', "\1"', CLEAN).encode(),
    "spaces around quotes": re.sub(r"[^;\n]+", r' "\g<0>" ', SEMICOLONS).encode(),
    "quoted": "".join(f'"{line}"\n'.replace(",", '","') for line in CLEAN.splitlines()).encode(),
}


def saved(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def assert_like_clean(path):
    data = read_dataset(path)
    assert len(data.table.columns) == 3
    assert data.table["name"] == ["benzène", "ethene", "water", "urea"]
    assert data.table["mol"] == ["c1ccccc1", "Cl/C=C\\Cl", "O", "NC(N)=O"]
    assert select_targets(data).values[:, 0].tolist() == [-1.5, 0.25, 3, 7.125]


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    assert_like_clean(saved(tmp_path, SAVED[form]))
    assert_like_clean(saved(tmp_path, gzip.compress(SAVED[form]), "DATA.CSV.gz"))


def workbook(folder):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("after an empty sheet")
    header, *rows = csv.reader(CLEAN.splitlines())
    for row in (["Solubility"], [], header, *([*row[:2], float(row[2])] for row in rows)):
        sheet.append(row)
    book.save(folder / "data.xlsx")
    return folder / "data.xlsx"


def test_a_workbook_reads_like_a_clean_table(tmp_path):
    assert_like_clean(workbook(tmp_path))
    assert read_table(workbook(tmp_path))["y"] == ["-1.5", "0.25", "3", "7.125"]


@pytest.mark.parametrize(
    ("name", "cover"),
    [
        ("Sheet1", [["Exported from LIMS"]]),
        ("Sheet1", [["Solubility study"], [], ["Author:", "QC lab"], ["Rows:", 4]]),
        ("README", [["column", "meaning"], ["smiles", "the structure"], ["y", "log S"]]),
        ("Sheet1", [["column", "meaning"], ["smiles", "the structure"], ["y", "log S"]]),
    ],
)
def test_a_cover_sheet_is_passed_over(tmp_path, name, cover):
    book = openpyxl.load_workbook(path := workbook(tmp_path))
    book.active.title = name
    for row in cover:
        book.active.append(row)
    book.create_sheet("later data").append(["smiles", "y"])
    for _ in range(9):
        book["later data"].append(["CCO", 1])
    book.save(path)
    assert_like_clean(path)


@given(st.text(st.characters(categories=["L", "N", "S"]), min_size=1, max_size=4))
@example("β")
@example("Ã©")
def test_valid_utf8_is_utf8(tmp_path, letters):
    path = saved(tmp_path, f"name,smiles\n{letters}-alanine,NCCC(=O)O\nethanol,CCO\n")
    assert read_table(path)["name"][0] == f"{letters}-alanine"


@pytest.mark.parametrize("name", ["é", "5 °C ± 1", "–"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_late_character_settles_the_encoding(tmp_path, name, encoding):
    text = "name,smiles\n" + "x,C[C@@H](N)C(=O)[O-]\n" * 3000 + f"{name},C\n"
    assert read_table(saved(tmp_path, text.encode(encoding)))["name"][-1] == name


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('name, smiles\n"a, b", "CCO"\n"c ""d"", e" , "N"\n', ["a, b", 'c "d", e']),
        ('smiles, name\nCCO, "a, b"\nN,"c, ""d"" , e"\n', ["a, b", 'c, "d" , e']),
        ('name\tsmiles\n"Old" batch\tCCO\n5" vial\tN\n', ['"Old" batch', '5" vial']),
        ('"name"\t"smiles"\n"1"\t"a"\t"CCO"\n"2"\t"b"\t"N"\n', ["a", "b"]),
        ('smiles  name\nCCO "a, b"\nN   c\n', ["a, b", "c"]),
    ],
)
def test_quotation_marks_as_people_and_programs_write_them(tmp_path, text, names):
    table = read_table(saved(tmp_path, text))
    assert (table["name"], table["smiles"]) == (names, ["CCO", "N"])


def test_cells_stay_the_text_that_was_typed(tmp_path):
    table = read_table(saved(tmp_path, 'id,note\n007, a \n1e3,"x, ""y""\nz"\nNA,\n'))
    assert (table["id"], table["note"]) == (["007", "1e3", "NA"], [" a ", 'x, "y"\nz', ""])


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("smiles\nCCO\nC/C=C\\C\n", ("smiles",), 2),
        ("My list\nSMILES\nCCO\n", ("SMILES",), 1),
        ("smiles\nCC |$a;b$|\nC\nN\nCC\n", ("smiles",), 4),
        (",mol\n0,C\n1,N\n", ("column 1", "mol"), 2),
        ("mol,y,\nC,1,a\nN,0,b\n", ("mol", "y", "column 3"), 2),
        ("mol,y,y\nC,1,2\n", ("mol", "y", "y (2)"), 1),
        ("mol,y,note\nC,1\nN,0\nO,1,wet\n", ("mol", "y", "note"), 3),
        ("mol,25,37\nC,1,2\nN,3,4\n", ("mol", "25", "37"), 2),
        ("smiles,y\n", ("smiles", "y"), 0),
    ],
)
def test_headers(tmp_path, text, columns, rows):
    table = read_table(saved(tmp_path, text))
    assert (table.columns, len(table)) == (columns, rows)


def test_a_smi_file_needs_no_header(tmp_path):
    table = read_table(saved(tmp_path, "CCO ethyl alcohol\n\nO\n", "list.smi"))
    assert (table["smiles"], table["name"]) == (["CCO", "O"], ["ethyl alcohol", ""])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        ('mol,y\nC,1\n"N,0\n', "a.csv", "truncated or has a stray quotation"),
        ("mol,y,z\nC,1,2\nN,0,3\nCC", "a.csv", "truncated"),
        ("mol,y\nC,1\nN,0,5\nO,1\n", "a.csv", "2 cells in row 1"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "a.csv.gz", "truncated"),
        (CLEAN, "a.xlsx", "not a workbook"),
        ("name\n常苍\u3001\n".encode("shift_jis", "ignore"), "a.csv", "Expected text"),
        (bytes(range(256)), "a.csv", "Expected text"),
    ],
)
def test_damage_is_named(tmp_path, content, name, message):
    with pytest.raises(ValueError, match=message):
        read_table(saved(tmp_path, content, name))


def test_decompression_is_limited(tmp_path, monkeypatch):
    book = workbook(tmp_path)
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", book.stat().st_size + 1)
    for path in (book, saved(tmp_path, gzip.compress(b"smiles\n" + b"C\n" * 10**5), "a.csv.gz")):
        with pytest.raises(ValueError, match="limit on decompressed bytes"):
            read_table(path)


def test_a_missing_column_suggests_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'activity'"):
        Table({"activity": ["1"]})["activty"]


def test_written_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    risky = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    safe = ["-1.5", "-1,5", "+1", "-1e-3", "-", "C=C", "é"]
    write_table(tmp_path / "a.csv", ["=h", "n"], [[cell, -2.5] for cell in risky + safe])
    table = read_table(tmp_path / "a.csv")
    assert table["'=h"] == ["'" + cell for cell in risky] + safe
    assert set(table["n"]) == {"-2.5"}


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz"])
def test_a_failed_write_keeps_the_old_file(tmp_path, name):
    write_table(tmp_path / name, ["a", "b"], [["x", None]])
    with pytest.raises(ValueError, match="2 cells in row 1"):
        write_table(tmp_path / name, ["a", "b"], [["y", 1], ["z"]])
    table = read_table(tmp_path / name)
    assert (table["a"], table["b"]) == (["x"], [""])
    assert [path.name for path in tmp_path.iterdir()] == [name]


@given(st.lists(st.text("ab ,;\"'\\|\n1é", max_size=6), min_size=1, max_size=6))
def test_what_is_written_is_read_back(tmp_path, notes):
    write_table(tmp_path / "a.csv", ["smiles", "note"], [["CC", note] for note in notes])
    assert read_table(tmp_path / "a.csv")["note"] == notes
