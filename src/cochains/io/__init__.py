"""Meshes from files, graphs, images, paths and point clouds, and to and from other libraries."""

from cochains._base.public import publish as _publish
from cochains._builders.cliques import clique_complex
from cochains._builders.clouds import delaunay_complex, knn_complex, rips_complex
from cochains._builders.cycles import fill_cycles
from cochains._builders.images import from_image, from_images
from cochains._builders.paths import from_path, from_paths
from cochains._converters.gudhi import from_simplex_tree, to_simplex_tree
from cochains._converters.networkx import from_networkx, to_networkx
from cochains._converters.pyg import from_pyg, to_pyg
from cochains._converters.trimesh import from_trimesh, to_trimesh
from cochains._formats.graphs.reading import read_graph
from cochains._formats.meshes.facets import read_facets
from cochains._formats.meshes.meshio import from_meshio
from cochains._formats.meshes.reading import MESH_SUFFIXES, read_mesh
from cochains._formats.meshes.vtu import write_vtu
from cochains._formats.paths.reading import read_paths

__all__ = [
    "MESH_SUFFIXES",
    "clique_complex",
    "delaunay_complex",
    "fill_cycles",
    "from_image",
    "from_images",
    "from_meshio",
    "from_networkx",
    "from_path",
    "from_paths",
    "from_pyg",
    "from_simplex_tree",
    "from_trimesh",
    "knn_complex",
    "read_facets",
    "read_graph",
    "read_mesh",
    "read_paths",
    "rips_complex",
    "to_networkx",
    "to_pyg",
    "to_simplex_tree",
    "to_trimesh",
    "write_vtu",
]

_publish(__name__)
