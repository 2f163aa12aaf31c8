"""Weighted sums of gathered rows, whose quick paths must give what a dense matrix gives."""

import numpy as np
import pytest
import torch

from cochains._base.arrays import ops


def sparse_matrix(rng, rows, columns):
    index, weights = rng.integers(columns, size=(rows, 3)), rng.normal(size=(rows, 3))
    dense = np.zeros((rows, columns))
    np.add.at(dense, (np.arange(rows)[:, None], index), weights)
    return index, weights, dense


@pytest.mark.parametrize("channels", [(), (2,), (100,), (2000,), (10, 10)])
def test_gathering_and_scattering_multiply_by_a_matrix_and_its_transpose(backend, channels, rng):
    index, weights, dense = sparse_matrix(rng, 70, 50)
    x, y = (rng.normal(size=(rows, *channels)) for rows in (50, 70))
    library = ops(backend.array(x))
    gathered = library.gather_sum(backend.array(x), index, weights)
    scattered = library.scatter_sum(backend.array(y), index, weights, 50)
    np.testing.assert_allclose(backend.numpy(gathered), np.tensordot(dense, x, 1), atol=1e-12)
    np.testing.assert_allclose(backend.numpy(scattered), np.tensordot(dense.T, y, 1), atol=1e-12)


@pytest.mark.parametrize("learns_weights", [False, True])
def test_every_kind_of_torch_derivative_passes_through(learns_weights, rng):
    index, weights, _ = sparse_matrix(rng, 70, 50)
    values = torch.tensor(rng.normal(size=(50, 1300)), requires_grad=True)
    weights, library = torch.tensor(weights, requires_grad=learns_weights), ops(values)

    def there_and_back(values, weights):
        return library.scatter_sum(
            library.gather_sum(values, index, weights) ** 2, index, weights, 50
        )

    checks = {"fast_mode": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(
        there_and_back, (values, weights), check_forward_ad=True, **checks
    )
    assert torch.autograd.gradgradcheck(there_and_back, (values, weights), **checks)
    scaled = torch.func.vmap(lambda s: s * there_and_back(values, weights))(torch.ones(2))
    assert torch.allclose(scaled[1], there_and_back(values, weights))


@pytest.mark.parametrize(
    ("left", "right"),
    [((3,), (3,)), ((2, 3), (3,)), ((3,), (3, 4)), ((2, 0), (0, 4)), ((5, 2, 7), (5, 7, 4))],
)
def test_torch_multiplies_integers_exactly_without_the_product_that_cuda_lacks(
    left, right, monkeypatch
):
    rng = np.random.default_rng(0)
    left, right = rng.integers(-(2**55), 2**55, left), rng.integers(-3, 3, right)
    monkeypatch.setattr("cochains._base.arrays.torch_ops._MOST_PRODUCTS", 100)
    monkeypatch.setattr(torch.Tensor, "__matmul__", None)
    found = ops(torch.tensor(left)).matmul(torch.tensor(left), torch.tensor(right))
    assert found.tolist() == (left @ right).tolist()
