"""How wide an AUC's interval is for a number of patients, on synthetic studies whose true AUC is 0.75."""

import numpy as np
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from skradiomics import evaluate

TRUE_AUC = 0.75
N_STUDIES = 100
COHORTS = [(15, 15), (25, 25), (15, 85), (50, 50), (100, 100), (250, 250)]


def interval(n_with, n_without, seed):
    """Of a model that is given the one feature that matters, which is the best case."""
    y = np.repeat([1, 0], [n_with, n_without])
    X = np.random.default_rng(seed).normal(size=(len(y), 1)) + y[:, None] * np.sqrt(2) * norm.ppf(TRUE_AUC)
    result = evaluate(LinearDiscriminantAnalysis(), X, y, refit=False, random_state=seed)
    return result.metrics.loc["auc", ["low", "high"]].to_numpy(dtype=float)


if __name__ == "__main__":
    print("| With the outcome | Without | Typical interval | Shown to be better than chance |\n|--:|--:|---|--:|")
    for cohort in COHORTS:
        intervals = np.array([interval(*cohort, seed) for seed in range(N_STUDIES)])
        low, high = np.median(intervals, axis=0)
        print(
            f"| {cohort[0]} | {cohort[1]} | {low:.2f} to {high:.2f} | {np.mean(intervals[:, 0] > 0.5):.0%} |",
            flush=True,
        )
