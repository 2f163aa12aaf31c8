"""Learned heat flow on surfaces, and products of its gradients."""

from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import instance, integer
from cochains._complex.cochain import Cochain
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._elements.pointwise import pointwise_products
from cochains._hodge.heat import HeatKernel
from cochains._verbs.calculus import d
from cochains._verbs.integrals import integrate_volume

from ..layers import Weights, initial_perceptron
from .block import Block, feature_values, like_features

# Logarithms of times are learned in this unit, so that the times keep up with the other weights.
_TIME_UNIT = 3.0


@dataclass(frozen=True)
class HeatBlock(Block):
    """A residual layer for functions on surfaces, which no motion or renumbering changes.

    Each channel flows as heat does, for a learned time. Learned mixtures of the results have
    differentials, and pairs of those have inner products and wedges. A perceptron turns all these
    into what is added to the input. This is the block of DiffusionNet (Sharp, Attaiki, Crane and
    Ovsjanikov, 2022), with products of 1-forms as its features of the gradient.

    Args:
        channels: How many functions go in and come out.
        degree: 0 if they have a value at each vertex, or 2 if on each triangle.
        pairs: How many pairs of 1-forms it takes the inner product of.
        wedges: How many of those pairs it also wedges. Their signs follow the winding of the
            triangles, and so tell mirror images apart.
        creases: Whether heat also flows by a second kernel, `HeatKernel(mesh, creases=True)`.
        times: The shortest and the longest time to start from, as squared lengths. The default
            suits surfaces of about unit area.
    """

    channels: int
    degree: int = 0
    pairs: int = 16
    wedges: int = 0
    creases: bool = False
    times: tuple[float, float] = (1e-3, 0.2)

    def __post_init__(self) -> None:
        integer(self.channels, "channels", 1)
        if self.degree not in (0, 2):
            raise ValueError(f"Expected a degree of 0 or 2, got {self.degree!r}.")
        if integer(self.wedges, "wedges") > integer(self.pairs, "pairs"):
            raise ValueError(f"Expected at most {self.pairs} wedges, got {self.wedges}.")
        if len(self.times) != 2 or not 0 < self.times[0] <= self.times[1]:
            raise ValueError(f"Expected two positive `times`, ascending, got {self.times}.")

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        def matrix(inputs: int, outputs: int) -> HostArray:
            return initial_perceptron((inputs, outputs), rng)["0/weight"]

        width = self.channels
        times = (np.log(np.geomspace(*self.times, width)) / _TIME_UNIT).astype(np.float32)
        weights = initial_perceptron((width, width, width), rng)
        weights |= {"times": times, "heat": matrix(width, width)}
        if self.creases:
            weights |= {"creased/times": times.copy(), "creased/heat": matrix(width, width)}
        if self.pairs:
            weights["forms"] = 0.3 * matrix(width, 2 * self.pairs)
            weights["products"] = matrix(self.pairs + self.wedges, width)
        return weights

    def __call__(
        self,
        weights: Weights,
        features: Array | Cochain,
        meshes: Mesh,
        kernel: HeatKernel,
        creases: HeatKernel | None = None,
        *,
        areas: Array | None = None,
    ) -> Array | Cochain:
        """New features, as an array or a `Cochain` like those given.

        Args:
            features: `(vertices, channels)`, or in degree 2 `(triangles, channels)`.
            meshes: A surface or a batch, in any Rⁿ.
            kernel: `HeatKernel(meshes)`. Heat flows as on the surfaces that it was made from, so it
                still serves when they are turned or bent, but not when they are stretched.
            creases: `HeatKernel(meshes, creases=True)`, if the block was made with `creases`.
            areas: `integrate_volume(1, meshes)`, which a stack of blocks need find only once.
        """
        shape = instance(meshes, Mesh, "meshes").complex.count(self.degree), self.channels
        values = feature_values(features, weights, shape, self.degree)
        if (creases is not None) != self.creases:
            raise ValueError("Expected a kernel of `creases` exactly if the block was made for it.")
        library = ops(values)
        xp, linear = library.xp, library.linear
        areas = integrate_volume(1, meshes, dim=2) if areas is None else areas

        def carried(values: Array, source: int, target: int) -> Array:
            """From vertices to triangles or back, by means."""
            if source == target:
                return values
            cochain = Cochain(meshes, source, values)
            return readout(cochain, "mean", weights=areas if source else None, onto=target)

        def flowed(kernel: HeatKernel, degree: int, log_times: Array) -> Array:
            start = Cochain(meshes, degree, carried(values, self.degree, degree))
            return kernel.flow(start, xp.exp(_TIME_UNIT * log_times)).values

        smooth = flowed(instance(kernel, HeatKernel, "kernel"), 0, weights["times"])
        hidden = linear(values, weights["0/weight"], weights["0/bias"])
        hidden = hidden + carried(linear(smooth, weights["heat"]), 0, self.degree)
        if creases is not None:
            held = carried(flowed(creases, 2, weights["creased/times"]), 2, self.degree)
            hidden = hidden + linear(held, weights["creased/heat"])
        if self.pairs:
            slopes = d(Cochain(meshes, 0, linear(smooth, weights["forms"]))).values
            halves = ops(slopes).unstack(xp.reshape(slopes, (-1, 2, self.pairs)), axis=1)
            left, right = (Cochain(meshes, 1, half) for half in halves)
            inner, wedge = pointwise_products(left, right, meshes)
            products = xp.tanh(xp.concat([inner, wedge[:, : self.wedges]], axis=1))
            hidden = hidden + linear(carried(products, 2, self.degree), weights["products"])
        hidden = library.activate_fresh("relu", hidden)
        values = values + linear(hidden, weights["1/weight"], weights["1/bias"])
        return like_features(features, values)
