"""Scanning: a template's score at every position is a weighted sum of shifted maps.

The scan is bound by the cache, so it reads bytes and adds 16-bit integers. Its scores are
good to about 1% of their range; `deform` gives exact ones where they matter.
"""

from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array, bare_kernel, inlined
from activebasis.maps.lanes import cast, filled, load, store, where
from activebasis.maps.layer import TOP, Stack
from activebasis.maps.pool import pool, pool_row

CHUNK, RUN = 8192, 64
"""Positions in a chunk, whose sums and inputs fit in the cache; and positions added at a time."""
BLANK = 0.02
"""The share of the greatest score that rounding may give to a blank image."""
HEADROOM = 16_000
"""The most that either the responses or the bias may add to a 16-bit sum, so that it cannot
overflow."""


@dataclass(frozen=True, eq=False)
class Pooled:
    """A pooled stack, laid out so that every shifted map is one run of bytes."""

    stack: Stack
    """Codes of shape (channel, row % stride, column % stride, padded rows, padded columns)."""
    shape: tuple[int, int]
    """Rows and columns of the positions that are scanned."""
    reach: int
    """The greatest dy or dx that the padding allows."""


def pool_for_scan(stack: Stack, moves: Array, reach: int, stride: int = 1) -> Pooled:
    """Pool a uint8 stack for a scan of every `stride`-th row and column."""
    channels, rows, columns = stack.codes.shape
    rows, columns, pad = -(-rows // stride), -(-columns // stride), -(-reach // stride)
    # A row's padding on the right is also the next row's on the left.
    codes = np.zeros((channels, stride, stride, rows + 2 * pad + 2, columns + pad), np.uint8)
    if stride == 2:
        _pool_by_parity(stack.codes, moves, pad + 1, np.zeros(2 * columns, np.uint8), codes)
    else:
        pooled = pool(stack.codes, moves) if moves.shape[1] > 1 else stack.codes
        for down, across in np.ndindex(stride, stride):
            own = pooled[:, down::stride, across::stride]
            codes[:, down, across, pad + 1 :][:, : own.shape[1], : own.shape[2]] = own
    return Pooled(Stack(codes, stack.scale, stack.offset), (rows, columns), reach)


def scan(pooled: Pooled, elements: Array, weights: Array, bias: Array) -> tuple[Array, Array]:
    """Return, at each position, the best of several poses' scores and which pose gave it.

    `elements` is (pose, element, 3) of channel, dy and dx; `weights` is (pose, element), of
    either sign; `bias` is (pose,). A score is the weighted sum of values, plus the bias.
    """
    stack, (rows, columns) = pooled.stack, pooled.shape
    pitch, magnitudes = stack.codes.shape[-1], np.abs(weights)
    bias = bias + stack.offset * weights.sum(1)
    swing, highest = magnitudes.sum(1).max() * TOP * stack.scale, bias.max()
    heaviest = magnitudes.max() * stack.scale * 128 / 127
    unit = max(swing / HEADROOM, (highest - bias.min()) / HEADROOM, heaviest, 1e-12)
    maps, starts, whole = _terms(pooled, elements, weights * (128 * stack.scale / unit))
    # Each product is rounded down, which loses half a unit on average.
    first = np.rint((bias - highest) / unit + np.count_nonzero(whole, axis=1) / 2).astype(np.int16)
    size = max(rows * pitch, RUN)
    best, winner = np.full(size, -32768, np.int16), np.zeros(size, np.int16)
    _scan(maps, starts, whole, first, np.empty(CHUNK, np.int16), best, winner)
    best, winner = (own[: rows * pitch].reshape(rows, pitch)[:, :columns] for own in (best, winner))
    return best * np.float32(unit) + np.float32(highest), winner.view(np.uint16)


def scan_each(pooled: Pooled, elements: Array, weights: Array) -> Array:
    """Return (pose, row, column): each pose's weighted mean of codes, as the next layer's stack.

    The arguments are those of `scan`, but no weight may be negative.
    """
    pitch, (rows, columns) = pooled.stack.codes.shape[-1], pooled.shape
    unit = np.maximum(weights.max(1) / 127, weights.sum(1) * TOP / 128 / HEADROOM)
    means = np.empty((len(weights), max(rows * pitch, RUN)), np.uint8)
    _scan_each(*_terms(pooled, elements, weights / unit[:, None]), np.empty(CHUNK, np.int16), means)
    means = means[:, : rows * pitch].reshape(len(weights), rows, pitch)
    return np.ascontiguousarray(means[..., :columns])


def _terms(pooled: Pooled, elements: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Return the flat codes, where each element's shifted map begins, and its whole weight.

    The last two are filled up to a multiple of four elements.
    """
    codes, rows, (channel, dy, dx) = pooled.stack.codes, pooled.shape[0], elements.T
    channels, stride, _, height, pitch = codes.shape
    reach = max(np.abs(dy).max(), np.abs(dx).max())
    if reach > pooled.reach or not 0 <= channel.min() <= channel.max() < channels:
        raise IndexError("an element reaches beyond the maps' padding")
    starts = np.zeros((len(weights), -(-weights.shape[1] // 4) * 4), np.int64)
    whole = np.zeros(starts.shape, np.int16)
    whole[:, : weights.shape[1]] = np.rint(weights)
    row, column = dy // stride, dx // stride
    plane = (channel * stride + dy - row * stride) * stride + dx - column * stride
    starts.T[: weights.shape[1]] = (plane * height + row + (height - rows) // 2) * pitch + column
    short = rows * codes.shape[-1] < RUN
    maps = np.append(codes, np.zeros(RUN, np.uint8)) if short else codes.ravel()
    return maps, starts, whole


@bare_kernel
def _pool_by_parity(maps: Array, moves: Array, top: int, line: Array, out: Array) -> None:
    for channel in range(maps.shape[0]):
        for row in range(maps.shape[1]):
            pool_row(maps, moves[channel], row, 1, line)
            phases, y = out[channel, row & 1], top + (row >> 1)
            for i in range(len(line) >> 1):
                phases[0, y, i], phases[1, y, i] = line[2 * i], line[2 * i + 1]


@bare_kernel
def _scan(
    maps: Array,
    starts: Array,
    weights: Array,
    first: Array,
    sums: Array,
    best: Array,
    winner: Array,
) -> None:
    size = len(best)
    for chunk in range(0, size, CHUNK):
        for pose in range(len(starts)):
            _sum(maps, chunk, size, starts[pose], weights[pose], first[pose], sums)
            for i in range(0, min(CHUNK, size - chunk), RUN):
                at = min(chunk + i, size - RUN)
                total, leader = load(sums, i, RUN), load(best, at, RUN)
                store(winner, at, where(total > leader, pose, load(winner, at, RUN)))
                store(best, at, where(total > leader, total, leader))


@bare_kernel
def _scan_each(maps: Array, starts: Array, weights: Array, sums: Array, means: Array) -> None:
    size = means.shape[1]
    for pose in range(len(starts)):
        terms, weight = 0, 0
        for k in range(weights.shape[1]):
            terms, weight = terms + (weights[pose, k] != 0), weight + weights[pose, k]
        for chunk in range(0, size, CHUNK):
            _sum(maps, chunk, size, starts[pose], weights[pose], np.int16(terms // 2), sums)
            for i in range(0, min(CHUNK, size - chunk), RUN):
                mean = cast(load(sums, i, RUN), np.float32) * (128 / weight)
                at = pose * size + min(chunk + i, size - RUN)
                store(means, at, cast(where(mean < TOP, mean, TOP), np.uint8))


@inlined
def _sum(
    maps: Array, chunk: int, size: int, starts: Array, by: Array, first: np.int16, sums: Array
) -> None:
    """Write one pose's sums for a chunk of the positions. The last run overlaps the one before.

    Weights are in 128ths, so that a product fits 16 bits. The processor fetches ahead in four
    maps at a time better than in all of them.
    """
    for k in range(0, len(starts), 4):
        a, b, c, d = starts[k], starts[k + 1], starts[k + 2], starts[k + 3]
        p, q, r, s = by[k], by[k + 1], by[k + 2], by[k + 3]
        for i in range(0, min(CHUNK, size - chunk), RUN):
            at = min(chunk + i, size - RUN)
            total = load(sums, i, RUN) if k else filled(first, np.int16, RUN)
            total += cast(load(maps, a + at, RUN), np.int16) * p >> 7
            total += cast(load(maps, b + at, RUN), np.int16) * q >> 7
            total += cast(load(maps, c + at, RUN), np.int16) * r >> 7
            total += cast(load(maps, d + at, RUN), np.int16) * s >> 7
            store(sums, i, total)
