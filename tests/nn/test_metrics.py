import numpy as np
import pytest
import sklearn.metrics

from cochains._nn.metrics import auroc, roc_curve


def test_metrics_equal_scikit_learns(rng):
    labels, scores = rng.random(200) < 0.3, rng.integers(0, 9, 200)
    assert auroc(labels, scores) == pytest.approx(sklearn.metrics.roc_auc_score(labels, scores))
    expected = sklearn.metrics.roc_curve(labels, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_curve(labels, scores), expected, atol=1e-15)
