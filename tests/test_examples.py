"""Learning from examples, and the faults that users of other matchers report."""

import cv2
import numpy as np
import pytest

import activebasis as ab
from activebasis import simulate
from activebasis.arrays import is_gray
from activebasis.learning.example import place_examples
from activebasis.polygons import render
from activebasis.strokes.scene import GRAY
from activebasis.strokes.tones import essential


def picture(shape, size, *poses, image_shape=(200, 260)):
    outlines = [simulate.outline(shape, size, *pose) for pose in poses]
    return 200 - 120 * render(outlines, image_shape)


def box_of(shape, size, x, y, angle=0.0):
    corners = simulate.outline(shape, size, x + 0.5, y + 0.5, angle)
    return (*corners.min(0), *np.ptp(corners, axis=0))


def model_of(shape, size, **options):
    image = picture(shape, size, (2 * size, 2 * size, 0), image_shape=(4 * size, 4 * size))
    return ab.learn(
        examples=[ab.Example(image, box_of(shape, size, 2 * size, 2 * size))], **options
    )


def example_in(truth, image, row, size, **options):
    pose = (size * truth.scale[row], truth.x[row], truth.y[row], truth.angle[row])
    return ab.Example(image, box_of(truth.kind[row], *pose), **options)


@pytest.fixture(scope="module")
def fish():
    return model_of("fish", 44)


def test_one_box_finds_its_kind_and_no_other(pond):
    image, truth = pond
    model = ab.learn(examples=[example_in(truth, image, np.argmax(truth.kind == "fish"), 44)])
    found = model.find(image)
    nearest = np.hypot(found.x[:, None] - truth.x, found.y[:, None] - truth.y).argmin(1)
    assert sorted(nearest) == np.flatnonzero(truth.kind == "fish").tolist()


def test_a_lone_object_does_not_drift_to_a_commoner_kind():
    image, truth = simulate.scene({"fish": 1, "heart": 9}, size=44, seed=0)
    example = example_in(truth, image, 0, 44)
    found, (left, top, width, height) = ab.learn(examples=[example]).find(image), example.box
    centre = left + width / 2 - 0.5, top + height / 2 - 0.5
    assert (*found.x, *found.y) == pytest.approx(centre, abs=0.1)


def test_a_pose_is_exact_below_the_pixel(fish):
    image = 200 - 120 * render([simulate.outline("fish", 44 * 1.13, 80.3, 70.6, 33.3)], (150, 170))
    found = fish.find(image)
    assert (*found.x, *found.y) == pytest.approx((80.3, 70.6), abs=0.1)
    assert (*found.angle, *found.scale * 10) == pytest.approx((33.3, 11.3), abs=0.2)


@pytest.mark.parametrize("source_given", [False, True])
def test_a_crop_is_found_in_its_source_at_its_own_place(source_given):
    noise = np.random.default_rng(1).normal(size=(200, 240))
    source = cv2.GaussianBlur(noise, (0, 0), 3)
    model = ab.learn(
        [source] if source_given else [], examples=[ab.Example(source[60:111, 90:160])]
    )
    found = model.find(source)
    assert (found.x[0], found.y[0], found.angle[0]) == pytest.approx((124.5, 85, 0), abs=0.2)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ((5, 5, 20, 20), "is flat"),
        ((300, 5, 20, 20), "outside the image"),
        ((5, 5, 1, 20), "under 3"),
        ((1, 2, 3), "four numbers"),
        ((np.nan, 2, 30, 30), "outside"),
    ],
)
def test_a_useless_box_is_refused(box, cause):
    with pytest.raises(ab.InputError, match=cause):
        ab.learn(examples=[ab.Example(picture("fish", 44, (130, 100, 0)), box)])


def test_a_template_larger_than_the_image_does_not_stop_the_others():
    large = picture("leaf", 300, (200, 200, 0), image_shape=(400, 400))
    small = picture("fish", 44, (40, 40, 0), image_shape=(80, 80))
    examples = [
        ab.Example(large, box_of("leaf", 300, 200, 200), "leaf"),
        ab.Example(small, box_of("fish", 44, 40, 40), "fish"),
    ]
    assert ab.learn(examples=examples).find(small).kind.tolist() == ["fish"]


def test_an_inverted_copy_is_found_only_on_request(fish):
    image = 280 - picture("fish", 44, (100, 90, 50))
    assert len(fish.find(image)) == 0
    found = fish.find(image, inverted=True)
    assert found.inverted.tolist() == [True]
    assert found.angle == pytest.approx([50], abs=0.5)


def test_a_hexagons_angle_is_right_modulo_60():
    model = model_of("hexagon", 50)
    assert model.templates[0].symmetry == 6
    for angle in (7, 100, -143):
        found = model.find(picture("hexagon", 50, (100, 90, angle)))
        assert found.angle == pytest.approx([(angle + 30) % 60 - 30], abs=0.3)


def test_two_thousand_discs_are_all_counted():
    image, truth = simulate.scene({"disc": 2000}, size=16, seed=0)
    model = ab.learn(examples=[example_in(truth, image, 0, 16)])
    assert (len(model.find(image)), model.templates[0].symmetry) == (2000, 0)


@pytest.mark.parametrize("size", [10, 500])
def test_objects_of_every_size_are_found(size):
    image, truth = simulate.scene({"heart": 5}, size=size, seed=2)
    assert len(ab.learn(examples=[example_in(truth, image, 0, size)]).find(image)) == 5


def test_touching_and_overlapping_objects_count_once_each():
    poses = [(50, 50, 0), (80, 50, 0), (110, 50, 0), (60, 140, 0), (82, 140, 0), (190, 120, 0)]
    image = picture("disc", 30, *poses)
    assert (
        len(ab.learn(examples=[ab.Example(image, box_of("disc", 30, 190, 120))]).find(image)) == 6
    )


def test_a_diagonal_bar_among_close_neighbours_has_its_own_sides():
    bar = [(0, 0), (60, 0), (60, 14), (0, 14)]
    image = picture(bar, 60, *[(70 + 12 * i, 60 + 12 * i, 45) for i in range(7)])
    found = ab.learn(examples=[ab.Example(image, box_of(bar, 60, 106, 96, 45))]).find(image)
    np.testing.assert_allclose(np.sort([found.width, found.height], 0).T, [(14, 60)] * 7, atol=2)


def test_a_strong_marking_inside_an_object_is_not_taken_for_its_edge():
    image = np.full((200, 300), 120, np.uint8)
    for x, y in ((60, 60), (150, 140), (240, 70), (70, 150)):
        cv2.ellipse(image, ((x, y), (48, 36), 45), 90, cv2.FILLED, cv2.LINE_AA)
        cv2.ellipse(image, ((x, y), (42, 8), 45), 10, cv2.FILLED, cv2.LINE_AA)
    found = ab.learn(examples=[ab.Example(image, (39, 39, 43, 43))]).find(image)
    assert np.sqrt(found.width * found.height) == pytest.approx([(48 * 36) ** 0.5] * 4, rel=0.1)


def test_an_object_cut_by_the_border_is_flagged(fish):
    found = fish.find(picture("fish", 44, (130, 100, 20), (250, 60, 180)))
    assert found.at_border[np.argsort(found.x)].tolist() == [False, True]


def test_a_negative_example_rules_out_a_near_relative():
    image, truth = simulate.scene({"disc": 5, "hexagon": 5}, size=44, seed=1)
    disc, hexagon = (int(np.argmax(truth.kind == kind)) for kind in ("disc", "hexagon"))
    wanted = example_in(truth, image, disc, 44)
    assert len(ab.learn(examples=[wanted]).find(image)) > 5
    unwanted = example_in(truth, image, hexagon, 44, negative=True)
    assert len(ab.learn(examples=[wanted, unwanted]).find(image)) == 5


def test_a_mask_hides_a_blemish():
    clean = picture("bracket", 60, (100, 100, 0))
    marked, mask = clean.copy(), np.ones(clean.shape, bool)
    marked[90:110, 95:125], mask[86:114, 91:129] = np.tile([0, 0, 0, 255, 255, 255], 5), False
    box = box_of("bracket", 60, 100, 100)
    plain, masked = (
        ab.learn(examples=[ab.Example(marked, box, mask=m)]).find(clean, min_score=0)
        for m in (None, mask)
    )
    assert masked.score[0] > max(0.8, plain.score[0] + 0.1)


def test_colour_tells_equal_shapes_apart_unless_appearance_is_off():
    red, green = (
        render([simulate.outline("fish", 44, x, y, 0) for x in (50, 130, 210)], (200, 260))
        for y in (50, 140)
    )
    image = 200 - red[..., None] * [40, 160, 160] - green[..., None] * [160, 60, 160]
    examples = [ab.Example(image, box_of("fish", 44, 50, 50))]
    assert ab.learn(examples=examples).find(image).y == pytest.approx([50] * 3, abs=0.5)
    settings = ab.Settings(search=ab.SearchSettings(appearance=False), channel="gray")
    assert len(ab.learn(examples=examples, settings=settings).find(image)) == 6


def test_a_channel_is_used_alone():
    image = np.dstack(
        [
            picture("fish", 44, (60, 60, 0), (180, 60, 90)),
            picture("fish", 44, (120, 150, 0)),
            picture("leaf", 44, (60, 60, 0)),
        ]
    )
    model = ab.learn(
        examples=[ab.Example(image, box_of("fish", 44, 60, 60))],
        settings=ab.Settings(channel="red"),
    )
    assert model.find(image).y == pytest.approx([60, 60], abs=0.2)


def test_examples_that_differ_in_polarity_make_a_detector_of_shape():
    rng = np.random.default_rng(0)

    def view(sign, *pose):
        return sign * picture("leaf", 50, pose, image_shape=(110, 110)) + rng.normal(
            0, 6, (110, 110)
        )

    examples = [
        ab.Example(view((-1) ** i, *rng.normal((55, 55, 0), (1, 1, 4))), box_of("leaf", 50, 55, 55))
        for i in range(8)
    ]
    model = ab.learn(examples=examples)
    assert [template.appearance.trust for template in model.templates] == [0]
    for sign in (1, -1):
        found = model.find(view(sign, 50, 60, 70))
        assert (*found.x, *found.y) == pytest.approx((50, 60), abs=2)
    assert len(model.find(picture("disc", 50, (100, 100, 0)))) == 0


def test_many_boxes_at_any_angle_make_one_template():
    image, truth = simulate.scene({"arrow": 9}, size=44, seed=4)
    model = ab.learn(examples=[example_in(truth, image, row, 44) for row in range(6)])
    assert (len(model.templates), len(model.find(image))) == (1, 9)


@pytest.mark.shared
def test_a_fish_is_hardly_ever_seen_in_photographs(shared):
    scene = shared / "data/two_shapes/leaf_fish_480x768.jpg"
    model = ab.learn(examples=[ab.Example(scene, (44, 37, 48, 80))])
    assert len(model.find(scene)) == 17
    assert sum(map(len, model.find_all(shared / "data/background"))) <= 3


@pytest.mark.parametrize("box", [26, 34])
def test_a_box_in_a_heap_is_taken_for_the_object_within_even_if_loose(box):
    places = [(40 + 30 * i + 15 * (j % 2), 40 + 26 * j, 0) for i in range(5) for j in range(5)]
    image = picture("disc", 26, *places) + np.random.default_rng(0).normal(0, 4, (200, 260))
    model = ab.learn(examples=[ab.Example(image, box_of("disc", box, *places[12]))])
    assert model.templates[0].size == pytest.approx(26, rel=0.1)
    assert len(model.find(image)) == 25


def test_a_large_image_is_learned_from_once():
    image = np.random.default_rng(0).integers(0, 255, (2000, 2000), np.uint8)
    boxes = [(600, 600, 40, 40), (900, 1200, 40, 40), (1900, 1900, 40, 40)]
    pages, shown = place_examples([ab.Example(image, box) for box in boxes], ab.pages_of(image))
    assert (len(pages), [one.page for one in shown]) == (2, [0, 0, 1])
    for one, (left, top, *_) in zip(shown, boxes, strict=True):
        x, y = int(one.x - 19.5), int(one.y - 19.5)
        seen = pages[one.page].read()[y : y + 40, x : x + 40]
        assert np.array_equal(seen, image[top : top + 40, left : left + 40])


def test_a_few_coloured_pixels_make_a_colour_image():
    image = np.full((2000, 2000, 3), 200, np.uint8)
    assert essential(image, GRAY).ndim == 2
    image[1, 1] = 0, 200, 200
    assert essential(image, GRAY).ndim == 3


@pytest.mark.parametrize("planes", [1, 3])
@pytest.mark.parametrize("odd", [0.0, np.nan])
def test_gray_is_told_as_by_comparing_whole_planes(planes, odd):
    rng = np.random.default_rng(0)
    for _ in range(30):
        image = np.repeat(rng.choice([0.0, 1.0, np.nan], (70, 3, 1)), planes, axis=2)
        image[*rng.integers(image.shape)] = odd
        first, *others = np.moveaxis(image, 2, 0)
        assert is_gray(image) == all(np.array_equal(first, p, equal_nan=True) for p in others)


def test_a_small_kind_that_lies_on_a_large_one_is_counted_too():
    large = [simulate.outline("disc", 80, x, 60) for x in (60, 170, 280, 390)]
    places = [(60, 150), (140, 160), (220, 150), (300, 160), (380, 150), (185, 70), (265, 50)]
    small = [simulate.outline("disc", 14, *place) for place in places]
    image = 50 + sum(90 * simulate.render(discs, (200, 450)) for discs in (large, small))
    boxes = {"large": (20.5, 20.5, 80, 80), "small": (53.5, 143.5, 14, 14)}
    examples = [ab.Example(image, box, kind) for kind, box in boxes.items()]
    assert ab.learn(examples=examples).find(image).counts == {"large": 4, "small": 7}
