"""GML, GraphML and GEXF, read from their specifications.

Only the structure must be sound: an attribute that does not fit its declared type stays text.
"""

import contextlib
import html
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from cochains._formats.text import composed, read_bytes, read_text

Attributes = dict[str, Any]
_GML_TOKEN = re.compile(r'"[^"]*"|#.*|[\[\]]|[^\s\[\]"]+|"')
_ENTITY = re.compile(r"&#?\w+;")
_WHOLE_KINDS = ("int", "integer", "long", "short", "byte", "biginteger")
_REAL_KINDS = ("float", "double", "bigdecimal")


class ListedGraph(NamedTuple):
    nodes: list[tuple[Hashable, Attributes]]
    edges: list[tuple[Hashable, Hashable, Attributes]]
    is_directed: bool


def _gathered(pairs: Iterable[tuple[str, Any]]) -> Attributes:
    """Values by name, in a list where the name is repeated."""
    lists: dict[str, list[Any]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def _number(text: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


def read_gml(path: Path) -> list[ListedGraph]:
    """Nodes go by their labels, or by their ids if labels would not tell them apart."""
    tokens = (token for token in _GML_TOKEN.findall(read_text(path)) if token[0] != "#")
    return list(map(_gml_graph, _lists(_gml_list(tokens, None), "graph")))


def _gml_list(tokens: Iterator[str], name: str | None) -> Attributes:
    """The keys and values up to the bracket that closes the list `name`."""
    pairs: list[Any] = []
    for key in tokens:
        if key == "]" and name:
            return _gathered(pairs)
        token = next(tokens, "]")
        if key[0] in '[]"' or token in ("]", '"'):
            raise ValueError(f"a key and its value should follow each other at {key[:40]!r}")
        if token[0] == '"':
            value: Any = composed(_ENTITY.sub(lambda code: html.unescape(code[0]), token[1:-1]))
        else:
            value = _gml_list(tokens, key) if token == "[" else _number(token)
        pairs.append((key, value))
    if name:
        raise ValueError(f"it is truncated, or the list {name!r} lacks its closing bracket")
    return _gathered(pairs)


def _lists(parent: Attributes, key: str) -> list[Attributes]:
    found = parent.get(key, [])
    return [
        entry for entry in (found if isinstance(found, list) else [found]) if type(entry) is dict
    ]


def _gml_graph(graph: Attributes) -> ListedGraph:
    nodes = _lists(graph, "node")
    # A node that no edge names needs no id.
    ids = [node.pop("id", f"node {number}") for number, node in enumerate(nodes)]
    for repeated in (id for id, count in Counter(map(str, ids)).items() if count > 1):
        raise ValueError(f"two nodes have the id {repeated}")
    labels = [node.get("label", "") for node in nodes]
    labels = [id if label == "" else label for id, label in zip(ids, labels, strict=True)]
    is_telling = all(isinstance(x, Hashable) for x in labels) and len(set(labels)) == len(labels)
    names = dict(zip(map(str, ids), labels if is_telling else ids, strict=True))
    edges = []
    for edge in _lists(graph, "edge"):
        ends = [str(edge.pop(end, None)) for end in ("source", "target")]
        if not names.keys() >= set(ends):
            raise ValueError(f"the edge from {ends[0]} to {ends[1]} does not join two of its nodes")
        edges.append((names[ends[0]], names[ends[1]], edge))
    is_directed = graph.get("directed") in (1, "true")
    return ListedGraph(list(zip(names.values(), nodes, strict=True)), edges, is_directed)


class _Key(NamedTuple):
    """The declaration of an attribute."""

    name: str
    kind: str
    default: str | None

    def value(self, text: str) -> Any:
        if self.kind == "boolean":
            return {"true": True, "1": True, "false": False, "0": False}.get(text.lower(), text)
        value = _number(text) if self.kind in (*_WHOLE_KINDS, *_REAL_KINDS) else text
        return float(value) if self.kind in _REAL_KINDS and value != text else value


def _declared(keys: dict[Any, _Key], given: Iterable[tuple[Any, str | None]]) -> Attributes:
    """The attributes of a node or an edge, over the defaults."""
    defaults = {k.name: k.value(k.default) for k in keys.values() if k.default is not None}
    found = ((keys.get(id) or _Key(str(id), "", None), (text or "").strip()) for id, text in given)
    return defaults | _gathered((key.name, key.value(text)) for key, text in found if text)


def _xml(path: Path) -> ElementTree.Element:
    """The root, without the namespaces, which differ between versions and between writers."""
    root = ElementTree.fromstring(read_bytes(path).lstrip())
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.text = element.text and composed(element.text)
        element.attrib = {name: composed(value) for name, value in element.items()}
    return root


def _required(element: ElementTree.Element, name: str) -> str:
    if name not in element.attrib:
        raise ValueError(f"a {element.tag} has no {name}")
    return element.attrib[name]


def _with_directions(listed: ListedGraph, stated: list[bool | None]) -> ListedGraph:
    """An edge may state whether it is directed. Among directed ones, another runs both ways."""
    directed = [listed.is_directed if own is None else own for own in stated]
    if not any(directed):
        return listed._replace(is_directed=listed.is_directed and not directed)
    if not (listed.is_directed or all(directed)):
        return listed
    pairs = zip(listed.edges, directed, strict=True)
    returns = [(end, start, found) for (start, end, found), is_one_way in pairs if not is_one_way]
    return ListedGraph(listed.nodes, listed.edges + returns, is_directed=True)


def _graphml_members(graph: ElementTree.Element) -> Iterator[ElementTree.Element]:
    """Nodes and edges, with those of nested graphs, but none from within a writer's own data."""
    for child in graph:
        yield child
        for nested in child.findall("graph"):
            yield from _graphml_members(nested)


def read_graphml(path: Path) -> list[ListedGraph]:
    root = _xml(path)
    keys: dict[str, dict[Any, _Key]] = {"node": {}, "edge": {}}
    for key in root.findall("key"):
        name = key.get("attr.name") or _required(key, "id")
        for domain in keys.keys() & {key.get("for")} if key.get("for", "all") != "all" else keys:
            default = (key.findtext("default") or "").strip() or None
            keys[domain][key.get("id")] = _Key(name, key.get("attr.type", ""), default)
    graphs = []
    for graph in root.findall("graph"):
        listed = ListedGraph([], [], graph.get("edgedefault") == "directed")
        stated = []
        for member in _graphml_members(graph):
            data = [(entry.get("key"), entry.text) for entry in member.findall("data")]
            if member.tag == "node":
                listed.nodes.append((_required(member, "id"), _declared(keys["node"], data)))
            elif member.tag in ("edge", "hyperedge"):
                ends = [_required(end, "node") for end in member.findall("endpoint")]
                ends = ends or [_required(member, end) for end in ("source", "target")]
                if len(ends) != 2:
                    raise ValueError(f"a hyperedge has {len(ends)} ends, and an edge has two")
                listed.edges.append((ends[0], ends[1], _declared(keys["edge"], data)))
                flag = member.get("directed")
                stated.append(None if flag is None else flag in ("true", "1"))
        graphs.append(_with_directions(listed, stated))
    return graphs


def read_gexf(path: Path) -> list[ListedGraph]:
    return list(map(_gexf_graph, _xml(path).findall("graph")))


def _gexf_graph(graph: ElementTree.Element) -> ListedGraph:
    keys: dict[str, dict[Any, _Key]] = {"node": {}, "edge": {}}
    for group in graph.findall("attributes"):
        for key in group.findall("attribute"):
            name = key.get("title") or _required(key, "id")
            declared = _Key(name, key.get("type", ""), key.findtext("default"))
            keys.setdefault(group.get("class", "node"), {})[key.get("id")] = declared

    def attributes(member: ElementTree.Element) -> Attributes:
        values = member.findall("attvalues/attvalue")
        found = _declared(
            keys[member.tag], ((v.get("for", v.get("id")), v.get("value")) for v in values)
        )
        # By the specification, an edge that states no weight has the weight 1.
        weight = member.get("weight") or ("1" if member.tag == "edge" else "")
        own = {"label": member.get("label"), "weight": _Key("weight", "double", None).value(weight)}
        return {name: value for name, value in own.items() if value not in (None, "")} | found

    listed = ListedGraph(
        [(_required(node, "id"), attributes(node)) for node in graph.iter("node")],
        [
            (_required(e, "source"), _required(e, "target"), attributes(e))
            for e in graph.iter("edge")
        ],
        graph.get("defaultedgetype") == "directed",
    )
    kinds = (edge.get("type") for edge in graph.iter("edge"))
    return _with_directions(listed, [None if k is None else k == "directed" for k in kinds])
