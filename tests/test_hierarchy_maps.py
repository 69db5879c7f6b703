"""The maps and parses of parts, held against slow and obvious twins."""

from dataclasses import replace

import numpy as np
import pytest

from activebasis.hierarchy import top_down
from activebasis.hierarchy.overlap import footprint, layer_of
from activebasis.hierarchy.parse import parse, strokes_in
from activebasis.hierarchy.part import Link, Part, stroke
from activebasis.hierarchy.response_maps import ResponseMaps, Scanner, lay_out, pool_part
from activebasis.hierarchy.responses import Responder
from activebasis.maps.pool import pool
from activebasis.maps.scan import scan_each
from activebasis.presets import OBJECTS
from activebasis.search.controls import steered
from activebasis.search.matches import Matches
from activebasis.strokes.gabor import stroke_layer

LEAF = stroke(36)
LINE = Part.of([Link(LEAF, 0, 0, -3, 1, 1), Link(LEAF, 0, 0, 3, 1, 1)], shift=1)
CORNER = Part.of([Link(LEAF, 0, -2, 0, 1, 1), Link(LEAF, 9, 1, 3, 2, 1)], shift=1)
HOOK = Part.of([Link(CORNER, 0, 0, 6, 3, 2), Link(LINE, 3, 1, -5, 2, 2)], shift=1)


@pytest.fixture
def image():
    return ResponseMaps(np.random.default_rng(0).integers(0, 256, (36, 31, 37), np.uint8))


@pytest.mark.parametrize("count", [2, 7, 150])
def test_scan_each_is_a_weighted_mean_of_shifted_maps(image, count):
    rng = np.random.default_rng(count)
    elements = rng.integers((0, -5, -5), (36, 6, 6), (3, count, 3))
    weights, padded = rng.uniform(0.5, 2, (3, count)), np.pad(image.strokes, ((0,), (5,), (5,)))
    shifted = [[padded[c, 5 + y : 36 + y, 5 + x : 42 + x] for c, y, x in one] for one in elements]
    slow = [np.average(maps, 0, by) for maps, by in zip(shifted, weights, strict=True)]
    assert np.abs(scan_each(lay_out(image.strokes, 5), elements, weights) - slow).max() < 2


@pytest.mark.parametrize(("shift", "swing"), [(0, (0, 0)), (1, (0, 0)), (2, (-3, 2))])
def test_pooling_in_passes_is_pooling_over_all_moves(image, shift, swing):
    part = replace(LINE, shift=shift, swing=swing)
    assert np.array_equal(pool_part(image.strokes, part), pool(image.strokes, part.moves))


def test_a_layer_at_a_time_gives_the_same_maps(image):
    layers = ((LEAF,), (LINE, CORNER), (HOOK,))
    slow = np.concatenate([image.sums(part) for parts in layers for part in parts])
    assert np.array_equal(Responder(layers).sums(image), slow)


@pytest.mark.parametrize("turn", [0, 7, 22])
def test_a_score_is_the_sum_over_the_parsed_strokes(image, turn):
    at, strength = strokes_in(parse(image, HOOK, Matches.at([18], [15], angle=10.0 * turn)))
    assert np.allclose(image.strokes[*at[0].T] / 255, strength[0])
    mean = np.average(strength[0], weights=HOOK.strokes.weight)
    assert image.sums(HOOK)[turn, 15, 18] / 255 == pytest.approx(mean, abs=0.015)


def test_a_footprint_is_what_a_stroke_inhibits():
    still = replace(OBJECTS, strokes=replace(OBJECTS.strokes, shift=0))
    slow = np.zeros((18, 61, 61), bool)
    slow[*(stroke_layer(still.strokes).inhibited(4) + np.array([0, 20, 22])).T] = True
    covered = footprint(np.array([[22, 0, 1]]), (36, 21, 21), still)
    assert np.array_equal(covered, np.tile(slow[:, 20::2, 20::2], (2, 1, 1)))


def test_parts_overlap_by_their_strokes_and_not_by_their_boxes():
    inhibited = set(map(tuple, layer_of([LINE], OBJECTS).inhibited(0).tolist()))
    assert {(0, 0, 0), (18, 0, 0), (0, 0, 6)} <= inhibited
    assert not {(0, 0, 12), (0, 6, 0), (9, 0, 0)} & inhibited


def test_tiles_answer_for_every_cell_once():
    whole = ResponseMaps(np.random.default_rng(0).integers(0, 256, (36, 300, 20), np.uint8))
    cores = [tile.sums(HOOK)[:, *tile.core] for tile in whole.tiles(margin=14)]
    assert len(cores) == 2
    assert np.array_equal(np.concatenate(cores, axis=1), whole.sums(HOOK))


@pytest.mark.parametrize(
    ("angles", "allowed", "upright"),
    [
        ((-20, 20), {340, 350, 0, 10, 20}, {350, 0, 10}),
        ((5, 30), {10, 20, 30}, {10}),
        ((330, 350), {330, 340, 350}, {350}),
        ((80, 100), {80, 90, 100}, None),
    ],
)
def test_a_body_is_completed_only_at_allowed_angles(image, monkeypatch, angles, allowed, upright):
    tried, body = [], replace(HOOK, shift=0)

    def scanner(part, poses):
        tried.append(set(poses.angle.tolist()))
        return Scanner(part, poses)

    monkeypatch.setattr(top_down, "Scanner", scanner)
    monkeypatch.setattr(top_down, "assemble", lambda *_, **__: None)
    settings, free = steered(OBJECTS, angles=angles), np.zeros(image.strokes.shape[1:])
    top_down.ObjectLearner([image], ((LEAF,),), settings, [free]).completed(body)
    assert tried == ([allowed, upright] if upright else [allowed])
