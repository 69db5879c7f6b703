"""How quickly the page of `activebasis open` answers, in Chromium, with large inputs.

    python benchmarks/page.py [click] [objects] [images] [pixels]

The cases are a click on one megapixel, 10,000 objects in one image, 1,000 images while they are
being counted, and an image of 400 million pixels. The last needs 400 MB of disk, and is viewed but
not searched. The first two end with each wait beside its target, whose unit is a search.
"""

import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import tifffile
from playwright.sync_api import sync_playwright

import activebasis as ab

SIZE = 16
STAGES = "a removal shows", "the model has learned it, and the view follows", "all is saved"
FRAMES = """async (frames) => {
    const view = document.getElementById("view");
    const { left, top, width, height } = view.getBoundingClientRect();
    const times = [];
    for (let frame = 0; frame < frames; frame++) {
        const start = performance.now();
        const place = { clientX: left + width / 2, clientY: top + height / 2 };
        view.dispatchEvent(new WheelEvent("wheel", { ...place, deltaY: frame % 2 ? 9 : -9 }));
        await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
        times.push(performance.now() - start);
    }
    return times;
}"""
DRAWN = "new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))"
REMOVAL = """async () => {
    const $ = (id) => document.getElementById(id);
    const [before, start, times] = [$("image-count").textContent, performance.now(), []];
    $("view").dispatchEvent(new KeyboardEvent("keydown", { key: "Delete", bubbles: true }));
    const stages = [
        () => $("image-count").textContent !== before,
        () => !$("check").disabled,
        () => $("doing").textContent === "All saved",
    ];
    for (const isOver of stages) {
        do await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
        while (!isOver());
        times.push(performance.now() - start);
    }
    return times;
}"""


def say(what, milliseconds, more=""):
    print(f"  {what:<48}{milliseconds:9,.0f} ms{more}", flush=True)


@contextmanager
def timed(what):
    start = time.perf_counter()
    yield
    say(what, 1000 * (time.perf_counter() - start))


@contextmanager
def served(folder, *arguments):
    command = [sys.executable, "-m", "activebasis", "open", "--no-browser", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGINT)


def until(page, condition):
    page.evaluate(f"""async () => {{
        const $ = (id) => document.getElementById(id);
        do await {DRAWN}; while (!({condition}));
    }}""")


def until_sharp(page):
    until(page, "$('blank').hidden && $('view').ariaBusy === 'false'")


def frames(page, what):
    """Print the median and slowest frame, and the tab's mean CPU time, which load changes less."""
    tab = page.context.new_cdp_session(page)
    tab.send("Performance.enable", {"timeDomain": "threadTicks"})
    times = page.evaluate(FRAMES, 60)
    used = {one["name"]: one["value"] for one in tab.send("Performance.getMetrics")["metrics"]}
    tab.detach()
    more = f"; the slowest {max(times):,.0f}; CPU {1000 * used['TaskDuration'] / len(times):.0f}"
    say(what, np.median(times), more)


def zoom_in(page, steps):
    for _ in range(steps):
        page.keyboard.press("+")


def discs(count, seed=0):
    return ab.simulate.scene({"disc": count}, size=SIZE, seed=seed)


def save_model(folder):
    pixels, truth = discs(60)
    box = (truth.x[0] + 0.5 - SIZE / 2, truth.y[0] + 0.5 - SIZE / 2, SIZE, SIZE)
    ab.learn([], examples=[ab.Example(pixels, box)]).save(folder / "discs.json")


@contextmanager
def counted(page, folder, pixels):
    """Show an image once it is counted, and give the milliseconds of one search."""
    name, model = f"{pixels.size}.png", ab.load(folder / "discs.json")
    cv2.imwrite(str(folder / name), pixels)
    model.find(discs(60)[0])  # This loads the kernels.
    start = time.perf_counter()
    count = len(model.find(pixels))
    search = 1000 * (time.perf_counter() - start)
    print(f"{count:,} objects in {pixels.size / 1e6:.0f} megapixels")
    say("a search", search)
    with served(folder, name, "--model", "discs.json") as address:
        page.goto(address)
        until(page, "$('image-count').textContent && $('cancel').hidden")
        yield search


def removals(page, count, limit):
    """Remove some objects, and time each stage from the key, by the page's own clock."""
    waits = []
    for _ in range(count):
        page.locator("#view").press("n")
        waits.append(page.evaluate(REMOVAL))
    for stage, own, target in zip(STAGES, np.transpose(waits), (100, limit, None), strict=True):
        more = f"; the first {own[0]:,.0f}; the slowest {own.max():,.0f}"
        say(stage, np.median(own), more + (f"; target {target:,.0f}" if target else ""))


def click(page, folder):
    pixels, _ = ab.simulate.scene({"disc": 300}, size=SIZE, image_shape=(1000, 1000))
    with counted(page, folder, pixels) as search:
        removals(page, 5, search / 2)


def objects(page, folder):
    with counted(page, folder, discs(10_000)[0]) as search:
        with timed("open the page"):
            page.reload()
            until(page, "$('image-count').textContent && $('view').ariaBusy === 'false'")
        frames(page, "a frame of the whole image")
        zoom_in(page, 4)
        until_sharp(page)
        frames(page, "a frame at 5 times the zoom")
        removals(page, 3, search / 10)


def images(page, folder):
    (folder / "folder").mkdir()
    for number in range(1000):
        cv2.imwrite(str(folder / f"folder/{number}.png"), discs(10, number % 20)[0])
    with served(folder, "folder", "--model", "discs.json") as address:
        print("1,000 images")
        with timed("open the page"):
            page.goto(address)
            until(page, "$('table').rows.length > 1000 && $('view').ariaBusy === 'false'")
        with timed("count them all, and write the tables"):
            until(page, "$('image-count').textContent")
            frames(page, "a frame while they are counted")
            with timed("go to the next image meanwhile"):
                page.keyboard.press("PageDown")
                until_sharp(page)
            page.wait_for_selector("text=All saved", timeout=0)
        with timed("put the doubtful first"):
            page.select_option("#order", "doubt")
            page.evaluate(DRAWN)


def pixels(page, folder):
    part = ab.simulate.scene({"disc": 300}, size=SIZE, image_shape=(1000, 1000))[0]
    tifffile.imwrite(folder / "large.tif", np.tile(part, (20, 20)))
    with served(folder, "large.tif") as address:
        print("20,000 x 20,000 pixels")
        with timed("open the page, and read the image"):
            page.goto(address)
            until_sharp(page)
        frames(page, "a frame of the whole image")
        with timed("zoom in to full detail"):
            zoom_in(page, 10)
            until_sharp(page)
        frames(page, "a frame at full detail")


def main():
    cases = {case.__name__: case for case in (click, objects, images, pixels)}
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        save_model(Path(folder))
        for name in sys.argv[1:] or cases:
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            cases[name](page, Path(folder))
            page.close()


if __name__ == "__main__":
    main()
