"""Whether clustering the embeddings recovers planted blocks.

Run as `python -m benchmarks.embeddings`.
"""

import time

import networkx as nx
import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from cochains.embeddings import node2vec, simplex2vec
from cochains.io import clique_complex

from ._measure import print_table

BLOCKS, SIZE, INSIDE, BETWEEN, SEEDS = 3, 20, 0.8, 0.1, 3


def recovery(degree: int, seed: int) -> tuple[int, float, float, float]:
    """Simplices, the share of them within a block, their adjusted Rand index, and seconds."""
    graph = nx.planted_partition_graph(BLOCKS, SIZE, INSIDE, BETWEEN, seed=seed)
    complex = clique_complex(graph, degree + 1)
    start = time.process_time()
    if degree:
        embedding = simplex2vec(complex, degree, 16, seed=seed)
    else:
        embedding = node2vec(complex, 16, seed=seed)
    spent = time.process_time() - start
    # All simplices are clustered, but those that span two blocks have no true block to score.
    clusters = KMeans(BLOCKS, n_init=10, random_state=seed).fit_predict(embedding.values)
    blocks = complex.simplices(degree) // SIZE
    inside = np.ptp(blocks, axis=1) == 0
    score = adjusted_rand_score(blocks[inside, 0], clusters[inside])
    return len(blocks), inside.mean(), score, spent


if __name__ == "__main__":
    rows = []
    for degree, name in enumerate(["node2vec", "1-simplex2vec", "2-simplex2vec"]):
        counts, inside, scores, spent = np.array([recovery(degree, s) for s in range(SEEDS)]).T
        sizes = f"{counts.mean():,.0f}", f"{inside.mean():.0%}"
        rows.append((name, *sizes, f"{scores.min():.3f}", f"{spent.mean():.2f}"))
    print_table(["method", "simplices", "within a block", "least ARI", "seconds"], rows)
