import numpy as np
import pandas as pd
import pytest

from skradiomics.evaluation.report.document import Document, Figure


@pytest.fixture
def table(tmp_path, monkeypatch, rng):
    """A synthetic feature table in the working folder. ``ct__…Mean`` and age carry the signal."""
    monkeypatch.chdir(tmp_path)
    n = 72
    signal, age = rng.normal(size=n), rng.normal(60, 10, n).round()
    risk = 1.5 * signal + (age - 60) / 8 + 0.5 * rng.normal(size=n)
    days = rng.exponential(500 * np.exp(-risk / 2)).round() + 1
    columns = {
        "id": [f"person{number:02}" for number in range(n)],
        "grade": np.where(risk > 0, "high", "low"),
        "stage": np.array(["I", "II", "III"])[pd.qcut(risk, 3, labels=False)],
        "score": risk,
        "days": np.minimum(days, 900),
        "died": np.where(days < 900, "yes", "no"),
        "age": np.where(np.arange(n) == 3, np.nan, age),
        "sex": rng.choice(["F", "M"], n),
        "hospital": np.tile(["north", "south", "east"], n // 3),
        "ct__original_shape_VoxelVolume": rng.lognormal(9, 1, n),
        "ct__original_firstorder_Mean": 40 + 10 * signal,
        "ct__original_firstorder_Median": 40 + 10 * signal + rng.normal(0, 4, n),
        "ct__original_glcm_Contrast": rng.lognormal(size=n),
        "ct__wavelet-HLL_glcm_Contrast": np.where(np.arange(n) == 5, np.nan, rng.lognormal(size=n)),
        "diagnostics_Mask-original_VolumeNum": rng.integers(1, 4, n),
    }
    table = pd.DataFrame(columns)
    table.to_csv("c.csv", index=False)
    return table


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a small study's time."""
    monkeypatch.setattr(Figure, "url", "data:")
    monkeypatch.setattr(Document, "write_figures", lambda self, folder: None)
