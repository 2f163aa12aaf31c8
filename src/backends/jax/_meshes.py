"""Meshes and cochains as pytrees, and moving meshes to JAX."""

import functools
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from cochains._base.arrays import Array, ops, to_numpy
from cochains._base.checks import instance
from cochains._complex.attachments import Attachment
from cochains._complex.cell_complex import CellComplex
from cochains._complex.cochain import Chain, Cochain, SimplexValues
from cochains._complex.complex import SimplicialComplex
from cochains._complex.mesh import Mesh
from cochains._hodge.heat import HeatKernel
from cochains._nn.surroundings import Surroundings

_Movable = TypeVar("_Movable", bound=Mesh | Attachment)


def as_mesh(
    mesh: _Movable,
    dtype: DTypeLike | None = None,
    device: "jax.Device | jax.sharding.Sharding | None" = None,
) -> _Movable:
    """The mesh with its points and index tables as JAX arrays.

    Args:
        mesh: A mesh or a batch, on any backend; or likewise a cochain or a heat kernel.
        dtype: JAX's default float type unless given.
        device: A device or a sharding; JAX's default unless given.

    Examples:
        >>> from cochains.backends.jax import as_mesh
        >>> as_mesh(cc.Mesh([[0, 1]], [[0], [1]]))
        Mesh(counts=(2, 1), ambient_dim=1, JAX float32)
    """

    def convert(array: Array, dtype: DTypeLike | None = None) -> jax.Array:
        source = array if isinstance(array, jax.Array) else to_numpy(array)
        return jnp.asarray(source, dtype=dtype, device=device)

    if isinstance(mesh, Attachment):
        own = mesh.complex
        is_kept = isinstance(own, SimplicialComplex) and _has_wide_labels(own)
        like = jnp.zeros(0, dtype or float)
        return mesh._moved(own if is_kept else own._map_tables(convert), convert, like)
    points = instance(mesh, Mesh, "mesh").points
    return mesh._moved(convert(ops(points).floating(points), dtype or float), convert)


def _rebuild_values(kind: type[SimplexValues], degree: int, children: Any) -> SimplexValues:
    return kind._unchecked(children[0], degree, children[1])


def _has_wide_labels(complex: SimplicialComplex) -> bool:
    """Whether a vertex has a label that JAX's default integers would wrap around."""
    labels = complex._level(0).rows
    is_wide = isinstance(labels, np.ndarray) and labels.dtype == np.int64
    return is_wide and labels.size > 0 and labels.flat[-1] >= 2**31


def _rebuild_complex(static: SimplicialComplex | int | None, levels: Any) -> SimplicialComplex:
    if isinstance(static, SimplicialComplex):
        return static
    return SimplicialComplex._from_levels(tuple(levels), static)


# A complex with wide labels stays on the host, as a constant of the compiled function.
jax.tree_util.register_pytree_node(
    SimplicialComplex,
    lambda own: ((), own) if _has_wide_labels(own) else (own._levels, own._members),
    _rebuild_complex,
)
jax.tree_util.register_pytree_node(
    Mesh,
    lambda mesh: (tuple(mesh._parts().values()), None),
    lambda _, children: Mesh._unchecked(*children),
)
jax.tree_util.register_pytree_node(
    CellComplex,
    lambda cells: (cells._incidences, cells._member_counts),
    lambda counts, incidences: CellComplex._from_incidences(incidences, counts),
)
jax.tree_util.register_dataclass(Surroundings, ["members", "arrays"], ["network"])
jax.tree_util.register_pytree_node(
    HeatKernel,
    lambda kernel: ((kernel._complex, kernel._spectrum), kernel._degree),
    lambda degree, children: HeatKernel._unchecked(children[0], degree, children[1]),
)
for _kind in (Cochain, Chain):
    jax.tree_util.register_pytree_node(
        _kind,
        lambda made: ((made.complex, made.values), made.degree),
        functools.partial(_rebuild_values, _kind),
    )
