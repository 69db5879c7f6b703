"""Hierarchies as users meet them: planted objects are learned, found, parsed and saved."""

import json
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import activebasis as ab
from activebasis.estimators import HierarchyFeatures
from activebasis.hierarchy.alignment import agree
from activebasis.hierarchy.bottom_up import learn_layers
from activebasis.hierarchy.model import THRESHOLD
from activebasis.hierarchy.response_maps import poses_of
from activebasis.hierarchy.sample import response_maps_of, sample_images
from activebasis.hierarchy.whitened import WhitenedTemplate
from activebasis.maps.layer import pose_matrices
from activebasis.polygons import paint, render
from activebasis.presets import OBJECTS
from activebasis.search.matches import Matches

SIZE = 60


def quick(settings, **changes):
    hierarchy = replace(settings.hierarchy, **{"diagonal": 120, "parts": 4, "rivals": 2} | changes)
    return replace(settings, hierarchy=hierarchy)


def portraits(kind, count, first=0, **options):
    options = {"size": SIZE, "image_shape": (84, 84), "clutter": 2, "scales": (1, 1)} | options
    return [ab.simulate.scene({kind: 1}, seed=first + i, **options) for i in range(count)]


def images_of(scenes):
    return [image for image, _ in scenes]


def spread(degrees):
    return np.abs(np.angle(np.exp(1j * np.radians(degrees - degrees[0])), deg=True)).max()


@pytest.fixture(scope="module")
def model():
    images = images_of(portraits("fish", 10) + portraits("bracket", 10, first=10))
    return ab.learn(images, size=SIZE, settings=quick(OBJECTS, limbs=0))


@pytest.fixture(scope="module")
def scene():
    counts = {"fish": 4, "bracket": 3}
    return ab.simulate.scene(counts, size=SIZE, image_shape=(200, 620), clutter=8, seed=5)


def test_two_kinds_are_found_in_their_poses(model, scene):
    image, truth = scene
    found = model.find(image)
    assert sorted(found.counts.values()) == [3, 4]
    distances = np.hypot(found.x - truth.x[:, None], found.y - truth.y[:, None])
    assert distances.min(1).max() < 15
    for kind in ("fish", "bracket"):
        own = truth.kind == kind
        rows = distances.argmin(1)[own]
        assert len(set(found.kind[rows])) == 1
        assert spread(found.angle[rows] - truth.angle[own]) < 8
    assert not len(model.find(ab.simulate.scene({}, image_shape=(200, 200), clutter=20)[0]))


def test_the_kinds_share_parts(model):
    first, second = ({p for p in t.root.descendants() if p.children} for t in model.templates)
    assert first & second
    assert len(model.dictionary.layers) > 2


def test_a_parse_leads_down_to_the_strokes(model, scene):
    found = model.find(scene[0])[1:3]
    for parse, strokes, x in zip(found.parses, found.found.strokes, found.x, strict=True):
        leaves = [(part.x, part.y) for part in parse.walk() if not part.children]
        assert parse.x == x
        assert parse.layer > 2
        assert np.allclose(leaves, strokes[:, :2])


def test_a_saved_model_finds_the_same(model, scene, tmp_path):
    renamed = model.rename({"shape-0": "first"}).keep("first")
    renamed.save(tmp_path / "model.json")
    again = ab.load(tmp_path / "model.json")
    assert again.kinds == ("first",)
    assert again.find(scene[0], n_jobs=1).parses == renamed.find(scene[0], n_jobs=2).parses
    assert np.array_equal(again.draw(), renamed.draw())


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("parts", 0, "children"), [1]),
        (("parts", 0, "children"), []),
        (("parts", 0, "shift"), 10**6),
        (("parts", 0, "swing"), [-40, 40]),
        (("parts", 0, "sketch", "channel"), [0, 36]),
        (("parts", 0, "sketch", "dy"), [0, 900]),
        (("parts", 0, "sketch", "weight"), [0, 0]),
        (("templates", 0, "root"), 0),
        (("templates", 0, "zoom"), 0),
        (("templates", 0, "verifier"), None),
        (("templates", 0, "verifier", "strength"), 0),
        (("templates", 0, "verifier", "weights"), [1.0] * 8),
        (("templates", 0, "verifier", "layout", "step"), 10**6),
        (("templates", 0, "verifier", "layout", "values"), [[[1.0]]]),
        (("layers", 0), [10**6]),
        (("settings", "hierarchy", "cell"), 0),
    ],
)
def test_absurd_numbers_are_refused(model, tmp_path, path, value):
    model.save(tmp_path / "model.json")
    content = json.loads((tmp_path / "model.json").read_text())
    holder = content["dictionary"]
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(ab.InputError, match=r"model\.json: the model file is damaged"):
        ab.load(tmp_path / "model.json")


def test_the_command_line_learns_draws_and_exports(cli, tmp_path):
    examples = []
    for number, (image, truth) in enumerate(portraits("leaf", 5, angles=(-5, 5))):
        cv2.imwrite(f"{number}.png", image)
        examples += ["--example", f"{number}.png:{truth.x[0] - 30:.0f},{truth.y[0] - 28:.0f},60,56"]
    status, *_ = cli("learn", "0.png", "--hierarchy", *examples, "--export", "parses", "--out", "o")
    assert status == 0
    assert "tree of composition" in (tmp_path / "o/report.html").read_text("utf-8")
    (parse,) = json.loads((tmp_path / "o/parses/0.json").read_text())
    assert [parse["layer"], parse["children"][0]["layer"]] == [2, 1]


def test_an_arm_is_hinged_and_measured():
    body = np.array([(-22, -14), (-6, -14), (-2, -26), (8, -14), (8, 16), (-14, 16)])
    arm = np.array([(0, -4), (18, -4), (18, -10), (32, 0), (18, 10), (18, 4), (0, 4)])

    def picture(angle, bend):
        pieces = [body, arm @ pose_matrices(bend)[0].T + (6, 0)]
        placed = [piece @ pose_matrices(angle)[0].T + 46 for piece in pieces]
        return render(placed, (93, 93))

    rng = np.random.default_rng(0)
    images = [picture(rng.uniform(0, 360), bend) for bend in np.linspace(-50, 50, 12)]
    model = ab.learn(images, templates=1, settings=quick(OBJECTS, diagonal=140, limbs=1))
    bends, measured = np.array([-40, -15, 10, 45]), []
    for bend in bends:
        (parse,) = model.find(picture(70, bend)).parses
        (limb,) = (part for part in parse.children if part.hinged)
        assert np.hypot(limb.x - 48, limb.y - 40.4) < 6
        measured.append(limb.angle - parse.angle)
    assert spread(measured - bends) < 10


def test_movable_parts_follow_a_stretched_object():
    upright = portraits("hammer", 6, angles=(-4, 4))
    boxes = [ab.Example(i, (t.x[0] - 30, t.y[0] - 23, 60, 46), "hammer") for i, t in upright]
    model = ab.learn(examples=boxes, hierarchy=True)
    assert {part.layer for part in model.templates[0].root.children} == {1}
    plain = ab.simulate.outline("hammer", SIZE)
    stretched = render([plain * (1.1, 0.9) + (70, 50)], (100, 130))
    found = model.find(stretched)
    assert found.counts == {"hammer": 1}
    assert np.hypot(found.x[0] - 70, found.y[0] - 50) < 4


def test_the_papers_settings_complete_an_object():
    scenes = portraits("leaf", 7, size=140, image_shape=(176, 176))
    settings = replace(ab.KORTYLEWSKI, hierarchy=replace(ab.KORTYLEWSKI.hierarchy, parts=4))
    model = ab.learn(images_of(scenes[:6]), templates=1, settings=settings)
    assert len(model.dictionary.layers) > 3
    # The object grows by one part at a time, and its seed is at the bottom of the chain.
    node, steps = model.templates[0].root, 0
    while not node.shift:
        assert len(node.links) == 2
        node, steps = node.links[0].child, steps + 1
    assert steps > 1
    assert node in model.dictionary.layers[-1] + model.dictionary.layers[-2]
    assert model.draw().shape[0] < 2500
    image, truth = scenes[6]
    (strokes,) = model.find(image).found.strokes
    outline = ab.simulate.outline("leaf", 140, truth.x[0], truth.y[0], truth.angle[0])
    away = [cv2.pointPolygonTest(np.float32(outline), at, True) for at in strokes[:, :2].tolist()]
    assert np.mean(np.abs(away) < 5) > 0.9


def test_threads_change_nothing():
    images, settings = images_of(portraits("fish", 6)), quick(OBJECTS, parts=3, limbs=0)
    one, two = (ab.learn(images, templates=1, settings=settings, n_jobs=n) for n in (1, 2))
    assert one.kinds
    assert np.array_equal(one.draw(), two.draw())


@pytest.mark.parametrize("kind", ["blank", "noise", "lines"])
def test_nothing_is_learned_where_nothing_recurs(kind):
    noise, clutter = {"blank": (0, 0), "noise": (20, 0), "lines": (4, 12)}[kind]
    options = {"image_shape": (84, 84), "noise": noise, "clutter": clutter}
    images = [ab.simulate.scene({}, seed=seed, **options)[0] for seed in range(10)]
    with pytest.warns(UserWarning, match="nothing convincing recurs"):
        assert not ab.learn(images, settings=quick(OBJECTS)).kinds


def upright(kind, count, first=0):
    """Return boxes of a shape that stands upright."""
    scenes = portraits(kind, count, first, angles=(-4, 4))
    return [ab.Example(image, (at.x[0] - 32, at.y[0] - 32, 64, 64)) for image, at in scenes]


def test_asking_for_a_kind_overrules_the_doubt():
    options = {"image_shape": (84, 84), "clutter": 12}
    images = [ab.simulate.scene({}, seed=seed, **options)[0] for seed in range(10)]
    assert len(ab.learn(images, templates=1, settings=quick(OBJECTS, limbs=0)).kinds) == 1


def test_the_score_is_a_probability_with_the_usual_threshold(model, scene):
    assert {template.threshold for template in model.templates} == {THRESHOLD}
    scores = model.find(scene[0], min_score=0).score
    assert scores[6] > 0.9 > 0.2 > scores[7]


def test_pictures_of_a_varied_class_give_the_whole_object_and_refuse_thickets():
    def picture(seed, shape="hammer"):
        rng = np.random.default_rng(seed)
        image = ab.simulate.scene({}, image_shape=(90, 120), clutter=6, seed=seed)[0] / 1.0
        stretch, centre = rng.uniform(0.85, 1.1, 2), rng.normal((60, 45), 2)
        paint(image, ab.simulate.outline(shape, 80) * stretch + centre, rng.choice([60, 255]))
        return image

    model = ab.learn([picture(seed) for seed in range(12)], settings=quick(OBJECTS))
    (template,) = model.templates
    sides = np.ptp(ab.simulate.outline("hammer", 80), axis=0)
    assert (template.width, template.height) == pytest.approx(sides, rel=0.25)
    assert [len(model.find(picture(seed))) for seed in range(20, 25)] == [1] * 5
    # The class stood upright, so a turned member is found with less confidence.
    upright, turned = (model.find(i).score[0] for i in (picture(20), np.rot90(picture(20))))
    assert upright > turned + 0.02
    thicket = ab.simulate.scene({}, image_shape=(90, 120), clutter=150)[0]
    assert not any(len(model.find(image)) for image in (thicket, picture(0, "heart"), thicket[:5]))


def test_a_round_class_convinces_and_unrelated_photographs_do_not():
    def convinces(images):
        sample = sample_images(ab.pages_of(images), None, OBJECTS, np.random.default_rng(0))
        return agree(sample.images)

    assert convinces(images_of(portraits("disc", 10, clutter=12)))
    names = "camera coins text brick coffee cat moon astronaut rocket grass clock page"
    assert not convinces([getattr(data, name)() for name in names.split()])


def test_mirror_images_are_found_when_asked_for(model, scene):
    plain, flipped = model.find(scene[0]), scene[0][:, ::-1]
    found = model.find(flipped, mirror=True)
    rows = np.abs(found.x - (619 - plain.x[:, None])).argmin(1)
    assert found.counts == plain.counts
    # A fish is symmetric, so it may be found either way round.
    mirrored = found.mirrored[rows]
    assert mirrored.sum() >= 3
    assert np.allclose(found.x[rows][mirrored], 619 - plain.x[mirrored], atol=0.01)
    assert np.allclose(found.angle[rows][mirrored], -plain.angle[mirrored], atol=0.01)
    edges = cv2.morphologyEx(flipped, cv2.MORPH_GRADIENT, np.ones((7, 7)))
    x, y = np.vstack(found.found.strokes)[:, :2].round().astype(int).T
    assert np.mean(edges[y, x] > 60) > 0.9


def test_tiles_find_what_the_whole_image_does(model, scene, monkeypatch):
    whole = model.find(scene[0])
    monkeypatch.setattr("activebasis.hierarchy.find.TILE", 40)
    tiled = model.find(scene[0])
    assert np.allclose(np.sort(tiled.x), np.sort(whole.x), atol=0.01)


def test_a_hierarchy_obeys_clicks_and_keeps_them(model, scene, tmp_path):
    found = model.find(scene[0])
    free = np.array([(x, 30) for x in range(30, 600, 20)])
    spot = free[np.hypot(free[:, :1] - found.x, free[:, 1:] - found.y).min(1).argmax()]
    wrong = ab.Example(scene[0], point=(found.x[0], found.y[0]), negative=True)
    missed = ab.Example(scene[0], point=tuple(spot), kind="shape-1")
    model.teach([wrong, missed]).save(tmp_path / "taught.json")
    taught = ab.load(tmp_path / "taught.json").find(scene[0])
    assert len(taught) == len(taught.parses) > 3
    assert np.hypot(taught.x - found.x[0], taught.y - found.y[0]).min() > 20
    assert np.hypot(taught.x - spot[0], taught.y - spot[1]).min() < 20


def test_labels_teach_a_hierarchy_about_other_images():
    model = ab.learn(examples=upright("hexagon", 4), hierarchy=True)
    shapes = [ab.simulate.scene({"hexagon": 4, "disc": 4}, size=SIZE, seed=n) for n in range(5)]
    labels = [ab.Labels(i, points=np.c_[t.x, t.y][t.kind == "hexagon"]) for i, t in shapes[:4]]
    assert len(model.find(shapes[4][0])) == 8
    assert len(model.teach(labels).find(shapes[4][0])) == 4


def test_a_negative_example_removes_a_look_alike():
    image, truth = ab.simulate.scene({"hexagon": 3, "disc": 3}, size=SIZE, seed=1)
    negative = replace(upright("disc", 1)[0], negative=True)
    found = ab.learn(examples=[*upright("hexagon", 4), negative], hierarchy=True).find(image)
    nearest = np.hypot(found.x[:, None] - truth.x, found.y[:, None] - truth.y).argmin(1)
    assert truth.kind[nearest].tolist() == ["hexagon"] * 3


def test_a_mask_keeps_strokes_and_whitened_template_off_what_it_excludes():
    mask = np.tile(np.arange(64) < 32, (64, 1))
    examples = [replace(example, mask=mask) for example in upright("heart", 3)]
    model = ab.learn(examples=examples, hierarchy=True)
    (template,) = model.templates
    assert template.strokes.dx.max() / template.zoom < 3
    covered = examples[0].image.copy()
    covered[:, round(examples[0].box[0]) + 40 :] = covered[0, 0]
    assert len(model.find(covered)) == 1


def test_a_whitened_templates_scan_finds_the_best_of_all_correlations(scene):
    image, _ = response_maps_of(ab.pages_of(scene[0])[0], SIZE, OBJECTS)
    blank, poses = WhitenedTemplate.covering(40, 30), poses_of(36)
    maps, planted = blank.maps(image), Matches.at([100], [60], angle=70.0)
    whitened = blank.of(blank.crops(maps, planted))
    peaks = whitened.peaks(maps, poses)
    best = peaks[np.argsort(-peaks.score)[:1]]
    assert (best.x, best.y, best.angle, best.score) == pytest.approx((100, 60, 70, 1), abs=0.01)


def test_a_crop_knows_how_much_of_it_lies_beyond_the_image(scene):
    image, _ = response_maps_of(ab.pages_of(scene[0])[0], SIZE, OBJECTS)
    blank = WhitenedTemplate.covering(40, 30)
    crops = blank.crops(blank.maps(image), Matches.at([100, 2, -50], [60, 60, 60]))
    assert blank.outside(crops) == pytest.approx([0, 0.5, 1], abs=0.05)


def test_the_number_of_parts_is_not_the_cap():
    pages = ab.pages_of([data.camera(), data.coins(), data.text(), data.brick(), data.moon()])
    counts = []
    for cap in (24, 48):
        settings, rng = quick(OBJECTS, parts=cap, layers=2), np.random.default_rng(0)
        layers = learn_layers(sample_images(pages, None, settings, rng).images, settings, rng)
        counts.append([len(layer) for layer in layers[1:]])
    assert counts[0] == counts[1]
    assert 1 < max(counts[0]) < 16


def test_what_a_hierarchy_cannot_do_is_said(model, scene):
    with pytest.raises(ab.InputError, match="new kind 'cat'"):
        model.teach(ab.Example(scene[0], point=(50, 50), kind="cat"))
    with pytest.raises(ab.InputError, match="too small"):
        ab.learn(np.eye(9), hierarchy=True)
    with pytest.raises(ab.InputError, match="negative"):
        ab.learn(examples=[ab.Example(scene[0], negative=True)], hierarchy=True)
    with pytest.raises(ab.InputError, match="nothing recurs"):
        HierarchyFeatures().fit([np.zeros((50, 50))] * 3)


@pytest.mark.parametrize(("pooling", "cells"), [("pyramid", 21), ("cells", 27)])
def test_features_tell_shapes_apart_in_a_pipeline(pooling, cells):
    images = images_of(portraits("heart", 8, angles=(-9, 9)) + portraits("moon", 8, angles=(-9, 9)))
    labels = np.repeat([0, 1], 8)
    features = HierarchyFeatures(pooling=pooling, settings=quick(OBJECTS, parts=2, layers=2))
    fitted = make_pipeline(clone(features), LinearSVC()).fit(images[::2], labels[::2])
    fitted = pickle.loads(pickle.dumps(fitted))
    assert fitted.score(images[1::2], labels[1::2]) == 1
    words = 36 * sum(map(len, fitted[0].layers_))
    assert fitted[0].transform(images[:1]).shape == (1, cells * words)
    assert len(set(fitted[0].get_feature_names_out())) == cells * words
