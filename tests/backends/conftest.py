import numpy as np
import pytest

import cochains as cc


@pytest.fixture
def make_meshes():
    """Random ragged batches in R³ with an isolated vertex, an edge and triangles."""

    def make(members=4, seed=0):
        rng = np.random.default_rng(seed)
        shapes = [[[0, 1, 2], [2, 1, 3]], [[0]], [[1, 0]], [[0, 2, 1], [2, 3]]]
        lists = [shapes[(member + seed) % 4] for member in range(members)]
        return cc.batch([cc.Mesh(simplices, rng.normal(size=(4, 3))) for simplices in lists])

    return make
