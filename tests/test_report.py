"""The report, worked by mouse and keyboard in Chromium."""

import dataclasses
import shlex
import shutil

import msgspec
import numpy as np
import planted
import pytest
from playwright.sync_api import expect, sync_playwright

from activebasis import simulate
from activebasis.outlines.trace import trace_outlines
from activebasis.pictures.pen import template_colour
from activebasis.pictures.report import Entry, page_entry, render_report

DICTIONARY = planted.dictionary_of({"fish": "fish", "leaf": "leaf"})
IMAGE, TRUTH = simulate.scene({"fish": 5, "leaf": 3}, image_shape=(300, 400))
FOUND = planted.found_at(TRUTH, 60, scores=np.array([0.9, 0.8, 0.7, 0.65, 0.6, 0.55, 0.4, 0.3]))
ACCEPTED = FOUND.matches.score >= 0.5
PATIENCE = 60_000
"""Milliseconds. Playwright's own 5 seconds are too few for a busy machine."""


def entry(name="scene.png", page=0, pages_in_run=1, image=IMAGE):
    outlines = trace_outlines(image, FOUND[np.flatnonzero(ACCEPTED)], DICTIONARY.colour)
    return page_entry(name, page, image, FOUND, ACCEPTED, outlines, pages_in_run)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report from a file, and fail on any script error or request for something else."""
    page = browser.new_page(viewport={"width": 1300, "height": 900})
    page.set_default_timeout(PATIENCE)
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda note: note.type == "error" and faults.append(note.text))
    page.on("request", lambda r: r.url.endswith("report.html") or faults.append(r.url))

    def show(entries, dictionary=DICTIONARY, problems=(), figures=(), min_score=None):
        path = tmp_path / "report.html"
        pieces = render_report(dictionary, entries, problems, figures, min_score)
        path.write_text("".join(pieces), "utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert not faults


def on_screen(page, x, y):
    """Return where a point of the image, measured from its corner, is while the image is fitted."""
    left, top, width, height = page.locator("#view").bounding_box().values()
    zoom = min(width / 400, height / 300)
    return left + width / 2 + (x - 200) * zoom, top + height / 2 + (y - 150) * zoom


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def wait_for_ink(page, template, present):
    page.wait_for_function(
        """([colour, present]) => {
            const view = document.getElementById("view");
            const { data } = view.getContext("2d").getImageData(0, 0, view.width, view.height);
            const wanted = new Uint32Array(Uint8Array.of(...colour, 255).buffer)[0];
            const pixels = new Uint32Array(data.buffer);
            return pixels.some(Boolean) && pixels.includes(wanted) === present;
        }""",
        arg=[list(template_colour(template)), present],
    )


def test_counts_follow_the_threshold(show):
    page = show([entry(), entry("other.png")])
    expect(page.locator("#summary")).to_have_text("12 objects in 2 images")
    expect(page.locator("#kinds")).to_have_text("fish: 10 · leaf: 2")
    expect(page.locator("#threshold")).to_have_value("0.5")
    page.locator("#threshold").fill("0.4")
    expect(page.locator("#kinds")).to_have_text("fish: 10 · leaf: 4")
    expect(page.locator("#pages output")).to_have_text(["7", "7"])
    expect(page.locator("#score-flag code")).to_have_text("--min-score 0.4")
    width = page.locator("#threshold").bounding_box()["width"]
    page.locator("#threshold").click(position={"x": 0.75 * width, "y": 30})
    expect(page.locator("#templates output")).to_have_text(["4", "0"])
    page.click("#reset")
    expect(page.locator("#summary")).to_have_text("12 objects in 2 images")


def test_the_line_starts_at_the_runs_own_threshold_and_warns_below_it(show):
    page = show([entry()], min_score=0.54)
    expect(page.locator("#threshold")).to_have_value("0.54")
    page.locator("#threshold").fill("0.52")
    expect(page.locator("#score-caveat")).to_be_visible()


@pytest.mark.parametrize("style", ["strokes", "outline", "box"])
def test_a_template_switched_off_is_neither_drawn_nor_counted(show, style):
    page = show([entry()])
    page.select_option("#style", style)
    wait_for_ink(page, 0, present=True)
    page.locator("#templates input").first.uncheck()
    wait_for_ink(page, 0, present=False)
    wait_for_ink(page, 1, present=True)
    expect(page.locator("#summary")).to_have_text("1 object in 1 image")


def test_close_calls_are_shown_and_lead_to_their_place(show):
    page = show([entry(pages_in_run=5000)])
    expect(page.locator("#weakest button").first).to_contain_text("0.550")
    expect(page.locator("#strongest button")).to_contain_text(["0.400", "0.300"])
    page.locator("#strongest button").first.click()
    page.hover("#view")
    expect(page.locator("#pointer")).to_contain_text("leaf, score 0.400")
    expect(page.locator("#pointer")).to_contain_text("rejected")


def test_zoom_keeps_the_pointed_pixel_and_a_drag_carries_it(show):
    page = show([entry()])
    wait_for_ink(page, 0, present=True)
    x, y = on_screen(page, 100.5, 80.5)
    farther = on_screen(page, 140.5, 80.5)
    page.mouse.move(x, y)
    # Playwright does not wait for the page to receive a turn of the wheel.
    page.evaluate("addEventListener('wheel', () => (window.turned = true))")
    page.mouse.wheel(0, -300)
    page.wait_for_function("() => window.turned")
    page.mouse.move(*farther)
    expect(page.locator("#pointer")).to_contain_text("x 120, y 80")
    drag(page, (x, y), (x + 90, y + 50))
    page.mouse.move(x + 90.1, y + 50)
    expect(page.locator("#pointer")).to_contain_text("x 100, y 80")
    page.click("#fit")
    page.mouse.move(*farther)
    expect(page.locator("#pointer")).to_contain_text("x 140, y 80")


@pytest.mark.parametrize("name", ["scans/a.png", "my scan ü.png", "it's $5.png"])
def test_a_dragged_box_is_a_flag_in_the_pixels_of_the_input(show, name):
    page = show([entry(name, pages_in_run=5000)])
    wait_for_ink(page, 0, present=True)
    page.check("#boxing")
    drag(page, on_screen(page, 130, 100), on_screen(page, 50, -20))
    flag = page.locator("#example-flag code").text_content()
    assert shlex.split(flag) == ["--example", f"{name}:50,0,80,100"]
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#example-flag button")
    expect(page.locator("#example-flag button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == flag


def test_a_box_on_a_stack_names_its_page(show):
    page = show([entry("stack.tif", page=2)])
    wait_for_ink(page, 0, present=True)
    page.check("#boxing")
    drag(page, on_screen(page, 10, 20), on_screen(page, 40, 60))
    flag = page.locator("#example-flag code").text_content()
    assert shlex.split(flag) == ["--example", "stack.tif#2:10,20,30,40"]


def test_names_stay_text(show):
    names = ["<b>leaf.png", "=leaf.png", "</script><b>a.png", "<!--<script>.png"]
    dictionary = planted.dictionary_of({"<b>fish": "fish", "{{ leaf }}": "leaf"})
    figures = [("<b>curve", np.zeros((9, 9, 3), np.uint8))]
    page = show(map(entry, names), dictionary, ["<b>bad.png: the file is empty"], figures)
    expect(page.locator("#pages span")).to_have_text(names)
    expect(page.locator("#page-name")).to_have_text("<b>leaf.png")
    expect(page.locator("#templates b")).to_have_text(["<b>fish", "{{ leaf }}"])
    expect(page.locator("#problems li")).to_have_text("<b>bad.png: the file is empty")
    expect(page.locator("figcaption")).to_have_text("<b>curve")


def test_an_empty_dictionary_says_what_to_try(show):
    empty = dataclasses.replace(DICTIONARY, templates=())
    none = np.zeros(0, int)
    page = show([page_entry("a.png", 0, IMAGE, FOUND[none], none > 0, [], 1)], empty)
    expect(page.locator("#summary")).to_have_text("0 objects in 1 image")
    expect(page.locator("#nothing")).to_contain_text("--size")
    wait_for_ink(page, 0, present=False)
    page.keyboard.down("Shift")
    drag(page, on_screen(page, 10, 20), on_screen(page, 40, 60))
    expect(page.locator("#example-flag code")).to_have_text("--example a.png:10,20,30,40")


def test_a_run_with_no_readable_image_still_has_a_report(show):
    page = show([], problems=["a.png: the file is empty"])
    expect(page.locator("#summary")).to_have_text("0 objects in 0 images")
    expect(page.locator("#problems li")).to_be_visible()


def test_a_thousand_images_can_be_filtered_and_stepped_through(show):
    one = entry(pages_in_run=20_000)
    page = show(msgspec.structs.replace(one, name=f"{n // 2}.tif", page=n % 2) for n in range(1000))
    expect(page.locator("#summary")).to_have_text("6,000 objects in 1,000 images")
    page.fill("#filter", "499.")
    page.locator("#pages button:not([hidden])").first.click()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#page-name")).to_have_text("499.tif, page 1")


@pytest.mark.parametrize("codec", [msgspec.json, msgspec.msgpack])
def test_an_entry_survives_the_journal(codec):
    original = entry(pages_in_run=5000)
    assert codec.decode(codec.encode(original), type=Entry) == original


def test_entries_shrink_as_the_run_grows():
    sizes = [len(msgspec.json.encode(entry(pages_in_run=n))) for n in (1, 10_000, 100_000)]
    assert sizes[0] > 2 * sizes[1] > 2 * sizes[2]


def test_the_report_streams_and_reads_its_problems_last():
    problems = []

    def entries():
        yield entry("first.png")
        problems.append("second.png: the file is empty")

    pieces = render_report(DICTIONARY, entries(), problems)
    assert any("first.png" in piece for piece in pieces)
    assert not problems
    assert "second.png" in "".join(pieces)
