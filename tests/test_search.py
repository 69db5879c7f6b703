"""The search: its kernels against their twins, and what must not change its result."""

from dataclasses import replace

import numpy as np
import pytest

import activebasis as ab
from activebasis.maps.layer import pose_matrices
from activebasis.search import tiles
from activebasis.search.align import _steps
from activebasis.search.correlation import compare
from activebasis.search.explain import explain_away
from activebasis.search.matches import Matches
from activebasis.search.spacing import pick_apart
from activebasis.templates.patch import Patch


@pytest.fixture(scope="module")
def crowd():
    return ab.simulate.scene({"fish": 14, "leaf": 10}, size=44, clutter=12, seed=5)


def assert_same_objects(found, expected, pixels=0.1):
    assert len(found) == len(expected) > 0
    gaps = np.hypot(found.x[:, None] - expected.x, found.y[:, None] - expected.y)
    assert gaps.min(0).max() < pixels


@pytest.mark.parametrize("seed", range(4))
def test_hard_inhibition_is_greedy(seed):
    x, y, radius, merit = np.random.default_rng(seed).random((4, 200)) * [[90], [60], [15], [1]]
    picked = []
    for i in np.argsort(-merit):
        if all(np.hypot(x[i] - x[j], y[i] - y[j]) > radius[j] for j in picked):
            picked.append(i)
    assert pick_apart(x, y, radius, merit).tolist() == picked


def test_correlation_is_weighted_and_ignores_what_is_beyond_the_border():
    rng = np.random.default_rng(0)
    patch = Patch(rng.random((3, 5, 5)), rng.random((5, 5)), 1.0)
    values = rng.random((4, 3, 25), np.float32)
    inside = (rng.random((4, 25)) < 0.8).astype(np.float32)
    seen = compare(values, inside, patch)
    for row, weights in enumerate(inside * patch.shares):
        pairs = zip(values[row], patch.samples, strict=True)
        (own, both), (_, known) = sum(np.cov(a, b, aweights=weights, bias=True) for a, b in pairs)
        expected = both / np.sqrt(own * known), np.sqrt(own / known)
        assert (seen.correlation[row], seen.gain[row]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_step_composes_a_pose_with_its_error_undone_and_is_never_long(mirrored):
    rng, radius, longest = np.random.default_rng(0), 8.0, 1.5
    angle, scale = rng.uniform((-180, 0.5), (180, 2), (12, 2)).T
    errors = rng.normal(size=(12, 4)) * (1, 1, 0.1, 0.1) * np.linspace(0, 2, 12)[:, None]
    matrices = pose_matrices(angle, scale, mirrored=mirrored)
    dx, dy, turn, growth = _steps(errors, matrices, radius, longest)
    stepped = pose_matrices(angle + turn, scale * growth, mirrored=mirrored)
    lengths = np.linalg.norm(errors * (1, 1, radius, radius), axis=1)
    assert 3 < np.sum(lengths > longest) < 9
    for row, matrix in enumerate(matrices):
        x, y, radians, log_scale = -errors[row] * longest / max(lengths[row], longest)
        undoing = pose_matrices(np.degrees(radians), np.exp(log_scale))[0]
        np.testing.assert_allclose((dx[row], dy[row]), matrix @ (x, y), atol=1e-6)
        np.testing.assert_allclose(stepped[row], matrix @ undoing, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_lazy_explaining_away_equals_scoring_all_again_after_each_pick(pond_model, seed):
    rng, dictionary = np.random.default_rng(seed), pond_model.dictionary
    x, y, score = rng.random((3, 25)) * [[150], [150], [1]]
    matches = Matches.at(x, y, angle=rng.uniform(0, 360, 25), score=score)
    strokes = rng.random((25, 8, 5), np.float32) * np.float32([40, 40, 360, 20, 1])
    strokes[..., :2] += np.c_[x, y][:, None] - 20

    def left(picked, row):
        """The score of one match after the picks, which are made to go first."""
        rows = np.array([*picked, row])
        forced = replace(
            matches[rows], score=np.r_[1e6 ** np.arange(len(picked), 0, -1.0), score[row]]
        )
        order, scores = explain_away(forced, strokes[rows], dictionary, np.zeros(2))
        return scores[order == len(picked)].sum()

    picked, waiting = [], set(range(25))
    while waiting and left(picked, best := max(waiting, key=lambda row: left(picked, row))) > 0.1:
        picked.append(best)
        waiting.remove(best)
    assert explain_away(matches, strokes, dictionary, np.full(2, 0.1))[0].tolist() == picked


def test_tiles_have_no_seams(pond_model, crowd, monkeypatch):
    whole = pond_model.find(crowd[0])
    monkeypatch.setattr(tiles, "TILE", 50)
    tiled = pond_model.find(crowd[0])
    assert_same_objects(tiled, whole)
    np.testing.assert_allclose(tiled.score, whole.score, atol=0.01)


def test_the_coarse_search_loses_nothing_that_the_exhaustive_one_finds(pond_model, crowd):
    settings = pond_model.settings
    every = replace(settings.search, stride=1, levels=0, rotations=48)
    exhaustive = ab.Model(replace(pond_model.dictionary, settings=replace(settings, search=every)))
    assert_same_objects(pond_model.find(crowd[0]), exhaustive.find(crowd[0]), pixels=0.5)
    assert_same_objects(pond_model.find(crowd[0]), crowd[1], pixels=1)


@pytest.mark.parametrize(("gain", "offset"), [(1e-9, 0), (256, 0), (3, -5000)])
def test_units_do_not_matter(pond_model, crowd, gain, offset):
    image = crowd[0].astype(float)
    assert_same_objects(pond_model.find(image * gain + offset), pond_model.find(image), pixels=0.01)


def test_a_turned_image_gives_turned_detections(pond_model, crowd):
    found, turned = pond_model.find(crowd[0]), pond_model.find(np.rot90(crowd[0]))
    expected = Matches.at(found.y, crowd[0].shape[1] - 1 - found.x)
    assert_same_objects(turned, expected, pixels=0.3)
    partner = np.hypot(turned.x[:, None] - expected.x, turned.y[:, None] - expected.y).argmin(0)
    np.testing.assert_allclose((turned.angle[partner] - found.angle) % 360, 90, atol=1.5)


def test_threads_do_not_matter(pond_model, crowd):
    image = np.tile(crowd[0], (1, 5))
    one, two = (pond_model.find(image, n_jobs=threads) for threads in (1, 2))
    np.testing.assert_array_equal([one.x, one.y, one.score], [two.x, two.y, two.score])


def test_nothing_is_found_in_an_image_of_nothing(pond_model, nothing):
    assert len(pond_model.find(nothing)) == 0
    assert np.isfinite(pond_model.find(nothing, min_score=0).score).all()
