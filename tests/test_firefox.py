"""The page's main jobs in the system's Firefox, which Playwright cannot drive."""

import json
import shutil
import socket
import subprocess
import time

import cv2
import pytest
from browsing import SHAPE, in_view, opened
from conftest import PATIENCE

import activebasis as ab

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}
DELETE, ESCAPE = "\ue017", "\ue00c"


class Firefox:
    """Speaks Marionette: WebDriver's commands as JSON, each after its length and a colon."""

    def __init__(self, stream):
        self.stream = stream
        self.read()
        self.ask("NewSession")

    def read(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has ended"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def ask(self, command, **fields):
        text = json.dumps([0, 1, f"WebDriver:{command}", fields]).encode()
        self.stream.write(b"%d:%b" % (len(text), text))
        self.stream.flush()
        *_, error, answer = self.read()
        assert not error, error
        return answer.get("value")

    def get(self, selector, what):
        script = f"return document.querySelector(arguments[0])?.{what}"
        return self.ask("ExecuteScript", script=script, args=[selector])

    def element(self, selector):
        [key] = self.ask("FindElement", using="css selector", value=selector).values()
        return key

    def click(self, selector):
        self.ask("ElementClick", id=self.element(selector))

    def press(self, key):
        steps = [{"type": step, "value": key} for step in ("keyDown", "keyUp")]
        self.ask("PerformActions", actions=[{"type": "key", "id": "keys", "actions": steps}])

    def mouse(self, *points, button=0):
        """Click one point of the image, or drag through several."""
        view = self.get("#view", "getBoundingClientRect().toJSON()")
        places = (in_view(view, x, y, SHAPE) for x, y in points)
        first, *onward = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in places)
        down, up = ({"type": step, "button": button} for step in ("pointerDown", "pointerUp"))
        steps = [first, down, *onward, up]
        self.ask("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def expect(self, selector, start, what="textContent"):
        until(lambda: (self.get(selector, what) or "").startswith(start), f"{selector}: {start}")

    def expect_count(self, count):
        self.expect("#summary", f"{count} object")
        self.expect("#doing", "All saved")


def until(is_true, what):
    end = time.monotonic() + PATIENCE / 1000
    while not is_true():
        assert time.monotonic() < end, what
        time.sleep(0.1)


@pytest.fixture
def firefox(tmp_path_factory, tmp_path):
    if not PROGRAM:
        pytest.skip("Firefox is not on the PATH")
    profile = tmp_path_factory.mktemp("firefox")
    own = PREFERENCES | {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in own.items())
    (profile / "user.js").write_text("".join(lines))
    command, port = [PROGRAM, "--headless", "--marionette"], profile / "MarionetteActivePort"
    with subprocess.Popen([*command, "--profile", profile]) as process:
        try:
            until(lambda: port.exists() and port.read_text(), "Firefox did not start")
            link = socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE / 1000)
            with link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()


def test_an_image_is_added_counted_mended_audited_and_taken_away(firefox, tmp_path):
    upright = {"size": 36, "image_shape": SHAPE, "angles": (0, 0), "scales": (1, 1)}
    image, truth = ab.simulate.scene({"heart": 6}, **upright, seed=2)
    cv2.imwrite(str(tmp_path / "a.png"), image)
    corners = ab.simulate.outline("heart", 38, truth.x[0] + 0.5, truth.y[0] + 0.5)
    x, y = truth.x[1], truth.y[1]
    with opened(tmp_path) as site:
        firefox.ask("Navigate", url=site.address)
        firefox.expect("#folder", str(tmp_path))
        chooser = firefox.element("#image-files")
        firefox.ask("ElementSendKeys", id=chooser, text=str(tmp_path / "a.png"))
        firefox.expect("#view", "false", "ariaBusy")
        firefox.mouse(corners.min(0), corners.max(0))
        firefox.expect("#learn", "Learn from 1 box")
        firefox.click("#learn")
        firefox.expect_count(6)

        firefox.mouse((x, y), button=2)
        firefox.expect_count(5)
        firefox.click("#undo")
        firefox.expect_count(6)
        firefox.press("e")
        firefox.mouse((x, y))
        firefox.click("#split")
        firefox.mouse((x, y - 20), (x, y + 20))
        firefox.expect_count(7)
        firefox.click("#join")
        firefox.expect_count(6)
        firefox.press(ESCAPE)
        firefox.mouse((1, 1), (120, 1), (120, 179), (1, 179))
        firefox.press(DELETE)
        firefox.expect_count(left := sum(truth.x > 120))
        assert f"shape-0,{left}" in (tmp_path / "activebasis-counts/counts.csv").read_text()

        firefox.press("g")
        firefox.mouse((1, 1), (100, 179))
        firefox.expect_count(0)
        firefox.click("#clear-region")
        firefox.expect_count(left)
        firefox.click("#check")
        firefox.expect("td.checked", "✓")
        firefox.ask("Refresh")
        firefox.expect_count(left)
        firefox.click("#study")
        firefox.click("#start-audit")
        firefox.expect("#tool-help", "Window 1")
        firefox.press(" ")
        firefox.expect("#tool-help", "Window 2")
        firefox.click("#take")
        firefox.click("[data-what='counts.csv']")
        taken = tmp_path / "counts.csv"
        until(lambda: taken.exists() and f"shape-0,{left}" in taken.read_text(), "the download")
