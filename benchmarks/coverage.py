"""Check by simulation that evaluate's headline, interval and tests hold, on synthetic feature tables.

Usage: python benchmarks/coverage.py [--studies 300] [--jobs 2]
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

from skradiomics import MultiKernelSVC, evaluate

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


def summarize(setting, n_studies, jobs=1):
    number = SETTINGS.index(setting) if setting in SETTINGS else len(SETTINGS)
    studies = joblib.Parallel(jobs)(joblib.delayed(one_study)(setting, [number, seed]) for seed in range(n_studies))
    means = pd.DataFrame(studies).astype(float).mean()
    means["width"] /= means.pop("delong")
    return means


@click.command()
@click.option("--studies", default=300, show_default=True, help="For each row.")
@click.option("--jobs", default=-1, show_default=True)
def main(studies, jobs):
    """Print a row of the manual's table at a time."""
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
