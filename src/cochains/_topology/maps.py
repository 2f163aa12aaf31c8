"""Simplicial maps, and pulling cochains back along them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse

from cochains._base.arrays import Array, HostArray, as_array, is_array, to_numpy
from cochains._base.checks import instance, integer
from cochains._complex.closure import vertex_labels
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.incidence import multiply
from cochains._complex.mesh import ComplexLike, complex_of
from cochains._complex.pickling import PlainState
from cochains._complex.rows import find_rows, parities

VertexImages: TypeAlias = Mapping[int, int] | Callable[[int], int] | Sequence[int] | Array


class SimplicialMap(PlainState):
    """A map f of vertices that sends each simplex to a simplex, perhaps of lower dimension.

    `pullback(f, c)` is the cochain σ ↦ c(f(σ)), which is zero where f collapses σ. `g @ f` is the
    composition, with f applied first.

    Args:
        source: A complex, or a mesh.
        target: A complex, or a mesh.
        vertices: Where each vertex goes: a dictionary, a function, or a list whose entry `v` is
            f(v). By default each keeps its label, so that pulling back restricts to a subcomplex.

    Examples:
        >>> fold = cc.SimplicialMap([[0, 1], [1, 2]], [[0, 1]], [0, 1, 0])
        >>> cc.pullback(fold, cc.Cochain(fold.target, 1, [5])).values
        array([ 5, -5])
    """

    __slots__ = ("_images", "_matrices", "_source", "_target")

    def __init__(
        self, source: ComplexLike, target: ComplexLike, vertices: VertexImages | None = None
    ) -> None:
        self._source, self._target = complex_of(source), complex_of(target)
        self._images = _images(self._source.vertices, vertices)
        self._matrices = [self._chain_map(k) for k in range(self._source.dim + 1)]

    @property
    def source(self) -> SimplicialComplex:
        """The complex that is mapped."""
        return self._source

    @property
    def target(self) -> SimplicialComplex:
        """The complex that it is mapped into."""
        return self._target

    def matrix(self, k: int) -> scipy.sparse.csr_array:
        """The map of k-chains, with shape (n_k of the target, n_k of the source)."""
        if integer(k, "k") < len(self._matrices):
            return self._matrices[k].copy()
        return scipy.sparse.csr_array((self._target.count(k), 0), dtype=np.int64)

    def __matmul__(self, first: "SimplicialMap") -> "SimplicialMap":
        if not isinstance(first, SimplicialMap):
            return NotImplemented
        require_same_complex(first.target, self._source)
        images = self._apply(first._images).tolist()
        vertices = dict(zip(first.source.vertices.tolist(), images, strict=True))
        return SimplicialMap(first.source, self._target, vertices)

    def __repr__(self) -> str:
        return f"SimplicialMap({self._source!r}, {self._target!r})"

    def _apply(self, labels: HostArray) -> HostArray:
        return self._images[self._source.vertices.searchsorted(labels)]

    def _chain_map(self, k: int) -> scipy.sparse.csr_array:
        rows, stored = self._source.simplices(k), self._target.simplices(k)
        images = self._apply(rows)
        ascending = np.sort(images, axis=1)
        # A collapsed simplex has the image of one of its faces, which was checked before it.
        kept = np.flatnonzero((np.diff(ascending, axis=1) != 0).all(axis=1))
        positions = find_rows(np.sort(stored, axis=1), ascending[kept])
        if (positions < 0).any():
            stray = kept[positions.argmin()]
            raise ValueError(
                f"Expected each simplex to map to a simplex, but {rows[stray].tolist()} goes to "
                f"{images[stray].tolist()}, which is not in the target. Add it, or change the map."
            )
        signs = (parities(images[kept]) * parities(stored[positions])).astype(np.int64)
        return scipy.sparse.csr_array((signs, (positions, kept)), shape=(len(stored), len(rows)))


def cochain_pullback(map: Any, cochain: Cochain) -> Cochain:
    """(f*c)(σ) = c(f(σ)), which is zero where f collapses σ."""
    complex = instance(cochain, Cochain, "cochain").complex
    if not isinstance(map, SimplicialMap):
        map = _self_map(complex, map)
    require_same_complex(map.target, complex)
    values = multiply(map.matrix(cochain.degree).T, cochain.values)
    return Cochain._unchecked(map.source, cochain.degree, values)


def _self_map(complex: SimplicialComplex, vertices: Any) -> SimplicialMap:
    """Bare images name no source, so they must fit the complex itself with none to spare."""
    remedy = "From another complex, use SimplicialMap(source, target, vertices)."
    is_listed = isinstance(vertices, Mapping | list | tuple | range) or is_array(vertices)
    if not (callable(vertices) or (is_listed and getattr(vertices, "ndim", 1) == 1)):
        raise TypeError(
            f"Expected a SimplicialMap, or a list, dict or function of vertices, to pull a cochain "
            f"back along; got {type(vertices).__name__}. {remedy}"
        )
    labels = complex.vertices
    needed = len(labels) if isinstance(vertices, Mapping) else labels.max(initial=-1) + 1
    remedy = f"Bare images map the cochain's complex to itself. {remedy}"
    if is_listed and len(vertices) != needed:
        raise ValueError(f"Expected {needed} images, got {len(vertices)}. {remedy}")
    try:
        return SimplicialMap(complex, complex, vertices)
    except ValueError as error:
        raise ValueError(f"{error} {remedy}") from None


def _images(labels: HostArray, vertices: Any) -> HostArray:
    if vertices is None:
        return labels
    if callable(vertices):
        vertices = {label: vertices(label) for label in labels.tolist()}
    if isinstance(vertices, Mapping):
        missing = [label for label in labels.tolist() if label not in vertices]
        if missing:
            raise ValueError(f"Expected an image for every vertex, got none for {missing[0]}.")
        return vertex_labels(np.array([vertices[label] for label in labels.tolist()]))
    table = to_numpy(as_array(vertices, "vertices"))
    needed = int(labels.max(initial=-1)) + 1
    if table.ndim != 1 or len(table) < needed:
        raise ValueError(
            f"Expected a list of {needed} images, whose entry v is that of vertex v, got shape "
            f"{table.shape}. For scattered labels pass a dictionary."
        )
    return vertex_labels(table[labels])
