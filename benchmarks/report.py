"""How large the report of a big run is, and how quickly Chromium opens and redraws it.

    python benchmarks/report.py

One simulated scene is searched for each case, and its entry stands for every image of the run.
"""

import shutil
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
from playwright.sync_api import sync_playwright

import activebasis as ab
from activebasis import simulate
from activebasis.pictures.entry import page_entry
from activebasis.pictures.report import render_report

CASES = ((1000, 10, 80), (1, 10_000, 16))
"""Images, objects in each, and their size."""
MOVES = 20
SLIDE = """async (moves) => {
    const slider = document.getElementById("threshold");
    for (let move = 0; move < moves; move++) {
        slider.value = move / moves;
        slider.dispatchEvent(new Event("input"));
        await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    }
}"""


def write_report(path, images, objects, size):
    """Write the report of a run, and return its number of detections."""
    pixels, truth = simulate.scene({"disc": objects}, size=size)
    box = (truth.x[0] + 0.5 - size / 2, truth.y[0] + 0.5 - size / 2, size, size)
    found = ab.learn([], examples=[ab.Example(pixels, box)]).find(pixels)
    accepted = np.ones(len(found), bool)
    entry = page_entry("", 0, pixels, found.found, accepted, found.outlines, images)
    entries = (msgspec.structs.replace(entry, name=f"{n}.png") for n in range(images))
    with path.open("w", encoding="utf-8") as file:
        file.writelines(render_report(found.dictionary, entries, []))
    return images * len(found)


def main():
    print(f"{'images':>8}{'detections':>12}{'MB':>7}{'open, s':>9}{'a slider move, ms':>19}")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for images, objects, size in CASES:
            path = Path(folder, f"{images}.html")
            detections = write_report(path, images, objects, size)
            start = time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector("#weakest button")
            opened = time.perf_counter()
            page.evaluate(SLIDE, MOVES)
            move = 1000 * (time.perf_counter() - opened) / MOVES
            megabytes = path.stat().st_size / 1e6
            print(f"{images:8}{detections:12}{megabytes:7.1f}{opened - start:9.1f}{move:19.0f}")


if __name__ == "__main__":
    main()
