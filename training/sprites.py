"""Kinds of object to paste into scenes: drawn solids, line symbols and cut-out photographs."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from activebasis.arrays import Array
from training.sets import HELD_OUT, photographs, read_image, read_sets

SIDE = 64
"""A sprite is so many pixels on a side: RGB from 0 to 255, then opacity from 0 to 1."""
DOWN, ACROSS = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)


def pick(rng: Generator, items):
    return items[rng.integers(len(items))]


def some_colour(rng: Generator) -> Array:
    return (rng.uniform(10, 245) + rng.normal(0, pick(rng, [3, 20, 55]), 3)).clip(0, 255)


def mottle(rng: Generator, side: int, grain: float, stretch: float = 1) -> Array:
    """Return smooth noise of about unit deviation."""
    cells = (max(int(side / grain), 2), max(int(side / grain / stretch), 2))
    return cv2.resize(
        rng.standard_normal(cells, np.float32), (side, side), interpolation=cv2.INTER_CUBIC
    )


def patch_of(rng: Generator, image: Array, side: int, zooms: tuple[float, float]) -> Array:
    """Return a square of an image, at any place and angle."""
    centre = rng.uniform(0.2, 0.8, 2) * image.shape[1::-1]
    matrix = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), rng.uniform(*zooms))
    matrix[:, 2] += side / 2 - centre
    return cv2.warpAffine(image, matrix, (side, side), borderMode=cv2.BORDER_REFLECT).astype(
        np.float32
    )


def silhouette(seed: int, rng: Generator, irregular: float) -> Array:
    """Return a mask. The seed fixes the kind's shape, and rng how this one departs from it."""
    own, mask = np.random.default_rng(seed), np.zeros((SIDE, SIDE), np.uint8)
    if own.random() < 0.2:  # Bars and discs along an axis, as tools, insects and vehicles have.
        mirrored = own.random() < 0.75
        cv2.line(mask, (6, 32), (58, 32), 255, int(own.integers(4, 12)), cv2.LINE_AA)
        for _ in range(own.integers(1, 4)):
            x, reach, sweep = (
                own.choice([8, 56, own.uniform(15, 50)]),
                own.uniform(3, 24),
                own.normal(0, 6),
            )
            x, thickness = x + irregular * rng.normal(0, 8), int(own.integers(3, 12))
            for side in (1, -1)[: 1 + mirrored]:
                cv2.line(
                    mask,
                    (int(x), 32),
                    (int(x + sweep), int(32 + side * reach)),
                    255,
                    thickness,
                    cv2.LINE_AA,
                )
        return mask.astype(np.float32) / 255
    corners = pick(own, [3, 4, 4, 4, 5, 6, *[48] * 9])
    turn = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    radius = np.ones(corners)
    for k in (2, 3, 4, 5, 7):
        radius += own.uniform(0, 0.3) * (own.random() < 0.12) * np.cos(k * turn + own.uniform(0, 6))
        radius += (
            irregular
            * rng.normal(0, 0.5 / k)
            * np.cos(k * turn + rng.uniform(0, 6))
            * (1 if corners > 6 else 0.3)
        )
    long = pick(own, [1, 1, 1, 1.15, 1.3, 1.6, 2, 3, 5]) * np.exp(
        abs(irregular * rng.normal(0, 0.7))
    )
    squareness = pick(own, [1, 1, 1, 0.7, 0.4])
    x, y = (
        np.sign(v) * abs(v) ** squareness * radius.clip(0.3) for v in (np.cos(turn), np.sin(turn))
    )
    points = np.c_[x, y / long + irregular * rng.normal(0, 0.3) * (x**2 - 0.3) * (long > 1.8)]
    points *= 26 / np.hypot(*points.T).max()
    cv2.fillPoly(mask, [np.int32(8 * (points + 31.5))], 255, cv2.LINE_AA, 3)
    return mask.astype(np.float32) / 255


def strokes(seed: int, reach: int = 24) -> Array:
    """Return a mask of a few lines, arcs, boxes and letters."""
    own, mask = np.random.default_rng(seed), np.zeros((SIDE, SIDE), np.uint8)
    thickness = int(own.integers(1, 4))
    for _ in range(own.integers(1, 4)):
        a, b = (tuple((32 + own.integers(-2, 3, 2) * reach // 2).tolist()) for _ in range(2))
        sort = own.integers(5)
        if sort == 0:
            cv2.ellipse(
                mask,
                (32, 32),
                (int(own.uniform(0.4, 1) * reach),) * 2,
                0,
                0,
                pick(own, [90, 180, 360, 360]),
                255,
                thickness,
                cv2.LINE_AA,
            )
        elif sort == 1:
            cv2.rectangle(mask, a, (64 - a[0] + 4, 64 - a[1] + 4), 255, thickness)
        elif sort == 2:
            cv2.putText(
                mask,
                chr(own.integers(48, 91)),
                (32 - reach // 2, 32 + reach // 2),
                0,
                reach / 19,
                255,
                thickness,
                cv2.LINE_AA,
            )
        else:
            cv2.polylines(
                mask,
                [np.array([a, b, (64 - a[0], 64 - a[1])])],
                sort == 3,
                255,
                thickness,
                cv2.LINE_AA,
            )
    return mask.astype(np.float32) / 255


def painted(mask: Array, seeds: Array, rng: Generator, varied: float, data: Path) -> Array:
    """Return a sprite of a mask. The seeds fix the kind's material, its colour and its marking."""
    own, hue = np.random.default_rng(seeds[0]), np.random.default_rng(seeds[1])
    depth = cv2.distanceTransform(np.uint8(mask > 0.5), cv2.DIST_L2, 3)
    deepest = depth.max() + 1e-3
    base = some_colour(hue)
    colour, alpha = np.zeros((SIDE, SIDE, 3), np.float32) + np.float32(base), mask

    def coat(where: Array, paint: Array) -> None:
        colour[:] += where[..., None].clip(0, 1) * (np.float32(paint) - colour)

    def other() -> Array:
        return pick(
            own,
            [
                base * own.uniform(0.2, 0.7),
                base + (255 - base) * own.uniform(0.3, 0.9),
                some_colour(own),
            ],
        )

    if own.random() < 0.25:
        photo = pick(own, photographs(data, "background/*.[jp]*g"))
        texture = patch_of(np.random.default_rng(seeds[2]), photo, SIDE, (0.4, 1.5))
        colour += (texture - texture.mean((0, 1))) * own.uniform(0.3, 1)
    if own.random() < 0.5:
        colour += (
            mottle(rng, SIDE, own.uniform(2, 12), pick(own, [1, 1, 5])) * own.uniform(3, 30)
        )[..., None]
    if own.random() < 0.2:
        spot = (
            np.hypot(ACROSS - varied * rng.normal(0, 0.3), DOWN - varied * rng.normal(0, 0.3)) * 32
        )
        coat((own.uniform(0.2, 0.7) * deepest - spot) / own.uniform(1, 5), other())
    if own.random() < 0.15:
        coat(strokes(seeds[2], int(deepest.clip(8, 18))), other())
    # Two halves, as a capsule or a domino has. The ground's tone may lie between theirs.
    if own.random() < (0.3 if 7 < deepest < 15 else 0.04):
        opposite = np.abs(base - base.mean() + (230 if base.mean() < 128 else 30))
        coat(30 * (ACROSS - own.normal(0, 0.1)), pick(own, [some_colour(own), opposite]))
    if own.random() < 0.1:
        bars = [np.cos(axis * np.pi * own.integers(1, 7)) * 8 - 6.5 for axis in (ACROSS, DOWN)]
        coat(np.maximum(*bars), other())
    rim = (
        own.uniform(0.08, 0.5) * deepest * np.exp(varied * rng.normal()) + 2 - depth
    ) / own.uniform(1, 4)
    if own.random() < 0.45:
        coat(rim, other())
    if own.random() < 0.5:
        height = cv2.GaussianBlur(np.sqrt(1 - (1 - depth / deepest) ** 2), (0, 0), 1.5)
        slope = np.gradient(height, axis=0) * deepest * own.uniform(0, 0.35) * (own.random() < 0.6)
        colour *= (1 + own.uniform(-0.3, 0.7) * (height - 0.8) + slope)[..., None]
    if own.random() < 0.15:
        glint = np.hypot(ACROSS - rng.normal(0, 0.06), DOWN + deepest / 90)
        coat(1.5 - glint / own.uniform(0.05, 0.15), np.full(3, 255))
    if own.random() < 0.2:
        alpha = mask * np.maximum(rim.clip(0, 1) * (own.random() < 0.7), own.uniform(0.15, 0.8))
    if own.random() < 0.2:
        alpha = cv2.GaussianBlur(alpha, (0, 0), own.uniform(1, 4))
    return np.dstack([colour.clip(0, 255), alpha])


def drawn_kind(seeds: Array, rng: Generator, data: Path) -> list[Array]:
    """Return sprites of one kind. Kinds that share some of their five seeds are look-alikes."""
    own = np.random.default_rng(seeds[4])
    if own.random() < 0.12:
        ink = np.maximum(strokes(seeds[0]), strokes(seeds[3]))
        return [np.dstack([np.broadcast_to(np.float32(some_colour(own)), (SIDE, SIDE, 3)), ink])]
    irregular, varied = pick(own, [0, 0, 0.1, 0.25, 0.5]), pick(own, [0, 0.15, 0.4])
    count = 6 if irregular else 2
    return [
        painted(silhouette(seeds[0], rng, irregular), seeds[1:4], rng, varied, data)
        for _ in range(count)
    ]


def _sprite(image: Array, mask: Array) -> Array:
    left, top, width, height = cv2.boundingRect(mask)
    zoom = 54 / max(width, height)
    both = np.dstack([image, mask * 255])[top : top + height, left : left + width]
    both = cv2.resize(
        both, (max(int(width * zoom), 2), max(int(height * zoom), 2)), interpolation=cv2.INTER_AREA
    )
    down, across = SIDE - both.shape[0], SIDE - both.shape[1]
    pad = (down // 2, down - down // 2), (across // 2, across - across // 2)
    return np.dstack([np.pad(both[..., :3], (*pad, (0, 0)), "edge"), np.pad(both[..., 3], pad)])


def _on_plain_ground(image: Array) -> Array | None:
    """Return the mask of what a photograph shows on a plain ground, if it does."""
    gray = image[..., 0].astype(int)
    border = np.r_[gray[0], gray[-1], gray[:, 0], gray[:, -1]]
    if np.mean(abs(border - np.median(border)) < 8) < 0.85:
        return None
    mask = cv2.morphologyEx(
        np.uint8(abs(gray - np.median(border)) > 14), cv2.MORPH_CLOSE, np.ones((5, 5))
    )
    loops = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not loops or cv2.contourArea(largest := max(loops, key=cv2.contourArea)) < 0.15 * mask.size:
        return None
    return cv2.fillPoly(np.zeros_like(mask), [largest], 1)


@cache
def cut_outs(data: Path) -> list[list[Array]]:
    """Return sprites of bytes, by class: outlined objects, and things on plain ground."""
    classes = []
    for one in read_sets(data):
        if any(one.outlines) and one.name not in HELD_OUT:
            pairs = [
                (p.image, o)
                for p, outlines in zip(one.pictures, one.outlines, strict=True)
                for o in outlines[:6]
            ]
            masks = (
                (i, cv2.fillPoly(np.zeros(i.shape[:2], np.uint8), [np.int32(o)], 1))
                for i, o in pairs
            )
            classes.append([_sprite(image, mask) for image, mask in masks if mask.sum() > 200])
    for folder in sorted([*data.glob("caltech101/*/"), *data.glob("office_caltech/amazon/*/")]):
        images = map(read_image, sorted(folder.glob("*.jpg"))[:120])
        classes.append(
            [_sprite(i, mask) for i in images if (mask := _on_plain_ground(i)) is not None]
        )
    return [sprites for sprites in classes if len(sprites) >= 3]


def cut_out_kind(rng: Generator, data: Path) -> list[Array]:
    """Return copies of one cut-out, or several of one class, tinted alike."""
    sprites = pick(rng, cut_outs(data))
    chosen = [pick(rng, sprites) for _ in range(pick(rng, [1, 1, 1, 2, 5]))]
    dark, light = some_colour(rng), some_colour(rng)
    if rng.random() < 0.6:
        dark, light = dark * 0.3, 255 - (255 - light) * 0.4
    gain, offset = np.float32([*(light - dark) / 255, 1 / 255]), np.float32([*dark, 0])
    return [sprite * gain + offset for sprite in chosen]
