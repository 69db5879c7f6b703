"""Scenes for discovery, drawn from a seed. Tests take one seed, and `benchmarks/seeds.py` ten.

Each is an image, and the centres (x, y) of the objects of each kind.
"""

import cv2
import numpy as np
from scipy.spatial import KDTree

from activebasis import simulate

AA = cv2.LINE_AA


def recovers(found, kinds):
    """Return whether each kind is one of those found, with one detection on each of its objects."""

    def is_kind(own, centres):
        gaps = KDTree(np.c_[own.x, own.y]).query(centres)[0]
        return len(own) == len(centres) and gaps.max() < np.median(own.width + own.height) / 6

    groups = [found[found.kind == kind] for kind, count in found.counts.items() if count]
    return len(groups) == len(kinds) and all(any(is_kind(g, k) for g in groups) for k in kinds)


def shapes(counts, seed, **options):
    image, truth = simulate.scene(counts, seed=seed, **options)
    return image, [np.c_[truth.x, truth.y][truth.kind == kind] for kind in counts]


def photographed(image, blur, rng):
    soft = cv2.GaussianBlur(image.astype(np.float32), (0, 0), blur)
    return (soft + rng.normal(0, 3, soft.shape)).clip(0, 255).astype(np.uint8)


def two_kinds_of_two_sizes(seed):
    return shapes({"fish": 7, "bracket": 5}, seed, size={"fish": 36, "bracket": 80}, clutter=10)


def three_kinds_in_clutter(seed):
    return shapes({"arrow": 6, "moon": 6, "disc": 6}, seed, size=60, clutter=30)


def kinds_that_one_template_fits_alike(seed):
    return shapes({"disc": 6, "hexagon": 6}, seed)


def one_kind_at_many_scales(seed):
    return shapes({"hexagon": 14}, seed, size=50, scales=(0.75, 1.3))


def discs_no_stronger_than_the_noise(seed):
    image, kinds = shapes({"disc": 12}, seed, size=30, noise=0, image_shape=(240, 300))
    return image + np.random.default_rng(seed).normal(0, 120, image.shape), kinds


def discs_that_all_touch(seed):
    rng, centres = np.random.default_rng(seed), np.array([[130.0, 130.0]])
    while len(centres) < 20:
        turns = np.exp(2j * np.pi * rng.random(100))
        places = rng.choice(centres, 100) + 31.5 * np.c_[turns.real, turns.imag]
        free = places[KDTree(centres).query(places)[0] > 31]
        centres = np.r_[centres, [min(free, key=lambda place: np.hypot(*(place - 130)))]]
    gaps = KDTree(centres).query(np.moveaxis(np.mgrid[:260, :260], 0, 2))[0]
    return 70 + 150 * np.clip(gaps - 15.5, 0, 1) + rng.normal(0, 3, gaps.shape), [centres[:, ::-1]]


def soft_spots_on_a_dark_ground(seed):
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:240, :300]
    places = np.mgrid[30:300:60, 30:240:60].reshape(2, -1).T + rng.uniform(-15, 15, (20, 2))
    spots = [rng.uniform(70, 230) * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 32) for a, b in places]
    return sum(spots) + rng.normal(0, 4, x.shape), [places]


def one_shape_in_assorted_colours(seed):
    image = np.full((260, 420, 3), 235, np.uint8)
    colours = [(200, 30, 30)] * 6 + [(30, 60, 210)] * 3 + [(20, 140, 40)] * 3
    centres = [(60 + 100 * (n % 4) + 7 * (n % 3), 50 + 80 * (n // 4)) for n in range(12)]
    for centre, colour in zip(
        centres, np.random.default_rng(seed).permutation(colours).tolist(), strict=True
    ):
        cv2.circle(image, centre, 20, colour, cv2.FILLED, AA)
    return image, [np.array(centres)]


def capsules_of_two_colours(seed):
    rng, image = np.random.default_rng(seed), np.full((300, 400, 3), 140, np.uint8)
    centres = np.mgrid[55:400:72, 60:300:90].reshape(2, -1).T + rng.integers(-6, 7, (15, 2))
    for centre, turn in zip(centres, np.exp(2j * np.pi * rng.random(15)), strict=True):
        for way, colour in ((turn, (200, 40, 40)), (-turn, (240, 235, 215))):
            cap = 17 + 9 * np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 12))
            corners = (np.r_[-9j, cap, 9j] * way).view(float).reshape(-1, 2) + centre
            cv2.fillPoly(image, [np.int32(16 * corners)], colour, AA, shift=4)
    return photographed(image, 0.8, rng), [centres]


def stacked_pipe_ends(seed):
    rng, image = np.random.default_rng(seed), np.full((330, 440), 45, np.uint8)
    ends = [(40 + 40 * i + 20 * (j % 2), 42 + 35 * j) for j in range(8) for i in range(10 - j % 2)]
    for x, y in ends:
        cv2.circle(image, (x, y), 19, int(rng.integers(160, 230)), -1, AA)
        cv2.circle(image, (x, y), 15, int(rng.integers(60, 100)), -1, AA)
        cv2.circle(image, (x + (220 - x) // 60, y - 2), 12, int(rng.integers(15, 40)), -1, AA)
    return photographed(image, 0.8, rng), [np.array(ends)]


def large_and_small_colonies(seed):
    """A dish with a rim and pen marks, and colonies from 10 to 44 pixels across."""
    rng, image = np.random.default_rng(seed), np.full((520, 520, 3), 25, np.uint8)
    cv2.circle(image, (260, 260), 245, (120, 95, 50), -1, AA)
    cv2.circle(image, (260, 260), 245, (190, 185, 170), 4, AA)
    cv2.putText(image, "LB 10-4", (200, 62), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (20, 20, 70), 2, AA)
    centres = np.array([[260, 270]])
    for place in rng.integers(70, 460, (300, 2)):
        if np.hypot(*(place - centres[0])) < 190 and np.hypot(*(centres - place).T).min() > 48:
            centres = np.r_[centres, [place]]
    radii = [10, *np.rint(5 * 4.4 ** rng.random(len(centres) - 1))]
    for centre, radius in zip(centres.tolist(), radii, strict=True):
        cv2.circle(image, centre, int(radius), (225, 210, 165), -1, AA)
    return photographed(image, 1.2, rng), [centres]


SCENES = (
    two_kinds_of_two_sizes,
    three_kinds_in_clutter,
    kinds_that_one_template_fits_alike,
    one_kind_at_many_scales,
    discs_no_stronger_than_the_noise,
    discs_that_all_touch,
    soft_spots_on_a_dark_ground,
    one_shape_in_assorted_colours,
    capsules_of_two_colours,
    stacked_pipe_ends,
    large_and_small_colonies,
)
