"""Paths from `.ts` files, long tables and arrays."""

import gzip

import numpy as np
import pytest
import torch

from cochains import data, io

HEADER = "# Two walks\n@problemName walks\n@timeStamps false\n@classLabel true up down\n@data\n"
TS = HEADER + "0,1,2:5,6,7:up\n4,3:1,0.5:down\n"
ROWS = ["a,0,0,5,up", "a,1,1,6,up", "a,2,2,7,up", "b,0,4,1,down", "b,1,3,0.5,down"]
CSV = "\n".join(["id,time,x,y,label", *ROWS])
WALKS = [[[0, 5], [1, 6], [2, 7]], [[4, 1], [3, 0.5]]]


@pytest.fixture
def read(tmp_path):
    def read(text, name="walks.csv", encoding="utf-8"):
        content = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return io.read_paths(tmp_path / name)

    return read


def members(timed):
    return [path.points.tolist() for path in timed.paths]


@pytest.mark.parametrize(
    "file",
    [
        (TS, "walks.ts"),
        (TS.replace("\n", " \r\n\r\n").replace(",", ", "), "WALKS.TS", "utf-8-sig"),
        (TS.replace("@classLabel true", "@CLASSLABEL\tTrue"), "walks.ts.gz", "utf-16"),
        (HEADER + "0,?,2:5,6,7:up\n4,3,?:1,0.5,NaN:down\n", "gaps.ts"),
        (CSV,),
        (CSV.replace(",", ";").replace(".", ","),),
        ("Walks of 2024\n\n" + CSV.replace("id,time", " ID ,Time").replace(",", "\t"), "walks.tsv"),
        ("\n".join(["id,time,x,y,label", *(ROWS[at] for at in (2, 4, 0, 3, 1, 0))]),),
        ("\n".join([",id,time,x,y,label", *(f"{at},{row}" for at, row in enumerate(ROWS))]),),
        (CSV.replace("1,6,up", "NA,6,").replace("2,7,up", "2,7, Up"),),
        (CSV.replace("a,1,1,6,up", "a,1,1,,up\na,1,,6,up"),),
    ],
    ids=range(11),
)
def test_every_spelling_gives_the_same_paths(read, file):
    timed = read(*file)
    assert members(timed) == WALKS
    assert (timed.table["label"], timed.skipped) == (["up", "down"], {})
    assert timed.paths.complex == io.from_paths(WALKS).complex


def test_gaps_are_filled_in_time_and_within_their_path(read):
    timed = read("id,time,x,y\n1,0,0,\n1,1,,2\n1,4,8,3\n1,5,,4\n2,0,,7\n2,9,1,6")
    assert members(timed) == [[[0, 2], [2, 2], [8, 3], [8, 4]], [[1, 7], [1, 6]]]
    assert timed.times.tolist() == [0, 1, 4, 5, 0, 9]
    assert timed.channels == ("x", "y")


@pytest.mark.parametrize(
    "stamps",
    [
        ("2024-02-28 23:59:30", "2024-02-29T00:00:00Z", "2024-02-29 01:01:30.0+01:00"),
        ("9:59:30", "10:00", "10:01:30"),
        ("1700000000", "1700000030", "1.70000012e9"),
    ],
)
def test_dates_and_clocks_are_times(read, stamps):
    table = read("id,time,x\n" + "".join(f"a,{t},{x}\n" for x, t in enumerate(stamps)))
    pairs = ",".join(f"({t},{x})" for x, t in enumerate(stamps))
    ts = read(f"@timeStamps true\n@targetLabel true\n@data\n{pairs}:0.5", "a.ts")
    for timed in (table, ts):
        assert (timed.times - timed.times[0]).tolist() == [0, 30, 120]
    assert (ts.task, ts.table["label"]) == ("regression", ["0.5"])


def test_each_channel_of_a_ts_file_may_have_its_own_times(read):
    timed = read("@timeStamps true\n@data\n(0,0),(4,8):(0,1),(1,2),(4,3)", "a.ts")
    assert members(timed) == [[[0, 1], [2, 2], [8, 3]]]
    assert timed.table.columns == ("id",)


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ("c,0,1,1,up", "one sample"),
        ("c,0,1,1,up\nc,1,,,up", "one sample"),
        ("c,0,,,up", "no samples"),
        ("c,0,1,,up\nc,1,2,,up", "no value in channel 'y'"),
        ("c,0,1,1,up\nc,1,2,2,down", "more than one label: 'up' and 'down'"),
        ("c,0,1,1,up\nc,3,2,2,up\nc,3,4,2,up", "two values at time 3"),
        ("c,0,1,1,up\nc,,2,2,up\nc,2,4,2,up", "without a time"),
        ("c,0,1,1,up\nc,1,inf,2,up", "infinite"),
        ("c,0,1,1,up\nc,1,oops,2,up", "'oops' in row 1 of column 'x'"),
    ],
)
def test_a_faulty_path_of_a_table_is_named_and_left_out(read, rows, fault):
    timed = read("\n".join(["id,time,x,y,label", rows, *ROWS]))
    assert (members(timed), timed.rows.tolist(), list(timed.skipped)) == (WALKS, [1, 2], [0])
    assert timed.skipped[0].startswith("Path 'c' ")
    assert fault in timed.skipped[0]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("1:2:up", "one sample"),
        ("1,2:3,", "2 field(s) between colons, not 2 channel(s) and a label"),
        ("1,2,3:4,5:up", "[2, 3] samples"),
        ("1,x:4,5:up", "'x'"),
    ],
)
def test_a_faulty_line_of_a_ts_file_is_named_and_left_out(read, line, fault):
    timed = read(TS + line, "walks.ts")
    assert members(timed) == WALKS
    assert timed.skipped[2].startswith("Path 2 of walks.ts, on line 8, ")
    assert fault in timed.skipped[2]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (("1,2,3:up", "a.ts"), "@data before line 1"),
        ((HEADER, "a.ts"), "found none"),
        (("id,x\n1,2\n1,3",), "no column 'time'"),
        (("id,time,label\n1,0,a\n1,1,a",), "numbers that change"),
        (("id,time,x\n1,0,2\n,1,3",), "none in row 1"),
        (("id,time,x\n1,01/02/2024,2\n1,02/02/2024,3",), "01/02/2024.*like 2024-01-31"),
    ],
)
def test_an_unreadable_file_says_why(read, file, cause):
    with pytest.raises(ValueError, match=cause):
        read(*file)


@pytest.mark.parametrize(("text", "suffix"), [(TS, "ts"), (CSV, "csv")], ids=["ts", "csv"])
def test_a_folder_keeps_its_parts_apart(tmp_path, text, suffix):
    for part in ("TRAIN", "TEST"):
        (tmp_path / f"walks_{part}.{suffix}").write_text(text)
    dataset = data.read_dataset(tmp_path)
    assert (dataset.kind, dataset.table["label"]) == ("paths", ["up", "down"] * 2)
    assert dataset.meshes[2].points.tolist() == [[0, 0, 5], [0.5, 1, 6], [1, 2, 7]]
    (split,) = data.split_dataset(dataset, data.select_targets(dataset), "given")
    assert split.test.tolist() == [0, 1]


def test_files_with_other_channels_are_refused(tmp_path):
    (tmp_path / "a.ts").write_text(TS)
    (tmp_path / "b.ts").write_text(HEADER + "1,2:up")
    with pytest.raises(ValueError, match=r"same channels.* 2 in .*a.ts and 1 in .*b.ts"):
        data.read_dataset(tmp_path)


def test_a_named_target_is_never_a_channel(tmp_path):
    rows = "1,0,1,5\n1,1,2,5.0\n2,0,1,6\n2,1,3,7\n3,0,1,8\n3,1,4,8"
    (tmp_path / "a.csv").write_text(f"id,time,x,area\n{rows}")
    dataset = data.read_dataset(tmp_path / "a.csv", target="Area")
    assert (dataset.channels, list(dataset.skipped)) == (("x",), [1])


def test_a_header_says_whether_numbers_are_classes(tmp_path):
    for key, task in (("classLabel", "multiclass"), ("targetLabel", "regression")):
        lines = [f"@{key} true", "@data", *(f"1,2:{label % 3}" for label in range(9))]
        (tmp_path / "a.ts").write_text("\n".join(lines))
        assert data.select_targets(data.read_dataset(tmp_path / "a.ts")).task == task


def test_arrays_may_be_padded_masked_or_timed():
    days = np.array(["2024-01-01", "2024-01-02", "2024-01-05"], "datetime64[ns]")
    dataset = data.path_dataset(
        [
            np.array([1, np.nan, 3, np.nan]),
            torch.tensor([[1.0], [2], [3]], requires_grad=True),
            np.ma.masked_equal([1, -9, 3], -9),
            [7],
            ([0, 4, 1], [[1], [3], [2]]),
            (days, [1, 2, 3]),
        ]
    )
    even, uneven = [[0, 1], [0.5, 2], [1, 3]], [[0, 1], [0.25, 2], [1, 3]]
    found = [path.points.tolist() for path in dataset.meshes]
    assert found == [[[0, 1], [1, 3]], even, [[0, 1], [1, 3]], uneven, uneven]
    assert dataset.skipped == {3: "Path 3 has one sample, but a path needs two."}
    with pytest.raises(ValueError, match=r"same channels.*\(4, 5\) for path 1"):
        data.path_dataset([np.ones((3, 4)), np.ones((4, 5))])


def test_nanoseconds_since_1970_stay_apart():
    stamps = np.datetime64("2024-01-01", "ns") + np.array([0, 1, 4])
    for times in (stamps, stamps.astype(np.int64)):
        assert data.path_dataset([(times, [1, 2, 3])]).meshes.points[:, 0].tolist() == [0, 0.25, 1]


@pytest.mark.parametrize(
    ("shapes", "channel_axis", "channels"),
    [
        ([(8, 2)] * 2, None, 2),
        ([(300, 20)] * 2, None, 20),
        ([(1, 50)] * 2, None, 1),
        ([(7, 12), (9, 12)], None, 12),
        ([(12, 7), (12, 9)], None, 12),
        ([(2, 200)] * 2, 1, 2),
        ([(2, 200)] * 2, 2, 200),
        ([(144, 62)] * 2, -2, 144),
        ([(144, 62)] * 2, -1, 62),
    ],
)
def test_the_channels_may_come_first_or_last(shapes, channel_axis, channels, rng):
    paths = [rng.normal(size=shape) for shape in shapes]
    found = data.path_dataset(paths, channel_axis=channel_axis).meshes.points[:, 1:]
    expected = [path if path.shape[1] == channels else path.T for path in paths]
    np.testing.assert_array_equal(found, np.vstack(expected))


@pytest.mark.parametrize("shape", [(2, 200), (6, 6), (144, 62), (24, 51)])
def test_a_layout_in_doubt_is_refused(shape):
    with pytest.raises(ValueError, match="which axis holds the channels"):
        data.path_dataset(np.zeros((3, *shape)))


def test_no_readable_path_gives_the_first_reason(tmp_path):
    (tmp_path / "a.ts").write_text(HEADER + "1:up")
    with pytest.raises(ValueError, match="one sample"):
        data.read_dataset(tmp_path / "a.ts")


def stamped(stamps):
    rows = [f'a,"{stamp}",{number}' for number, stamp in enumerate(stamps)]
    return "\n".join(["id,time,x", *rows])


@pytest.mark.parametrize(
    ("stamps", "steps"),
    [
        (["00:59.0", "00:59.5", "01:00.0"], [0.5, 0.5]),
        (["30:59", "31:00", "31:02"], [1, 2]),
        (["59:59,5", "00:00,0", "00:00,5"], [0.5, 0.5]),
        (["59:59.5", "1:00:00.0", "1:00:01"], [0.5, 1]),
        (["9:30", "09:31", "10:00"], [60, 1740]),
        (["23:59:58", "23:59:59", "00:00:01"], [1, 2]),
        (["23:00:00", "24:00:00", "25:30:00"], [3600, 5400]),
        (["11:59:00 AM", "12:00:00 PM", "1:00:00 PM"], [60, 3600]),
        (["0 days 23:59:59.5", "1 days 00:00:00", "1 day, 0:00:02"], [0.5, 2]),
        (["0.5 s", "1 s", "3 s"], [0.5, 2]),
        (["2024/03/04 10:00 +01:00", "2024/03/04 10:00 UTC", "2024/3/4 10:00:01Z"], [3600, 1]),
    ],
)
def test_clock_times_keep_their_steps_and_their_order(read, stamps, steps):
    found = read(stamped(stamps))
    assert (np.diff(found.times).tolist(), members(found)) == (steps, [[[0], [1], [2]]])


def test_shuffled_clock_times_are_sorted(read):
    assert members(read(stamped(["10:00:02", "10:00:00", "10:00:01"]))) == [[[1], [2], [0]]]


@pytest.mark.parametrize(
    "dates",
    [
        ("2024/03/04", "2024/3/15 6:30"),
        ("2024.03.04", "2024.03.15 06:30:00"),
        ("04.03.2024", "15.03.2024 06:30"),
        ("4/3/2024", "15/3/2024 06:30"),
        ("3/4/2024", "3/15/2024 6:30 AM"),
        ("4 Mar 2024", "15-Mar-2024 06:30"),
        ("March 4, 2024", "March 15, 2024, 6:30 a.m."),
    ],
)
def test_dates_that_have_one_reading_are_read(read, dates):
    assert read(stamped(dates)).times.tolist() == [1709510400, 1710484200]


def test_a_column_of_dates_goes_with_the_time_of_day(read):
    found = read("id,date,time,x\na,2024-03-05,08:00,2\na,2024-03-04,09:00,1")
    assert (members(found), np.diff(found.times).tolist()) == ([[[1], [2]]], [23 * 3600])


@pytest.mark.parametrize("units", [",s,m,m/s,", "-,[s],(m),1,", "units,,m,%,class"])
def test_a_row_of_units_is_no_sample(read, units):
    found = read(CSV.replace("label\n", f"label\n{units}\n"))
    assert (members(found), found.table["label"], found.skipped) == (WALKS, ["up", "down"], {})


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["45%", "50.5 %", "NA"], [45, 50.5, 50.5]),
        (["$1.50", "-$2", "$3"], [1.5, -2, 3]),
        (["20 °C", "-3 °C", "1e1 °C"], [20, -3, 10]),
        (["TRUE", "FALSE", "TRUE"], [1, 0, 1]),
        (["1.jpg", "2.jpg", "3.jpg"], None),
        (["2020-01-01", "2021-01-01", "2022-01-01"], None),
    ],
)
def test_a_channel_may_have_a_unit(read, cells, values):
    found = read("id,time,x,y\n" + "".join(f"a,{t},{t},{y}\n" for t, y in enumerate(cells)))
    assert found.paths.points[:, 1:].ravel().tolist() == (values or [])


def test_a_channel_in_several_units_is_refused_by_name(read):
    with pytest.raises(ValueError, match=r"column 'y'.*'1 m', '20 cm'"):
        read("id,time,x,y\na,0,0,1 m\na,1,1,20 cm\n")


def test_paths_without_labels_may_end_in_a_colon(read):
    text = TS.replace("true up down", "false").replace("up", "").replace("down", "")
    assert members(read(text, "a.ts")) == WALKS


def test_an_accent_is_one_letter_however_it_is_coded(read):
    found = read("id,time,x\ncaf\u00e9,0,1\ncafe\u0301,1,2")
    assert (found.table["id"], members(found)) == (["caf\u00e9"], [[[1], [2]]])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("X_TRAIN.arff", "@relation x\n@attribute t0 numeric\n@data\n1,2\n", r"ARFF.*\.ts"),
        ("X_TRAIN.tsv", "1\t0.5\t0.5\t-2\n2\t0.1\t0.2\tNaN\n", r"UCR.*\.ts"),
        ("part.inp", "*NODE\n1, 0, 0, 0\n", "Abaqus.*from_meshio"),
        ("part.mesh", "MeshVersionFormatted 2\n", "Medit.*from_meshio"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_the_way_in(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    for reader, path in ((io.read_paths, name), (data.read_dataset, name), (data.read_dataset, "")):
        with pytest.raises(ValueError, match=message):
            reader(tmp_path / path)
