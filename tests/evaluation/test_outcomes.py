"""Survival and continuous outcomes, and the explanation, against scikit-survival, scikit-learn and SciPy."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import KFold, cross_val_predict
from sksurv import metrics as theirs
from sksurv.compare import compare_survival
from sksurv.linear_model import CoxPHSurvivalAnalysis, IPCRidge
from sksurv.nonparametric import kaplan_meier_estimator

from skradiomics import (
    MultiKernelCox,
    evaluate,
    load_model,
    make_radiomics_model,
    make_survival,
    metrics,
    plotting,
    predict_cohort,
    save_model,
)
from skradiomics.metrics.survival import kaplan_meier
from skradiomics.model_selection.folds import split_outcomes
from tests.helpers import random_survival

KINDS = ["classes", "continuous", "survival"]


def cohort(rng, kind, n=100, strength=1.5):
    X = pd.DataFrame(rng.normal(size=(n, 6)), columns=["t1_glcm_a", "t1_glcm_b", "t1_shape_a", "t2_a", "t2_b", "age"])
    signal = strength * X["t1_glcm_a"].to_numpy()
    noisy = signal + rng.normal(size=n)
    return X, {"classes": noisy > 0, "continuous": noisy, "survival": random_survival(rng, signal)}[kind]


def default(kind, **options):
    return make_radiomics_model(features={"t1": "t1_*", "t2": "t2_*"}, clinical="age", outcome=kind, **options)


@pytest.mark.parametrize("seed", range(20))
def test_survival_metrics_are_scikit_survivals(seed):
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=rng.integers(40, 200)).round(1 + seed % 3)
    y = random_survival(rng, risk)
    y["time"] = np.ceil(y["time"] * 10) if seed % 2 else y["time"]
    y["event"][y["time"] == y["time"].max()] = True  # Else scikit-survival refuses its own weights.
    time, event_free = np.median(y["time"]), rng.random(len(y))
    assert metrics.concordance_index(y, risk) == pytest.approx(
        theirs.concordance_index_censored(y["event"], y["time"], risk)[0]
    )
    assert metrics.survival_auc(y, risk, time) == pytest.approx(theirs.cumulative_dynamic_auc(y, y, risk, [time])[0][0])
    assert metrics.survival_brier_score(y, event_free, time) == pytest.approx(
        theirs.brier_score(y, y, event_free, [time])[1][0]
    )
    groups = metrics.compare_risk_groups(y, risk > 0)
    assert groups.pvalue == pytest.approx(compare_survival(y, risk > 0)[1])
    cox = CoxPHSurvivalAnalysis(ties="efron").fit((risk > 0)[:, None].astype(float), y)
    assert groups.hazard_ratio == pytest.approx(np.exp(cox.coef_[0]), rel=1e-5)
    _, curve, (low, _) = kaplan_meier_estimator(y["event"], y["time"], conf_type="log-log")
    assert_allclose(kaplan_meier(y)["event_free"], curve, atol=1e-12)
    assert_allclose(kaplan_meier(y)["low"].to_numpy()[5:-1], low[5:-1], atol=1e-9)


def test_the_c_counts_pairs_within_folds(rng):
    X, y = cohort(rng, "survival")
    result = evaluate(CoxPHSurvivalAnalysis(), X, y, cv=KFold(4), times=[0.5, 1])
    counts = np.zeros(3)
    for train, test in KFold(4).split(X):
        risks = CoxPHSurvivalAnalysis().fit(X.iloc[train], y[train]).predict(X.iloc[test])
        counts += theirs.concordance_index_censored(y["event"][test], y["time"][test], risks)[1:4]
    assert result.metrics.loc["c_index", "value"] == pytest.approx((counts[0] + counts[2] / 2) / counts.sum())
    expected = theirs.brier_score(y, y, result.predictions["event_free_1"], [1])[1][0]
    assert result.metrics.loc["brier_1", "value"] == pytest.approx(expected)
    assert result.metrics.loc["hazard_ratio", "low"] > 1


def test_a_model_that_predicts_times_is_turned_round(rng):
    X, y = cohort(rng, "survival")
    assert evaluate(IPCRidge(), X, y, cv=3).metrics.loc["c_index", "value"] > 0.7


def test_survival_probabilities_come_true(rng):
    X, y = cohort(rng, "survival", 400, strength=1)
    model = evaluate(MultiKernelCox("linear"), X, y, cv=2).model
    true = np.exp(-0.7 * np.exp(X["t1_glcm_a"]))
    assert np.abs(model.predict_survival(X, 0.7) - true).mean() < 0.05
    assert (model.predict_table(X)["predicted"] == "high risk").mean() == pytest.approx(0.5, abs=0.06)


def test_continuous_metrics_are_scikit_learns(rng):
    X, y = cohort(rng, "continuous")
    result = evaluate(LinearRegression(), X[:60], y[:60], cv=KFold(3), test=(X[60:], y[60:]))
    predicted = cross_val_predict(LinearRegression(), X[:60], y[:60], cv=KFold(3))
    rhos = [stats.spearmanr(y[rows], predicted[rows]).statistic for rows in np.arange(60).reshape(3, 20)]
    expected = [r2_score(y[:60], predicted), mean_absolute_error(y[:60], predicted), np.mean(rhos)]
    assert_allclose(result.metrics["value"], expected)
    assert result.test_metrics.loc["r2", "value"] == pytest.approx(result.model.score(X[60:], y[60:]))


@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_evaluation(rng, tmp_path, kind):
    X, y = cohort(rng, kind, 150)
    models = {"kernel": default(kind), "lasso": default(kind, model="lasso")}
    result = evaluate(models, X[:100], y[:100], 3, test=(X[100:], y[100:]), repeats=2, permutations=3, explain=True)
    assert result.comparisons.index.tolist() == ["lasso", "t1", "t2", "clinical"]
    assert result.comparisons.loc["t2", "pvalue"] < 0.05
    assert result.pvalue == 1 / 4
    for level, group in [("view", "t1"), ("family", "glcm")]:
        explained = result.explanation.loc[level]
        assert explained.index[0] == group
        assert explained["low"].iloc[0] > 0.05 > explained["adds"].iloc[1:].max()
    assert "age" in result.explanation.loc["family"].index
    page = result.to_html(tmp_path / "report.html").read_text()
    assert "It adds (95% CI)" in page
    assert f"{result.test_metrics['value'].iloc[0]:.2f}" in page
    loaded = load_model(save_model(result.model, tmp_path / "model.skr"))
    pd.testing.assert_frame_equal(loaded.predict_table(X), result.model.predict_table(X))


@pytest.mark.parametrize("model", [RandomForestClassifier(15, random_state=0), LogisticRegression()], ids=repr)
def test_any_model_is_explained_for_each_class(rng, model):
    X, y = cohort(rng, "continuous", strength=3)
    result = evaluate(model, X.to_numpy(), np.digitize(y, [-1, 1]), cv=2, explain=True, refit=False)
    assert [result.explanation.loc[label, "family"].index[0] for label in (0, 2)] == ["0", "0"]


@pytest.mark.parametrize("model", ["kernel", "lasso"])
@pytest.mark.parametrize("kind", KINDS)
def test_noise_stays_at_chance_when_patients_repeat(kind, model):
    headlines = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        patients = np.arange(40).repeat(3)
        X = pd.DataFrame(rng.normal(size=(40, 40))[patients] + rng.normal(size=(120, 40)) / 10, patients).add_prefix(
            "f"
        )
        y = cohort(rng, kind, 40)[1][patients]
        result = evaluate(
            make_radiomics_model(features="*", model=model, outcome=kind), X, y, 2, inner_cv=2, refit=False
        )
        headlines.append(result.metrics["value"].iloc[0])
    assert np.mean(headlines) < (0.05 if kind == "continuous" else 0.6)


def test_the_wrong_kind_of_outcome_shows_the_right_call(rng):
    X, y = cohort(rng, "survival")
    days = np.ceil(y["time"] * 365).astype(int)
    for model, outcome in [
        (LogisticRegression(), days),
        (LogisticRegression(), y["time"]),
        (LogisticRegression(), y),
        (LinearRegression(), y),
        (default("survival"), days),
        (default("survival"), pd.DataFrame(y)),
    ]:
        with pytest.raises(ValueError, match=r"make_survival\(time, event\)"):
            evaluate(model, X, outcome)


@pytest.mark.parametrize("field", ["time", "event"])
def test_the_outcome_cannot_be_among_the_features(rng, field):
    X, y = cohort(rng, "survival")
    with pytest.raises(ValueError, match="'os' of X holds the outcome"):
        evaluate(make_radiomics_model(features="*", outcome="survival"), X.assign(os=1 - y[field] / 30.4), y)


def test_times_in_whole_years_give_the_observed_survival(rng):
    X, y = cohort(rng, "survival", 400, strength=0.5)
    y["time"], y["event"] = np.ceil(rng.exponential(np.exp(-0.5 * X["t1_glcm_a"]))), True
    predicted = evaluate(MultiKernelCox("linear"), X, y, 2, times=[1], refit=False).predictions["event_free_1"]
    assert predicted.mean() == pytest.approx(np.mean(y["time"] > 1), abs=0.02)


def test_survival_in_another_order_or_as_dates_is_refused(rng):
    X, y = cohort(rng, "survival")
    shuffled = pd.DataFrame(y).sample(frac=1, random_state=0)
    named = make_survival(shuffled["time"], shuffled["event"])
    with pytest.raises(ValueError, match="different orders"):
        evaluate(MultiKernelCox(), X, named)
    assert evaluate(MultiKernelCox(), X, named[np.argsort(shuffled.index)], 2).metrics.loc["c_index", "value"] > 0.7
    with pytest.raises(ValueError, match=r"\.dt\.days"):
        make_survival(pd.to_timedelta([10, 200], unit="D"), [1, 0])


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_without_scans_is_predicted_from_its_file(rng, tmp_path, kind):
    X, y = cohort(rng, kind)
    model = evaluate(default(kind), X, y, 2).model
    (tmp_path / "new.csv").write_text("Our ward\n" + X[:4].rename(columns=str.upper).to_csv(index_label="id"))
    found = predict_cohort(save_model(model, tmp_path / "model.skr"), tmp_path / "new.csv")
    expected = model.predict_table(X[:4]).select_dtypes("float")
    assert_allclose(found[expected.columns].astype(float), expected)


def test_times_beyond_the_follow_up_are_refused(rng):
    with pytest.raises(ValueError, match="in the same unit"):
        evaluate(default("survival"), *cohort(rng, "survival"), times=[365])


def test_numbers_at_risk(rng):
    from matplotlib.figure import Figure

    y = random_survival(rng, np.zeros(50))
    ax = plotting.plot_kaplan_meier(y, np.arange(50) < 20, ax=Figure().subplots())
    expected = [str(np.count_nonzero(y["time"][:20] >= tick)) for tick in ax.get_xticks()]
    assert [text.get_text() for text in ax.texts][-len(expected) :] == expected


def test_a_linear_models_importances_are_its_largest_coefficients(rng):
    from matplotlib.figure import Figure

    X, y = cohort(rng, "continuous")
    model = default("continuous", model="lasso").fit(X * [1e3, 1, 1, 1, 1, 1], -y)
    ax = plotting.plot_feature_importances(model, ax=Figure().subplots())
    assert ax.get_yticklabels()[0].get_text() == "t1__t1_glcm_a"
    assert ax.patches[0].get_width() == pytest.approx(-1.5, abs=0.4)


@pytest.mark.parametrize("kind", KINDS)
def test_rows_without_a_group_are_folded_as_one_patient(rng, kind):
    X, y = cohort(rng, kind, 40)
    named = np.arange(40.0) // 2
    unnamed = np.where(named == 3, np.nan, named)
    expected = split_outcomes(3, X, y, kind == "classes", named)
    found = split_outcomes(3, X, y, kind == "classes", unnamed)
    assert [split.test.tolist() for split in found] == [split.test.tolist() for split in expected]
