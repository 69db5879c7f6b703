"""The score: the kinds of case that it has to decide."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import skimage.data
from scipy.special import logit
from test_examples import box_of, example_in, picture

import activebasis as ab
from activebasis import simulate
from activebasis.counting.survey import with_typical
from activebasis.learning.symmetry import symmetry_of
from activebasis.polygons import render
from activebasis.templates.template import ROUND


def gaps_to(found, places):
    """Return how far the nearest detection lies from each place."""
    return np.linalg.norm(np.c_[found.x, found.y][:, None] - places, axis=2).min(0, initial=np.inf)


@pytest.mark.parametrize(
    ("name", "box"),
    [
        ("camera", (190, 110, 90, 90)),
        ("astronaut", (175, 70, 100, 110)),
        ("chelsea", (230, 210, 70, 70)),
    ],
)
def test_a_unique_thing_is_found_once_and_not_where_it_is_absent(name, box):
    image = getattr(skimage.data, name)()
    model = ab.learn(image, examples=[ab.Example(image, box)])
    found = model.find(image)
    assert (*found.x + 0.5, *found.y + 0.5) == pytest.approx(
        np.add(box[:2], np.divide(box[2:], 2)), abs=0.2
    )
    assert len(model.find(np.rot90(image))) == 1
    assert len(model.find(skimage.data.coffee())) == 0


def offset_of(model):
    return model.dictionary.templates[0].profile.typical.offset


def test_copies_among_other_shapes_are_judged_more_strictly_than_a_varied_kind():
    image, truth = simulate.scene({"fish": 5, "leaf": 6}, angles=(0, 0), scales=(1, 1), seed=2)
    copies = ab.learn(examples=[ab.Example(image, box_of("fish", 60, truth.x[0], truth.y[0]))])
    stones = ab.learn(examples=[ab.Example(skimage.data.gravel()[:256, :256], (100, 100, 36, 30))])
    assert offset_of(copies) < -0.25 < 0.25 < offset_of(stones)
    assert len(copies.find(image)) == 5


def test_the_offset_moves_every_logit_and_is_saved(tmp_path):
    image = skimage.data.coins()
    learned = ab.learn(examples=[ab.Example(image, (305, 16, 60, 56))]).dictionary

    def logits(offset):
        templates = (with_typical(learned.templates[0], offset=offset),)
        ab.Model(replace(learned, templates=templates)).save(tmp_path / f"{offset}.json")
        return logit(ab.load(tmp_path / f"{offset}.json").find(image).score[-5:])

    assert logits(-0.5) - logits(0) == pytest.approx(-0.5, abs=0.05)


def keypad(face):
    screen, keys = np.full((300, 330), 215, np.uint8), {}
    for number, sign in enumerate("789/456x123-C0=+"):
        x, y = keys[sign] = 48 + 78 * (number % 4), 60 + 60 * (number // 4)
        cv2.rectangle(screen, (x - 36, y - 27), (x + 36, y + 27), face, -1)
        cv2.putText(screen, sign, (x - 8, y + 8), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 0, 2, cv2.LINE_AA)
    return screen, keys


@pytest.mark.parametrize(
    "sign", [*"4C7", pytest.param("5", marks=pytest.mark.xfail(reason="the 8 passes too"))]
)
def test_a_crop_of_one_key_finds_that_key_under_another_theme(sign):
    (old, keys), (screen, _) = keypad(235), keypad(252)
    x, y = keys[sign]
    found = ab.learn(screen, examples=[ab.Example(old[y - 29 : y + 30, x - 38 : x + 39])]).find(
        screen
    )
    assert (found.x[0], found.y[0]) == pytest.approx((x, y), abs=2)
    assert len(found) == 1


def test_note_heads_are_found_on_staves_and_in_chords():
    page, heads, rng = np.full((330, 640), 255, np.uint8), [], np.random.default_rng(0)
    for top in (60, 210):
        page[top : top + 57 : 14, 15:625] = 0
        for number, x in enumerate(range(50, 610, 46)):
            chord = number % 4 == 3
            y = top + 7 * int(rng.integers(0, 5 if chord else 9))
            heads += [(x, y + 14 * step) for step in range(3 if chord else 1)]
            side = 1 if y > top + 28 or chord else -1
            cv2.line(page, (x + 8 * side, heads[-1][1]), (x + 8 * side, y - 44 * side), 0, 1)
    for head in heads:
        cv2.ellipse(page, head, (9, 6), -20, 0, 360, 0, -1, cv2.LINE_AA)
    found = ab.learn(examples=[ab.Example(page, (heads[0][0] - 10, heads[0][1] - 8, 21, 17))]).find(
        page
    )
    assert len(found) == len(heads)
    assert gaps_to(found, heads).max() < 5


@pytest.mark.parametrize(("angle", "side"), [(0, 50), (35, 60), (110, 44)])
def test_the_tip_of_a_pen_is_found_once(angle, side):
    turn = np.exp(1j * np.radians(angle))
    pen = np.array([0, 30 + 9j, 600 + 9j, 600 - 9j, 30 - 9j]) * turn + (130 + 70j)
    image = 210 - 130 * render([pen.view(float).reshape(-1, 2)], (260, 340))
    image += np.random.default_rng(0).normal(0, 2, image.shape)
    centre = 130 + 70j + 14 * turn
    found = ab.learn(
        examples=[ab.Example(image, (centre.real - side / 2, centre.imag - side / 2, side, side))]
    ).find(image)
    assert (*found.x + 0.5, *found.y + 0.5) == pytest.approx((centre.real, centre.imag), abs=1)


@pytest.mark.parametrize(
    "head", [pytest.param(0, marks=pytest.mark.xfail(reason="a long rod is taken for two")), 4]
)
def test_rods_and_bolts_of_many_lengths_count_once_each(head):
    rng, rods, places = np.random.default_rng(head), [], []
    lengths = [44, 30, 36, 44, 52, 60, 70, 80, 90, 100, 48, 64]
    for number, length in enumerate(lengths):
        upper = [(0, 5 + head), (8, 5 + head), (8, 5), (length - 2, 5), (length, 2)]
        corners = [*upper, *((x, -y) for x, y in upper[::-1])]
        places.append((60 + 110 * (number % 4), 60 + 110 * (number // 4)))
        rods.append(
            simulate.outline(corners, length, *places[-1], rng.uniform(0, 360) * bool(number))
        )
    image = 60 + 120 * render(rods, (340, 450)) + rng.normal(0, 4, (340, 450))
    box = (*rods[0].min(0) - 0.5, *np.ptp(rods[0], axis=0) + 2)
    found = ab.learn(examples=[ab.Example(image, box)]).find(image)
    assert len(found) == 12
    assert (gaps_to(found, places) < np.maximum(10, np.divide(lengths, 5))).all()


@pytest.mark.parametrize("shape", ["heart", "moon", "hammer"])
def test_shapes_that_were_learned_apart_are_found_where_they_touch(shape):
    apart, truth = simulate.scene({shape: 8}, angles=(0, 0), scales=(1, 1), seed=2)
    model = ab.learn(examples=[ab.Example(apart, box_of(shape, 60, truth.x[0], truth.y[0]))])
    image, truth = simulate.scene({shape: 14}, overlap=0.1, image_shape=(330, 330), seed=3)
    found = model.find(image)
    assert np.sum(gaps_to(found, np.c_[truth.x, truth.y]) < 6) >= 13
    assert len(found) <= 14


def test_thin_bolts_in_loose_boxes_count_once_each():
    corners = [(0, 7), (7, 7), (7, 3), (64, 3), (64, -3), (7, -3), (7, -7), (0, -7)]
    for seed in range(3):
        rng = np.random.default_rng(seed)
        places = [(50 + 85 * (number % 4), 50 + 85 * (number // 4)) for number in range(12)]
        bolts = [simulate.outline(corners, 64, *at, rng.uniform(0, 360)) for at in places]
        image = 60 + 150 * render(bolts, (270, 355)) + rng.normal(0, 4, (270, 355))
        box = (*bolts[5].min(0) - (6, 1), *np.ptp(bolts[5], axis=0) + 8)
        assert len(ab.learn(examples=[ab.Example(image, box)]).find(image)) == 12


def test_a_model_follows_the_light_the_ground_and_the_size_of_each_image(nothing):
    image, truth = simulate.scene({"heart": 8, "arrow": 4}, size=36, seed=1)
    model = ab.learn(examples=[example_in(truth, image, 0, 36)])
    other, _ = simulate.scene({"heart": 9, "arrow": 3}, size=58, seed=2)
    ramp = np.linspace(0.4, 1, other.shape[1])
    stained = (0.3 * other * ramp + 30)[..., None] * (1.0, 0.6, 0.9)
    assert (len(model.find(stained)), len(model.find(nothing))) == (9, 0)


def test_matches_that_scatter_widely_give_no_symmetry(pond_model):
    fish = next(t for t in pond_model.templates if t.symmetry == 1)
    assert symmetry_of(fish.appearance.patch, scatter=0.95) != ROUND


def test_a_copy_of_the_example_ranks_first():
    image = skimage.data.coins()
    found = ab.learn(examples=[ab.Example(image, (21, 33, 48, 44))]).find(image)
    assert (len(found), found.x[0], found.y[0]) == pytest.approx((24, 44.5, 54.5), abs=2)


@pytest.mark.shared
def test_a_further_example_never_loses_an_earlier_one(shared):
    image = shared / "data/unlabelled/microscopy/dna.tif"
    boxes = np.array(
        [
            *((317, 432, 16, 15), (453, 31, 7, 12), (379, 263, 11, 12), (336, 265, 10, 6)),
            *((374, 246, 15, 15), (118, 56, 14, 12), (183, 326, 12, 12), (290, 474, 17, 15)),
        ]
    )
    for count in (4, 8):
        found = ab.learn(examples=[ab.Example(image, box) for box in boxes[:count]]).find(image)
        assert gaps_to(found, boxes[:count, :2] + boxes[:count, 2:] / 2 - 0.5).max() < 5


@pytest.mark.parametrize("hint", [{"size": 30}, {"templates": 3}])
def test_a_hint_beside_examples_is_warned_about(hint):
    example = ab.Example(picture("fish", 44, (130, 100, 0)), box_of("fish", 44, 130, 100))
    with pytest.warns(UserWarning, match=f"{next(iter(hint))} is ignored"):
        ab.learn(examples=[example], **hint)


def test_a_least_score_only_filters(pond, pond_model):
    every = pond_model.find(pond[0], min_score=0)
    for least in (0.01, 0.5, 0.999):
        np.testing.assert_array_equal(
            pond_model.find(pond[0], min_score=least).x, every.x[every.score >= least]
        )


def test_the_controls_keep_their_meaning():
    model = ab.learn(
        examples=[
            ab.Example(picture("bracket", 50, (130, 100, 0)), box_of("bracket", 50, 130, 100))
        ]
    )
    turned = picture("bracket", 50, (60, 60, 10), (180, 60, 100))
    image = np.minimum(turned, picture("bracket", 75, (120, 145, 5)))
    assert len(model.find(image)) == 3
    assert model.find(image, angles=(-20, 20), scales=(0.8, 1.2)).angle == pytest.approx(
        [10], abs=1
    )
    assert len(model.find(turned[:, ::-1])) == 0
    assert model.find(turned[:, ::-1], mirror=True).mirrored.tolist() == [True, True]


@pytest.mark.shared
def test_a_copy_is_found_though_the_networks_box_is_much_larger(shared):
    image = cv2.imread(str(shared / "data/unlabelled/machine_vision/sbm_case1_train.png"), 0)

    def turned(angle):
        matrix = cv2.getRotationMatrix2D((264.5, 244.5), angle, 1)
        matrix[:, 2] += (140, 160)
        return cv2.warpAffine(image, matrix, (810, 810), borderMode=cv2.BORDER_REFLECT)

    model = ab.learn(examples=[ab.Example(turned(0), (270, 270, 270, 270))])
    for angle in (-128, -127, -126):
        assert gaps_to(model.find(turned(angle)), [(404.5, 404.5)]) < 1


@pytest.mark.parametrize("scales", [(0.5, 2), (1 / 3, 4)])
def test_a_range_of_scales_that_is_asked_for_holds_though_it_is_like_a_default(scales):
    sizes, places = (20, 20, 20, 20, 96), [(30, 30), (90, 30), (150, 30), (210, 30), (130, 160)]
    discs = [simulate.outline("disc", size, *at) for size, at in zip(sizes, places, strict=True)]
    image = np.uint8(60 + 120 * render(discs, (260, 260)))
    example = ab.Example(image, (20.5, 20.5, 20, 20))
    assert len(ab.learn(examples=[example]).find(image)) == 5
    assert len(ab.learn(examples=[example], scales=scales).find(image)) == 4


def test_blurred_nuclei_keep_their_size(shared):
    image = shared / "data/repeats/nuclei_fluo/04acab.png"
    found = ab.learn(examples=[ab.Example(image, (197, 232, 15, 13))]).find(image)
    assert len(found) > 55
    assert found.scale.min() > 0.55


def test_an_odd_example_is_joined_by_its_likeliest_matches(shared):
    image = shared / "data/repeats/rod_ends/06fb2ea8-46.jpg"
    model = ab.learn(examples=[ab.Example(image, (121.2, 349.9, 44.3, 38.0))])
    assert len(model.dictionary.templates[0].crops) == 4
    assert len(model.find(image)) > 15
