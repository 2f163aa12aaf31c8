import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cochains.data import Table, from_smiles, select_targets, split_dataset

NAN = float("nan")


def labelled(smiles=None, **columns):
    """Molecules with these columns, each a list or a text with `|` between the cells."""
    columns = {
        name: cells.split("|") if isinstance(cells, str) else list(map(str, cells))
        for name, cells in columns.items()
    }
    count = len(next(iter(columns.values())))
    smiles = smiles or [f"{'C' * (n // 25)}O{'C' * (n % 25)}N" for n in range(count)]
    table = Table({"smiles": smiles} | columns)
    return dataclasses.replace(from_smiles(smiles), table=table)


@pytest.mark.parametrize(
    ("cells", "task", "classes", "values"),
    [
        ("1|0|1.0| 0 ", "binary", ("0", "1"), [1, 0, 1, 0]),
        ("Yes|no|yes|NA", "binary", ("no", "Yes"), [1, 0, 1, NAN]),
        ("active|inactive|", "binary", ("inactive", "active"), [1, 0, NAN]),
        ("Y|no|yes|N", "binary", ("no", "Y"), [1, 0, 1, 0]),
        ("TRUE|FALSE", "binary", ("FALSE", "TRUE"), [1, 0]),
        ("BBB+|BBB-", "binary", ("BBB-", "BBB+"), [1, 0]),
        ("binder|non-binder", "binary", ("non-binder", "binder"), [1, 0]),
        ("yes|no|ND|n.d.|ND", "binary", ("no", "yes"), [1, 0, NAN, NAN, NAN]),
        ("True|False|None|None", "binary", ("False", "True"), [1, 0, NAN, NAN]),
        ("Y|N|-|-", "binary", ("N", "Y"), [1, 0, NAN, NAN]),
        ("+|-|ND|ND", "binary", ("-", "+"), [1, 0, NAN, NAN]),
        ("pos|negative|-|+", "binary", ("negative", "pos"), [1, 0, 0, 1]),
        ("toxic|non-toxic|not tested", "binary", ("non-toxic", "toxic"), [1, 0, NAN]),
        ("yes|no|1|0", "binary", ("no", "yes"), [1, 0, 1, 0]),
        ("1|0|1|0|TRUE|unknown", "binary", ("0", "1"), [1, 0, 1, 0, 1, NAN]),
        ("1|0|NT|#DIV/0!", "binary", ("0", "1"), [1, 0, NAN, NAN]),
        ("+|-", "binary", ("-", "+"), [1, 0]),
        ("<5|>5|<5|>5", "binary", ("<5", ">5"), [0, 1, 0, 1]),
        ("none|low|high|none|low|low", "multiclass", ("high", "low", "none"), [2, 1, 0, 2, 1, 1]),
        ("10|2|1|10|2|1", "multiclass", ("1", "2", "10"), [2, 1, 0, 2, 1, 0]),
        ("b|c|a|not tested|unknown|-", "multiclass", ("a", "b", "c"), [1, 2, 0, NAN, NAN, NAN]),
        ("cat|dog|ND|NA", "binary", ("cat", "dog"), [0, 1, NAN, NAN]),
        ("M|F|NA", "binary", ("F", "M"), [1, 0, NAN]),
        ("yes|no|maybe|maybe", "multiclass", ("maybe", "no", "yes"), [2, 1, 0, 0]),
        ("-|+|++|++", "multiclass", ("+", "++", "-"), [2, 0, 1, 1]),
        ("EU|NA|AS||n/a", "multiclass", ("AS", "EU", "NA"), [1, 2, 0, NAN, NAN]),
        ("NA|EMEA", "binary", ("EMEA", "NA"), [1, 0]),
        ("K|Na|Li", "multiclass", ("K", "Li", "Na"), [0, 2, 1]),
        ("0|1|-999|99", "binary", ("0", "1"), [0, 1, NAN, NAN]),
        ("1|2|3|1|2|3|99", "multiclass", ("1", "2", "3"), [0, 1, 2, 0, 1, 2, NAN]),
        ("0.5|-9999.0|-2.5", "regression", None, [0.5, NAN, -2.5]),
        ("0.5|-99|-40", "regression", None, [0.5, -99, -40]),
        ("-400000.123|-400000.131", "regression", None, [-400000.123, -400000.131]),
        ("10|2|1|7", "regression", None, [10, 2, 1, 7]),
        ("0.5|−1.5|None|-|2e1", "regression", None, [0.5, -1.5, NAN, NAN, 20]),
        ("0,5|1,125|3", "regression", None, [0.5, 1.125, 3]),
        ("1,234.5|2,000|3", "regression", None, [1234.5, 2000, 3]),
        ("1.234,5|1\u00a0000,5|3", "regression", None, [1234.5, 1000.5, 3]),
        ("1.125|2.250|3", "regression", None, [1.125, 2.25, 3]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_labels_as_people_write_them(cells, task, classes, values):
    targets = select_targets(labelled(y=cells), "y")
    assert (targets.task, targets.classes) == (task, classes and (classes,))
    np.testing.assert_array_equal(targets.values[:, 0], values)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("1|1.0|1", "only one class.*row 0.*'1'"),
        ("yes|Yes|", "only one class"),
        ("|NA", "no labels"),
        ("0.5|1.5|high|2", "'high' in row 2"),
        ("0|1|1|maybe", "'maybe' in row 3"),
        ("~10|~10|~10|0.5|3", "'~10' in row 0"),
        ("(0.5)|(1.5)|2.5", r"'\(0.5\)' in row 0"),
        ("yes|no|yes|no|yse|no", "'yse' in row 4"),
        ("WT|KO|NA", "'NA', which could be a label"),
        ("CA|TX|ND", "'ND', which could be a label"),
        ("0|1|255|0|1|0", "'255', which could be a label"),
        ("0.5|1.5|9999", "'9999', which could be a label"),
        ("1|inf|2", "'inf' in row 1"),
        ("0.5|1e99|2", "'1e99' in row 1"),
        ("7|1,234|12", "'1,234' in row 1.*ambiguous: 1.234 or 1234"),
        ("0.5|1,234|12", "'1,234' in row 1.*ambiguous"),
        ("0,5|1.234|12", "'1.234' in row 1.*ambiguous"),
        ("0,5|1.5|12", "one decimal mark"),
    ],
)
def test_doubtful_labels_get_a_message_with_row_and_value(cells, message):
    with pytest.raises(ValueError, match=message):
        select_targets(labelled(y=cells), "y")


@pytest.mark.parametrize("cells", ["ND|no|yes", "CA|NA|TX", "-999|0|1", "a|b|unknown"])
def test_a_marker_is_a_class_if_the_task_says_so(cells):
    targets = select_targets(labelled(y=cells), "y", task="multiclass")
    assert targets.classes == (tuple(cells.split("|")),)


@pytest.mark.parametrize(
    ("declared", "cells", "task"),
    [("classification", "0.5|1.5|2.5", "multiclass"), ("regression", "1|2|1|2", "regression")],
)
def test_a_source_may_declare_its_task(declared, cells, task):
    assert select_targets(dataclasses.replace(labelled(label=cells), task=declared)).task == task


def test_the_task_can_be_told():
    data = labelled(y="1|2|3|1|2|3")
    assert select_targets(data, task="regression").values[:, 0].tolist() == [1, 2, 3, 1, 2, 3]
    assert select_targets(labelled(y="1|2|x"), task="multiclass").classes == (("1", "2", "x"),)
    with pytest.raises(ValueError, match="two classes"):
        select_targets(data, task="binary")
    with pytest.raises(ValueError, match="task to be one of"):
        select_targets(data, task="classify")


def test_names_numbers_and_notes_are_not_taken_for_targets():
    others = {"n": "1|2|3|4", "mol_id": "7|3|9|5", "who": "a|b|c|d", "lab": "x|x|x|x"}
    data = labelled(["C", "C1", "N", "O"], y="1|0|0|1", **others)
    assert select_targets(data).names == ("y",)
    assert select_targets(labelled(y="1|0|0|1", _note="a|a|b|b"), "all").names == ("y",)


def test_several_plausible_columns_are_listed():
    with pytest.raises(ValueError, match=r"'a', 'b'\. Choose with `target`\.$"):
        select_targets(labelled(a="0|1|1", b="0.5|1|2"))
    with pytest.raises(ValueError, match="of one kind"):
        select_targets(labelled(a="0|1|1", b="0.5|1|2"), "all")
    with pytest.raises(ValueError, match='target="all"'):
        select_targets(labelled(a="0|1|1", b="1||0"))


@pytest.mark.parametrize("names", ["all", " A ,b", ["a", "B", "a"], ["a,b"]])
def test_several_columns_are_one_multi_task_problem(names):
    targets = select_targets(labelled(a="0|1|1", b="yes||no"), names)
    assert (targets.names, targets.task) == (("a", "b"), "binary")
    np.testing.assert_array_equal(targets.values, [[0, 1], [1, NAN], [1, 0]])


def test_a_name_with_a_comma_is_one_column():
    assert select_targets(labelled(**{"a,b": "0|1", "a": "1|0"}), "a,b").names == ("a,b",)


def splits(data, *args, **options):
    return split_dataset(data, select_targets(data, "all"), *args, **options)


def test_a_random_split_is_stratified_and_seeded():
    y = np.array([0] * 180 + [1] * 20)
    data = labelled(y=y)
    (split,) = splits(data)
    assert [(len(part), y[part].sum()) for part in split] == [(160, 16), (20, 2), (20, 2)]
    assert splits(data)[0].test.tolist() == split.test.tolist()
    assert splits(data, seed=1)[0].test.tolist() != split.test.tolist()


def test_a_rare_label_of_any_task_reaches_every_part():
    rare = np.array([1] * 3 + [0] * 97)
    (split,) = splits(labelled(a=np.arange(100) % 2, b=rare))
    assert [rare[part].sum() for part in split] == [1, 1, 1]


def test_regression_parts_span_the_values():
    (split,) = splits(labelled(y=np.arange(500) + 0.5))
    assert np.bincount(split.test // 50).tolist() == [5] * 10


@given(st.lists(st.sampled_from(["a", "b", "c", ""]), max_size=40), st.integers(0, 9))
def test_random_parts_divide_the_labelled_members(cells, seed):
    y = np.array(["a", "b", "c", "a", "a", *cells])
    data = labelled(y=y)
    (split,) = split_dataset(data, select_targets(data, "y"), seed=seed)
    assert sorted(np.concatenate(split)) == np.flatnonzero(y != "").tolist()
    assert all(map(len, split))
    assert set(y[split.train]) == {"a", "b", "c"}


def test_folds_test_every_member_once():
    y = np.array([0] * 40 + [1] * 10)
    folds = splits(labelled(y=y), "kfold", folds=5)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(50))
    for fold in folds:
        assert sorted(np.concatenate(fold)) == list(range(50))
        assert [(len(part), y[part].sum()) for part in fold] == [(35, 7), (5, 1), (10, 2)]
    with pytest.raises(ValueError, match="at most 50 folds"):
        splits(labelled(y=y), "kfold", folds=51)


def test_scaffolds_stay_together_largest_first():
    benzenes = ["c1ccccc1" + "C" * length for length in range(5)]
    smiles = ["C1CC1", *benzenes, "C1C", "CC", "CO", "O", "C1CCC1"]
    (split,) = splits(labelled(smiles, y=np.arange(11) % 2), "scaffold")
    assert [part.tolist() for part in split] == [[1, 2, 3, 4, 5, 6, 7, 8], [9], [0]]
    with pytest.raises(ValueError, match="no labelled train rows"):
        splits(labelled(benzenes, y="0|1|0|1|0"), "scaffold")


def split_by_file(folder, text):
    (folder / "split.csv").write_text(text)
    return splits(
        labelled(["C", "C1", "N", "O", "S", "P", "F"], y="0|1|1|0|1||0"), folder / "split.csv"
    )


def test_a_split_file_counts_rows_not_members(tmp_path):
    text = "Part;Row\ntest;0\ntrain;1\n Train ;2.0\n\nval;4\ntrain;5\nvalidation;3\n"
    (split,) = split_by_file(tmp_path, text)
    assert [part.tolist() for part in split] == [[1], [2, 3], [0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row,part\n0,train\n0,test\n", "Row 0 is listed twice"),
        ("row,part\n7,train\n", "from 0 to 6.*'7'"),
        ("row,part\n-1,train\n", "'-1'"),
        ("row,part\n0.5,train\n", "'0.5'"),
        ("row,part\n0,tran\n", "'tran'"),
        ("row,part\n0,train\n2,test\n", "no labelled valid rows"),
        ("index,set\n0,train\n", "'row' and 'part'"),
    ],
)
def test_a_bad_split_file_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        split_by_file(tmp_path, text)


def test_an_unknown_split_lists_the_choices():
    with pytest.raises(ValueError, match="random, scaffold, kfold or a file"):
        splits(labelled(y="0|1|1"), "scafold")
