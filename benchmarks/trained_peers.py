"""Two peers for score_repeats.py's `labelled`, trained on the same three images.

python benchmarks/trained_peers.py SETS forest|network [--limit N]

forest   a forest on blurred, edge and texture features of each pixel, as in ilastik
network  a six-layer convolutional network, from scratch (needs PyTorch)

Both predict a map with a bump on each object, and count its peaks above the threshold
that suits the labelled images best. The time is that of training.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from score_repeats import COLUMNS, Array, Case, Result, figures, read_cases

OBJECT_SIDE, CROP, STEPS = 14, 48, 700
Lessons = list[tuple[Array, Array]]


def resized(case: Case, zoom: float) -> tuple[Array, Array]:
    """Return the image at working size, and its map of bumps."""
    how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    image = cv2.resize(case.image, None, fx=zoom, fy=zoom, interpolation=how).astype("f4") / 255
    (y, x), bumps = np.indices(image.shape[:2]) + 0.5, np.zeros(image.shape[:2], "f4")
    for u, v, width, height in case.truth * zoom:
        sigma = np.clip(np.sqrt(width * height) / 6, 1.3, 5)
        top, left = int(max(v - 15, 0)), int(max(u - 15, 0))
        near = np.s_[top : top + 31, left : left + 31]
        bump = np.exp(-((x[near] - u) ** 2 + (y[near] - v) ** 2) / (2 * sigma**2))
        bumps[near] = np.maximum(bumps[near], bump)
    return image, bumps


def peaks(bumps: Array, zoom: float) -> Array:
    """Return x, y and height, best first."""
    bumps = cv2.GaussianBlur(bumps, (0, 0), 1)
    y, x = np.nonzero((bumps == cv2.dilate(bumps, np.ones((5, 5)))) & (bumps > 0.03))
    table: Array = np.c_[(x + 0.5) / zoom, (y + 0.5) / zoom, bumps[y, x]]
    return table[np.argsort(-table[:, 2])][:3000]


def forest(lessons: Lessons) -> Callable[[Array], Array]:
    """Return a trained forest."""
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import ExtraTreesRegressor

    def describe(image: Array) -> Array:
        maps = multiscale_basic_features(
            image, sigma_min=1, sigma_max=8, channel_axis=-1, workers=1
        )
        return maps.reshape(-1, maps.shape[-1])

    rng, features, targets = np.random.default_rng(0), [], []
    for image, bumps in lessons:
        odds = (bumps.ravel() > 0.05) * 4.0 + 1
        chosen = rng.choice(bumps.size, min(8000, bumps.size), p=odds / odds.sum())
        features.append(describe(image)[chosen])
        targets.append(bumps.ravel()[chosen])
    trees = ExtraTreesRegressor(30, min_samples_leaf=5, max_features=0.3, random_state=0)
    trees.fit(np.vstack(features), np.concatenate(targets))
    return lambda image: trees.predict(describe(image)).reshape(image.shape[:2]).astype("f4")


def network(lessons: Lessons) -> Callable[[Array], Array]:
    """Return a network trained on turned, flipped and recoloured crops."""
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)

    def layer(before: int, after: int, stride: int = 1, gap: int = 1) -> list[Any]:
        return [nn.Conv2d(before, after, 3, stride, gap, gap), nn.BatchNorm2d(after), nn.ReLU()]

    def standard(image: Array) -> Array:
        return (image - image.mean((0, 1))) / (image.std((0, 1)).mean() + 0.02)

    def crop() -> Array:
        padded, objects = sources[rng.integers(len(sources))]
        room = np.array(padded.shape[:2]) - CROP
        if rng.random() < 0.6:
            corner = objects[rng.integers(len(objects))] + rng.integers(-16, 17, 2)
        else:
            corner = rng.integers(0, room)
        y, x = np.clip(corner, 0, room)
        cut = np.rot90(padded[y : y + CROP, x : x + CROP], rng.integers(4))
        cut = cut[:: rng.choice([-1, 1])].copy()
        cut[..., :3] = cut[..., :3] * np.exp(rng.normal(0, 0.25)) + rng.normal(0, 0.2, 3)
        return cut

    body = [*layer(3, 16), *layer(16, 24, 2), *layer(24, 24), *layer(24, 24, 1, 2)]
    net = nn.Sequential(*body, *layer(24, 24, 1, 3), nn.Conv2d(24, 4, 3, 1, 1), nn.PixelShuffle(2))
    optimiser = torch.optim.AdamW(net.parameters(), 1e-2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=STEPS)
    margin = [(CROP // 2,) * 2] * 2 + [(0, 0)]
    sources = [
        (np.pad(np.dstack([standard(image), bumps]), margin, "reflect"), np.argwhere(bumps > 0.5))
        for image, bumps in lessons
    ]
    for _ in range(STEPS):
        batch = torch.tensor(np.array([crop() for _ in range(8)], "f4")).permute(0, 3, 1, 2)
        loss = nn.functional.binary_cross_entropy_with_logits(net(batch[:, :3]) - 2, batch[:, 3:])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    net.eval().requires_grad_(False)
    return lambda image: torch.sigmoid(
        net(torch.tensor(standard(image)).permute(2, 0, 1)[None]) - 2
    )[0, 0].numpy()


def score_set(cases: list[Case], train: Callable[[Lessons], Callable[[Array], Array]]) -> Array:
    """Return the mean figures of all but the first three images."""
    labelled = np.vstack([case.truth for case in cases[:3]])
    zoom, start = OBJECT_SIDE / np.median(np.sqrt(labelled[:, 2:].prod(1))), time.process_time()
    predict = train([resized(case, zoom) for case in cases[:3]])
    seconds = time.process_time() - start
    pairs = [(peaks(predict(resized(case, zoom)[0]), zoom), case) for case in cases]

    def mean(some: list[tuple[Array, Case]], least: float) -> Array:
        return np.mean([figures(Result(p, p[p[:, 2] > least], seconds), c) for p, c in some], 0)

    return mean(pairs[3:], max(np.arange(0.1, 0.7, 0.04), key=lambda t: mean(pairs[:3], t)[3]))


def main() -> None:
    """Print a row for each set, then their mean."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("root", type=Path, help="a folder of sets, such as DATA/test")
    parser.add_argument("peer", choices=("forest", "network"))
    parser.add_argument("--limit", type=int, help="most images of a set")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"{'set':16}", *(f"{name:>11}" for name in COLUMNS[:5]))
    rows = []
    for truth in sorted(given.root.glob("*/truth.json")):
        cases = read_cases(truth.parent, given.limit)
        if len(cases) > 3 and "images: unrelated" not in truth.with_name("SOURCE.txt").read_text():
            rows.append(score_set(cases, forest if given.peer == "forest" else network)[:5])
            print(f"{truth.parent.name:16}", *(f"{v:11.3f}" for v in rows[-1]), flush=True)
    print(f"{'mean':16}", *(f"{v:11.3f}" for v in np.mean(rows, 0)))


if __name__ == "__main__":
    main()
