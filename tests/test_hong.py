"""The methods of Hong et al. beyond counting, each on shapes that were planted."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import activebasis as ab
from activebasis import simulate
from activebasis.hong.bic import adjusted_bic
from activebasis.hong.least_squares import least_squares_sketch, reconstruct
from activebasis.hong.logistic import logistic_weights
from activebasis.learning.patches import sample_of_each
from activebasis.polygons import render
from activebasis.presets import PLAIN_HONG
from activebasis.search.matches import Matches
from activebasis.strokes.gabor import gabor_bank, stroke_bars
from activebasis.templates.sketch import Sketch
from activebasis.templates.template import Dictionary, Template

SIZE, BOX = 40, 57


def small(**changes):
    """The published algorithm with filters and windows of half the size, which is quick."""
    halved = {
        "strokes": {"scales": (0.35,), "frequency": 0.6, "orientations": 8, "window": 21},
        "sketch": {"strokes": 20, "crops": 10, "min_gain": 0.5},
        "search": {"scales": (1.0,), "angles": (0, 0), "spacing": 0.7},
        "learning": {"window": BOX, "iterations": 4},
    }
    halved["strokes"] |= {"shift": 1, "turn": 0, "contrast_floor": 0.3, "background": "pooled"}
    groups = {k: replace(getattr(ab.HONG, k), **v | changes.get(k, {})) for k, v in halved.items()}
    return replace(ab.HONG, **groups)


def drawn(outlines, shape=(BOX, BOX), seed=0):
    return render(outlines, shape) + np.random.default_rng(seed).normal(0, 0.03, shape)


def centred(kind):
    return simulate.outline(kind, SIZE, BOX // 2, BOX // 2)


def aligned(kind, count=6):
    jitter = np.random.default_rng(0).uniform(-1, 1, (count, 2))
    return [drawn([centred(kind) + step], seed=i) for i, step in enumerate(jitter)]


def upright(counts, seed, shape=(260, 340)):
    poses = {"angles": (0, 0), "scales": (1, 1)}
    return simulate.scene(counts, size=SIZE, image_shape=shape, **poses, seed=seed)


def off_outline(strokes, kind):
    polygon = simulate.outline(kind, SIZE).astype(np.float32)
    points = zip(strokes.dx, strokes.dy, strict=True)
    return np.abs([cv2.pointPolygonTest(polygon, point, True) for point in points])


def nearest(found, truth):
    return np.hypot(found.x[:, None] - truth.x, found.y[:, None] - truth.y).argmin(1)


@pytest.fixture(scope="module")
def fish():
    return ab.learn_aligned(aligned("fish"), settings=small())


@pytest.fixture(scope="module")
def two_kinds():
    image, _ = upright({"fish": 8, "leaf": 8}, seed=1)
    return ab.learn(image, settings=small(learning={"restarts": 2}))


@pytest.mark.parametrize("method", ["likelihood", "least-squares"])
def test_aligned_learning_recovers_the_outline_and_finds_it(method):
    settings = small(sketch={"strokes": 14})
    model = ab.learn_aligned(aligned("fish"), method=method, settings=settings)
    strokes = model.templates[0].strokes
    assert len(strokes) == 14
    assert off_outline(strokes, "fish").max() < 3
    assert np.ptp(strokes.dx) > 0.7 * SIZE
    image, truth = upright({"fish": 3, "leaf": 3}, seed=2)
    found = model.find(image, max_count=3)
    rows = nearest(found, truth)
    assert list(truth.kind[rows]) == ["fish"] * 3
    assert np.hypot(found.x - truth.x[rows], found.y - truth.y[rows]).max() < 2


def test_aligned_images_may_differ_in_size_and_units():
    images = aligned("fish", 5)
    images[0] = cv2.resize(images[0], None, fx=2, fy=2) * 60_000
    template = ab.learn_aligned(images, settings=small()).templates[0]
    assert (template.width, template.height) == (BOX, BOX)
    assert np.median(off_outline(template.strokes, "fish")) < 1.5


@pytest.mark.parametrize(
    ("images", "options", "words"),
    [
        ([], {}, "no images"),
        ([np.zeros((40, 40))] * 2, {}, "share no strokes"),
        ([np.zeros((40, 40))] * 2, {"method": "least-squares"}, "share no strokes"),
        ([np.eye(40)], {"method": "best"}, "method must be"),
        (["absent.png"], {}, "absent.png"),
    ],
)
def test_aligned_learning_says_what_is_wrong(images, options, words):
    with pytest.raises(ab.InputError, match=words):
        ab.learn_aligned(images, settings=small(), **options)


def planted_wavelets(shift=0):
    bank, plane = gabor_bank(0.7, 1.0, 16), np.zeros((61, 61))
    plane[7 + shift : 24 + shift, 12:29] += 3 * bank[0].real
    plane[32:49, 30 + shift : 47 + shift] += 2 * bank[8].imag
    return plane


def test_least_squares_picks_planted_wavelets_in_order_through_their_moves():
    planes = [planted_wavelets(shift).astype(np.float32) for shift in (-3, 0, 3)]
    assert least_squares_sketch(planes, ab.HONG.strokes, 2).tolist() == [[0, -15, -10], [8, 10, 8]]


def test_a_sum_of_wavelets_is_reconstructed_exactly():
    angle, length = stroke_bars(np.array([0, 8]), ab.HONG.strokes)
    bars = np.c_[[20, 38], [15, 40], angle, length]
    plane = planted_wavelets()
    np.testing.assert_allclose(reconstruct(plane, bars, ab.HONG.strokes), plane, atol=1e-9)


def test_reconstruction_is_a_projection_in_the_images_units(fish):
    image = 1000 * aligned("fish")[0]
    linear = fish.find(image).reconstruct()
    assert linear.std() > 20
    assert np.vdot(linear, image) == pytest.approx(np.vdot(linear, linear), rel=0.4)
    assert not fish.find(np.zeros((80, 80))).reconstruct().any()


def test_a_template_has_strokes_at_two_scales_and_sums_them():
    settings = small(strokes={"scales": (0.35, 0.7)}, sketch={"strokes": 30})
    model = ab.learn_aligned(aligned("leaf"), settings=settings)
    coarse = model.templates[0].strokes.channel >= 8
    assert min(coarse.sum(), (~coarse).sum()) >= 5
    image, truth = upright({"fish": 3, "leaf": 3}, seed=2)
    found = model.find(image, max_count=3)
    assert list(truth.kind[nearest(found, truth)]) == ["leaf"] * 3
    assert len(np.unique(found.found.strokes[0][:, 3])) == 2


@pytest.mark.parametrize("polarity", [0.0, 0.6])
def test_mirror_and_aspect_are_searched_and_reported(polarity):
    search = {"mirror": True, "aspects": (1 / 1.5, 1.0, 1.5)}
    settings = small(search=search, strokes={"polarity": polarity})
    model = ab.learn_aligned(aligned("leaf"), settings=settings)
    poses = [(False, 1.0), (True, 1.0), (False, 1.5), (True, 1 / 1.5)]
    stretches = [np.array([-1 if flip else 1, 1 / aspect]) * aspect**0.5 for flip, aspect in poses]
    leaves = [
        simulate.outline("leaf", SIZE) * s + (45 + 80 * i, 45) for i, s in enumerate(stretches)
    ]
    found = model.find(drawn(leaves, (90, 330)), max_count=4)
    table = found[np.argsort(found.x)].to_table()
    assert table["mirrored"].tolist() == [flip for flip, _ in poses]
    np.testing.assert_allclose(table["aspect"], [aspect for _, aspect in poses], rtol=0.1)


def test_logistic_weights_go_to_what_separates():
    rng = np.random.default_rng(0)
    positives, negatives = (rng.normal(mean, 1, (200, 3)) for mean in ([4, 3, 1], [1, 3, 4]))
    weight, bias = logistic_weights(positives, negatives[:50])
    assert weight[0] > 1
    assert weight[1:].tolist() == pytest.approx([0, 0], abs=0.2)
    assert weight.min() >= 0
    assert (
        np.mean(positives @ weight + bias > 0) > 0.85 > np.mean(negatives @ weight + bias > 0) * 5
    )


def test_negatives_teach_a_template_to_reject_a_near_copy(fish):
    def tailless(seed):
        return drawn([np.maximum(centred("fish"), (BOX // 2 - 14, 0))], seed=seed)

    negatives = [tailless(seed) for seed in range(4)]
    trained = ab.learn_aligned(aligned("fish"), negatives=negatives, settings=small())
    whole = drawn([centred("fish")], seed=9)
    assert len(fish.find(tailless(9))) == 1
    assert (len(trained.find(tailless(9))), len(trained.find(whole))) == (0, 1)


def test_the_adjusted_bic_is_equation_3_8():
    strokes = Sketch(np.arange(3), *np.zeros((2, 3)), np.ones(3), np.zeros(3))
    dictionary = Dictionary((Template(strokes, 1.0, 20, 20, (1.0,)),), PLAIN_HONG)
    matches = Matches.at([20, 30], [20, 20], log_likelihood=np.array([13.0, 23.0]))
    beta = 31 / 42  # Boxes of 21 columns that share 11.
    bic = adjusted_bic(dictionary, [matches], np.array([[60, 60]]))
    assert bic == pytest.approx(beta * (10 + 20) - 3 * np.log(2) / 2)


def test_a_sample_of_patches_spans_the_weak_as_well_as_the_strong():
    template, score = np.repeat([0, 1], [100, 3]), np.r_[np.arange(100.0), 1, 2, 3]
    [kept] = sample_of_each([Matches.at(score, score, template=template, score=score)], 10)
    assert kept.score.tolist() == [*range(9, 100, 10), 1, 2, 3]


def test_the_bic_keeps_the_best_trial_and_it_separates_the_kinds(two_kinds):
    curve = {trial.templates: trial.bic for trial in two_kinds.trials}
    assert list(curve)[:4] == [1, 2, 3, 4]
    assert curve[2] > curve[1]
    assert len(two_kinds.templates) <= max(curve, key=curve.get) <= 4
    image, truth = upright({"fish": 4, "leaf": 4}, seed=5)
    regions = two_kinds.find(image).region_map()
    under = regions[np.rint(truth.y).astype(int), np.rint(truth.x).astype(int)]
    fish, leaves = (set(under[truth.kind == kind]) - {-1} for kind in ("fish", "leaf"))
    assert fish
    assert leaves
    assert not fish & leaves
    assert np.mean(regions == -1) > 0.7


def test_the_preset_gives_each_shape_one_template_and_each_object_one_match():
    image, truth = simulate.scene({"leaf": 5, "fish": 5}, size=80, seed=20)
    found = ab.learn(image, settings=ab.HONG).find(image)
    rows = nearest(found, truth)
    assert sorted(rows) == list(range(10))
    assert np.hypot(found.x - truth.x[rows], found.y - truth.y[rows]).max() < 20
    assert len(found.counts) == len(set(zip(found.kind, truth.kind[rows], strict=True))) == 2


def test_an_edge_is_counted_once_however_far_apart_the_centres(fish):
    (template,), image = fish.templates, drawn([centred("fish") + 50], (160, 160))
    aside = replace(template, strokes=replace(template.strokes, dx=template.strokes.dx + 45))
    for edges_once, count in ((False, 2), (True, 1)):
        settings = small(search={"edges_once": edges_once})
        both = replace(fish.dictionary, templates=(template, aside), settings=settings)
        assert len(ab.Model(both).find(image)) == count


def test_the_papers_random_start_recovers_a_shape():
    image, truth = upright({"fish": 8}, seed=1)
    settings = small(learning={"seeds": 0, "centred": False}, search={"edges_once": False})
    found = ab.learn(image, templates=1, settings=settings).find(image, max_count=8)
    assert len(set(nearest(found, truth))) >= 7


def test_the_resolution_is_chosen_by_bic_per_pixel():
    image, _ = upright({"leaf": 10}, seed=1)
    model = ab.learn(image, templates=1, settings=small(learning={"sizes": (25, 57)}))
    best = max(model.trials, key=lambda trial: trial.bic_per_pixel)
    assert [trial.size for trial in model.trials] == [25, 57]
    assert model.templates[0].size == best.size == 57
    assert model.trials[0].bic_per_pixel == pytest.approx(
        model.trials[0].bic / (image.size * (BOX / 25) ** 2)
    )


def test_templates_with_too_few_patches_are_dropped():
    image, _ = upright({"fish": 8, "leaf": 2}, seed=1)
    kept = [
        len(ab.learn(image, templates=5, settings=small(learning={"min_patches": n})).templates)
        for n in (1, 5)
    ]
    assert kept[0] > kept[1] >= 1


def test_unaligned_images_give_one_template_whatever_the_memory_and_threads():
    scenes = [upright({"leaf": 1}, seed, (110, 130)) for seed in range(8)]
    roomy, tight = (
        ab.learn([image for image, _ in scenes], templates=1, settings=settings, n_jobs=jobs)
        for settings, jobs in ((small(), 1), (small(learning={"memory": 0}), 2))
    )
    np.testing.assert_array_equal(roomy.draw(), tight.draw())
    best = [(roomy.find(image, max_count=1), truth) for image, truth in scenes]
    offsets = np.array([np.r_[found.x - truth.x, found.y - truth.y] for found, truth in best])
    assert np.ptp(offsets, axis=0).max() < 4


def test_the_report_and_the_file_keep_how_a_model_was_learned(two_kinds, fish, cli):
    two_kinds.save("model.json")
    loaded = ab.load("model.json")
    assert loaded.trials == two_kinds.trials
    assert len(loaded.templates[0].history) == 2 + 4  # The rounds as a seed come first.
    np.testing.assert_array_equal(loaded.draw_emergence(0), two_kinds.draw_emergence(0))
    assert len(loaded.draw_emergence()) == 2 * len(fish.draw_emergence())
    with pytest.raises(ab.InputError, match="no template 9"):
        loaded.draw_emergence(9)
    cv2.imwrite("new.png", upright({"fish": 2}, seed=3)[0])
    assert cli("find", "model.json", "new.png", "--out", "out")[0] == 0
    with open("out/report.html", encoding="utf-8") as report:
        text = report.read()
    assert "adjusted BIC" in text
    assert "Template 0 by round" in text
