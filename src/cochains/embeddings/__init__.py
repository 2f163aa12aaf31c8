"""Vectors for vertices and simplices, learned from random walks."""

from cochains._base.public import publish as _publish

from ._skip_gram import embedding_mesh, node2vec, simplex2vec
from ._walks import node_walks, simplex_walks

__all__ = ["embedding_mesh", "node2vec", "node_walks", "simplex2vec", "simplex_walks"]

_publish(__name__)
