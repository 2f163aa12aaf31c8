"""Ollivier–Ricci and Forman curvature of graphs.

A `graph` here is a complex, a mesh, a batch, a NetworkX graph, or a list of edges between any
labels. Row `i` of a result belongs to `edge_labels(graph)[i]`.
"""

from cochains._base.public import publish as _publish

from ._edges import edge_labels, forman
from ._ollivier import diameter_bound, jumps, ollivier_ricci, ollivier_ricci_pairs

__all__ = [
    "diameter_bound",
    "edge_labels",
    "forman",
    "jumps",
    "ollivier_ricci",
    "ollivier_ricci_pairs",
]

_publish(__name__)
