"""Shared matching pursuit (Hong et al., §2.5; Kortylewski et al., Algorithm 1)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from activebasis.arrays import Array, bare_kernel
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
    channels, rows, columns, count = crops.shape
    weights = np.empty((channels, rows, columns), np.float32)
    weights[:] = 1 if allowed is None else allowed
    bounds = np.where(weights.any(2), np.inf, 0).ravel()
    maps, pooled = crops.reshape(channels, rows, -1), np.empty(columns * count, crops.dtype)
    leaders = np.arange(channels) * rows + bounds.reshape(channels, rows).argmax(1)
    while True:
        fresh = np.full(len(bounds), -2)
        line = _best_line(maps, layer.moves, weights, centring, bounds, leaders, fresh, pooled)
        (channel, row), column = divmod(line, rows), int(fresh[line])
        if column < 0:
            return
        moves = layer.moves[channel] + (0, row, column)  # Step 2: each crop's own best move.
        moves = moves[((moves[:, 1:] >= 0) & (moves[:, 1:] < (rows, columns))).all(1)]
        tried = crops[*moves.T]
        values, winners = tried.max(0), moves[tried.argmax(0)]
        yield Pick(channel, row - rows // 2, column - columns // 2, float(values.mean(dtype=float)))
        for winner in set(winners[:, 0].tolist()):
            _inhibit(crops, winners, winner, layer.inhibited(winner))


@bare_kernel
def _best_line(
    maps: Array,
    moves: Array,
    weights: Array,
    centring: float,
    bounds: Array,
    leaders: Array,
    fresh: Array,
    pooled: Array,
) -> int:
    """Return the row, of all channels', whose element has the greatest summed response (step 1).

    Inhibition only lowers responses, so a row's last best is a bound on its present one.
    Only rows whose bound leads are pooled again, and get their best column, or -1, in `fresh`.
    `leaders` holds each channel's row of the greatest bound.
    """
    _, rows, columns = weights.shape
    count = len(pooled) // columns
    while True:
        line = leaders[0]
        for channel in range(len(leaders)):
            if bounds[leaders[channel]] > bounds[line]:
                line = leaders[channel]
        if bounds[line] <= 0 or fresh[line] > -2:
            return int(line)
        channel, row = line // rows, line % rows
        pool_row(maps, moves[channel], row, count, pooled)
        bounds[line], fresh[line], own = 0, -1, maps[channel, row]
        for column in range(columns):
            if weights[channel, row, column] > 0:
                total, centred, first = np.float32(0), np.float32(0), np.uint64(column * count)
                for k in range(np.uint64(count)):
                    total += np.float32(pooled[first + k])
                    centred += np.float32(own[first + k])
                merit = (total + centring * centred) * weights[channel, row, column]
                if merit > bounds[line]:
                    bounds[line], fresh[line] = merit, column
        line = channel * rows
        for other in range(line, line + rows):
            if bounds[other] > bounds[line]:
                line = other
        leaders[channel] = line


@bare_kernel
def _inhibit(crops: Array, winners: Array, channel: int, overlapping: Array) -> None:
    """Zero what overlaps each crop's own winner, in the crops whose winner is of this channel."""
    for k in range(len(winners)):
        row, column = winners[k, 1], winners[k, 2]
        for i in range(len(overlapping) if winners[k, 0] == channel else 0):
            y, x = row + overlapping[i, 1], column + overlapping[i, 2]
            if 0 <= y < crops.shape[1] and 0 <= x < crops.shape[2]:
                crops[overlapping[i, 0], y, x, k] = 0
