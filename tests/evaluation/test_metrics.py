import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from skradiomics import metrics


def test_the_papers_sensitivity_and_specificity():
    report = metrics.diagnostic_report([1] * 21 + [0] * 26, [1] * 18 + [0] * 27 + [1] * 2, threshold=0.5)
    assert report.index.tolist() == ["auc", "accuracy", "sensitivity", "specificity", "ppv", "npv", "f1", "mcc"]
    assert report.columns.tolist() == ["value", "low", "high"]
    assert (100 * report.loc[["sensitivity", "specificity"]]).round().to_numpy().tolist() == [
        [86, 64, 97],
        [92, 75, 99],
    ]


def test_delong_equals_proc(data):
    table = pd.read_csv(data / "statistics/aSAH.csv")
    rows = pd.read_csv(data / "statistics/delong_reference.csv").query(
        "quantity != 'covariance' and not quantity.str.startswith('unpaired')"
    )
    for quantity, a, b, expected in rows.itertuples(index=False):
        auc, low, high = metrics.diagnostic_report(table.outcome, table[a], pos_label="Poor").loc["auc"]
        found = {
            "auc": auc,
            "auc_ci95_low": low,
            "auc_ci95_high": high,
            "variance": ((auc - low) / stats.norm.ppf(0.975)) ** 2,
        }
        if quantity.startswith("paired"):
            test = metrics.delong_test(table.outcome, table[a], table[b])
            found = {
                "paired_z": test.statistic,
                "paired_p": test.pvalue,
                "paired_diff_ci95_low": test.low,
                "paired_diff_ci95_high": test.high,
            }
        assert found[quantity] == pytest.approx(expected, abs=1e-9, rel=0), (quantity, a, b)
    assert len(rows) == 18


@pytest.mark.parametrize("seed", range(5))
def test_delong_equals_its_definition_with_ties(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(40) < 15
    scores = rng.integers(6, size=(2, 40)) + y
    wins = (np.sign(scores[:, y, None] - scores[:, None, ~y]) + 1) / 2
    covariance = np.cov(wins.mean(axis=2)) / 15 + np.cov(wins.mean(axis=1)) / 25
    z = (wins[0].mean() - wins[1].mean()) / np.sqrt([1, -1] @ covariance @ [1, -1])
    assert metrics.delong_test(y, *scores)[:2] == pytest.approx((z, 2 * stats.norm.sf(abs(z))))
    assert metrics.delong_test(y, scores[0], 2 * scores[0])[:2] == (0, 1)


def test_values_and_scorers_equal_scikit_learn(rng):
    y = np.where(rng.random(80) < 0.4, "sick", "healthy")
    X = rng.normal(size=(80, 1)) + (y == "sick")[:, None]
    model = LogisticRegression().fit(X, y)
    p, predicted = model.predict_proba(X)[:, 1], model.predict(X)
    expected = {
        "auc": sk.roc_auc_score(y, p),
        "accuracy": sk.accuracy_score(y, predicted),
        "sensitivity": sk.recall_score(y, predicted, pos_label="sick"),
        "specificity": sk.recall_score(y, predicted, pos_label="healthy"),
        "ppv": sk.precision_score(y, predicted, pos_label="sick"),
        "npv": sk.precision_score(y, predicted, pos_label="healthy"),
        "f1": sk.f1_score(y, predicted, pos_label="sick"),
        "mcc": sk.matthews_corrcoef(y, predicted),
    }
    report = metrics.diagnostic_report(y, p)
    assert report.value.to_dict() == pytest.approx(expected)
    assert metrics.diagnostic_report(y, model.decision_function(X)).equals(report)
    assert metrics.diagnostic_report(y, 1 - p, pos_label="healthy").value.sensitivity == expected["specificity"]
    assert {name: scorer(model, X, y) for name, scorer in metrics.SCORERS.items()} == pytest.approx(expected)
    assert GridSearchCV(model, {"C": [1e-9, 1]}, scoring=metrics.SCORERS, refit="mcc").fit(X, y).best_params_ == {
        "C": 1
    }

    resampled = rng.integers(80, size=(4000, 80))
    truth, called = (y == "sick")[resampled], (predicted == "sick")[resampled]
    f1 = 2 * (truth & called).sum(axis=1) / (truth.sum(axis=1) + called.sum(axis=1))
    assert_allclose(report.loc["f1", ["low", "high"]], np.percentile(f1, [2.5, 97.5]), atol=0.015)


def test_a_proportion_of_no_patients_is_missing():
    assert metrics.diagnostic_report([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4]).loc["ppv"].isna().all()


def test_measures_of_probabilities(rng):
    odds = rng.normal(size=20_000)
    y = rng.random(20_000) < expit(odds)
    assert metrics.calibration_slope(y, expit(2 * odds + 1)) == pytest.approx(0.5, abs=0.02)
    assert np.isnan(metrics.calibration_slope([0, 0, 1], [0.1, 0.2, 0.9]))
    y, p = list("nnnpp"), [0.1, 0.3, 0.6, 0.2, 0.9]
    assert metrics.brier_score(y, p) == pytest.approx((0.01 + 0.09 + 0.36 + 0.64 + 0.01) / 5)
    assert_allclose(
        metrics.net_benefit(y, p, [0.2, 0.5]), [[(2 - 2 / 4) / 5, (2 - 3 / 4) / 5, 0], [0, -1 / 5, 0]], atol=1e-15
    )
    assert metrics.youden_threshold(y, p) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("y", "scores", "message"),
    [
        ([1, 1], [0, 1], "two classes"),
        ([0, 1, 2], [0, 1, 1], "pos_label"),
        ([0, 1], [0, np.nan], "NaN"),
        ([0, 1], [0, 3], "from 0 to 1"),
    ],
)
def test_bad_input(y, scores, message):
    with pytest.raises(ValueError, match=message):
        metrics.brier_score(y, scores)


@pytest.mark.parametrize("seed", range(30))
def test_youdens_threshold_is_the_best_and_the_same_for_either_class(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(12) % 2 == 1
    p = rng.random(12) * 0.7 + 0.3 * y
    threshold = metrics.youden_threshold(y, p)
    assert metrics.youden_threshold(y, 1 - p, pos_label=False) == pytest.approx(1 - threshold)
    merits = [np.mean(p[y] >= cut) + np.mean(p[~y] < cut) for cut in [threshold, *np.sort(p)[1:]]]
    assert merits[0] == pytest.approx(max(merits))
