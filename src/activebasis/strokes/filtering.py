"""Convolution with the Gabor bank. Its filters are small, so this beats the FFT."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from activebasis.arrays import Array, bare_kernel
from activebasis.maps.lanes import filled, load, store
from activebasis.strokes.gabor import gabor_bank

RUN = 16
"""Pixels filtered at a time. Their sums for four filters fill half of the registers."""


class Folded(NamedTuple):
    """Half of a bank. A cosine is even and a sine odd, so opposite pixels share one product."""

    radius: int
    orientations: int
    taps: Array
    """(tap, 2): rows and columns from the centre, up to it."""
    weights: Array
    """(pair of orientations, tap, 4): the cosine and sine of one, and of the other."""


@cache
def folded_bank(scale: float, frequency: float, orientations: int) -> Folded:
    """Return `gabor_bank` in the form that it is applied in."""
    bank = gabor_bank(scale, frequency, orientations)
    taps, radius = np.argwhere(np.abs(bank[0]) > 0), bank.shape[1] // 2
    taps = taps[: len(taps) // 2 + 1]
    halves = np.pad(bank[:, taps[:, 0], taps[:, 1]], ((0, orientations % 2), (0, 0)))
    halves[:, -1] /= 2
    pairs = halves.reshape(-1, 2, len(taps)).transpose(0, 2, 1)
    weights = np.ascontiguousarray(pairs, np.complex64).view(np.float32)
    return Folded(radius, orientations, taps - radius, weights)


def gabor_filter(padded: Array, bank: Folded) -> tuple[Array, Array, Array]:
    """Filter a plane that is padded by the bank's radius.

    Return the cosine and sine responses, as (row, orientation, column), and the mean energy.
    """
    runs, mean = filter_runs(padded, bank)
    even, odd = runs.transpose(3, 0, 2, 1, 4).reshape(2, len(mean), runs.shape[2], -1)
    wanted = np.s_[:, : bank.orientations, : mean.shape[1]]
    return even[wanted], odd[wanted], mean


def filter_runs(padded: Array, bank: Folded, room: Array | None = None) -> tuple[Array, Array]:
    """Return `gabor_filter` as it is computed: (row, run, orientation, cosine or sine, pixel).

    Also return the mean energy. The responses are written to `room`, if one is given.
    """
    (rows, columns), pitch = (side - 2 * bank.radius for side in padded.shape), padded.shape[1]
    runs = (room_for(rows, columns, bank) if room is None else room)[:rows]
    mean = np.empty((rows, runs.shape[1] * RUN), np.float32)
    # The last run of a row reads on into the next, and that of the last row into these zeros.
    flat = np.concatenate([padded.ravel(), np.zeros(RUN)], dtype=np.float32)
    share, first = np.float32(1 / bank.orientations), bank.radius * (pitch + 1)
    _filter(flat, first, pitch, bank.taps @ (pitch, 1), bank.weights, share, runs, mean)
    return runs, mean[:, :columns]


def room_for(rows: int, columns: int, bank: Folded) -> Array:
    """Return an array in which `filter_runs` can write up to so many rows."""
    return np.empty((rows, math.ceil(columns / RUN), 2 * len(bank.weights), 2, RUN), np.float32)


@bare_kernel
def _filter(
    flat: Array,
    first: int,
    pitch: int,
    taps: Array,
    weights: Array,
    share: np.float32,
    runs: Array,
    mean: Array,
) -> None:
    written = 0
    for row in range(len(runs)):
        for run in range(runs.shape[1]):
            centre, energy = first + row * pitch + run * RUN, filled(0, np.float32, RUN)
            for pair in range(len(weights)):
                a = b = c = d = filled(0, np.float32, RUN)
                for tap in range(len(taps)):
                    near = load(flat, centre + taps[tap], RUN)
                    far = load(flat, centre - taps[tap], RUN)
                    a += (near + far) * weights[pair, tap, 0]
                    b += (near - far) * weights[pair, tap, 1]
                    c += (near + far) * weights[pair, tap, 2]
                    d += (near - far) * weights[pair, tap, 3]
                store(runs, written, a)
                store(runs, written + RUN, b)
                store(runs, written + 2 * RUN, c)
                store(runs, written + 3 * RUN, d)
                energy += a * a + b * b + c * c + d * d
                written += 4 * RUN
            store(mean, row * mean.shape[1] + run * RUN, energy * share)
