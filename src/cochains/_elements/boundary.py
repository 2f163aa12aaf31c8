"""What boundary data need of a mesh's geometry: normals, tangents, and how much it bends."""

import numpy as np

from cochains._base.arrays import Array, HostArray, ops
from cochains._base.constants import aligned, move_axis
from cochains._complex.complex import SimplicialComplex
from cochains._complex.curved import SimplexMaps
from cochains._complex.mesh import Mesh
from cochains._forms.cells import Cells
from cochains._forms.exterior import interior_components
from cochains._forms.form import Composite, Form, components_at, contraction
from cochains._forms.matrices import as_components
from cochains._forms.metric import Metric
from cochains._geometry.volumes import ascending_corners, frame_of
from cochains._topology.parts import Masks

from .piecewise import PiecewiseForm


class NormalPart(Composite):
    """ι_ν ω on the faces that bound some simplices, for the outward unit normal ν.

    Both ω and ν are taken from inside, so ω may jump across the faces.

    Args:
        form: ω.
        complex: With its tables in NumPy.
        metric: In which ν is normal and has length 1.
        inside: The simplices.
    """

    def __init__(
        self, form: Form, complex: SimplicialComplex, metric: Metric | None, inside: Masks
    ) -> None:
        super().__init__(form, form.degree - 1)
        self._complex, self._metric, self._inside = complex, metric, inside

    def _reads_cells(self) -> bool:
        return True

    def on_cells(self, cells: Cells) -> Array:
        mesh, points, top = cells.mesh, cells.points, cells._dim + 1
        assert mesh is not None
        library, positions = ops(points), ops(cells.positions).to_numpy(cells.positions)
        xp, chosen = library.xp, np.flatnonzero(self._inside[top])
        cofaces = np.zeros(self._complex.count(top - 1), np.int64)
        cofaces[self._complex._host_level(top).faces[chosen]] = chosen[:, None]
        cofaces = cofaces[positions]
        rows, above = self._complex.simplices(top - 1)[positions], self._complex.simplices(top)
        own, ascending = (
            rows[:, :, None] == vertices[:, None, :]
            for vertices in (above[cofaces], np.sort(above[cofaces], axis=1))
        )

        def in_cofaces(slots: HostArray) -> Array:
            weights = library.cast(cells.barycentric, points)[..., None]
            return xp.sum(weights * library.cast(slots[None], points), axis=2)

        within = Cells.of(mesh, top, cofaces)._with(points)
        within._nodes = in_cofaces(own)
        edges = move_axis(SimplexMaps(mesh, top, cofaces).edges(in_cofaces(ascending)), 0, -2)
        lowered = edges
        if self._metric is not None:
            lowered = library.matmul(edges, components_at(self._metric._rows, within))
        # The normal is minus the gradient of λ, for the vertex that lies opposite to the face.
        opposite = 1.0 - ascending.sum(axis=1)
        slopes = library.cast((opposite[:, 1:] - opposite[:, :1])[None, :, :, None], points)
        gradient = library.matmul(xp.linalg.inv(library.matmul(lowered, edges.mT)), slopes)
        normals = -xp.sum(gradient * edges, axis=-2) / xp.sqrt(xp.sum(gradient * slopes, axis=-2))
        pair = aligned(normals, components_at(self.form, within), 2)
        return interior_components(*pair, self.form.degree, self._ambient_dim)


class _Projectors(PiecewiseForm):
    """The matrix that projects on each simplex, as a function with the channels `(n, n)`."""

    def _in_cells(self, top: int, positions: Array, barycentric: Array) -> Array:
        matrices = _projectors(self._frame(top, positions)[0])[None, ..., None]
        return ops(matrices).xp.broadcast_to(matrices, (barycentric.shape[0], *matrices.shape[1:]))


def flat_codifferential(form: Form, mesh: Mesh) -> Form:
    """δ within a flat mesh that does not fill its Rⁿ: −Σ ι_e ∂_e ω for orthonormal tangents e."""
    rows = as_components(_Projectors(mesh, 0, mesh.points, 0), 1)
    terms = contraction(rows, form._gradient())
    return terms._mapped(lambda values: -ops(values).xp.sum(values, axis=-2), form.degree - 1)


def bends(complex: SimplicialComplex, points: Array, dim: int, chosen: HostArray) -> Array:
    """sin² of the angle between each two of the chosen `dim`-simplices that share a face."""
    library, positions = ops(points), np.flatnonzero(chosen)
    faces = complex._host_level(dim).faces[positions].ravel()
    order = np.argsort(faces, kind="stable")
    is_shared = faces[order[1:]] == faces[order[:-1]]
    corners = [library.take(c, positions) for c in ascending_corners(complex, points, dim)]
    matrices = _projectors(corners)
    first, second = (
        library.take(matrices, side[is_shared] // (dim + 1)) for side in (order[1:], order[:-1])
    )
    return library.xp.sum((first - second) ** 2, axis=(1, 2)) / 2


def _projectors(corners: list[Array]) -> Array:
    frame = frame_of(corners)
    pairs = zip(frame.edges, frame.gradients, strict=True)
    return sum(edge[:, :, None] * gradient[:, None, :] for edge, gradient in pairs)
