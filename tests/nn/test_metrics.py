import numpy as np
import pytest
import scipy.stats
import sklearn.metrics

from cochains._nn.metrics import auroc, roc_curve, scores
from cochains._nn.outputs import Outputs


def test_metrics_equal_scikit_learns(rng):
    labels, marks = rng.random(200) < 0.3, rng.integers(0, 9, 200)
    assert auroc(labels, marks) == pytest.approx(sklearn.metrics.roc_auc_score(labels, marks))
    expected = sklearn.metrics.roc_curve(labels, marks, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_curve(labels, marks), expected, atol=1e-15)


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_of_classes_equal_scikit_learns(rng, classes):
    labels, chances = rng.integers(0, classes, 200), rng.dirichlet([1] * classes, 200).round(1)
    outputs = Outputs(
        "binary" if classes == 2 else "multiclass", ("y",), (tuple("abcd"[:classes]),)
    )
    chances = chances[:, -outputs.width :]
    chosen, truth = outputs.choose(chances)[:, 0], np.eye(classes)[labels][:, -outputs.width :]
    assert scores(outputs, labels[:, None].astype(float), chances) == pytest.approx(
        {
            "auroc": sklearn.metrics.roc_auc_score(truth, chances),
            "accuracy": sklearn.metrics.accuracy_score(labels, chosen),
            "average_precision": sklearn.metrics.average_precision_score(truth, chances),
            "mcc": sklearn.metrics.matthews_corrcoef(labels, chosen),
            "balanced_accuracy": sklearn.metrics.balanced_accuracy_score(labels, chosen),
        }
    )


def test_scores_of_values_equal_scikit_learns_and_scipys(rng):
    true = rng.integers(0, 9, (100, 1)).astype(float)
    found = (true + rng.normal(size=true.shape)).round()
    assert scores(Outputs("regression", ("y",), (), (0,), (1,)), true, found) == pytest.approx(
        {
            "rmse": sklearn.metrics.root_mean_squared_error(true, found),
            "mae": sklearn.metrics.mean_absolute_error(true, found),
            "r2": sklearn.metrics.r2_score(true, found),
            "spearman": scipy.stats.spearmanr(true, found).statistic,
        }
    )
