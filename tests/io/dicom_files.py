"""Writes DICOM series, structure sets and segmentations of synthetic images."""

import highdicom
import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from tests.helpers import AFFINE


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def decimals(values, places=6):
    return [f"{value:.{places}f}" for value in np.ravel(values)]


def instance(kind, **attributes):
    patient = dict.fromkeys(["PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"], "")
    study = {"StudyID": "1", "StudyDate": "20200101", "StudyTime": "120000", "StudyInstanceUID": "1.2.3"}
    ids = {"SOPClassUID": kind, "SOPInstanceUID": uid.generate_uid(), "FrameOfReferenceUID": "1.2.4"}
    dataset = item(**patient | study | ids | {"SeriesInstanceUID": "1.2.5"} | attributes)
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def save(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def save_bare(dataset, path, implicit=True):
    """Without the preamble and the file meta information."""
    path.parent.mkdir(parents=True, exist_ok=True)
    del dataset.file_meta
    dataset.save_as(path, implicit_vr=implicit, little_endian=True)
    return path


def to_lps(indices, affine):
    return (np.asarray(indices) @ affine[:3, :3].T + affine[:3, 3]) * [-1, -1, 1]


def make_slices(image, affine=AFFINE, slopes=None, intercepts=None):
    axes = affine[:3, :3] * [[-1], [-1], [1]]
    spacing = np.linalg.norm(axes, axis=0)
    slices = []
    for k, plane in enumerate(image):
        slope, intercept = (1, 0) if slopes is None else (slopes[k], intercepts[k])
        dataset = instance(
            uid.CTImageStorage,
            Modality="CT",
            InstanceNumber=k + 1,
            ImagePositionPatient=decimals(to_lps([k, 0, 0], affine)),
            ImageOrientationPatient=decimals((axes / spacing).T[[2, 1]]),
            PixelSpacing=decimals(spacing[1:]),
            SliceThickness=f"{spacing[0]:.6f}",
            RescaleSlope=slope,
            RescaleIntercept=intercept,
        )
        dataset.set_pixel_data(np.rint((plane - intercept) / slope).astype(np.int16), "MONOCHROME2", 16)
        slices.append(dataset)
    return slices


def write_series(folder, slices):
    for k, dataset in enumerate(slices):
        save(dataset, folder / f"{k:03d}.dcm")
    return folder


def make_enhanced(slices):
    first = slices[0]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=first.ImageOrientationPatient)],
        PixelMeasuresSequence=[item(PixelSpacing=first.PixelSpacing)],
    )
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=s.ImagePositionPatient)],
            PixelValueTransformationSequence=[item(RescaleSlope=s.RescaleSlope, RescaleIntercept=s.RescaleIntercept)],
        )
        for s in slices
    ]
    dataset = instance(
        uid.EnhancedCTImageStorage, SharedFunctionalGroupsSequence=[shared], PerFrameFunctionalGroupsSequence=frames
    )
    dataset.set_pixel_data(np.stack([s.pixel_array for s in slices]), "MONOCHROME2", 16)
    return dataset


def rectangle(plane, rows, columns):
    """The contour, in indices, around the voxels of two (start, stop) ranges."""
    (top, bottom), (left, right) = np.subtract([rows, columns], 0.5)
    return [(plane, top, left), (plane, top, right), (plane, bottom, right), (plane, bottom, left)]


def make_rtstruct(structures, affine=AFFINE, kind="CLOSED_PLANAR", places=6, drawn_on=()):
    def contour(points):
        data = decimals(to_lps(points, affine), places)
        found = item(ContourGeometricType=kind, NumberOfContourPoints=len(points), ContourData=data)
        if drawn_on:
            found.ContourImageSequence = [item(ReferencedSOPInstanceUID=drawn_on[round(points[0][0])].SOPInstanceUID)]
        return found

    numbered = list(enumerate(structures.items(), start=1))
    return instance(
        uid.RTStructureSetStorage,
        Modality="RTSTRUCT",
        SeriesInstanceUID="1.2.6",
        StructureSetROISequence=[item(ROINumber=n, ROIName=name) for n, (name, _) in numbered],
        ROIContourSequence=[
            item(ReferencedROINumber=n, ContourSequence=list(map(contour, contours)))
            for n, (_, contours) in reversed(numbered)
        ],
    )


def make_seg(slices, segments, kind="BINARY"):
    descriptions = [
        highdicom.seg.SegmentDescription(n, name, codes.SCT.Tissue, codes.SCT.Neoplasm, "MANUAL")
        for n, name in enumerate(segments, start=1)
    ]
    masks = np.stack(list(segments.values()), axis=-1)
    return highdicom.seg.Segmentation(slices, masks, kind, descriptions, "1.2.7", 2, "1.2.8", 1, *"none")
