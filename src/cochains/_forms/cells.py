"""Where a form is evaluated: points, with the simplices that they lie in."""

import math

import numpy as np

from cochains._base.arrays import Array, ops
from cochains._base.constants import cast_like, move_axis
from cochains._complex.mesh import Mesh

from .exterior import minors


class Cells:
    """q points in each of m simplices of a mesh, as `integrate` hands them to a form.

    `Form.on_cells` gets the nodes of a quadrature rule, and `Form.exact_integral` the k + 1
    corners of what is to be integrated over. Loose points, `Cells(points)`, lie in no simplex:
    they may have any shape `(..., n)`, and the other attributes are None.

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
        library, is_whole = ops(self._points), self._nodes is None
        cells = self._with(library.combine(nodes, self.points))
        cells._nodes = nodes[:, None, :] if is_whole else library.combine(nodes, self._nodes)
        return cells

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
        cells = self._with(move_axis(ops(whole).matmul(corners, whole), 0, 1))
        cells._nodes = move_axis(corners, 0, 1)
        return cells

    def _indexed(self) -> tuple[Array, Array]:
        """A table of points, and the rows `(m, q)` that pick these from it."""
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


def in_precision_of(points: Array, values: Array) -> Array:
    """`values` in the float type of `points`; complex values stay complex."""
    if values.dtype == points.dtype:
        return values
    library = ops(points)
    if values.dtype != object and library.xp.isdtype(values.dtype, "complex floating"):
        return values
    return library.xp.astype(values, points.dtype)
