"""Meshes from files, graphs, images, paths and point clouds, and to and from other libraries."""

from cochains._base.public import publish as _publish

from ._cliques import clique_complex
from ._clouds import delaunay_complex, knn_complex, rips_complex
from ._cycles import fill_cycles
from ._delimited import TABLE_SUFFIXES as TABLE_SUFFIXES
from ._delimited import WORKBOOKS as WORKBOOKS
from ._edge_lists import EdgeList as EdgeList
from ._edge_lists import named_ends as named_ends
from ._edge_lists import plain_heading as plain_heading
from ._facets import holds_facets as holds_facets
from ._facets import read_facets
from ._graph_files import GRAPH_SUFFIXES as GRAPH_SUFFIXES
from ._graph_files import graphs_in as graphs_in
from ._graph_files import only_graph as only_graph
from ._graph_files import read_graph
from ._gudhi import from_simplex_tree, to_simplex_tree
from ._images import from_image, from_images
from ._label_files import Listed as Listed
from ._label_files import listed_simplices as listed_simplices
from ._label_files import read_labels as read_labels
from ._networkx import from_networkx, to_networkx
from ._numbers import looks_measured as looks_measured
from ._numbers import looks_numeric as looks_numeric
from ._numbers import read_numbers as read_numbers
from ._path_reading import array_paths as array_paths
from ._path_reading import read_paths
from ._path_tables import constant_channel as constant_channel
from ._path_tables import is_long_table as is_long_table
from ._path_tables import table_paths as table_paths
from ._paths import from_path, from_paths
from ._ply import write_ply as write_ply
from ._problems import SIMPLEX_NAMES as SIMPLEX_NAMES
from ._problems import Problem as Problem
from ._problems import file_problems as file_problems
from ._problems import mesh_problems as mesh_problems
from ._pyg import from_pyg, to_pyg
from ._reading import MESH_SUFFIXES, read_mesh
from ._reading import MeshFile as MeshFile
from ._reading import read_mesh_file as read_mesh_file
from ._samples import TimedPaths as TimedPaths
from ._sdf import SDF_SUFFIXES as SDF_SUFFIXES
from ._sdf import SdfRecord as SdfRecord
from ._sdf import read_sdf as read_sdf
from ._table import Table as Table
from ._table import column_named as column_named
from ._table import distinct_names as distinct_names
from ._table import folded as folded
from ._table import listing as listing
from ._table import matching_columns as matching_columns
from ._table_reading import read_table as read_table
from ._table_reading import tables_in as tables_in
from ._table_writing import write_table as write_table
from ._text import read_text as read_text
from ._text import suffix_of as suffix_of
from ._text import visible_files as visible_files
from ._trimesh import from_trimesh, to_trimesh
from ._ts import ts_paths as ts_paths
from ._tu import TU_INDICATOR as TU_INDICATOR
from ._tu import TuFiles as TuFiles
from ._tu import read_tu as read_tu
from ._tu import tu_indicators as tu_indicators
from ._values import proper_rows as proper_rows
from ._vtu import write_vtu
from ._xyz import XyzFrame as XyzFrame
from ._xyz import read_xyz as read_xyz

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
