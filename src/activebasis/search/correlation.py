"""Normalised correlation with a patch at given poses."""

from dataclasses import dataclass

import numpy as np

from activebasis.arrays import Array, bare_kernel
from activebasis.maps.sample import sample
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.patch import Patch

LEAST_MISFIT = 0.002
"""The misfit, 1 - correlation, that resampling alone leaves between exact copies."""
STEEPNESS = 8.0
"""Logits for each unit of log misfit ratio between a negative example and the object."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """How each of some matches compares with a patch, over the points within the image."""

    correlation: Array
    gain: Array
    """The match's contrast over the patch's."""
    probed: Array
    """(match, probe): products of probes (probe, channel, point) with standardised patches."""


def warp(
    scene: Scene, matches: Matches, points: Array, spacing: float, channels: int = 3
) -> tuple[Array, Array]:
    """Return `sample` of the scene under each match, from an octave blurred for the spacing."""
    depths = np.maximum(np.floor(np.log2(spacing * matches.scale) + 0.4), 0).astype(int)
    values = np.empty((len(matches), min(channels, scene.channels), len(points)), np.float32)
    inside = np.empty((len(matches), len(points)), np.float32)
    centres, matrices = matches.centres - scene.origin, matches.matrices
    for depth in set(depths.tolist()):
        rows, shrink = (depths == depth).nonzero()[0], 0.5**depth
        octave = scene.octave(depth)
        sample(octave, centres * shrink, matrices * shrink, points, rows, values, inside)
    if matches.inverted.any():
        values[matches.inverted] *= -1
    return values, inside


def warp_as(scene: Scene, matches: Matches, patch: Patch) -> tuple[Array, Array]:
    """Return `warp` at a patch's points, in the channels that both have."""
    return warp(scene, matches, patch.points, patch.spacing, len(patch.values))


def compare(values: Array, inside: Array, patch: Patch, probes: Array | None = None) -> Comparison:
    """Compare warped patches with a patch, in the channels that both have."""
    samples = patch.samples[: values.shape[1]]
    values = np.ascontiguousarray(values[:, : len(samples)])
    probes = np.zeros((0, *samples.shape), np.float32) if probes is None else probes
    table, room = np.zeros((len(values), 2 + len(probes))), np.empty(samples.shape[1], np.float32)
    means = np.empty((len(samples), 2), np.float32)
    _compare(values, inside, samples, patch.shares, probes, room, means, table)
    return Comparison(table[:, 0], table[:, 1], table[:, 2:])


def correlation_with(scene: Scene, matches: Matches, patch: Patch) -> Array:
    """Return each match's correlation with a patch."""
    return compare(*warp_as(scene, matches, patch), patch).correlation


def log_misfit(correlation: Array | float) -> Array:
    """Return log(1 - correlation), with a floor. It separates 0.99 from 0.999."""
    return np.asarray(np.log(np.maximum(1 - correlation, 0) + LEAST_MISFIT))


def beside_negatives(logits: Array, against: Array) -> Array:
    """Lower the logits of matches that resemble a negative example more than the object."""
    return np.asarray(-np.logaddexp(-logits, -STEEPNESS * against))


@bare_kernel
def _compare(
    values: Array,
    inside: Array,
    samples: Array,
    shares: Array,
    probes: Array,
    room: Array,
    means: Array,
    table: Array,
) -> None:
    count, channels, points = values.shape
    zero = np.float32(0)
    for m in range(count):
        visible, seen_power, known_power, product = np.float32(1e-9), zero, zero, zero
        for i in range(points):
            room[i] = shares[i] * inside[m, i]
            visible += room[i]
        for c in range(channels):
            seen_mean, known_mean = zero, zero
            for i in range(points):
                seen_mean += room[i] * values[m, c, i]
                known_mean += room[i] * samples[c, i]
            seen_mean, known_mean = seen_mean / visible, known_mean / visible
            means[c, 0], means[c, 1] = seen_mean, known_mean
            for i in range(points):
                a, b = values[m, c, i] - seen_mean, samples[c, i] - known_mean
                seen_power += room[i] * a * a
                known_power += room[i] * b * b
                product += room[i] * a * b
        # The floor keeps rounding errors on flat ground from correlating.
        spread, own = np.sqrt(seen_power / visible + 1e-9), np.sqrt(known_power / visible + 1e-9)
        correlation = product / (visible * spread * own)
        table[m, 0], table[m, 1] = correlation, spread / own
        # Points beyond the border are filled with the patch, scaled by the correlation.
        unit, guess = np.float32(1 / spread), np.float32(correlation / own)
        for c in range(channels if len(probes) else 0):
            seen_mean, known_mean = means[c, 0], means[c, 1]
            for i in range(points):
                fill = guess * (samples[c, i] - known_mean)
                room[i] = fill + inside[m, i] * (unit * (values[m, c, i] - seen_mean) - fill)
            for k in range(len(probes)):
                total = zero
                for i in range(points):
                    total += probes[k, c, i] * room[i]
                table[m, 2 + k] += total
