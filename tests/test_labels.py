"""Labels as they are given in Python, and the pieces that compare them with detections."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import activebasis as ab
from activebasis.analysis.pairing import pair
from activebasis.reading.fingerprint import fingerprint

IMAGE = np.arange(60 * 80).reshape(60, 80).astype(np.uint8)


def test_boxes_and_points_have_centres_in_the_coordinates_of_detections():
    boxed = ab.Labels(IMAGE, boxes=[[10, 20, 30, 40]], kinds="cell")
    assert (boxed.centres.tolist(), boxed.sizes.tolist()) == ([[24.5, 39.5]], [[30, 40]])
    assert boxed.names == ("cell",)
    rows = np.array([[1.0, 2], [3, 4]])
    pointed = ab.Labels(IMAGE, points=rows, kinds=np.array(["a", "b"]))
    rows[:] = 0
    assert (pointed.centres.tolist(), pointed.sizes) == ([[1, 2], [3, 4]], None)
    assert pointed.names == ("a", "b")
    assert ab.Labels(IMAGE, points=rows).names == (None, None)


@pytest.mark.parametrize("form", ["boxes", "points"])
def test_an_image_may_have_no_objects(form):
    labels = ab.Labels(IMAGE, **{form: []})
    assert (labels.centres.shape, labels.names) == ((0, 2), ())


def test_a_region_is_a_box_or_a_mask():
    mask = np.zeros(IMAGE.shape, bool)
    mask[0:20, 10:30] = True
    x, y = [9.4, 9.6, 29.4, 29.6, 15, 15], [5, 5, 5, 5, -3, 20]
    for region in ((10, 0, 20, 20), mask):
        covered = ab.Labels(IMAGE, points=[], region=region).covers(x, y, IMAGE.shape)
        assert covered.tolist() == [False, True, True, False, True, False]
    assert ab.Labels(IMAGE, points=[]).covers(x, y, IMAGE.shape).tolist() == [True] * 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "either boxes or points"),
        ({"boxes": [], "points": []}, "either boxes or points"),
        ({"boxes": [1, 2, 3, 4]}, "rows of 4 numbers"),
        ({"points": [[1, 2], [3]]}, "rows of 2 numbers"),
        ({"points": "here"}, "rows of 2 numbers"),
        ({"points": [[1, np.nan]]}, "NaN"),
        ({"points": [[5, 70]]}, r"point \(5, 70\) lies outside the image, which is 80x60"),
        ({"boxes": [[-9, 0, 9, 9], [80, 0, 9, 9]]}, "outside .* like 1 more"),
        ({"boxes": [[5, 5, 0, 9]]}, "no width"),
        ({"points": [[1, 2]], "kinds": ["a", "b"]}, "1 labels, but 2 kinds"),
        ({"points": [[1, 2]], "kinds": [3]}, "must be a name"),
        ({"points": [], "region": (1, 2, 3)}, "a region is"),
        ({"points": [], "region": (90, 0, 5, 5)}, "covers none"),
        ({"points": [], "region": np.ones((5, 5))}, "mask is 5x5"),
        ({"points": [], "region": IMAGE * 0}, "region is empty"),
    ],
)
def test_bad_labels_are_refused_by_their_images_name(arguments, cause, tmp_path):
    Image.fromarray(IMAGE).save(tmp_path / "dish.png")
    with pytest.raises(ab.InputError, match=f"dish.png: .*{cause}"):
        ab.Labels(tmp_path / "dish.png", **arguments)


def test_the_best_score_takes_the_nearest_free_object_within_reach():
    centres, truth = np.array([[1.0, 0], [2, 0], [3, 0], [50, 0]]), np.array([[0.0, 0], [6, 0]])
    scores = np.array([0.5, 0.9, 0.7, 1])
    assert pair(centres, scores, truth, 3).tolist() == [-1, 0, 1, -1]
    assert pair(centres, scores, truth, [1, 4]).tolist() == [0, 1, -1, -1]
    assert pair(centres, scores, truth, [[1], [1], [1], [44]]).tolist() == [0, -1, -1, 1]


@given(st.integers(0, 12), st.integers(0, 12), st.integers(0, 999))
def test_pairing_agrees_with_the_obvious_loop(found, true, seed):
    rng = np.random.default_rng(seed)
    centres, truth = rng.integers(0, 12, (found, 2)), rng.integers(0, 12, (true, 2))
    scores, reach = rng.integers(0, 4, found), rng.integers(1, 6, true)
    expected = [-1] * found
    for row in sorted(range(found), key=lambda row: -scores[row]):
        distances = enumerate(np.hypot(*(truth - centres[row]).T))
        free = [(d, n) for n, d in distances if d <= reach[n] and n not in expected]
        expected[row] = min(free, default=(0, -1))[1]
    assert pair(centres, scores, truth, reach).tolist() == expected


def test_a_fingerprint_depends_only_on_shape_and_values(tmp_path):
    Image.fromarray(IMAGE).save(tmp_path / "a.png")
    same = [
        ab.pages_of(tmp_path / "a.png")[0].read(),
        np.asarray(Image.open(tmp_path / "a.png").convert("RGBA")),
        np.asfortranarray(IMAGE),
        IMAGE.astype(">u2"),
        IMAGE.astype(np.float32)[..., None],
    ]
    assert {fingerprint(pixels) for pixels in same} == {"42452678d8afd253"}
    touched = IMAGE.copy()
    touched[-1, -1] += 1
    colour = np.dstack([IMAGE, IMAGE, touched])
    others = [IMAGE, touched, IMAGE.reshape(80, 60), IMAGE + 0.25, IMAGE + 256.0, colour]
    assert len({fingerprint(pixels) for pixels in others}) == len(others)
    missing = np.array([[np.nan, 0.0, 0.5]])
    assert fingerprint(missing) == fingerprint(np.float32([[-np.nan, -0.0, 0.5]]))
