import copy

import numpy as np
import pytest
import torch
from torch import nn

import cochains as cc
from cochains.backends import torch as cct

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("rank", [None, 2])
def test_every_parameter_gets_a_gradient(make_meshes, rank):
    meshes = cct.as_mesh(make_meshes(8))
    for model in (
        cct.IntegrationLayer(cct.NeuralForm(3, 2, 4, rank=rank)),
        cct.Predictor(3, 2, outputs=2, rank=rank),
    ):
        (model(meshes) ** 3).sum().backward()
        assert all(parameter.grad.abs().max() > 0 for parameter in model.parameters())


def test_the_published_model_has_its_size():
    form, norm, head = 640 + 2080 + 2970, 20, 704 + 2080 + 33
    assert sum(p.numel() for p in cct.Predictor(9, 1, 1).parameters()) == form + norm + head


def test_a_wrapped_module_equals_the_built_in_perceptron(make_meshes):
    form, meshes = (
        cct.NeuralForm(3, 1, 2, hidden=(5,), activation="tanh"),
        cct.as_mesh(make_meshes()),
    )
    own = nn.Sequential(form.layers[0], nn.Tanh(), form.layers[1])
    wrapped = cct.NeuralForm(3, 1, 2, network=own)
    assert len(list(wrapped.parameters())) == 4
    layers = (cct.IntegrationLayer(each, readout=None) for each in (form, wrapped))
    torch.testing.assert_close(*(layer(meshes) for layer in layers))
    with pytest.raises(ValueError, match="= 9 outputs"):
        cc.integrate(cct.NeuralForm(3, 1, 3, network=own), meshes, exact_to=1)


def test_state_dict_copy_and_dtype(make_meshes):
    meshes, trained, fresh = make_meshes(8), cct.Predictor(3, 1, 2), cct.Predictor(3, 1, 2)
    trained(cct.as_mesh(meshes))
    fresh.load_state_dict(trained.state_dict())
    expected = trained.eval()(cct.as_mesh(meshes))
    assert torch.equal(fresh.eval()(cct.as_mesh(meshes)), expected)
    doubled = copy.deepcopy(trained).to(torch.float64)(cct.as_mesh(meshes, torch.float64))
    torch.testing.assert_close(doubled, expected.double(), rtol=0, atol=1e-6)


def test_the_predictor_normalises_as_torch_does(make_meshes):
    meshes, predictor = cct.as_mesh(make_meshes(8)), cct.Predictor(3, 1, 1, head=())
    weights, form = predictor.state_dict(), cct.NeuralForm(3, 1, 10)
    for name, parameter in form.layers.named_parameters():
        parameter.data = weights["encoder/form0/" + name.replace(".", "/")]
    normalised = nn.BatchNorm1d(10)(cct.IntegrationLayer(form)(meshes))
    expected = normalised @ weights["head/0/weight"].T + weights["head/0/bias"]
    torch.testing.assert_close(predictor(meshes), expected)


def test_training_on_a_single_member_is_refused(make_meshes):
    predictor, meshes = cct.Predictor(3, 1, 1), cct.as_mesh(make_meshes(1))
    with pytest.raises(ValueError, match="at least two members"):
        predictor(meshes)
    assert predictor.eval()(meshes).shape == (1, 1)


def test_mismatched_meshes_are_named(make_meshes):
    for form in (cct.NeuralForm(3, 1), cct.NeuralForm(3, 1, network=nn.Linear(3, 3))):
        with pytest.raises(TypeError, match="as_mesh"):
            cc.integrate(form, make_meshes(), exact_to=1)
    with pytest.raises(TypeError, match="float32"):
        cct.IntegrationLayer(cct.NeuralForm(3, 1))(cct.as_mesh(make_meshes(), torch.float64))
    with pytest.raises(ValueError, match="rank="):
        cct.NeuralForm(200, 4)


def test_sharing_is_ignored_once_the_points_need_a_gradient():
    path = cc.Mesh([[0, 1], [2, 3]], [[0.0], [1], [0], [1]]).share_equal_simplices()
    mesh = cct.as_mesh(path)
    mesh.points.requires_grad_()
    cc.integrate(cc.Form(torch.ones_like, 1, 1), mesh, exact_to=1).values.sum().backward()
    assert mesh.points.grad.ravel().tolist() == [-1, 1, -1, 1]


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("rank", [None, 2])
def test_first_and_second_derivatives_at_degenerate_simplices(degree, rank):
    # Two vertices coincide, and all lie on one axis-aligned plane.
    flat = [[0, 0, 0], [1, 0, 0], [1, 0, 0], [0, 2, 0]]
    mesh = cct.as_mesh(cc.Mesh([[0, 1, 2, 3]], flat), torch.float64)
    layer = cct.IntegrationLayer(cct.NeuralForm(3, degree, 2, (3,), "tanh", rank=rank), None, 2)
    names, values = zip(*layer.double().named_parameters(), strict=True)

    def function(points, *values):
        weights = dict(zip(names, values, strict=True))
        return torch.func.functional_call(layer, weights, (mesh.with_points(points),))

    inputs = (mesh.points.requires_grad_(), *values)
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize("kind", ["squared_l2", "max", "gram"])
def test_vmap_of_grad_equals_a_loop(make_meshes, kind):
    meshes = cct.as_mesh(make_meshes())
    layer = cct.IntegrationLayer(cct.NeuralForm(3, 2, 2), kind)
    gradient = torch.func.grad(lambda points: layer(cc.Mesh(meshes.complex, points)).sum())
    stack = torch.randn(3, *meshes.points.shape)
    torch.testing.assert_close(torch.vmap(gradient)(stack), torch.stack(list(map(gradient, stack))))


def test_constants_made_for_inference_still_serve_training(make_meshes):
    layer = cct.IntegrationLayer(cct.NeuralForm(3, 2, 2), exact_to=11)
    meshes = cct.as_mesh(make_meshes())
    with torch.inference_mode():
        expected = layer(meshes)
    found = layer(meshes.with_points(meshes.points.requires_grad_()))
    found.sum().backward()
    torch.testing.assert_close(found, expected.clone())


class Curls(nn.Module):
    def __init__(self):
        super().__init__()
        self.form = cct.NeuralForm(3, 1, 2, (4,), "tanh")

    def forward(self, meshes):
        curls = cc.integrate(cc.d(self.form), meshes, exact_to=2).values
        return curls * self.form(meshes.points).mean()


@pytest.mark.parametrize(
    ("make", "compiler"),
    [
        (lambda: cct.IntegrationLayer(cct.NeuralForm(3, 2, 4)), "inductor"),
        (
            lambda: cct.IntegrationLayer(cct.NeuralForm(3, 1, 4, (8,), rank=2), "max", None),
            "aot_eager",
        ),
        (lambda: cct.Predictor(3, 1, 2, readout="gram", channels=3), "aot_eager"),
        (Curls, "eager"),
    ],
)
def test_one_graph_serves_changing_batch_sizes(make_meshes, make, compiler):
    torch.compiler.reset()
    layer = make()
    compiled = torch.compile(layer, fullgraph=True, backend=compiler)
    for members in (5, 10, 17, 24):
        meshes = cct.as_mesh(make_meshes(members, seed=members))
        # The first change of size makes the sizes symbolic; after it nothing may compile.
        with torch.compiler.set_stance("fail_on_recompile" if members > 10 else "default"):
            found = compiled(meshes)
        expected = layer(meshes)
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)
        gradients = (
            torch.autograd.grad((y**2).sum(), layer.parameters()) for y in (found, expected)
        )
        torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)


def test_one_compiled_function_serves_forms_of_several_degrees(make_meshes):
    torch.compiler.reset()
    meshes = cct.as_mesh(make_meshes())

    def integrals(form):
        return cc.integrate(form, meshes, exact_to=3).values

    compiled = torch.compile(integrals, fullgraph=True, backend="eager")
    for degree in (1, 2):
        form = cct.NeuralForm(3, degree).as_form()
        torch.testing.assert_close(compiled(form), integrals(form))


def test_autocast_keeps_geometry_and_sums_in_float32():
    # In bfloat16 these short edges far from the origin would vanish, and their sum would stall.
    points = 100 + np.arange(2001.0)[:, None] / 128
    path = cct.as_mesh(cc.Mesh([[i, i + 1] for i in range(2000)], points))
    layer = cct.IntegrationLayer(cct.NeuralForm(1, 1, 4, activation="sigmoid"), "sum")
    with torch.autocast("cpu", torch.bfloat16):
        mixed = layer(path)
        assert layer.form(path.points).dtype == torch.bfloat16
    assert mixed.dtype == torch.float32
    # bfloat16 rounds components of size 1 by up to 2⁻⁸, along a path of length 16.
    torch.testing.assert_close(mixed, layer(path), rtol=0, atol=16 / 256)


def test_a_step_reads_no_value_on_the_host(make_meshes):
    # Tensors on the meta device have no values, so any synchronisation would raise.
    predictor = cct.Predictor(3, 2, 2, readout="max").to("meta")
    outputs = predictor(cct.as_mesh(make_meshes().share_equal_simplices(), device="meta"))
    outputs.sum().backward()
    assert (outputs.device.type, outputs.shape) == ("meta", (4, 2))


@needs_gpu
def test_cuda_agrees_with_the_cpu_and_never_waits(make_meshes):
    layer, meshes = cct.IntegrationLayer(cct.NeuralForm(3, 2, 4)), make_meshes()
    expected = layer(cct.as_mesh(meshes))
    torch.testing.assert_close(layer.cuda()(cct.as_mesh(meshes, device="cuda")).cpu(), expected)
    torch.cuda.set_sync_debug_mode("error")
    try:
        layer(cct.as_mesh(meshes, device="cuda")).sum().backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_a_data_loader_collates_meshes_and_labels(make_meshes):
    meshes = make_meshes(5)
    samples = [(mesh, {"label": number}) for number, mesh in enumerate(meshes)]
    loaded = list(torch.utils.data.DataLoader(samples, batch_size=3, collate_fn=cct.collate))
    assert [labels["label"].tolist() for _, labels in loaded] == [[0, 1, 2], [3, 4]]
    assert loaded[1][0].complex == meshes[3:].complex
    torch.testing.assert_close(loaded[1][0].points, cct.as_mesh(meshes[3:]).points)


@pytest.mark.parametrize(("n", "k"), [(64, 2), (32, 3), (400, 5)])
def test_low_rank_forms_train_where_components_would_not_fit(rng, n, k):
    meshes = cc.batch([cc.Mesh([range(k + 1)], rng.normal(size=(k + 1, n))) for _ in range(8)])
    meshes, wanted = cct.as_mesh(meshes), torch.linspace(-1, 1, 8)[:, None]
    layer = cct.IntegrationLayer(cct.NeuralForm(n, k, hidden=(16,), rank=4), "sum", exact_to=1)
    optimiser = torch.optim.Adam(layer.parameters(), 3e-3)
    for _ in range(100):
        optimiser.zero_grad()
        (error := nn.functional.mse_loss(layer(meshes), wanted)).backward()
        optimiser.step()
    assert error < 1e-2
