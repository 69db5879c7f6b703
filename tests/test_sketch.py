"""`activebasis sketch`, and the pictures of the papers' models."""

import re
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

import activebasis as ab
from activebasis.api.sketches import usual_size
from activebasis.hierarchy.layout import learn_layout
from activebasis.hong.em import combined
from activebasis.pictures.pen import template_colour
from activebasis.pictures.sketch_report import best_patches

ROOT = Path(__file__).resolve().parents[1]
NOT_IN_THE_PRESETS = ("estimators/", "appearance/", "templates/patch", "hierarchy/movable")


def fish(seed, count=3, shape=(190, 240)):
    return ab.simulate.scene({"fish": count}, size=80, image_shape=shape, seed=seed)


def paths_in(name):
    """Return the colour of each path of an SVG file, with the middles of its bars."""
    paths = ElementTree.parse(name).iter("{http://www.w3.org/2000/svg}path")
    numbers = ((p.get("stroke"), re.findall(r"-?[\d.]+", p.get("d"))) for p in paths)
    return [(colour, np.array(n, float).reshape(-1, 2, 2).mean(1)) for colour, n in numbers]


def off_fish(points, truth, size=80):
    poses = zip(truth.scale * size, truth.x, truth.y, truth.angle, strict=True)
    outlines = [np.float32(ab.simulate.outline("fish", *pose)) for pose in poses]
    away = [[cv2.pointPolygonTest(o, at, True) for o in outlines] for at in points.tolist()]
    return np.abs(away).min(1)


@pytest.fixture(scope="module")
def found():
    image, _ = fish(0)
    return ab.learn(image, templates=1, settings=ab.HONG).find(image)


def test_images_are_redrawn_in_strokes_that_lie_on_their_objects(cli):
    image, truth = fish(0)
    cv2.imwrite("a&b.png", image)
    Path("broken.png").write_text("no picture")
    cv2.imwrite("small.png", image[:40, :60])
    status, said, errors = cli("sketch", "a&b.png", "broken.png", "--out", "out")
    assert (status, "broken.png" in errors, "Learned 1 template " in said) == (1, True, True)
    middles = np.vstack([points for _, points in paths_in("out/a&b-sketch.svg")])
    assert len(middles) > 90
    assert np.mean(off_fish(middles, truth) < 5) > 0.9
    assert len(paths_in("out/dictionary.svg")) == len(
        ab.load("out/model.json").templates[0].strokes
    )
    assert cv2.imread("out/a&b-overlay.jpg").shape[:2] == image.shape
    report = Path("out/report.html").read_text("utf-8")
    for words in ("a&amp;b.png", "broken.png", "adjusted BIC", "by round", "A patch of score"):
        assert words in report
    assert cli("sketch", "a&b.png", "--out", "out")[0] == 2

    flags = "--templates", "1", "--size", "100", "--overwrite"
    status, _, errors = cli("sketch", "a&b.png", "small.png", "--out", "out", *flags)
    assert (status, "small.png: at 60x40" in errors) == (1, True)


def test_a_hierarchy_is_drawn_with_a_colour_for_each_part(cli, monkeypatch):
    quick = replace(ab.KORTYLEWSKI.hierarchy, parts=3, diagonal=140.0)
    monkeypatch.setattr(
        "activebasis.cli.sketch.KORTYLEWSKI", replace(ab.KORTYLEWSKI, hierarchy=quick)
    )
    upright = {"size": 80, "image_shape": (90, 110), "angles": (-5, 5)}
    scenes = [ab.simulate.scene({"fish": 1}, **upright, seed=seed) for seed in range(6)]
    Path("in").mkdir()
    for number, (image, _) in enumerate(scenes):
        cv2.imwrite(f"in/{number}.png", image)
    status, said, _ = cli("sketch", "in", "--hierarchy", "--out", "out")
    assert (status, "Learned 1 object " in said) == (0, True)
    colours, middles = zip(*paths_in("out/0-sketch.svg"), strict=True)
    assert np.mean(off_fish(np.vstack(middles), scenes[0][1]) < 5) > 0.8
    assert {"#{:02x}{:02x}{:02x}".format(*template_colour(n)) for n in (0, 1)} <= set(colours)
    assert "tree of composition" in Path("out/report.html").read_text("utf-8")


def trios(places):
    """Return an image with three fish, one above the other, at each of some places."""
    outlines = [
        ab.simulate.outline("fish", 80, x, y + dy) for x, y in places for dy in (-75, 0, 75)
    ]
    return np.uint8(220 - 160 * ab.simulate.render(outlines, (280, 860)))


@pytest.fixture
def upright(monkeypatch):
    search = replace(ab.HONG.search, angles=(0, 0), scales=(1.0,))
    learning = replace(ab.HONG.learning, iterations=2)
    settings = replace(ab.HONG, search=search, learning=learning)
    monkeypatch.setattr("activebasis.api.sketches.HONG", settings)
    cv2.imwrite("trios.png", trios([(120, 135), (430, 145), (745, 130)]))


def test_a_layout_is_the_group_in_which_a_template_recurs(cli, upright):
    status, said, _ = cli("sketch", "trios.png", "--layout", "--templates", "1", "--out", "out")
    assert (status, "Learned 1 group " in said) == (0, True)
    image = trios([(300, 140), (700, 140)])
    image[100:, 600:] = 220  # One fish alone is no group.
    (parse,) = ab.load("out/model.json").find(image).parses
    places = np.array(sorted((part.y, part.x) for part in parse.children))
    assert np.abs(places - [(65, 300), (140, 300), (215, 300)]).max() < 15


def test_groups_may_lie_nearer_than_the_window_in_which_they_are_sought(cli, upright):
    cv2.imwrite("near.png", trios([(120, 135), (255, 150), (440, 125)]))
    assert cli("sketch", "near.png", "--layout", "--templates", "1", "--out", "out")[0] == 0
    (parse,) = ab.load("out/model.json").find(trios([(300, 140)])).parses
    places = np.array(sorted((part.y, part.x) for part in parse.children))
    assert np.abs(places - [(65, 300), (140, 300), (215, 300)]).max() < 15


def test_templates_of_two_sizes_do_not_hide_each_other(cli, upright):
    sizes = "--size", "90", "--size", "280"
    assert cli("sketch", "trios.png", *sizes, "--templates", "1", "--out", "out")[0] == 0
    model = ab.load("out/model.json")
    assert [template.size for template in model.templates] == [90, 280]
    assert model.find("trios.png").counts == {"shape-0": 9, "shape-1": 3}


@pytest.mark.parametrize("flags", [(), ("--hierarchy",), ("--layout",)])
def test_a_blank_image_gives_an_empty_sketch(cli, flags):
    cv2.imwrite("blank.png", np.full((120, 120), 128, np.uint8))
    status, said, _ = cli("sketch", "blank.png", "--out", "out", *flags)
    assert (status, "Nothing recurs" in said) == (0, True)
    assert not paths_in("out/blank-sketch.svg") + paths_in("out/dictionary.svg")


def test_wrong_calls_are_refused(cli):
    assert cli("sketch", "a.png", "--out", "out", "--templates", "0")[0] == 2
    for flags in (("--hierarchy",), ("--size", "50", "--size", "90")):
        assert cli("sketch", "a.png", "--out", "out", "--layout", *flags)[0] == 2
    status, _, errors = cli("sketch", "absent.png", "--out", "out")
    assert (status, "absent.png" in errors, Path("out").exists()) == (1, True, False)


@pytest.mark.parametrize(("shape", "size"), [((400, 500), 100), ((960, 1536), 200), ((64, 90), 64)])
def test_the_usual_size_follows_the_images(shape, size):
    assert usual_size(ab.pages_of(np.zeros(shape))) == size


def test_a_papers_model_draws_strokes_unless_asked_otherwise(found):
    assert np.array_equal(found.draw(), found.draw("strokes"))
    assert not np.array_equal(found.draw(), found.draw("dots", "outlines"))
    assert np.mean(found.draw("sketch") == 255) > 0.9 > np.mean(found.draw() == 255)


def test_patches_are_turned_to_their_templates_pose(found):
    patches = best_patches(found.source.read(), found.found, found.dictionary)
    strokes = found.dictionary.templates[0].strokes
    hull = cv2.convexHull(np.int32(np.c_[strokes.dx, strokes.dy] * 1.1 + 55))
    inside = cv2.fillConvexPoly(np.zeros((110, 110), np.uint8), hull, 1) > 0
    assert len(patches) == 3
    assert all(np.mean(patch.picture[inside] < 128) > 0.55 for patch in patches)


def test_the_functions_that_the_manual_names_really_run():
    ran = set()

    def note(frame, event, _):
        if event == "call":
            ran.add((frame.f_code.co_filename, frame.f_code.co_qualname.split(".")[0]))

    # No other test has these settings, so no cache hides a call.
    strokes = replace(ab.HONG.strokes, scales=(0.51,), saturation=6.01)
    brief = replace(ab.HONG.learning, iterations=1, window=60, seeds=1)
    hong = replace(ab.HONG, strokes=strokes, learning=brief)
    tree = replace(ab.KORTYLEWSKI.hierarchy, parts=2, layers=2, diagonal=141.0, rivals=1)
    images = [fish(seed, 1, (110, 110))[0] for seed in range(5)]
    one = {"n_jobs": 1}
    sys.setprofile(note)
    try:
        model = ab.learn(images[:2], settings=hong, **one)
        found = model.find(images[0], **one)
        found.region_map(), found.reconstruct(), found.draw("sketch"), model.draw_emergence()
        learn_layout(ab.pages_of(images[:1]), combined([model.dictionary]), 0)
        plain = replace(hong, learning=replace(brief, seeds=0))
        ab.learn(images[0], templates=1, settings=plain, **one)
        ab.learn_aligned(
            images[:2], method="least-squares", negatives=images[2:3], settings=hong, **one
        )
        ab.learn(images, settings=replace(ab.KORTYLEWSKI, hierarchy=tree), **one).draw()
    finally:
        sys.setprofile(None)
    named = re.findall(r"`([\w/]+\.py): (\w+)`", (ROOT / "docs/papers.md").read_text("utf-8"))
    assert len(named) > 40
    for file, name in named:
        module = import_module("activebasis." + file.removesuffix(".py").replace("/", "."))
        assert hasattr(module, name), name
        assert file.startswith(NOT_IN_THE_PRESETS) or (module.__file__, name) in ran, name
