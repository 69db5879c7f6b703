"""Each kernel over maps against a slow, obvious twin."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from activebasis.maps.crop import crop, interleaved
from activebasis.maps.layer import Layer, Stack, pose_matrices
from activebasis.maps.pool import deform, pool
from activebasis.maps.sample import sample
from activebasis.maps.scan import pool_for_scan, scan
from activebasis.templates.shared_sketch import shared_sketch

CHANNELS = 4
quickly = settings(max_examples=12, deadline=None, derandomize=True)
seeds = st.integers(0, 10_000)


def random_layer(rng):
    """A layer that has nothing to do with Gabors."""
    moves = np.dstack(
        [rng.integers(0, CHANNELS, (CHANNELS, 4)), rng.integers(-2, 3, (CHANNELS, 4, 2))]
    )
    moves[:, 0] = [(channel, 0, 0) for channel in range(CHANNELS)]
    near = np.argwhere(np.ones((CHANNELS, 3, 3))) - (0, 1, 1)
    return Layer(CHANNELS, 360.0, moves, lambda channel: near[near[:, 0] % 2 == channel % 2])


def value_at(maps, channel, row, column):
    inside = 0 <= row < maps.shape[1] and 0 <= column < maps.shape[2]
    return maps[channel, row, column] if inside else 0


def slow_pool(maps, moves):
    pooled = np.zeros_like(maps)
    for channel, row, column in np.ndindex(maps.shape):
        reached = [value_at(maps, c, row + dy, column + dx) for c, dy, dx in moves[channel]]
        pooled[channel, row, column] = max(reached)
    return pooled


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@quickly
@given(seed=seeds)
def test_pooling_takes_the_best_move(seed, dtype):
    rng = np.random.default_rng(seed)
    maps = rng.uniform(0, 255, (CHANNELS, *rng.integers(1, 9, 2))).astype(dtype)
    moves = random_layer(rng).moves
    expected = slow_pool(maps, moves)
    np.testing.assert_array_equal(pool(maps, moves), expected)
    values, moved = deform(maps, moves, np.argwhere(np.ones(maps.shape))[None].copy())
    np.testing.assert_array_equal(values[0], expected.ravel())
    np.testing.assert_array_equal(maps[tuple(moved[0].T)], expected.ravel())


@quickly
@given(seed=seeds, stride=st.sampled_from([1, 2]))
def test_scan_sums_shifted_maps_with_signed_weights(seed, stride):
    rng = np.random.default_rng(seed)
    stack = Stack(rng.integers(0, 256, (CHANNELS, *rng.integers(3, 14, 2)), np.uint8), 0.05, -2.0)
    moves, weights, bias = random_layer(rng).moves, rng.normal(size=(3, 7)), rng.normal(size=3)
    elements = np.dstack([rng.integers(0, CHANNELS, (3, 7)), rng.integers(-5, 6, (3, 7, 2))])
    best, winner = scan(pool_for_scan(stack, moves, 5, stride), elements, weights, bias)
    pooled = slow_pool(stack.codes, moves)
    tolerance = 0.015 * np.abs(weights).sum(1).max() * 255 * stack.scale
    for row, column in np.ndindex(best.shape):
        codes = [
            [value_at(pooled, c, stride * row + dy, stride * column + dx) for c, dy, dx in pose]
            for pose in elements
        ]
        scores = ((np.array(codes) * stack.scale + stack.offset) * weights).sum(1) + bias
        assert best[row, column] == pytest.approx(scores.max(), abs=tolerance)
        assert scores[winner[row, column]] >= scores.max() - tolerance


def test_scan_refuses_elements_beyond_its_padding():
    rng = np.random.default_rng(0)
    pooled = pool_for_scan(Stack(np.zeros((CHANNELS, 9, 9), np.uint8)), random_layer(rng).moves, 2)
    with pytest.raises(IndexError):
        scan(pooled, np.array([[[0, 3, 0]]]), np.ones((1, 1)), np.zeros(1))


@pytest.mark.parametrize("quarters", range(4))
def test_a_crop_undoes_a_turn(quarters):
    rng = np.random.default_rng(quarters)
    maps = rng.integers(1, 256, (CHANNELS, 7, 7), np.uint8)
    turned = np.roll(np.rot90(maps, quarters, (1, 2)), quarters, 0).copy()
    crops = crop(
        turned, random_layer(rng), np.array([[3, 3]]), pose_matrices(90 * quarters), (9, 9)
    )
    np.testing.assert_array_equal(crops[0], np.pad(maps, ((0, 0), (1, 1), (1, 1))))
    np.testing.assert_array_equal(
        interleaved(np.vstack([crops, crops // 2]))[..., 1], crops[0] // 2
    )


@quickly
@given(seed=seeds)
def test_sampling_is_bilinear_and_repeats_the_border(seed):
    rng = np.random.default_rng(seed)
    image, points = rng.random((9, 11, 3), np.float32), rng.normal(0, 4, (30, 2))
    centres, matrices = rng.uniform(0, 9, (2, 2)), pose_matrices(rng.uniform(0, 360, 2), 1.3)
    values, inside = np.empty((2, 3, 30), np.float32), np.empty((2, 30), np.float32)
    sample(image, centres, matrices, points, np.arange(2), values, inside)
    x, y = (matrices @ points.T + centres[..., None]).transpose(1, 0, 2)
    expected = [map_coordinates(image[..., c], (y, x), order=1, mode="nearest") for c in range(3)]
    np.testing.assert_allclose(values, np.stack(expected, 1), atol=3e-4)
    np.testing.assert_array_equal(inside, (np.abs(x - 5) <= 5.5) & (np.abs(y - 4) <= 4.5))


@quickly
@given(seed=seeds)
def test_shared_sketch_pools_everything_anew_in_effect(seed):
    rng = np.random.default_rng(seed)
    layer, crops = random_layer(rng), rng.random((CHANNELS, 7, 7, 3), np.float32)
    picks, slow = shared_sketch(crops.copy(), layer, centring=0.0), np.moveaxis(crops, -1, 0)
    for _ in range(4):
        mean = np.mean([slow_pool(maps, layer.moves) for maps in slow], axis=0)
        pick = next(picks)
        row, column = pick.dy + 3, pick.dx + 3
        assert pick.mean == pytest.approx(mean.max()) == mean[pick.channel, row, column]
        for maps in slow:
            winner = max(
                layer.moves[pick.channel] + (0, row, column),
                key=lambda at, maps=maps: value_at(maps, *at),
            )
            for at in layer.inhibited(winner[0]) + winner * (0, 1, 1):
                if value_at(maps, *at):
                    maps[tuple(at)] = 0
