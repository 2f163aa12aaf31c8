"""PyG's other ways of holding edges."""

import pytest
import scipy.sparse
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.transforms import ToDense, ToSparseTensor

from cochains import io

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")

CHANGES = {
    "csr": ToSparseTensor(layout=torch.sparse_csr),
    "coo": ToSparseTensor(layout=torch.sparse_coo),
    "both": ToSparseTensor(remove_edge_index=False),
    "dense": ToDense(),
    "scipy": lambda data: Data(
        pos=data.pos, adj=scipy.sparse.coo_array(([1] * 4, data.edge_index.numpy()), (5, 5))
    ),
}
EDGES = [[0, 1], [1, 2], [3, 1]]


def graph():
    """Sorted, with one edge in both directions, two in one, and an isolated node."""
    return Data(pos=torch.eye(5), edge_index=torch.tensor([[0, 1, 1, 3], [1, 0, 2, 1]]))


@pytest.mark.parametrize("change", CHANGES)
def test_a_matrix_gives_the_edges_of_the_index(change):
    complex = io.from_pyg(CHANGES[change](graph())).complex
    # Keeping the index, PyG sorts it by target, and the index is what counts.
    expected = [[1, 0], [3, 1], [1, 2]] if change == "both" else EDGES
    assert (complex.count(0), complex.simplices(1).tolist()) == (5, expected)


def test_batches_of_matrices_and_lists_of_unlike_graphs_lose_nothing():
    sparse, triangle = (
        CHANGES["csr"](graph()),
        Data(pos=torch.eye(3, 5), face=torch.arange(3)[:, None]),
    )
    for given in (Batch.from_data_list([sparse, sparse]), [graph(), sparse]):
        assert [mesh.complex.simplices(1).tolist() for mesh in io.from_pyg(given)] == [EDGES] * 2
    assert [mesh.complex.counts for mesh in io.from_pyg([graph(), triangle])] == [(5, 3), (3, 3, 1)]
    with pytest.raises(ValueError, match="one at a time"):
        io.from_pyg([ToDense()(graph())] * 2)
