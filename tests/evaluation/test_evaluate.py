import pickle
import re

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler

from skradiomics import (
    ComBatHarmonizer,
    MultiKernelSVC,
    OmegaSearchCV,
    ReliefSelector,
    Scan,
    TextureExtractor,
    evaluate,
    metrics,
    plotting,
)
from skradiomics.datasets import make_glioma_cohort
from skradiomics.evaluation.permutation import permuted_rows
from tests.fusion.test_search import fusion
from tests.test_models import small_model


def pairs_within_folds(positive, scores, folds):
    positive, scores, folds = map(np.asarray, (positive, scores, folds))
    is_pair = (folds[:, None] == folds) & positive[:, None] & ~positive
    return np.mean((np.sign(scores[:, None] - scores)[is_pair] + 1) / 2)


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
    assert result.metrics.value.auc == pytest.approx(pairs_within_folds(y, rows.probability, rows.fold))
    assert result.metrics.value.sensitivity == pytest.approx(rows.predicted[y].mean())

    raw = cross_val_predict(fusion(), X, y, cv=folds, method="decision_function")
    assert_allclose(result.fold_metrics.auc, [roc_auc_score(y[test], raw[test]) for _, test in folds.split(X, y)])
    weak = fusion().set_params(multikernelsvc__omega=[0, 1, 0])
    alone = cross_val_predict(weak, X, y, cv=folds, method="decision_function")
    assert result.comparisons.loc["weak", "auc"] == pytest.approx(pairs_within_folds(y, alone, rows.fold))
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
        assert result.metrics.low.auc < 0.5
        assert result.model.estimator_.best_score_ < 0.75
        assert result.predictions.groupby(patients).fold.nunique().max() == 1
    nested = GridSearchCV(OmegaSearchCV(fusion(), 3), {"estimator__multikernelsvc__C": [1]}, cv=2)
    assert evaluate(nested, X, y, 2, patients).model.estimator_.best_estimator_.view_scores_.max() < 0.8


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
        expected = pairs_within_folds(y == label, result.predictions[f"probability_{label}"], result.predictions.fold)
        assert result.metrics.loc[(label, "auc"), "value"] == pytest.approx(expected)
        assert result.comparisons.loc[(label, "strong"), "auc"] > 0.8
    assert result.to_html(tmp_path / "r.html").read_text(encoding="utf-8").count("against the rest</h3>") == 3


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
    assert "synthetic_" not in page
    page = result.to_html(tmp_path / "r.html", name_patients=True).read_text(encoding="utf-8")
    for markup in ("<script", "<img src=x", "<b>high"):
        assert markup not in page
        assert markup.replace("<", "&lt;").replace(">", "&gt;") in page
    assert re.findall(r'(?:src|href)="(?!#)(.{5})', page) == ["data:"] * (1 + 4 + 4)
    for setting in ("ratio=[1, 2]", "n_neighbors=10", "kernel=chi2", f"numpy {np.__version__}"):
        assert setting in page


def test_what_would_mislead_is_refused(table):
    X, y = pd.DataFrame(table[0]).rename(index="p{}".format).rename_axis("id").add_prefix("f"), table[1]
    y = pd.Series(y, X.index, name="outcome")
    for arguments, message in [
        ({"X": X.join(y)}, "still a column of X"),
        ({"y": y[::-1]}, "different orders"),
        ({"cv": LeaveOneOut()}, "leave-one-out.*cv=5 with repeats=10"),
        ({"cv": KFold(2), "repeats": 2}, "repeats needs cv as a number"),
        ({"y": np.arange(60) < 2}, "only one training patient"),
        ({"test": (X[:9], y[:9]), "refit": False}, "Leave out refit=False"),
        ({"cv": KFold(2), "groups": np.arange(60) % 7}, "both sides"),
        ({"test": (X[:9], y[:9])}, "p0 is in both cohorts"),
        ({"pos_label": "yes"}, "pos_label must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(clone(LogisticRegression()), **{"X": X, "y": y} | arguments)


def test_several_models_meet_on_the_same_folds(table):
    X, y = table
    models = {"linear": LogisticRegression(), "nearest": KNeighborsClassifier(), "twin": LogisticRegression()}
    result = evaluate(models, X[:45], y[:45], test=(X[45:], y[45:]), repeats=2)
    alone = evaluate(models["nearest"], X[:45], y[:45], test=(X[45:], y[45:]), repeats=2)
    assert result["nearest"].metrics.equals(alone.metrics)
    assert result["nearest"].test_metrics.equals(alone.test_metrics)
    assert result.comparisons.loc["nearest", ["auc", "low", "high"]].tolist() == alone.metrics.loc["auc"].tolist()
    assert result.comparisons.loc["twin", ["difference", "pvalue"]].tolist() == [0, 1]
    assert result["nearest"].comparisons.difference["linear"] == -result.comparisons.difference["nearest"]
    assert result.all_predictions.groupby(["model", "repeat"]).row.nunique().tolist() == [45] * 6

    rows = result.test_predictions
    expected = metrics.delong_test(rows["true"], rows.probability, rows.score_nearest)
    assert result.test_comparisons.pvalue["nearest"] == pytest.approx(expected.pvalue)
    report = metrics.diagnostic_report(rows["true"], rows.probability, rows.threshold)
    assert_allclose(result.test_metrics[:8], report)


def test_repeats_from_a_number_or_a_splitter(table):
    X, y = table
    once, thrice = (evaluate(LogisticRegression(), X, y, repeats=repeats).predictions for repeats in (1, 3))
    assert thrice[thrice["repeat"] == 1].equals(once)
    assert len({tuple(rows.fold % 5) for _, rows in thrice.groupby("repeat")}) == 3

    folds = RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=0)
    result = evaluate(LogisticRegression(), X, y, folds)
    assert result.predictions.groupby("repeat").fold.nunique().tolist() == [4] * 3
    assert result.metrics.value.auc == pytest.approx(
        cross_val_score(LogisticRegression(), X, y, cv=folds, scoring="roc_auc").mean()
    )


def test_copies_of_rows_or_of_repeats_make_nothing_surer(table):
    X, y = table
    splits = list(StratifiedKFold(3).split(X, y))
    model = make_pipeline(FunctionTransformer(lambda X: np.asarray(X)[:, :1]), LogisticRegression())
    plain = evaluate(model, X, y, splits).metrics
    assert_allclose(evaluate(model, X, y, splits * 4).metrics[:6], plain[:6])
    fivefold = [[(5 * rows[:, None] + np.arange(5)).ravel() for rows in split] for split in splits]
    lesions = evaluate(model, X.repeat(5, axis=0), y.repeat(5), fivefold, np.arange(300) // 5).metrics
    assert_allclose(lesions.loc["auc"], plain.loc["auc"])


def test_a_perfect_split_proves_only_so_much():
    y = np.arange(20) % 2
    result = evaluate(
        LogisticRegression(),
        y[:, None] + np.arange(20)[:, None] / 100,
        y,
        test=([[0], [0.1], [1], [1.1]], [0, 0, 1, 1]),
    )
    auc, low, high = result.metrics.loc["auc"]
    assert 0.5 < low < 0.9 < auc == high == 1
    assert result.test_metrics.loc["auc", "low"] < 0.5


def test_folds_of_one_class_add_no_pairs(rng):
    X, y = rng.normal(size=(100, 3)), np.arange(100) < 6
    rows = (result := evaluate(LogisticRegression(), X, y, cv=10)).predictions
    assert len(result.fold_metrics) == 6
    assert result.metrics.value.auc == pytest.approx(pairs_within_folds(y, rows.probability, rows.fold))


@pytest.mark.parametrize("n_folds", [1, 7])
def test_the_roc_curve_has_the_headlines_area(rng, n_folds):
    y, folds = rng.random(90) < 0.3, rng.integers(n_folds, size=90)
    scores = rng.integers(8, size=90) + 2 * y + 10 * folds
    line = plotting.plot_roc(y, scores, folds=folds).lines[1]
    assert np.trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(pairs_within_folds(y, scores, folds))


def balls(radii, rng):
    distance = np.linalg.norm(np.indices((15, 15, 15)) - 7, axis=0)
    return pd.DataFrame({"ct": [Scan(rng.normal(size=distance.shape), distance <= radius) for radius in radii]})


@pytest.mark.parametrize("direction", [1, -1])
def test_volume_never_flatters_the_model(rng, direction):
    y = np.arange(20) % 2
    X, external = (
        balls(4.5 + 1.5 * sign * (y - 0.5) + rng.uniform(-1, 1, 20), rng) for sign in (direction, -direction)
    )
    views = ColumnTransformer([(name, TextureExtractor("firstorder_Mean"), ["ct"]) for name in ("volume", "b")])
    model = make_pipeline(views, MultiKernelSVC(views={"volume": [0], "b": [1]}))
    result = evaluate({"b": model}, X, y, 2, test=(external, y))
    for comparisons in (result.comparisons, result.test_comparisons):
        assert comparisons.index.tolist() == ["volume", "b (view)", "volume (baseline)"]
        assert comparisons.auc["volume (baseline)"] > 0.75
    sizes = [scan.load().mask.sum() for scan in external["ct"]]
    assert result.test_comparisons.auc["volume (baseline)"] == pytest.approx(
        roc_auc_score(y, -direction * np.array(sizes))
    )


def test_a_held_out_fold_is_transformed_once(table):
    sizes = []
    count = FunctionTransformer(lambda X: sizes.append(len(X)) or X)
    result = evaluate(OmegaSearchCV(make_pipeline(count, fusion()), 2), *table, cv=[(np.arange(49), np.arange(49, 60))])
    assert len(result.comparisons) == 3
    assert sizes.count(11) == 1


def test_only_the_features_that_a_model_uses_are_listed(table):
    X, y = pd.DataFrame(table[0]).add_prefix("f"), table[1]
    lasso = make_pipeline(MinMaxScaler(), LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0))
    train = np.arange(45)
    used = X.columns[clone(lasso).fit(X[:45], y[:45])[-1].coef_[0] != 0]
    assert 0 < len(used) < 15
    assert evaluate(lasso, X, y, [(train, np.arange(45, 60))]).features.index.tolist() == used.tolist()
    silent = fusion().set_params(multikernelsvc__omega=[1, 1, 0])
    assert not evaluate(silent, X, y, 2).features.index.str.startswith("noise").any()


def test_the_permutation_test(table, rng):
    X, y = table
    result = evaluate(LogisticRegression(), X, y, 3, permutations=19)
    assert (result.pvalue, evaluate(LogisticRegression(), X, y, 3).pvalue) == (0.05, None)
    assert result.permutation_scores.mean() == pytest.approx(0.5, abs=0.06)

    # With five copies of each patient, moving single rows would give a null that is far too narrow.
    patients = np.arange(100) // 5
    X, y = rng.normal(size=(20, 3))[patients], patients % 2
    scores = evaluate(LogisticRegression(), X, y, 2, patients, permutations=40).permutation_scores
    assert scores.std() > 0.1


@pytest.mark.parametrize("is_mixed", [False, True])
def test_permutations_move_whole_patients(rng, is_mixed):
    patients = rng.permutation(np.arange(12).repeat([1, 2, 3] * 4))
    y = rng.integers(2, size=24) if is_mixed else patients % 2

    def outcomes(y):
        lists = [y[patients == patient].tolist() for patient in range(12)]
        return [sorted(labels) if len(set(labels)) > 1 else labels[:1] for labels in lists]

    permuted = y[permuted_rows(y, patients, rng)]
    assert outcomes(permuted) != outcomes(y)
    assert sorted(outcomes(permuted)) == sorted(outcomes(y))


def test_the_final_model_is_an_estimator_that_keeps_no_patient(table):
    X, y = pd.DataFrame(table[0]).add_prefix("f"), table[1]
    patients = [f"MRN{row // 3}-{label}" for row, label in enumerate(y)]
    search = GridSearchCV(OmegaSearchCV(fusion(), 2), {"estimator__multikernelsvc__C": [1, 9]}, cv=2)
    model = evaluate(search, X, y, 2, patients).model
    assert b"MRN" not in pickle.dumps(model)
    assert_allclose(clone(model).fit(X, y, groups=patients).predict_proba(X), model.predict_proba(X))
    assert get_scorer("roc_auc")(model, X, y) == pytest.approx(roc_auc_score(y, model.predict_proba(X)[:, 1]))
    assert get_scorer("neg_brier_score")(model, X, y) > -0.25
    importances = permutation_importance(model, X, y, scoring="roc_auc", n_repeats=1, random_state=0)
    assert importances.importances_mean.argmax() < 3


def test_the_calibration_and_the_threshold_are_what_the_attributes_say(table):
    X, y = table
    model = evaluate(LogisticRegression(), X, y).model
    slope, (first, second) = model.calibration_
    probabilities = expit(slope * model.estimator_.decision_function(X) + second - first)
    assert_allclose(model.predict_proba(X)[:, 1], probabilities)
    assert model.predict(X).tolist() == (probabilities >= model.thresholds_[True]).tolist()
