"""Layers that integrate learned forms over a molecule's bonds, angles, rings and stereocentres.

A layer's space is that of the atoms' current coordinates h. Its forms are f(h) dg on bonds, and
wedges of constant 1-forms on the other cells. The integrals go back to the cells' atoms, where a
perceptron makes the next coordinates of them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import integer, one_of
from cochains._complex.cochain import Chain, Cochain
from cochains._complex.marks import Marks
from cochains._complex.mesh import Mesh
from cochains._complex.readout import readout
from cochains._forms.form import Form
from cochains._forms.perceptron import Perceptron
from cochains._verbs.calculus import boundary, d

from ..interfaces import Encoder
from ..layers import Weights, initial_perceptron, member_dropout, perceptron, prefixed, under

_ORDERS = 4
_DIRECT_READOUTS = "sum", "max"


@dataclass(frozen=True)
class BondEncoder(Encoder):
    """Readouts of 0-forms before and after the layers, and the L1 norms of the last 1-forms.

    Attributes:
        own_dim: How many coordinates, from the first on, the layers start from.
        direct: The widths of the perceptron whose 0-forms see all coordinates and no layer.
        layers: For each layer, the kinds of cell that it integrates over.
        channels: The number of an atom's coordinates, and of the 1-forms on bonds.
        higher: The number of forms on each other kind of cell.
        functions: The number of 0-forms that are read out after the layers.
        dropout: The chance that a coordinate of a whole member is zeroed in training, for the
            layers and for the direct 0-forms.
    """

    ambient_dim: int
    own_dim: int
    direct: tuple[int, ...]
    layers: tuple[tuple[str, ...], ...]
    channels: int
    higher: int
    functions: int
    readouts: tuple[str, ...]
    dropout: tuple[float, ...]

    def __post_init__(self) -> None:
        integer(self.channels, "channels", 1)
        for kind in (kind for kinds in self.layers for kind in kinds):
            one_of(kind, "the kind of cell", ["bonds", *_CELLS])

    @property
    def _has_bonds(self) -> bool:
        return any("bonds" in kinds for kinds in self.layers)

    @property
    def width(self) -> int:
        direct = self.direct[-1] * len(_DIRECT_READOUTS)
        return direct + self.functions * len(self.readouts) + self.channels * self._has_bonds

    @property
    def noise_width(self) -> int:
        return self.ambient_dim

    def initial(self, rng: np.random.Generator) -> dict[str, HostArray]:
        def matrix(inputs: int, outputs: int, gain: float = 1) -> HostArray:
            return gain * initial_perceptron((inputs, outputs), rng)["0/weight"]

        width = self.channels
        weights = prefixed("input", initial_perceptron((self.own_dim, width), rng))
        # Few of an atom's indicators are ever on. The last coordinate is no indicator.
        weights["input/0/weight"][:, :-1] *= 4
        for number, kinds in enumerate(self.layers):
            layer = initial_perceptron((width, width, width), rng)
            if "bonds" in kinds:
                layer |= {f"bonds/{name}": matrix(width, width, 2) for name in "fg"}
                layer |= {"bonds/orders": matrix(_ORDERS, width) + 0.5}
                layer |= {"bonds/out": matrix(width, width)}
            for kind in filter(_CELLS.__contains__, kinds):
                layer[f"{kind}/in"] = matrix(width, _CELLS[kind][0] * self.higher, 2)
                layer[f"{kind}/out"] = matrix(self.higher, width)
            weights |= prefixed(f"layer{number}", layer)
        weights |= prefixed("output", initial_perceptron((width, self.functions), rng))
        direct = initial_perceptron((self.ambient_dim, *self.direct), rng)
        return weights | prefixed("direct", direct)

    def forms(self, weights: Weights) -> list[Form]:
        """The first coordinates, and the first layer's 1-forms on single bonds."""
        own, unseen = under("layer0/bonds", weights), (0, self.ambient_dim - self.own_dim)
        slopes = np.pad(weights["input/0/weight"], ((0, 0), unseen))
        first = Perceptron([(slopes, weights["input/0/bias"])], "relu")

        def components(points: Array) -> Array:
            f = np.maximum(first(points) @ own["f"].T + own["orders"][:, 0], 0)
            return f[..., None] * (own["g"] @ slopes)

        functions = [lambda points: first(points)[..., None], *[components] * bool(own)]
        return [Form(f, degree, self.ambient_dim) for degree, f in enumerate(functions)]

    def cochains(
        self, weights: Weights, meshes: Mesh, noise: Array | None = None
    ) -> Iterator[tuple[Cochain, str]]:
        library = ops(meshes.points)
        layered, direct = (
            meshes.points[:, :n] if noise is None else member_dropout(meshes, noise[:, :n], rate)
            for n, rate in zip((self.own_dim, self.ambient_dim), self.dropout, strict=True)
        )
        values = perceptron(weights, "direct", len(self.direct), "relu")(direct)
        yield from ((Cochain(meshes, 0, values), kind) for kind in _DIRECT_READOUTS)
        h = perceptron(weights, "input", 1, "relu")(layered)
        for number, kinds in enumerate(self.layers):
            own, x = under(f"layer{number}", weights), _normalised(h) if number else h
            hidden = library.linear(x, own["0/weight"], own["0/bias"])
            if "bonds" in kinds:
                flux, inflow = _on_bonds(under("bonds", own), x, meshes)
                hidden = hidden - library.linear(inflow, own["bonds/out"])
            for kind in filter(_CELLS.__contains__, kinds):
                cells = meshes.attachments[kind]
                integrals = _CELLS[kind][1](library.linear(x, own[f"{kind}/in"]), cells)
                at_atoms = cells.sum_at(0, integrals, h.shape[0])
                hidden = hidden + library.linear(at_atoms, own[f"{kind}/out"])
            h = h + library.linear(
                library.activate_fresh("relu", hidden), own["1/weight"], own["1/bias"]
            )
        values = library.activate_fresh("relu", perceptron(weights, "output", 1, "relu")(h))
        yield from ((Cochain(meshes, 0, values), kind) for kind in self.readouts)
        if self._has_bonds:
            yield flux, "l1"


def _normalised(h: Array) -> Array:
    return h * (ops(h).xp.mean(h * h, axis=1, keepdims=True) + 1e-3) ** -0.5


def _on_bonds(weights: Weights, h: Array, meshes: Mesh) -> tuple[Cochain, Array]:
    """∫ f dg over each bond, by its middle, and the sum of these on the way into each atom."""
    library = ops(h)
    half, g = [Cochain(meshes, 0, library.linear(h, w)) for w in (weights["f"] / 2, weights["g"])]
    orders = library.linear(library.cast(meshes.attachments["bonds"].values, h), weights["orders"])
    flux = library.activate_fresh("relu", readout(half, "sum", onto=1) + orders) * d(g).values
    return Cochain(meshes, 1, flux), boundary(Chain(meshes, 1, flux)).values


def _in_parts(g: Array, count: int) -> Array:
    """The columns as that many functions for each form, `(atoms, count, forms)`."""
    return ops(g).xp.reshape(g, (g.shape[0], count, g.shape[1] // count))


def _over_chains(values: Array, chains: Marks) -> Array:
    """For each cell, the sum over the cells of its chain. Its first value is its place there."""
    library, count = ops(values), values.shape[0]
    places = library.move(chains.values[:, 0], values)
    firsts = library.move(library.xp.arange(count), values) - places
    return library.take(library.segment_sum(values, firsts, count), firsts)


def _on_angles(g: Array, angles: Marks) -> Array:
    """∫ dg₁ ∧ dg₂ over the triangle of two bonds, which has no orientation."""
    xp = ops(g).xp
    return xp.abs(xp.tanh(angles.spanned(_in_parts(g, 2))))


def _on_rings(g: Array, rings: Marks) -> Array:
    """∮ g₁ dg₂ around a ring, either way."""
    xp, (tail, head) = ops(g).xp, rings.corners(_in_parts(g, 2))
    areas = tail[:, 0, :] * head[:, 1, :] - tail[:, 1, :] * head[:, 0, :]
    return xp.abs(xp.tanh(_over_chains(areas, rings) / 2))


def _on_sides(g: Array, sides: Marks) -> Array:
    """∫ dg across a double bond or a ring at one atom, times the same at the others.

    Which side is which drops out, and the sign tells cis from trans.
    """
    own = ops(g).xp.tanh(sides.spanned(_in_parts(g, 1)))
    return own * (_over_chains(own, sides) - own)


def _on_centres(g: Array, centres: Marks) -> Array:
    """∫ dg₁ ∧ dg₂ ∧ dg₃ over a stereocentre's tetrahedron, whose sign a mirror reverses.

    In a racemate it is multiplied by the same at the other centres, so only relative signs remain.
    """
    library, xp = ops(g), ops(g).xp
    triples = xp.matrix_transpose(xp.reshape(g, (g.shape[0], g.shape[1] // 3, 3)))
    own = xp.tanh(centres.spanned(triples))
    if not centres.values.shape[1]:
        return own
    is_relative = library.move(centres.values[:, 1:], g) > 0
    return xp.where(is_relative, own * (_over_chains(own, centres) - own), own)


# How many functions g each form has, and its integrals.
_CELLS: dict[str, tuple[int, Callable[[Array, Marks], Array]]] = {
    "angles": (2, _on_angles),
    "rings": (2, _on_rings),
    "sides": (1, _on_sides),
    "centres": (3, _on_centres),
}
