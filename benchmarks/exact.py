"""Measure exact templates: under a cover, on poor images, for speed, for memory, on broken parts.

python benchmarks/exact.py DATA {cover,lenient,poor,speed,memory,clips}

DATA holds background/ and unlabelled/machine_vision/. Boxes, versions and the peer are those of
score_locating.py.
"""

import argparse
import resource
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from score_locating import by_opencv, judge, read, unique_box, versions

import activebasis as ab

SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6)
FRAME = (1944, 2592)
FRAMES = 10_000


def photographs(data):
    return [read(p) for p in sorted(data.glob("background/*")) if p.suffix in (".jpg", ".png")]


def exact(image, box=None, **hints):
    return ab.learn(examples=[ab.Example(image, box)], exact=True, n_jobs=1, **hints)


def progress(results):
    """Print the shares found so far."""
    shares = (f"{name}: {np.mean(rows, 0)[0]:.2f}" for name, rows in results.items())
    print(*shares, sep=",  ", flush=True)


def report(results):
    print("scenes; found; alone; 90th percentile of pixels and of degrees")
    for name, rows in results.items():
        table = np.array(rows, float)
        figures = *table[:, :2].mean(0), *np.nanpercentile(table[:, 2:], 90, 0)
        print(f"{name:10}", len(rows), *(f"{value:7.3f}" for value in figures))


def cover(data, min_visible=None):
    """Cover a share of each box from each side with another photograph, then turn the whole."""
    photos, rng, results = photographs(data), np.random.default_rng(0), {}
    for image, other in zip(photos, photos[1:] + photos[:1], strict=True):
        if not (box := unique_box(image, rng)):
            continue
        left, top, side = box
        model, sheet = exact(image, (*box, side)), cv2.resize(other, image.shape[1::-1])
        y, x = np.indices(image.shape[:2]) - np.array([top, left])[:, None, None] + 0.5
        near = np.maximum(np.abs(x - side / 2), np.abs(y - side / 2)) < side / 2 + 15
        for share in SHARES:
            for depth in (x, y, side - x, side - y):
                hidden = near & (depth < share * side) & (share > 0)
                covered = np.where(hidden[..., None], sheet, image)
                _, scene, truth = list(versions(covered, box, other, rng))[1]
                found = model.find(scene, n_jobs=1, min_visible=min_visible)
                row = judge(np.c_[found.x, found.y, found.angle], truth)
                results.setdefault(f"{share:.0%}", []).append(row)
        progress(results)
    report(results)


def lenient(data):
    """Do the same with min_visible=0.3."""
    cover(data, 0.3)


def poor(data):
    """Learn from each photograph as it is, and search a turned one that is spoiled in some way."""
    photos, rng, results = photographs(data), np.random.default_rng(0), {}
    jpeg = cv2.IMWRITE_JPEG_QUALITY, 20
    spoilers = {
        "noise 15": lambda scene: scene + rng.normal(0, 15, scene.shape),
        "light / 5": lambda scene: scene / 5 + rng.normal(0, 1, scene.shape),
        "light * 2": lambda scene: scene * 2.0,
        "JPEG 20": lambda scene: cv2.imdecode(cv2.imencode(".jpg", scene, jpeg)[1], -1),
        "blur 1": lambda scene: cv2.GaussianBlur(scene, (0, 0), 1),
        "blur 2": lambda scene: cv2.GaussianBlur(scene, (0, 0), 2),
        "blur 3": lambda scene: cv2.GaussianBlur(scene, (0, 0), 3),
    }
    for image in photos:
        if box := unique_box(image, rng):
            model = exact(image, (*box, box[2]))
            _, scene, truth = list(versions(image, box, image, rng))[1]
            for name, spoil in spoilers.items():
                found = model.find(spoil(scene).clip(0, 255).astype(np.uint8), n_jobs=1)
                row = judge(np.c_[found.x, found.y, found.angle], truth)
                results.setdefault(name, []).append(row)
            progress(results)
    report(results)


def mosaic(photos):
    """Return a frame of 5 megapixels, tiled with photographs."""
    rows, columns = FRAME
    size = columns // 6, rows // 5 + 1
    tiles = [cv2.resize(photo, size, interpolation=cv2.INTER_AREA) for photo in photos[:30]]
    return np.vstack([np.hstack(tiles[i : i + 6]) for i in range(0, 30, 6)])[:rows]


def seconds(work, repeats):
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def speed(data):
    """Time both searches, in CPU seconds on one thread, for boxes of the frame turned by 37°."""
    frame, rng = mosaic(photographs(data)), np.random.default_rng(0)
    matrix = cv2.getRotationMatrix2D((FRAME[1] / 2, FRAME[0] / 2), 37, 1)
    turned = cv2.warpAffine(frame, matrix, FRAME[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_WRAP)
    print("side  found  exact ms  OpenCV ms  ratio")
    for side in (50, 85, 200):
        left, top, _ = unique_box(frame, rng)
        model = exact(frame, (left, top, side, side), scales=(1, 1))
        found = model.find(turned, n_jobs=1)
        truth = matrix @ (left + (side - 1) / 2, top + (side - 1) / 2, 1)
        right = (np.hypot(found.x - truth[0], found.y - truth[1]) < 1).any()
        peer = by_opencv(frame, (left, top, side))
        # Ours is timed before and after the peer, so that a change of load affects both.
        search = partial(model.find, turned, n_jobs=1)
        before, theirs = seconds(search, 15), seconds(partial(peer, turned), 1)
        ours = (before + seconds(search, 15)) / 2
        times = f"{1e3 * ours:8.1f}  {1e3 * theirs:9.0f}  {theirs / ours:5.0f}"
        print(f"{side:4}  {right!s:5}  {times}", flush=True)


def memory(data):
    """Print the peak of resident memory while a part turns in front of a camera."""
    clip = cv2.imread(str(data / "unlabelled/machine_vision/Dst8.png"), cv2.IMREAD_GRAYSCALE)
    model, rng, count = exact(clip), np.random.default_rng(0), 0
    for frame in range(1, FRAMES + 1):
        matrix = cv2.getRotationMatrix2D((100, 100), rng.uniform(0, 360), 1)
        matrix[:, 2] += rng.uniform(10, 30, 2)
        scene = cv2.warpAffine(clip, matrix, (320, 240), borderValue=255)
        count += len(model.find(scene, scales=(1, 1), n_jobs=1))
        if frame in (100, 1000) or frame % 2500 == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{frame:6} frames  {count:6} found  {peak:6.1f} MB", flush=True)


def clips(data):
    """Inspect whole and broken clips under uneven light."""
    folder, rng = data / "unlabelled/machine_vision", np.random.default_rng(0)
    whole = cv2.imread(str(folder / "Dst8.png"), cv2.IMREAD_GRAYSCALE)
    model, toothless = exact(whole), whole.copy()
    toothless[50:72, 85:118] = 255
    cracked = cv2.line(whole.copy(), (20, 140), (46, 128), 255, 1, cv2.LINE_AA)
    for name, clip in (("whole", whole), ("cracked", cracked), ("toothless", toothless)):
        defects = []
        for _ in range(24):
            matrix = cv2.getRotationMatrix2D((100, 100), rng.uniform(0, 360), 1)
            matrix[:, 2] += rng.uniform(40, 60, 2)
            scene = 40 + 0.8 * cv2.warpAffine(clip, matrix, (300, 300), borderValue=255)
            x = np.arange(300)
            scene *= (1 - x / 600) * (0.75 + 0.25 * np.tanh((rng.uniform(100, 200) - x) / 4))
            found = model.find((scene + rng.normal(0, 3, scene.shape)).clip(0, 255).astype("u1"))
            defects.append(found.defect[0] if len(found) == 1 else np.nan)
        print(f"{name:10} defect from {np.min(defects):.0f} to {np.max(defects):.0f}")


if __name__ == "__main__":
    measures = {one.__name__: one for one in (cover, lenient, poor, speed, memory, clips)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measure", choices=measures)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    measures[given.measure](given.data)
