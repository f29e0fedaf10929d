import numpy as np
import pytest

from skradiomics import load_cohort
from tests.helpers import write


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "i.nii.gz", np.arange(24.0).reshape(2, 3, 4))
    write(tmp_path / "m.nrrd", (np.arange(24) % 3).reshape(2, 3, 4).astype(np.uint8))
    write(tmp_path / "all.mha", np.ones((2, 3, 4), dtype=np.uint8))
    return tmp_path


def test_columns_masks_and_ids(folder):
    (folder / "c.csv").write_text("id,label,t1,pet,pet_mask,mask\n007,1,i.nii.gz,i.nii.gz,all.mha,m.nrrd\n")
    X = load_cohort(folder / "c.csv", label=1)
    assert X.columns.tolist() == ["label", "t1", "pet"]
    assert X.index.tolist() == ["007"]
    assert [X.loc["007", column].load().mask.sum() for column in ("t1", "pet")] == [8, 24]


def test_one_error_lists_every_bad_row(folder):
    (folder / "c.csv").write_text("id,t1,mask\na,x.nii,m.nrrd\nb,,m.nrrd\nb,i.nii.gz,y.nii\n")
    with pytest.raises(ValueError, match=r"(?s)b is repeated.*x\.nii.*empty.*y\.nii"):
        load_cohort(folder / "c.csv")
