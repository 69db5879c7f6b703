"""Exact templates: planted parts under shadow and cover, look-alikes, drawings and defects."""

import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import activebasis as ab
from activebasis.exact.planes import GrayScene
from activebasis.search import tiles

SIDE = 120
MIDDLE = (SIDE - 1) / 2
CORNERS = np.array([(14, 24), (84, 14), (106, 44), (100, 104), (62, 104), (56, 80), (18, 84)])
HOLES = ((38, 50, 9), (82, 82, 7))


def drawn(paint):
    """Return the share of each pixel that some painting, 8 times as fine, covers."""
    fine = np.zeros((8 * SIDE, 8 * SIDE), np.uint8)
    paint(fine)
    return cv2.resize(fine.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def plate(holes=HOLES, corners=CORNERS):
    def paint(fine):
        cv2.fillPoly(fine, [8 * corners], 1)
        for x, y, radius in holes:
            cv2.circle(fine, (8 * x, 8 * y), 8 * radius, 0, -1)

    return drawn(paint)


def key(label):
    def paint(fine):
        cv2.rectangle(fine, (120, 120), (839, 839), 1, -1)
        cv2.putText(fine, label, (360, 620), cv2.FONT_HERSHEY_SIMPLEX, 12, 0, 30)

    return drawn(paint)


def photographed(*parts, shape=(220, 320), light=1.0, tones=(60, 200)):
    """Return a noisy image of parts, each given as its picture, x, y, angle and perhaps scale."""
    image = np.full(shape, tones[0], np.float32)
    for number, (part, x, y, angle, *scale) in enumerate(parts):
        matrix = cv2.getRotationMatrix2D((MIDDLE, MIDDLE), angle, *(scale or [1]))
        matrix[:, 2] += x - MIDDLE, y - MIDDLE
        share = cv2.warpAffine(part, matrix, shape[::-1], flags=cv2.INTER_CUBIC)
        image += share * (tones[1] + 40 * (number % 2) - image)
    noise = np.random.default_rng(0).normal(0, 2, shape)
    return (image * light + noise).clip(0, 255).astype(np.uint8)


def example(part, **more):
    return ab.Example((60 + 140 * part).astype(np.uint8), **more)


def exact(*examples, **hints):
    return ab.learn(examples=examples, exact=True, **hints)


def assert_at(found, *poses, within=0.1):
    table = np.c_[found.x, found.y, found.angle]
    np.testing.assert_allclose(table[np.argsort(found.x)], poses, atol=within)


SHADOW = 0.7 + 0.3 * np.tanh((150 - np.arange(320)) / 6)


@pytest.fixture(scope="module")
def model():
    return exact(example(plate(), kind="plate"))


@pytest.mark.parametrize(("angle", "scale"), [(0, 1), (33.3, 0.85), (-141, 1.2), (179.5, 1)])
def test_a_pose_is_exact_under_a_shadow(model, angle, scale):
    found = model.find(photographed((plate(), 150.3, 109.6, angle, scale), light=SHADOW))
    assert_at(found, (150.3, 109.6, angle), within=0.05)
    assert found.scale == pytest.approx([scale], abs=0.002)
    assert (found.visible[0], found.defect[0]) == (1, 0)
    assert found.residual[0] < 0.15


def covered(left):
    image = photographed((plate(), 150.3, 109.6, 20))
    texture = cv2.GaussianBlur(np.random.default_rng(1).normal(120, 250, (220, left)), (0, 0), 2)
    image[:, :left] = texture.clip(0, 255)
    return image


def test_a_cover_moves_no_pose_and_its_edges_are_listed_as_missing(model):
    found = model.find(covered(140))
    assert_at(found, (150.3, 109.6, 20))
    assert 0.55 < found.visible[0] < 0.75
    assert found.missing_edges[0][:, 0].max() < 143


def test_the_least_visible_share_refuses_and_admits(model):
    assert not len(model.find(covered(140), min_visible=0.8))
    assert not len(model.find(covered(170)))
    assert_at(model.find(covered(170), min_visible=0.25), (150.3, 109.6, 20), within=0.2)


def test_overlapping_parts_are_each_found(model):
    found = model.find(photographed((plate(), 130, 100, 10), (plate(), 175, 120, -70)))
    assert_at(found, (130, 100, 10), (175, 120, -70))
    assert found.visible[0] > 0.9 > found.visible[1]


def test_nothing_is_found_where_nothing_is(model, nothing):
    found = model.find(nothing)
    assert len(found) == len(found.to_table()["defect"]) == len(found.missing_edges) == 0


def test_a_crack_in_the_shadow_and_a_lost_hole_are_listed_and_drawn(model):
    cracked = plate() * (1 - drawn(lambda fine: cv2.line(fine, (560, 280), (720, 440), 1, 10)))
    found = model.find(photographed((cracked, 150 + MIDDLE, 50 + MIDDLE, 0), light=SHADOW))
    assert found.visible[0] == 1
    assert 40 < found.defect[0] < 90
    assert np.abs(found.extra_edges[0] - (230, 95)).max() < 14
    red, green, blue = found.draw("defects")[80:110, 215:245].astype(int).T
    assert np.sum(np.minimum(red, green) - blue > 100) > 20
    found = model.find(photographed((plate(HOLES[:1]), 100 + MIDDLE, 50 + MIDDLE, 0)))
    np.testing.assert_allclose(np.hypot(*(found.missing_edges[0] - (181.5, 131.5)).T), 7, atol=0.5)
    assert found.defect[0] == pytest.approx(2 * np.pi * 7, rel=0.2)


def test_a_corroded_part_is_found_however_many_edges_its_face_has(model):
    grain = cv2.GaussianBlur(np.random.default_rng(2).normal(0, 2, (SIDE, SIDE)), (0, 0), 1)
    face = cv2.erode(plate(), np.ones((9, 9))) * (grain > 0)
    found = model.find(photographed(((plate() - 0.9 * face).astype(np.float32), 150, 110, 30)))
    assert len(found.extra_edges[0]) > 1.5 * len(model.templates[0].pattern.edges)
    assert found.score[0] > 0.8


def test_what_lies_beside_a_part_is_no_defect(model):
    image = photographed((plate(), 100 + MIDDLE, 50 + MIDDLE, 0))
    image[145:160, 115:145] = 250
    assert model.find(image).defect.tolist() == [0]


def test_one_hole_decides_between_two_kinds():
    kinds = {"two": plate(), "three": plate((*HOLES, (75, 42, 4)))}
    image = photographed((kinds["three"], 80, 110, 50), (kinds["two"], 230, 110, -100))
    both = exact(*(example(part, kind=kind) for kind, part in kinds.items())).find(image)
    assert both.kind[np.argsort(both.x)].tolist() == ["three", "two"]
    for (wanted, other), x in ((("two", "three"), 230), (("three", "two"), 80)):
        assert exact(example(kinds[wanted])).find(image).x[0] == pytest.approx(x, abs=0.1)
        wary = exact(example(kinds[wanted]), example(kinds[other], negative=True))
        assert wary.find(image).x == pytest.approx([x], abs=0.1)


def test_the_keys_of_a_keypad_are_told_apart_and_upright():
    labels = "35680"
    keypad = exact(*(example(key(label), kind=label) for label in labels), scales=(1, 1))
    poses = [(70 + 125 * i, 80, angle) for i, angle in enumerate((5, 95, -170, 40, -60))]
    parts = [(key(label), *pose) for label, pose in zip(labels, poses, strict=True)]
    found = keypad.find(photographed(*parts, shape=(160, 640)))
    assert "".join(found.kind[np.argsort(found.x)]) == labels
    assert_at(found[np.isin(found.kind, list("356"))], *poses[:3])


@pytest.mark.parametrize("angle", [-150, 7, 100])
def test_a_small_notch_fixes_the_angle_of_a_ring(angle):
    def paint(fine):
        cv2.circle(fine, (480, 480), 320, 1, 140)
        cv2.circle(fine, (870, 480), 40, 0, -1)

    found = exact(example(drawn(paint))).find(photographed((drawn(paint), 150, 110, angle)))
    assert_at(found, (150, 110, angle), within=0.3)


def test_a_symmetric_part_is_reported_least_turned():
    square = key(" ")
    assert_at(exact(example(square)).find(photographed((square, 150, 110, 110))), (150, 110, 20))


def line_drawing():
    def paint(fine):
        cv2.polylines(fine, [8 * CORNERS], True, 1, 12)
        for x, y, radius in HOLES:
            cv2.circle(fine, (8 * x, 8 * y), 8 * radius, 1, 12)

    return 255 - 255 * drawn(paint)


@pytest.mark.parametrize("tones", [(60, 200), (220, 70)])
def test_a_line_drawing_finds_the_solid_part_and_itself(tones):
    drawing = line_drawing()
    model = exact(ab.Example(drawing))
    found = model.find(photographed((plate(), 150, 110, 65), tones=tones))
    assert_at(found, (150, 110, 65), within=0.2)
    assert (found.template[0], found.defect[0]) == (1, 0)
    assert model.find(np.pad(drawing, 20, "edge")).template.tolist() == [0]


def test_a_drawing_may_be_unevenly_lit_and_have_a_small_break():
    drawing = line_drawing()
    drawing[10:30, 50:53] = 255
    model = exact(ab.Example(drawing * np.linspace(0.65, 1, SIDE)))
    assert_at(model.find(photographed((plate(), 150, 110, 65))), (150, 110, 65), within=0.2)


def test_a_soft_example_is_reduced_until_it_is_sharp():
    soft = cv2.GaussianBlur(plate(), (0, 0), 4)
    model = exact(example(soft))
    found = model.find(photographed((soft, 150, 110, 65), tones=(60, 120)))
    assert model.templates[0].pattern.zoom < 1
    assert_at(found, (150, 110, 65), within=0.2)
    assert found.visible[0] > 0.95


def test_a_straight_edge_is_warned_of():
    with pytest.warns(UserWarning, match="all run one way"):
        exact(example(drawn(lambda fine: cv2.rectangle(fine, (0, 0), (400, 960), 1, -1))))


def test_the_released_controls_apply(model):
    image = photographed((plate(), 80, 110, 30), (plate()[:, ::-1].copy(), 230, 110, -40))
    assert_at(model.find(image, min_score=0.6), (80, 110, 30))
    assert_at(model.find(image, mirror=True), (80, 110, 30), (230, 110, -40))
    assert model.find(image, mirror=True, region=(160, 0, 160, 220)).mirrored.tolist() == [True]
    assert_at(model.find(image, mirror=True, angles=(0, 90), min_score=0.6), (80, 110, 30))
    assert not len(model.find(255 - image))
    assert model.find(255 - image, inverted=True, max_count=1).inverted.tolist() == [True]
    held = model.find(image, angles=(30, 30), scales=(1, 1))
    assert (held.angle[0], held.scale[0]) == (30, 1)
    large = photographed((plate(), 150, 110, 0, 1.8))
    assert model.find(large, scales=(0.5, 2)).scale == pytest.approx([1.8], abs=0.005)


def test_a_mask_leaves_edges_out():
    mask = np.ones((SIDE, SIDE), bool)
    mask[70:95, 70:95] = False
    found = exact(example(plate(), mask=mask)).find(photographed((plate(HOLES[:1]), 150, 110, 9)))
    assert found.defect.tolist() == [0]


def test_the_outline_is_the_parts_even_where_it_is_hidden(model):
    area = cv2.contourArea(CORNERS)
    assert model.find(covered(140)).area == pytest.approx([area], rel=0.02)


def test_any_kind_of_pixels_gives_the_same_pose(model):
    image = photographed((plate(), 150, 110, 77))
    holed = image / 255
    holed[:9, :9] = np.nan
    for pixels in (image.astype(np.uint16) * 200, holed, np.dstack([image, image // 2, image])):
        assert_at(model.find(pixels), (150, 110, 77))


def test_a_part_that_differs_from_its_ground_in_hue_alone():
    def coloured(share):
        return (np.array([200, 70, 90]) + share[..., None] * [-140, 71, 0]).astype(np.uint8)

    image = coloured(photographed((plate(), 150, 110, 77), tones=(10, 245)) / 255)
    assert_at(exact(ab.Example(coloured(plate()))).find(image), (150, 110, 77))


def test_a_large_example_is_reduced():
    large = cv2.resize(60 + 140 * plate(), None, fx=6, fy=6, interpolation=cv2.INTER_CUBIC)
    found = exact(ab.Example(large)).find(np.pad(np.rot90(large), ((31, 9), (10, 50)), "edge"))
    assert_at(found, (369.5, 390.5, 90))


def test_an_image_needs_room_for_the_part_but_not_for_its_ground():
    model = exact(example(np.pad(plate(), 60)))
    assert_at(model.find(photographed((plate(), 75, 75, 30), shape=(150, 150))), (75, 75, 30))
    with pytest.raises(ab.InputError, match="smaller than the template"):
        model.find(photographed(shape=(50, 150)))


def test_tiles_and_threads_change_nothing(model, monkeypatch):
    poses = [(75 + 135 * i, 80 + 9 * i, 40 * i - 170) for i in range(8)]
    image = photographed(*((plate(), *pose) for pose in poses), shape=(220, 1120))
    whole, mixed, widths = model.find(image), GrayScene.mixed, []
    monkeypatch.setattr(tiles, "TILE", 100)
    monkeypatch.setattr(GrayScene, "mixed", lambda s: widths.append(s.pixels.shape[1]) or mixed(s))
    one, three = (model.find(image, n_jobs=n) for n in (1, 3))
    assert max(widths) < image.shape[1]
    assert_at(one, *poses)
    assert_at(whole, *poses)
    np.testing.assert_equal(one.to_table(), three.to_table())


def test_a_saved_model_finds_the_same(tmp_path):
    model = exact(example(plate()), example(plate(HOLES[:1]), negative=True))
    model.save(tmp_path / "model.json")
    image = photographed((plate(), 80, 110, 50), (plate(HOLES[:1]), 230, 110, -100))
    loaded = ab.load(tmp_path / "model.json").find(image)
    assert len(loaded) == 1
    np.testing.assert_equal(loaded.to_table(), model.find(image).to_table())


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("picture", [1, 2, 3]),
        ("picture", [[5] * SIDE] * SIDE),
        ("picture", [[-1] * SIDE] * SIDE),
        ("mask", [[0] * SIDE] * SIDE),
        ("centre", [1e9, 0]),
        ("zoom", 0),
        ("zoom", 0.002),
        ("noise", -1),
    ],
)
def test_a_damaged_pattern_is_refused(model, tmp_path, field, value):
    model.save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["dictionary"]["templates"][0]["pattern"][field] = value
    path.write_text(json.dumps(content))
    with pytest.raises(ab.InputError, match=r"model\.json: the model file is damaged"):
        ab.load(path)


def test_what_cannot_be_done_is_refused(model):
    image = photographed((plate(), 150, 110, 0))
    plain = ab.load(Path(__file__).with_name("models") / "format-1-hong.json")
    for cause, attempt in {
        "needs an example": lambda: ab.learn(image, exact=True),
        "a box around the part": lambda: exact(ab.Example(image, point=(150, 110))),
        "too few edges": lambda: exact(ab.Example(image, (5, 5, 40, 40))),
        "every example is negative": lambda: exact(example(plate(), negative=True)),
        "cannot be a hierarchy": lambda: exact(example(plate()), hierarchy=True),
        "only good parts": lambda: model.teach(ab.Example(image, negative=True)),
        "min_visible must be from 0 to 1": lambda: model.find(image, min_visible=2),
        "learned with exact=True": lambda: plain.find(image, min_visible=0.5),
        "finds defects": lambda: plain.find(image, min_score=0).missing_edges,
    }.items():
        with pytest.raises(ab.InputError, match=cause):
            attempt()


def test_the_commands(cli, tmp_path):
    cv2.imwrite("part.png", example(plate()).image)
    cv2.imwrite("belt.png", covered(140))
    assert cli("learn", "belt.png", "--example", "part.png", "--exact", "--out", "a")[0] == 0
    with open("a/detections.csv") as table:
        [row] = csv.DictReader(table)
    assert float(row["x"]) == pytest.approx(150.3, abs=0.1)
    assert 0.55 < float(row["visible"]) < 0.75
    exports = [word for name in ab.names.Export for word in ("--export", name)]
    find = "find", "a/model.json", "belt.png"
    assert cli(*find, "--out", "b", "--marks", "defects,strokes", *exports)[0] == 0
    assert "ff0046" in (tmp_path / "b/svg/belt.svg").read_text()
    assert "Found 0 objects" in cli(*find, "--out", "c", "--min-visible", "0.9")[1]
    assert cli(*find, "--out", "e", "--min-visible", "0.25")[0] == 0
    assert cli(*find, "--out", "f", "--min-visible", "0.25", "--min-score", "0.2")[0] == 0
    assert Path("e/report.html").read_text() == Path("f/report.html").read_text()
    status, _, error = cli("learn", "belt.png", "--exact", "--out", "d")
    assert status == 2
    assert "--exact needs an --example" in error


@pytest.mark.shared
@pytest.mark.parametrize(
    ("part", "image", "count", "visible"),
    [
        ("Dst9", "Src9", 4, 0.7),
        ("Dst8_drawing", "Src8", 3, 0.7),
        ("Dst3", "Src3", 36, 0.1),
        ("sbm_case2_train", "sbm_case2_test", 3, 0.1),
    ],
)
def test_real_parts_are_counted(shared, part, image, count, visible):
    folder = shared / "data/unlabelled/machine_vision"
    found = exact(ab.Example(folder / f"{part}.png")).find(folder / f"{image}.png")
    assert len(found) == count
    assert found.visible.min() > visible
