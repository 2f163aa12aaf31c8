import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cochains as cc
from cochains._complex.readout import READOUTS
from cochains.backends import jax as ccj

KEY = jax.random.key(0)


def smooth_form(degree=1, channels=2, **arguments):
    return ccj.NeuralForm(3, degree, channels, (4,), "tanh", key=KEY, **arguments)


def test_only_parameters_are_trainable_leaves():
    leaves = jax.tree.leaves(ccj.IntegrationLayer(smooth_form(), exact_to=9))
    assert [leaf.shape for leaf in leaves] == [(4, 3), (4,), (6, 4), (6,)]


def test_meshes_of_equal_sizes_share_one_compilation(rng):
    traces = []

    @jax.jit
    def stokes_matrix(form, mesh):
        traces.append(None)
        return cc.d(cc.integrate(form, mesh, exact_to=3))

    for triangles in ([[0, 1, 2], [0, 2, 3]], [[3, 1, 2], [1, 0, 3]]):
        mesh = ccj.as_mesh(cc.batch([cc.Mesh(triangles, rng.normal(size=(4, 3)))]))
        found = stokes_matrix(smooth_form(), mesh)
        edges = cc.integrate(smooth_form(), mesh, exact_to=3).values
        assert (found.complex, found.degree) == (mesh.complex, 2)
        np.testing.assert_allclose(found.values, mesh.complex.boundary(2).T @ edges, atol=1e-14)
    assert len(traces) == 1


def test_vmap_and_second_derivatives_through_the_calculus(make_meshes, rng):
    meshes = ccj.as_mesh(make_meshes(2))

    @jax.jit
    def energy(points):
        curled = cc.pullback(lambda p: jnp.sin(p), cc.d(smooth_form()), source_dim=3)
        form = curled + cc.wedge(smooth_form(), smooth_form(rank=2))
        return cc.readout(cc.integrate(form, meshes.with_points(points), exact_to=2)).sum()

    stack = jnp.asarray(rng.normal(size=(2, *meshes.points.shape)))
    np.testing.assert_allclose(jax.vmap(energy)(stack), list(map(energy, stack)), rtol=1e-12)
    gradient = jax.jit(jax.grad(energy))
    curvature = jax.jit(lambda p, v: jax.jvp(gradient, (p,), (v,))[1])(*stack)
    ahead, behind = (stack[0] + step * stack[1] for step in (1e-6, -1e-6))
    slope = (energy(ahead) - energy(behind)) / 2e-6
    np.testing.assert_allclose(jnp.vdot(gradient(stack[0]), stack[1]), slope, rtol=1e-7)
    np.testing.assert_allclose(curvature, (gradient(ahead) - gradient(behind)) / 2e-6, atol=1e-8)


def test_chunks_under_jit_change_neither_values_nor_gradients(make_meshes, monkeypatch):
    meshes = ccj.as_mesh(make_meshes(5))

    def differentiated():
        def energy(form, points):
            return (cc.integrate(form, meshes.with_points(points), exact_to=3).values ** 2).sum()

        return jax.jit(jax.value_and_grad(energy, (0, 1))).lower(smooth_form(), meshes.points)

    whole = differentiated()
    monkeypatch.setattr("cochains._forms.integration._CHUNK_NUMBERS", 128 * 2 * 4)
    pieces = differentiated()
    assert ("while" in whole.as_text(), "while" in pieces.as_text()) == (False, True)
    results = (jax.tree.leaves(f.compile()(smooth_form(), meshes.points)) for f in (pieces, whole))
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-13, equal_nan=False)


def test_a_wrapped_module_equals_the_built_in_perceptron(make_meshes):
    form, meshes = smooth_form(), ccj.as_mesh(make_meshes())
    own = eqx.nn.Sequential([form.layers[0], eqx.nn.Lambda(jnp.tanh), form.layers[1]])
    layers = (ccj.IntegrationLayer(each) for each in (form, ccj.NeuralForm(3, 1, 2, network=own)))
    np.testing.assert_allclose(*(layer(meshes) for layer in layers), rtol=1e-12)


def test_a_shared_mesh_refuses_a_gradient_in_its_points(make_meshes):
    meshes = ccj.as_mesh(make_meshes().share_equal_simplices())
    layer = ccj.IntegrationLayer(smooth_form())
    assert jnp.any(jax.grad(lambda layer: layer(meshes).sum())(layer).form.layers[0].weight)
    with pytest.raises(ValueError, match="with_points"):
        eqx.filter_grad(jax.jit(lambda meshes: layer(meshes).sum()))(meshes)


@pytest.mark.parametrize("shared", [False, True])
def test_padding_changes_no_readout(make_meshes, shared):
    meshes = make_meshes(5).share_equal_simplices() if shared else make_meshes(5)
    padded, mask = ccj.Buckets(meshes, batch_size=7).pad(meshes)
    assert mask.tolist() == [True] * 5 + [False] * 2
    forms = [smooth_form(k) for k in range(3)]

    @jax.jit
    def readouts(meshes):
        at_vertices, on_edges, on_faces = (cc.integrate(f, meshes, exact_to=2) for f in forms)
        others = [cc.readout(X, "mean") for X in (at_vertices, on_faces, cc.d(on_edges))]
        return others + [cc.readout(on_edges, kind) for kind in READOUTS]

    for found, expected in zip(readouts(padded), readouts(meshes), strict=True):
        np.testing.assert_allclose(found[:5], expected, rtol=0, atol=1e-14)
        assert not found[5:].any()


def test_padding_changes_neither_batch_norm_nor_gradients(make_meshes):
    model, state = eqx.nn.make_with_state(ccj.Predictor)(3, 1, 2, key=KEY)
    meshes = make_meshes(5)

    @eqx.filter_jit
    @eqx.filter_grad(has_aux=True)
    def gradient(model, state, meshes, mask):
        outputs, new_state = model(meshes, state, mask)
        return (outputs[:5] ** 2).sum(), (outputs[:5], new_state)

    padded = gradient(model, state, *ccj.Buckets(meshes, batch_size=8).pad(meshes))
    plain = gradient(model, state, meshes, None)
    for found, expected in zip(jax.tree.leaves(padded), jax.tree.leaves(plain), strict=True):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10, equal_nan=False)
    assert jnp.any(plain[1][1].get(model.statistics)["mean"])


def test_ragged_batches_fall_into_few_buckets(make_meshes, rng):
    meshes = make_meshes(200)
    buckets = ccj.Buckets(meshes[:32])
    batches = [meshes[rng.choice(200, 32)] for _ in range(200)]
    assert len({batch.complex.counts for batch in batches}) > 50
    assert len({buckets.pad(batch)[0].complex.counts for batch in batches}) <= 3
    with pytest.raises(ValueError, match="at most 32 members"):
        buckets.pad(meshes[:33])


def test_results_stay_on_the_meshs_device(make_meshes):
    device = jax.devices()[1]
    result = ccj.IntegrationLayer(smooth_form())(ccj.as_mesh(make_meshes(), device=device))
    assert result.devices() == {device}


def test_a_missing_key_is_named():
    with pytest.raises(TypeError, match=r"key=jax\.random\.key"):
        ccj.NeuralForm(3, 1)


MAKERS = {
    "form": lambda key: ccj.IntegrationLayer(ccj.NeuralForm(3, 1, 2, (4,), rank=2, key=key)),
    "ect": lambda key: ccj.EctLayer(3, jax.random.normal(key, (2, 3)), 3),
    "predictor": lambda key: ccj.Predictor(3, 1, 2, 2, (4,), head=(), key=key),
    "messages": lambda key: eqx.nn.Sequential(
        [
            eqx.nn.Lambda(lambda mesh: cc.Cochain(mesh, 0, mesh.points)),
            ccj.MessagePassing(3, 2, key=key),
            eqx.nn.Lambda(cc.readout),
        ]
    ),
}


@pytest.mark.parametrize("name", MAKERS)
def test_layers_serve_in_sequences_as_shapes_and_in_ensembles(make_meshes, name):
    @eqx.nn.make_with_state
    def make(key):
        return eqx.nn.Sequential([MAKERS[name](key), eqx.nn.Lambda(jnp.tanh)])

    def outputs(made):
        return made[0](meshes, made[1], key=KEY)[0]

    meshes, keys = ccj.as_mesh(make_meshes()), jax.random.split(KEY)
    ensemble = eqx.filter_jit(lambda keys: eqx.filter_vmap(outputs)(eqx.filter_vmap(make)(keys)))
    first, second = ensemble(keys)
    assert not np.allclose(first, second)
    np.testing.assert_allclose(second, eqx.filter_jit(outputs)(make(keys[1])), atol=1e-12)
    assert eqx.filter_eval_shape(outputs, eqx.filter_eval_shape(make, KEY)).shape == first.shape


def test_the_shape_of_a_cochain_prints(make_meshes):
    shape = eqx.filter_eval_shape(cc.integrate, smooth_form(), make_meshes(), exact_to=1)
    assert repr(shape) == "Cochain(degree=1, shape=(10, 2), abstract float64)"


def test_wrapped_linear_maps_are_called(make_meshes):
    def halved(linear):
        return eqx.tree_at(lambda map: map.g, normed := eqx.nn.WeightNorm(linear), normed.g / 2)

    def by_weight(linear):
        return eqx.tree_at(lambda map: map.weight, linear, linear.weight / 2)

    @eqx.filter_jit
    def outputs(change, meshes):
        form, layer = eqx.tree_at(
            lambda both: (both[0].layers[0], both[1].linears["upper"]),
            (smooth_form(), ccj.MessagePassing(2, 3, 1, key=KEY)),
            replace_fn=change,
        )
        return layer(cc.integrate(form, meshes, exact_to=2)).values

    np.testing.assert_allclose(
        *(outputs(f, make_meshes()) for f in (halved, by_weight)), atol=1e-13
    )
