"""Draw the pictures of the README and of the manual's pages on limits, regions and hierarchies.

python scripts/draw_pictures.py docs/images
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import skimage.data

import activebasis as ab
from activebasis.pictures.hierarchy import draw_layers, draw_part

HEIGHT = 400


def panel(picture: np.ndarray) -> np.ndarray:
    """Return a picture at the common height, with a margin."""
    zoom = HEIGHT / len(picture)
    picture = cv2.resize(
        picture, (round(picture.shape[1] * zoom), HEIGHT), None, 0, 0, cv2.INTER_AREA
    )
    return np.pad(picture, ((0, 0), (0, 8), (0, 0)), constant_values=255)


def write(path: Path, *pictures: np.ndarray) -> None:
    """Write some pictures side by side."""
    cv2.imwrite(str(path), np.hstack([panel(one) for one in pictures])[..., ::-1])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    coins, gravel = skimage.data.coins(), skimage.data.gravel()[:256, :256]
    pond, _ = ab.simulate.scene({"fish": 9, "leaf": 7, "moon": 5}, clutter=20, seed=3)
    models = ab.learn(coins), ab.learn(pond)
    found = models[0].find(coins), models[1].find(pond)
    write(folder / "found.jpg", *(one.draw("strokes") for one in found))
    cv2.imwrite(str(folder / "sketches.png"), np.hstack([m.draw() for m in models])[..., ::-1])

    hearts, _ = ab.simulate.scene({"heart": 8}, seed=0)
    heap, _ = ab.simulate.scene({"heart": 14}, overlap=0.4, image_shape=(230, 230), seed=0)
    failures = ab.learn(gravel).find(gravel), ab.learn(hearts).find(heap)
    write(folder / "limits.jpg", *(one.draw("outlines") for one in failures))

    still = {"angles": (0, 0), "scales": (1, 1), "size": 80}
    *seen, unseen = (
        ab.simulate.scene({"leaf": 3, "fish": 3}, **still, seed=seed)[0] for seed in (0, 1, 2, 9)
    )
    search = replace(ab.HONG.search, angles=(0, 0), scales=(1.0,), spacing=0.7)
    paper = ab.learn(seen, templates=2, size=120, settings=replace(ab.HONG, search=search))
    write(folder / "regions.jpg", paper.find(unseen).draw_regions())

    style = {"size": 60, "image_shape": (90, 90), "clutter": 2, "scales": (1, 1)}
    kinds = enumerate(["fish", "bracket"] * 12)
    pictures = [ab.simulate.scene({kind: 1}, **style, seed=seed)[0] for seed, kind in kinds]
    tree = ab.learn(pictures, size=60, hierarchy=True).dictionary
    objects = [draw_part(tree, template.root, 300) for template in tree.templates]
    layers = draw_layers(tree)
    side = np.full((max(len(layers), 600), 300 + layers.shape[1], 3), 255, np.uint8)
    side[:600, :300], side[: len(layers), 300:] = np.vstack(objects), layers
    cv2.imwrite(str(folder / "shared-parts.png"), side[..., ::-1])
