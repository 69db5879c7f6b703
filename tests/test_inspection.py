"""Inspection: planted siblings, look-alikes, flaws and dimensions."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from test_exact import (
    CORNERS,
    HOLES,
    SIDE,
    drawn,
    exact,
    example,
    line_drawing,
    photographed,
    plate,
)

import activebasis as ab
from activebasis.exact.blend import unexplained
from activebasis.exact.inspection import inspect
from activebasis.exact.light import evenly_lit
from activebasis.exact.planes import GrayScene, View
from activebasis.exact.refine import close_fitter
from activebasis.exact.scan import Limits
from activebasis.exact.variation import Variation
from activebasis.search.matches import Matches
from activebasis.strokes.scene import GRAY, Scene

SHAPE = (170, 170)
GAUGES = {
    "bore": "diameter:38,50,9",
    "across": "distance:49,19,40,82",
    "corner": "angle:49,19,16,54",
}


def sibling(seed, flaw=None, tone=0.0):
    """Return a turned plate with a grain of its own, in its own light, and perhaps with a flaw."""
    rng = np.random.default_rng(seed)
    part = plate() * (0.9 + cv2.GaussianBlur(rng.normal(0, 0.06, (SIDE, SIDE)), (0, 0), 1.5))
    part = part if flaw is None else part + drawn(flaw) * (tone - part)
    light = np.linspace(*rng.uniform(0.75, 1.1, 2), SHAPE[1])
    return photographed((part, 85, 85, rng.uniform(-180, 180)), shape=SHAPE, light=light)


def stain(fine):
    cv2.circle(fine, (560, 360), 40, 1, -1)


FLAWS = {
    "stain": (stain, 0.7),
    "broad stain": (lambda fine: cv2.circle(fine, (590, 380), 150, 1, -1), 0.6),
    "scratch": (lambda fine: cv2.line(fine, (480, 260), (700, 480), 1, 16), 0.7),
    "chip": (lambda fine: cv2.circle(fine, (825, 560), 44, 1, -1), 0),
    "burr": (lambda fine: cv2.circle(fine, (825, 560), 44, 1, -1), 0.9),
    "shaved side": (lambda fine: cv2.line(fine, (848, 352), (800, 832), 1, 56), 0),
    "worn all round": (lambda fine: cv2.polylines(fine, [8 * CORNERS], True, 1, 32), 0),
    "lost hole": (lambda fine: cv2.circle(fine, (656, 656), 70, 1, -1), 0.9),
}


@pytest.fixture(scope="module")
def plain():
    return exact(example(plate(), kind="plate"), scales=(1, 1))


@pytest.fixture(scope="module")
def taught(plain):
    return plain.teach([ab.Example(sibling(seed)) for seed in range(6)])


def test_a_sibling_whose_edges_all_lie_aside_is_found():
    def textured(seed, grown):
        grain = cv2.GaussianBlur(
            np.random.default_rng(seed).normal(0, 0.5, (SIDE, SIDE)), (0, 0), 1
        )
        return cv2.dilate(plate(), np.ones((grown, grown))) * (0.8 + grain.clip(-0.3, 0.3))

    found = exact(example(textured(0, 1))).find(photographed((textured(1, 4), 150, 110, 40)))
    assert np.c_[found.x, found.y, found.angle] == pytest.approx(np.array([[150, 110, 40]]), abs=2)
    assert found.visible[0] < 0.4 < found.score[0] <= 0.8


def test_a_resemblance_counts_less_with_few_edges_found(plain):
    pattern, poses = plain.templates[0].pattern, Matches.at([85.0], [85.0])
    scores = []
    for grown in (1, 5):
        part = cv2.dilate(plate(), np.ones((grown, grown)))
        part[:, :30] = plate()[:, :30]
        image = photographed((part, 85, 85, 0), shape=SHAPE)
        scene = GrayScene.mixed(Scene.of(image, plain.settings.strokes, GRAY))
        fitter = close_fitter(scene, pattern, Limits(), poses)
        scores.append(inspect(fitter, pattern, replace(poses, score=np.array([0.45])), 0.4))
    assert scores[0].pose.score[0] > 0.9
    assert scores[1] is None


def test_a_caption_that_shares_a_word_is_no_match_but_a_covered_one_is():
    def screen(*captions):
        image = np.full((50 * len(captions), 180), 90, np.uint8)
        for row, text in enumerate(captions):
            cv2.putText(image, text, (25, 50 * row + 30), 0, 0.65, 255, 1, cv2.LINE_AA)
        return image

    model = exact(ab.Example(screen("Print label"), (18, 10, 125, 30)), scales=(1, 1))
    image = screen("Print table", "Print label", "Scan label", "Print label")
    image[155:195, 105:] = 30
    assert np.sort(model.find(image).y) == pytest.approx([74.5, 174.5], abs=0.2)
    assert len(model.find(image, min_score=0.3)) == 4


def test_one_example_shows_a_stain_but_gives_no_verdict(plain):
    good, stained = plain.find(sibling(10)), plain.find(sibling(10, stain, 0.7))
    assert (good.defect[0], good.largest_defect[0] < 8) == (0, True)
    assert stained.defect[0] > 20
    assert stained.largest_defect[0] == pytest.approx(np.pi * 5**2, rel=0.3)
    assert np.isnan(stained.passed).all()
    assert plain.inspecting(max_defect=30).find(sibling(10, stain, 0.7)).passed.tolist() == [False]


def test_a_shadow_on_a_black_ground_is_no_defect():
    light = 0.7 + 0.3 * np.tanh((85 - np.arange(170)) / 6)
    image = photographed((plate(), 85, 85, 70), shape=SHAPE, light=light, tones=(0, 200))
    assert exact(ab.Example(200 * plate()), scales=(1, 1)).find(image).defect.tolist() == [0]


def test_good_parts_pass(taught):
    found = taught.find_all([sibling(seed) for seed in range(10, 16)])
    assert [(*one.passed, *one.defect) for one in found] == [(True, 0)] * 6


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_fails_and_is_drawn(taught, flaw):
    image = sibling(20, *FLAWS[flaw])
    found = taught.find(image)
    assert found.passed.tolist() == [False]
    assert found.largest_defect[0] > 2 * taught.max_defect["plate"]
    assert np.ptp(found.draw("defects").astype(int), axis=2).max() > 150


def test_what_varies_among_good_parts_is_no_defect(plain):
    tones = (0.9, 0.5, 0.7, 0.4)
    model = plain.teach([ab.Example(sibling(i, stain, tone)) for i, tone in enumerate(tones)])
    assert model.find(sibling(30, stain, 0.6)).passed.tolist() == [True]
    assert model.find(sibling(30, *FLAWS["chip"])).passed.tolist() == [False]


def test_parts_of_two_makes_pass_and_a_stain_where_they_differ_fails(plain):
    def part(seed, make, stained=False):
        stripes = 0.75 + 0.2 * np.sin(np.indices((SIDE, SIDE))[make] / 1.5)
        own = plate() * stripes - 0.2 * stained * drawn(stain)
        return photographed((own.astype(np.float32), 85, 85, 50 * seed), shape=SHAPE)

    model = plain.teach([ab.Example(part(seed, seed % 2)) for seed in range(6)])
    scenes = [part(9, make, stained) for stained in (False, True) for make in (0, 1)]
    assert [model.find(one).passed[0] for one in scenes] == [True, True, False, False]


def test_specks_on_good_parts_raise_the_limit_but_one_flawed_part_does_not(plain, taught):
    def specked(seed, x, y):
        return sibling(seed, lambda fine: cv2.circle(fine, (8 * x, 8 * y), 22, 1, -1), 0.4)

    places = (30, 32), (55, 30), (80, 30), (92, 55), (65, 60)
    dusty = plain.teach([ab.Example(specked(i, *place)) for i, place in enumerate(places)])
    other = specked(9, 30, 72)
    assert [model.find(other).passed[0] for model in (taught, dusty)] == [False, True]
    flawed = taught.teach(ab.Example(sibling(7, *FLAWS["scratch"])))
    assert flawed.max_defect["plate"] < 1.5 * taught.max_defect["plate"]


def test_a_speck_on_one_good_part_hides_no_stain_there_but_specks_on_two_do():
    left = np.random.default_rng(0).normal(0, 0.005, (8, 40, 40)).astype(np.float32)
    speck = np.pad(np.ones((10, 10), np.float32), 15)
    areas = []
    for index in range(2):
        left[index] += 0.3 * speck
        variation = Variation(np.zeros_like(left), left, np.ones((40, 40), bool))
        areas.append(variation.unusual(0.1 * speck).sum())
    assert areas == pytest.approx([100, 0], abs=5)


def test_edges_a_little_rougher_than_those_taught_pass_but_a_chip_does_not(plain):
    def part(seed, roughness, chipped=False):
        noise = np.random.default_rng(seed).normal(0, 10 * roughness, (SIDE, SIDE, 2))
        places = np.indices((SIDE, SIDE)).T + cv2.GaussianBlur(noise, (0, 0), 3)
        own = cv2.remap(plate(), places.astype(np.float32), None, cv2.INTER_LINEAR)
        own *= 1 - chipped * drawn(FLAWS["chip"][0])
        return photographed((own, 85, 85, 50 * seed), shape=SHAPE)

    model = plain.teach([ab.Example(part(seed, 0.3)) for seed in range(6)])
    assert [model.find(part(9, 1, chipped)).passed[0] for chipped in (0, 1)] == [True, False]


def test_debris_in_a_narrow_slot_is_a_defect():
    slotted = plate() * (1 - drawn(lambda fine: cv2.line(fine, (560, 0), (560, 480), 1, 96)))
    blocked = np.maximum(slotted, drawn(lambda fine: cv2.circle(fine, (560, 360), 30, 1, -1)))
    model = exact(example(slotted), scales=(1, 1)).inspecting(max_defect=12)
    scenes = (photographed((part, 85, 85, 30), shape=SHAPE) for part in (slotted, blocked))
    assert [model.find(one).passed[0] for one in scenes] == [True, False]


def test_the_examples_own_speck_is_no_longer_asked_for():
    specked = exact(example(plate((*HOLES, (75, 42, 5)))), scales=(1, 1))
    model = specked.teach([ab.Example(sibling(seed)) for seed in range(4)])
    assert specked.find(sibling(9)).visible[0] < 0.95 < model.find(sibling(9)).visible[0]


def test_a_drawing_judges_by_edges_until_it_is_taught_tones():
    drawing = exact(ab.Example(line_drawing()), scales=(1, 1))
    scenes = sibling(20), sibling(20, *FLAWS["chip"]), sibling(20, stain, 0.7)
    limited = drawing.inspecting(max_defect=10)
    assert [limited.find(one).passed[0] for one in scenes[:2]] == [True, False]
    model = drawing.teach([ab.Example(sibling(seed)) for seed in range(4)])
    assert [model.find(one).passed[0] for one in scenes] == [True, False, False]


def test_the_limit_moves_and_comes_back(taught):
    lenient = taught.inspecting(max_defect=500)
    assert lenient.find(sibling(20, stain, 0.7)).passed.tolist() == [True]
    assert lenient.inspecting(max_defect=None).max_defect == taught.max_defect


def test_a_part_that_the_border_cuts_fails(taught):
    cut = np.pad(sibling(10)[:, :112], ((0, 0), (20, 0)), "edge")
    assert taught.find(cut).passed.tolist() == [False]


def test_boxes_clicks_and_whole_images_teach_alike_and_add_up(plain):
    tray = np.hstack([sibling(0), sibling(1)])
    boxes = ab.Labels(tray, [(25, 25, 120, 120), (195, 25, 120, 120)])
    clicks = [ab.Example(tray, point=(x, 85)) for x in (85, 255)]
    for model in (
        plain.teach(ab.Example(tray)),
        plain.teach(boxes),
        plain.teach(clicks[0]).teach(clicks[1]),
    ):
        assert len(model.templates[0].pattern.good) == 3
        assert model.find(sibling(20, stain, 0.6)).passed.tolist() == [False]


def test_a_saved_model_inspects_the_same_on_any_threads(taught, tmp_path):
    model = taught.inspecting(gauges={"bore": "diameter:38,50,9:17..19"})
    model.save(path := tmp_path / "model.json")
    tray = np.hstack([sibling(11), sibling(20, stain, 0.7)])
    table = model.find(tray, n_jobs=1).to_table()
    np.testing.assert_equal(ab.load(path).find(tray, n_jobs=3).to_table(), table)
    assert [*table][-3:] == ["largest_defect", "passed", "gauge_bore"]
    content = json.loads(path.read_text())
    content["dictionary"]["templates"][0]["pattern"]["good"] = [[[0.5]]]
    path.write_text(json.dumps(content))
    with pytest.raises(ab.InputError, match=r"model\.json: the model file is damaged"):
        ab.load(path)


def test_gauges_read_the_part_and_repeat(plain):
    model = plain.inspecting(gauges=GAUGES)
    found = model.find_all([sibling(seed) for seed in range(6)])
    bore, across, corner = (np.ravel([getattr(f, f"gauge_{n}") for f in found]) for n in GAUGES)
    top, left = (CORNERS[i] - CORNERS[0] for i in (1, -1))
    assert bore == pytest.approx(18, abs=0.15)
    assert across == pytest.approx(61.1, abs=0.25)
    assert corner == pytest.approx(np.degrees(np.angle(left @ (1, 1j) / (top @ (1, 1j)))), abs=0.2)
    assert max(bore.std(), across.std()) < 0.05


def test_a_gauge_is_held_to_its_tolerance_in_units(plain):
    model = plain.inspecting(gauges={"bore": "diameter:38,50,9:1.75..1.85mm"})
    for radius, passed in ((9, True), (10, False), (13, False), (0, False)):
        image = photographed((plate(((38, 50, radius), HOLES[1])), 85, 85, 30), shape=SHAPE)
        found = model.find(image, pixel_size="100um")
        assert found.passed.tolist() == [passed]
        assert found.gauge_bore == pytest.approx([radius / 5 or np.nan], abs=0.02, nan_ok=True)
    assert "gauge_bore" not in model.inspecting(gauges={"bore": None}).find(image).to_table()


def test_what_cannot_be_done_is_refused(plain, tmp_path):
    cv2.imwrite(belt := str(tmp_path / "belt.png"), sibling(0))
    counting = ab.load(Path(__file__).with_name("models") / "format-1-example.json")

    def gauge(text, name="a"):
        return plain.inspecting(gauges={name: text})

    for cause, attempt in {
        r"belt\.png: no whole part was found at": lambda: plain.teach(
            ab.Example(belt, point=(3, 3))
        ),
        "no kind is called 'nut'": lambda: plain.teach(ab.Example(belt, kind="nut")),
        "max_defect must be": lambda: plain.inspecting(max_defect=-1),
        "learned with exact=True": lambda: counting.inspecting(max_defect=1),
        "must be distance": lambda: gauge("distance:1,2,3"),
        "letters, digits": lambda: gauge("diameter:38,50,9", "=a"),
        "lies on no edge": lambda: gauge("diameter:70,45,5"),
        "limits reversed": lambda: gauge("diameter:38,50,9:3..2"),
        "cannot be in mm": lambda: gauge("angle:49,19,16,54:mm"),
        r"belt\.png.*needs a pixel size": lambda: gauge("diameter:38,50,9:mm").find(belt),
    }.items():
        with pytest.raises(ab.InputError, match=cause):
            attempt()


def test_the_commands_gate_a_line(cli):
    Path("good").mkdir()
    cv2.imwrite("part.png", example(plate()).image)
    for name, image in {
        "good/a": sibling(0),
        "good/b": sibling(1),
        "c": sibling(2),
        "<i>tray": np.hstack([sibling(11), sibling(20, stain, 0.7)]),
    }.items():
        cv2.imwrite(f"{name}.png", image)
    learn = "learn", "--example", "part.png", "--exact", "--scales", "1,1"
    assert cli(*learn, "--gauge", "bore=diameter:38,50,9", "--out", "a")[0] == 0
    assert cli("find", "a/model.json", "c.png", "--require-pass", "--out", "x")[0] == 2
    status, said, _ = cli(
        "teach", "a/model.json", "--good", "good", "--good", "c.png:25,25,120,120", "--out", "b"
    )
    assert (status, "3 passed, 0 failed" in said) == (0, True)

    def find(image, *flags):
        return cli(
            "find", "b/model.json", image, "--out", "r", "--overwrite", "--no-rejected", *flags
        )

    assert find("c.png", "--require-pass", "--expect", "1")[0] == 0
    assert find("c.png", "--expect", "2")[::2] == (3, "error: c.png: expected 2, found 1\n")
    assert find("<i>tray.png", "--require-pass", "--max-defect", "500")[0] == 0
    assert find("<i>tray.png", "--require-pass")[0] == 3
    with open("r/detections.csv") as table:
        rows = sorted(csv.DictReader(table), key=lambda row: float(row["x"]))
    assert [(row["passed"], round(float(row["gauge_bore"]))) for row in rows] == [
        ("1", 18),
        ("0", 18),
    ]
    report = Path("r/report.html").read_text()
    assert (
        report.index("1 failed, 1 passed")
        < report.index("&lt;i&gt;tray.png, label")
        < report.index("<main>")
    )


def test_sampling_agrees_with_scipy():
    plane = np.random.default_rng(0).random((40, 50), np.float32)
    grid = np.dstack(np.meshgrid(np.arange(-6, 7, 2.0), np.arange(-4, 5, 2.0)))
    centre, matrix = np.array([50.6, 41.2]), np.array([[1.2, 0.5], [-0.5, 1.2]])
    fast = View(plane, np.array([3, 2]), 0.5, 0).sampled(centre[None], matrix[None], grid)[0]
    x, y = np.moveaxis((centre + grid @ matrix.T) * 0.5 - (3, 2), 2, 0)
    np.testing.assert_allclose(fast, map_coordinates(plane, (y, x), order=1), atol=0.03)


def test_a_planted_light_is_recovered(plain):
    pattern = plain.templates[0].pattern
    lit = (0.3 + 0.5 * pattern.plane) * np.linspace(0.7, 1.2, SIDE)
    picture = evenly_lit(lit, pattern.plane, pattern.body)
    np.testing.assert_allclose(picture, pattern.plane, atol=1e-3)


def test_a_blend_follows_another_good_part_on_each_side_and_leaves_a_stain():
    grain = np.random.default_rng(0).normal(0.5, 0.6, (14, 60, 170)).astype(np.float32)
    good = np.array([cv2.GaussianBlur(one, (0, 0), 2) for one in grain])
    picture, planted = np.hstack([good[3, :, :85], good[12, :, 85:]]), np.zeros((60, 170))
    planted[25:33, 20:28] = 0.3
    left = unexplained(picture + planted, good, np.median(good, 0))
    sides = np.r_[:50, 120:170]
    np.testing.assert_allclose(left[:, sides], planted[:, sides], atol=0.02)
