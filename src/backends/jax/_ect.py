"""The Euler characteristic transform as an Equinox module."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp

from cochains._complex.mesh import Mesh
from cochains.ect._directions import unit_rows
from cochains.ect._layer import apply_layer, direction_set, layer_sharpness, threshold_set

__all__ = ["EctLayer"]


class EctLayer(eqx.Module):
    """As the Torch `EctLayer`. It starts from evenly spread directions, and so needs no key."""

    vectors: jax.Array | None
    # What is not learned is no leaf, so that not even weight decay can move it.
    _fixed: tuple[tuple[float, ...], ...] = eqx.field(static=True, repr=False)
    _thresholds: tuple[float, ...] = eqx.field(static=True, repr=False)
    sharpness: float | None = eqx.field(static=True)

    def __init__(
        self,
        ambient_dim: int,
        directions: Any = 64,
        thresholds: Any = 64,
        sharpness: float | None = 16.0,
        *,
        radius: float = 1.0,
        learn_directions: bool = True,
    ) -> None:
        vectors = direction_set(directions, ambient_dim)
        self.sharpness = layer_sharpness(sharpness, learn_directions)
        self.vectors = jnp.asarray(vectors) if learn_directions else None
        self._fixed = () if learn_directions else tuple(map(tuple, vectors.tolist()))
        self._thresholds = tuple(threshold_set(thresholds, radius).tolist())

    @property
    def directions(self) -> jax.Array:
        """The unit directions `(D, n)` now in use."""
        return jnp.asarray(self._fixed) if self.vectors is None else unit_rows(self.vectors)

    @property
    def thresholds(self) -> jax.Array:
        """The thresholds `(T,)`."""
        return jnp.asarray(self._thresholds)

    def __call__(self, mesh: Mesh) -> jax.Array:
        return apply_layer(mesh, self.directions, self.thresholds, self.sharpness)  # type: ignore[no-any-return]
