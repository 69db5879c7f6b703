"""The report, worked by mouse, keyboard and touch in a browser."""

import dataclasses
import shlex

import browsing
import msgspec
import numpy as np
import planted
import pytest
from browsing import drag
from playwright.sync_api import expect

from activebasis import Model, load, simulate
from activebasis.outlines.trace import trace_outlines
from activebasis.pictures.entry import Entry, page_entry
from activebasis.pictures.pen import template_colour
from activebasis.pictures.report import render_report

DICTIONARY = planted.dictionary_of({"fish": "fish", "leaf": "leaf"})
IMAGE, TRUTH = simulate.scene({"fish": 5, "leaf": 3}, image_shape=(300, 400))
FOUND = planted.found_at(TRUTH, 60, scores=np.array([0.9, 0.8, 0.7, 0.65, 0.6, 0.55, 0.4, 0.3]))
ACCEPTED = FOUND.matches.score >= 0.5


def entry(name="scene.png", page=0, pages_in_run=1, image=IMAGE, floor=0.25):
    outlines = trace_outlines(image, FOUND[np.flatnonzero(ACCEPTED)], DICTIONARY.colour)
    return page_entry(name, page, image, FOUND, ACCEPTED, outlines, pages_in_run, floor)


@pytest.fixture
def show(tab, tmp_path):
    def show(entries, dictionary=DICTIONARY, problems=(), figures=(), floors=None, **options):
        path = tmp_path / "report.html"
        pieces = render_report(dictionary, entries, problems, figures, floors)
        path.write_text("".join(pieces), "utf-8")
        return tab(path.as_uri(), **options)

    return show


def on_screen(page, x, y):
    return browsing.on_screen(page, x, y, IMAGE.shape)


def wait_for_ink(page, template, present):
    browsing.wait_for_colour(page, template_colour(template), present)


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
    expect(page.locator("#templates .all")).to_have_text(["4", "0"])
    page.click("#reset")
    expect(page.locator("#summary")).to_have_text("12 objects in 2 images")


def test_the_line_starts_at_the_runs_own_threshold_and_warns_where_matches_end(show):
    page = show([entry()], floors=np.full(2, 0.54))
    expect(page.locator("#threshold")).to_have_value("0.54")
    expect(page.locator("#templates label").first).to_contain_text("threshold 0.54")
    unkept, scale = (page.locator(name).bounding_box() for name in ("#unkept", "#scores"))
    assert unkept["width"] == pytest.approx(0.25 * scale["width"], abs=1)
    page.locator("#threshold").fill("0.25")
    expect(page.locator("#score-caveat")).to_be_empty()
    page.locator("#threshold").fill("0.249")
    expect(page.locator("#score-caveat")).to_contain_text("under 0.250 were not kept")


def test_the_chosen_image_has_its_count_of_each_kind(show):
    one = page_entry("one.png", 0, IMAGE, FOUND[np.array([0])], np.array([True]), None, 2)
    page = show([entry(), one])
    expect(page.locator("#page-counts")).to_have_text("fish: 5 · leaf: 1")
    page.click("#pages >> text=one.png")
    expect(page.locator("#page-counts")).to_have_text("fish: 1 · leaf: 0")
    expect(page.locator("#templates .here")).to_have_text(["1", "0"])
    expect(page.locator("#templates .all")).to_have_text(["6", "1"])


def test_a_raised_line_adds_nothing_where_thresholds_differ(show):
    fish, leaf = DICTIONARY.templates
    templates = dataclasses.replace(fish, threshold=0.2), leaf
    page = show([entry()], dataclasses.replace(DICTIONARY, templates=templates))
    page.locator("#threshold").press("ArrowRight")
    expect(page.locator("#score-flag code")).to_have_text("--min-score 0.201")
    expect(page.locator("#summary")).to_have_text("6 objects in 1 image")
    expect(page.locator("#score-caveat")).to_contain_text("counts 8 objects")


def test_the_command_for_an_unticked_kind_drops_it(show, cli):
    Model(DICTIONARY).save("model.json")
    page = show([entry()])
    page.locator("#templates input").first.uncheck()
    status, _, _ = cli(*shlex.split(page.locator("#drop-flag code").text_content())[1:])
    assert (status, load("fewer.json").kinds) == (0, ("leaf",))


def test_line_and_counts_agree_after_going_back(show):
    page = show([entry()])
    page.locator("#threshold").fill("0.75")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("#weakest button")
    line = float(page.locator("#threshold").input_value())
    count = np.sum(FOUND.matches.score >= line)
    expect(page.locator("#summary")).to_have_text(f"{count} objects in 1 image")


def test_a_list_says_that_it_goes_on_until_its_end(show):
    page = show([entry(f"{n}.png", pages_in_run=5000) for n in range(30)])
    expect(page.locator("#images .more-below")).to_be_visible()
    page.locator("#pages button").last.click()
    expect(page.locator("#images .more-below")).to_have_count(0)


def test_print_keeps_proportions_and_every_count(show):
    page = show([entry(f"{n}.png", pages_in_run=5000) for n in range(30)])
    page.emulate_media(media="print")
    assert page.pdf(format="A4").count(b"/Type /Page\n") > 1
    expect(page.locator("#view")).to_have_css("object-fit", "contain")
    expect(page.locator("#histogram div").first).to_have_css("print-color-adjust", "exact")
    expect(page.locator("#pages small")).to_have_text(["fish: 5 · leaf: 1"] * 30)
    expect(page.locator("#pages small").last).to_be_visible()
    for scroll in page.locator(".scroll").all():
        assert scroll.evaluate("list => list.scrollHeight <= list.clientHeight")


def test_an_outline_decides_what_is_pointed_at(show):
    found = planted.found_at(TRUTH, 60, scores=np.full(len(TRUTH), 0.87659))[np.array([0, 1])]
    x, y = found.matches.centres[1]
    bar = np.array([(-25, -5), (25, -5), (25, 5), (-25, 5)])
    outlines = [bar + centre for centre in found.matches.centres]
    page = show([page_entry("a.png", 0, IMAGE, found, np.ones(2, bool), outlines, 1)])
    page.mouse.move(*on_screen(page, x + 23, y))
    expect(page.locator("#pointer")).to_contain_text("fish, label 2, score 0.877")
    page.mouse.move(*on_screen(page, x, y + 12))
    expect(page.locator("#pointer")).not_to_contain_text("fish")


def test_keys_read_objects_and_zoom(show):
    page = show([entry()])
    place = page.locator("#view").bounding_box()
    page.locator("#view").press("n")
    topmost = FOUND.matches.y[ACCEPTED].argmin()
    expect(page.locator("#pointer")).to_contain_text(f"label {topmost + 1},")
    page.mouse.move(*on_screen(page, 260.5, 150.5))
    for key, x in (("+", 240), ("-", 260)):
        page.keyboard.press(key)
        page.mouse.move(*on_screen(page, 260.6, 150.5))
        expect(page.locator("#pointer")).to_contain_text(f"x {x}, y 150")
    assert page.locator("#view").bounding_box() == place


def test_a_tap_reads_an_object_and_a_pinch_zooms(show):
    page = show([entry()], has_touch=True)
    page.touchscreen.tap(*on_screen(page, *FOUND.matches.centres[2]))
    expect(page.locator("#pointer")).to_contain_text("fish, label 3, score 0.700")
    apart = [[on_screen(page, 200 + way * gap, 150) for way in (-1, 1)] for gap in (30, 45, 60)]
    browsing.touch(page, *apart)
    page.touchscreen.tap(*on_screen(page, 281, 151))
    expect(page.locator("#pointer")).to_contain_text("x 240, y 150")


def test_a_slip_is_no_box_and_escape_removes_one(show):
    page = show([entry()])
    page.check("#boxing")
    x, y = on_screen(page, 50, 50)
    for slip in ((2, 2), (40, 2)):
        drag(page, (x, y), (x + slip[0], y + slip[1]))
        expect(page.locator("#example-flag")).to_be_hidden()
    drag(page, (x, y), (x + 40, y + 40))
    expect(page.locator("#example-flag")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#example-flag")).to_be_hidden()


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
    expect(page.locator("#pointer")).to_contain_text("leaf, score 0.400")
    expect(page.locator("#pointer")).to_contain_text("rejected")


def test_a_clicked_crop_is_marked_in_the_picture(show):
    page = show([entry(image=0 * IMAGE)])  # It is shown gray, so all that is white is the mark.
    browsing.wait_for_colour(page, (255, 255, 255), present=False)
    page.locator("#weakest button").first.click()
    browsing.wait_for_colour(page, (255, 255, 255), present=True)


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
