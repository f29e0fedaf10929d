"""
A grid search over image parameters
===================================

Spacing and levels are parameters like any other. Each scan is extracted once per recipe, however
many folds and values of ``C`` there are.
"""

import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skradiomics import IsotropicResampler, MultiKernelSVC, Quantizer, TextureExtractor, evaluate
from skradiomics.datasets import make_glioma_cohort

X, y = make_glioma_cohort(50, random_state=0, separation=1.2)
model = make_pipeline(IsotropicResampler(), Quantizer(), TextureExtractor("glcm"), MinMaxScaler(), MultiKernelSVC())
grid = {"isotropicresampler__spacing": [1, 2, 4], "quantizer__n_levels": [4, 16, 64], "multikernelsvc__C": [1, 10]}
search = GridSearchCV(model, grid, scoring="roc_auc", cv=3).fit(X["flair"], y)

results = pd.DataFrame(search.cv_results_["params"]).assign(auc=search.cv_results_["mean_test_score"])
table = results.pivot_table("auc", "isotropicresampler__spacing", "quantizer__n_levels", aggfunc="max")
table.rename_axis(columns="Levels").plot(marker="o", xlabel="Spacing, mm", ylabel="Cross-validated AUC")

# %%
# The best of these is optimistic, because the same patients chose it. To report a figure, nest the search.
evaluate(search, X["flair"], y, cv=3).metrics.loc[["auc"]].round(2)
