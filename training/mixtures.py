"""Photographs that are given a second kind, so that not all that stands out is asked for."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from activebasis.arrays import Array
from training.sets import HELD_OUT, Picture, read_sets, sizes_of, warped
from training.sprites import mottle, pick, some_colour

SIDE, SIZE = 288, 30
"""Of a scene and of a usual object in it, in pixels."""
APART, TRIES = 2.2, 4
"""Two kinds differ by at least so many times what the objects of one do."""


def excerpt(rng: Generator, data: Path, spread: float = 0.1) -> Picture:
    """Return a part of a labelled photograph, with one kind, at about the usual size."""
    one = pick(rng, [one for one in read_sets(data) if one.name not in HELD_OUT])
    picture = pick(rng, one.pictures)
    rows = picture.rows[picture.kinds == pick(rng, picture.kinds)]
    zoom = SIZE / np.median(sizes_of(rows)) * np.exp(rng.normal(0, spread))
    half, whole = SIDE / zoom / 2, np.array(picture.image.shape[1::-1])
    centre = np.clip(pick(rng, rows)[:2], half, np.maximum(whole - half, half))
    image = warped(picture, np.eye(2) * zoom, centre, SIDE, cv2.BORDER_REPLICATE)
    rows = np.c_[(rows[:, :2] - centre) * zoom + SIDE / 2, rows[:, 2:] * zoom]
    rows = rows[(abs(rows[:, :2] - SIDE / 2) < SIDE / 2).all(1)]
    return Picture(image, rows, np.zeros(len(rows), int))


def _ovals(rows: Array, share: float) -> Array:
    """Return each pixel's row, from 1, within ovals of a share of the boxes."""
    owners = np.zeros((SIDE, SIDE), np.uint16)
    for index in np.argsort(-sizes_of(rows)):
        x, y, width, height = rows[index].tolist()
        cv2.ellipse(owners, ((x, y), (share * width, share * height), 0), int(index) + 1, -1)
    return owners


def _looks(image: Array, owners: Array, count: int) -> Array:
    """Return the mean tone and the roughness of each object, in gray levels."""
    gray, owned = image.mean(2), owners.ravel()
    planes = gray, 3 * abs(gray - cv2.GaussianBlur(gray, (0, 0), 2))
    sums = np.array([np.bincount(owned, plane.ravel(), count + 1) for plane in planes])
    return (sums / np.bincount(owned, minlength=count + 1).clip(1)).T[1:]


def _recoated(rng: Generator, image: Array, inside: Array) -> Array:
    """Return an image in another tone, grain or both, as the pixels inside some objects need."""
    level = image[inside].mean(0)
    tone = level * rng.uniform(0.2, 0.7) if rng.random() < level.mean() / 255 else level / 2 + 127
    tone = np.float32(pick(rng, [tone, tone, some_colour(rng), level]))
    body = cv2.GaussianBlur(image, (0, 0), 4) if rng.random() < 0.3 else image
    grain = mottle(rng, SIDE, rng.uniform(1.5, 6), pick(rng, [1, 1, 5])) * pick(rng, [0, 0, 8, 25])
    return tone + (body - level) * rng.uniform(0.4, 1.2) + grain[..., None]


def recoated(rng: Generator, own: Picture) -> Picture:
    """Return a picture of one kind in which some objects are made another, if they can be."""
    chosen = rng.random(len(own.rows)) < rng.uniform(0.08, 0.5)
    for _ in range(TRIES * (2 <= chosen.sum() < len(chosen) - 1)):
        owners, cores = _ovals(own.rows, rng.uniform(0.8, 0.95)), _ovals(own.rows, 0.6)
        strength = np.float32(np.r_[0, chosen * rng.uniform(0.75, 1, len(chosen))])[owners]
        strength = cv2.GaussianBlur(strength, (0, 0), rng.uniform(0.7, 2))[..., None]
        image = own.image + strength * (_recoated(rng, own.image, owners > 0) - own.image)
        looks = _looks(image.clip(0, 255), cores, len(chosen))
        gap = abs(looks[chosen].mean(0) - looks[~chosen].mean(0))
        if (gap > APART * (looks[chosen].std(0) + looks[~chosen].std(0)) / 2 + 12).any():
            kinds = np.where(own.kinds < 0, -1, chosen)
            return Picture(image.clip(0, 255).astype(np.uint8), own.rows, kinds)
    return own


def in_tones_of(rng: Generator, image: Array, sprites: list[Array]) -> list[Array]:
    """Return sprites in an image's own colours, so that mostly their shapes tell them from it."""
    colours = image[::5, ::5].reshape(-1, 3)
    colours = colours[np.argsort(colours.sum(1))]
    solid = sprites[0][..., :3].mean(2)[sprites[0][..., 3] > 0.3 * sprites[0][..., 3].max()]
    level = pick(rng, [0.01, 0.04, 0.96, 0.99])
    tones, gain = colours.mean(1), rng.uniform(0.3, 1) * colours.mean(1).std() / (solid.std() + 8)
    beyond = np.sign(level - 0.5) * rng.uniform(0, 30)
    base = colours[int(level * len(colours))] + beyond
    slope = (colours[-len(tones) // 5 :].mean(0) - colours[: len(tones) // 5].mean(0)) + 1
    slope *= gain / slope.mean()
    return [
        np.dstack([base + (s[..., :3].mean(2, keepdims=True) - solid.mean()) * slope, s[..., 3]])
        .clip(0, 255)
        .astype("f")
        for s in sprites
    ]
