"""Meshes from files, graphs, images, paths and point clouds, and to and from other libraries."""

from cochains._base.public import publish as _publish

from ._cliques import clique_complex
from ._clouds import delaunay_complex, knn_complex, rips_complex
from ._cycles import fill_cycles
from ._gudhi import from_simplex_tree, to_simplex_tree
from ._images import from_image, from_images
from ._networkx import from_networkx, to_networkx
from ._paths import from_path, from_paths
from ._pyg import from_pyg, to_pyg
from ._reading import MESH_SUFFIXES, read_mesh
from ._trimesh import from_trimesh, to_trimesh
from ._vtu import write_vtu

__all__ = [
    "MESH_SUFFIXES",
    "clique_complex",
    "delaunay_complex",
    "fill_cycles",
    "from_image",
    "from_images",
    "from_networkx",
    "from_path",
    "from_paths",
    "from_pyg",
    "from_simplex_tree",
    "from_trimesh",
    "knn_complex",
    "read_mesh",
    "rips_complex",
    "to_networkx",
    "to_pyg",
    "to_simplex_tree",
    "to_trimesh",
    "write_vtu",
]

_publish(__name__)
