"""The compiled quadrature of a ReLU perceptron's forms, on NumPy arrays.

The machine code checks no bounds. So every shape is checked here, every input is made a C-ordered
float32 array here, and every output is allocated here.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cochains._base.arrays import HostArray

# With fewer simplices the kernel saves too little to be worth compiling.
LEAST_SIMPLICES = 1000
# Its callers hold the volumes of all simplices at once.
MOST_TERMS = 128
# Tasks do not depend on the number of threads, so neither do the results. Each is a whole
# number of the kernel's blocks.
_TASK = 4800


@functools.cache
def can_compile() -> bool:
    """Whether llvmlite is installed, and the system lets a process make memory executable."""
    try:
        from llvmlite import binding

        binding.check_jit_execution()
    except (ImportError, OSError):
        return False
    return True


class CompiledQuadrature:
    """The integrals of a perceptron's forms over simplices, and their gradients.

    Args:
        parameters: Each layer's weight `(outputs, inputs)` and then its bias; two layers or more.
        channels: The number of forms, which divides the last layer's outputs.
        nodes: The rule's barycentric points `(nodes, k+1)`.
        weights: Their weights.
        threads: How many may be used.
    """

    def __init__(
        self,
        parameters: Sequence[HostArray],
        channels: int,
        nodes: HostArray,
        weights: HostArray,
        threads: int,
    ) -> None:
        self._widths = (parameters[0].shape[-1], *(bias.size for bias in parameters[1::2]))
        sizes = (*self._widths, channels, *nodes.shape)
        if (
            len(self._widths) < 3
            or nodes.ndim != 2
            or min(sizes) < 1
            or self._widths[-1] % channels
        ):
            raise ValueError(f"Expected {channels} forms of a perceptron, got {self._widths}.")
        layers = itertools.pairwise(self._widths)
        self._shapes = [shape for inputs, units in layers for shape in ((units, inputs), (units,))]
        pairs = zip(parameters, self._shapes, strict=True)
        flat = np.concatenate([_checked(*pair) for pair in pairs], axis=None)
        self._constants = [_checked(nodes, nodes.shape), _checked(weights, nodes.shape[:1]), flat]
        self._channels, self._threads = channels, threads
        self._kept: HostArray | None = None

    def integrals(self, corners: HostArray, volumes: HostArray, keep: bool = False) -> HostArray:
        """Shape `(simplices, channels)`, for corners `(k+1, simplices, n)` and their volumes.

        With `keep`, the last hidden units are held for one call of `gradients` on these simplices.
        """
        corners, volumes = self._simplices(corners, volumes)
        values = np.empty((len(volumes), self._channels), np.float32)
        self._kept = None
        self._run("forward", keep, [*corners, volumes, values])
        return values

    def gradients(
        self, corners: HostArray, volumes: HostArray, given: HostArray, in_geometry: bool
    ) -> list[HostArray | None]:
        """Those of Σ `given` · integrals: in corners and volumes if asked, then in parameters."""
        corners, volumes = self._simplices(corners, volumes)
        streams = [*corners, volumes, _checked(given, (len(volumes), self._channels))]
        found: list[HostArray | None] = [None, None]
        if in_geometry:
            of_corners, of_volumes = (np.empty(a.shape, np.float32) for a in (corners, volumes))
            streams += *of_corners, of_volumes
            found = [of_corners, of_volumes]
        total = self._run(
            "geometry" if in_geometry else "backward", self._kept is not None, streams
        )
        self._kept = None
        for shape in self._shapes:
            size = math.prod(shape)
            found.append(total[:size].reshape(shape))
            total = total[size:]
        return found

    def _simplices(self, corners: HostArray, volumes: HostArray) -> tuple[HostArray, HostArray]:
        count, terms = len(volumes), self._widths[-1] // self._channels
        shape = self._constants[0].shape[1], count, self._widths[0]
        return _checked(corners, shape), _checked(volumes, (count, terms))

    def _run(self, job: str, keeps: bool, streams: list[HostArray]) -> HostArray:
        from ._perceptron import kernel_for

        kernel = kernel_for(self._widths, self._channels, self._constants[0].shape, job, keeps)
        count = len(streams[0])
        if keeps:
            shape = kernel.kept_shape(count)
            self._kept = np.empty(shape, np.float32) if self._kept is None else self._kept
            streams = [_checked(self._kept, shape), *streams]
        if count <= _TASK:
            return kernel(self._constants, streams)
        starts = range(0, count, _TASK)

        def task(start: int) -> HostArray:
            return kernel(self._constants, [own[start : start + _TASK] for own in streams])

        if self._threads == 1:
            return functools.reduce(np.add, map(task, starts))
        with ThreadPoolExecutor(self._threads) as pool:
            return functools.reduce(np.add, pool.map(task, starts))


def _checked(array: HostArray, shape: tuple[int, ...]) -> HostArray:
    if array.shape != shape or array.dtype != np.float32:
        raise ValueError(
            f"Expected float32 numbers of shape {shape} for the compiled quadrature, got "
            f"{array.dtype} of shape {array.shape}. Check the sizes of the form's layers."
        )
    return array if array.flags.carray else np.require(array, requirements=["C", "A"])
