"""
The four-view model
===================

Texture and deep features of two sequences, fused with weights that are learned on a validation
cohort, and scored on a test cohort.
"""

import matplotlib.pyplot as plt
from sklearn.model_selection import StratifiedShuffleSplit

from skradiomics import OmegaSearchCV, make_fusion_model, metrics, plotting
from skradiomics.datasets import make_glioma_cohort

X, y = make_glioma_cohort(30, random_state=0, separation=1.2)
X_test, y_test = make_glioma_cohort(20, random_state=1, separation=1.2)

model = make_fusion_model(["flair", "t1ce"], random_state=0)
for view in ("flair_deep", "t1ce_deep"):  # A patch covers most of these small tumours, so a few are enough.
    model.set_params(**{f"columntransformer__{view}__cnn3dfeaturizer__patches_per_scan": 12})

validation = StratifiedShuffleSplit(1, test_size=0.4, random_state=0)
search = OmegaSearchCV(model, cv=validation).fit(X, y)
risk = search.predict_proba(X_test)[:, 1]
metrics.diagnostic_report(y_test, risk).round(2)

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
plotting.plot_roc(y_test, risk, ax=left)
plotting.plot_omega(search, ax=right)
