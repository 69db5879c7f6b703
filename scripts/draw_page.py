"""Photograph the page of `activebasis open` at work, for the README and the manual.

    python scripts/draw_page.py docs/images/page.png

It needs Playwright and Chromium. The coins are scikit-image's, and every count is the page's own.
"""

import io
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image
from playwright.sync_api import Page, sync_playwright

EXAMPLE = (181, 99), (230, 148)
"""Corners of the box around one coin."""
POINTED_AT = 212, 194


def write_trays(folder: Path) -> None:
    """Write the coins, and some parts of them to fill the table."""
    coins = skimage.data.coins()
    trays = coins, coins[:, :245], np.rot90(coins[85:]), coins[:160, ::-1], coins[160:, 75:]
    folder.mkdir()
    for number, tray in enumerate(trays, 1):
        Image.fromarray(tray).save(folder / f"tray-{number}.png")


def point_at(page: Page, x: float, y: float) -> None:
    """Move the mouse to a pixel of the first image."""
    view, (rows, columns) = page.locator("#view").bounding_box(), skimage.data.coins().shape
    zoom = min(view["width"] / columns, view["height"] / rows)
    left, top = view["x"] + view["width"] / 2, view["y"] + view["height"] / 2
    page.mouse.move(left + (x - columns / 2) * zoom, top + (y - rows / 2) * zoom)


def count_coins(page: Page) -> None:
    """Name a kind, box one coin and learn."""
    page.wait_for_selector("#view[aria-busy=false]")
    page.get_by_label("Rename, merge or drop").click()
    page.fill("#kind-name", "coin")
    page.keyboard.press("Enter")
    for corner, press in zip(EXAMPLE, (page.mouse.down, page.mouse.up), strict=True):
        point_at(page, *corner)
        press()
    page.click("text=Learn from 1 box")
    page.wait_for_selector("text=objects in 5 images")
    page.wait_for_selector("text=All saved")
    point_at(page, *POINTED_AT)


def screenshot(address: str) -> bytes:
    """Return a PNG of the page once it has counted."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(300_000)
        page.goto(address)
        count_coins(page)
        return page.screenshot()


if __name__ == "__main__":
    command = [sys.executable, "-m", "activebasis", "open", "trays", "--no-browser"]
    with tempfile.TemporaryDirectory() as folder:
        write_trays(Path(folder, "trays"))
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                picture = Image.open(io.BytesIO(screenshot(server.stdout.readline().strip())))
            finally:
                server.send_signal(signal.SIGINT)
    fewer = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    fewer.save(sys.argv[1], optimize=True)
