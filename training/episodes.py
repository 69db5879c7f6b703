"""What one step of fitting sees: crops of examples, a view to search, and the objects in it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from activebasis.appearance.inputs import (
    CROP,
    SIZE,
    level_and_spread,
    standardised,
    tones_unprompted,
)
from activebasis.arrays import Array
from training import scenes
from training.optics import grain, other_optics, rotation, rule
from training.sets import HELD_OUT, Picture, photographs, read_sets, sizes_of, warped
from training.sprites import mottle, pick

VIEW = 128
DRAWN, MIXED, UNIQUE, EMPTY = 0.28, 0.18, 0.04, 0.04
"""Shares of drawn scenes, mixtures, things that occur once in a photograph, and empty views."""
UNPROMPTED = 0.36
"""Of the episodes with one crop, the share in which it is blank, and every object is asked for."""
ASKED, TOLERATED = (10, 48), (7, 66)
"""The sizes of object that are then to be found, and that may be."""
RULED, STRETCHED, FILTERED = 0.05, 0.4, 0.2
"""Shares of episodes with lines over them, with other proportions, and through other optics."""
POOL, USES = 100, 6
"""Drawn scenes are kept in a pool, and each is used about so many times."""


@dataclass(frozen=True)
class Episode:
    view: Array
    crops: Array
    extents: Array
    rows: Array
    """Centre x, y, width and height in the view; then 1 if asked for, 0 if either will do."""


def without_ground(crop: Array, extent: Array) -> Array:
    """Return a crop as it is when the example's picture holds nothing but its box."""
    across, down = ((CROP - extent) / 2).clip(0, CROP / 2 - 2).astype(int).tolist()
    box = crop[down : CROP - down, across : CROP - across]
    return cv2.copyMakeBorder(box, down, down, across, across, cv2.BORDER_REPLICATE)


def quarter_turn(rng: Generator) -> Array:
    return np.eye(2)[rng.permutation(2)] * rng.choice([-1, 1], 2)


class Episodes:
    """An endless supply of episodes."""

    def __init__(self, data: Path, seed: int, held_out: bool) -> None:
        self.data, self.rng = data, np.random.default_rng(seed)
        self.sets = [one for one in read_sets(data) if held_out or one.name not in HELD_OUT]
        counts = [sum(len(p.rows) for p in one.pictures) for one in self.sets]
        shares = np.minimum(counts, 1200) ** 0.4 * [1 if one.alike else 1.6 for one in self.sets]
        self.shares, self.pools = shares / shares.sum(), {}

    def next(self, examples: int) -> Episode:
        rng, sort = self.rng, self.rng.random()
        if examples == 1 and rng.random() < UNPROMPTED:
            return self._unprompted()
        if sort < UNIQUE:
            return self._exposed(*self._unique(examples))
        drawn = sort < UNIQUE + DRAWN + MIXED
        make = scenes.scenes if sort < UNIQUE + DRAWN else scenes.mixture
        picture, sources = self._drawn(make) if drawn else self._labelled()
        kind = pick(rng, sources[0].kinds[sources[0].kinds >= 0])
        stretch = np.exp(rng.normal(0, 0.2) * (rng.random() < STRETCHED))
        turn = quarter_turn(rng) * (stretch, 1 / stretch)
        crops, extents, zoom = self._examples(sources, kind, examples, turn)
        zoom *= np.exp(rng.normal(0, 0.3) if rng.random() < 0.7 else rng.uniform(-0.85, 0.75))
        view, rows = self._view(picture, kind, zoom, turn)
        if rng.random() < RULED:
            rule(rng, view, crops[0])
        if rng.random() < EMPTY:
            view, rows = self._nothing(view), rows[:0]
        elif rng.random() < 0.12:  # Part of the view is a margin, or shows something else.
            cut = rng.integers(20, VIEW - 20)
            view[:, :cut] = (
                self._nothing(view)[:, :cut] if rng.random() < 0.7 else rng.choice([0, 255])
            )
            rows = rows[rows[:, 0] + rows[:, 2] / 4 > cut]
            rows[:, 4] *= rows[:, 0] - rows[:, 2] / 4 > cut
        if not drawn and rng.random() < 0.12:
            rows = self._with_decoys(view, rows)
        return self._exposed(view, crops, extents, rows)

    def _unprompted(self) -> Episode:
        """Return a view at any zoom, so that parts, gaps and clumps come in an object's size."""
        rng, sort = self.rng, self.rng.random()
        picture, _ = self._drawn(scenes.scenes) if sort < 0.42 else self._labelled()
        kinds = np.r_[picture.kinds.clip(max=0), np.zeros(len(picture.others), int)]
        picture = replace(picture, rows=np.vstack([picture.rows, picture.others]), kinds=kinds)
        usual = np.median(sizes_of(picture.rows)) if len(kinds) else SIZE
        off = rng.uniform(-0.6, 0.55) if rng.random() < 0.55 else rng.uniform(-1.7, 2.2)
        view, rows = self._view(picture, 0, SIZE / usual * np.exp(off), quarter_turn(rng))
        if sort > 0.86:
            view, rows = self._nothing(view), rows[:0]
        whole = view if sort > 0.89 else picture.image
        whole = np.float32(cv2.resize(whole, (CROP, CROP), interpolation=cv2.INTER_NEAREST))
        sizes = sizes_of(rows)
        rows[:, 4] *= (sizes > ASKED[0]) & (sizes < ASKED[1])
        rows = rows[(sizes > TOLERATED[0]) & (sizes < TOLERATED[1])]
        shot = self._exposed(view, whole[None], np.full((1, 2), SIZE), rows)
        pixels, whole = (np.moveaxis(planes, 0, -1) for planes in (shot.view, shot.crops[0]))
        level, spread = tones_unprompted(whole)
        return replace(shot, view=standardised(pixels, level, spread), crops=0 * shot.crops)

    def _drawn(self, make: Callable) -> tuple[Picture, list[Picture]]:
        pool = self.pools.setdefault(make, deque(maxlen=POOL))
        if len(pool) < POOL or self.rng.random() < 1 / USES:
            pool.append(make(self.rng, self.data))
        pictures = pick(self.rng, pool)
        picture = pick(self.rng, pictures)
        return picture, [pick(self.rng, pictures) if self.rng.random() < 0.7 else picture]

    def _labelled(self) -> tuple[Picture, list[Picture]]:
        rng = self.rng
        one = self.sets[rng.choice(len(self.sets), p=self.shares)]
        picture = pick(rng, one.pictures)
        if one.alike and rng.random() < 0.55:
            return picture, [pick(rng, one.pictures) for _ in range(pick(rng, [1, 1, 3]))]
        return picture, [picture]

    def _examples(
        self, sources: list[Picture], kind: int, count: int, turn: Array
    ) -> tuple[Array, Array, float]:
        """Return crops of middling objects, boxed carelessly; their extents and mean zoom."""
        rng, crops, extents, zooms = self.rng, [], [], []
        cut_out, averaged = rng.random() < 0.08, rng.random() < 0.04
        for _ in range(count):
            source = pick(rng, [p for p in sources if (p.kinds == kind).any()])
            rows, whole = source.rows[source.kinds == kind], np.array(source.image.shape[1::-1])
            clear = (abs(rows[:, :2] - whole / 2) + rows[:, 2:] / 2 < whole / 2 - 1).all(1)
            rows = rows[clear] if clear.any() else rows
            row = rows[np.argsort(sizes_of(rows))[int(rng.uniform(0.15, 0.92) * len(rows))]]
            extent = row[2:] * np.exp(rng.normal(0, 0.04, 2) + rng.normal(0.01, 0.07))
            zoom = SIZE / np.sqrt(extent.prod())
            own = turn if rng.random() < 0.6 else quarter_turn(rng) @ turn
            centre = row[:2] + rng.normal(0, 0.03, 2) * extent
            crop = warped(source, own * zoom, centre, CROP, cv2.BORDER_REPLICATE)
            extents.append(abs(own) @ extent * zoom)
            crop = cv2.GaussianBlur(crop, (0, 0), rng.uniform(0.6, 1.2)) if averaged else crop
            crops.append(
                without_ground(crop, extents[-1] * rng.uniform(1, 1.2 + averaged * 0.6))
                if cut_out or averaged
                else crop
            )
            zooms.append(zoom)
        return np.array(crops), np.array(extents), float(np.exp(np.log(zooms).mean()))

    def _view(self, picture: Picture, kind: int, zoom: float, turn: Array) -> tuple[Array, Array]:
        rng, whole = self.rng, np.array(picture.image.shape[1::-1])
        wanted = (picture.kinds == kind) | (picture.kinds < 0)
        rows, asked = picture.rows[wanted], picture.kinds[wanted] >= 0
        span = VIEW / zoom
        near = len(rows) and rng.random() < 0.7
        centre = (
            pick(rng, rows)[:2] + rng.uniform(-0.4, 0.4, 2) * span
            if near
            else rng.random(2) * whole
        )
        centre = np.clip(centre, span / 2, np.maximum(whole - span / 2, span / 2))
        linear = turn * zoom * np.exp(rng.normal(0, 0.05, 2))
        tilted = rotation(rng.normal(0, 0.1) * (rng.random() < 0.5)) @ linear
        view = warped(picture, tilted, centre, VIEW, cv2.BORDER_REPLICATE)
        centres, extents = (rows[:, :2] - centre) @ tilted.T + VIEW / 2, rows[:, 2:] @ abs(linear).T
        low, high = (centres - extents / 2).clip(0, VIEW), (centres + extents / 2).clip(0, VIEW)
        shown = (high - low).prod(1) / extents.prod(1)
        asked = asked & (shown > 0.4) & (np.sqrt(extents.prod(1)) > SIZE / 4)
        return view, np.c_[(low + high) / 2, high - low, asked][shown > 0.12]

    def _unique(self, examples: int) -> tuple[Array, Array, Array, Array]:
        """Return a detail of a photograph, and that photograph turned, or another."""
        rng, pool = self.rng, photographs(self.data, "graz02/*/*.jpg")
        while True:
            image, size = pick(rng, pool), rng.uniform(24, 70)
            centre = rng.uniform(0.25, 0.75, 2) * image.shape[1::-1]
            if cv2.getRectSubPix(image, (int(size),) * 2, centre.tolist()).std() > 25:
                break
        present, zoom, nothing = rng.random() < 0.7, SIZE / size, np.zeros((0, 4))
        source = Picture(image, nothing, nothing)
        crop = warped(source, np.eye(2) * zoom, centre, CROP, cv2.BORDER_REPLICATE)
        crop = without_ground(crop, np.full(2, SIZE)) if rng.random() < 0.2 else crop
        scale, place = np.exp(rng.normal(0, 0.12)), rng.uniform(-45, 45, 2)
        linear = rotation(rng.uniform(0, 2 * np.pi)) * zoom * scale
        shown = source if present else Picture(pick(rng, pool), nothing, nothing)
        view = warped(
            shown, linear, centre - np.linalg.solve(linear, place), VIEW, cv2.BORDER_REPLICATE
        )
        rows = np.array([[*place + VIEW / 2, SIZE * scale, SIZE * scale, 1]])[: int(present)]
        return view, np.array([crop] * examples), np.full((examples, 2), SIZE), rows

    def _nothing(self, view: Array) -> Array:
        """Return a view of a ground, or of mottle in the given view's colour."""
        rng = self.rng
        if rng.random() < 0.5:
            photo = pick(
                rng, photographs(self.data, pick(rng, ["background/*.[jp]*g", "graz02/*/*.jpg"]))
            )
            image = scenes.patch_of(rng, photo, VIEW, (0.6, 2))
        else:
            smooth = (
                mottle(rng, VIEW, np.exp(rng.uniform(1.5, 4)))
                * rng.uniform(0, 0.5)
                * view.std((0, 1)).mean()
            )
            fine = grain(rng, view.shape, rng.uniform(0.2, 2.5)) * rng.uniform(0, 2.5) ** 2
            image = np.median(view[::8, ::8], (0, 1)) + smooth[..., None] + fine
        if rng.random() < 0.3:
            scenes.clutter(rng, image)
        return image

    def _with_decoys(self, view: Array, rows: Array) -> Array:
        """Paste things of other kinds, and return the rows that they leave in sight."""
        rng, owners = self.rng, np.zeros((VIEW, VIEW), np.int16)
        kind = [scenes.ready(sprite) for sprite in scenes.cut_out_kind(rng, self.data)]
        size = rng.uniform(0.3, 1)
        for _ in range(int(rng.integers(1, 6) / size)):
            sprite, zoom = pick(rng, kind)
            linear = rotation(rng.uniform(0, 2 * np.pi)) * zoom * size * rng.uniform(0.8, 1.1)
            scenes.paste(view, owners, sprite, np.c_[linear, rng.uniform(0, VIEW, 2)], 1)
        x, y = rows[:, :2].astype(int).clip(0, VIEW - 1).T
        rows[:, 4] *= owners[y, x] == 0
        return rows

    def _exposed(self, view: Array, crops: Array, extents: Array, rows: Array) -> Episode:
        """Change colours, focus and noise: for all alike, and then for the view alone."""
        rng = self.rng
        if rng.random() < FILTERED:
            optics = other_optics(rng)
            view, crops = optics(view), np.array([optics(crop) for crop in crops])
        mixing = np.eye(3)[rng.permutation(3)] + rng.normal(0, 0.15, (3, 3)) * (rng.random() < 0.5)
        if gray := rng.random() < 0.3:
            mixing = np.tile(rng.dirichlet([2, 2, 2]), (3, 1))
        mixing, gamma = mixing * (-1 if rng.random() < 0.3 else 1), np.exp(rng.normal(0, 0.25))
        blur = rng.uniform(0.5, 1.6) * (rng.random() < 0.2)
        noise = rng.uniform(0, 0.35) ** 1.5 * 3 * crops.std((1, 2)).mean() * (rng.random() < 0.3)
        coarse = rng.uniform(0.4, 2) if rng.random() < 0.35 else 0

        def shot(pixels: Array, gamma: float, blur: float, noise: float) -> Array:
            pixels = cv2.transform(cv2.pow(pixels.clip(1, 255) / 255, gamma), 255 * mixing)
            pixels = cv2.GaussianBlur(pixels, (0, 0), blur) if blur else pixels
            if noise and coarse:
                speckle = grain(rng, pixels.shape, coarse) / (1 + 2 * coarse)
                return pixels + np.float32(noise) * (speckle[..., :1] if gray else speckle)
            if noise:
                pixels += np.float32(noise) * rng.standard_normal((*pixels.shape[:2], 1), "f")
            return pixels

        crops = np.array([shot(crop, gamma, blur, noise) for crop in crops])
        level, spread = level_and_spread(crops)
        if rng.random() < 0.5:
            view = shot(view, gamma, blur, noise)
        else:
            blur = rng.uniform(0.3, 1.3) if rng.random() < 0.15 else blur
            view = shot(
                view, gamma * np.exp(rng.normal(0, 0.12)), blur, noise * np.exp(rng.normal(0, 0.3))
            )
            mean, far = view.mean((0, 1)), rng.random() < 0.25
            gain = np.exp(
                rng.normal(0, 0.8 if far else 0.25) if rng.random() < 0.94 else rng.uniform(-3, -1)
            )
            gain *= 1 + 0.15 * mottle(rng, VIEW, 64).clip(-2, 2)
            shift = spread * (rng.normal(0, 2 if far else 0.4) + rng.normal(0, 0.1, 3) * (not gray))
            view = (view - mean) * gain[..., None] + mean + shift
        return Episode(
            standardised(view, level, spread),
            standardised(crops, level, spread),
            np.float32(extents),
            rows,
        )
