"""The quadrature of a ReLU perceptron and its gradient, compiled, in blocks that stay in cache."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray

from ._tiles import LANES, Code, Matrix

_BLOCK = 48
_ONES = np.ones(_BLOCK, np.float32)


class Kernel:
    """One pass for one architecture, with a scratch memory whose layout is fixed.

    Args:
        widths: Those of the perceptron.
        channels: The number of forms.
        rule: The shape of the quadrature's nodes.
        job: `"forward"`, `"backward"`, or `"geometry"` for gradients in corners and volumes too.
        keeps: Whether the last hidden units pass from the forward job to the others in a stream,
            in place of being computed again.
    """

    def __init__(
        self, widths: Sequence[int], channels: int, rule: Sequence[int], job: str, keeps: bool
    ) -> None:
        (self._nodes, corners), self._channels = rule, channels
        self._widths, self._terms, self._last = widths, widths[-1] // channels, len(widths) - 2
        streams = corners + 2 + (corners + 1) * (job == "geometry")
        self._code = code = Code(1 + keeps + streams)
        self._size, self._places = 0, dict[Any, HostArray]()
        self._rule, self._weights = (
            self._room(self._nodes, corners, "nodes"),
            self._room(1, self._nodes, "weights"),
        )
        self._ones = self._room(1, _BLOCK, "ones")
        self._layers, self._totals = self._parameters("layers"), self._parameters("totals")
        self._corners = self._room(corners, _BLOCK * widths[0])
        self._units = [self._rows(widths[0]), *(self._room(_BLOCK, w) for w in widths[1:])]
        self._mean = self._room(_BLOCK, widths[-2])
        self._volumes, self._values = self._rows(self._terms), self._rows(channels)
        inputs = [*self._by_corner(self._corners), self._volumes, self._values]
        read = inputs[: -1 if job == "forward" else None]
        with code.loop(code.count, _BLOCK) as first:
            kept = Matrix(code.pointers[1], self._nodes * self._mean.row)
            self._kept = (
                code.at(kept, first)._replace(row=_BLOCK * self._mean.row) if keeps else None
            )
            for block, whole in zip(read, code.pointers[1 + keeps :], strict=False):
                code.copy(block, whole, first, _BLOCK, inwards=True)
            outputs = self._forward() if job == "forward" else self._backward(job == "geometry")
            for block, whole in zip(outputs[::-1], code.pointers[::-1], strict=False):
                code.copy(block, whole, first, _BLOCK, inwards=False)
        self._function = code.compiled()
        order = ("nodes", "weights", "ones", "layers", *["transposes"] * (job != "forward"))
        self._filled = np.concatenate([self._places[name] for name in order])
        self._copies = len(order) - 3

    def __call__(self, constants: Sequence[HostArray], streams: Sequence[HostArray]) -> HostArray:
        """Run on some simplices, and give their part of the gradient in the parameters, if any.

        Args:
            constants: The nodes, their weights, and each layer's weight and bias, as one array.
            streams: C-ordered float32 arrays with a row for each simplex: its corners one by one,
                its volumes, its integrals or their gradient, and for `"geometry"` the gradients
                in the corners and in the volumes. What is kept comes before them all.
        """
        memory = np.zeros(self._size + 16, np.float32)
        memory = memory[-memory.ctypes.data % 64 // 4 :]
        parts = [*constants[:2], _ONES, *[constants[2]] * self._copies]
        memory[self._filled] = np.concatenate(parts, axis=None)
        self._function(len(streams[-1]), *(own.ctypes.data for own in (memory, *streams)))
        return memory.take(self._places["totals"])

    def kept_shape(self, count: int) -> tuple[int, int]:
        """That of the stream of kept units, which has whole blocks, and at least one."""
        return _BLOCK * max(1, -(-count // _BLOCK)), self._nodes * self._mean.row

    def _room(self, rows: int, columns: int, name: str | None = None) -> Matrix:
        """Rows of whole vectors in the scratch memory, followed by room for one that overruns."""
        start, step = self._size, -(-columns // LANES) * LANES
        self._size += rows * step + LANES
        self._places[name] = (start + step * np.arange(rows)[:, None] + np.arange(columns)).ravel()
        return self._code.at(Matrix(self._code.pointers[0], 1), start)._replace(row=step)

    def _rows(self, columns: int) -> Matrix:
        """A block without gaps between its rows."""
        return self._room(1, _BLOCK * columns)._replace(row=columns)

    def _by_corner(self, corners: Matrix) -> list[Matrix]:
        count = len(self._places["nodes"]) // self._nodes
        return [self._code.at(corners, i)._replace(row=self._widths[0]) for i in range(count)]

    def _order(self, layer: int) -> HostArray:
        """Where each output is kept: the last layer's by term first, so channels fill a vector."""
        order = np.arange(self._widths[layer + 1])
        return order.reshape(-1, self._channels).T.ravel() if layer == self._last else order

    def _parameters(self, name: str) -> list[tuple[Matrix, Matrix]]:
        """For each layer a weight `(inputs, outputs)`, and a bias that repeats in every row."""
        layers, places = [], list[HostArray]()
        for layer, (inputs, outputs) in enumerate(itertools.pairwise(self._widths)):
            weight = self._room(inputs + 1, outputs)
            own = self._places[None].reshape(-1, outputs)[:, self._order(layer)]
            places += own[:-1].T, own[-1]
            layers.append((weight, self._code.at(weight, inputs)._replace(row=0)))
        self._places[name] = np.concatenate(places, axis=None)
        return layers

    def _transposes(self) -> list[Matrix]:
        """Each weight again, as `(outputs, inputs)`."""
        weights, places = [], []
        for layer, (inputs, outputs) in enumerate(itertools.pairwise(self._widths)):
            weights.append(self._room(outputs, inputs))
            places.append(self._places[None].reshape(outputs, inputs)[self._order(layer)])
            self._room(1, outputs)
            places.append(self._places[None])
        self._places["transposes"] = np.concatenate(places, axis=None)
        return weights

    def _layer(self, layer: int, source: Matrix) -> Matrix:
        out, (weight, bias) = self._units[layer + 1], self._layers[layer]
        sizes = _BLOCK, self._widths[layer], self._widths[layer + 1]
        self._code.product(out, source, weight, sizes, bias, out if layer < self._last else None)
        return out

    def _scaled(self, out: Matrix, factor: Matrix, block: Matrix, **more: Matrix) -> None:
        sizes = 1, 1, _BLOCK * block.row
        self._code.product(out._replace(row=sizes[2]), factor, block, sizes, **more)

    def _at_node(self, node: Any, is_first_pass: bool) -> None:
        """The hidden units at one node, which are added to their mean."""
        code, units, size = self._code, self._units, _BLOCK * self._widths[0]
        sizes = 1, len(self._places["nodes"]) // self._nodes, size
        code.product(units[0]._replace(row=size), code.at(self._rule, node), self._corners, sizes)
        if self._kept is not None:
            units[-2] = code.at(self._kept, node)._replace(row=self._mean.row)
        for layer in range(self._last if is_first_pass or self._kept is None else self._last - 1):
            self._layer(layer, units[layer])
        self._scaled(self._mean, code.at(self._weights, 0, node), units[-2], start=self._mean)

    def _clear(self, block: Matrix, rows: int = _BLOCK) -> None:
        zeros, size = self._room(1, LANES)._replace(column=0), rows * block.row
        self._code.product(block._replace(row=size), zeros, zeros, (1, 1, size))

    def _forward(self) -> list[Matrix]:
        code = self._code
        self._clear(self._mean)
        with code.loop(self._nodes) as node:
            self._at_node(node, is_first_pass=True)
        means = self._layer(self._last, self._mean)
        with code.loop(_BLOCK) as row:
            by_term = code.at(means, row)._replace(row=self._channels)
            out, volumes = code.at(self._values, row), code.at(self._volumes, row)
            code.product(out, volumes, by_term, (1, self._terms, self._channels))
        return [self._values]

    def _backward(self, has_geometry: bool) -> list[Matrix]:
        code, widths, units, last = self._code, self._widths, self._units, self._last
        weights, slopes = self._transposes(), [self._room(_BLOCK, width) for width in widths]
        of_mean, corners = self._room(_BLOCK, widths[-2]), len(self._by_corner(self._corners))
        of_corners = self._room(corners, _BLOCK * slopes[0].row)

        def gather(layer: int, source: Matrix) -> None:
            (weight, bias), outputs, own = self._totals[layer], widths[layer + 1], slopes[layer + 1]
            code.product(weight, source.T, own, (widths[layer], _BLOCK, outputs), weight)
            code.product(bias._replace(row=own.row), self._ones, own, (1, _BLOCK, outputs), bias)

        def pass_back(layer: int, out: Matrix, gate: Matrix | None = None) -> None:
            sizes = _BLOCK, widths[layer + 1], widths[layer]
            code.product(out, slopes[layer + 1], weights[layer], sizes, gate=gate)

        with code.loop(_BLOCK) as row:
            by_term = code.at(slopes[-1], row)._replace(row=self._channels)
            volumes, given = code.at(self._volumes, row).T, code.at(self._values, row)
            code.product(by_term, volumes, given, (self._terms, 1, self._channels))
        pass_back(last, of_mean)
        self._clear(self._mean)
        if has_geometry:
            self._clear(of_corners, corners)
        with code.loop(self._nodes) as node:
            self._at_node(node, is_first_pass=False)
            self._scaled(slopes[last], code.at(self._weights, 0, node), of_mean, gate=units[last])
            for layer in reversed(range(last)):
                gather(layer, units[layer])
                if layer or has_geometry:
                    pass_back(layer, slopes[layer], units[layer] if layer else None)
            if has_geometry:
                sizes, shares = (corners, 1, of_corners.row), code.at(self._rule, node).T
                code.product(of_corners, shares, slopes[0], sizes, of_corners)
        gather(last, self._mean)
        return self._geometry(of_corners, slopes[0].row) if has_geometry else []

    def _geometry(self, of_corners: Matrix, step: int) -> list[Matrix]:
        """The gradients in the corners and in the volumes, in place of these."""
        code, means = self._code, self._layer(self._last, self._mean)
        blocks = self._by_corner(self._corners)
        with code.loop(_BLOCK) as row:
            # Only the first lane of each row counts, and the next row overwrites the others.
            by_term = code.at(means, row)._replace(row=self._channels)
            out, given = (
                code.at(own, row)._replace(row=1) for own in (self._volumes, self._values)
            )
            code.product(out, by_term, given, (self._terms, self._channels, 1))
        for corner, block in enumerate(blocks):
            with code.loop(_BLOCK) as row:
                padded = code.at(code.at(of_corners, corner)._replace(row=step), row)
                code.product(code.at(block, row), self._ones, padded, (1, 1, block.row))
        return [*blocks, self._volumes]


kernel_for = functools.lru_cache(maxsize=64)(Kernel)
