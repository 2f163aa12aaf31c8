"""Each differentiable operation is right or refuses, in every mode of both libraries."""

import functools

import equinox as eqx
import jax
import numpy as np
import pytest
import scipy.sparse
import torch
from torch.autograd import forward_ad

import cochains as cc
from cochains import io
from cochains._base.arrays import ops, to_numpy
from cochains._complex.readout import READOUTS
from cochains.backends import jax as ccj
from cochains.backends import torch as cct
from cochains.ect import ect, euler_curve, local_ect, neighbourhoods, spread_directions

POINTS = np.array([[0.1, 0, -0.2], [2, 0.15, 0.3], [1, 1.7, 0.05], [3, 1.8, 0.22], [4, 3.5, 2.9]])
TANGENT = np.cos(np.arange(15.0) ** 2).reshape(5, 3)
MESH = cc.Mesh([[0, 1, 2], [2, 1, 3], [4, 3]], POINTS)
GRID = spread_directions(4, 3), np.linspace(-3, 3, 5)
CHAINS = np.arange(12.0).reshape(6, 2) % 5 - 2
CELLS = cc.CellComplex(MESH.complex.boundary(1), MESH.complex.boundary(2))


def adapter(x):
    return cct if isinstance(x, torch.Tensor) else ccj


def mesh(x):
    return MESH.with_points(x)


def pair_of(x):
    return cc.batch([mesh(x), mesh(x * x / 4)])


def edges(x):
    return cc.Cochain(MESH, 1, x.reshape(-1)[3:].reshape(6, 2))


def shared(x):
    """A mesh whose points have a derivative although its simplices are shared."""
    moved = adapter(x).as_mesh(MESH.share_equal_simplices(), x.dtype)
    return cc.Mesh._unchecked(moved.complex, x, moved._shared)


def wave(degree):
    return cc.Form(lambda p: ops(p).xp.sin(p)[..., : 1 if degree == 0 else 3], degree, 3)


@functools.cache
def layers(library):
    torch.manual_seed(0)
    keyed = {"key": jax.random.key(0)} if library is ccj else {}
    form = functools.partial(library.NeuralForm, 3, channels=2, hidden=(4,), **keyed)
    made = {
        "form": form(1, activation="tanh"),
        "quadrature": library.IntegrationLayer(form(2, activation="gelu", rank=2), "max", 2),
        "exact": library.IntegrationLayer(form(1), "l2", None),
        "ect": library.EctLayer(3, 4, 5, 2.0, radius=3),
        "messages": library.MessagePassing(2, 3, 1, face_channels=3, **keyed),
        "predictor": library.Predictor(3, 1, 2, 2, (4,), "tanh", head=(), **keyed),
    }
    return {name: layer.double() if library is cct else layer for name, layer in made.items()}


def layer(name, x):
    return layers(adapter(x))[name]


def predictions(x):
    model = layer("predictor", x)
    if adapter(x) is cct:
        return model.eval()(pair_of(x))
    return eqx.nn.inference_mode(model)(pair_of(x), eqx.nn.State(model))[0]


def through_pyg(x):
    graph = io.to_pyg(pair_of(x), x=pair_of(x).points, edge_attr=cc.d(pair_of_heights(x)))
    return torch.cat([io.from_pyg(graph).points, graph.x, graph.edge_attr])


def pair_of_heights(x):
    return cc.Cochain(pair_of(x), 0, pair_of(x).points)


# Each maps the 15 numbers x, as points, values, weights or directions, to an array.
RIGHT = {
    "Mesh": lambda x: cc.Mesh(MESH.complex, x).points,
    "batch": lambda x: pair_of(x)[[1, 0, 1]].points,
    "partition": lambda x: cc.partition(cc.Mesh([[0, 2], [1, 4]], x), [1, 0, 1, 0, 0]).points,
    "as_mesh": lambda x: adapter(x).as_mesh(mesh(x), x.dtype).points,
    "orient": lambda x: cc.boundary_complex(cc.orient(pair_of(x))).points,
    "subdivide": lambda x: cc.subdivide(mesh(x), scheme="barycentric").points,
    "arithmetic": lambda x: (edges(x) * x[0, 0] - edges(x * x) / x[1, 0] + -edges(x)).values,
    "d": lambda x: cc.d(edges(x)).values,
    "boundary": lambda x: cc.boundary(cc.Chain(MESH, 1, edges(x).values)).values,
    "cup": lambda x: cc.cup(edges(x), edges(x * x)).values,
    "wedge": lambda x: cc.wedge(edges(x), edges(x * x)).values,
    "pair": lambda x: cc.pair(edges(x), cc.Chain(MESH, 1, edges(x * x).values)),
    "sparse pair": lambda x: cc.pair(edges(x), cc.Chain(MESH, 1, scipy.sparse.csr_array(CHAINS))),
    "pullback": lambda x: cc.pullback([3, 2, 1, 0, 0], edges(x)).values,
    **{kind: lambda x, kind=kind: cc.readout(edges(x), kind) for kind in READOUTS},
    **{
        f"weighted {kind}": lambda x, kind=kind: cc.readout(
            edges(x), kind, weights=x.reshape(-1)[3:9]
        )
        for kind in ("mean", "max", "l2")
    },
    "ect": lambda x: ect(pair_of(x), x[1:3], x[:, 0], x[1, 0]),
    "weighted ect": lambda x: ect(mesh(x), *GRID, weights=[x[:, 0], x[:2].reshape(-1), x[0, :2]]),
    "euler_curve": lambda x: euler_curve(MESH, x, GRID[1], 2.0),
    "local_ect": lambda x: local_ect(mesh(x), *GRID, 2.0, centred=True),
    "neighbourhoods": lambda x: neighbourhoods(mesh(x), centred=True).points,
    "from_paths": lambda x: io.from_paths([x[:2], x[2:]], closed=False).points,
    "from_image": lambda x: io.from_image(x).points,
    "clique_complex": lambda x: io.clique_complex(mesh(x), 2).points,
    "fill_cycles": lambda x: io.fill_cycles(mesh(x), [[0, 1, 3, 2]])[0].points,
    "NeuralForm": lambda x: layer("form", x)(x),
    "IntegrationLayer": lambda x: layer("quadrature", x)(pair_of(x)),
    "exact IntegrationLayer": lambda x: layer("exact", x)(mesh(x)),
    "EctLayer": lambda x: layer("ect", x)(mesh(x)),
    "MessagePassing": lambda x: layer("messages", x)(edges(x), faces=x).values,
    "MessagePassing on cells": lambda x: layer("messages", x)(edges(x).values, CELLS, faces=x),
    "Predictor": predictions,
}
RIGHT_ON_TORCH = {
    "PyG": through_pyg,
    "shared simplices": lambda x: cc.integrate(wave(1), shared(x), exact_to=2).values,
}
# These read the points on the host, which some transforms do not allow.
RIGHT_OR_REFUSED = {
    "shared simplices": RIGHT_ON_TORCH["shared simplices"],
    "share_equal_simplices": lambda x: mesh(x).share_equal_simplices().points,
    "knn_complex": lambda x: io.knn_complex(x, 2).points,
    "rips_complex": lambda x: io.rips_complex(x, 2.5).points,
    "delaunay_complex": lambda x: io.delaunay_complex(x[:, :2]).points,
}


def cotangent(like):
    return ops(like).cast(np.sin(1 + np.arange(np.prod(like.shape))).reshape(like.shape), like)


def paired(operation):
    """The scalar ⟨u, operation(x)⟩, for a fixed u."""
    return lambda x: ((result := operation(x)) * cotangent(result)).sum()


def by_backward(function, x, tangent):
    function(x.requires_grad_()).backward()
    return (x.grad * tangent).sum()


def by_dual_numbers(function, x, tangent):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(x, tangent))).tangent


def around_vmap(function, x, tangent):
    return (torch.func.grad(lambda x: torch.vmap(function)(x[None])[0])(x) * tangent).sum()


TORCH_MODES = {
    "backward": by_backward,
    "dual numbers": by_dual_numbers,
    "func.grad": lambda function, x, tangent: (torch.func.grad(function)(x) * tangent).sum(),
    "func.jvp": lambda function, x, tangent: torch.func.jvp(function, (x,), (tangent,))[1],
    "func.grad of vmap": around_vmap,
}


def by_differences(function, convert, step=1e-6):
    ahead, behind = (float(function(convert(POINTS + h * TANGENT))) for h in (step, -step))
    assert abs(ahead - behind) > 1e-3 * step, "a slope of zero would show nothing"
    return pytest.approx((ahead - behind) / (2 * step), rel=1e-6)


@pytest.mark.parametrize("name", RIGHT | RIGHT_OR_REFUSED | RIGHT_ON_TORCH)
def test_torch(name):
    function = paired((RIGHT | RIGHT_OR_REFUSED | RIGHT_ON_TORCH)[name])
    with torch.no_grad():
        expected = by_differences(function, torch.tensor)
    for mode, slope in TORCH_MODES.items():
        try:
            found = slope(function, torch.tensor(POINTS), torch.tensor(TANGENT))
        except TypeError as error:
            if name in RIGHT | RIGHT_ON_TORCH or "being traced" not in str(error):
                raise
            assert mode.startswith("func"), mode
        else:
            assert to_numpy(found) == expected, mode


def test_torch_differentiates_d_of_a_network_in_all_modes_but_bare_dual_numbers():
    function = paired(cc.d(layers(cct)["form"]))
    with torch.no_grad():
        expected = by_differences(function, torch.tensor)
    for mode in TORCH_MODES.keys() - {"dual numbers"}:
        found = TORCH_MODES[mode](function, torch.tensor(POINTS), torch.tensor(TANGENT))
        assert to_numpy(found) == expected, mode
    with pytest.raises(RuntimeError, match="Nested forward mode"):
        by_dual_numbers(function, torch.tensor(POINTS), torch.tensor(TANGENT))


def both_modes(function):
    def slopes(x):
        value, forward = jax.jvp(function, (x,), (TANGENT,))
        return value, forward, (jax.grad(function)(x) * TANGENT).sum()

    return slopes


@pytest.mark.parametrize("name", RIGHT)
def test_jax(name):
    layers(ccj)
    slopes = jax.jit(both_modes(paired(RIGHT[name])))
    expected = by_differences(lambda x: slopes(x)[0], jax.numpy.asarray)
    assert list(map(float, slopes(jax.numpy.asarray(POINTS))[1:])) == [expected, expected]


def test_jax_outside_jit_where_only_critical_vertices_are_kept():
    operation = RIGHT["euler_curve"]
    expected = by_differences(paired(operation), np.asarray)
    slopes = both_modes(paired(operation))(jax.numpy.asarray(POINTS))
    assert list(map(float, slopes[1:])) == [expected, expected]


@pytest.mark.parametrize("name", RIGHT_OR_REFUSED)
def test_jax_refuses(name):
    function, x = paired(RIGHT_OR_REFUSED[name]), jax.numpy.asarray(POINTS)
    for mode in (jax.jacfwd, jax.grad):
        with pytest.raises((TypeError, ValueError), match=r"being traced|with_points"):
            mode(function)(x)
