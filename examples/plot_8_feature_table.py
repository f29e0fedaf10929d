"""
A table of features, with clinical columns
==========================================

Features that were extracted earlier, by any program, need no scans. Do they add anything to age
and sex? This table is synthetic.
"""

import numpy as np

from skradiomics import TextureExtractor, evaluate, lasso_equation, make_radiomics_model, plotting
from skradiomics.datasets import make_glioma_cohort

scans, y = make_glioma_cohort(120, random_state=0)
X = TextureExtractor().set_output(transform="pandas").fit_transform(scans)  # In place of pd.read_csv.
rng = np.random.default_rng(0)
X = X.copy().assign(age=rng.normal(52 + 6 * y, 11), sex=rng.choice(["F", "M"], len(y)))
X.loc[X.index[:5], "age"] = np.nan  # Gaps are allowed.

features = {"flair": "flair__*", "t1ce": "t1ce__*"}
clinical = ["age", "sex"]
models = {
    "combined": make_radiomics_model(features=features, clinical=clinical),
    "radiomics": make_radiomics_model(features=features),
    "age and sex": make_radiomics_model(clinical=clinical),
    "signature": make_radiomics_model(features=features, clinical=clinical, model="lasso"),
}
result = evaluate(models, X, y)  # In a real study, add repeats=10.
result.comparisons.round(2)

# %%
rows = {name: result[name].predictions for name in models}
scores = {name: own["probability"] for name, own in rows.items()}
plotting.plot_roc(rows["combined"]["true"], scores, folds=rows["combined"]["fold"])

# %%
# The signature's equation, in the features' own units:
lasso_equation(result["signature"].model)
