"""On how many of ten seeds the coins, and the fish and leaves, are counted exactly.

python benchmarks/seeds.py DATA
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

import activebasis as ab


def coins_right(found: ab.Detections) -> bool:
    return list(found.counts.values()) == [24]


def shapes_right(found: ab.Detections) -> bool:
    """One detection on each object, and one template for each kind."""
    nearest = [np.hypot(found.x - row["x"], found.y - row["y"]).argmin() for row in truth]
    pairs = {(row["kind"], found.template[i]) for row, i in zip(truth, nearest, strict=True)}
    one_each = sorted(nearest) == list(range(len(found)))
    return one_each and len(pairs) == 2 and sorted(found.counts.values()) == [11, 17]


def report(name: str, image: np.ndarray, right, **hints) -> None:
    hits = sum(right(ab.learn(image, seed=seed, **hints).find(image)) for seed in range(10))
    print(f"{name:20}{hints!s:32}{hits} of 10", flush=True)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    coins = cv2.imread(str(data / "photos/coins.png"), 0)
    shapes = cv2.imread(str(data / "two_shapes/leaf_fish_480x768.jpg"))
    truth = json.loads((data / "two_shapes/truth.json").read_text())
    report("coins", coins, coins_right, size=46, templates=1)
    for zoom, method in ((1, cv2.INTER_AREA), (0.5, cv2.INTER_AREA), (3, cv2.INTER_CUBIC)):
        report(
            f"coins, times {zoom}", cv2.resize(coins, None, None, zoom, zoom, method), coins_right
        )
    report("fish and leaves", shapes, shapes_right, size=80, templates=2)
    report("fish and leaves", shapes, shapes_right)
