"""
Survival
========

The outcome is a time, and whether it ended in the event. The model gives a risk, and the chance of
being alive at any time. These scans and times are synthetic.
"""

import matplotlib.pyplot as plt
import numpy as np

from skradiomics import evaluate, make_radiomics_model, make_survival, plotting
from skradiomics.datasets import make_glioma_cohort

X, is_high_grade = make_glioma_cohort(80, random_state=0, separation=1.3)
rng = np.random.default_rng(0)
X["age"] = rng.normal(55, 10, len(X))
months = rng.exponential(np.where(is_high_grade, 8, 50) * np.exp((55 - X["age"]) / 20))
y = make_survival(time=np.minimum(months, 48), event=months < 48)  # Follow-up ends after four years.

model = make_radiomics_model({"t1ce": "MR"}, clinical=["age"], outcome="survival")
result = evaluate(model, X, y, times=[12])
result.metrics.round(2)

# %%
# Each patient's risk group comes from a model, and a cut-off, that had not seen them.
rows = result.predictions
plotting.plot_kaplan_meier(make_survival(rows["time"], rows["event"]), rows["predicted"])

# %%
# The final model's curves for new patients:
new, _ = make_glioma_cohort(3, random_state=1)
new["age"] = [40, 55, 70]
curves = result.model.predict_survival(new, np.arange(1, 48))
_, ax = plt.subplots(layout="constrained")
ax.step(np.arange(1, 48), np.transpose(curves), where="post", label=[f"Aged {age}" for age in new["age"]])
ax.set(xlabel="Months", ylabel="Chance of being alive", ylim=(0, 1))
ax.legend()
