"""Scanning: a template's score at every position is a weighted sum of shifted maps.

The scan is bound by the cache, so it reads bytes and adds 16-bit integers. Its scores are
good to about 1% of their range; `deform` gives exact ones where they matter.
"""

from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.maps.layer import TOP, Stack
from activebasis.maps.pool import pool_row

CHUNK = 8192
"""Positions summed at a time: the sums and what they read stay in the processor's cache."""
BLANK = 0.02
"""The share of the greatest score that rounding may give to a blank image."""
HEADROOM = 16_000
"""Most that either the responses or the bias may add to a 16-bit sum."""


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
    if stride == 1 == moves.shape[1]:  # Nothing moves, and a copy is faster on short rows.
        codes[:, 0, 0, pad + 1 : pad + 1 + rows, :columns] = stack.codes
    else:
        _pool_by_parity(stack.codes, moves, pad + 1, codes)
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
    terms = _terms(stack.codes, rows, pooled.reach, elements, weights * (128 * stack.scale / unit))
    best, winner = _scan(stack.codes.ravel(), *terms, (bias - highest) / unit, rows * pitch)
    scores = best.reshape(rows, pitch)[:, :columns] * np.float32(unit) + np.float32(highest)
    return scores, winner.reshape(rows, pitch)[:, :columns]


def scan_each(pooled: Pooled, elements: Array, weights: Array) -> Array:
    """Return (pose, row, column): each pose's weighted mean of codes, as the next layer's stack.

    The arguments are those of `scan`, but no weight may be negative.
    """
    codes, (rows, columns) = pooled.stack.codes, pooled.shape
    unit = np.maximum(weights.max(1) / 127, weights.sum(1) * TOP / 128 / HEADROOM)
    terms = _terms(codes, rows, pooled.reach, elements, weights / unit[:, None])
    means = _scan_each(codes.ravel(), *terms, rows * codes.shape[-1])
    return np.ascontiguousarray(means.reshape(len(weights), rows, -1)[..., :columns])


@kernel
def _terms(
    codes: Array, rows: int, reach: int, elements: Array, weights: Array
) -> tuple[Array, Array]:
    """Return where each element's shifted map begins among the codes, and its whole weight.

    Both are filled up to a multiple of four elements.
    """
    channels, stride, _, height, pitch = codes.shape
    starts = np.zeros((len(weights), -(-weights.shape[1] // 4) * 4), np.int64)
    whole = np.zeros(starts.shape, np.int16)
    for pose in range(len(weights)):
        for i in range(weights.shape[1]):
            channel, dy, dx = elements[pose, i, 0], elements[pose, i, 1], elements[pose, i, 2]
            if max(abs(dy), abs(dx)) > reach or not 0 <= channel < channels:
                raise IndexError("an element reaches beyond the maps' padding")
            plane = (channel * stride + dy % stride) * stride + dx % stride
            row = (height - rows) // 2 + dy // stride
            starts[pose, i] = (plane * height + row) * pitch + dx // stride
            whole[pose, i] = np.rint(weights[pose, i])
    return starts, whole


@kernel
def _pool_by_parity(maps: Array, moves: Array, top: int, out: Array) -> None:
    stride, line = out.shape[1], np.zeros(maps.shape[2] + 1, np.uint8)
    for channel in range(maps.shape[0]):
        for row in range(maps.shape[1]):
            even = out[channel, row % stride, 0, top + row // stride]
            if stride == 1:
                pool_row(maps, moves[channel], row, 1, even[: maps.shape[2]])
                continue
            odd = out[channel, row % stride, 1, top + row // stride]
            pool_row(maps, moves[channel], row, 1, line[:-1])
            if stride > 2:
                for phase in range(stride):
                    target = out[channel, row % stride, phase, top + row // stride]
                    for i in range(np.uint64((len(line) - 2 - phase + stride) // stride)):
                        target[i] = line[np.uint64(i * stride + phase)]
                continue
            for i in range(len(line) // 2):
                even[i], odd[i] = line[2 * i], line[2 * i + 1]


@kernel
def _scan(
    maps: Array, starts: Array, weights: Array, bias: Array, size: int
) -> tuple[Array, Array]:
    best, winner = np.full(size, -32768, np.int16), np.zeros(size, np.uint16)
    total = np.empty(CHUNK, np.int16)
    for origin in range(0, size, CHUNK):
        count = np.uint64(min(CHUNK, size - origin))
        leader, leading = best[origin:], winner[origin:]
        for pose in range(len(starts)):
            # Each product is rounded down, which loses half a unit on average.
            first = np.int16(np.rint(bias[pose] + np.count_nonzero(weights[pose]) / 2))
            for i in range(count):
                total[i] = first
            _add(maps, origin, starts[pose], weights[pose], count, total)
            for i in range(count):
                # Poses come in rising order, so a maximum stands in for a branch.
                leading[i] = max(leading[i], np.uint16(pose * (total[i] > leader[i])))
                leader[i] = max(leader[i], total[i])
    return best, winner


@kernel
def _scan_each(maps: Array, starts: Array, weights: Array, size: int) -> Array:
    means, total = np.empty((len(starts), size), np.uint8), np.empty(size, np.int16)
    for pose in range(len(starts)):
        total[:] = np.count_nonzero(weights[pose]) // 2
        _add(maps, 0, starts[pose], weights[pose], np.uint64(size), total)
        mean, gain = means[pose], np.float32(128 / weights[pose].sum())
        for i in range(size):
            mean[i] = min(np.int32(np.float32(total[i]) * gain), TOP)
    return means


@kernel
def _add(maps: Array, origin: int, at: Array, by: Array, count: np.uint64, total: Array) -> None:
    """Weights are in 128ths, so that a product fits 16 bits. Unsigned indices need no check."""
    for k in range(0, len(at), 4):
        a, b = np.uint64(origin + at[k]), np.uint64(origin + at[k + 1])
        c, d = np.uint64(origin + at[k + 2]), np.uint64(origin + at[k + 3])
        p, q, r, s = by[k], by[k + 1], by[k + 2], by[k + 3]
        for i in range(count):
            total[i] += (
                (np.int16(maps[a + i] * p) >> 7)
                + (np.int16(maps[b + i] * q) >> 7)
                + (np.int16(maps[c + i] * r) >> 7)
                + (np.int16(maps[d + i] * s) >> 7)
            )
