"""`read_graph` on what the formats allow and what their common writers emit."""

import gzip

import networkx as nx
import openpyxl
import pytest

from cochains.io import read_graph

pytestmark = pytest.mark.filterwarnings("error")
ROADS = {("a", "b"): 1.5, ("b", "c"): 2.0}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_graph(tmp_path / name, **options)

    return read


def lengths(graph, name="km"):
    return {tuple(sorted(ends)): length for *ends, length in graph.edges(data=name)}


@pytest.mark.parametrize("name", ["e.txt", "e.tsv", "e.edges"])
@pytest.mark.parametrize(
    "header",
    [
        *("protein1\tprotein2", "Gene A\tGene B", "node_1\tnode_2", "FromNodeId\tToNodeId"),
        *("source_id\ttarget_id", "InteractorA\tInteractorB", "V1\tV2", "0\t1", "u\tv"),
        "A title\nSource\tTarget",
    ],
)
def test_a_header_is_no_edge(read, name, header):
    graph = read(name, f"{header}\nTP53\tMDM2\nMDM2\tATM\n")
    assert list(graph.edges) == [("TP53", "MDM2"), ("MDM2", "ATM")]


@pytest.mark.parametrize(
    "text",
    [
        "node1 node2\nnode2 node3\n",
        "node3 node2\nnode1 node2\nnode1 node4\n",
        "a start\nstart end\nend b\n",
        "0 1\n2 3\n",
        "root 1\n1 2\n2 3\n",
    ],
)
def test_an_edge_is_no_header(read, text):
    expected = {frozenset(line.split()) for line in text.splitlines()}
    assert set(map(frozenset, read("e.txt", text).edges)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "bait prey\nTP53 MDM2\nMDM2 ATM\n",
        "BRCA1 BRCA2\nTP53 MDM2\n",
        "node1 node2\nnode3 node4\n",
        "a b km\na c 1\nc b 2\n",
        "3 3\n1 2\n2 3\n3 1\n",
    ],
)
def test_a_doubtful_first_row_is_refused_until_the_user_tells(read, text):
    first = text.split()[:2]
    with pytest.raises(ValueError, match="is a header or an edge"):
        read("e.txt", text)
    assert read("e.txt", text, header=False).has_edge(*first)
    assert not read("e.txt", text, header=True).has_edge(*first)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start end\nstart a\na end\n", "vertices are called so too"),
        ("My road network\nleft right\n1 2\n2 3\n", "'left', 'right'.*may be a title"),
    ],
)
def test_a_doubtful_header_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read("e.txt", text)


@pytest.mark.parametrize(
    "text",
    [
        "from;to;km\na;b;1,5\nb;c;2\nb;a;1,5\n",
        '"from" "to" "km"\n"1" "a" "b" 1.5\n"2" "b" "c" 2\n',
        'from, to, km\n"a", "b", 1.5\n"b" , "c" , 2\n',
        "from to km\na b 1.5 # closed in winter\nb c 2\n",
        "town,other,km,city1\na,b,1.5,x\nb,c,2,y\n",
        "km,node1,node2\n1.5,a,b\n2,b,c\n",
    ],
)
def test_other_columns_become_attributes(read, text):
    graph = read("e.txt", text)
    assert (type(graph), lengths(graph)) == (nx.Graph, ROADS)


@pytest.mark.parametrize("gap", ["NA", "NaN", "#N/A", "null", ""])
@pytest.mark.parametrize("header", ["from,to,km\n", ""])
def test_a_missing_weight_loses_neither_its_edge_nor_the_other_weights(read, header, gap):
    graph = read(
        "e.csv", f"{header}x,y,{gap}\na,b,1.5\nb,c,2\n", header=None if gap else bool(header)
    )
    assert lengths(graph, "km" if header else "3") == ROADS | {("x", "y"): None}


def test_na_among_words_is_a_word(read):
    graph = read("e.csv", "from,to,market\nNA,EU,NA\nEU,AS,EU\n")
    assert list(graph.edges(data="market")) == [("NA", "EU", "NA"), ("EU", "AS", "EU")]


def test_numbered_vertices_are_read_as_numbers_are_written(read):
    assert list(read("e.csv", "from,to\n1,2.0\n2,3.0\n")) == ["1", "2", "3"]
    with pytest.raises(ValueError, match=r"two vertices.*'NA'"):
        read("e.csv", "from,to\n1,2\n2,NA\n")


def test_an_ambiguous_weight_is_named(read):
    with pytest.raises(ValueError, match=r"'1,234' in row 0.*ambiguous"):
        read("e.csv", 'from,to,km\na,b,"1,234"\nb,c,2\n')


def test_units_and_a_vertex_called_source_do_not_hide_the_header(read):
    assert lengths(read("e.csv", "from,to,km\n,,km\na,b,1.5\nb,c,2\n")) == ROADS
    graph = read("e.csv", "source,target,capacity\nsource,a,3\na,target,2\n")
    assert list(graph.edges) == [("source", "a"), ("a", "target")]


def test_twin_attributes_are_not_taken_for_the_ends(read):
    graph = read("e.csv", "who,whom,start_year,end_year\na,b,1990,1999\nb,c,1991,1992\n")
    assert list(graph.edges) == [("a", "b"), ("b", "c")]


def test_quoted_labels_keep_their_spaces(read):
    text = '"New York" "Washington, DC"\n"Washington, DC" Reno\n'
    assert list(read("e.txt", text)) == ["New York", "Washington, DC", "Reno"]


def test_repeats_that_differ_are_both_kept(read):
    graph = read("e.csv", "from,to,km\na,b,1\nb,a,2\n")
    assert list(graph.edges(data="km")) == [("a", "b", 1), ("a", "b", 2)]


def test_the_sheet_of_edges_is_found(tmp_path):
    book = openpyxl.Workbook()
    sheets = {"Nodes": ["Id Label", "a A", "b B"], "Edges": ["Source Target", "a b"]}
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line.split())
    book.save(tmp_path / "g.xlsx")
    assert list(read_graph(tmp_path / "g.xlsx").edges) == [("a", "b")]


def test_a_mesh_keeps_its_positions(read):
    graph = read("m.obj", "v 0 0 0\nv 3 0 0\nv 0 4 0\nf 1 2 3\n")
    assert (len(graph.edges), graph.nodes[2]["pos"]) == (3, [0, 4, 0])


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
@pytest.mark.parametrize("suffix", ["gml", "graphml", "gexf"])
def test_what_networkx_writes_is_read_back(tmp_path, suffix, kind):
    graph = kind([("Zürich", 'a "b" & c', {"km": 1e-7}), ("x", "Zürich", {"km": 3.0})])
    graph.add_node("alone", people=7)
    if kind is nx.MultiGraph:
        graph.add_edge("x", "Zürich", km=4.0)
    getattr(nx, f"write_{suffix}")(graph, tmp_path / f"g.{suffix}.gz")
    found = read_graph(tmp_path / f"g.{suffix}.gz")
    assert type(found) is kind
    assert list(found.nodes(data="people")) == list(graph.nodes(data="people"))
    assert list(found.edges(data="km")) == list(graph.edges(data="km"))


NODES = 'node [ id 1 label "a" ] node [ id 2 label "b" ] node [ id 3 label "c" ]'
EDGES = "edge [ source 1 target 2 km 1.5 ] edge [ source 2 target 3 km 2 ]"
GML = f"graph [ {NODES} {EDGES} ]"
GRAPHML = """<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="k" for="edge" attr.name="km" attr.type="double"><default>2</default></key>
<graph edgedefault="undirected"><node id="a"/><node id="b"/><node id="c"/>
<edge source="a" target="b"><data key="k">1.5</data></edge><edge source="b" target="c"/>
</graph></graphml>"""
GEXF = """<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph><attributes class="edge">
<attribute id="0" title="km" type="float"><default>2</default></attribute></attributes>
<nodes><node id="a"/><node id="b"/><node id="c"/></nodes><edges><edge source="a" target="b">
<attvalues><attvalue for="0" value="1.5"/></attvalues></edge><edge source="b" target="c"/>
</edges></graph></gexf>"""
SAMPLES = {"gml": GML, "graphml": GRAPHML, "gexf": GEXF}
LAST = '<edge source="b" target="c"/>'


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        ("gml", EDGES, f"{EDGES} edge [ source 2 target 1 km 15e-1 ]"),
        ("gml", EDGES, f"directed 1 {EDGES} {EDGES}"),
        ("gml", f"{NODES} {EDGES}", f"{EDGES}\n# node [ id 1 ]\n{NODES}"),
        ("gml", "graph [", '\ufeffCreator "igraph # ]"\r\nVersion 1\r\ngraph\r\n['),
        ("gml", "id 1", 'id "1" graphics [ fill "#FFCC00" x -.5 y 1E+3 ] note "two\nlines é"'),
        ("gml", "km 2", 'km +2. label "" Line [ point [ x NaN ] point [ x -INF ] ] _a.b 0'),
        ("gml", 'label "a"', 'label "&#97;"'),
        ("graphml", ' xmlns="http://graphml.graphdrawing.org/xmlns"', ' version="1"'),
        ("graphml", "<?xml", "\n<?xml"),
        ("graphml", 'for="edge"', ""),
        ("graphml", '"double"', '"int"'),
        ("graphml", LAST, '<edge source="b" target="c" directed="true"><data key="k"/></edge>'),
        ("graphml", LAST, '<hyperedge><endpoint node="b"/><endpoint node="c"/></hyperedge>'),
        (
            "graphml",
            '<node id="c"/>\n',
            '<node id="c"><port name="p"/><data key="?">x</data></node>',
        ),
        ("graphml", LAST, f'<node id="c"><graph edgedefault="undirected">{LAST}</graph></node>'),
        ("graphml", "<graph ", '<key id="p" for="node" attr.type="vector_float"/><graph '),
        ("gexf", "http://gexf.net/1.3", "http://www.gexf.net/1.1draft"),
        ("gexf", LAST, '<edge id="1" source="b" target="c" type="directed" weight="1"/>'),
        ("gexf", '<node id="b"/>', '<node id="b"><nodes><node id="c"/></nodes></node>'),
        ("gexf", LAST, LAST * 2),
    ],
)
def test_what_the_formats_allow_gives_the_same_graph(read, suffix, old, new):
    assert old in SAMPLES[suffix]
    graph = read(f"g.{suffix}", SAMPLES[suffix].replace(old, new))
    assert (len(graph), len(graph.edges), lengths(graph)) == (3, 2, ROADS)


def test_a_gexf_edge_weighs_one_unless_it_says_otherwise(read):
    graph = read("g.gexf", GEXF.replace('target="b"', 'target="b" weight="2.5"'))
    assert lengths(graph, "weight") == {("a", "b"): 2.5, ("b", "c"): 1}


@pytest.mark.parametrize(
    ("suffix", "directed", "both_ways"),
    [
        ("gexf", ("<graph>", '<graph defaultedgetype="directed">'), 'type="mutual"'),
        ("graphml", ('"undirected"', '"directed"'), 'directed="false"'),
    ],
)
def test_an_undirected_edge_among_directed_ones_runs_both_ways(read, suffix, directed, both_ways):
    text = SAMPLES[suffix].replace(*directed).replace('target="c"', f'target="c" {both_ways}')
    assert list(read(f"g.{suffix}", text).edges) == [("a", "b"), ("b", "c"), ("c", "b")]


@pytest.mark.parametrize(
    ("old", "new", "nodes"),
    [('"b"', '"a"', [1, 2, 3]), ('label "b"', "", ["a", 2, "c"]), ('"b"', '"Genève"', None)],
)
def test_gml_labels_name_the_nodes_if_they_tell_them_apart(read, old, new, nodes):
    graph = read("g.gml", GML.replace(old, new).encode("latin-1"))
    assert list(graph) == (nodes or ["a", "Genève", "c"])


@pytest.mark.parametrize("suffix", SAMPLES)
def test_a_file_cut_anywhere_is_refused_by_name(read, suffix):
    for end in range(0, len(SAMPLES[suffix]), 3):
        with pytest.raises(ValueError, match=f"g.{suffix}"):
            read(f"g.{suffix}.gz", gzip.compress(SAMPLES[suffix][:end].encode()))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.gml", GML.replace("target 3", "target 4"), "from 2 to 4"),
        ("g.gml", GML.replace("id 3", "id 2"), "two nodes have the id 2"),
        ("g.gml", GML * 2, "one graph"),
        ("g.gml", "a [ " * 5000, "Cannot read"),
        ("g.graphml", GRAPHML.replace(LAST, '<edge source="b"/>'), "no target"),
        ("g.graphml", GRAPHML.replace(LAST, '<hyperedge><endpoint node="b"/></hyperedge>'), "ends"),
    ],
    ids=range(6),
)
def test_damage_is_named(read, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(name, text)
