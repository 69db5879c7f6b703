"""Drawn scenes: kinds of object that lie apart, in heaps, in rows or as tissue, among decoys."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from activebasis.arrays import Array
from training.designs import designed
from training.mixtures import SIDE, SIZE, excerpt, in_tones_of, recoated
from training.optics import rotation
from training.sets import HELD_OUT, Picture, photographs, read_sets
from training.sprites import SIDE as SPRITE
from training.sprites import (
    cut_out_kind,
    drawn_kind,
    mottle,
    patch_of,
    pick,
    silhouette,
    some_colour,
    strokes,
)

CROWDS = (10, 25, 60, 150, 400)
SEEN, GLIMPSED = 0.5, 0.2
"""An object is asked for if so much of it shows. Below the second share it is no object."""


def ground(rng: Generator, data: Path, side: int = SIDE) -> Array:
    """Return a background that holds no object of a drawn kind."""
    image, sort = np.zeros((side, side, 3), np.float32) + np.float32(some_colour(rng)), rng.random()
    if sort < 0.5:
        pool = photographs(data, pick(rng, ["background/*.[jp]*g", "graz02/*/*.jpg"]))
        photo = patch_of(rng, pick(rng, pool), side, (0.6, 2))
        image += pick(rng, [0.15, 0.5, 1]) * (
            photo - (image if rng.random() < 0.4 else photo.mean((0, 1)))
        )
    elif sort < 0.58:
        pictures = pick(rng, [one for one in read_sets(data) if one.name not in HELD_OUT]).pictures
        image = patch_of(rng, pick(rng, pictures).image, side, (0.6, 1.5))
    for _ in range(rng.integers(0, 3)):
        image += (
            mottle(rng, side, np.exp(rng.uniform(0.7, 4.3)), pick(rng, [1, 1, 1, 6]))
            * rng.uniform(1, 14)
        )[..., None]
    return image


def clutter(rng: Generator, image: Array, ink: Array | None = None) -> None:
    """Draw ruled lines, fibres, specks and writing."""
    side, drawn = len(image), image.clip(0, 255).astype(np.uint8)
    opacity = rng.uniform(0.3, 1) if ink is None else 1
    ink, thickness = (some_colour(rng) if ink is None else ink).tolist(), int(rng.integers(1, 4))
    if rng.random() < 0.15:
        gap = rng.integers(15, 90)
        for at in range(rng.integers(gap), side, gap):
            cv2.line(drawn, (at, 0), (at, side), ink, thickness)
            cv2.line(drawn, (0, at), (side, at), ink, thickness)
    for _ in range(rng.integers(1, 30) * (rng.random() < 0.25)):
        corner, reach = rng.integers(0, side, 2), pick(rng, [15, 50, 150])
        if rng.random() < 0.5:
            cv2.rectangle(
                drawn,
                corner.tolist(),
                (corner + rng.integers(-reach, reach, 2)).tolist(),
                ink,
                thickness,
            )
        else:
            path = corner + np.cumsum(np.cumsum(rng.normal(0, reach / 20, (10, 2)), 0), 0)
            cv2.polylines(drawn, [np.int32(path)], False, ink, thickness, cv2.LINE_AA)
    for _ in range(rng.integers(1, 10) * (rng.random() < 0.12)):
        text = "".join(map(chr, rng.integers(48, 123, 5)))
        cv2.putText(
            drawn,
            text,
            rng.integers(0, side, 2).tolist(),
            0,
            rng.uniform(0.3, 1),
            ink,
            1,
            cv2.LINE_AA,
        )
    for _ in range(rng.integers(5, 80) * (rng.random() < 0.2)):
        cv2.circle(
            drawn, rng.integers(0, side, 2).tolist(), int(rng.integers(1, 3)), ink, -1, cv2.LINE_AA
        )
    image += opacity * (drawn - image)


def rows_of(rng: Generator, spread: float, sprite: Array, lean: float) -> tuple[Array, Array]:
    """Return the centres and relative sizes of things in a grid, or parked side by side."""
    sides = np.array(_solid_box(sprite)) + 1
    parked = sides / sides.prod() ** 0.5 * (rng.uniform(1.1, 2.2), rng.uniform(1, 1.3))
    gaps = SIZE * pick(rng, [parked, rng.uniform(1.3, 2.9, 2)])
    grid = np.mgrid[-7:8, -14:15].reshape(2, -1).T * 1.0
    grid[:, 0] += grid[:, 1] % 2 * pick(rng, [0, 0, 0, 0.5])
    centres = grid * gaps + rng.normal(0, rng.uniform(0, 1.5), grid.shape) * gaps / gaps.max()
    centres = centres @ rotation(lean).T
    shown = (abs(centres) < SIDE / 2).all(1) & (rng.random(len(grid)) < rng.uniform(0.6, 1.3))
    return centres[shown] + SIDE / 2, np.exp(rng.normal(0, spread / 3, shown.sum()))


def places(rng: Generator, spread: float, tries: int) -> tuple[Array, Array]:
    """Return the centres and relative sizes of things that lie apart or in heaps."""
    room = pick(rng, [0.6, 0.8, 0.95, 1.05, 1.4])
    centres, sizes = (
        rng.uniform(0, SIDE, (tries, 2)),
        np.exp(rng.normal(0, spread, tries)).clip(0.33, 3.2),
    )
    if rng.random() < 0.3:
        centres = rng.uniform(40, SIDE - 40, (4, 2))[rng.integers(4, size=tries)] + rng.normal(
            0, 35, (tries, 2)
        )
    near = np.hypot(*(centres[:, None] - centres).T) < room * SIZE * (sizes[:, None] + sizes) / 2
    free, kept = (abs(centres - SIDE / 2) < SIDE / 2).all(1), []
    for index in range(tries):
        if free[index]:
            kept.append(index)
            free &= ~near[index]
    return centres[kept], sizes[kept]


def paste(
    image: Array, owners: Array, sprite: Array, matrix: Array, owner: int, shadow: float = 0
) -> Array:
    """Lay a sprite on an image by a matrix from its middle, and return its box and its area."""
    reach = int(0.6 * SPRITE * np.hypot(*matrix[:, :2].T).max()) + 2
    low = (matrix[:, 2] - reach).astype(int).clip(0, len(image) - 1)
    high = (matrix[:, 2] + reach).astype(int).clip(low + 1, len(image))
    moved = np.c_[matrix[:, :2], matrix[:, 2] - 0.5 - low - matrix[:, :2].sum(1) * (SPRITE - 1) / 2]
    laid = cv2.warpAffine(sprite, moved, (high - low).tolist())
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    under, alpha = image[window], laid[..., 3:]
    if shadow:
        under[3:, 2:] *= 1 - shadow * cv2.blur(alpha, (5, 5))[:-3, :-2, None]
    under += alpha * (laid[..., :3] - under)
    solid = alpha[..., 0] > 0.3 * sprite[..., 3].max()
    owners[window][solid] = owner
    left, top, width, height = cv2.boundingRect(solid.view(np.uint8))
    return np.array(
        [
            low[0] + left + width / 2,
            low[1] + top + height / 2,
            max(width, 3),
            max(height, 3),
            solid.sum(),
        ]
    )


def _solid_box(sprite: Array) -> tuple[int, ...]:
    return cv2.boundingRect(np.uint8(sprite[..., 3] > 0.3 * sprite[..., 3].max()))[2:]


def ready(sprite: Array) -> tuple[Array, float]:
    """Return a sprite blurred for shrinking, and the zoom at which it has the usual size."""
    width, height = _solid_box(sprite)
    return cv2.GaussianBlur(np.float32(sprite), (3, 3), 0.6), SIZE / max(width * height, 100) ** 0.5


def some_kinds(rng: Generator, data: Path) -> list[list[tuple[Array, float]]]:
    """Return one to four kinds. A further one often differs from the first in only one respect."""
    first = rng.integers(2**31, size=5)
    kinds = [drawn_kind(first, rng, data) if rng.random() < 0.7 else cut_out_kind(rng, data)]
    for _ in range(pick(rng, [0, 1, 1, 2, 3])):
        seeds = np.where(rng.random(5) < pick(rng, [0, 0, 0.5]), first, rng.integers(2**31, size=5))
        kind = drawn_kind(seeds, rng, data) if rng.random() < 0.7 else cut_out_kind(rng, data)
        if all(_difference(kind[0], other[0]) > 22 for other in kinds):
            kinds.append(kind)
    return [[ready(sprite) for sprite in kind] for kind in kinds]


def _difference(a: Array, b: Array) -> float:
    """Return how much two sprites differ, in gray levels."""
    both, either = np.minimum(a[..., 3], b[..., 3]), np.maximum(a[..., 3], b[..., 3])
    return float(
        ((abs(a - b)[..., :3].mean(2) * both).sum() + 70 * (either - both).sum())
        / (either.sum() + 1)
    )


def objects(
    rng: Generator,
    image: Array,
    kinds: list[list[tuple[Array, float]]],
    crowds: tuple[int, ...] = CROWDS,
) -> Picture:
    """Return a scene of sprites that are pasted on a ground."""
    spread, lean = pick(rng, [0, 0.05, 0.12, 0.25, 0.45]), rng.uniform(0, 2 * np.pi)
    if in_rows := rng.random() < 0.18:
        lean = pick(rng, [0, 0, lean])
        centres, sizes = rows_of(rng, spread, kinds[0][0][0], lean)
    else:
        centres, sizes = places(rng, spread, pick(rng, crowds))
    chosen = rng.choice(len(kinds), len(centres), p=rng.dirichlet([3] + [1.2] * (len(kinds) - 1)))
    if rng.random() < 0.3:  # Other things in a picture are mostly smaller.
        sizes = sizes * np.r_[1, rng.uniform(0.35, 1, len(kinds) - 1)][chosen]
    upright = in_rows or rng.random() < 0.3
    stretch, tone, hue = (
        pick(rng, [0, 0.04, 0.12]),
        pick(rng, [0.02, 0.08, 0.2]),
        pick(rng, [0, 0.03, 0.1]),
    )
    shadow, faded, ghosts = (
        rng.uniform(0.2, 0.6) * (rng.random() < 0.35),
        pick(rng, [0, 0, 0.3, 0.65]),
        rng.random() < 0.1,
    )
    owners, rows, bare = np.full((SIDE, SIDE), -1, np.int16), [], image.copy()
    for index, (centre, size, kind) in enumerate(zip(centres, sizes, chosen, strict=True)):
        sprite, zoom = pick(rng, kinds[kind])
        angle = lean + (
            rng.normal(0, 0.02 if in_rows else 0.2) if upright else rng.uniform(0, 2 * np.pi)
        )
        zoom = zoom * size * np.exp(rng.normal(0, stretch, 2))
        turn = rotation(angle) * zoom
        gains = np.r_[np.exp(rng.normal(0, tone) + rng.normal(0, hue, 3)), 1 - faded * rng.random()]
        if (
            ghosts and rng.random() < 0.5
        ):  # Far fainter than the others: print showing through, or a stain.
            paste(
                image,
                owners.copy(),
                sprite * np.float32([1, 1, 1, rng.uniform(0.03, 0.1)]),
                np.c_[turn, centre],
                -1,
            )
            rows.append(np.array([*centre, 3, 3, 1]))
        else:
            rows.append(
                paste(image, owners, sprite * np.float32(gains), np.c_[turn, centre], index, shadow)
            )
    table = np.reshape(rows, (-1, 5))
    if rng.random() < 0.12:  # Leaves or wires in front.
        front = mottle(rng, SIDE, rng.uniform(10, 40), pick(rng, [1, 4])) > rng.uniform(0.7, 1.3)
        image[front], owners[front] = bare[::-1][front], -1
    elif rng.random() < 0.15:
        clutter(rng, image)
    owned, change = owners.ravel() + 1, abs(image - bare).max(2).ravel()
    areas = np.bincount(owned, minlength=len(table) + 1)[1:]
    contrast = np.bincount(owned, change, len(table) + 1)[1:] / areas.clip(1)
    shown = areas / table[:, 4].clip(1)
    chosen = np.where((shown < SEEN) | (contrast < 8), -1, chosen)
    return Picture(
        image.clip(0, 255).astype(np.uint8), table[shown > GLIMPSED, :4], chosen[shown > GLIMPSED]
    )


def tissue(rng: Generator, data: Path) -> Picture:
    """Return cells that fill the plane, parted by walls or by their tones."""
    gap = rng.uniform(0.3, 0.9) * SIZE
    seeds = rng.uniform(0, SIDE, (int(rng.uniform(60, 200)), 2))
    seeds = seeds[~np.tril(np.hypot(*(seeds[:, None] - seeds).T) < gap, -1).any(1)].astype(int)
    marks = np.ones((SIDE, SIDE), np.uint8)
    marks[seeds[:, 1], seeds[:, 0]] = 0
    away, cells = cv2.distanceTransformWithLabels(
        marks, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    bent = np.float32(
        np.mgrid[:SIDE, :SIDE] + [mottle(rng, SIDE, 25) * rng.uniform(0, 4) for _ in range(2)]
    )
    cells, away = (
        cv2.remap(np.float32(m), bent[1], bent[0], cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
        for m in (cells, away)
    )
    wall = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    inside = np.float32(~wall & (away < SIZE * rng.uniform(0.55, 2)))
    inside = cv2.GaussianBlur(inside, (0, 0), rng.uniform(1, 3.5)) > rng.uniform(0.8, 0.95)
    depth, cells = cv2.distanceTransform(np.uint8(inside), cv2.DIST_L2, 3), cells.astype(int)
    tones = np.float32(some_colour(rng) + rng.normal(0, rng.uniform(0, 25), (cells.max() + 1, 1)))
    body = tones[cells] + (mottle(rng, SIDE, rng.uniform(2, 9)) * rng.uniform(0, 18))[..., None]
    if rng.random() < 0.5:
        body += (rng.uniform(2, 6) - depth).clip(0, 1)[..., None] * (
            np.float32(some_colour(rng)) - body
        )
    if rng.random() < 0.3:
        body += (rng.uniform(3, 7) - away).clip(0, 1)[..., None] * (
            np.float32(some_colour(rng)) - body
        )
    image = ground(rng, data)
    image += cv2.GaussianBlur(np.float32(inside), (0, 0), rng.uniform(0.5, 1.5))[..., None] * (
        body - image
    )
    boxes = cv2.connectedComponentsWithStats(np.uint8(inside), connectivity=4)[2][1:]
    rows = np.c_[boxes[:, :2] + boxes[:, 2:4] / 2, boxes[:, 2:4] + 2]
    return Picture(image.clip(0, 255).astype(np.uint8), rows, np.where(boxes[:, 4] < 50, -1, 0))


def drawing(rng: Generator) -> Picture:
    """Return symbols among lines and writing in one ink. Some share a frame, as signs do."""
    paper, ink = np.sort([some_colour(rng) * 0.3, 255 - some_colour(rng) * 0.2], 0)[
        :: pick(rng, [-1, -1, 1])
    ]
    image = np.zeros((SIDE, SIDE, 3), np.float32) + np.float32(paper)
    for _ in range(rng.integers(0, 7)):
        clutter(rng, image, ink)
    frame, face = (
        silhouette(rng.integers(2**31), rng, 0),
        np.float32(pick(rng, [paper, some_colour(rng)])),
    )
    rim = cv2.morphologyEx(frame, cv2.MORPH_GRADIENT, np.ones((pick(rng, [1, 3, 3]),) * 2))
    framed, kinds = rng.random() < 0.5, []
    for seeds in rng.integers(2**31, size=(rng.integers(2, 6), 2)):
        lines = (
            np.maximum(rim, strokes(seeds[0], 14)) if framed else np.maximum(*map(strokes, seeds))
        )
        colour = (
            face + lines[..., None] * (np.float32(ink) - face)
            if framed
            else np.zeros_like(image[:SPRITE, :SPRITE]) + ink
        )
        sprite = np.dstack([colour, np.maximum(lines, frame * framed)])
        if all(_difference(sprite, other) > 12 for other in kinds):
            kinds.append(sprite)
    return objects(rng, image, [[ready(sprite)] for sprite in kinds])


def among_real(rng: Generator, data: Path) -> Picture:
    """Return drawn or cut-out things in the colours of a photograph that is full of others."""
    if rng.random() < 0.6:
        image = excerpt(rng, data, 0.6).image
    else:
        pool = photographs(data, pick(rng, ["background/*.[jp]*g", "graz02/*/*.jpg"]))
        image = patch_of(rng, pick(rng, pool), SIDE, (0.4, 1.2))
    kinds = []
    for kind in some_kinds(rng, data)[:1]:
        sprites, zooms = zip(*kind, strict=True)
        kinds.append(list(zip(in_tones_of(rng, image, list(sprites)), zooms, strict=True)))
    return objects(rng, image, kinds, crowds=(8, 15, 30))


def mixture(rng: Generator, data: Path) -> list[Picture]:
    """Return a scene in which most of what stands out is not asked for."""
    while True:
        sort = rng.random()
        if sort < 0.62:
            picture = among_real(rng, data)
        else:
            picture = recoated(rng, tissue(rng, data) if sort < 0.72 else excerpt(rng, data))
        if (picture.kinds >= 0).any():
            return [picture]


def scenes(rng: Generator, data: Path) -> list[Picture]:
    """Return one or two scenes of the same kinds, each with at least one object to ask for."""
    while True:
        sort = rng.random()
        if sort > 0.84:
            seed = int(rng.integers(2**31))
            pictures = [designed(seed, rng, True, ground) for ground in range(2)]
        elif sort < 0.2:
            pictures = [tissue(rng, data) if sort < 0.09 else drawing(rng)]
        else:
            kinds, grounds = (
                some_kinds(rng, data),
                [ground(rng, data) for _ in range(rng.integers(1, 3))],
            )
            for image in grounds[: len(grounds) * (rng.random() < 0.7)]:
                clutter(rng, image)
            pictures = [objects(rng, image, kinds) for image in grounds]
        if all((picture.kinds >= 0).any() for picture in pictures):
            return pictures
