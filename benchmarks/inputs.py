"""Writes what speed.py reads: public scans, and synthetic ones where no public one is large enough."""

import nibabel
import numpy as np
import SimpleITK
from ibsi2 import preparation
from jobs.whole import box
from pydicom import Dataset, FileMetaDataset, uid
from scipy import ndimage
from sklearn.pipeline import make_pipeline

from skradiomics import Scan

BODY = (300, 512, 512)


def write_scan(name, data, folder):
    """With 16 voxels around its region."""
    if name.startswith(("smooth", "noise")):
        radius = {"1M": 62, "750k": 56.4}[name.split()[-1]]
        noise = np.random.default_rng(0).normal(size=(156,) * 3)
        ball = np.linalg.norm(np.indices(noise.shape) - 77.5, axis=0) < radius
        scan = Scan(ndimage.gaussian_filter(noise, 3) if name.startswith("smooth") else noise, ball)
    else:
        image, mask = {
            "MRI": ("pyradiomics/brain1_image.nrrd", "pyradiomics/brain1_mask.nrrd"),
            "PET": ("sarcoma/STS_007/pet.nii.gz", "sarcoma/STS_007/pet_mask.nii.gz"),
            "CT": ("ibsi/ct_image.nii.gz", "ibsi/ct_mask.nii.gz"),
        }[name.replace(",", " ").split()[0]]
        scan = Scan(data / image, data / mask)
    if "1 mm" in name:  # IBSI's configuration B, whole.
        scan = make_pipeline(*preparation("B")).fit_transform([scan])[0, 0]
    volume = scan.load()
    window = box(volume.mask, 1000 if "1 mm" in name else 16)
    if "slice" in name:
        widest = volume.mask.sum(axis=(1, 2)).argmax()
        window = (slice(widest, widest + 1), *window[1:])
    np.savez(folder / f"{name}.npz", image=volume.image[window], mask=volume.mask[window], spacing=volume.spacing)
    return {"scan": str(folder / f"{name}.npz")}


def write_format(extension, data, folder):
    """The CT phantom."""
    files = {role: str(folder / f"{role}{extension}") for role in ("image", "mask")}
    for role, file in files.items():
        image = SimpleITK.ReadImage(data / f"ibsi/ct_{role}.nii.gz")
        for key in image.GetMetaDataKeys():  # NIfTI's, which the other formats would warn of.
            image.EraseMetaData(key)
        SimpleITK.WriteImage(image, file, useCompression=extension != ".mha")
    return files


def _ct(n_slices):
    slab = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(20, 512, 512)), 1) * 300
    return np.resize(slab.astype(np.int16), (n_slices, 512, 512))


def write_body(kind, data, folder):
    """A whole-body CT with 117 structures of 12,000 voxels, or with two lesions of 1 cm at its ends."""
    labels = np.zeros(BODY, dtype=np.uint8)
    if kind == "structures":
        centers, radius = (30 + np.argwhere(np.ones((5, 5, 5))) * (55, 100, 100))[:117], (8, 19, 19)
    else:
        centers, radius = [(30, 100, 100), (270, 400, 400)], (2.5, 5, 5)
    ball = np.linalg.norm(np.moveaxis(np.indices((41,) * 3) - 20, 0, -1) / radius, axis=-1) <= 1
    for label, center in enumerate(centers, start=1):
        labels[tuple(slice(at - 20, at + 21) for at in center)][ball] = label
    files = {"image": str(folder / "body.nii.gz"), "mask": str(folder / f"{kind}.nii.gz")}
    for array, file in zip((_ct(BODY[0]), labels), files.values(), strict=True):
        if not (folder / file).exists():
            nibabel.save(nibabel.Nifti1Image(array.T, np.diag([1.0, 1, 2, 1])), file)
    return files


def _item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def _save(dataset, path):
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.save_as(path, enforce_file_format=True)


def write_series(n_slices, data, folder):
    """CT slices under a public MRI series' headers. Of 48, a quarter hold a tumour; of more, most hold a large one."""
    import pydicom

    series = folder / f"series{n_slices}"
    series.mkdir()
    header = pydicom.dcmread(min((data / "dicom/t1/series").iterdir()))
    header.update({"Rows": 512, "Columns": 512, "PixelSpacing": [0.8, 0.8], "PixelRepresentation": 1, "Modality": "CT"})
    header.update({"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "BitsStored": 16, "HighBit": 15})
    header.update({"RescaleSlope": 1, "RescaleIntercept": -24})
    half_height, radius, n_points = (6, 16, 100) if n_slices <= 48 else (40, 45, 600)
    angles = np.linspace(0, 2 * np.pi, n_points, endpoint=False)
    contours = []
    for index, pixels in enumerate(_ct(n_slices)):
        header.update({"SOPInstanceUID": uid.generate_uid(), "ImagePositionPatient": [0, 0, 2.5 * index]})
        header.PixelData = pixels.tobytes()
        _save(header, series / f"{index:03}.dcm")
        if (share := 1 - ((index - n_slices / 2) / half_height) ** 2) > 0:
            circle = 200 + radius * share**0.5 * np.column_stack([np.cos(angles), np.sin(angles)])
            points = np.column_stack([circle, np.full(n_points, 2.5 * index)]).round(2).ravel().tolist()
            drawn_on = [_item(ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID)]
            shape = {"ContourGeometricType": "CLOSED_PLANAR", "NumberOfContourPoints": n_points, "ContourData": points}
            contours.append(_item(ContourImageSequence=drawn_on, **shape))
    structures = _item(
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID=uid.generate_uid(),
        Modality="RTSTRUCT",
        StructureSetROISequence=[_item(ROINumber=1, ROIName="GTV")],
        ROIContourSequence=[_item(ReferencedROINumber=1, ContourSequence=contours)],
    )
    _save(structures, folder / f"structures{n_slices}.dcm")
    return {"image": str(series), "mask": str(folder / f"structures{n_slices}.dcm")}
