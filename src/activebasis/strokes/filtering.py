"""Convolution with the Gabor bank. Its filters are small, so this beats the FFT."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.strokes.gabor import gabor_bank

RUN = 256
"""Pixels filtered at a time, so that their neighbours stay in the fastest cache."""


class Folded(NamedTuple):
    """Half of a bank. A cosine is even and a sine odd, so opposite pixels share one product."""

    radius: int
    taps: Array
    """(tap, 2): rows and columns, up to the centre."""
    weights: Array
    """(cosine or sine, orientation, tap), filled up to a multiple of four taps."""


@cache
def folded_bank(scale: float, frequency: float, orientations: int) -> Folded:
    """Return `gabor_bank` in the form that it is applied in."""
    bank = gabor_bank(scale, frequency, orientations)
    taps = np.argwhere(np.abs(bank[0]) > 0)
    taps = taps[: len(taps) // 2 + 1]
    halves = bank[:, taps[:, 0], taps[:, 1]]
    halves[:, -1] /= 2
    weights = np.zeros((2, len(bank), -(-len(taps) // 4) * 4), np.float32)
    weights[..., : len(taps)] = halves.real, halves.imag
    return Folded(bank.shape[1] // 2, taps, weights)


def gabor_filter(
    padded: Array, bank: Folded, room: Array | None = None
) -> tuple[Array, Array, Array]:
    """Filter a float32 plane that is padded by the bank's radius.

    Return the cosine and sine responses, as (row, orientation, column), and the mean energy.
    They are written to `room`, a flat float32 array, if one is given.
    """
    rows, columns = (side - 2 * bank.radius for side in padded.shape)
    shape = (2, rows, bank.weights.shape[1], columns)
    out = np.empty(shape, np.float32) if room is None else room[: math.prod(shape)].reshape(shape)
    mean = _filter(padded, *bank, out)
    return out[0], out[1], mean


@kernel
def _filter(padded: Array, radius: int, taps: Array, weights: Array, out: Array) -> Array:
    _, rows, count, columns = out.shape
    folded, pair = np.zeros((2, weights.shape[2], RUN), np.float32), np.empty((2, RUN), np.float32)
    mean, share = np.zeros((rows, columns), np.float32), np.float32(1 / count)
    for row in range(rows):
        for left in range(0, columns, RUN):
            start, run = np.uint64(left), np.uint64(min(RUN, columns - left))
            for tap in range(len(taps)):
                y, x = row + taps[tap, 0], np.uint64(left + taps[tap, 1])
                v, u = row + 2 * radius - taps[tap, 0], np.uint64(left + 2 * radius - taps[tap, 1])
                for i in range(run):
                    near, far = padded[y, x + i], padded[v, u + i]
                    folded[0, tap, i], folded[1, tap, i] = near + far, near - far
            # Whole vectors only: the scalar end of a short run would cost as much as the rest.
            whole = np.uint64(-(-min(RUN, columns - left) // 32) * 32)
            for part in range(2):
                for k in range(count):
                    if k % 2 == 0:
                        _combine(folded[part], weights[part, k : k + 2], whole, pair[0], pair[1])
                    total = pair[k % 2]
                    for i in range(run):
                        out[part, row, k, start + i] = total[i]
                    for i in range(run):
                        mean[row, start + i] += share * total[i] * total[i]
    return mean


@kernel
def _combine(rows: Array, weights: Array, run: np.uint64, one: Array, other: Array) -> None:
    """Write two weighted sums of some rows. Taking four rows for both at once saves loads."""
    for i in range(run):
        one[i], other[i] = 0, 0
    for t in range(0, weights.shape[1], 4):
        p, q, r, s = weights[0, t], weights[0, t + 1], weights[0, t + 2], weights[0, t + 3]
        u, v, w, x = weights[-1, t], weights[-1, t + 1], weights[-1, t + 2], weights[-1, t + 3]
        for i in range(run):
            a, b, c, d = rows[t, i], rows[t + 1, i], rows[t + 2, i], rows[t + 3, i]
            one[i] += p * a + q * b + r * c + s * d
            other[i] += u * a + v * b + w * c + x * d
