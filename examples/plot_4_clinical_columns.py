"""
Clinical columns and SMOTE beside scans
=======================================

Clinical data are one more view. SMOTE sits between the views and the classifier, where it acts on
training rows only.
"""

import matplotlib.pyplot as plt
import numpy as np
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import MinMaxScaler

from skradiomics import MultiKernelSVC, OmegaSearchCV, ReliefSelector, TextureExtractor, evaluate, plotting
from skradiomics.datasets import make_glioma_cohort

X, y = make_glioma_cohort(120, random_state=0)
keep = (y == 0) | (y.cumsum() <= 24)  # Make the high grade rare.
X, y = X[keep], y[keep]
rng = np.random.default_rng(0)
X = X.assign(age=rng.normal(50 + 12 * y, 10), karnofsky=rng.choice([70, 80, 90, 100], len(y)))

texture = make_pipeline(TextureExtractor(), MinMaxScaler(clip=True), ReliefSelector(k=10, n_neighbors=10))
views = ColumnTransformer([("flair", texture, ["flair"]), ("clinical", MinMaxScaler(clip=True), ["age", "karnofsky"])])
svc = MultiKernelSVC("chi2", views=["flair", "clinical"])
model = make_pipeline(views, SMOTE(random_state=0), svc).set_output(transform="pandas")
result = evaluate(OmegaSearchCV(model, cv=3), X, y)
result.comparisons.round(2)

# %%
rows = result.predictions
scores = {"Fused": rows.probability, "FLAIR": rows.score_flair, "Clinical": rows.score_clinical}
_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
plotting.plot_roc(rows["true"], scores, folds=rows["fold"], ax=left)
plotting.plot_decision_curve(rows["true"], rows.probability, ax=right)
