"""Meshes survive the trip to other libraries and back."""

import subprocess
import sys

import gudhi
import networkx as nx
import numpy as np
import pytest
import torch
import trimesh
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.datasets import FakeDataset

import cochains as cc
from cochains import io

KITE = cc.Mesh([[2, 1, 0], [3, 2], [4]], np.arange(10.0).reshape(5, 2) ** 2)


def test_importing_io_and_plot_loads_no_optional_library():
    script = "import sys, cochains.io, cochains.plot; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = {"meshio", "trimesh", "networkx", "gudhi", "torch", "matplotlib", "scipy.spatial"}
    assert not heavy & set(loaded.stdout.split())


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_networkx_nodes_of_any_name_are_numbered_in_order(kind):
    graph = kind()
    graph.add_nodes_from(["b", (0, 1), 7, "alone"])
    graph.add_edges_from([("b", 7), (7, "b"), (7, 7), ((0, 1), 7), ("b", 7)])
    with pytest.warns(UserWarning, match="1 self-loop"):
        complex = io.from_networkx(graph)
    assert complex.simplices(1).tolist() == [[0, 2], [1, 2]]
    assert complex.counts == (4, 2)


def test_networkx_gets_points_and_cochains_as_attributes(backend):
    flow, height = cc.Cochain(KITE, 1, [1, 2, 3, 4]), cc.Cochain(KITE, 0, np.arange(5))
    cochains = {"flow": backend.cochain(flow), "height": backend.cochain(height)}
    graph = io.to_networkx(backend.mesh(KITE), cochains, directed=True)
    assert sorted(graph.edges(data="flow")) == [(0, 1, 2), (0, 2, 3), (1, 2, 4), (3, 2, 1)]
    assert graph.nodes[4] == {"pos": [64, 81], "height": 4}
    assert nx.number_connected_components(io.to_networkx(KITE.complex)) == 2


def test_a_pyg_batch_keeps_empty_members_gradients_and_each_edge_once():
    both_ways = torch.tensor([[1, 0, 1, 2], [0, 1, 2, 1]])
    none = both_ways[:, :0]
    graphs = [(3, both_ways), (1, none), (2, both_ways[:, :2]), (0, none)]
    listed = [Data(torch.rand(n, 2, requires_grad=True), edges) for n, edges in graphs]
    meshes = io.from_pyg(Batch.from_data_list(listed))
    assert meshes.complex == io.from_pyg(listed).complex
    assert meshes.complex.simplices(1).tolist() == [[1, 0], [1, 2], [5, 4]]
    assert [mesh.complex.count(0) for mesh in meshes] == [3, 1, 2, 0]
    meshes[2].points.sum().backward()
    assert listed[2].x.grad.tolist() == [[1, 1], [1, 1]]


def test_a_pyg_data_set_is_one_batch():
    dataset = FakeDataset(num_graphs=4, avg_num_nodes=12, avg_degree=2, num_channels=3)
    counts = [(graph.num_nodes, graph.num_edges // 2) for graph in dataset]
    assert [mesh.complex.counts for mesh in io.from_pyg(dataset)] == counts


def test_pyg_points_are_pos_unless_named():
    data = Data(x=torch.ones(3, 5), pos=torch.eye(3), face=torch.tensor([[2], [1], [0]]))
    assert io.from_pyg(data).ambient_dim == 3
    assert io.from_pyg(data, points="x").ambient_dim == 5
    with pytest.raises(ValueError, match="points="):
        io.from_pyg(data, points="z")
    with pytest.raises(TypeError, match="homogeneous"):
        io.from_pyg(HeteroData())


@pytest.mark.parametrize("mesh", [KITE, cc.batch([KITE, cc.Mesh([[0]], [[1.0, 2]]), KITE])])
def test_the_trip_through_pyg_changes_nothing(backend, mesh):
    data = io.to_pyg(backend.mesh(mesh))
    assert data.validate()
    assert data.is_undirected()
    assert io.from_pyg(data).complex == mesh.complex
    assert io.from_pyg(data).points.tolist() == mesh.points.tolist()


def test_on_reversed_pyg_edges_a_cochain_changes_sign_and_an_array_does_not():
    meshes = cc.batch([KITE, KITE])
    height = cc.Cochain(meshes, 0, torch.rand(10, 3, requires_grad=True))
    data = io.to_pyg(meshes, x=height, edge_attr=cc.d(height))
    tails, heads = data.edge_index
    assert torch.equal(data.edge_attr, data.x[heads] - data.x[tails])
    assert data.edge_attr.requires_grad
    assert data[1].edge_index.tolist() == io.to_pyg(KITE).edge_index.tolist()
    assert io.to_pyg(KITE, edge_attr=[1, 2, 3, 4]).edge_attr.tolist() == [1, 1, 2, 2, 3, 3, 4, 4]


def test_the_trip_through_trimesh_changes_nothing(backend):
    torus = trimesh.creation.torus(2, 1, 8, 6)
    mesh = io.from_trimesh(torus)
    back = io.to_trimesh(backend.mesh(mesh))
    assert mesh.complex.euler_characteristic == 0
    assert back.faces.tolist() == torus.faces.tolist()
    assert back.vertices.tolist() == torus.vertices.tolist()
    with pytest.raises(TypeError, match="to_mesh"):
        io.from_trimesh(trimesh.Scene(torus))


def test_a_simplex_tree_keeps_its_simplices_and_filtration(rng):
    tree = gudhi.RipsComplex(points=rng.random((12, 2)), max_edge_length=0.5).create_simplex_tree(3)
    complex = io.from_simplex_tree(tree)
    lengths = [tree.filtration(edge) for edge in complex.simplices(1).tolist()]
    assert lengths == sorted(lengths)
    assert io.to_simplex_tree(complex, cc.Cochain(complex, 1, lengths)) == tree


def test_a_0_cochain_gives_the_lower_star_filtration(backend):
    heights = [-3, 5, -1, -2, 0]
    tree = io.to_simplex_tree(KITE, backend.cochain(cc.Cochain(KITE, 0, heights)))
    assert tree.num_simplices() == sum(KITE.complex.counts)
    for simplex, entry in tree.get_simplices():
        assert entry == max(heights[vertex] for vertex in simplex)
    with pytest.raises(ValueError, match="labels"):
        io.to_simplex_tree([[0, 2**40]])
