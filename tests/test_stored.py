"""Each release's saved model, of a synthetic cohort. Add this release's with: python -m tests.test_stored"""

from pathlib import Path

import joblib
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skradiomics import OmegaSearchCV, __version__, evaluate
from skradiomics.datasets import make_glioma_cohort
from tests.test_recipes import small_model

FOLDER = Path(__file__).with_name("stored")


def new_patients():
    return make_glioma_cohort(4, random_state=1)[0]


@pytest.mark.skipif(int(pd.__version__.split(".")[0]) < 3, reason="they were saved under pandas 3")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.joblib")), ids=lambda path: path.stem)
def test_a_saved_model_still_gives_its_probabilities(path):
    expected = pd.read_csv(path.with_suffix(".csv"), index_col=0)
    assert_allclose(joblib.load(path).predict_proba(new_patients()), expected, atol=1e-4)


if __name__ == "__main__":
    X, y = make_glioma_cohort(16, random_state=0)
    model = evaluate(OmegaSearchCV(small_model(["t1ce"]), cv=2), X, y, cv=2, groups=X.index).model
    joblib.dump(model, FOLDER / f"{__version__}.joblib", compress=9)
    model.predict_proba(new_patients()).to_csv(FOLDER / f"{__version__}.csv")
