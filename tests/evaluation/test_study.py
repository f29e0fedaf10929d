import re

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold, StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler

from skradiomics import ComBatHarmonizer, MultiKernelSVC, OmegaSearchCV, ReliefSelector, evaluate, metrics, plotting
from skradiomics.datasets import make_glioma_cohort
from tests.fusion.test_search import fusion
from tests.test_recipes import small_model


@pytest.fixture
def table(rng):
    y = np.arange(60) % 3 == 0
    X = rng.normal(size=(60, 30))
    X[:, :3] += y[:, None]
    return X, y


def test_the_tables_follow_from_the_predictions(table):
    X, y = table
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    result = evaluate(fusion(), X, y, folds)
    rows = result.predictions
    assert rows["true"].tolist() == y.tolist()
    assert rows.predicted.equals(rows.probability >= rows.threshold)
    assert result.metrics.value.auc == pytest.approx(roc_auc_score(y, rows.probability))
    assert result.metrics.value.sensitivity == rows.predicted[y].mean()

    raw = cross_val_predict(fusion(), X, y, cv=folds, method="decision_function")
    assert_allclose(result.fold_metrics.auc, [roc_auc_score(y[test], raw[test]) for _, test in folds.split(X, y)])
    weak = fusion().set_params(multikernelsvc__omega=[0, 1, 0])
    alone = cross_val_predict(weak, X, y, cv=folds, method="decision_function")
    expected = [roc_auc_score(y, alone), metrics.delong_test(y, rows.probability, alone).pvalue]
    assert result.comparisons.loc["weak", ["auc", "pvalue"]].tolist() == pytest.approx(expected)
    assert result.features.folds.sum() == 3 * 9
    assert_allclose([bar.get_width() for bar in plotting.plot_omega(result).patches], result.omega.mean())


@pytest.mark.parametrize(
    "model", [fusion(), OmegaSearchCV(fusion(), 3), GridSearchCV(fusion(), {"multikernelsvc__C": [1, 9]}, cv=2)]
)
def test_held_out_labels_and_rows_change_nothing_that_scores_them(table, model):
    X, y = table
    split = [(np.arange(45), np.arange(45, 60))]
    before = evaluate(model, X, y, split).predictions
    X, y = X.copy(), np.r_[y[:45], ~y[45:]]
    X[55:] *= 9
    after = evaluate(model, X, y, split).predictions
    assert after.drop(columns="true")[:10].equals(before.drop(columns="true")[:10])


def test_views_are_not_fitted_again_for_the_comparisons(table, monkeypatch):
    fits = []
    fit = ReliefSelector.fit
    monkeypatch.setattr(ReliefSelector, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    evaluate(OmegaSearchCV(fusion(), 2), *table, cv=3)
    assert len(fits) == 3 * (2 + 1) * (3 + 1)  # Views × (inner folds + refit) × (folds + final model).


def test_groups_reach_every_inner_search(rng):
    patients = rng.permutation(120) // 3
    X, y = rng.normal(size=(40, 30))[patients] + rng.normal(0, 0.01, (120, 30)), patients % 2
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 9]})
    assert evaluate(search, X, y).metrics.value.auc > 0.9
    for result in (evaluate(search, X, y, groups=patients), evaluate(search, pd.DataFrame(X, index=patients), y)):
        assert result.metrics.value.auc < 0.7
        assert result.model.estimator.best_score_ < 0.75
        assert result.predictions.groupby(patients).fold.nunique().max() == 1
    nested = GridSearchCV(OmegaSearchCV(fusion(), 3), {"estimator__multikernelsvc__C": [1]}, cv=2)
    assert evaluate(nested, X, y, 2, patients).model.estimator.best_estimator_.view_scores_.max() < 0.8


def test_an_external_cohort_and_the_positive_class(table):
    X, y = table
    y = np.where(y, "high", "low")
    result = evaluate(LogisticRegression(), X[:42], y[:42], test=(X[42:], y[42:]), pos_label="high")
    expected = roc_auc_score(y[42:], LogisticRegression().fit(X[:42], y[:42]).decision_function(X[42:]))
    assert result.test_metrics.value.auc == pytest.approx(expected)
    predicted = result.model.predict(X[42:])
    assert predicted.tolist() == result.test_predictions.predicted.tolist()
    assert result.test_metrics.value.sensitivity == (predicted[y[42:] == "high"] == "high").mean()


def test_three_classes(rng, tmp_path):
    y = np.repeat(list("abc"), 15)
    X = rng.normal(size=(45, 30))
    X[:, :2] += 3 * np.column_stack([y == "a", y == "b"])
    result = evaluate(OmegaSearchCV(fusion(), 2), X, y, 3)
    for label in "abc":
        expected = roc_auc_score(y == label, result.predictions[f"probability_{label}"])
        assert result.metrics.loc[(label, "auc"), "value"] == pytest.approx(expected)
        assert result.comparisons.loc[(label, "strong"), "auc"] > 0.8
    assert result.to_html(tmp_path / "r.html").read_text(encoding="utf-8").count("against the rest") == 3


def test_pure_noise_stays_at_chance_and_calibrated():
    views = [
        (name, make_pipeline(MinMaxScaler(clip=True), ReliefSelector()), slice(n, n + 5000))
        for name, n in [("a", 0), ("b", 5000)]
    ]
    svc = MultiKernelSVC("chi2", {"a": slice(19), "b": slice(19, None)})
    model = OmegaSearchCV(make_pipeline(ComBatHarmonizer(site=0), ColumnTransformer(views), SMOTE(random_state=0), svc))
    values = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        site = rng.integers(3, size=(100, 1))
        X = np.hstack([site, rng.normal(site, size=(100, 10_000))])
        values.append(evaluate(model, X, rng.permutation(100) < 30).metrics.value)
    mean = pd.DataFrame(values).mean()
    assert mean.auc == pytest.approx(0.5, abs=0.05)
    assert mean.brier <= 0.3 * 0.7 + 0.02


def test_the_report_stands_alone_and_shows_markup_as_text(tmp_path):
    X, y = make_glioma_cohort(12, random_state=0)
    name = "<script>$x^$</script>"
    X, y = X.set_axis([name, "t1ce"], axis=1).rename(index="<img src=x>{}".format), np.where(y, "<b>high", "$\\low$")
    result = evaluate(small_model(X.columns, deep=False, k=3), X, y, 2)
    volumes = [scan.load().mask.sum() * np.prod(scan.load().spacing) for scan in X["t1ce"]]
    for _, rows in result.predictions.assign(volume=volumes).groupby("fold"):
        assert abs(rows.score_volume.corr(rows.volume, method="spearman")) == pytest.approx(1)
    assert set(result.features.ratio) <= {1, 2}

    page = result.to_html(tmp_path / "r.html").read_text(encoding="utf-8")
    for markup in ("<script", "<img src=x", "<b>high"):
        assert markup not in page
        assert markup.replace("<", "&lt;").replace(">", "&gt;") in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * (4 + 1 + 4)
    for setting in ("ratio=[1, 2]", "n_neighbors=10", "kernel=chi2", f"numpy {np.__version__}"):
        assert setting in page


def test_what_would_mislead_is_refused(table):
    X, y = pd.DataFrame(table[0]).rename(index="p{}".format).rename_axis("id").add_prefix("f"), table[1]
    y = pd.Series(y, X.index, name="outcome")
    for arguments, message in [
        ({"X": X.join(y)}, "still a column of X"),
        ({"y": y[::-1]}, "different orders"),
        ({"cv": RepeatedKFold(n_splits=2, n_repeats=2)}, "more than once"),
        ({"cv": KFold(2), "groups": np.arange(60) % 7}, "both sides"),
        ({"test": (X[:9], y[:9])}, "p0 is in both cohorts"),
        ({"pos_label": "yes"}, "pos_label must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(clone(LogisticRegression()), **{"X": X, "y": y} | arguments)
