"""Check by simulation that evaluate's headline, interval and tests hold, on synthetic feature tables.

Usage: python benchmarks/coverage.py [--studies 300] [--jobs 2] [--outcomes classes|others]
"""

if __name__ == "coverage":  # Numba looks for the package of that name, and beside these scripts would find this one.
    raise ImportError("This is a benchmark, not coverage.py.")

from typing import NamedTuple

import click
import joblib
import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skradiomics import MultiKernelCox, MultiKernelRidge, MultiKernelSVC, evaluate, make_survival

N_FEATURES, N_INFORMATIVE = 10, 3
BEST_AUC = {"none": 0.5, "weak": 0.75, "strong": 0.9}
"""What the ideal model would reach."""
SHARED = 0.8
"""How much of a feature's variance a patient's rows have in common."""
MODELS = {"linear": LogisticRegression(solver="liblinear"), "kernel": MultiKernelSVC("rbf")}


class Setting(NamedTuple):
    patients: int
    signal: str
    positives: float
    rows: int
    repeats: int
    model: str


SETTINGS = [
    Setting(40, "none", 0.5, 1, 1, "linear"),
    Setting(40, "none", 0.2, 5, 1, "kernel"),
    Setting(40, "none", 0.5, 1, 10, "kernel"),
    Setting(150, "none", 0.1, 1, 1, "linear"),
    Setting(150, "none", 0.5, 5, 1, "linear"),
    Setting(40, "weak", 0.5, 5, 1, "linear"),
    Setting(40, "weak", 0.2, 1, 10, "linear"),
    Setting(150, "weak", 0.1, 1, 1, "kernel"),
    Setting(150, "weak", 0.5, 1, 10, "linear"),
    Setting(40, "strong", 0.5, 1, 1, "kernel"),
    Setting(40, "strong", 0.2, 5, 1, "linear"),
    Setting(150, "strong", 0.5, 5, 1, "kernel"),
    Setting(150, "strong", 0.1, 1, 1, "linear"),
]


def simulate(rng, n_patients, signal, positives, rows):
    patients = np.arange(n_patients).repeat(rows)
    y = (rng.permutation(n_patients) < round(positives * n_patients))[patients]
    X = np.sqrt(SHARED) * rng.normal(size=(n_patients, N_FEATURES))[patients]
    X += np.sqrt(1 - SHARED) * rng.normal(size=X.shape)
    X[y, :N_INFORMATIVE] += ndtri(BEST_AUC[signal]) * np.sqrt(2 / N_INFORMATIVE)
    return X, y, patients


def delong_width(y, scores, patients):
    """Of DeLong's interval on one repeat's pooled scores, with each patient's rows taken together."""
    wins = pd.DataFrame((np.sign(scores[y, None] - scores[~y]) + 1) / 2, patients[y], patients[~y])
    by_class = [wins.mean(axis=axis).groupby(level=0).mean() for axis in (1, 0)]
    margin = ndtri(0.975) * np.sqrt(sum(means.var() / len(means) for means in by_class))
    return np.ptp(np.clip(wins.to_numpy().mean() + np.array([-margin, margin]), 0, 1))


def one_study(setting, seed):
    rng = np.random.default_rng(seed)
    X, y, patients = simulate(rng, *setting[:4])
    rivals = MODELS if setting.signal == "none" else {}
    result = evaluate({setting.model: MODELS[setting.model]} | rivals, X, y, 5, patients, repeats=setting.repeats)
    auc, low, high = result.metrics.loc["auc"]
    new, truth, _ = simulate(rng, 4000, setting.signal, 0.5, 1)
    true_auc = roc_auc_score(truth, result.model.predict_proba(new)[:, 1]) if setting.signal != "none" else 0.5
    first = result.predictions.query("repeat == 1")
    found = {"true": true_auc, "headline": auc, "covered": low <= true_auc <= high, "width": high - low}
    found["delong"] = delong_width(y, first["probability"].to_numpy(), patients)
    if rivals:
        (rival,) = result.comparisons.itertuples()
        found |= {"beats chance": low > 0.5, "beats other": rival.pvalue < 0.05 and rival.difference > 0}
    return found


class OtherSetting(NamedTuple):
    outcome: str
    patients: int
    signal: str
    rows: int
    repeats: int


OTHER_SETTINGS = [
    OtherSetting(outcome, *rest)
    for outcome in ("continuous", "survival")
    for rest in [(40, "none", 1, 1), (150, "none", 5, 1), (40, "weak", 5, 1), (40, "weak", 1, 5), (150, "strong", 1, 1)]
]
EFFECTS = {"none": 0, "weak": 0.6, "strong": 1.5}
"""The signal's standard deviation: beside noise of 1, or as a log hazard."""


def simulate_other(rng, outcome, n_patients, signal, rows):
    X, _, patients = simulate(rng, n_patients, "none", 0.5, rows)
    own = X[::rows, :N_INFORMATIVE].sum(axis=1) * EFFECTS[signal] / np.sqrt(N_INFORMATIVE)
    if outcome == "continuous":
        return X, (own + rng.normal(size=n_patients))[patients], patients
    times, ends = rng.exponential(np.exp(-own)), rng.uniform(0, 2.5, n_patients)  # About 40% are censored.
    return X, make_survival(np.minimum(times, ends), times <= ends)[patients], patients


def one_other_study(setting, seed):
    rng = np.random.default_rng(seed)
    X, y, patients = simulate_other(rng, *setting[:4])
    model, chance = (MultiKernelRidge(), 0) if setting.outcome == "continuous" else (MultiKernelCox("linear"), 0.5)
    result = evaluate(model, X, y, 5, patients, repeats=setting.repeats)
    value, low, high = result.metrics.iloc[0]
    new, truth, _ = simulate_other(rng, setting.outcome, 1000, setting.signal, setting.rows)
    scored = np.arange(1000) * setting.rows + rng.integers(setting.rows, size=1000)
    true = result.model.score(new[scored], truth[scored])
    found = {"true": true, "headline": value, "covered": low <= true <= high, "width": high - low}
    if setting.signal == "none":
        found["beats chance"] = low > chance
        if setting.outcome == "survival":
            found["log-rank"] = result.metrics.loc["logrank_pvalue", "value"] < 0.05
    return found


def print_others(n_studies, jobs):
    click.echo("| Outcome | Patients | Signal | Rows each | Repeats ", nl=False)
    click.echo("| True | Headline | Covered | Width | Beats chance | Log-rank |")
    click.echo("|---" * 11 + "|")
    for number, setting in enumerate(OTHER_SETTINGS):
        calls = (joblib.delayed(one_other_study)(setting, [100 + number, seed]) for seed in range(n_studies))
        means = pd.DataFrame(joblib.Parallel(jobs)(calls)).astype(float).mean()
        claims = [f"{means[name]:.1%}" if name in means else "" for name in ("beats chance", "log-rank")]
        cells = [
            *setting,
            f"{means['true']:.3f}",
            f"{means['headline']:.3f}",
            f"{means['covered']:.1%}",
            f"{means['width']:.2f}",
        ]
        click.echo("| " + " | ".join(map(str, [*cells, *claims])) + " |")


def summarize(setting, n_studies, jobs=1):
    number = SETTINGS.index(setting) if setting in SETTINGS else len(SETTINGS)
    studies = joblib.Parallel(jobs)(joblib.delayed(one_study)(setting, [number, seed]) for seed in range(n_studies))
    means = pd.DataFrame(studies).astype(float).mean()
    means["width"] /= means.pop("delong")
    return means


@click.command()
@click.option("--studies", default=300, show_default=True, help="For each row.")
@click.option("--jobs", default=-1, show_default=True)
@click.option("--outcomes", type=click.Choice(["classes", "others"]), default="classes", show_default=True)
def main(studies, jobs, outcomes):
    """Print a row of the manual's table at a time."""
    if outcomes == "others":
        print_others(studies, jobs)
        return
    click.echo("| Patients | Signal | Positive | Rows each | Repeats | Model ", nl=False)
    click.echo("| True AUC | Headline | Covered | Width | Beats chance | Beats other |")
    click.echo("|---" * 12 + "|")
    for setting in SETTINGS:
        means = summarize(setting, studies, jobs)
        claims = [f"{means[name]:.1%}" if name in means else "" for name in ("beats chance", "beats other")]
        cells = [
            *setting._replace(positives=f"{setting.positives:.0%}"),
            f"{means['true']:.3f}",
            f"{means['headline']:.3f}",
        ]
        click.echo(
            "| " + " | ".join(map(str, [*cells, f"{means['covered']:.1%}", f"{means['width']:.2f}", *claims])) + " |"
        )


if __name__ == "__main__":
    main()
