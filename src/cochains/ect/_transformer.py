"""Local transforms as features for scikit-learn."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from cochains._base.arrays import HostArray, as_array, to_numpy
from cochains._base.checks import instance, integer
from cochains._base.optional import require
from cochains._base.public import publish
from cochains._complex.batching import vertex_points
from cochains._complex.mesh import Mesh

from ._arguments import real
from ._directions import direction_set, threshold_set
from ._local import local_ect

_base = require("sklearn.base", extra="sklearn")
_validation = require("sklearn.utils.validation", extra="sklearn")


class LocalEctTransformer(_base.TransformerMixin, _base.BaseEstimator):  # type: ignore[misc,name-defined]
    """Maps vertices of one mesh to their flattened local ECTs, for node classification.

    The samples `X` are vertex labels, of shape `(samples,)` or `(samples, 1)`. A split or a
    cross-validation therefore divides the vertices, while neighbourhoods are always taken in the
    whole mesh. No class label is read.

    Args:
        mesh: The graph or complex, with the node features as its points.
        hops: The radius of the neighbourhoods, or several, whose transforms stand side by side.
        directions: D, for that many evenly spread directions, or vectors `(D, n)`, which are
            scaled to unit length.
        thresholds: T, for that many over the heights that can occur, or the heights `(T,)`.
        sharpness: As in `local_ect`.
        centred: As in `local_ect`.
        with_points: Whether each vertex's own n features come first in its row.
        seed: As in `spread_directions`.

    Attributes:
        directions_: The directions `(D, n)`, once fitted.
        thresholds_: The thresholds `(T,)`, once fitted.

    Examples:
        >>> from cochains.ect import LocalEctTransformer
        >>> path = cc.Mesh([[0, 1], [1, 2]], [[0], [2], [1]])
        >>> LocalEctTransformer(path, directions=[[1]], thresholds=[0, 1, 2]).fit_transform([0, 1])
        array([[1., 1., 1.],
               [1., 2., 1.]])
    """

    def __init__(
        self,
        mesh: Mesh,
        *,
        hops: int | Sequence[int] = 1,
        directions: Any = 16,
        thresholds: Any = 16,
        sharpness: float | None = None,
        centred: bool = False,
        with_points: bool = False,
        seed: int = 0,
    ) -> None:
        self.mesh, self.hops = mesh, hops
        self.directions, self.thresholds, self.sharpness = directions, thresholds, sharpness
        self.centred, self.with_points, self.seed = centred, with_points, seed

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the directions and thresholds, which depend on the mesh alone."""
        _vertices(X)
        self._radii()
        mesh = instance(self.mesh, Mesh, "mesh")
        self.directions_ = direction_set(self.directions, mesh.ambient_dim, self.seed)
        heights = to_numpy(real(vertex_points(mesh), "points")) @ self.directions_.T
        middle = (heights.max() + heights.min()) / 2 if heights.size else 0.0
        if self.centred and heights.size:
            middle, radius = 0.0, np.ptp(heights, axis=0).max()
        else:
            radius = np.abs(heights - middle).max(initial=0)
        # A margin keeps rounding from deciding whether the extreme vertices count.
        self.thresholds_ = threshold_set(self.thresholds, 1.001 * float(radius) or 1.0)
        if np.ndim(self.thresholds) == 0:
            self.thresholds_ = self.thresholds_ + middle
        return self

    def transform(self, X: Any) -> HostArray:
        """One row for each vertex, ordered as `get_feature_names_out` names the columns."""
        _validation.check_is_fitted(self)
        vertices, columns = _vertices(X), []
        grid = self.directions_, self.thresholds_, self.sharpness
        for hops in self._radii():
            curves = local_ect(self.mesh, *grid, hops=hops, centred=self.centred, vertices=vertices)
            width = curves.shape[1] * curves.shape[2]
            columns.append(to_numpy(curves).reshape(len(vertices), width))
        if self.with_points:
            columns.insert(0, to_numpy(self.mesh.points)[vertices.astype(np.int64)])
        return np.concatenate(columns, axis=1, dtype=float, casting="unsafe")

    def get_feature_names_out(self, input_features: Any = None) -> HostArray:
        """`x0`, `x1`, ... for the points, then names like `hops1_direction0_threshold0`."""
        _validation.check_is_fitted(self)
        names = [f"x{i}" for i in range(self.mesh.ambient_dim if self.with_points else 0)]
        names += [
            f"hops{hops}_direction{direction}_threshold{threshold}"
            for hops in self._radii()
            for direction, threshold in np.ndindex(len(self.directions_), len(self.thresholds_))
        ]
        return np.array(names, dtype=object)

    def _radii(self) -> list[int]:
        radii = [integer(hops, "hops") for hops in np.ravel(self.hops).tolist()]
        if not radii:
            raise ValueError("Expected at least one number of hops, got none.")
        return radii


def _vertices(samples: Any) -> HostArray:
    labels = to_numpy(as_array(samples, "vertices"))
    if labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"Expected X to hold vertex labels, of shape (samples,) or (samples, 1), got "
            f"{labels.shape}. The node features belong in the mesh, as its points."
        )
    return labels.ravel()


publish("cochains.ect", LocalEctTransformer)
