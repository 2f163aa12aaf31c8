"""From walks to vectors, with gensim's word2vec."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cochains._base.arrays import HostArray
from cochains._base.checks import instance, integer
from cochains._base.limits import refuse_above
from cochains._base.optional import require
from cochains._complex.cochain import Cochain
from cochains._complex.members import join, select_members
from cochains._complex.mesh import Mesh
from cochains._graphs import EdgeValues, GraphLike, as_graph

from ._walks import node_walks, simplex_walks

# gensim silently drops the rest of a longer sentence.
MAX_WALK_LENGTH = 10_000


def node2vec(
    graph: GraphLike,
    channels: int = 64,
    *,
    p: float = 1,
    q: float = 1,
    weights: EdgeValues | None = None,
    walks: int = 10,
    length: int = 40,
    window: int = 5,
    epochs: int = 1,
    seed: int = 0,
    workers: int = 1,
) -> Cochain:
    """Vectors that are close for vertices that walks visit together (Grover and Leskovec 2016).

    Args:
        graph: A complex, a mesh, a NetworkX graph or a list of edges.
        channels: The length of each vector.
        p: See `node_walks`, as for `q`, `weights`, `walks` and `length`.
        window: How many steps to either side skip-gram predicts.
        epochs: Passes over the walks.
        seed: Of the walks and the training.
        workers: Training threads. With more than one, the result is not repeatable.

    Returns:
        A 0-cochain with values of shape `(vertices, channels)`.

    Example:
        >>> from cochains.embeddings import node2vec
        >>> node2vec([(0, 1), (1, 2), (2, 3)], channels=8).values.shape
        (4, 8)
    """
    network = as_graph(graph)
    model = _untrained(channels, length, window, epochs, seed, workers)
    paths = node_walks(network, p=p, q=q, weights=weights, walks=walks, length=length, seed=seed)
    return network.cochain(0, _trained_vectors(model, paths, seed))


def simplex2vec(
    complex: GraphLike,
    degree: int,
    channels: int = 64,
    *,
    through: str = "both",
    walks: int = 10,
    length: int = 40,
    window: int = 5,
    epochs: int = 1,
    seed: int = 0,
    workers: int = 1,
) -> Cochain:
    """Vectors that are close for k-simplices that walks visit together (Hacker 2020).

    The walks are those of `simplex_walks`, and the other arguments those of `node2vec`.

    Returns:
        A k-cochain with values of shape `(n_k, channels)`. They describe the simplices without
        their orientation.

    Example:
        >>> from cochains.embeddings import simplex2vec
        >>> simplex2vec([[0, 1, 2], [1, 2, 3]], degree=1, channels=8).values.shape
        (5, 8)
    """
    graph = as_graph(complex)
    model = _untrained(channels, length, window, epochs, seed, workers)
    paths = simplex_walks(graph, degree, through=through, walks=walks, length=length, seed=seed)
    return graph.cochain(degree, _trained_vectors(model, paths, seed))


def embedding_mesh(embedding: Cochain) -> Mesh:
    """The complex of a 0-cochain with its values as points, so that forms apply to it.

    Vertices are renumbered 0, 1, 2, ... in their order; all simplices keep their rows.

    Returns:
        A mesh with points of shape `(vertices, channels)`.

    Example:
        >>> from cochains.embeddings import embedding_mesh
        >>> mesh = embedding_mesh(cc.Cochain([(5, 70)], 0, [[0.0, 0.0], [3.0, 4.0]]))
        >>> mesh.complex.simplices(1).tolist(), mesh.points.shape
        ([[0, 1]], (2, 2))
    """
    if instance(embedding, Cochain, "embedding").degree != 0:
        raise ValueError(
            f"Expected an embedding of the vertices, of degree 0, got degree {embedding.degree}."
        )
    complex = embedding.complex
    if complex.batch_size is None:
        complex = select_members(join([complex]), np.array(0))[0]
    return Mesh(complex, embedding.values)


def _untrained(
    channels: int, length: int, window: int, epochs: int, seed: int, workers: int
) -> Any:
    remedy = "Use more walks instead."
    refuse_above(MAX_WALK_LENGTH, integer(length, "length", 2), "the length of a walk", remedy)
    return require("gensim.models", extra="embeddings").Word2Vec(
        vector_size=integer(channels, "channels", 1),
        window=integer(window, "window", 1),
        epochs=integer(epochs, "epochs", 1),
        workers=integer(workers, "workers", 1),
        seed=integer(seed, "seed") % 2**32,
        sg=1,
        min_count=1,
        # Thinning out frequent words would discard most steps on a small graph.
        sample=0,
    )


def _trained_vectors(model: Any, paths: HostArray, seed: int) -> HostArray:
    if not len(paths):
        return np.zeros((0, model.vector_size), np.float32)
    visits = np.bincount(paths.ravel())
    words = np.array(list(map(str, range(len(visits)))), object)
    model.build_vocab_from_freq(dict(zip(words, visits.tolist(), strict=True)))
    sentences = _Sentences(paths, words, np.random.default_rng([seed, 1]))
    model.train(sentences, total_examples=len(paths), epochs=model.epochs)
    return np.asarray(model.wv[words.tolist()])


@dataclass(frozen=True)
class _Sentences:
    """The walks as words, made on demand and shuffled anew for each pass."""

    paths: HostArray
    words: HostArray
    rng: np.random.Generator

    def __iter__(self) -> Iterator[list[str]]:
        order = self.rng.permutation(len(self.paths))
        for start in range(0, len(order), 1024):
            yield from self.words[self.paths[order[start : start + 1024]]].tolist()
