"""Primitives for NumPy, and through it for any host library with the array API."""

import functools
import itertools
import math
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from .near import near_tuples

Array: TypeAlias = Any
HostArray: TypeAlias = NDArray[Any]
Pulling: TypeAlias = tuple[Array, Callable[[Array], tuple[Array]]]
Adjoint: TypeAlias = Callable[..., list[HostArray]]

ACTIVATIONS = ("relu", "tanh", "sigmoid", "silu", "gelu", "softplus", "leaky_relu")
# The slope below zero of each activation that is linear on both sides.
LEAKS = {"relu": 0.0, "leaky_relu": 0.01}
# With fewer numbers than this, setting up a sparse matrix takes longer than it saves.
_FEWEST_SPARSE_NUMBERS = 4096
# NumPy functions, each with `adjoint(gradient, *arrays)`. A compiled graph can hold only the name.
HOST_JOBS: dict[str, tuple[Callable[..., HostArray], Adjoint]] = {}
_FLOATING = ("real floating", "complex floating")


@functools.lru_cache(maxsize=512)
def host_table(build: Callable[..., HostArray], *arguments: Hashable) -> HostArray:
    """`build(*arguments)`, computed once."""
    return build(*arguments)


TRACED = (
    "Expected an array whose values can be read, got one that is being traced. Do this outside "
    "`jit`, `vmap` or the gradient, and bring in other points with `mesh.with_points`."
)
SECOND_DERIVATIVE = (
    "Solutions, eigenpairs and exact integrals of deep networks have first derivatives only. Take "
    "differences of those for a second."
)


def sparse_columns(index: Array, weights: Array, like: HostArray, count: int) -> Any:
    """The matrix of `Ops.scatter_sum`, with `count` rows and the dtype of `like`."""
    rows, width = index.shape
    entries = np.asarray(weights, like.dtype).ravel(), np.asarray(index).ravel()
    return scipy.sparse.csc_array((*entries, width * np.arange(rows + 1)), (count, rows))


def _suits_scipy(values: Array) -> bool:
    """Whether a sparse product is quicker, which it is for several columns of floats."""
    is_float = isinstance(values, np.ndarray) and values.dtype.char in "fd"
    return is_float and values.size > max(len(values), _FEWEST_SPARSE_NUMBERS)


def _sparse_product(matrix: Any, values: HostArray) -> Array:
    return (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


class NoDerivativeError(TypeError):
    """A function must be differentiated in a library that cannot do so."""


class Ops:
    """The primitives of one array library. Index arrays may be on the host or beside the data."""

    differentiates = False

    def __init__(self, xp: Any, name: str) -> None:
        self.xp = xp
        self.name = name

    def to_numpy(self, array: Array) -> HostArray:
        if self.xp is np:
            return np.asarray(array)
        if isinstance(array, np.ndarray):
            return array
        return np.from_dlpack(array.to_device(self.xp.asarray(0).device))

    def is_concrete(self, array: Array) -> bool:
        """Whether the values can be read now, as they cannot while being traced."""
        return True

    def is_on_cpu(self, array: Array) -> bool:
        return True

    def tracks_gradient(self, array: Array) -> bool:
        """Whether a derivative in `array` is known to be wanted."""
        return False

    def forbid_gradient(self, array: Array, message: str) -> Array:
        """`array`, raising `message` if differentiated where `tracks_gradient` cannot tell."""
        return array

    def provided(self, holds: Array, array: Array, error: type[Exception], message: str) -> Array:
        """`array`, raising unless the scalar `holds`; compiled code raises when it runs."""
        if not holds:
            raise error(message)
        return array

    def stop_gradient(self, array: Array) -> Array:
        return array

    def is_floating(self, array: Array) -> bool:
        return bool(array.dtype != object and self.xp.isdtype(array.dtype, _FLOATING))

    def floating(self, array: Array) -> Array:
        """`array` in the library's default float type, unless it is floating already."""
        if self.is_floating(array):
            return array
        try:
            return self.xp.astype(array, self.xp.asarray(0.0).dtype)
        except TypeError as error:
            raise TypeError(
                "Expected numbers that convert to floats, got symbols. Substitute values first."
            ) from error

    def at_least_single(self, array: Array) -> Array:
        """`array`, in float32 if it is in half precision, which stops counting at 256 or 2,048."""
        is_half = self.is_floating(array) and self.xp.finfo(array.dtype).bits < 32
        return self.xp.astype(array, self.xp.float32) if is_half else array

    def cast(self, values: Array, like: Array) -> Array:
        """Host values, or an array of this library, with the dtype and device of `like`."""
        return self.xp.asarray(values, dtype=like.dtype, device=like.device)

    def move(self, values: Array, like: Array) -> Array:
        """Host values, or an array of this library, on the device of `like`."""
        return self.xp.asarray(values, device=like.device)

    def table(self, build: Callable[..., HostArray], *arguments: Hashable, like: Array) -> Array:
        """The constant `build(*arguments)` in the dtype of `like`: cached, and safe to compile."""
        return self.cast(host_table(build, *arguments), like)

    def index_table(
        self, build: Callable[..., HostArray], *arguments: Hashable, like: Array
    ) -> Array:
        """As `table`, for a constant that stays integer."""
        return self.move(host_table(build, *arguments), like)

    def take(self, values: Array, index: Array, axis: int = 0) -> Array:
        """Gather along `axis`, which the axes of `index` replace."""
        axis %= values.ndim
        flat = self.xp.take(values, self.xp.reshape(self.move(index, values), (-1,)), axis=axis)
        return self.xp.reshape(
            flat, (*values.shape[:axis], *index.shape, *values.shape[axis + 1 :])
        )

    def unstack(self, array: Array, axis: int = 0) -> tuple[Array, ...]:
        """As the namespace's own, which `torch.vmap` cannot batch."""
        return tuple(self.xp.unstack(array, axis=axis))

    def segment_sum(self, values: Array, segments: Array, count: int) -> Array:
        """Row `s` of the result adds the rows of `values` whose segment is `s`."""
        host, owners = self.to_numpy(values), self.to_numpy(segments)
        shape = (count, *host.shape[1:])
        if host.ndim == 1 or host.dtype.kind == "O" or host.dtype == np.float16:
            total = np.zeros(shape, host.dtype)
            np.add.at(total, owners, host)
        else:
            entries = (np.ones(len(owners), host.dtype), owners, np.arange(len(owners) + 1))
            membership = scipy.sparse.csc_array(entries, shape=(count, len(owners)))
            total = (membership @ host.reshape(len(host), math.prod(shape[1:]))).reshape(shape)
        return self.move(total, values)

    def segment_max(self, values: Array, segments: Array, count: int) -> Array:
        """As `segment_sum`, with the maximum; zero for an empty segment."""
        host, owners = self.to_numpy(values), self.to_numpy(segments)
        order = np.argsort(owners, kind="stable")
        present, starts = np.unique(owners[order], return_index=True)
        largest = np.zeros((count, *host.shape[1:]), host.dtype)
        largest[present] = np.maximum.reduceat(host[order], starts)
        return self.move(largest, values)

    def gather_sum(self, values: Array, index: Array, weights: Array) -> Array:
        """Row i of the result is Σ_j weights[i, j] · values[index[i, j]].

        This is the product with a sparse matrix that has equally many entries in each row.
        """
        if _suits_scipy(values):
            return _sparse_product(sparse_columns(index, weights, values, len(values)).T, values)
        terms = self.take(values, index) * self._as_factors(weights, values)
        return self.xp.sum(terms, axis=1, dtype=terms.dtype)

    def scatter_sum(self, values: Array, index: Array, weights: Array, count: int) -> Array:
        """The transpose of `gather_sum`, which gives `count` rows."""
        if _suits_scipy(values):
            return _sparse_product(sparse_columns(index, weights, values, count), values)
        terms = values[:, None, ...] * self._as_factors(weights, values)
        flat = self.xp.reshape(terms, (math.prod(index.shape), *values.shape[1:]))
        return self.segment_sum(flat, self.xp.reshape(self.move(index, values), (-1,)), count)

    def _as_factors(self, weights: Array, values: Array) -> Array:
        shape = (*weights.shape, *[1] * (values.ndim - 1))
        return self.xp.reshape(self.cast(weights, values), shape)

    def matmul(self, left: Array, right: Array) -> Array:
        """A product at the full precision of `left`, whatever mixed precision is in force."""
        return left @ right

    def combine(self, weights: Array, values: Array) -> Array:
        """Contract the last axis of `weights` with the first of `values`, at full precision."""
        flat = self.xp.reshape(values, (values.shape[0], math.prod(values.shape[1:])))
        return self.xp.reshape(self.matmul(weights, flat), (*weights.shape[:-1], *values.shape[1:]))

    def row_dot(self, values: Array, vectors: Array) -> Array:
        """Contract the last axes of `values`, `(rows, ..., c)`, and `vectors`, `(rows, c)`."""
        count, width = vectors.shape
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            # NumPy sums over a short last axis many times slower than it multiplies matrices.
            stacked = values.reshape(count, math.prod(values.shape[1:-1]), width)
            return (stacked @ vectors[:, :, None]).reshape(values.shape[:-1])
        spread = self.xp.reshape(vectors, (count, *[1] * (values.ndim - 2), width))
        return self.xp.sum(values * spread, axis=-1)

    def linear(self, inputs: Array, weight: Array, bias: Array | None = None) -> Array:
        """`inputs @ weight.T + bias`, with `weight` of shape (outputs, inputs)."""
        flat = self.xp.reshape(inputs, (math.prod(inputs.shape[:-1]), inputs.shape[-1])) @ weight.T
        if bias is not None:
            flat += bias[None, :]
        return self.xp.reshape(flat, (*inputs.shape[:-1], weight.shape[0]))

    def activate(self, name: str, values: Array) -> Array:
        """One of `ACTIVATIONS`."""
        if name == "relu":
            return self.xp.maximum(values, self.cast(0, values))
        if name == "leaky_relu":
            return self.xp.maximum(values, LEAKS[name] * values)
        if name == "tanh":
            return self.xp.tanh(values)
        if name == "softplus":
            return self.xp.logaddexp(values, self.cast(0, values))
        from scipy.special import expit, ndtr

        gate = self.cast((ndtr if name == "gelu" else expit)(self.to_numpy(values)), values)
        return gate if name == "sigmoid" else values * gate

    def activate_fresh(self, name: str, values: Array) -> Array:
        """As `activate`, for values that nothing else needs and that may be overwritten."""
        if name == "relu" and isinstance(values, np.ndarray):
            return np.maximum(values, 0, out=values)
        return self.activate(name, values)

    def map_pieces(
        self, compute: Callable[[Array], Array], rows: Array, size: int, points: Array
    ) -> Array:
        """`compute(rows)`, which reads `points`, done `size` rows at a time where that pays."""
        # A tracer would unroll the loop, and each piece's gradient would be as large as all points.
        if not self.is_concrete(points) or self.tracks_gradient(points) or rows.shape[0] <= size:
            return compute(rows)
        pieces = [
            compute(rows[start : min(start + size, rows.shape[0]), ...])
            for start in range(0, rows.shape[0], size)
        ]
        return self.xp.concat(pieces, axis=0)

    def on_host(
        self, function: Callable[..., HostArray], shape: tuple[int, ...], *arrays: Array
    ) -> Array:
        """`function(*arrays)` in NumPy, with this shape, the first's type, and no gradient."""
        return self.cast(function(*map(self.to_numpy, arrays)), arrays[0])

    def near_tuples(
        self, points: Array, owners: Array, reach: float, arms: int, room: Callable[[], int]
    ) -> Array:
        """`near.near_tuples`. Where a shape must be known ahead, rows of -1 fill up the `room`."""
        host = self.to_numpy(points), self.to_numpy(owners)
        return self.move(near_tuples(*host, reach, arms), points)

    def with_adjoint(self, job: str, shape: tuple[int, ...], *arrays: Array) -> Array:
        """As `on_host`, for one of the `HOST_JOBS`. It has gradients in reverse mode alone."""
        return self.on_host(HOST_JOBS[job][0], shape, *arrays)

    def _adjoints(
        self, call: Callable[..., Array], adjoint: Adjoint, *arrays: Array
    ) -> list[Array]:
        """`adjoint(*arrays)`, through a `call` on the host that returns a single array."""
        ends = [0, *itertools.accumulate(math.prod(array.shape) for array in arrays[1:])]
        flat = call(
            lambda *host: np.concatenate([own.ravel() for own in adjoint(*host)]),
            (ends[-1],),
            *arrays,
        )
        spans = zip(itertools.pairwise(ends), arrays[1:], strict=True)
        return [
            self.cast(flat[start:end].reshape(like.shape), like) for (start, end), like in spans
        ]

    def correction(self, solve: Callable[..., HostArray], residual: Array, *state: Array) -> Array:
        """Zeros with the derivative of `solve(residual, *state)`, a symmetric map on the host.

        The residual of a solution is zero, so the state's own derivative plays no part. That holds
        for first derivatives alone, and second ones are refused.
        """
        return self.xp.zeros_like(residual)

    def vjp(self, function: Callable[[Array], Array], points: Array) -> Pulling | None:
        """The values at `points` and the transposed derivative there, if reverse mode can run."""
        return None

    def jvp(self, function: Callable[[Array], Array], points: Array, tangent: Array) -> Array:
        """The derivative of `function` at `points` along `tangent`."""
        raise NoDerivativeError(
            f"This needs a derivative, and {self.name} has no automatic differentiation. Pass "
            "`jacobian=`, use a symbolic or polynomial form, or use Torch or JAX arrays."
        )
