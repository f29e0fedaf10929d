"""
Two sites, with ComBat
======================

The second site's scanner gives smoother images, which shifts the textures. The site travels through
the pipeline as a column, so ComBat learns its effect from training rows alone.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skradiomics import ComBatHarmonizer, Scan, TextureExtractor, evaluate
from skradiomics.datasets import make_glioma_cohort


def smoothed(scan):
    volume = scan.load()
    return Scan(gaussian_filter(volume.image, (0, 0.8, 0.8)), volume.mask, spacing=volume.spacing)


X, y = make_glioma_cohort(80, random_state=0, separation=1.2)
X["site"] = np.repeat(["A", "B"], 40)
X["flair"] = [smoothed(scan) if site == "B" else scan for scan, site in zip(X["flair"], X["site"], strict=True)]

columns = [("texture", TextureExtractor("glcm"), ["flair"]), ("site", "passthrough", ["site"])]
extract = ColumnTransformer(columns, verbose_feature_names_out=False)
model = make_pipeline(extract, ComBatHarmonizer(site="site"), StandardScaler(), LogisticRegression())
model.set_output(transform="pandas")
evaluate(model, X, y).metrics.loc[["auc"]].round(2)

# %%
model.fit(X, y)
_, panels = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
for ax, title, steps in zip(panels, ["As extracted", "After ComBat"], [model[:1], model[:2]], strict=True):
    values = steps.transform(X)["original_glcm_Id"]
    groups = {f"Site {site}\ngrade {grade}": part for (site, grade), part in values.groupby([X["site"], y])}
    ax.boxplot(groups.values(), tick_labels=list(groups))
    ax.set(title=title, ylabel="GLCM inverse difference")
