"""The Hodge Laplacian as an object: assembled and factored once, and solved with many times."""

from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.checks import instance, integer, one_of
from cochains._base.compiling import uncompiled
from cochains._complex.cell_complex import CellComplex, cells_of
from cochains._complex.cochain import Chain, Cochain
from cochains._complex.complex import SimplicialComplex
from cochains._complex.host import known
from cochains._complex.mesh import Mesh
from cochains._elements.element_form import ElementForm
from cochains._forms.metric import Metric
from cochains._forms.operands import total
from cochains._hodge.equation import Equation
from cochains._hodge.grams import is_complex
from cochains._hodge.hodge_operator import real_columns
from cochains._hodge.metrics import CochainMetric
from cochains._hodge.solvers import Solver
from cochains._hodge.system import Strategy
from cochains._topology.parts import Part

from .cochain_problem import CochainProblem
from .element_problem import ElementProblem
from .fluxes import flux_through
from .mesh_data import Data

Space: TypeAlias = Mesh | SimplicialComplex | CellComplex
# However coarse the mesh, no more than this share of the data is put down to discretisation.
_MOST_UNRESOLVED = 0.01


class Laplacian:
    """δ(w du) + d(w δu) + mass u on k-forms, assembled and factored when it is first used.

    With w = 1 and no mass that is Δ, and for a function it is −div(w ∇u) + mass u. On a mesh the
    method is the mixed one of Arnold, Falk and Winther (2006), and results are element forms. On a
    complex, or in a `metric` of cochains, they are cochains. On Torch and JAX they have gradients
    in all coefficients and data, and in the points.

    Coefficients and data are numbers, functions, forms, cochains, or arrays with a row for each top
    simplex or else for each vertex; or dictionaries of those by part, as `{"foam": 2.1, "air": 1}`.
    A part is a region's name, a subcomplex, a function that is true at the centres of the
    boundary's faces, or a list of parts.

    Args:
        mesh: A mesh or a batch in any Rⁿ, straight or curved; or a complex of either kind.
        k: The degree.
        order: r, for the space P⁻ᵣΛᵏ.
        boundary: `"absolute"`, where ⋆u and ⋆du have no trace: Neumann's condition for a function.
            `"relative"`, where the traces of u and δu are given: Dirichlet's. Or the part that is
            relative; or one bool for each k-cell, true where u is given.
        weight: w, with a positive real part.
        mass: Of either sign, or complex. For cochains, a number or one for each k-cell.
        robin: α in w ∂u/∂ν + α u = flux, on the absolute boundary or by part.
        metric: A positive `Metric`. For cochains, as for `hodge_star`.
        part: `"coexact"` keeps δ(w du) alone, which is Maxwell's operator, and `"exact"` d(w δu).
        exact_to: The exactness of the quadrature; by default 2r + 2, or what polynomials need.
        solver: Your own, in place of SuperLU. Like `scipy.sparse.linalg.factorized`, it maps a
            symmetric sparse matrix to a function of the right-hand side.

    Examples:
        >>> rod = cc.Mesh([[0, 1], [1, 2]], [[0.0], [1.5], [np.pi]])
        >>> step = cc.Laplacian(rod, 0, order=6, boundary="relative", mass=4)  # dt = 1/4
        >>> u = step.solve(4 * cc.project(lambda p: np.sin(p[..., 0]), rod, order=6))
        >>> u([np.pi / 2]).round(4)
        array([0.8])
    """

    _is_reused = True

    @uncompiled
    def __init__(
        self,
        mesh: Space,
        k: int,
        *,
        order: int = 1,
        boundary: Part = "absolute",
        weight: Data | None = None,
        mass: Data | None = None,
        robin: Data | None = None,
        metric: Metric | CochainMetric | None = None,
        part: str | None = None,
        exact_to: int | None = None,
        solver: Solver | None = None,
    ) -> None:
        if integer(k, "k") > (dim := cells_of(mesh).dim):
            raise ValueError(f"Expected a degree of at most {dim}, the mesh's dimension, got {k}.")
        if solver is not None and not callable(solver):
            raise TypeError(
                f"Expected `solver` to be a function of a sparse matrix, such as "
                f"scipy.sparse.linalg.factorized, got {solver!r:.40}."
            )
        self._part = None if part is None else one_of(part, "part", ("exact", "coexact"))
        strategy = Strategy(self._is_reused, solver)
        shared: dict[str, Any] = {"boundary": boundary, "mass": mass, "part": part}
        own: dict[str, Any] = {"weight": weight, "robin": robin, "exact_to": exact_to}
        self._arguments = dict(
            mesh=mesh, k=k, order=order, metric=metric, solver=solver, **own, **shared
        )
        self._problem: ElementProblem | CochainProblem
        if isinstance(mesh, Mesh) and isinstance(metric, str) and metric == "whitney":
            metric = None
        if isinstance(mesh, Mesh) and (metric is None or isinstance(metric, Metric)):
            self._problem = ElementProblem(
                mesh, k, strategy, order=order, metric=metric, **own, **shared
            )
            return
        for name, value in (own | {"order": None if order == 1 else order}).items():
            if value is not None:
                raise ValueError(
                    f"Expected `{name}` only on a mesh, in its own metric or a `Metric`. Cochains "
                    "take a `metric` and a `mass` with one number for each cell."
                )
        self._problem = CochainProblem(mesh, k, strategy, metric=metric, **shared)

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        Laplacian.__init__(self, **arguments)

    @uncompiled
    def solve(
        self,
        source: Data | Chain = 0,
        *,
        trace: Data | None = None,
        flux: Data | None = None,
        harmonic: str = "refuse",
    ) -> ElementForm | Cochain:
        """The u that the operator maps to the source, orthogonal to the operator's kernel.

        Args:
            source: f, with any channels. A `Chain` is a load on its simplices, such as a point
                charge or a current in a wire. In the top degree, a function is a density.
            trace: g, zero by default. On the relative part u has the trace of g, and δu that of δg,
                or none if g is a cochain; a pair `(g, h)` gives δu the trace of h. In the top
                degree, g is u's value on the absolute part, such as a pressure.
            flux: w ∂u/∂ν on the absolute part, for the outward normal ν: what flows in. It is the
                k-form ι_ν(w du), or a (k + 1)-form that stands for w du. In the top degree it is
                that of u's density, on the relative part.
            harmonic: No u reaches the part of the data in the kernel, such as the mean of f under
                Neumann's condition. `"refuse"` raises unless discretisation explains that part,
                and `"remove"` takes it out.

        Returns:
            An `ElementForm`, or a `Cochain` if the operator acts on those.
        """
        problem, operator = self._problem, self._problem.operator
        one_of(harmonic, "harmonic", ("refuse", "remove"))
        loads, fixed = problem.data(source, trace, flux)
        xp, rows = ops(loads).xp, loads.shape[0]
        both = loads
        if fixed is not None:
            blank = total([xp.zeros_like(own[:1, ...]) for own in (loads, fixed)], 1, 0)
            both = xp.concat([total([own, blank], 1, 0) for own in (loads, fixed)], axis=0)
        columns, restored = real_columns(both, halves=operator.is_complex)
        right, given = columns[:rows, ...], None if fixed is None else columns[rows:, ...]
        if harmonic == "refuse" and operator.may_be_singular:
            share = operator.kernel_share(right, given, operator.is_complex or is_complex(both))
            rounding = max(1e-6, 200 * float(xp.finfo(share.dtype).eps))
            if (host := known(share)) is None or host.max(initial=0) > rounding:
                allowed = xp.zeros_like(share) + problem.unresolved(source, trace, flux, loads)
                allowed = rounding + xp.clip(allowed, None, _MOST_UNRESOLVED)
                right = right + ops(share).on_host(self._compatible, (1, 1), share, allowed)
        return problem.result(*map(restored, operator.solve(right, given)))

    def _compatible(self, share: HostArray, allowed: HostArray) -> HostArray:
        """A zero, unless too much of the data lies in the kernel."""
        if (share > allowed).any():
            what = "harmonic" + " (its mean)" * (not self._problem.k)
            raise ValueError(
                f"The data are incompatible. About {100 * share.max():.3g}% of the source is "
                f"{what if self._part is None else 'in the kernel of this `part`'}, and no "
                "solution reaches that. Balance it, change `boundary`, add a `mass`, or pass "
                'harmonic="remove".'
            )
        return np.zeros((1, 1))

    @uncompiled
    def eigenforms(
        self, count: int, *, part: str | None = None, near: float | None = None
    ) -> tuple[Array, ElementForm | Cochain]:
        """Solutions of Au = λu, with multiplicity and with no spurious mode.

        At a repeated λ, gradients are right for functions that treat its modes alike, such as sums.

        Args:
            count: How many.
            part: Only the `"exact"` ones; the `"coexact"` ones, which are Maxwell's; or the
                `"harmonic"` ones. By default the operator's own part, or all.
            near: Those nearest to this number, in place of the lowest.

        Returns:
            The eigenvalues `(count,)`, ascending, and a form or cochain with an orthonormal channel
            for each, so that `modes[i]` belongs to `values[i]`.
        """
        problem, operator = self._problem, self._problem.operator
        part = (
            self._part if part is None else one_of(part, "part", ("exact", "coexact", "harmonic"))
        )
        if self._part not in (None, part):
            raise ValueError(f"Expected the operator's own `part`, {self._part!r}, got {part!r}.")
        if operator.is_complex:
            raise ValueError("Expected a real `weight`, `mass` and `robin` for eigenforms.")
        if part is not None and operator.has_added_terms:
            raise ValueError(
                "Expected no `mass` or `robin` with a `part`, as they mix the parts. A constant "
                "mass only adds itself to each eigenvalue."
            )
        if near is None and isinstance(problem, ElementProblem):
            problem.require_bounded_below()
        if near is not None and not np.isfinite(near := float(near)):
            raise ValueError(f"Expected `near` to be finite, got {near}.")
        values, sigma, u = operator.eigenpairs(integer(count, "count", 1), problem.like, part, near)
        return values, problem.result(sigma, u)

    @uncompiled
    def flux_through(
        self,
        part: Part,
        u: ElementForm,
        source: Data | Chain = 0,
        *,
        flux: Data | None = None,
        inside: Part | None = None,
    ) -> Array:
        """∫ w ∂u/∂ν over some faces: what flows in there, such as heat, or a conductor's charge.

        It is conservative: through all faces around a region, it balances the source and the mass
        within, to rounding.

        Args:
            part: Faces of the boundary, or of an interface.
            u: A function or a top-degree form that this operator's `solve` gave.
            source: As it was given there.
            flux: Likewise.
            inside: For an interface, the region that the flux enters.

        Returns:
            Shape `(*channels,)`, or `(members, *channels)` for a batch.
        """
        problem, u = self._problem, instance(u, ElementForm, "u")
        if not isinstance(problem, ElementProblem) or (problem.k and not problem.boundary.is_top):
            raise ValueError("Expected an operator on functions or top-degree forms of a mesh.")
        if (u.degree, u.coefficients.shape[0]) != (problem.k, problem.space.size):
            raise ValueError(f"Expected a solution of this operator, got {u!r}.")
        return flux_through(problem, part, u, source, flux, inside)

    def matrix(self) -> csr_array:
        """The symmetric matrix of the equations. The unknowns are σ = w δu, if k > 0, and u."""
        return self._equation().matrix()

    def free(self) -> HostArray:
        """The rows of `matrix` whose unknowns no boundary condition fixes."""
        sequence, k = self._problem.operator.sequence, self._problem.k
        sigmas = sequence.free(k - 1) if k and self._part != "coexact" else np.zeros(0, np.int64)
        return np.concatenate([sigmas, sequence.size(k - 1) + sequence.free(k)])

    def mass_matrix(self, degree: int | None = None) -> csr_array:
        """The inner product of the basis in degree k; in k + 1 with w; or in k − 1 with 1/w."""
        return self._equation().system.mass(self._degree(degree, 1)).copy()  # type: ignore[no-any-return]

    def d_matrix(self, degree: int | None = None) -> csr_array:
        """d, from the coefficients of degree k, or k − 1, to those of the next degree."""
        return self._problem.operator.sequence.of_degree(self._degree(degree, 0)).d_matrix()

    def _degree(self, degree: int | None, above: int) -> int:
        k = self._problem.k
        if degree is not None and not k - 1 <= integer(degree, "degree") <= k + above:
            raise ValueError(
                f"Expected a degree from {max(k - 1, 0)} to {k + above}, got {degree}."
            )
        return k if degree is None else degree

    def _equation(self) -> Equation:
        if (equation := self._problem.operator.equation()) is None:
            raise ValueError(
                "Expected coefficients that can be read. Ask for matrices outside `jit`."
            )
        return equation


class SingleUseLaplacian(Laplacian):
    """An operator for one solve, for which iterating pays sooner than factorising."""

    _is_reused = False
