"""Speed and memory, as ratios measured side by side in one run; and where the time goes.

python benchmarks/speed.py DATA [PART ...]

The parts are find, floors, paper, discover, first, command, threads, growth, huge and memory.
Times are CPU seconds on one thread, except in `threads`, which needs two idle cores. `first` needs
the repository's history.
"""

import compileall
import cProfile
import json
import math
import os
import pstats
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache, partial
from pathlib import Path

import cv2
import numba
import numpy as np
import tifffile

import activebasis as ab
from activebasis.cli.main import main
from activebasis.maps import lanes
from activebasis.maps.scan import pool_for_scan, scan
from activebasis.parallel import jobs
from activebasis.strokes.filtering import filter_runs, folded_bank, room_for
from activebasis.strokes.gabor import stroke_layer
from activebasis.strokes.responses import BAND, responses

RELEASE = "9281578"
STAGES = {
    "filter": "responses",
    "pool": "pool_for_scan",
    "scan": "scan",
    "align": "align",
    "network": "_level",
    "cues": "_measured",
    "explain away": "explain_away",
    "head": "_logits",
}
"""The function that does each stage of a search."""


def seconds(
    work: Callable[[], object], clock: Callable[[], float] = time.process_time, runs: int = 3
) -> float:
    times = []
    for _ in range(runs):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def row(name: str, one: float, other: float, unit: str = "s") -> None:
    print(f"{name:56}{one:9.2f} /{other:8.2f} {unit:2} ={one / other:6.2f}", flush=True)


def match_template(gray: np.ndarray, width: float, height: float) -> None:
    """Correlate an example with a margin at 24 angles and 5 scales, as OpenCV's users do."""
    best = np.zeros(gray.shape, np.float32)
    for scale in (0.7, 0.84, 1, 1.19, 1.41):
        for angle in np.radians(range(0, 360, 15)):
            along = np.array([np.cos(angle), np.sin(angle)])
            columns, rows = (
                int(1.2 * scale * np.hypot(*along * sides))
                for sides in ((width, height), (height, width))
            )
            scores = cv2.matchTemplate(gray, gray[:rows, :columns], cv2.TM_CCOEFF_NORMED)
            view = best[: scores.shape[0], : scores.shape[1]]
            np.maximum(view, scores, out=view)


@cache
def fish(count: int, side: int) -> np.ndarray:
    return ab.simulate.scene({"fish": count}, size=44, image_shape=(side, side))[0]


@cache
def fish_model() -> ab.Model:
    return ab.learn(fish(30, 600))


def find(data: Path) -> None:
    profile, totals = cProfile.Profile(time.process_time), []
    for listing in sorted(data.glob("repeats/*/exemplars.json")):
        name, ((x, y, width, height), *_) = next(iter(json.loads(listing.read_text()).items()))
        image = cv2.imread(str(listing.parent / name), cv2.IMREAD_COLOR_RGB)
        model = ab.learn(
            examples=[ab.Example(image, (x - width / 2, y - height / 2, width, height))]
        )
        search, gray = partial(model.find, image, n_jobs=1), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        totals.append(
            (seconds(partial(match_template, gray, width, height), runs=1), seconds(search))
        )
        row(f"OpenCV / find, {listing.parent.name}", *totals[-1])
        profile.runcall(search)
    row("OpenCV / find, mean", *np.mean(totals, axis=0))
    stats = pstats.Stats(profile)
    spent = {name: times[3] for (_, _, name), times in stats.stats.items()}
    shares = {stage: spent.get(name, 0) / stats.total_tt for stage, name in STAGES.items()}
    shares["the rest"] = 1 - sum(shares.values())
    print("find, by stage:", ", ".join(f"{stage} {share:.0%}" for stage, share in shares.items()))


def floors(_: Path) -> None:
    """Compare filtering and scanning with the least that their arithmetic and their reading take.

    The arithmetic of the filters is timed as a large product of matrices. That of the scan is
    timed on bytes in the fastest cache, and its reading alone on as many as the maps hold.
    """
    rng, settings = np.random.default_rng(0), ab.StrokeSettings()
    plane, square = rng.random((2, 1000, 1000), np.float32)
    bank = folded_bank(settings.scales[0], settings.frequency, settings.orientations)
    band, room = plane[: BAND + 2 * bank.radius], room_for(BAND, 1000, bank)
    pooled = pool_for_scan(responses(plane, settings), stroke_layer(settings).moves, 24, 2)
    strokes, weights = rng.integers((0, -20, -20), (16, 20, 20), (64, 36, 3)), rng.random((64, 36))
    codes, terms = pooled.stack.codes.ravel(), weights.size * math.prod(pooled.shape)
    copy = np.empty_like(room)
    sides = [
        partial(filter_runs, band, bank, room),
        partial(np.matmul, square, square),
        partial(np.copyto, copy, room),
        partial(scan, pooled, strokes, weights, np.zeros(64)),
        partial(weigh, codes[:16384], terms // 16384, np.int16(99)),
        partial(read, codes, terms // len(codes)),
    ]
    with jobs(1):
        times = np.min([in_turns(sides, time.process_time) for _ in range(4)], axis=0) * 1e9
    filtering, writing = times[[0, 2]] / (BAND * 1000)
    row("filtering a pixel / its arithmetic", filtering, times[1] * bank.weights.size / 1e9, "ns")
    row("filtering a pixel / copying its responses", filtering, writing, "ns")
    scanning, arithmetic, reading = times[3:] / terms * 100
    row("scanning 100 terms / their arithmetic", scanning, arithmetic, "ns")
    row("scanning 100 terms / reading them", scanning, reading, "ns")


@numba.njit
def weigh(codes: np.ndarray, laps: int, weight: np.int16) -> np.ndarray:
    sums, out = lanes.filled(0, np.int16, 64), np.empty(64, np.int16)
    for lap in range(laps):
        for at in range(0, len(codes) - 63, 64):
            sums += lanes.cast(lanes.load(codes, at, 64), np.int16) * (weight ^ lap % 2) >> 7
    lanes.store(out, 0, sums)
    return out


@numba.njit
def read(codes: np.ndarray, laps: int) -> np.ndarray:
    sums, out = lanes.filled(0, np.uint8, 128), np.empty(128, np.uint8)
    for lap in range(laps):
        for at in range(lap % 2 * 128, len(codes) - 127, 128):
            sums += lanes.load(codes, at, 128)
    lanes.store(out, 0, sums)
    return out


def paper(data: Path) -> None:
    """One of the run's ten iterations is scanned with NumPy, and its time taken ten times."""
    path = str(data / "photos/building_480x768.jpg")
    image, rng = cv2.imread(path, 0), np.random.default_rng(0)

    def scans() -> None:
        for rows, columns in np.multiply.outer((0.8, 1, 1.2), image.shape).astype(int):
            maps = np.ones((16, rows + 100, columns + 100), np.float32)
            for template in rng.integers((16, 100, 100), size=(2 * 32, 40, 3)):
                total = np.zeros((rows, columns), np.float32)
                for o, y, x in template:
                    total += maps[o, y : y + rows, x : x + columns]

    whole = seconds(partial(ab.learn, image, templates=2, settings=ab.HONG, n_jobs=1))
    row("NumPy's scans / the whole HONG run", 10 * seconds(scans), whole)
    peak = peak_memory(f"ab.learn({path!r}, templates=2, settings=ab.HONG)")
    print(f"peak memory of that run: {peak:.0f} MB")


def discover(data: Path) -> None:
    for name in ("photos/building_480x768.jpg", "two_shapes/leaf_fish_480x768.jpg"):
        image = cv2.imread(str(data / name), 0)
        learning = seconds(partial(ab.learn, image, n_jobs=1), runs=2)
        row(
            f"learn / one OpenCV search, {Path(name).stem}",
            learning,
            seconds(partial(match_template, image, 60, 60), runs=1),
        )


def signs(count: int) -> tuple[np.ndarray, list[ab.Example]]:
    """Return a page with six turned copies of each of some random shapes, and a box on one each."""
    rng, cell, copies = np.random.default_rng(0), 72, 6
    side = math.ceil(math.sqrt(copies * count))
    corners, polygons, boxes = np.exp(2j * np.pi * np.arange(9) / 9), [], []
    for kind, cells in enumerate(rng.permutation(side**2)[: copies * count].reshape(count, -1)):
        shape = corners * rng.uniform(8, 26, len(corners))
        for place in cells:
            centre = cell * complex(place % side + 0.5, place // side + 0.5)
            polygon = centre + shape * np.exp(2j * np.pi * rng.random())
            polygons.append(np.c_[polygon.real, polygon.imag])
        boxes.append(((*polygons[-1].min(0), *np.ptp(polygons[-1], axis=0)), f"sign-{kind}"))
    cover = ab.simulate.render(polygons, (side * cell, side * cell))
    image = rng.normal(200 - 130 * cover, 3).astype(np.uint8)
    return image, [ab.Example(image, *box) for box in boxes]


def first(data: Path) -> None:
    """Time whole commands, each with an empty cache of kernels, and then again."""
    root = Path(__file__).parents[1]
    with tempfile.TemporaryDirectory() as folder:
        release = subprocess.check_output(["git", "-C", root, "archive", RELEASE, "src"])
        subprocess.run(["tar", "-xC", folder], input=release, check=True)
        shutil.copytree(root / "src", f"{folder}/now")
        compileall.compile_dir(folder, quiet=1)  # As pip does when it installs.

        def run(source: str) -> None:
            places = {"PYTHONPATH": f"{folder}/{source}", "NUMBA_CACHE_DIR": f"{folder}/_{source}"}
            flags = ["--out", f"{folder}/out", "--overwrite", "--jobs", "1"]
            line = [sys.executable, "-m", "activebasis", "learn", data / "photos/coins.png", *flags]
            subprocess.run(line, env=os.environ | places, capture_output=True, check=True)

        sides, children = [partial(run, "now"), partial(run, "src")], lambda: sum(os.times()[2:4])
        row("the first learn / that of 0.1.0", *in_turns(sides, children, 1))
        row("the second learn / that of 0.1.0", *in_turns(sides, children, 3))


@contextmanager
def folder_jobs() -> Iterator[tuple[Callable[..., object], Callable[..., None]]]:
    """Give `find_all` and `activebasis find` on 60 files, as functions of `n_jobs`."""
    with tempfile.TemporaryDirectory() as folder:
        model, images = f"{folder}/model.json", Path(folder, "images")
        fish_model().save(model)
        images.mkdir()
        for number in range(60):
            cv2.imwrite(str(images / f"{number}.png"), fish(30, 600))

        def by_command(n_jobs: int) -> None:
            flags = ["--out", f"{folder}/out", "--overwrite", "--jobs", str(n_jobs)]
            with suppress(SystemExit), redirect_stdout(None):
                main(["find", model, str(images), *flags])

        yield partial(fish_model().find_all, images), by_command


def in_turns(
    sides: list[Callable[[], object]], clock: Callable[[], float], runs: int = 5
) -> np.ndarray:
    """Return the best of some times for each side. They take turns: a shared host drifts."""
    return np.min([[seconds(side, clock, 1) for side in sides] for _ in range(runs)], axis=0)


def command(_: Path) -> None:
    with folder_jobs() as (find_all, by_command):
        sides = [partial(job, n_jobs=1) for job in (by_command, find_all)]
        row("activebasis find / find_all", *in_turns(sides, time.process_time))


def threads(_: Path) -> None:
    with folder_jobs() as (find_all, by_command):
        works = {
            "one large image": partial(fish_model().find, np.tile(fish(30, 600), (8, 8))),
            "a folder": find_all,
            "a folder, with outlines and the report": by_command,
        }
        for name, job in works.items():
            sides = [partial(job, n_jobs=n) for n in (1, 2)]
            row(f"one thread / two, {name}", *in_turns(sides, time.perf_counter))


def growth(_: Path) -> None:
    def compare(name: str, work: Callable[..., object], many: object, few: object) -> None:
        sides = [partial(work, many), partial(work, few)]
        row(f"ten times the {name}", *in_turns(sides, time.process_time, 2))

    def measure(images: object) -> None:
        for found in fish_model().find_all(images):
            found.to_table()

    one, few, (page, examples) = fish(30, 600), fish(30, 1500), signs(20)
    with jobs(1):
        compare("pixels", fish_model().find, np.tile(few, (2, 5)), few)
        compare("images", measure, [one] * 10, one)
        compare("objects", measure, fish(300, 1500), few)
        learn = cache(lambda count: ab.learn(examples=examples[:count]))
        compare("kinds, learning", learn.__wrapped__, 20, 2)
        compare("kinds, finding", lambda model: model.find(page), learn(20), learn(2))


def peak_memory(code: str) -> float:
    """Return the megabytes that some code needs in a process of its own."""
    report = "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    program = f"import activebasis as ab, numpy as np\ntry: {code}\nfinally: {report}"
    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=True, text=True
    )
    return int(output.stdout.split()[-1]) / 1000


def huge(_: Path) -> None:
    """Count, measure and report 400 objects of 440 pixels in a gray image of 20,000 x 20,000."""
    part = cv2.resize(fish(16, 400), None, fx=10, fy=10, interpolation=cv2.INTER_NEAREST)
    with tempfile.TemporaryDirectory() as folder:
        ab.learn(part, size=440, templates=1).save(model := f"{folder}/model.json")
        for suffix in ("png", "tif", "jpg"):
            cv2.imwrite(image := f"{folder}/huge.{suffix}", np.tile(part, (5, 5)))
            peak = peak_of_find(model, image)
            count = len(Path(f"{image}-out/detections.csv").read_text().splitlines()) - 1
            print(f"peak memory for {count} objects in a {suffix}: {peak:.0f} MB", flush=True)


def memory(_: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = f"{folder}/model.json"
        fish_model().save(model)
        peaks = []
        for count in (1, 1000, 10):  # The first run may have to compile.
            images = Path(folder, str(count))
            images.mkdir()
            for number in range(count):
                cv2.imwrite(str(images / f"{number}.png"), fish(6, 260))
            peaks.append(peak_of_find(model, str(images)))
        row("memory for 1,000 images / for 10", *peaks[1:], "MB")
        peaks = []
        for count in (500, 10):
            stack = f"{folder}/{count}.tif"
            tifffile.imwrite(stack, np.stack([fish(6, 260)] * count))
            peaks.append(peak_of_find(model, stack))
        row("memory for a stack of 500 pages / of 10", *peaks, "MB")


def peak_of_find(model: str, images: str) -> float:
    command = ["find", model, images, "--out", f"{images}-out", "--jobs", "1"]
    start = f"import sys, activebasis.cli.main as cli; sys.argv[1:] = {command!r}"
    return peak_memory(f"{start}; cli.main()")


PARTS = find, floors, paper, discover, first, command, threads, growth, huge, memory

if __name__ == "__main__":
    cv2.setNumThreads(1)
    for part in PARTS:
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]))
