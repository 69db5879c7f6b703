"""From a plane of gray values to a stack of stroke responses (Hong et al., §2.4)."""

from functools import cache

import cv2
import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.maps.layer import TOP, Stack
from activebasis.settings import StrokeSettings
from activebasis.strokes.filtering import gabor_filter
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
        room = np.empty(2 * len(bank) * (rows + 2 * halo) * plane.shape[1], np.float32)
        for top in range(0, len(plane), rows):
            above = min(top, halo)
            even, odd, mean = gabor_filter(
                padded[top - above : top + rows + halo + 2 * radius], bank, room
            )
            local = cv2.blur(mean, (settings.window, settings.window))[above : above + rows]
            least = max(floor, settings.peak_floor * float(local.max()))
            gain = 1 / (settings.saturation * np.maximum(local, least))
            _saturate(even, odd, gain, np.float32(settings.polarity), above, top, out)
    return Stack(codes, settings.saturation / TOP)


@cache
def _edge_energy(scale: float, settings: StrokeSettings) -> float:
    """Return the normaliser on a straight edge of height 1."""
    bank = gabor_bank(scale, settings.frequency, settings.orientations)
    side = bank.shape[1]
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
