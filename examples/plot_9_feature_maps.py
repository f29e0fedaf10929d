"""
Where in the tumour
===================

A feature map gives each voxel the feature of the small window around it. This synthetic tumour has
a bright rim around a dark core.
"""

from skradiomics import IsotropicResampler, feature_maps, plotting
from skradiomics.datasets import make_glioma_cohort

X, y = make_glioma_cohort(6, random_state=0, separation=3)
scan = X.loc[y == 1, "t1ce"].iloc[0]
plotting.plot_scan(scan, margin=8)

# %%
# Windows are cubes of voxels, so thick slices are resampled first. The maps still lie on the original scan.
# Contrast is highest at the border, where resampling has mixed in the darker surroundings.
resampled = IsotropicResampler(1).fit_transform([scan])[0, 0]
maps = feature_maps(resampled, ["glcm_Contrast", "firstorder_Mean"], radius=2)
plotting.plot_scan(scan, maps["glcm_Contrast"], margin=8)

# %%
# ``maps["firstorder_Mean"].save("mean.nii.gz")`` would write this one for 3D Slicer or ITK-SNAP.
plotting.plot_scan(scan, maps["firstorder_Mean"], margin=8)
