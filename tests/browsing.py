"""Working the viewer of either page as a person does, and running `activebasis open`."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import httpx
from playwright.sync_api import expect

SHAPE = 180, 240
"""That of the pond."""


def on_screen(page, x, y, shape):
    """Return where a point of the image, measured from its corner, is while the image is fitted."""
    return in_view(page.locator("#view").bounding_box(), x, y, shape)


def in_view(view, x, y, shape):
    rows, columns = shape
    zoom = min(view["width"] / columns, view["height"] / rows)
    left, top = view["x"] + view["width"] / 2, view["y"] + view["height"] / 2
    return left + (x - columns / 2) * zoom, top + (y - rows / 2) * zoom


def at(page, x, y):
    return on_screen(page, x, y, SHAPE)


def on_object(page, truth, row):
    return at(page, truth.x[row] + 0.5, truth.y[row] + 0.5)


def expect_drawn(page):
    expect(page.locator("#blank")).to_be_hidden()
    expect(page.locator("#view")).to_have_attribute("aria-busy", "false")


def expect_counts(page, *counts):
    """Wait until the table has these counts for the chosen image, from the latest model."""
    expect(page.locator("#doing")).to_have_text("All saved")
    cells = page.locator("tr[aria-current]:not(.stale) td:not(:last-child, .total)")
    expect(cells).to_have_text(list(map(str, counts)))
    expect(page.locator("#kinds output")).to_have_text(list(map(str, counts)))


def drag(page, start, *onward):
    page.mouse.move(*start)
    page.mouse.down()
    for point in onward:
        page.mouse.move(*point, steps=2)
    page.mouse.up()


def drop(page, path):
    """Drop a file or a folder from the disk."""
    screen, data = page.context.new_cdp_session(page), {"items": [], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": 600, "y": 300, "data": data | {"files": [str(path)]}}
        screen.send("Input.dispatchDragEvent", event)


def touch(page, *moments):
    """Put fingers down at some points, move them through others, and lift them."""
    screen = page.context.new_cdp_session(page)
    for number, fingers in enumerate([*moments, []]):
        kind = "touchStart" if not number else "touchMove" if fingers else "touchEnd"
        points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def wait_for_colour(page, colour, present):
    page.wait_for_function(
        """([colour, present]) => {
            const view = document.getElementById("view");
            const { data } = view.getContext("2d").getImageData(0, 0, view.width, view.height);
            const wanted = new Uint32Array(Uint8Array.of(...colour, 255).buffer)[0];
            const pixels = new Uint32Array(data.buffer);
            return pixels.some(Boolean) && pixels.includes(wanted) === present;
        }""",
        arg=[list(colour), present],
    )


class Site:
    """A running `activebasis open`, asked as its page asks."""

    def __init__(self, process, folder):
        self.process, self.folder = process, folder
        self.address = process.stdout.readline().strip()
        self.root, _, self.token = self.address.partition("?token=")
        self.client = httpx.Client(base_url=self.root + self.token, timeout=None, trust_env=False)

    def state(self):
        return self.client.get("state").json()

    def settled(self):
        """Return the state once all work is done."""
        while (state := self.state())["busy"]:
            time.sleep(0.05)
        return state

    def edit(self, what, **fields):
        return self.client.post("do/edit", json={"type": what, "id": uuid4().hex, **fields})

    def signal_worker(self, number, other_than=None):
        """Send a signal to the server's worker, and return its process's id if there is one."""
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                own = f"PPid:\t{self.process.pid}\n" in (process / "status").read_text()
                works = own and b"app.worker" in (process / "cmdline").read_bytes()
                if works and int(process.name) != other_than:
                    os.kill(int(process.name), number)
                    return int(process.name)
        return None

    def undo_edits(self):
        """Go back to the model that it began from."""
        while (edit := self.state()["undo"])["type"] != "load":
            self.client.post("do/undo", json=edit["id"]).raise_for_status()


@contextmanager
def opened(folder, *arguments, python=("-m", "activebasis")):
    """Run the command in a folder, and stop it by Ctrl-C. It must print no traceback."""
    command = [sys.executable, *python, "open", "--no-browser", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        try:
            yield (site := Site(process, folder))
        finally:
            process.send_signal(signal.SIGINT)
            # The pipes close only when the worker, which shares them, has ended too.
            _, errors = process.communicate()
    site.errors = errors
    assert "Traceback" not in errors, errors
    assert process.returncode in (0, -signal.SIGKILL), errors
