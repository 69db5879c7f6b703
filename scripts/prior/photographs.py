"""Tasks from photographs: one unique thing, and classes whose members differ in looks."""

import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import activebasis as ab
from activebasis.arrays import Array
from prior.tasks import NO_OBJECTS, Answer, Task, cut_out, example_at, photographed, varied_start

CLASSES = (
    *(f"animal_faces/{name}" for name in ("cat", "deer", "lion", "panda", "wolf")),
    *(f"caltech101/{name}" for name in ("Faces_easy", "Motorbikes", "airplanes", "watch")),
    *(f"caltech101/{name}" for name in ("ketch", "grand_piano", "revolver", "ewer", "laptop")),
    *(f"caltech101/{name}" for name in ("menorah", "butterfly", "stop_sign", "euphonium")),
    "horses",
)
"""Folders of roughly aligned pictures."""


@cache
def _files(data: Path, pattern: str) -> list[Path]:
    return sorted(path for path in data.glob(pattern) if path.suffix in (".jpg", ".png"))


def _read(data: Path, pattern: str, rng: np.random.Generator) -> Array:
    files = _files(data, pattern)
    return cv2.imread(str(files[rng.integers(len(files))]), cv2.IMREAD_COLOR_RGB)


def any_photograph(data: Path, rng: np.random.Generator) -> Array:
    """Return a pattern that repeats, or some scenery."""
    if rng.random() < 0.15:
        return _read(data, "photos/[bgw]*", rng)[:480, :480]
    return scenery(data, rng)


def scenery(data: Path, rng: np.random.Generator) -> Array:
    """Return a scene, or four side by side. Most sources are gray, so half are given colours."""
    sources = ("graz02/bike/*", "graz02/person/*", "caltech101/BACKGROUND_Google/*")
    side = int(rng.integers(180, 260))
    tiles = [cv2.resize(_read(data, rng.choice(sources), rng), (side, side)) for _ in range(4)]
    if rng.random() < 0.6:
        tiles = [_coloured(tile, rng) for tile in tiles]
    if rng.random() < 0.3:
        return cv2.resize(tiles[0], None, fx=1.8, fy=1.8, interpolation=cv2.INTER_CUBIC)
    return np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])


def _coloured(image: Array, rng: np.random.Generator) -> Array:
    """Return a gray picture with hues that follow its tones and drift across it."""
    gray = image[..., 0].astype(np.float32)
    hues = [np.interp(gray, np.linspace(0, 255, 5), rng.normal(0, 14, 5)) for _ in range(3)]
    drift = cv2.resize(rng.normal(0, 8, (5, 5, 3)), gray.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return (gray[..., None] + np.dstack(hues) + drift).clip(0, 255).astype(np.uint8)


def unique_task(data: Path, rng: np.random.Generator) -> Task:
    """Return a task whose box holds detail that occurs nowhere else in its photograph."""
    image, row = any_photograph(data, rng), None
    while (row := _unique_box(image, rng)) is None:
        image = any_photograph(data, rng)
    matrix = cv2.getRotationMatrix2D(row[:2] - 0.5, rng.uniform(-180, 180), rng.uniform(0.8, 1.25))
    turned = cv2.warpAffine(
        image, matrix, image.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    light = np.linspace(*rng.uniform(0.7, 1.15, 2), image.shape[1])[:, None]
    scaled = row * np.repeat([1, np.linalg.det(matrix[:, :2]) ** 0.5], 2)
    answers = [
        Answer(image, row[None], "own", 0.15),
        Answer(photographed(turned * light, rng), scaled[None], "turned", 0.15),
        Answer(any_photograph(data, rng), NO_OBJECTS, "absent"),
    ]
    return varied_start(image, row, answers, rng)


def _unique_box(image: Array, rng: np.random.Generator) -> Array | None:
    gray = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    for _ in range(10):
        sides = np.exp(rng.uniform(3.4, 4.8) + rng.normal(0, 0.15, 2)).astype(int).clip(20, 150)
        left, top = (rng.uniform(0.25, 0.75, 2) * gray.shape[::-1] - sides / 2).astype(int)
        crop = gray[top : top + sides[1], left : left + sides[0]]
        if min(left, top) < 0 or cv2.GaussianBlur(crop, (0, 0), 2).std() < 18:
            continue
        scores = cv2.matchTemplate(gray, crop, cv2.TM_CCOEFF_NORMED)
        cv2.circle(scores, (left, top), int(sides.min()) // 4, 0, -1)
        if scores.max() < 0.72 and crop.shape == tuple(sides[::-1]):
            return np.r_[(left, top) + sides / 2, sides]
    return None


def pasted_task(data: Path, number: int, rng: np.random.Generator) -> Task:
    """Return a task of many crops of a class, whose other members are pasted into scenes."""
    files = rng.permutation(_files(data, f"{CLASSES[number % len(CLASSES)]}/*"))[:56]
    pictures = [cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in files]
    sides = np.median([picture.shape[::-1] for picture in pictures], axis=0)
    sides = np.rint(sides * rng.uniform(50, 80) / sides.prod() ** 0.5)
    crops = [cv2.resize(p, sides.astype(int), interpolation=cv2.INTER_AREA) for p in pictures]
    answers = []
    for pair in ([], crops[:1], crops[1:3], crops[3:4], crops[4:6]):
        scene = cv2.resize(_read(data, "graz02/[bp]*/*", rng)[..., 0], (320, 220)).astype("f")
        rows = [_paste(scene, crop, half, rng) for half, crop in enumerate(pair)]
        answers.append(Answer(scene.astype(np.uint8), np.reshape(rows, (-1, 4)), "crops", 0.25))
    examples = [ab.Example(crop) for crop in crops[6 : rng.integers(16, 57)]]
    return Task([], examples, answers, {"angles": (-15, 15)} if rng.random() < 0.6 else {})


def _paste(scene: Array, crop: Array, half: int, rng: np.random.Generator) -> Array:
    """Blend a crop into the left or right half of a scene, and return its row of truth."""
    zoom = min(rng.uniform(0.8, 1.3), 155 / max(crop.shape))
    crop = cv2.resize(crop, None, fx=zoom, fy=zoom).astype("f")
    rows, columns = crop.shape
    top, left = rng.integers(220 - rows), 160 * half + rng.integers(160 - columns)
    there = scene[top : top + rows, left : left + columns]
    rim = np.minimum.outer(*(np.minimum(np.arange(n), np.arange(n)[::-1]) for n in crop.shape))
    crop += there[rim == 0].mean() / 2 - crop[rim == 0].mean() / 2
    there += (crop.clip(0, 255) - there) * np.minimum(rim / 6, 1)
    return np.array([left + columns / 2, top + rows / 2, columns, rows])


def ethz_task(data: Path, number: int, rng: np.random.Generator) -> Task:
    """Return a task of many boxes or crops of an ETHZ class, and some of its other images."""
    folders = sorted(path.parent for path in data.glob("ethz_shapes/*/truth.json"))
    folder = folders[number % len(folders)]
    truth = list(json.loads((folder / "truth.json").read_text()).items())
    pairs = [
        (cv2.imread(str(folder / truth[i][0]), cv2.IMREAD_GRAYSCALE), np.array(truth[i][1]))
        for i in rng.permutation(len(truth))[:28]
    ]
    show = example_at if number // len(folders) % 2 else cut_out
    examples = [show(image, rows[0]) for image, rows in pairs[10:]]
    answers = [Answer(image, rows, "class", 0.25) for image, rows in pairs[:10]]
    return Task([], examples, answers, {"angles": (-15, 15), "scales": (0.35, 2.5)})
