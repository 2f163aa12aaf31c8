import numpy as np

import cochains as cc
from cochains._nn.recipes.neighbourhood import log_walk_counts


def test_walk_counts_equal_an_enumeration():
    edges = [[0, 1], [1, 2], [2, 0], [2, 3], [3, 4], [4, 1]]
    mesh = cc.Mesh([*edges, [5]], np.zeros((6, 1)))
    steps, walks = edges + [edge[::-1] for edge in edges], [[vertex] for vertex in range(6)]
    for counts in log_walk_counts(mesh, np.eye(6), 4):
        walks = [[*w, b] for w in walks for a, b in steps if a == w[-1] and [b] != w[-2:-1]]
        expected = np.zeros((6, 6))
        np.add.at(expected, ([w[0] for w in walks], [w[-1] for w in walks]), 1)
        assert np.array_equal(counts, np.log2(1 + expected))
