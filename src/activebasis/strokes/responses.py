"""From a plane of gray values to a stack of stroke responses (Hong et al., §2.4)."""

from functools import cache

import cv2
import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.maps.layer import TOP, Stack
from activebasis.settings import StrokeSettings
from activebasis.strokes.gabor import gabor_bank, stroke_layer

BAND = 96
"""Rows normalised at a time, so that the float energies are never held whole."""


def responses(plane: Array, settings: StrokeSettings, noise: float = 0.0) -> Stack:
    """Return h(normalised energy), unpooled, for a plane whose values span about 0 to 1."""
    layer = stroke_layer(settings)
    codes = np.empty((layer.channels, *plane.shape), np.uint8)
    for scale, out in zip(settings.scales, np.split(codes, len(settings.scales)), strict=True):
        bank = gabor_bank(scale, settings.frequency, settings.orientations)
        radius, halo = bank.shape[1] // 2, settings.window // 2
        padded = np.pad(plane.astype(np.float32, copy=False), radius, "edge")
        edge = settings.contrast_floor**2 * _edge_energy(scale, settings)
        # Noise of variance 1 has energy 2, from the two filters of unit norm.
        floor = max(edge, settings.noise_floor * 2 * noise**2, 1e-10)
        # A floor that follows the largest normaliser has to see the whole plane.
        rows = len(plane) if settings.peak_floor else BAND
        for top in range(0, len(plane), rows):
            above = min(top, halo)
            even, odd, mean = gabor_filter(
                padded[top - above : top + rows + halo + 2 * radius], bank
            )
            local = cv2.blur(mean, (settings.window, settings.window))[above : above + rows]
            least = max(floor, settings.peak_floor * float(local.max()))
            gain = 1 / (settings.saturation * np.maximum(local, least))
            _saturate(even, odd, gain, np.float32(settings.polarity), above, top, out)
    return Stack(codes, settings.saturation / TOP)


def gabor_filter(padded: Array, bank: Array) -> tuple[Array, Array, Array]:
    """Filter a plane that is padded by the bank's radius.

    Return the cosine and sine responses, as (row, orientation, column), and the mean energy.
    """
    radius = bank.shape[1] // 2
    # A cosine is even and a sine odd, so each pair of opposite pixels needs one product.
    taps = np.argwhere(np.abs(bank[0]) > 0)
    taps = taps[: len(taps) // 2 + 1]
    weights = bank[:, taps[:, 0], taps[:, 1]]
    weights[:, -1] /= 2
    spare = -len(taps) % 4
    weights = np.pad(weights, ((0, 0), (0, spare)))
    cosines, sines = weights.real.astype(np.float32), weights.imag.astype(np.float32)
    return _filter(padded, radius, np.pad(taps, ((0, spare), (0, 0))), cosines, sines)


@cache
def _edge_energy(scale: float, settings: StrokeSettings) -> float:
    """Return the normaliser on a straight edge of height 1."""
    bank = gabor_bank(scale, settings.frequency, settings.orientations)
    side = bank.shape[1]
    step = np.repeat(np.array([0, 1], np.float32), side)[:, None] * np.ones(side, np.float32)
    return float(gabor_filter(step, bank)[2].sum()) / max(settings.window, side)


@kernel
def _combine(rows: Array, weights: Array, out: Array) -> None:
    """Write weighted sums of some rows, one for each row of weights, taking four in a pass."""
    for k in range(len(weights)):
        for i in range(out.shape[1]):
            out[k, i] = 0
        for t in range(0, len(rows), 4):
            p, q, r, s = weights[k, t], weights[k, t + 1], weights[k, t + 2], weights[k, t + 3]
            for i in range(out.shape[1]):
                out[k, i] += (
                    p * rows[t, i] + q * rows[t + 1, i] + r * rows[t + 2, i] + s * rows[t + 3, i]
                )


@kernel
def _filter(
    padded: Array, radius: int, taps: Array, cosines: Array, sines: Array
) -> tuple[Array, Array, Array]:
    rows, columns, count = padded.shape[0] - 2 * radius, padded.shape[1] - 2 * radius, len(sines)
    even = np.empty((rows, count, columns), np.float32)
    odd, mean = np.empty_like(even), np.zeros((rows, columns), np.float32)
    # Whole vectors only: the scalar end of a short row would cost more than the rest of it.
    sums = np.zeros((len(taps), -(-columns // 32) * 32), np.float32)
    real = np.empty((count, sums.shape[1]), np.float32)
    imaginary = np.empty_like(real)
    differences, share = np.zeros_like(sums), np.float32(1 / count)
    for row in range(rows):
        for tap in range(len(taps)):
            y, x = taps[tap, 0], taps[tap, 1]
            near, far = padded[row + y, x:], padded[row + 2 * radius - y, 2 * radius - x :]
            for i in range(columns):
                sums[tap, i], differences[tap, i] = near[i] + far[i], near[i] - far[i]
        _combine(sums, cosines, real)
        _combine(differences, sines, imaginary)
        for k in range(count):
            for i in range(columns):
                even[row, k, i], odd[row, k, i] = real[k, i], imaginary[k, i]
            for i in range(columns):
                mean[row, i] += share * (even[row, k, i] ** 2 + odd[row, k, i] ** 2)
    return even, odd, mean


@kernel
def _tanh(x: np.float32) -> np.float32:
    """Return tanh of x ≥ 0 by a Padé approximant, which vectorises; its error is under 0.001."""
    x = min(x, np.float32(3.6))
    square = x * x
    above = np.float32(945) + square * (np.float32(105) + square)
    return x * above / (np.float32(945) + square * (np.float32(420) + np.float32(15) * square))


@kernel
def _saturate(
    even: Array, odd: Array, gain: Array, polarity: np.float32, above: int, top: int, out: Array
) -> None:
    """Write h(r) = ξ tanh(r / ξ), the paper's sigmoid, as codes; with polarity, for each side."""
    count, half, full = even.shape[1], np.float32(0.5), np.float32(TOP)
    for row in range(len(gain)):
        for k in range(count):
            real, imaginary, by = even[above + row, k], odd[above + row, k], gain[row]
            right = out[k, top + row]
            if polarity == 0:
                for i in range(len(by)):
                    energy = real[i] * real[i] + imaginary[i] * imaginary[i]
                    right[i] = np.int32(full * _tanh(energy * by[i]) + half)
                continue
            left = out[k + count, top + row]
            for i in range(len(by)):
                energy = real[i] * real[i] + imaginary[i] * imaginary[i]
                code = full * _tanh(energy * by[i])
                lean = code * half * polarity * imaginary[i] / np.sqrt(energy + np.float32(1e-20))
                level = code - code * half * polarity + half
                right[i], left[i] = np.int32(level + lean), np.int32(level - lean)
