"""To and from trimesh."""

from typing import TYPE_CHECKING

import numpy as np

from cochains._base.optional import require
from cochains._complex.curved import require_straight
from cochains._complex.mesh import Mesh

from .values import points_in_space, proper_rows

if TYPE_CHECKING:
    import trimesh


def from_trimesh(surface: "trimesh.Trimesh") -> Mesh:
    """The mesh of a `trimesh.Trimesh`, with its vertices and faces as they are.

    trimesh splits vertices at texture seams when it loads a file; `read_mesh` does not. A face that
    names a vertex twice is dropped with a warning.

    Examples:
        >>> import trimesh
        >>> cc.io.from_trimesh(trimesh.creation.box()).complex.counts
        (8, 18, 12)
    """
    if not isinstance(surface, require("trimesh", extra="meshes").Trimesh):
        raise TypeError(
            f"Expected a trimesh.Trimesh, got {type(surface).__name__}. Of a Scene, pass "
            "scene.to_mesh()."
        )
    faces = np.array(surface.faces).reshape(-1, 3)
    return Mesh(proper_rows(faces), np.array(surface.vertices).reshape(-1, 3))


def to_trimesh(mesh: Mesh) -> "trimesh.Trimesh":
    """The points and triangles of a surface as a `trimesh.Trimesh`, with nothing merged or moved.

    Edges on no triangle are left out, and a mesh in the plane gets z = 0.

    Examples:
        >>> triangle = cc.Mesh([[0, 1, 2]], np.eye(3))
        >>> cc.io.to_trimesh(triangle).faces.tolist()
        [[0, 1, 2]]
    """
    require_straight(mesh, "trimesh")
    points = points_in_space(mesh)
    if mesh.complex.dim != 2:
        raise ValueError(
            f"Expected a mesh of dimension 2, got {mesh.complex.dim}. Of a solid, convert its "
            "boundary_complex."
        )
    faces = np.array(mesh.complex.simplices(2))
    kind: type[trimesh.Trimesh] = require("trimesh", extra="meshes").Trimesh
    return kind(points, faces, process=False)
