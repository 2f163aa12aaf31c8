"""Forms that have a formula of their own in each simplex of a mesh."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cochains._base.arrays import Array, HostArray, common_ops, ops, to_numpy
from cochains._base.constants import cast_like, divide, is_exact
from cochains._complex.curved import SimplexMaps, require_straight
from cochains._complex.incidence import coface_tables
from cochains._complex.mesh import Mesh
from cochains._complex.rows import find_rows
from cochains._forms.cells import Cells, contract, curved_integrals, oriented_volumes
from cochains._forms.exterior import pulled_components
from cochains._forms.form import Composite, Form
from cochains._forms.operands import NoExactIntegralError
from cochains._forms.quadrature import rule_arrays
from cochains._geometry.location import Locator, locator_of
from cochains._geometry.volumes import ascending_corners, barycentric_gradients, exact_points

Formula = Callable[[int, Array, Array], Array]
"""Takes the arguments of `PiecewiseForm._in_cells`."""


class PiecewiseForm(Form):
    """A form that is a polynomial of degree `order` in each maximal simplex of a mesh.

    On the mesh's own simplices it is evaluated in a coface, with no search, so under `jit` too.
    Other points are located on the host. On a curved mesh it is the form that it would be on the
    straight simplices with the same corners, carried over to the curved ones. On a face, whatever
    jumps there has the mean of its values in all the simplices around.

    Args:
        mesh: The mesh as the user gave it, by which its own cells are recognised.
        degree: k.
        points: Its points in the library and precision of the form's values.
        order: The polynomial degree.
    """

    def __init__(self, mesh: Mesh, degree: int, points: Array, order: int) -> None:
        super().__init__(None, degree, mesh.ambient_dim)
        self.mesh, self.order, self._vertices = mesh, order, points
        # Tables on the host are constants under `jit`, and may be kept.
        self._on_host = all(ops(t.rows).is_concrete(t.rows) for t in mesh.complex._levels)
        self._complex = mesh.complex._map_tables(to_numpy) if self._on_host else mesh.complex
        self._known: dict[Any, Any] = {}

    def _in_cells(self, top: int, positions: Array, barycentric: Array) -> Array:
        """The components `(q, m, *channels, C)` in the `top`-simplices at `positions`, `(m,)`.

        `barycentric`, `(q, m, top + 1)`, weighs their vertices in ascending order.
        """
        raise NotImplementedError

    def _partials_in_cells(self, top: int, positions: Array, barycentric: Array) -> Array:
        """As `_in_cells`, for the partial derivatives `(q, m, *channels, n, C)`."""
        raise NotImplementedError

    def _frame(self, top: int, positions: Array) -> tuple[list[Array], list[Array]]:
        """The corners `(m, n)` of some simplices, ascending, and the gradient of each one's λ."""
        every = ascending_corners(self._complex, self._vertices, top)
        corners = [ops(self._vertices).take(corner, positions) for corner in every]
        return corners, barycentric_gradients(corners)

    def on_cells(self, cells: Cells) -> Array:
        return self._piecewise(
            self._carried_over, cells, jumps=bool(self._degree or not self.order)
        )

    def _along(self, cells: Cells) -> Array:
        """Components that are right along the cells themselves, on which all sides agree."""
        is_top = cells._dim == self._complex.dim or not self.order
        return (
            self.on_cells(cells)
            if is_top
            else self._piecewise(self._carried_over, cells, jumps=False)
        )

    def _maps(self, top: int, positions: Array) -> SimplexMaps:
        return SimplexMaps(self.mesh.with_points(self._vertices), top, positions)

    def _straightening(self, top: int, positions: Array, barycentric: Array) -> Array:
        """`(q, m, n, n)`: the Jacobian of the map from each curved simplex to the straight one."""
        xp, corners = ops(barycentric).xp, self._frame(top, positions)[0]
        chords = xp.stack([corner - corners[0] for corner in corners[1:]], axis=-1)
        gradients = self._maps(top, positions).gradients(barycentric)
        return cast_like(chords[None, ...] @ gradients, barycentric)

    def _carried_over(self, top: int, positions: Array, barycentric: Array) -> Array:
        values = self._in_cells(top, positions, barycentric)
        if self.mesh.order == 1 or not self._degree:
            return values
        jacobian = cast_like(self._straightening(top, positions, barycentric), values)
        return pulled_components(values, jacobian, self._degree)

    def _carried_partials(self, top: int, positions: Array, barycentric: Array) -> Array:
        partials = self._partials_in_cells(top, positions, barycentric)
        if self.mesh.order == 1 or not top:
            return partials
        jacobian = cast_like(self._straightening(top, positions, barycentric), partials)
        return pulled_components(partials[..., 0], jacobian, 1)[..., None]

    def _gradient(self) -> Form:
        partials = self._partials()
        if self._degree and self.order == 1:
            raise ValueError(
                f"Expected an order above 1 for the partial derivatives of a piecewise "
                f"{self._degree}-form: at order 1 they lie in its jumps between simplices. `d` "
                "needs none. For the weak δ, take `codifferential` of a solution or an eigenform "
                "as it came, or of the cochain `integrate(form, mesh)`."
            )
        return partials

    def _partials(self) -> Form:
        """Those within each simplex."""
        if self._degree:
            require_straight(self.mesh, f"the partial derivatives of a {self._degree}-form")
        return _Partials(self)

    def _like(self) -> Array:
        return None if isinstance(self._vertices, np.ndarray) else self._vertices

    def exact_integral(self, cells: Cells) -> Array:
        if self.mesh.order > 1 and self._degree:
            if self._own_positions(cells) is None:
                raise NoExactIntegralError("These are not simplices of the form's own curved mesh")
            return curved_integrals(self._along, cells, self.order)
        corners, k = cells.points, self._degree
        library = ops(corners)
        corners = exact_points(corners) if is_exact(self._vertices) else library.floating(corners)
        if is_exact(corners) and self.order <= 1:
            nodes, weights = divide(np.ones((1, k + 1), object), k + 1), np.ones(1, object)
        else:
            corners = library.floating(corners)
            nodes, weights = rule_arrays(self.order, k, corners)
        if k and corners.shape[1] and self._own_positions(cells) is None:
            host = _floats(corners)
            simplices = self._locator().locate(host.mean(axis=0), self._members(cells, 1))[0]
            if not all(self._locator().holds(simplices, corner) for corner in host):
                raise NoExactIntegralError("Some simplices cross several of the form's own mesh")
        values = self._along(cells._with(corners)._interpolated(nodes))
        means = library.combine(library.cast(weights, values), values)
        return contract(means, oriented_volumes(corners))

    def _piecewise(self, formula: Formula, cells: Cells, *, jumps: bool) -> Array:
        points = cells.points
        common_ops(points, self._vertices, "the points and the form's values")
        if (positions := self._own_positions(cells)) is not None:
            return self._in_cofaces(formula, cells, positions, jumps)
        xp, leading = ops(points).xp, tuple(points.shape[:-1])
        flat = xp.reshape(points, (math.prod(leading), points.shape[-1]))
        members = self._members(cells, math.prod(leading[:-1]))
        values = self._where_found(formula, flat, members, jumps)
        return xp.reshape(values, (*leading, *values.shape[1:]))

    def _is_same(self, cells: Cells) -> bool:
        """Whether the cells belong to this form's very mesh, so that both move together."""
        ours, theirs = self.mesh, cells.mesh
        return bool(theirs and theirs.points is ours.points and theirs.complex is ours.complex)

    def _own_positions(self, cells: Cells) -> Array | None:
        """Where the cells stand in this form's mesh, if they do, as far as can be told."""
        ours, theirs = self.mesh, cells.mesh
        if theirs is None or not self._degree <= cells._dim <= ours.complex.dim:
            return None
        if self._is_same(cells):
            return cells.positions
        if (theirs.points.shape, theirs.order) != (ours.points.shape, ours.order):
            return None
        labels = [mesh.complex._level(0).rows for mesh in (ours, theirs)]
        is_alike = theirs.complex.counts == ours.complex.counts
        if all(map(_is_readable, [ours.points, theirs.points])):
            first, second = _floats(ours.points), _floats(theirs.points)
            rounding = max(np.finfo(first.dtype).eps, np.finfo(second.dtype).eps)
            if not np.allclose(first, second, rounding, 0):
                return None
        elif is_alike:
            return cells.positions
        if not all(map(_is_readable, [*labels, cells.positions])):
            return cells.positions if is_alike else None
        if is_alike and ours.complex == theirs.complex:
            return cells.positions
        # A region, the boundary, or any other part that kept the points.
        rows = np.sort(theirs.complex.simplices(cells._dim)[to_numpy(cells.positions)], axis=1)
        found = find_rows(np.sort(self._complex.simplices(cells._dim), axis=1), rows)
        return None if (found < 0).any() else found

    def _in_cofaces(self, formula: Formula, cells: Cells, index: Array, jumps: bool) -> Array:
        assert cells.mesh is not None
        points, own = cells.points, cells.mesh.points is self.mesh.points
        library, xp = ops(points), ops(points).xp
        index, rows = library.move(index, points), cells.mesh.complex._level(cells._dim).rows
        rows = library.take(library.move(rows, points), library.move(cells.positions, points))
        terms: list[Array] = []
        sides = 0
        for top, table in self._cofaces(cells._dim, jumps):
            found = library.take(library.move(table, points), index)
            if terms and library.is_concrete(found) and not xp.any(found > 0):
                continue
            positions = xp.where(found > 0, found - 1, found)
            above = library.take(library.move(self._complex._level(top).rows, points), positions)
            slots = library.cast(rows[:, :, None] == xp.sort(above, axis=1)[:, None, :], points)
            barycentric = xp.sum(cells._unshifted()[..., None] * slots[None, ...], axis=2)
            if not own or cells._shift is not None:
                barycentric = self._following(top, positions, barycentric, points, found > 0)
            values = formula(top, positions, barycentric)
            mask = xp.reshape(found > 0, (1, found.shape[0], *[1] * (values.ndim - 2)))
            terms.append((mask, values))
            sides = sides + xp.astype(mask, found.dtype)
        if len(terms) == 1:
            return terms[0][1]
        sums = sum(xp.where(mask, values, xp.zeros_like(values)) for mask, values in terms)
        return sums / library.cast(xp.maximum(sides, xp.ones_like(sides)), sums)

    def _cofaces(self, dim: int, every: bool) -> list[tuple[int, Array]]:
        """`coface_tables`, kept if they are known."""
        if not self._on_host:
            return coface_tables(self._complex, dim, every)
        if (dim, every) not in self._known:
            self._known[dim, every] = coface_tables(self._complex, dim, every)
        return self._known[dim, every]  # type: ignore[no-any-return]

    def _following(
        self, top: int, positions: Array, guess: Array, points: Array, meant: Array | None = None
    ) -> Array:
        """The barycentric coordinates of points, from a guess, with gradients in both.

        Where `meant`, the guess must be right: traced meshes can be compared in no other way.
        """
        xp = ops(points).xp
        corners, gradients = (
            cast_like(xp.stack(a, axis=1), points) for a in self._frame(top, positions)
        )
        if top and self.mesh.order > 1:
            maps = self._maps(top, positions)
            gap = points - cast_like(maps.points(guess), points)
            barycentric = cast_like(maps.inverse(points, guess), points)
        else:
            edges = (corners - corners[:, :1, :])[None, ...]
            gap = points - corners[None, :, 0, :] - xp.sum(guess[..., None] * edges, axis=2)
            barycentric = guess + xp.sum(gradients[None, ...] * gap[:, :, None, :], axis=-1)
        if meant is None or is_exact(points) or not top:
            return barycentric
        slack = 64 * xp.finfo(points.dtype).eps * xp.max(xp.abs(corners), axis=(1, 2))
        # Padding repeats one vertex, so its weights add up to more than 1.
        is_meant = meant[None, :] & (xp.sum(guess, axis=-1) < 1.5)
        is_elsewhere = is_meant & (xp.max(xp.abs(gap), axis=-1) > slack[None, :])
        return xp.where(is_elsewhere[..., None], math.nan, barycentric)

    def _members(self, cells: Cells, repeats: int) -> HostArray | None:
        size = self.mesh.complex.batch_size
        if cells._mesh is None or size is None or cells._mesh.complex.batch_size != size:
            return None
        return np.tile(_floats(cells.members).astype(np.int64), repeats)

    def _where_found(
        self, formula: Formula, points: Array, members: HostArray | None, jumps: bool
    ) -> Array:
        library, host, locator = ops(points), _floats(points), self._locator()
        owners = np.arange(len(host))
        if jumps:
            owners, found, weights = locator.holders(host, members)
        else:
            found, weights = locator.locate(host, members)
        dims, parts = locator.dims[found], []
        for top in np.unique(dims).tolist() or [self._complex.dim]:
            rows = np.flatnonzero(dims == top)
            positions = locator.simplices.positions[found[rows]]
            guess = weights[None, rows, : top + 1]
            if is_exact(points):
                guess = np.broadcast_to(np.eye(1, top + 1, dtype=int), guess.shape)
            here, guess = library.take(points, owners[rows])[None, ...], library.cast(guess, points)
            parts.append(
                formula(top, positions, self._following(top, positions, guess, here))[0, ...]
            )
        values, owners = library.xp.concat(parts), owners[np.argsort(dims, kind="stable")]
        if len(owners) == len(host):
            return library.take(values, np.argsort(owners))
        sums = library.segment_sum(values, owners, len(host))
        sides = np.bincount(owners).reshape(-1, *[1] * (sums.ndim - 1))
        return sums / library.cast(sides, sums)

    def _locator(self) -> Locator:
        if "locator" not in self._known:
            host = self.mesh._moved(_floats(self._vertices), to_numpy)
            precision = np.finfo(_floats(self.mesh.points[:0, ...]).dtype).eps
            self._known["locator"] = locator_of(host, self._degree, float(precision))
        return self._known["locator"]  # type: ignore[no-any-return]


class _Partials(Composite):
    form: PiecewiseForm

    def on_cells(self, cells: Cells) -> Array:
        return self.form._piecewise(self.form._carried_partials, cells, jumps=True)


def _is_readable(array: Array) -> bool:
    return ops(array).is_concrete(ops(array).stop_gradient(array))


def _floats(points: Array) -> HostArray:
    if not _is_readable(points):
        raise ValueError(
            "Expected concrete points, which are located on the host; got traced ones. Under "
            "`jit`, `vmap` and `compile`, integrate the form over its own mesh."
        )
    host = to_numpy(ops(points).stop_gradient(points))
    return np.asarray(ops(host).floating(host))
