"""Quadrature on large meshes, whose backward pass computes the hidden units again."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from cochains._base.arrays import HostArray, ops, to_numpy
from cochains._forms.cells import Cells, corners_of, oriented_volumes
from cochains._forms.neural import NetworkForm
from cochains._forms.perceptron import Perceptron
from cochains._kernels.quadrature import (
    LEAST_SIMPLICES,
    MOST_TERMS,
    CompiledQuadrature,
    can_compile,
)

# This many hidden units may be kept, which is quicker than computing them twice.
_MOST_KEPT = 2**23
_BLOCK_UNITS = 2**19


class PerceptronForm(NetworkForm):
    """A plain perceptron's forms. Transforms, autocast and other devices take the core's path."""

    network: Perceptron

    def _unchunked(self, cells: Cells, nodes: Tensor, weights: Tensor) -> Tensor | None:
        (points, rows), layers = cells._indexed(), self.network.layers
        parameters = [array for layer in layers for array in layer]
        if not _are_plain([points]) or rows.shape[0] < LEAST_SIMPLICES or len(layers) == 1:
            return None
        frames = [] if self.frame is None else [self.frame]
        if not _are_plain([nodes, weights, *parameters, *frames], points.dtype):
            return None
        if nodes.requires_grad or weights.requires_grad or self.terms > MOST_TERMS:
            return None
        self._check_points(points)
        units = nodes.shape[0] * sum(bias.shape[0] for _, bias in layers[:-1])
        is_usual = self.network.activation == "relu" and points.dtype == torch.float
        # The core applies a wide first layer once for each vertex, and not for each node.
        is_compiled = is_usual and self.ambient_dim < self._WIDE_INPUT and can_compile()
        keeps = rows.shape[0] * units <= _MOST_KEPT and torch.is_grad_enabled()
        if not is_compiled and (keeps or not torch.is_grad_enabled()):
            return None
        if points.requires_grad or frames:
            corners = corners_of(points, rows)
            volumes = self._volumes(points, rows, corners)
        else:
            # On the arrays of a mini-batch, NumPy's calls cost a fraction of Torch's.
            on_host = corners_of(points.numpy(force=True), to_numpy(rows))
            corners, volumes = map(torch.from_numpy, (on_host, oriented_volumes(on_host)))
        plan = (_Compiled if is_compiled else _Plan)(self, nodes, weights, keeps)
        return _Recomputed.apply(plan, corners, volumes, *parameters)  # type: ignore[no-any-return,no-untyped-call]


def _are_plain(arrays: Sequence[Any], dtype: torch.dtype | None = None) -> bool:
    """Whether they are ordinary tensors in host memory, with nothing but autograd watching."""
    if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active():
        return False
    if forward_ad._current_level >= 0 or torch.is_autocast_enabled("cpu"):
        return False
    return all(
        type(array) in (Tensor, torch.nn.Parameter)
        and array.is_cpu
        and dtype in (None, array.dtype)
        for array in arrays
    ) and ops(arrays[0]).is_concrete(arrays[0])


class _Plan:
    """The core's quadrature, block by block, as a function of corners, volumes and parameters."""

    def __init__(self, form: PerceptronForm, nodes: Tensor, weights: Tensor, keeps: bool) -> None:
        self.keeps = keeps
        self.sizes = form.degree, form.ambient_dim, form.channels, form.frame
        self.activation, self.rule = form.network.activation, (nodes, weights)
        self.widths = (form.ambient_dim, *(bias.shape[0] for _, bias in form.network.layers))

    def whole(self, corners: Tensor, volumes: Tensor, *parameters: Tensor) -> Tensor:
        layers = list(zip(parameters[::2], parameters[1::2], strict=True))
        form = NetworkForm(Perceptron(layers, self.activation), *self.sizes)
        return form._on_corners(corners, volumes, *self.rule)  # type: ignore[no-any-return]

    def _blocks(self, count: int) -> list[slice]:
        size = max(1, _BLOCK_UNITS // (len(self.rule[0]) * sum(self.widths[1:-1])))
        return [slice(start, start + size) for start in range(0, count, size)]

    def forward(self, corners: Tensor, volumes: Tensor, *parameters: Tensor) -> Tensor:
        values = volumes.new_empty(len(volumes), self.sizes[2])
        for part in self._blocks(len(volumes)):
            values[part] = self.whole(corners[:, part], volumes[part], *parameters)
        return values

    def backward(self, given: Tensor, inputs: Sequence[Tensor], needs: Sequence[bool]) -> Any:
        totals = [torch.zeros_like(own) for own in inputs]
        for part in self._blocks(len(given)):
            own, sums = ([a[0][:, part], a[1][part], *a[2:]] for a in (inputs, totals))
            own = [a.detach().requires_grad_(need) for a, need in zip(own, needs, strict=True)]
            for total, term in zip(sums, self.by_autograd(given[part], own, needs), strict=True):
                if term is not None:
                    total += term
        return totals

    def by_autograd(self, given: Tensor, inputs: Sequence[Tensor], needs: Sequence[bool]) -> Any:
        with torch.enable_grad():
            # The volumes come from the corners, and views keep their derivatives apart.
            inputs = [own.view_as(own) for own in inputs]
            values = self.whole(*inputs)
        wanted = [own for own, need in zip(inputs, needs, strict=True) if need]
        found = iter(
            torch.autograd.grad(values, wanted, given, create_graph=torch.is_grad_enabled())
        )
        return [next(found) if need else None for need in needs]


class _Compiled(_Plan):
    def forward(self, corners: Tensor, volumes: Tensor, *parameters: Tensor) -> Tensor:
        nodes, weights = _on_host(*self.rule)
        sizes = self.sizes[2], nodes, weights, torch.get_num_threads()
        self.kernel = CompiledQuadrature(_on_host(*parameters), *sizes)
        host_corners, host_volumes = _on_host(corners, volumes)
        return torch.from_numpy(self.kernel.integrals(host_corners, host_volumes, self.keeps))

    def backward(self, given: Tensor, inputs: Sequence[Tensor], needs: Sequence[bool]) -> Any:
        corners, volumes, gradient = _on_host(*inputs[:2], given)
        found = self.kernel.gradients(corners, volumes, gradient, in_geometry=any(needs[:2]))
        return [None if own is None else torch.from_numpy(own) for own in found]


def _on_host(*arrays: Tensor) -> list[HostArray]:
    return [array.numpy(force=True) for array in arrays]


class _Recomputed(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, plan: _Plan, *inputs: Tensor) -> Tensor:
        context.plan = plan
        context.save_for_backward(*inputs)
        return plan.forward(*inputs)

    @staticmethod
    def backward(context: Any, given: Tensor) -> Any:
        plan, needs = context.plan, context.needs_input_grad[1:]
        is_batched = torch._C._functorch.is_legacy_batchedtensor(given)
        is_plain = _are_plain([given]) and not (is_batched or torch.is_grad_enabled())
        found = (plan.backward if is_plain else plan.by_autograd)(
            given, context.saved_tensors, needs
        )
        return None, *(own if need else None for own, need in zip(found, needs, strict=True))
