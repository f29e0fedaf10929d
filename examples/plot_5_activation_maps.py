"""
Class activation maps
=====================

Where does a network find its evidence? In this cohort, high grades tend to have a bright rim around
a dark core.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skradiomics import ResNet18Classifier, plotting
from skradiomics.datasets import make_glioma_cohort

X, y = make_glioma_cohort(50, random_state=0, separation=1.2)
model = ResNet18Classifier(image_size=64, slices_per_scan=3, max_epochs=6, random_state=0).fit(X["t1ce"][:40], y[:40])
new = X["t1ce"][40:]
scan = new.iloc[model.decision_function(new).argmax()]
plotting.plot_scan(scan, model.class_activation_map(scan, target=1))

# %%
# On a table, the map runs along the columns. Here only columns 17 and 40 carry a signal. The
# classical map has two cells for these 60 columns, and the fine one has a value for each.
rng = np.random.default_rng(0)
outcome = np.arange(100) % 2
table = pd.DataFrame(rng.normal(size=(100, 60)))
table[[17, 40]] += 2 * outcome[:, None]

_, ax = plt.subplots(figsize=(8, 3), layout="constrained")
for cam in ("fine", "coarse"):
    importances = ResNet18Classifier(cam=cam, random_state=0).fit(table, outcome).feature_importances_
    ax.plot(importances / importances.max(), label=cam)
ax.set(xlabel="Column", ylabel="Importance, relative to the largest")
ax.legend()
