"""Draw the manual's gallery, from scikit-image's pictures and generated ones.

python scripts/draw_gallery.py docs/images
"""

import sys
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import skimage.data

import activebasis as ab
from activebasis.hierarchy.layout import learn_layout
from activebasis.hong.em import combined
from activebasis.pictures.hierarchy import draw_tree
from activebasis.pictures.learning import draw_trials
from activebasis.pictures.sketch import draw_template
from activebasis.pictures.tones import to_rgb

WIDTH, GAP = 1200, 8


def row(*pictures: np.ndarray) -> np.ndarray:
    """Return pictures side by side at one height, filling the page's width."""
    height = int((WIDTH - GAP * len(pictures)) / sum(p.shape[1] / len(p) for p in pictures))
    sized = (
        cv2.resize(p, (p.shape[1] * height // len(p), height), interpolation=cv2.INTER_AREA)
        for p in pictures
    )
    joined = np.hstack([padded(p, 0, GAP) for p in sized])
    return padded(joined, GAP, WIDTH - joined.shape[1])


def padded(picture: np.ndarray, below: int, beside: int) -> np.ndarray:
    """Return a picture with white added."""
    return np.pad(picture, ((0, below), (0, beside), (0, 0)), constant_values=255)


def figure_3(model: ab.Model, image: np.ndarray) -> np.ndarray:
    """Return an image, the templates, its sketch, and that over it."""
    found, count = model.find(image), len(model.templates)
    column = np.vstack([draw_template(model.dictionary, n) for n in range(count)])
    column = padded(column, max(3 - count, 0) * column.shape[1], 0)
    return row(to_rgb(image), column, found.draw("sketch"), found.draw())


def horse(seed: int) -> np.ndarray:
    """Return scikit-image's silhouette of a horse, bent at random, among stray lines."""
    rng, shape = np.random.default_rng(seed), (170, 200)
    ground = ab.simulate.scene({}, image_shape=shape, clutter=12, seed=seed)[0]
    bend = cv2.resize(rng.normal(0, 6, (3, 3, 2)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    places = (np.indices(shape)[::-1].transpose(1, 2, 0) - (100, 85)) * rng.uniform(2.2, 2.7)
    ink = cv2.GaussianBlur(np.float32(~skimage.data.horse()), (0, 0), 1)
    ink = cv2.remap(ink, np.float32(places + bend + (200, 164)), None, cv2.INTER_LINEAR)
    return np.uint8(ground - 0.6 * ink * ground)


def street(seed: int) -> np.ndarray:
    """Return a drawing of three gabled houses, each with two rows of three arched windows."""
    rng, image = np.random.default_rng(seed), np.full((340, 930), 225, np.uint8)
    for left in (25, 335, 645):
        corner = rng.integers(-8, 9, 2) + np.array([left, 110])
        walls = np.array([(0, 0), (130, -85), (260, 0), (260, 200), (0, 200)]) + corner
        cv2.fillPoly(image, [np.int32(walls)], int(rng.integers(130, 170)), cv2.LINE_AA)
        for place in product((55, 130, 205), (45, 125)):
            x, y = (corner + place + rng.integers(-1, 2, 2)).tolist()
            cv2.circle(image, (x, y), 16, 40, cv2.FILLED, cv2.LINE_AA)
            cv2.rectangle(image, (x - 16, y), (x + 16, y + 26), 40, cv2.FILLED)
    return np.uint8(np.clip(image + rng.normal(0, 4, image.shape), 0, 255))


def write(path: Path, *rows: np.ndarray) -> None:
    """Write rows one above the other."""
    cv2.imwrite(str(path), np.vstack(rows)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])


def draw_photographs(folder: Path) -> None:
    """Draw the figures of Hong et al."""
    photographs = [
        (skimage.data.coins(), 64),
        (skimage.data.brick()[200:, :400], 64),
        (skimage.data.gravel()[:200, :260], 44),
    ]
    rows = [figure_3(ab.learn(p, size=size, settings=ab.HONG), p) for p, size in photographs]
    write(folder / "gallery-photographs.jpg", *rows)

    counts = {"leaf": 5, "fish": 5, "moon": 5}
    pond, unseen = (ab.simulate.scene(counts, size=80, clutter=10, seed=n)[0] for n in (0, 1))
    model = ab.learn(pond, settings=ab.HONG)
    write(folder / "sketch.jpg", rows[0], figure_3(model, pond))
    write(folder / "gallery-unseen.jpg", figure_3(model, unseen))
    write(folder / "gallery-bic.jpg", row(draw_trials(model.dictionary), model.draw_emergence()))


def draw_street(folder: Path) -> None:
    """Draw templates of two sizes, and the layout of the smaller on another street."""
    image, unseen = street(0), street(1)
    fine, coarse = (ab.learn(image, size=size, settings=ab.HONG).dictionary for size in (60, 340))
    both = ab.Model(combined([fine, coarse]))
    write(
        folder / "gallery-sizes.jpg",
        row(to_rgb(image), both.find(image).draw("sketch")),
        row(both.draw()),
    )
    layout = learn_layout(ab.pages_of(image), fine, 0)
    found, tree = ab.Model(layout).find(unseen), draw_tree(layout, layout.templates[0].root)
    write(folder / "gallery-layout.jpg", row(tree, np.vstack([found.draw(), found.draw("sketch")])))


def draw_horses(folder: Path) -> None:
    """Draw the figures of Kortylewski et al."""
    model = ab.learn([horse(seed) for seed in range(12)], settings=ab.KORTYLEWSKI)
    tree = draw_tree(model.dictionary, model.templates[0].root)
    unseen = [horse(seed) for seed in (12, 13, 14)]
    parses = [p for one in unseen for p in (to_rgb(one), model.find(one).draw("sketch"))]
    write(folder / "gallery-tree.jpg", row(tree), row(*parses))


if __name__ == "__main__":
    for draw in (draw_photographs, draw_street, draw_horses):
        draw(Path(sys.argv[1]))
