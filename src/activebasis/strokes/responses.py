"""From a plane of gray values to a stack of stroke responses (Hong et al., §2.4)."""

from functools import cache

import cv2
import numpy as np

from activebasis.arrays import Array, bare_kernel
from activebasis.maps.lanes import cast, load, root, store, where
from activebasis.maps.layer import TOP, Stack
from activebasis.settings import StrokeSettings
from activebasis.strokes.filtering import RUN, filter_runs, folded_bank, room_for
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
        room = room_for(min(rows + 2 * halo, len(plane)), plane.shape[1], bank)
        for top in range(0, len(plane), rows):
            above = min(top, halo)
            band = padded[top - above : top + rows + halo + 2 * radius]
            runs, mean = filter_runs(band, bank, room)
            local = cv2.blur(mean, (settings.window, settings.window))[above : above + rows]
            peak = settings.peak_floor * float(local.max()) if settings.peak_floor else 0.0
            spare = -plane.shape[1] % RUN
            local = cv2.copyMakeBorder(local, 0, 0, 0, spare, cv2.BORDER_REPLICATE)
            least, own = np.float32(max(floor, peak)), runs[above : above + rows]
            whole = np.empty((layer.turns, *local.shape), np.uint8)
            _saturate(own, local, least, saturation, polarity, whole)
            out[:, top : top + rows] = whole[..., : plane.shape[1]]
    return Stack(codes.reshape(-1, *plane.shape), settings.saturation / TOP)


@cache
def _edge_energy(scale: float, settings: StrokeSettings) -> float:
    """Return the normaliser on a straight edge of height 1."""
    bank = folded_bank(scale, settings.frequency, settings.orientations)
    side = 2 * bank.radius + 1
    step = np.repeat(np.array([0, 1], np.float32), side)[:, None] * np.ones(side, np.float32)
    return float(filter_runs(step, bank)[1].sum()) / max(settings.window, side)


@bare_kernel
def _saturate(
    runs: Array,
    local: Array,
    least: np.float32,
    saturation: np.float32,
    polarity: np.float32,
    out: Array,
) -> None:
    """Write h(r) = ξ tanh(r / ξ), the paper's sigmoid, as codes; with polarity, for each side."""
    count = len(out) // 2 if polarity else len(out)
    for at in range(0, local.size, RUN):
        mean = load(local, at, RUN)
        by = 1 / (saturation * where(mean > least, mean, least))
        for k in range(count):
            first = 2 * (at * runs.shape[2] + k * RUN)
            even, odd = load(runs, first, RUN), load(runs, first + RUN, RUN)
            energy = even * even + odd * odd
            # A Padé approximant of tanh, whose error is under 0.001.
            x = where(energy * by < 3.6, energy * by, 3.6)
            square = x * x
            code = TOP * x * (945 + square * (105 + square)) / (945 + square * (420 + 15 * square))
            level = code + 0.5
            if polarity:
                lost = code * 0.5 * polarity
                lean = lost * odd / root(energy + 1e-20)
                store(out, (k + count) * local.size + at, cast(level - lost - lean, np.uint8))
                level += lean - lost
            store(out, k * local.size + at, cast(level, np.uint8))
