"""Tasks from drawn crowds of things that differ from each other, as real ones do."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from prior.labelled import middling
from prior.photographs import any_photograph
from prior.tasks import NO_OBJECTS, Answer, Task, example_at, photographed, varied_start

Rng = np.random.Generator
Scene = tuple[Array, Array]
"""(row, column, RGB) from 0 to 1; and rows of truth."""
Design = Callable[[Rng, Rng, Array, float], Scene]
"""Takes what a folder shares, what its images do not, the ground, and a zoom; 0 draws no object."""
SHAPE = (270, 330)
GRID = np.arange(SHAPE[1]) + 1j * np.arange(SHAPE[0])[:, None]


def crowd_task(data: Path, number: int, rng: Rng) -> Task:
    """Return a task on two scenes of one design in other light, and on its bare ground."""
    design, seed, gray = DESIGNS[number % len(DESIGNS)], rng.integers(2**32), rng.random() < 0.4
    answers = []
    for role, zoom in (("own", 1.0), ("other", np.exp(rng.normal(0, 0.2))), ("absent", 0.0)):
        shared = np.random.default_rng(seed)
        image, truth = design(shared, rng, any_ground(data, shared, rng), zoom)
        if role != "own":
            image = image.clip(0) ** rng.uniform(0.7, 1.4) * rng.uniform(0.7, 1.1)
            image = image * rng.normal(1, 0.08, 3)
        image = photographed(255 * (image.mean(2) if gray else image), rng)
        answers.append(Answer(image, truth, role))
    own = answers[0]
    rows = middling(own.truth, SHAPE, rng) * np.repeat([1, rng.uniform(0.95, 1.25)], 2)
    if number % 7 == 3:
        own.role = "three"
        return Task([own.image], [example_at(own.image, row) for row in rows[:3]], answers[:2])
    return varied_start(own.image, rows[0], answers[: 2 + number % 2], rng)


def _noise(rng: Rng, grain: float, shape: tuple[int, ...] = SHAPE) -> Array:
    """Return smooth noise of unit deviation."""
    coarse = rng.normal(size=(int(shape[0] / grain) + 2, int(shape[1] / grain) + 2))
    return cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)


def any_ground(data: Path, design: Rng, rng: Rng) -> Array:
    """Return a ground that may be rough, or hold a faint photograph."""
    colour = design.uniform(0.05, 0.95) + design.normal(0, 0.07, 3)
    rough, grain = design.choice([0, 0.01, 0.03, 0.07]), np.exp(design.uniform(1, 3))
    ground = rough * (_noise(rng, grain) + _noise(rng, 3 * grain)) + 0.03 * _noise(rng, 150)
    photograph = cv2.resize(any_photograph(data, rng), SHAPE[::-1]) / 255
    clutter = design.choice([0, 0, 0, 0.2, 0.6]) * (photograph - photograph.mean())
    return colour + ground[..., None] * design.normal(1, 0.3, 3) + clutter


def _places(design: Rng, rng: Rng, sides: Array, spread: float) -> list[tuple[complex, ...]]:
    """Return the centre, and the two half axes, of things that are scattered, heaped or in rows."""
    gap, wanted = design.choice([0.7, 0.85, 1.0, 1.0, 1.3]), int(np.exp(design.uniform(1.8, 5.3)))
    rows, clustered = design.random() < 0.25, design.random() < 0.5
    heading = np.exp(1j * rng.uniform(0, np.pi))
    placed: list[tuple[complex, ...]] = []
    taken, wanted = np.zeros(SHAPE, np.uint8), wanted * np.exp(rng.normal(0, 0.4)) + 2
    for _ in range(int(12 * wanted)):
        long, short = sides * np.exp(rng.normal(0, spread) + rng.normal(0, spread / 2.5, 2)) / 2
        turn = heading * np.exp(1j * rng.normal(0, 0.05 if rows else 9))
        centre = complex(*rng.uniform(0.2 * (not placed), 1 - 0.2 * (not placed), 2) * SHAPE[::-1])
        if placed and (rows or clustered) and rng.random() < 0.9:
            other, _, across = placed[rng.integers(len(placed))]
            way = 1j * heading * rng.choice([-1, 1]) if rows else np.exp(7j * rng.random())
            reach = abs(across) + (short if rows else rng.uniform(short, max(long, short)))
            centre = other + way * reach * gap * 1.1
        box = (centre.real, centre.imag), (2 * gap * long, 2 * gap * short), np.angle(turn, True)
        body = cv2.ellipse(np.zeros(SHAPE, np.uint8), box, 1, -1)
        inside = 0 <= centre.real < SHAPE[1] - 1 and 0 <= centre.imag < SHAPE[0] - 1
        if inside and len(placed) < wanted and not cv2.countNonZero(body & taken):
            placed.append((centre, long * turn, 1j * short * turn))
            taken |= body
    return placed


def things(design: Rng, rng: Rng, ground: Array, zoom: float) -> Scene:
    """Draw shaded, marked and uneven things, such as seeds, cells, pipes and cars, among specks."""
    size, aspect = np.exp(design.uniform(2.5, 3.7)), design.choice([1, 1, 1.2, 1.5, 2.2, 3.8])
    corners, wobble = design.choice([2, 2, 2, 3, 6]), design.choice([0, 0.03, 0.07, 0.12])
    usual = ground.mean((0, 1))
    step = design.uniform(0.15, 0.6) * np.sign(0.5 - usual.mean()) + design.normal(0, 0.1, 3)
    tones, hues = design.choice([0.05, 0.15, 0.3, 0.5]), design.choice([0, 0, 0.03, 0.15])
    dome, side, rim, core, band = design.normal(0, 0.4, 5) * (design.random(5) < 0.45)
    grain, rough = size * design.uniform(0.1, 0.4), design.choice([0, 0.05, 0.15, 0.3])
    soft, shadow = design.choice([0.6, 0.6, size / 12, size / 6]), design.choice([0, 0.2, 0.5])
    light, clear = np.exp(7j * design.random()), design.choice([1, 1, 0.7])
    specks = [
        (complex(*rng.random(2) * SHAPE[::-1]), *(rng.uniform(0.5, 0.13 * size) * np.array(axes)))
        for turn in np.exp(7j * rng.random(design.choice([0, 0, 10, 50])))
        for axes in [(turn * rng.choice([1, 1.5, 12]), 0.8j * turn)]
    ]
    sides = size * (zoom or 1) * aspect ** np.array([0.5, -0.5])
    placed = _places(design, rng, sides, design.choice([0.03, 0.08, 0.16, 0.28])) * bool(zoom)
    image, truth = ground.copy(), []
    for number, (centre, long, short) in enumerate(specks + placed):
        reach = 1.5 * max(abs(long), abs(short)) + 4
        top, left = int(max(centre.imag - reach, 0)), int(max(centre.real - reach, 0))
        window = np.s_[top : int(centre.imag + reach), left : int(centre.real + reach)]
        offset = GRID[window] - centre
        u, v = (offset / long).real, (offset / short).real
        waves = sum(
            rng.normal() / k * np.cos(k * np.arctan2(v, u) + 7 * rng.random()) for k in (2, 3, 5)
        )
        radius = (np.abs(u) ** corners + np.abs(v) ** corners) ** (1 / corners) * (
            1 + 2 * wobble * waves
        )
        cover = np.clip((1 - radius) * abs(short) / soft / 2 + 0.5, 0, 1)
        marks = dome * radius**2 + side * (offset / light).real / abs(long * short) ** 0.5
        marks += 1.5 * (
            rim * (radius > 0.75) + core * (radius < 0.45) + band * (abs(u - 0.3) < 0.15)
        )
        marks = marks * rng.normal(1, tones) + rough * _noise(rng, grain, u.shape)
        own = step * np.exp(rng.normal(0, tones)) + rng.normal(0, hues, 3) + rng.normal(0, hues)
        colour = usual + own * (1 + 0.7 * marks.clip(-1.2, 1.5))[..., None]
        shift = np.float32(
            [[1, 0, -light.real * abs(short) / 3], [0, 1, -light.imag * abs(short) / 3]]
        )
        image[window] *= 1 - shadow * cv2.warpAffine(cover, shift, u.shape[::-1])[..., None]
        image[window] += clear * cover[..., None] * (colour - image[window])
        if number >= len(specks):
            half = np.hypot(long.real, short.real), np.hypot(long.imag, short.imag)
            truth.append([centre.real + 0.5, centre.imag + 0.5, 2 * half[0], 2 * half[1]])
    return image, np.reshape(truth, (-1, 4))


def halves(design: Rng, rng: Rng, ground: Array, zoom: float) -> Scene:
    """Draw long things whose two ends differ in colour, such as capsules and matches."""
    size, aspect = np.exp(design.uniform(3.1, 3.8)) * zoom, design.uniform(1.6, 3.2)
    colours, cut = design.uniform(0, 1, (2, 3)), design.uniform(-0.35, 0.35)
    corners, dome, shadow = design.choice([2, 3, 4]), design.uniform(0, 0.4), design.uniform(0, 0.4)
    image, truth = ground.copy(), []
    for centre, long, short in _places(design, rng, size * aspect ** np.array([0.5, -0.5]), 0.03):
        u, v = ((GRID - centre) / long).real, ((GRID - centre) / short).real
        radius = (np.abs(u) ** corners + np.abs(v) ** corners) ** (1 / corners)
        cover = np.clip((1 - radius) * abs(short) + 0.5, 0, 1)[..., None]
        image *= 1 - shadow * np.roll(cover, (3, 2), (0, 1))
        image += cover * (colours[1 * (u > cut)] * (1 - dome * v**2)[..., None] - image)
        half = np.hypot(long.real, short.real), np.hypot(long.imag, short.imag)
        truth.append([centre.real + 0.5, centre.imag + 0.5, 2 * half[0], 2 * half[1]])
    return image, np.array(truth)


def tissue(design: Rng, rng: Rng, ground: Array, zoom: float) -> Scene:
    """Draw cells that tile the picture, with walls that fade in places."""
    size, even = np.exp(design.uniform(2.8, 3.7)) * (zoom or 1), design.uniform(0.35, 0.75)
    wall, fading = design.uniform(0.6, 0.1 * size), design.choice([0.1, 0.3, 0.6])
    step = design.uniform(0.15, 0.5) * np.sign(0.5 - ground.mean()) + design.normal(0, 0.05, 3)
    if not zoom:
        return ground, NO_OBJECTS
    seeds = np.zeros((0, 2))
    for point in rng.uniform(-size, np.add(SHAPE[::-1], size), (int(2.2e5 / size**2), 2)):
        if np.hypot(*(seeds - point).T).min(initial=np.inf) > even * size:
            seeds = np.vstack([seeds, point])
    bent = GRID + 0.06 * size * (_noise(rng, size) + 1j * _noise(rng, size))
    gaps, owners = KDTree(seeds).query(np.dstack([bent.real, bent.imag]), 3)
    rounding = design.choice([0, 0.5])
    walls = np.exp(-(((gaps[..., 1:] - gaps[..., :1]) / [2 * wall, 5 * wall]) ** 2)) @ (1, rounding)
    walls = walls.clip(0, 1) * np.exp(fading * _noise(rng, size / 2))
    tones = rng.normal(0, design.choice([0, 0.05, 0.25]), len(seeds))[owners[..., 0]]
    cells = [GRID[owners[..., 0] == number] for number in np.unique(owners[..., 0])]
    truth = [
        [own.real.mean() + 0.5, own.imag.mean() + 0.5, 4 * own.real.std(), 4 * own.imag.std()]
        for own in cells
        if len(own) > (size / 2.5) ** 2
    ]
    return ground + (walls + tones)[..., None] * step, np.array(truth)


def relief(design: Rng, rng: Rng, ground: Array, zoom: float) -> Scene:
    """Draw pits or bumps in rough ground that is lit from one side."""
    size, light = np.exp(design.uniform(2.5, 3.4)) * (zoom or 1), np.exp(7j * design.random())
    rough, depth = design.uniform(0.01, 0.08), design.uniform(0.1, 0.3)
    heights = sum(rough * grain * _noise(rng, grain) for grain in (4, 9, 20, 45))
    placed = _places(design, rng, np.array([size, size]), design.uniform(0.1, 0.4)) * bool(zoom)
    for centre, long, _ in placed:
        bowl = 1 - np.minimum(np.abs((GRID - centre) / long) ** 2, 1)
        heights = heights + 0.7 * abs(long) * np.exp(rng.normal(0, 0.3)) * bowl
    dy, dx = np.gradient(heights)
    shading = depth * np.tanh(dx * light.real + dy * light.imag)
    truth = [[c.real + 0.5, c.imag + 0.5, 2 * abs(a), 2 * abs(a)] for c, a, _ in placed]
    return 0.35 + 0.3 * ground + shading[..., None], np.reshape(truth, (-1, 4))


DESIGNS: tuple[Design, ...] = (*[things] * 4, tissue, *[things] * 4, relief, things)
