"""The linear model: an image is a sum of deformed strokes (Hong et al., §2.3 and Fig. 5)."""

from collections.abc import Sequence

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.maps.pool import deform
from activebasis.settings import StrokeSettings
from activebasis.strokes.filtering import folded_bank, gabor_filter
from activebasis.strokes.gabor import gabor_bank, stroke_bars, stroke_layer
from activebasis.templates.shared_sketch import shared_sketch


def least_squares_sketch(
    planes: Sequence[Array], settings: StrokeSettings, count: int, allowed: Array | None = None
) -> Array:
    """Return rows of channel, dy and dx that greedily lower the squared error (2.5).

    Each plane is first given unit variance, so that the one of most contrast does not decide.
    """
    require(not settings.polarity, "least squares needs strokes without polarity")
    layer, (rows, columns) = stroke_layer(settings), planes[0].shape
    banks = [gabor_bank(s, settings.frequency, settings.orientations) for s in settings.scales]
    pad = max(bank.shape[1] for bank in banks) // 2
    residuals = [np.pad((p - p.mean()) / (p.std() or 1), pad, "edge") for p in planes]
    energy = np.stack([_energy(residual, settings, pad) for residual in residuals], axis=-1)
    picks = []
    for _ in range(count):
        # Only the first pick is taken, so nothing is inhibited: subtraction does that.
        pick = next(shared_sketch(energy, layer, allowed), None)
        if pick is None:
            break
        picks.append(pick[:3])
        nominal = np.array([[[pick.channel, pick.dy + rows // 2, pick.dx + columns // 2]]])
        for index, residual in enumerate(residuals):
            channel, y, x = deform(energy[..., index], layer.moves, nominal)[1][0, 0]
            band, turn = divmod(channel, layer.turns)
            subtract(residual, banks[band][turn], y + pad, x + pad)
            top, left = max(y - 2 * pad, 0), max(x - 2 * pad, 0)
            window = residual[top : y + 4 * pad + 1, left : x + 4 * pad + 1]
            changed = _energy(window, settings, pad)
            energy[:, top : y + 2 * pad + 1, left : x + 2 * pad + 1, index] = changed
    return np.array(picks, int)


def subtract(residual: Array, wavelet: Array, row: int, column: int) -> None:
    """Take a wavelet's projection out of a residual, which must hold all of it (2.7)."""
    radius = len(wavelet) // 2
    under = residual[row - radius : row + radius + 1, column - radius : column + radius + 1]
    under -= (np.vdot(wavelet, under) * wavelet).real


def reconstruct(plane: Array, bars: Array, settings: StrokeSettings) -> Array:
    """Return ΣcB of (2.4) for deformed strokes, given as rows of x, y, angle and length."""
    length_per_scale = stroke_bars(np.zeros(1, int), settings)[1][0] / settings.scales[0]
    pad = int(bars[:, 3].max(initial=0)) + 2
    original = np.pad(plane.astype(float), pad, "edge")
    residual = original.copy()
    for x, y, angle, length in bars[:, :4].tolist():
        row, column = round(y), round(x)
        if 0 <= row < plane.shape[0] and 0 <= column < plane.shape[1]:
            # A finer wavelet than this would have no pixel but its centre.
            scale = max(round(length / length_per_scale, 2), 0.2)
            bank = gabor_bank(scale, settings.frequency, settings.orientations)
            turn = round(angle * settings.orientations / 180) % settings.orientations
            subtract(residual, bank[turn], row + pad, column + pad)
    explained: Array = (original - residual)[pad:-pad, pad:-pad]
    return explained


def _energy(padded: Array, settings: StrokeSettings, pad: int) -> Array:
    """Return (channel, row, column): |<U, B>|² for a residual that is padded by `pad`."""
    maps = []
    for scale in settings.scales:
        bank = folded_bank(scale, settings.frequency, settings.orientations)
        spare = pad - bank.radius
        own = padded[spare : padded.shape[0] - spare, spare : padded.shape[1] - spare]
        even, odd, _ = gabor_filter(np.ascontiguousarray(own), bank)
        maps.append((even**2 + odd**2).transpose(1, 0, 2))
    return np.ascontiguousarray(np.concatenate(maps))
