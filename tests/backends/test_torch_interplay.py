"""The layers among Torch's hooks, reparametrisations, fake tensors and devices."""

import copy

import pytest
import torch
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.utils import parametrizations, prune

import cochains as cc
from cochains._base.arrays.torch_ops import _table_on_device, as_tensor
from cochains.backends import torch as cct

pytestmark = pytest.mark.filterwarnings("ignore:.*weight_norm")

REPARAMETRISATIONS = {
    "spectral_norm": nn.utils.spectral_norm,
    "weight_norm": nn.utils.weight_norm,
    "prune": lambda module, name: prune.l1_unstructured(module, name, 0.5),
    "parametrised": parametrizations.spectral_norm,
}


class Messages(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = cct.MessagePassing(3, 4, 1, face_channels=3, coface_channels=5)

    def forward(self, mesh):
        counts, points = mesh.complex.counts, mesh.points
        edges = cc.d(cc.Cochain(mesh, 0, points)).values ** 2
        return self.layer(edges, mesh, faces=points, cofaces=torch.ones(counts[2], 5))


class Curl(nn.Module):
    def __init__(self):
        super().__init__()
        self.form = cct.NeuralForm(3, 1, 2, (4,), "tanh")

    def forward(self, mesh):
        return self.form(mesh.points).sum() * cc.integrate(cc.d(self.form), mesh, exact_to=2).values


MODELS = {
    "quadrature": lambda: cct.IntegrationLayer(cct.NeuralForm(3, 1, 2, (5, 4), "tanh")),
    "exact": lambda: cct.IntegrationLayer(cct.NeuralForm(3, 2, 2, (8,), rank=2), exact_to=None),
    "deep exact": lambda: cct.IntegrationLayer(cct.NeuralForm(3, 1, 2, (5, 4)), exact_to=None),
    "derivative": Curl,
    "messages": Messages,
    "ect": lambda: cct.EctLayer(3, 8, 4, 2.0),
    "predictor": lambda: cct.Predictor(3, 1, 2, 3, (6,), "tanh", head=(5,)).eval(),
}


@pytest.fixture
def meshes(make_meshes):
    torch.manual_seed(0)
    return cct.as_mesh(make_meshes())


def matrices(model):
    return [
        (module, name)
        for module in model.modules()
        for name, parameter in module.named_parameters(recurse=False)
        if parameter.ndim > 1
    ]


@pytest.mark.parametrize("change", REPARAMETRISATIONS)
@pytest.mark.parametrize("name", MODELS)
def test_reparametrised_weights_are_used_and_trained(meshes, name, change):
    model = MODELS[name]().train()
    twin, changed = copy.deepcopy(model), matrices(model)
    for module, weight in changed:
        REPARAMETRISATIONS[change](module, weight)
    optimiser = torch.optim.SGD(model.parameters(), 0.05)
    for _ in range(2):
        optimiser.zero_grad()
        model(meshes).sin().sum().backward()
        assert all(parameter.grad.any() for parameter in model.parameters())
        optimiser.step()
    found = model.eval()(meshes)
    twin.load_state_dict(model.state_dict(), strict=False)
    for (module, weight), (plain, _) in zip(changed, matrices(twin), strict=True):
        getattr(plain, weight).data = getattr(module, weight).detach()
    torch.testing.assert_close(found, twin.eval()(meshes))


@pytest.mark.parametrize("name", ["quadrature", "exact", "derivative", "messages"])
def test_hooks_that_only_watch_are_called_and_change_nothing(meshes, name):
    model, called = MODELS[name](), set()
    expected = model(meshes)
    linears = {module for module in model.modules() if isinstance(module, nn.Linear)}
    with nn.modules.module.register_module_forward_hook(lambda module, *_: called.add(module)):
        torch.testing.assert_close(model(meshes), expected)
    assert linears <= called
    for module in {module for module, _ in matrices(model)}:
        called.clear()
        with module.register_forward_pre_hook(lambda module, _: called.add(module)):
            torch.testing.assert_close(model(meshes), expected)
        assert called == {module}


@pytest.mark.filterwarnings("ignore:Full backward hook")
def test_hooks_that_change_outputs_or_gradients_and_other_layers_take_effect(meshes):
    class Squashed(nn.Linear):
        def forward(self, inputs):
            return super().forward(inputs).tanh()

    form = cct.NeuralForm(3, 1, 2, (4,))
    first, last = form.layers
    by_hand = nn.Sequential(first, nn.ReLU(), last, nn.Tanh())
    expected = cct.IntegrationLayer(cct.NeuralForm(3, 1, 2, network=by_hand))(meshes)
    for module in (form, last):
        with module.register_forward_hook(lambda module, inputs, outputs: outputs.tanh()):
            torch.testing.assert_close(cct.IntegrationLayer(form)(meshes), expected)
            with pytest.raises(cc.NoExactIntegralError, match="hook"):
                cc.integrate(form, meshes)
    with last.register_full_backward_hook(lambda module, inward, outward: (0 * inward[0],)):
        cct.IntegrationLayer(form)(meshes).sum().backward()
    assert (first.weight.grad.any(), last.weight.grad.any()) == (False, True)
    last.__class__ = Squashed
    torch.testing.assert_close(cct.IntegrationLayer(form)(meshes), expected)


@pytest.mark.parametrize("name", ["quadrature", "exact", "messages", "ect", "predictor"])
def test_fake_tensors_neither_poison_nor_read_the_cache(meshes, name):
    model = MODELS[name]()
    expected = model(meshes)
    _table_on_device.cache_clear()
    for fakes_points in (True, False):
        with FakeTensorMode(allow_non_fake_inputs=True) as mode:
            points = mode.from_tensor(meshes.points) if fakes_points else meshes.points
            assert model(cc.Mesh(meshes.complex, points)).shape == expected.shape
    found = model(meshes)
    assert type(found) is torch.Tensor
    torch.testing.assert_close(found, expected)
    # A predictor seeds NumPy from Torch when it is built, which takes a real number.
    with FakeTensorMode(allow_non_fake_inputs=name == "predictor"):
        built = model if name == "predictor" else MODELS[name]()
        assert built(cct.as_mesh(cc.batch([cc.Mesh([[0, 1, 2]], torch.eye(3))] * 2))).ndim


def test_a_recorded_graph_keeps_no_value_of_its_example(meshes):
    def transform(points):
        return layer(meshes.with_points(points))

    layer = cct.EctLayer(3, 8, 4, 2.0).requires_grad_(False)
    graph = make_fx(transform)(meshes.points)
    torch.testing.assert_close(graph(-meshes.points), transform(-meshes.points))


@pytest.mark.parametrize(("device", "waits"), [("cuda", False), ("mps", True), ("cpu", True)])
def test_only_copies_to_cuda_are_left_unfinished(device, waits):
    class Options(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            return options if function is torch.Tensor.to else function(*arguments, **options or {})

    with Options():
        assert as_tensor([1.0], device=device)["non_blocking"] is not waits


class OfPoints(nn.Module):
    def __init__(self, model, meshes):
        super().__init__()
        self.model, self.meshes = model, meshes

    def forward(self, points):
        return self.model(self.meshes.with_points(points))


@pytest.mark.parametrize("name", ["deep exact", "ect"])
def test_an_exported_layer_is_right_on_new_points_and_refuses_whole_meshes(meshes, name):
    model, points = OfPoints(MODELS[name](), meshes), 2 * torch.randn_like(meshes.points)
    exported = torch.export.export(model, (meshes.points,)).module()
    torch.testing.assert_close(exported(points), model(points))
    with pytest.raises(ValueError, match="Unsupported input type"):
        torch.export.export(model.model, (meshes,))


def test_exact_integrals_of_a_deep_network_compile_with_their_gradients(meshes):
    layer, points = MODELS["deep exact"](), meshes.points.requires_grad_()
    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
    found, expected = (
        (y := own(meshes), torch.autograd.grad(y.sum(), [points, *layer.parameters()]))
        for own in (compiled, layer)
    )
    torch.testing.assert_close(found, expected)
