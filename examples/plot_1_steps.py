"""
Each step on one scan
=====================

Image steps return scans, so you can look at what the extractor will see.
"""

import matplotlib.pyplot as plt

from skradiomics import IsotropicResampler, LaplacianOfGaussian, Quantizer, RegionMargin
from skradiomics.datasets import make_glioma_cohort
from skradiomics.plotting import plot_scan

X, y = make_glioma_cohort(4, random_state=0)
scans = X["t1ce"]
steps = [IsotropicResampler(1), RegionMargin(2), LaplacianOfGaussian(2.0), Quantizer("equal", 8)]

figure = plt.figure(figsize=(8, 14), layout="constrained")
for row, step in zip(figure.subfigures(len(steps) + 1), [None, *steps], strict=True):
    scans = scans.tolist() if step is None else step.fit_transform(scans)[:, 0]
    row.suptitle("As read" if step is None else f"then {step}", weight="bold")
    plot_scan(scans[1], ax=row.subplots(1, 3))
