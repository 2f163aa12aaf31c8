"""Meshes from files, graphs, images, paths and point clouds, and to and from other libraries."""

from ._cliques import clique_complex
from ._cycles import fill_cycles
from ._images import from_image, from_images
from ._networkx import from_networkx
from ._reading import MESH_SUFFIXES, read_mesh

__all__ = [
    "MESH_SUFFIXES",
    "clique_complex",
    "fill_cycles",
    "from_image",
    "from_images",
    "from_networkx",
    "read_mesh",
]
