"""A synthetic export to practise on, laid out as the tutorial needs it."""

from pathlib import Path

import numpy as np
import pandas as pd

from skradiomics.datasets import make_glioma_cohort

_N_NEW_PATIENTS = 3
_FOLLOW_UP_MONTHS = 48


def write_practice_export(folder: Path, n_patients: int, seed: int) -> None:
    """Write ``scans/`` with ``clinical.csv`` for a study, and ``new_scans/`` with ``new_clinical.csv`` to predict."""
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise ValueError(f"{folder} is not an empty folder. Give a new one, so that nothing is overwritten.")
    _, is_high = make_glioma_cohort(n_patients + _N_NEW_PATIENTS, random_state=seed, folder=folder / "scans")
    (folder / "scans" / "cohort.csv").unlink()  # Making that table is the tutorial's first step.
    clinical = _clinical_data(is_high, np.random.default_rng(seed))
    studied, new = clinical[:n_patients].copy(), clinical[n_patients:]

    # As in any real table, something is missing.
    studied.loc[studied.index[4], "grade"] = None
    studied.loc[studied.index[7], "age"] = None
    studied.to_csv(folder / "clinical.csv")
    new[["age", "sex"]].to_csv(folder / "new_clinical.csv")
    (folder / "new_scans").mkdir()
    for patient in new.index:
        (folder / "scans" / patient).rename(folder / "new_scans" / patient)


def _clinical_data(is_high: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """High grades are a little older and die sooner. Sex and hospital say nothing."""
    n_patients = len(is_high)
    months = np.ceil(rng.exponential(np.where(is_high, 9, 80)))
    columns = {
        "grade": is_high.map({0: "low", 1: "high"}),
        "age": pd.array(rng.normal(52 + 6 * is_high, 11).round(), dtype="Int64"),
        "sex": rng.choice(["F", "M"], n_patients),
        "hospital": rng.choice(["North", "South"], n_patients),
        "months": np.minimum(months, _FOLLOW_UP_MONTHS).astype(int),
        "died": np.where(months <= _FOLLOW_UP_MONTHS, "yes", "no"),
    }
    return pd.DataFrame(columns, index=is_high.index).rename_axis("Patient ID")
