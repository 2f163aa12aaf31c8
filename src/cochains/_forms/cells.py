"""Where a form is evaluated: points, with the simplices that they lie in."""

import math
from collections.abc import Callable

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._base.constants import cast_like, move_axis
from cochains._base.limits import MAX_EXACT_TO
from cochains._complex.curved import SimplexMaps
from cochains._complex.mesh import Mesh

from .exterior import minors
from .operands import NoExactIntegralError
from .quadrature import QuadratureRule, rule_arrays

# Terms of a higher degree that curvature adds to an integrand are lost in rounding.
_FELT_DEGREE = 20


class Cells:
    """q points in each of m simplices of a mesh, as `integrate` hands them to a form.

    `Form.on_cells` gets the nodes of a quadrature rule, and `Form.exact_integral` the k + 1
    corners of what is to be integrated over. Loose points, `Cells(points)`, lie in no simplex:
    they may have any shape `(..., n)`, and the other attributes are None. In a curved simplex,
    which its corners do not span, `at` follows the curve and `exact_integral` gets no `points`.

    >>> square = cc.Mesh([[0, 1, 2], [2, 3, 0]], [[0.0, 0], [3, 0], [3, 3], [0, 3]])
    >>> centres = cc.Cells.of(square, 2).at(np.full((1, 3), 1 / 3))
    >>> centres.points.tolist(), centres.positions.tolist()
    ([[[2.0, 1.0], [1.0, 2.0]]], [0, 1])
    """

    def __init__(self, points: Array, rows: Array | None = None) -> None:
        # With `rows`, the points are a table from which those pick the corners.
        self._points, self._rows = points, rows
        self._mesh: Mesh | None = None
        self._dim, self._positions = 0, None
        self._nodes: Array = None
        self._left_mesh = False
        self._shift: Array = None
        self._hides_corners = False

    @staticmethod
    def of(mesh: Mesh, dim: int, positions: Array | None = None) -> "Cells":
        """The corners of a mesh's simplices of one dimension: all, or those at `positions`."""
        rows = mesh.complex._level(dim).rows
        cells = Cells(mesh.points, rows if positions is None else ops(rows).take(rows, positions))
        cells._mesh, cells._dim, cells._positions = mesh, dim, positions
        return cells

    @property
    def points(self) -> Array:
        """Shape `(q, m, n)`."""
        self._refuse_hidden()
        return self._points if self._rows is None else corners_of(self._points, self._rows)

    @property
    def mesh(self) -> Mesh | None:
        """The mesh that the points lie on; None once a pullback has mapped them elsewhere."""
        return None if self._left_mesh else self._mesh

    @property
    def positions(self) -> Array | None:
        """Shape `(m,)`: the row of each simplex in `mesh.complex.simplices(dim)`."""
        if self._mesh is None or self._positions is not None:
            return self._positions
        rows = self._mesh.complex._level(self._dim).rows
        return ops(rows).move(ops(rows).xp.arange(rows.shape[0]), rows)

    @property
    def members(self) -> Array | None:
        """Shape `(m,)`: the member of the batch that each simplex belongs to, 0 in a lone mesh."""
        if self._mesh is None:
            return None
        owners = self._mesh.complex._level(self._dim).owners
        return owners if self._positions is None else ops(owners).take(owners, self._positions)

    @property
    def barycentric(self) -> Array | None:
        """Shape `(q, m or 1, dim + 1)`: the weights of a simplex's vertices, in its own order."""
        if self._mesh is None or self._shift is None:
            return None if self._mesh is None else self._unshifted()
        if self._dim and self._mesh.order > 1:
            maps, nodes = self._maps(), self._unshifted()
            return maps.inverse(maps.points(nodes) + self._shift, nodes)
        library, shift = ops(self._shift), self._shift
        corners = cast_like(Cells.of(self._mesh, self._dim, self._positions).points, shift)
        edges = move_axis(corners[1:, ...] - corners[:1, ...], 0, 1)
        steps = (shift[..., None, :] @ library.xp.linalg.pinv(edges)[None, ...])[..., 0, :]
        first = -library.xp.sum(steps, axis=-1, keepdims=True)
        return self._unshifted() + library.xp.concat([first, steps], axis=-1)

    def at(self, nodes: Array) -> "Cells":
        """Other points in the same simplices: `nodes`, `(q', q)`, weigh the points of these."""
        cells = self._floating()
        return cells._interpolated(ops(cells._points).cast(nodes, cells._points))

    def _interpolated(self, nodes: Array) -> "Cells":
        inner = self._weights_at(nodes)
        cells = self._with(
            self._maps().points(inner)
            if self._is_curved
            else ops(self._points).combine(nodes, self.points)
        )
        cells._nodes = inner
        return cells

    def _weights_at(self, nodes: Array) -> Array:
        """The `barycentric` coordinates of `at(nodes)`."""
        if self._nodes is None:
            return nodes[:, None, :]
        return ops(self._points).combine(nodes, self._nodes)

    @property
    def _is_curved(self) -> bool:
        mesh = self.mesh
        return mesh is not None and mesh.order > 1 and 0 < self._dim <= mesh.complex.dim

    def _maps(self) -> SimplexMaps:
        assert self._mesh is not None
        return SimplexMaps(self._mesh, self._dim, self._positions, ascending=False)

    def _edges_at(self, nodes: Array) -> Array:
        """`(k, q or 1, m, n)`: the derivatives of `at(nodes)` along the edges from corner 0."""
        if not self._is_curved:
            return edges_of(self.points)[:, None, ...]
        edges = self._maps().edges(self._weights_at(nodes))
        if self._nodes is None:
            return edges
        steps = edges_of(self._nodes)[:, None, :, 1:, None]
        return ops(edges).xp.sum(steps * move_axis(edges, 0, -2)[None, ...], axis=-2)

    def _exactness(self, degree: int) -> int:
        """That of the rule which integrates a form with components of this degree."""
        order = self._mesh.order if self._mesh and self._is_curved else 1
        composed = min(degree * order, max(degree, _FELT_DEGREE))
        return max(degree, min(composed + self._dim * (order - 1), MAX_EXACT_TO))

    def _without_corners(self) -> "Cells":
        """The same, for formulas that may take a simplex for the span of its corners."""
        cells = self._with(self._points, self._rows)
        cells._hides_corners = self._is_curved
        return cells

    def _refuse_hidden(self) -> None:
        if self._hides_corners:
            raise NoExactIntegralError("This form has no exact integral over curved simplices")

    def _unshifted(self) -> Array:
        if self._nodes is not None:
            return self._nodes
        return ops(self._points).table(np.eye, self._dim + 1, like=self._points)[:, None, :]

    def _with(self, points: Array, rows: Array | None = None) -> "Cells":
        cells = Cells(points, rows)
        cells._mesh, cells._dim, cells._positions = self._mesh, self._dim, self._positions
        cells._nodes, cells._left_mesh, cells._shift = self._nodes, self._left_mesh, self._shift
        return cells

    def _floating(self) -> "Cells":
        return self._with(ops(self._points).floating(self._points), self._rows)

    def _mapped_to(self, points: Array, rows: Array | None = None) -> "Cells":
        """The images under a map, which still know the simplices that they came from."""
        cells = self._with(points, rows)
        cells._left_mesh = True
        return cells

    def _displaced(self, shift: Array) -> "Cells":
        """The points moved within their simplices, by a zero that carries a derivative."""
        cells = self._with(self.points + shift)
        cells._shift = shift if self._shift is None else self._shift + shift
        return cells

    def _pieces(self, corners: Array) -> "Cells":
        """A smaller simplex in each, with the barycentric `corners` of shape `(m, k+1, k+1)`."""
        whole = move_axis(self._floating().points, 0, 1)
        corners = ops(whole).cast(corners, whole)
        cells = self._with(
            self._maps().points(move_axis(corners, 0, 1))
            if self._is_curved
            else move_axis(ops(whole).matmul(corners, whole), 0, 1)
        )
        cells._nodes = move_axis(corners, 0, 1)
        return cells

    def _indexed(self) -> tuple[Array, Array]:
        """A table of points, and the rows `(m, q)` that pick these from it."""
        self._refuse_hidden()
        if self._rows is not None:
            return self._points, self._rows
        library, (width, count, n) = ops(self._points), self._points.shape
        numbers = library.move(library.xp.arange(width * count), self._points)
        rows = library.xp.reshape(numbers, (width, count)).T
        return library.xp.reshape(self._points, (width * count, n)), rows

    def _count(self) -> int:
        return self._points.shape[1] if self._rows is None else self._rows.shape[0]  # type: ignore[no-any-return]

    def _part(self, index: Array) -> "Cells":
        """Some of the simplices."""
        library = ops(self._points)
        if self._rows is None:
            cells = self._with(library.take(self._points, index, axis=1))
        else:
            cells = self._with(self._points, _picked(self._rows, index))
        if self._mesh is not None:
            cells._positions = index if self._positions is None else _picked(self._positions, index)
        if self._nodes is not None and self._nodes.shape[1] > 1:
            cells._nodes = library.take(self._nodes, index, axis=1)
        return cells


def _picked(table: Array, index: Array) -> Array:
    """Rows of a table, which leaves the host if the index has."""
    library = ops(index if ops(table).name == "NumPy" else table)
    return library.take(library.move(table, index) if ops(table) is not library else table, index)


def corners_of(points: Array, rows: Array) -> Array:
    """Shape `(k+1, simplices, n)`. Corners come first, so interpolation is one matrix product."""
    return ops(points).take(points, rows.T)


def edges_of(corners: Array) -> Array:
    """The edges `(k, simplices, n)` from the first corner."""
    return corners[1:, ...] - corners[:1, ...] if corners.shape[0] > 1 else corners[:0, ...]


def oriented_volumes(corners: Array) -> Array:
    """∫ dx_I over each simplex, `(simplices, C(n, k))`: the minors of its edges over k!."""
    k, blades = corners.shape[0] - 1, minors(edges_of(corners))
    return blades / math.factorial(k) if k > 1 else blades


def contract(means: Array, volumes: Array) -> Array:
    """Pair mean components `(simplices, *channels, C)` with oriented volumes `(simplices, C)`."""
    return ops(volumes).row_dot(means, volumes)


def curved_integrals(
    components: Callable[[Cells], Array], cells: Cells, rule: QuadratureRule | int
) -> Array:
    """Σ_q w_q ω(∂₁φ, …, ∂_kφ) / k! at the nodes of a rule, where φ parametrises each simplex."""
    cells, k = cells._floating(), cells._dim
    library = ops(cells._points)
    nodes, weights = rule_arrays(rule, k, cells._points)
    values, blades = components(cells._interpolated(nodes)), minors(cells._edges_at(nodes))
    blades = library.xp.reshape(
        blades, (*blades.shape[:2], *[1] * (values.ndim - 3), blades.shape[2])
    )
    densities = library.xp.sum(values * blades, axis=-1)
    return library.combine(library.cast(weights, densities), densities) / math.factorial(k)


def in_precision_of(points: Array, values: Array) -> Array:
    """`values` in the float type of `points`; complex values stay complex."""
    if values.dtype == points.dtype:
        return values
    library = ops(points)
    if values.dtype != object and library.xp.isdtype(values.dtype, "complex floating"):
        return values
    return library.xp.astype(values, points.dtype)
