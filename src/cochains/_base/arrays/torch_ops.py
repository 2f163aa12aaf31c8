"""Primitives for Torch tensors."""

import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import array_api_compat.torch as xp
import numpy as np
import torch
from torch._subclasses import FakeTensor
from torch.autograd import forward_ad
from torch.nn import functional

from .base import (
    HOST_JOBS,
    LEAKS,
    SECOND_DERIVATIVE,
    TRACED,
    Adjoint,
    Array,
    HostArray,
    Ops,
    Pulling,
    host_table,
    sparse_columns,
)
from .near import near_tuples

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "softplus": functools.partial(functional.softplus, threshold=40),
    "leaky_relu": functools.partial(functional.leaky_relu, negative_slope=LEAKS["leaky_relu"]),
}
_MOST_PRODUCTS = 2**24
# With fewer terms than this, setting up a sparse product takes longer than it saves.
_FEWEST_SPARSE_TERMS = 2**17
_HALF_PRECISION = (torch.bfloat16, torch.float16)
_FAKE, _PROXY = torch._C._TorchDispatchModeKey.FAKE, torch._C._TorchDispatchModeKey.PROXY
_saved_tensor_hooks = torch._C._autograd._top_saved_tensors_default_hooks


def _integer_product(left: Array, right: Array) -> Array:
    """`left @ right` as sums of products, since CUDA multiplies no integer matrices."""
    if right.ndim == 1:
        return (left * right).sum(-1, dtype=left.dtype)
    if left.ndim == 1:
        return _integer_product(right.mT, left)
    size = max(1, _MOST_PRODUCTS // max(1, left[..., :1].numel() * right.shape[-1]))
    pieces = zip(left.split(size, -1), right.split(size, -2), strict=True)
    return sum((a[..., None] * b[..., None, :, :]).sum(-2, dtype=left.dtype) for a, b in pieces)


def _is_recording() -> bool:
    """Whether operations are being faked or recorded, so that no value may be read or kept."""
    mode = torch._C._get_dispatch_mode
    return bool(mode(_FAKE) or mode(_PROXY) or torch._C._is_tracing())


def _table_as_lists(build: Callable[..., HostArray], *arguments: Hashable) -> Any:
    table = host_table(build, *arguments)
    return tuple(table.ravel().tolist()), table.shape


# What `torch.compiler.assume_constant_result` sets; calling it would import the whole compiler.
_table_as_lists._dynamo_marked_constant = True  # type: ignore[attr-defined]


@functools.lru_cache(maxsize=512)
def _table_on_device(
    build: Callable[..., HostArray], arguments: tuple[Hashable, ...], dtype: Any, device: Any
) -> Array:
    # The cached tensor outlives whichever mode or transform first asked for it.
    with torch.inference_mode(False):
        table = torch.tensor(host_table(build, *arguments), dtype=dtype, device=device)
    return torch.func.debug_unwrap(table)


def _table(
    build: Callable[..., HostArray], arguments: tuple[Hashable, ...], dtype: Any, device: Any
) -> Array:
    if torch.compiler.is_compiling():
        # `index` pins a degree or a dimension that the compiler has made symbolic.
        pinned = [operator.index(a) if isinstance(a, int) else a for a in arguments]
        entries, shape = _table_as_lists(build, *pinned)
        return torch.tensor(entries, dtype=dtype, device=device).reshape(shape)
    make = _table_on_device.__wrapped__ if _is_recording() else _table_on_device
    return make(build, arguments, dtype, device)


def as_tensor(values: Any, dtype: Any = None, device: Any = None) -> Array:
    """A tensor that shares the host's memory where it can, and keeps any gradient."""
    if isinstance(values, np.ndarray) and not torch.compiler.is_compiling():
        values = np.require(values, requirements=["C", "W"])
    # Only CUDA has read pageable memory by the time that an unfinished copy returns.
    to_cuda = device is not None and torch.device(device).type == "cuda"
    if not isinstance(values, torch.Tensor):
        values = torch.as_tensor(values, dtype=dtype)
    return values.to(dtype=dtype, device=device, non_blocking=to_cuda)


def _examples(info: Any, axes: Any, arguments: Any) -> list[list[Any]]:
    """The arguments of each call that `vmap` stands for."""
    pairs = list(zip(arguments, axes, strict=True))
    return [
        [a if axis is None else a.select(axis, i) for a, axis in pairs]
        for i in range(info.batch_size)
    ]


class _OnHost(torch.autograd.Function):
    """A NumPy function. As a `Function`, it gets plain tensors even inside `torch.func`."""

    @staticmethod
    def forward(function: Callable[..., HostArray], *arrays: Array) -> Array:
        host = (TORCH_OPS.to_numpy(a) if isinstance(a, torch.Tensor) else a for a in arrays)
        return TORCH_OPS.cast(np.array(function(*host)), arrays[0])

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(context: Any, *_: Any) -> Any:
        raise NotImplementedError(SECOND_DERIVATIVE)

    jvp = backward  # type: ignore[assignment]

    @staticmethod
    def vmap(info: Any, axes: Any, *arguments: Any) -> tuple[Array, int]:
        return torch.stack([_on_host(*own) for own in _examples(info, axes, arguments)]), 0


class _Correction(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(solve: Callable[..., HostArray], residual: Array, *state: Array) -> Array:
        return torch.zeros_like(residual)

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        context.solve = inputs[0]
        context.save_for_backward(*inputs[1:])
        context.save_for_forward(*inputs[1:])

    @staticmethod
    def jvp(context: Any, _: Any, tangent: Array, *others: Any) -> Array:
        # The residual goes along unused, so that a second derivative meets the refusal.
        solve = context.solve
        return _on_host(lambda x, _, *rest: solve(x, *rest), tangent, *context.saved_tensors)

    @staticmethod
    def backward(context: Any, gradient: Array) -> Any:
        constants = [None] * (len(context.saved_tensors) - 1)
        return None, _Correction.jvp(context, None, gradient), *constants


class _WithAdjoint(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(function: Callable[..., HostArray], adjoint: Adjoint, *arrays: Array) -> Array:
        return _on_host(function, *arrays)

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        context.adjoint = inputs[1]
        context.save_for_backward(*inputs[2:])

    @staticmethod
    def backward(context: Any, gradient: Array) -> Any:
        arguments = context.adjoint, gradient, *context.saved_tensors
        return None, None, *TORCH_OPS._adjoints(lambda f, _, *a: _on_host(f, *a), *arguments)


class _SparseProduct(torch.autograd.Function):
    """`gather_sum`, or with a `count` its transpose, with no copy of the gathered rows."""

    @staticmethod
    def forward(context: Any, values: Array, index: Array, weights: Array, count: Any) -> Array:
        context.save_for_backward(index, weights)
        context.rows = values.shape[0] if count is None else None
        if count is None:
            return functional.embedding_bag(
                index, values.detach(), per_sample_weights=weights, mode="sum"
            )
        host = values.numpy(force=True)
        return torch.from_numpy(sparse_columns(index.numpy(), weights.numpy(), host, count) @ host)

    @staticmethod
    def backward(context: Any, gradient: Array) -> Any:
        if context.rows is None:
            return TORCH_OPS.gather_sum(gradient, *context.saved_tensors), None, None, None
        index, weights = context.saved_tensors
        return TORCH_OPS.scatter_sum(gradient, index, weights, context.rows), None, None, None


_sparse_product: Callable[..., Array] = _SparseProduct.apply
_on_host: Callable[..., Array] = _OnHost.apply
_correction: Callable[..., Array] = _Correction.apply


# As an operator, the search stays in compiled and exported graphs, and runs again for new points.
_NEAR = "cochains::near_tuples"
torch.library.define(_NEAR, "(Tensor points, Tensor owners, float reach, int arms) -> Tensor")


@torch.library.impl(_NEAR, "CompositeExplicitAutograd")
def _near(points: Array, owners: Array, reach: float, arms: int) -> Array:
    rows = near_tuples(points.double().numpy(force=True), owners.numpy(force=True), reach, arms)
    return torch.tensor(rows, dtype=torch.int64, device=points.device)


@torch.library.register_fake(_NEAR)  # type: ignore[untyped-decorator]
def _near_of_unknown_points(points: Array, owners: Array, reach: float, arms: int) -> Array:
    return owners.new_empty((torch.library.get_ctx().new_dynamic_size(), arms + 1))


@torch.library.register_vmap(_NEAR)  # type: ignore[untyped-decorator]
def _near_in_each(info: Any, axes: Any, *arguments: Any) -> tuple[Array, int]:
    each = [torch.ops.cochains.near_tuples(*own) for own in _examples(info, axes, arguments)]
    return torch.nn.utils.rnn.pad_sequence(each, batch_first=True, padding_value=-1), 0


# Likewise for `_WithAdjoint`, whose NumPy the compiler could not follow.
@torch.library.custom_op("cochains::host_job", mutates_args=())
def _job(job: str, shape: Sequence[int], arrays: Sequence[torch.Tensor]) -> torch.Tensor:
    return _OnHost.forward(HOST_JOBS[job][0], *arrays)  # type: ignore[no-any-return]


@torch.library.custom_op("cochains::host_adjoint", mutates_args=())
def _adjoint(job: str, arrays: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    found = HOST_JOBS[job][1](*map(TORCH_OPS.to_numpy, arrays))
    return list(map(TORCH_OPS.cast, found, arrays[1:]))


def _keep_inputs(ctx: Any, inputs: Any, output: Any) -> None:
    ctx.job = inputs[0]
    ctx.save_for_backward(*inputs[2])


_job.register_fake(lambda job, shape, arrays: arrays[0].new_empty(shape))
_adjoint.register_fake(lambda job, arrays: [own.new_empty(own.shape) for own in arrays[1:]])
_job.register_autograd(
    lambda ctx, gradient: (None, None, _adjoint(ctx.job, [gradient, *ctx.saved_tensors])),
    setup_context=_keep_inputs,
)


class TorchOps(Ops):
    differentiates = True

    def to_numpy(self, array: Array) -> HostArray:
        inner = array if torch.compiler.is_compiling() else torch.func.debug_unwrap(array)
        if inner is not array and (self.is_floating(array) or inner.ndim != array.ndim):
            raise TypeError(TRACED)
        # Inside `torch.func`, even detaching a constant would give a tensor with no storage.
        with torch._C._DisableFuncTorch():
            widened = inner.float() if inner.dtype == torch.bfloat16 else inner
            return np.asarray(widened.numpy(force=True))

    def is_concrete(self, array: Array) -> bool:
        if torch.compiler.is_compiling() or array.is_meta or isinstance(array, FakeTensor):
            return False
        return torch.func.debug_unwrap(array) is array and not _is_recording()

    def is_on_cpu(self, array: Array) -> bool:
        return bool(array.device.type == "cpu")

    def tracks_gradient(self, array: Array) -> bool:
        if array.requires_grad and torch.is_grad_enabled():
            return True
        # A tensor that `vmap` has wrapped does not tell what the transforms around it want.
        if not torch.compiler.is_compiling() and torch.func.debug_unwrap(array) is not array:
            return True
        return forward_ad.unpack_dual(array).tangent is not None

    def provided(self, holds: Array, array: Array, error: type[Exception], message: str) -> Array:
        holds = holds if torch.compiler.is_compiling() else torch.func.debug_unwrap(holds)
        if self.is_concrete(holds):
            return super().provided(self.to_numpy(holds).all(), array, error, message)
        torch._assert_async(holds.all(), message)
        return array

    def stop_gradient(self, array: Array) -> Array:
        return array.detach()

    def is_floating(self, array: Array) -> bool:
        return bool(array.is_floating_point() or array.is_complex())

    def at_least_single(self, array: Array) -> Array:
        return array.float() if array.dtype in _HALF_PRECISION else array

    def cast(self, values: Array, like: Array) -> Array:
        return as_tensor(values, like.dtype, like.device)

    def move(self, values: Array, like: Array) -> Array:
        if isinstance(values, torch.Tensor) and values.device == like.device:
            return values
        return as_tensor(values, None, like.device)

    def table(self, build: Callable[..., HostArray], *arguments: Hashable, like: Array) -> Array:
        return _table(build, arguments, like.dtype, like.device)

    def index_table(
        self, build: Callable[..., HostArray], *arguments: Hashable, like: Array
    ) -> Array:
        return _table(build, arguments, torch.int64, like.device)

    def take(self, values: Array, index: Array, axis: int = 0) -> Array:
        index = self.move(index, values)
        if index.ndim == 1:
            return values.index_select(axis, index)
        axis %= values.ndim
        flat = values.index_select(axis, index.reshape(-1))
        return flat.reshape(*values.shape[:axis], *index.shape, *values.shape[axis + 1 :])

    def unstack(self, array: Array, axis: int = 0) -> tuple[Array, ...]:
        return tuple(array.unbind(axis))

    def segment_sum(self, values: Array, segments: Array, count: int) -> Array:
        if values.dtype in _HALF_PRECISION:
            return self.segment_sum(values.float(), segments, count).to(values.dtype)
        total = values.new_zeros((count, *values.shape[1:]))
        return total.index_add(0, self.move(segments, values), values)

    def segment_max(self, values: Array, segments: Array, count: int) -> Array:
        if values.dtype in _HALF_PRECISION:
            return self.segment_max(values.float(), segments, count).to(values.dtype)
        segments, fixed = self.move(segments, values), values.detach()
        index = segments.reshape(segments.shape[0], *[1] * (values.ndim - 1)).expand(values.shape)
        largest = fixed.new_zeros((count, *values.shape[1:]))
        largest = largest.scatter_reduce(0, index, fixed, "amax", include_self=False)
        is_concrete = self.is_concrete(values)
        if not values.is_floating_point() or (is_concrete and not self.tracks_gradient(values)):
            return largest
        # Torch's own backward pass is slow, and counts the initial zero among tied maxima. So
        # add the winners' mean of a zero that has the gradient of the values.
        bar = self.take(largest, segments)
        wins = bar.eq_(fixed) if is_concrete else (bar == fixed).to(values.dtype)
        ties = self.segment_sum(wins, segments, count).clamp(min=1)
        zeros = values - fixed
        if not (is_concrete and self.is_on_cpu(values) and fixed.sum().isfinite()):
            zeros = zeros.nan_to_num()
        return largest + self.segment_sum(zeros * wins, segments, count) / ties

    def gather_sum(self, values: Array, index: Array, weights: Array) -> Array:
        index, weights = self.move(index, values), self.cast(weights, values)
        if self._suits_sparse_product(values, weights):
            return _sparse_product(values.contiguous(), index, weights, None)
        return super().gather_sum(values, index, weights)

    def scatter_sum(self, values: Array, index: Array, weights: Array, count: int) -> Array:
        index, weights = self.move(index, values), self.cast(weights, values)
        if self._suits_sparse_product(values, weights):
            return _sparse_product(values, index, weights, count)
        return super().scatter_sum(values, index, weights, count)

    def _suits_sparse_product(self, values: Array, weights: Array) -> bool:
        """Whether these are many plain floats on the CPU, with at most a reverse-mode gradient."""
        return (
            self.is_concrete(values)
            and self.is_on_cpu(values)
            and values.dtype in (torch.float32, torch.float64)
            and values.ndim == 2
            and values.shape[1] > 1
            and weights.numel() * values.shape[1] >= _FEWEST_SPARSE_TERMS
            and not self.tracks_gradient(weights)
            and not torch._C._are_functorch_transforms_active()
            and not torch._C._functorch.is_legacy_batchedtensor(values)
            and forward_ad.unpack_dual(values).tangent is None
        )

    def matmul(self, left: Array, right: Array) -> Array:
        if not self.is_floating(left):
            return _integer_product(left, right)
        kind = left.device.type
        if kind != "meta" and torch.is_autocast_enabled(kind):
            with torch.autocast(kind, enabled=False):
                return left @ right.to(left.dtype)
        return left @ right

    def linear(self, inputs: Array, weight: Array, bias: Array | None = None) -> Array:
        return functional.linear(inputs, weight, bias)

    def activate(self, name: str, values: Array) -> Array:
        return _ACTIVATIONS[name](values)

    def activate_fresh(self, name: str, values: Array) -> Array:
        # Overwriting a view would cost autograd a copy.
        if name == "relu" and self.is_concrete(values) and values._base is None:
            return values.relu_()
        return self.activate(name, values)

    def on_host(
        self, function: Callable[..., HostArray], shape: tuple[int, ...], *arrays: Array
    ) -> Array:
        return _on_host(function, *(as_tensor(array).detach() for array in arrays))

    def near_tuples(
        self, points: Array, owners: Array, reach: float, arms: int, room: Callable[[], int]
    ) -> Array:
        return torch.ops.cochains.near_tuples(points.detach(), owners, reach, arms)

    def with_adjoint(self, job: str, shape: tuple[int, ...], *arrays: Array) -> Array:
        if torch.compiler.is_compiling() or _is_recording():
            return torch.ops.cochains.host_job(job, shape, arrays)
        return _WithAdjoint.apply(*HOST_JOBS[job], *arrays)  # type: ignore[no-untyped-call]

    def correction(self, solve: Callable[..., HostArray], residual: Array, *state: Array) -> Array:
        return _correction(solve, residual, *(as_tensor(array).detach() for array in state))

    def vjp(self, function: Callable[[Array], Array], points: Array) -> Pulling | None:
        # `torch.func` refuses the hooks with which a checkpoint drops saved tensors.
        if not torch.compiler.is_compiling() and _saved_tensor_hooks(True) is not None:
            return None
        return torch.func.vjp(function, points)  # type: ignore[return-value]

    def jvp(self, function: Callable[[Array], Array], points: Array, tangent: Array) -> Array:
        if torch.compiler.is_compiling():
            # Forward mode would compile anew for every size. The transpose of reverse mode is the
            # same linear map, and keeps sizes symbolic.
            values, pull = torch.func.vjp(function, points)[:2]
            return torch.func.vjp(pull, torch.zeros_like(values))[1]((tangent,))[0]
        return torch.func.jvp(function, (points.contiguous(),), (tangent.contiguous(),))[1]


TORCH_OPS = TorchOps(xp, "Torch")
