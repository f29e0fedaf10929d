from fractions import Fraction

import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from numpy.testing import assert_array_equal
from scipy.spatial.transform import Rotation

from skradiomics import Scan, ScanError, check_cohort
from tests.helpers import AFFINE, to_nibabel
from tests.io.dicom_files import item, make_rtstruct, make_seg, make_slices, rectangle, save, write_series
from tests.io.test_alignment import shifted


@pytest.fixture
def filled(tmp_path, image):
    """The region that contours give on an image, which by default is a NIfTI one."""

    def fill(contours, affine=AFFINE, on=None, **options):
        path = save(make_rtstruct({"gtv": contours}, affine, **options), tmp_path / "rs.dcm")
        return Scan(on or to_nibabel(image, affine), path).load().mask

    return fill


def boxes(*windows):
    mask = np.zeros((7, 12, 10), dtype=bool)
    for window in windows:
        mask[window] = True
    return mask


def in_plane(plane, corners):
    return np.insert(np.array(corners, dtype=float), 0, plane, axis=1)


def test_rtstruct_with_holes_and_several_structures(tmp_path, image, affine):
    ring = [rectangle(k, *box) for k in (2, 3) for box in [((1, 10), (2, 9)), ((3, 8), (4, 7)), ((5, 6), (5, 6))]]
    structures = {"GTV": ring, "isocentre": [[(3, 3, 3)]], "node": [rectangle(3, (0, 4), (0, 3))]}
    gtv, node = np.zeros((2, *image.shape), dtype=bool)
    gtv[2:4, 1:10, 2:9], gtv[2:4, 3:8, 4:7], gtv[2:4, 5, 5], node[3, :4, :3] = True, False, True, True
    dataset = make_rtstruct(structures, affine)
    dataset.ROIContourSequence[1].ContourSequence[0].ContourGeometricType = "POINT"
    files = write_series(tmp_path / "ct", make_slices(image, affine)), save(dataset, tmp_path / "rs")
    for label, expected in [("GTV", gtv), (3, node), (["GTV", "node"], gtv | node), ("all", gtv | node)]:
        assert_array_equal(Scan(*files, label=label).load().mask, expected)
    for label in (None, "gtv", "isocentre"):
        with pytest.raises(
            ScanError, match=r"'GTV' \(1\), 'node' \(3\)\. Choose with Scan\(image, mask, label='GTV'\)"
        ):
            Scan(*files, label=label).load()


@pytest.mark.parametrize("seed", range(5))
def test_contours_fill_as_matplotlibs_polygons_on_any_axis(tmp_path, image, seed):
    rng = np.random.default_rng(seed)
    angles = np.sort(rng.uniform(0, 2 * np.pi, 15))
    corners = [5.5, 4.5] + rng.uniform(1, 4.4, (15, 1)) * np.column_stack([np.sin(angles), np.cos(angles)])
    expected = np.zeros(image.shape, dtype=bool)
    expected[4] = Polygon(corners).contains_points(np.argwhere(np.ones((12, 10)))).reshape(12, 10)
    rtstruct = save(make_rtstruct({"gtv": [np.insert(corners, 0, 4, axis=1)]}), tmp_path / "rs.dcm")
    order = rng.permutation(3)
    turned = to_nibabel(image.transpose(order), AFFINE[:, [*order, 3]])
    assert_array_equal(Scan(turned, rtstruct).load().mask, expected.transpose(order))


@pytest.mark.parametrize(
    ("contours", "message"),
    [
        ([rectangle(2.5, (1, 5), (1, 5))], "another series"),
        ([rectangle(k, (1, 5), (1, 5)) for k in (1, 3)], "two lesions, or one that was drawn on another series"),
        ([rectangle(k, (1, 5), (1, 5)) for k in (6, 7)], "50% of the region lies outside"),
        ([rectangle(2, (1.6, 1.9), (1, 5))], "empty"),
    ],
)
def test_contours_that_are_refused(tmp_path, image, contours, message):
    with pytest.raises(ScanError, match=message):
        Scan(to_nibabel(image), save(make_rtstruct({"gtv": contours}), tmp_path / "rs.dcm")).load()


def covers(corners, row, column):
    """Whether a point lies on a polygon's path or inside it, in exact arithmetic."""
    inside = False
    for (r0, c0), (r1, c1) in zip(corners, [*corners[1:], corners[0]], strict=True):
        is_between = min(r0, r1) <= row <= max(r0, r1) and min(c0, c1) <= column <= max(c0, c1)
        if is_between and (r1 - r0) * (column - c0) == (c1 - c0) * (row - r0):
            return True
        if (r0 > row) != (r1 > row) and column < c0 + Fraction((row - r0) * (c1 - c0), r1 - r0):
            inside = not inside
    return inside


@pytest.mark.parametrize("places", [1, 2, 6])
@pytest.mark.parametrize("n_corners", [1, 2, 3, 5, 9])
def test_centres_on_the_path_belong_to_the_region(filled, affine, places, n_corners):
    corners = np.random.default_rng([places, n_corners]).integers(0, 10, (n_corners, 2)).tolist()
    expected = boxes()
    expected[2:4] = [[covers(corners, row, column) for column in range(10)] for row in range(12)]
    affine = affine @ np.diag([1, 1.013, 0.977, 1])
    assert_array_equal(filled([in_plane(k, corners) for k in (2, 3)], affine, places=places), expected)


def test_a_traced_hole_keeps_its_border(filled):
    outer, hole = [(1, 1), (1, 7), (8, 7), (8, 1)], [(3, 4), (4, 3), (5, 3), (6, 4), (5, 5), (4, 5)]
    assert_array_equal(
        filled([in_plane(2, hole), in_plane(2, outer)]), boxes(np.s_[2, 1:9, 1:8]) ^ boxes(np.s_[2, 4:6, 4])
    )
    ring = [(3, 4), (4, 3), (5, 4), (4, 5)]
    assert filled([in_plane(2, ring), in_plane(2, ring[::-1])]).sum() == 4


def test_overlapping_and_repeated_contours_are_joined(filled):
    first, second = rectangle(2, (1, 7), (1, 6)), rectangle(2, (4, 10), (3, 9))
    a, b = boxes(np.s_[2, 1:7, 1:6]), boxes(np.s_[2, 4:10, 3:9])
    assert_array_equal(filled([first, second]), a | b)
    assert_array_equal(filled([first, first, first[::-1]]), a)
    assert_array_equal(filled([first, first[:3]]), a)
    assert_array_equal(filled([first, second], kind="CLOSEDPLANAR_XOR"), a ^ b)

    hole, h = rectangle(2, (2, 6), (2, 5)), boxes(np.s_[2, 2:6, 2:5])
    assert_array_equal(filled([hole, first, hole, first]), a & ~h)
    assert_array_equal(filled([first, hole, second]), (a & ~h) | b)
    juts_out_between_centres = rectangle(2, (2, 7.3), (2, 5))
    assert_array_equal(filled([first, juts_out_between_centres]), a)


def test_a_contour_above_64_kb(tmp_path, image):
    edge = np.linspace(0.5, 8.5, 4000)
    corners = [*((0.5, column) for column in edge), (5.5, 8.5), (5.5, 0.5)]
    with pytest.warns(UserWarning, match="exceeds the size of 64 kByte"):
        path = save(make_rtstruct({"gtv": [in_plane(2, corners)]}), tmp_path / "rs.dcm")
    assert_array_equal(Scan(to_nibabel(image), path).load().mask, boxes(np.s_[2, 1:6, 1:9]))


def drawn_and_label_map(planes):
    labels = boxes(*(np.s_[k, 2 : 6 + k, 1:7] for k in planes))
    return [rectangle(k, (2, 6 + k), (1, 7)) for k in planes], labels


@pytest.mark.parametrize("planes", [(2, 3), (1, 2, 3), (1, 2, 4, 5)])
@pytest.mark.parametrize(
    ("start", "step", "shape"),
    [
        ((0, 0, 0), (0.5, 1, 1), (14, 12, 10)),
        ((-0.25, 0, 0), (0.5, 1, 1), (14, 12, 10)),
        ((0, 0, 0), (0.2, 1, 1), (35, 12, 10)),
        ((0.3, 0.2, 0.1), (1.31, 2.1, 1.7), (5, 6, 6)),
    ],
    ids=["half", "half, between", "fifth", "PET"],
)
def test_contours_of_another_series_give_the_region_of_its_label_map(
    tmp_path, image, filled, planes, start, step, shape
):
    contours, labels = drawn_and_label_map(planes)
    other = write_series(tmp_path / "other", make_slices(np.zeros(shape), shifted(start) @ np.diag([*step, 1])))
    expected = Scan(other, to_nibabel(labels)).load().mask
    assert_array_equal(filled(contours, on=other, drawn_on=make_slices(image)), expected)
    if len(planes) > 2:  # The planes speak for themselves.
        assert_array_equal(filled(contours, on=other), expected)


def test_contours_that_are_oblique_to_the_image(filled):
    contours, labels = drawn_and_label_map((1, 2, 3, 4))
    affine = np.eye(4)
    affine[:3, :3] = 0.5 * Rotation.from_euler("xyz", [15, -20, 30], degrees=True).as_matrix()
    affine[:3, 3] = [25, -16, 14] - affine[:3, :3] @ [30, 30, 30]
    other = to_nibabel(np.zeros((60, 60, 60)), affine)
    expected = Scan(other, to_nibabel(labels)).load().mask
    assert np.count_nonzero(filled(contours, on=other) != expected) < 0.05 * expected.sum()


def test_a_small_lesion_on_a_coarse_image_keeps_a_voxel(filled):
    coarse = to_nibabel(np.zeros((4, 3, 3)), shifted([0.3, 0, 0]) @ np.diag([1.7, 5, 5, 1]))
    contours = [rectangle(k, (3, 5), (1, 3)) for k in (2, 3)]
    assert np.argwhere(filled(contours, on=coarse)).tolist() == [[1, 1, 0]]


def test_one_contour_takes_its_thickness_from_the_other_structures(tmp_path):
    structures = {"gtv": [rectangle(3, (2, 5), (1, 7))], "body": [rectangle(k, (0, 12), (0, 10)) for k in range(7)]}
    thin = to_nibabel(np.zeros((21, 12, 10)), AFFINE @ np.diag([1 / 3, 1, 1, 1]))
    mask = Scan(thin, save(make_rtstruct(structures), tmp_path / "rs.dcm"), label="gtv").load().mask
    assert mask.sum(axis=(1, 2)).nonzero()[0].tolist() == [8, 9, 10]


def test_a_thickness_that_was_inferred_is_flagged(tmp_path, image):
    path = save(make_rtstruct({"gtv": drawn_and_label_map((1, 3, 5))[0]}), tmp_path / "rs.dcm")
    assert "drawn on slices of 5 mm" in check_cohort([Scan(to_nibabel(image), path)])["flags"].item()


def test_lesions_of_one_slice_each_stay_so(tmp_path, image, filled):
    slices = make_slices(image)
    contours, labels = drawn_and_label_map((1, 3, 5))
    assert_array_equal(filled(contours, on=write_series(tmp_path / "ct", slices), drawn_on=slices), labels)

    dataset = make_rtstruct({"gtv": contours})  # A converted series is known by its number of slices.
    series = item(ContourImageSequence=[item(ReferencedSOPInstanceUID=s.SOPInstanceUID) for s in slices])
    study = item(RTReferencedSeriesSequence=[series])
    dataset.ReferencedFrameOfReferenceSequence = [item(RTReferencedStudySequence=[study])]
    assert_array_equal(Scan(to_nibabel(image), save(dataset, tmp_path / "rs.dcm")).load().mask, labels)

    side_by_side = [rectangle(k, (2 * k, 2 * k + 2), (1, 4)) for k in (1, 3, 5)]
    assert filled(side_by_side).sum() == 18
    for planes in [(0, 6), (1, 5), (0, 2, 5)]:
        contours, labels = drawn_and_label_map(planes)
        assert_array_equal(filled(contours), labels)


@pytest.mark.parametrize(
    ("patient", "frame", "column", "words"),
    [
        ("B", "1.9", "problem", "another patient ('B', where the image is of 'A')"),
        ("A", "1.9", "flags", "another frame of reference"),
        ("", "1.9", "flags", "another frame of reference"),
        ("B", "1.2.4", "flags", "another patient"),
    ],
)
@pytest.mark.parametrize("kind", ["RTSTRUCT", "SEG", "series"])
def test_a_mask_of_another_patient_or_frame(tmp_path, image, kind, patient, frame, column, words):
    slices, labels = make_slices(image), boxes(np.s_[2, 1:5, 1:5])
    for dataset in slices:
        dataset.PatientID = "A"
    masks = {
        "RTSTRUCT": lambda: [make_rtstruct({"gtv": [rectangle(2, (1, 5), (1, 5))]})],
        "SEG": lambda: [make_seg(make_slices(image), {"gtv": labels})],
        "series": lambda: make_slices(labels * 1),
    }[kind]()
    for dataset in masks:
        dataset.PatientID, dataset.FrameOfReferenceUID = patient, frame
    (row,) = check_cohort(
        [Scan(write_series(tmp_path / "ct", slices), write_series(tmp_path / "m", masks))]
    ).itertuples()
    assert words in getattr(row, column)
    assert bool(row.problem) != bool(row.flags)


FINE = np.array([[0, 0, 0.47, -3.21], [0, 0.47, 0, 7.33], [3, 0, 0, 0], [0, 0, 0, 1]])


def circle(radius, center, start=0.0):
    angles = start + np.linspace(0, 2 * np.pi, 40, endpoint=False)
    return center + radius * np.column_stack([np.sin(angles), np.cos(angles)])


def fill_fine(filled, contours, places):
    on = to_nibabel(np.zeros((3, 40, 40)), FINE)
    return filled([in_plane(1, corners) for corners in contours], FINE, on=on, places=places)[1]


def centers_in(corners):
    return Polygon(corners).contains_points(np.argwhere(np.ones((40, 40)))).reshape(40, 40)


@pytest.mark.parametrize("seed", range(10))
def test_a_hole_may_touch_its_contour_but_a_repeat_is_none(filled, seed):
    rng = np.random.default_rng(seed)
    center, angle = 19 + rng.random(2), rng.uniform(0, 2 * np.pi)
    outer = circle(15, center)
    hole = circle(10, center + 5 * np.array([np.sin(angle), np.cos(angle)]), start=angle)
    assert_array_equal(fill_fine(filled, [outer, hole], 6), centers_in(outer) & ~centers_in(hole))
    repeat = outer + rng.uniform(-0.1, 0.1, outer.shape)
    assert_array_equal(fill_fine(filled, [outer, repeat], 6), centers_in(outer) | centers_in(repeat))


@pytest.mark.parametrize("seed", range(10))
def test_a_free_contour_with_one_decimal_is_filled_as_it_is_written(filled, seed):
    rng = np.random.default_rng(seed)
    origin = FINE[1::-1, 3]
    millimeters = circle(rng.uniform(5, 6), 19 + rng.random(2)) * 0.47 + origin
    written = (millimeters.round(1) - origin) / 0.47
    found = fill_fine(filled, [written], 1)
    is_near_path = centers_in(written.mean(0) + (written - written.mean(0)) * 1.0001) & ~centers_in(written)
    assert_array_equal(found & ~is_near_path, centers_in(written))
