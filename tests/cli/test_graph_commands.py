"""`cochains curvature` and `cochains compare` on files as users have them."""

import csv
import gzip
import io
import json

import networkx as nx
import pytest

from cochains._cli import main
from cochains.curvature import ollivier_ricci
from cochains.filtrations import compare_graphs

EDGES = [("b", "a"), ("a", "c"), ("c", "b"), ("c", "d")]
LENGTHS = [1.5, 2, 1, 4]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main(arguments) == status
        return capsys.readouterr()

    return run


def assert_table(text, edges, lengths=None, idleness=0.5):
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["source"], row["target"]) for row in rows] == edges
    expected = ollivier_ricci(edges, idleness, lengths).values
    assert [float(row["ollivier_ricci"]) for row in rows] == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("e.csv", "source,target,length\nb,a,1.5\na,c,2\nc,b,1\nc,d,4\n", []),
        ("e.csv", "\ufeffRoads\r\n\r\nLength;To;From\r\n1,5;a;b\r\n2;c;a\r\n1;b;c\r\n4;d;c", []),
        ("e.csv", "town,other,km\nb,a,1.5\na,c,2\nc,b,1\nc,d,4\n", ["--lengths", "km"]),
        ("e.csv", "b, a, 1.5\na, c, 2\nc, b, 1\nc, d, 4\na, b, 1.5\n", ["--lengths", "3"]),
        ("e.csv", "b a 1.5\na c 2\nc b 1\nc d 4\n", ["--lengths", "3"]),
        (
            "e.tsv",
            "id\tx\ty\tlength\n1\tb\ta\t1.5\n2\ta\tc\t2\n3\tc\tb\t1\n4\tc\td\t4\n",
            ["--source", "x", "--target", "y"],
        ),
        ("e.txt", "# Roads, 2020\nb  a 1.5\na c\t2\n\nc b 1\nc d 4", ["--lengths", "3"]),
        ("e.txt", "% sym\nb\ta\t1.5\na\tc\t2\nc\tb\t1\nc\td\t4\n", ["--lengths", "3"]),
        (
            "e.edgelist",
            "b a {'w': 1.5, 'k': 'x y'}\na c {'w': 2}\nc b {'w': 1}\nc d {'w': 4}\n",
            ["--lengths", "w"],
        ),
    ],
)
def test_every_spelling_of_an_edge_file_gives_one_table(run, tmp_path, name, text, options):
    (tmp_path / name).write_bytes(text.encode())
    assert_table(run("curvature", name, *options).out, EDGES, LENGTHS)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("0,1\n", [("0", "1")]),
        ("left,right\n0,1\n1,007\n", [("0", "1"), ("1", "007")]),
        ("Le Mans\tLa Paz\nLa Paz\tEl Paso\n", [("Le Mans", "La Paz"), ("La Paz", "El Paso")]),
        ("u,v\nx,y\n", [("x", "y")]),
        ('from,to\nSão Paulo,"Washington, DC"\n', [("São Paulo", "Washington, DC")]),
        ("from,to\n#a,#b\n#b,NA\n", [("#a", "#b"), ("#b", "NA")]),
    ],
)
def test_labels_stay_text_and_no_edge_is_taken_for_a_header(run, tmp_path, text, edges):
    (tmp_path / "e.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert_table(run("curvature", "e.csv.gz", "--idleness", "0").out, edges, idleness=0)


def test_labels_that_look_alike_are_joined_or_reported(run, tmp_path):
    (tmp_path / "e.csv").write_bytes("from,to\nBern,Gen\u00e8ve\nGene\u0300ve,bern\n".encode())
    printed = run("curvature", "e.csv")
    assert_table(printed.out, [("Bern", "Genève"), ("Genève", "bern")])
    assert "'Bern' and 'bern'" in printed.err


def test_a_weight_is_not_taken_for_a_length_unasked(run, tmp_path):
    (tmp_path / "e.csv").write_text("source,target,weight\nb,a,1.5\na,c,2\nc,b,1\nc,d,4\n")
    printed = run("curvature", "e.csv")
    assert_table(printed.out, EDGES)
    assert "--lengths 'weight'" in printed.err


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "gml"])
def test_graph_files_keep_their_labels_and_lengths(run, suffix):
    graph = nx.Graph()
    graph.add_weighted_edges_from(
        [(*edge, float(length)) for edge, length in zip(EDGES, LENGTHS, strict=True)], "length"
    )
    getattr(nx, f"write_{suffix}")(graph, f"g.{suffix}")
    lengths = nx.get_edge_attributes(graph, "length")
    assert_table(run("curvature", f"g.{suffix}").out, list(graph.edges), lengths)


def test_a_mesh_with_its_own_lengths(run, tmp_path):
    (tmp_path / "m.obj").write_text("v 0 0 0\nv 3 0 0\nv 0 4 0\nf 1 2 3\n")
    report = json.loads(run("curvature", "m.obj", "--lengths", "euclidean", "--json").out)
    assert [(row["source"], row["target"], row["length"]) for row in report["rows"]] == [
        (0, 1, 3),
        (0, 2, 4),
        (1, 2, 5),
    ]
    assert report["ollivier_ricci"]["min"] == 0.75
    assert report["diameter_bound"] == pytest.approx(6)


def test_the_written_table_is_safe_in_a_spreadsheet(run, tmp_path):
    (tmp_path / "e.csv").write_text("source,target\n=SUM(A1),-3\n")
    assert "1 edges on 2 vertices" in run("curvature", "e.csv", "--out", "k.csv").out
    written = (tmp_path / "k.csv").read_text()
    assert written == "source,target,ollivier_ricci,forman\n'=SUM(A1),-3,1.0,2\n"
    assert run("curvature", "e.csv").out == written


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("e.csv", "", [], "found none"),
        ("e.csv", "ann,bob\ncy,di\n", [], "header or an edge"),
        ("e.csv", "id,x,y\n1,5,6\n2,6,7\n", [], "--source and --target"),
        ("e.csv", "0,1,0,0,1\n1,0,1,0,0\n", [], "--source and --target"),
        ("e.csv", "source,length\na,1\nb,2\n", [], "--source and --target"),
        ("e.csv", "from,to\na,b\nc,\n", [], "two vertices"),
        ("e.csv", "from,to,length\na,b,0\n", [], "positive"),
        ("e.csv", "from,to,length\na,b,1\nb,c,\n", [], "length of ('b', 'c')"),
        ("e.csv", "from,to,length\na,b,1\nb,a,2\n", [], "repeated edge"),
        ("e.csv", "from,to,km\na,b,1\n", ["--lengths", "miles"], "'km'"),
        ("e.csv", "from,to\na,b\n", ["--out", "e.csv"], "input itself"),
        ("e.txt", "a b\nb New York\n", [], "equally many cells"),
        ("g.graphml", "<graphml", [], "Cannot read"),
        ("g.g6", "Bw\nBw\n", [], "one graph"),
        ("g.g6", "B w\n", [], "Line 1"),
        ("g.pdf", "", [], "ending in"),
    ],
)
def test_bad_files_get_one_message(run, tmp_path, name, text, options, message):
    (tmp_path / name).write_text(text)
    printed = run("curvature", name, *options, status=1)
    assert message in printed.err
    assert not printed.out
    assert (tmp_path / name).read_text() == text


def test_every_way_of_storing_a_set_gives_one_comparison(run, tmp_path):
    rings = [nx.cycle_graph(size) for size in (3, 5, 6)]
    chains = [nx.path_graph(size) for size in (3, 4, 5, 6)]
    (tmp_path / "chains.g6").write_bytes(b"".join(map(nx.to_graph6_bytes, chains)))
    (tmp_path / "rings.s6").write_bytes(b"".join(map(nx.to_sparse6_bytes, rings)))
    (tmp_path / "rings.csv").write_text("smiles\nC1CC1\nC1CCCC1\nC1C\nc1ccccc1\n")
    for folder in ("files", "TU"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "README.txt").write_text("Three rings.")
    nx.write_edgelist(rings[0], "files/0.edgelist")
    nx.write_graphml(rings[1], "files/1.graphml")
    nx.write_edgelist(rings[2], "files/2.csv", delimiter=",", data=False)
    union = nx.disjoint_union_all(rings)
    (tmp_path / "TU/R_A.txt").write_text("".join(f"{u + 1}, {v + 1}\n" for u, v in union.edges))
    (tmp_path / "TU/R_graph_indicator.txt").write_text("1\n" * 3 + "2\n" * 5 + "3\n" * 6)

    expected = compare_graphs(rings, chains, permutations=99)
    for stored in ("rings.s6", "rings.csv", "files", "TU"):
        printed = run("compare", stored, "chains.g6", "--permutations", "99", "--json")
        report = json.loads(printed.out)
        assert (report["distance"], report["p_value"]) == (expected.distance, expected.p_value)
        assert report["sets"][0]["diagrams"][1] == [[[0.25, None]], [[0.25, None]]]
        assert ("row 2" in printed.err) == (stored == "rings.csv")
    assert f"{expected.distance:.6g}" in run("compare", "TU", "chains.g6").out


def test_a_folder_without_graphs_is_named(run, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "found none" in run("compare", "empty", "empty", status=1).err
