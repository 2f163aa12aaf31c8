"""What the converters share: checks of points and of the cochains that travel with a mesh."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from cochains._base.arrays import Array, HostArray, ops, to_numpy
from cochains._base.checks import instance
from cochains._complex.cochain import Cochain
from cochains._complex.complex import SimplicialComplex, require_same_complex
from cochains._complex.mesh import Mesh
from cochains._forms.exterior import minors


def machine_numbers(values: Array) -> HostArray:
    """`values` on the host, with exact numbers rounded to floats."""
    host = to_numpy(values)
    return np.asarray(ops(host).floating(host)) if host.dtype == object else host


def points_in_space(mesh: Mesh) -> HostArray:
    """The points as float64 in R³, padded with zeros."""
    if instance(mesh, Mesh, "mesh").ambient_dim > 3:
        raise ValueError(
            f"Expected a mesh in at most 3 dimensions, got {mesh.ambient_dim}. Project it first, "
            "as in mesh.with_points(mesh.points[:, :3])."
        )
    points = machine_numbers(mesh.points).astype(np.float64)
    return np.pad(points, ((0, 0), (0, 3 - mesh.ambient_dim)))


def cochain_on(complex: SimplicialComplex, cochain: Any, name: str, max_degree: int) -> Cochain:
    """`cochain`, if it lies on `complex` and its degree has a place in the target."""
    require_same_complex(complex, instance(cochain, Cochain, name).complex)
    if cochain.degree > max_degree:
        raise ValueError(f"Expected {name} of degree at most {max_degree}, got {cochain.degree}.")
    return cochain  # type: ignore[no-any-return]


def named_cochains(
    complex: SimplicialComplex, cochains: Mapping[str, Cochain] | None, max_degree: int
) -> dict[str, Cochain]:
    """As `cochain_on`, for a mapping from names."""
    if cochains is not None and not isinstance(cochains, Mapping):
        raise TypeError(
            f'Expected cochains by name, such as {{"flow": c}}, got {type(cochains).__name__}.'
        )
    return {
        instance(name, str, "a cochain's name"): cochain_on(complex, c, repr(name), max_degree)
        for name, c in (cochains or {}).items()
    }


def is_proper(rows: HostArray) -> HostArray:
    """Which rows name no vertex twice."""
    return np.asarray(np.diff(np.sort(rows, axis=1), axis=1).all(axis=1))


def is_flat(corners: HostArray, rounding: float | HostArray) -> HostArray:
    """Which simplices `(m, k+1, n)` could be flat if their corners moved by `rounding`."""
    sides = (corners[:, 1:] - corners[:, :1]) / (2 * np.reshape(rounding, (-1, 1, 1)))
    if sides.shape[1] > sides.shape[2]:
        return np.ones(len(sides), bool)
    # The least singular value is the distance to a flat simplex, and at least volume / |sides|ᵏ⁻¹.
    lengths = np.linalg.norm(sides, axis=(1, 2)).clip(1)
    volumes = np.linalg.norm(minors(np.moveaxis(sides, 1, 0) / lengths[:, None]), axis=-1)
    flat = volumes * lengths <= 2
    flat[flat] = np.linalg.svd(sides[flat], compute_uv=False)[:, -1] <= 2
    return np.asarray(flat)


def proper_rows(rows: HostArray) -> HostArray:
    """The rows that name no vertex twice, with a warning to the caller's caller about others."""
    proper = is_proper(rows)
    if dropped := int((~proper).sum()):
        kind = "self-loop" if rows.shape[1] == 2 else "degenerate face"
        message = f"Dropped {dropped} {kind}(s): the vertices of a simplex are distinct."
        warnings.warn(message, stacklevel=3)
    return rows[proper]
