"""From a plane of gray values to a stack of stroke responses (Hong et al., §2.4)."""

from functools import cache

import cv2
import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.maps.layer import TOP, Stack
from activebasis.settings import StrokeSettings
from activebasis.strokes.filtering import folded_bank, gabor_filter
from activebasis.strokes.gabor import stroke_layer

BAND = 96
"""Rows normalised at a time, so that the float energies are never held whole."""


def responses(plane: Array, settings: StrokeSettings, noise: float = 0.0) -> Stack:
    """Return h(normalised energy), unpooled, for a plane whose values span about 0 to 1."""
    layer, plane = stroke_layer(settings), plane.astype(np.float32, copy=False)
    codes = np.empty((len(settings.scales), layer.turns, *plane.shape), np.uint8)
    saturation, polarity = np.float32(settings.saturation), np.float32(settings.polarity)
    for scale, out in zip(settings.scales, codes, strict=True):
        bank = folded_bank(scale, settings.frequency, settings.orientations)
        radius, halo = bank.radius, settings.window // 2
        padded = cv2.copyMakeBorder(plane, radius, radius, radius, radius, cv2.BORDER_REPLICATE)
        edge = settings.contrast_floor**2 * _edge_energy(scale, settings)
        # Noise of variance 1 has energy 2, from the two filters of unit norm.
        floor = max(edge, settings.noise_floor * 2 * noise**2, 1e-10)
        # A floor that follows the largest normaliser has to see the whole plane.
        rows = len(plane) if settings.peak_floor else BAND
        room = np.empty(2 * settings.orientations * (rows + 2 * halo) * plane.shape[1], np.float32)
        for top in range(0, len(plane), rows):
            above = min(top, halo)
            band = padded[top - above : top + rows + halo + 2 * radius]
            even, odd, mean = gabor_filter(band, bank, room)
            local = cv2.blur(mean, (settings.window, settings.window))[above : above + rows]
            peak = settings.peak_floor * float(local.max()) if settings.peak_floor else 0.0
            least = np.float32(max(floor, peak))
            _saturate(even[above:], odd[above:], local, least, saturation, polarity, top, out)
    return Stack(codes.reshape(-1, *plane.shape), settings.saturation / TOP)


@cache
def _edge_energy(scale: float, settings: StrokeSettings) -> float:
    """Return the normaliser on a straight edge of height 1."""
    bank = folded_bank(scale, settings.frequency, settings.orientations)
    side = 2 * bank.radius + 1
    step = np.repeat(np.array([0, 1], np.float32), side)[:, None] * np.ones(side, np.float32)
    return float(gabor_filter(step, bank)[2].sum()) / max(settings.window, side)


@kernel
def _tanh(x: np.float32) -> np.float32:
    """Return tanh of x ≥ 0 by a Padé approximant, which vectorises; its error is under 0.001."""
    x = min(x, np.float32(3.6))
    square = x * x
    above = np.float32(945) + square * (np.float32(105) + square)
    return x * above / (np.float32(945) + square * (np.float32(420) + np.float32(15) * square))


@kernel
def _saturate(
    even: Array,
    odd: Array,
    local: Array,
    least: np.float32,
    saturation: np.float32,
    polarity: np.float32,
    top: int,
    out: Array,
) -> None:
    """Write h(r) = ξ tanh(r / ξ), the paper's sigmoid, as codes; with polarity, for each side."""
    count, half, full = even.shape[1], np.float32(0.5), np.float32(TOP)
    for row in range(len(local)):
        by = np.float32(1) / (saturation * np.maximum(local[row], least))
        for k in range(count):
            real, imaginary = even[row, k], odd[row, k]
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
