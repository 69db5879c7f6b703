import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import activebasis as ab
from activebasis.cli.main import main

SHARED = Path(__file__).resolve().parents[2] / "shared"
ABSENT = "needs the data in ../shared, which is not part of the repository"
PATIENCE = int(os.environ.get("PATIENCE_MS", 180_000))
"""Milliseconds to wait for a page, whose server may have to compile the kernels first."""


@pytest.fixture(scope="session")
def shared():
    """The folder of images and reference outputs beside the repository."""
    if not SHARED.is_dir():
        pytest.skip(ABSENT)
    return SHARED


@pytest.fixture(scope="session")
def pond():
    """A small scene of 4 fish and 3 leaves, with its truth."""
    counts = {"fish": 4, "leaf": 3}
    return ab.simulate.scene(counts, size=44, image_shape=(180, 240), scales=(1, 1), seed=1)


@pytest.fixture(scope="session")
def pond_model(pond):
    """A model of the pond's two kinds, from an upright example of each."""
    examples = []
    for kind in ("fish", "leaf"):
        upright = {"size": 44, "image_shape": (90, 90), "angles": (0, 0), "scales": (1, 1)}
        image, truth = ab.simulate.scene({kind: 1}, **upright, seed=3)
        corners = ab.simulate.outline(kind, 44, truth.x[0] + 0.5, truth.y[0] + 0.5)
        low, high = corners.min(axis=0), corners.max(axis=0)
        examples.append(ab.Example(image, (*low, *(high - low)), kind))
    return ab.learn(pond[0], examples=examples)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, and return its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, so that Playwright need download no browser."""
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser):
    """Open an address in a new tab, and fail on any script error or request to another place."""
    faults, pages = [], []

    def tab(address, **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 720}, **options})
        page.set_default_timeout(PATIENCE)
        own = (address.partition("?")[0], "blob:", "data:")
        page.on("pageerror", faults.append)
        page.on("console", lambda note: "Policy" in note.text and faults.append(note.text))
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        pages.append(page)
        page.goto(address)
        return page

    yield tab
    for page in pages:
        page.close()
    assert not faults


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip(ABSENT)


@pytest.fixture(params=["noise", "gradient", "steps", "flat", "jpeg"])
def nothing(request):
    """An image with no object in it."""
    ramp = np.add.outer(np.arange(200.0), 2 * np.arange(260))
    noise = np.random.default_rng(0).normal(100, 20, ramp.shape)
    images = {
        "noise": noise,
        "gradient": ramp,
        "steps": (ramp / 8).astype(np.uint8),
        "flat": ramp * 0,
        "jpeg": cv2.imdecode(
            cv2.imencode(
                ".jpg", (90 + noise / 10).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 75]
            )[1],
            0,
        ),
    }
    return images[request.param]
