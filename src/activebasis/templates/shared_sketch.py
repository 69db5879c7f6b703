"""Shared matching pursuit (Hong et al., §2.5; Kortylewski et al., Algorithm 1)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.maps.layer import Layer
from activebasis.maps.pool import pool_row

CENTRING = 1 / 64
"""Weight of the unpooled response in the choice. Pooling alone ties all places near an edge."""


class Pick(NamedTuple):
    """An element, from the crops' centre, and its mean pooled response in the crops' codes."""

    channel: int
    dy: int
    dx: int
    mean: float


def shared_sketch(
    crops: Array, layer: Layer, allowed: Array | None = None, centring: float = CENTRING
) -> Iterator[Pick]:
    """Yield the elements that aligned crops share, best first, for as long as any responds.

    `crops` is (channel, row, column, crop), unpooled and not negative; it is inhibited in place.
    `allowed` weighs the places where elements may lie, and broadcasts to (channel, row, column).
    """
    channels, rows, columns, _ = crops.shape
    weights = np.empty((channels, rows, columns), np.float32)
    weights[:] = 1 if allowed is None else allowed
    bounds = np.where(weights.any(2), np.inf, 0)
    while True:
        channel, row, column = _best_element(crops, layer.moves, weights, centring, bounds)
        if column < 0:
            return
        values, winners = _winners(crops, layer.moves[channel], row, column)
        yield Pick(channel, row - rows // 2, column - columns // 2, float(values.mean(dtype=float)))
        for winner in set(winners[:, 0].tolist()):
            _inhibit(crops, winners, winner, layer.inhibited(winner))


@kernel
def _best_element(
    crops: Array, moves: Array, weights: Array, centring: float, bounds: Array
) -> tuple[int, int, int]:
    """Return the element with the greatest summed response (step 1).

    Inhibition only lowers responses, so a row's last best is a bound on its present one.
    Only rows whose bound leads are pooled again.
    """
    channels, rows, columns, count = crops.shape
    maps = crops.reshape(channels, rows, columns * count)
    pooled = np.empty(columns * count, crops.dtype)
    fresh = np.full((channels, rows), -2)
    while True:
        channel, row = divmod(np.argmax(bounds), rows)
        if bounds[channel, row] <= 0 or fresh[channel, row] > -2:
            return int(channel), int(row), max(fresh[channel, row], -1)
        pool_row(maps, moves[channel], row, count, pooled)
        bounds[channel, row], fresh[channel, row] = 0, -1
        for column in range(columns):
            if weights[channel, row, column] > 0:
                best, own = pooled[column * count :], crops[channel, row, column]
                total, centred = np.float32(0), np.float32(0)
                for k in range(count):
                    total += np.float32(best[k])
                    centred += np.float32(own[k])
                merit = (total + centring * centred) * weights[channel, row, column]
                if merit > bounds[channel, row]:
                    bounds[channel, row], fresh[channel, row] = merit, column


@kernel
def _winners(crops: Array, moves: Array, row: int, column: int) -> tuple[Array, Array]:
    """Return each crop's pooled response to an element, and the move that gave it (step 2)."""
    count = crops.shape[3]
    values, winners = np.zeros(count, crops.dtype), np.zeros((count, 3), np.int64)
    for move in range(len(moves)):
        channel, y, x = moves[move, 0], row + moves[move, 1], column + moves[move, 2]
        if 0 <= y < crops.shape[1] and 0 <= x < crops.shape[2]:
            for k in range(count):
                if move == 0 or crops[channel, y, x, k] > values[k]:
                    values[k] = crops[channel, y, x, k]
                    winners[k, 0], winners[k, 1], winners[k, 2] = channel, y, x
    return values, winners


@kernel
def _inhibit(crops: Array, winners: Array, channel: int, overlapping: Array) -> None:
    """Zero what overlaps each crop's own winner, in the crops whose winner is of this channel."""
    chosen = np.flatnonzero(winners[:, 0] == channel)
    for i in range(len(overlapping)):
        for k in chosen:
            y, x = winners[k, 1] + overlapping[i, 1], winners[k, 2] + overlapping[i, 2]
            if 0 <= y < crops.shape[1] and 0 <= x < crops.shape[2]:
                crops[overlapping[i, 0], y, x, k] = 0
