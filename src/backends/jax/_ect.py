"""The Euler characteristic transform as an Equinox module."""

import equinox as eqx
import jax
import jax.numpy as jnp

from cochains._base.arrays import Array, HostArray
from cochains._complex.mesh import Mesh

from .._mixins import EctMixin


class EctLayer(eqx.Module, EctMixin):
    """As the Torch `EctLayer`. It starts from evenly spread directions, and so needs no key.

    Examples:
        >>> import equinox
        >>> from cochains.backends.jax import EctLayer, as_mesh
        >>> layer = EctLayer(ambient_dim=2, directions=16, thresholds=8)
        >>> equinox.filter_jit(layer)(as_mesh(cc.Mesh([[0, 1]], np.eye(2)))).shape
        (16, 8)
    """

    vectors: jax.Array | None
    # What is not learned is no leaf, so that not even weight decay can move it.
    _fixed: tuple[tuple[float, ...], ...] = eqx.field(static=True, repr=False)
    _thresholds: tuple[float, ...] = eqx.field(static=True, repr=False)
    sharpness: float | None = eqx.field(static=True)

    __init__ = EctMixin.__init__

    def _keep(self, vectors: Array, thresholds: HostArray, learn_directions: bool) -> None:
        self.vectors = jnp.asarray(vectors) if learn_directions else None
        self._fixed = () if learn_directions else tuple(map(tuple, vectors.tolist()))
        self._thresholds = tuple(thresholds.tolist())

    @property
    def directions(self) -> jax.Array:
        """The unit directions `(D, n)` now in use."""
        return jnp.asarray(self._fixed) if self.vectors is None else super().directions

    @property
    def thresholds(self) -> jax.Array:
        """The thresholds `(T,)`."""
        return jnp.asarray(self._thresholds)

    def _constants(self) -> dict[str, jax.Array]:
        fixed = {"vectors": self.directions} if self.vectors is None else {}
        return fixed | {"thresholds": self.thresholds}

    def __call__(self, mesh: Mesh, *, key: jax.Array | None = None) -> jax.Array:
        return self._transform(mesh)  # type: ignore[no-any-return]
