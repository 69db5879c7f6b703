"""The page of `activebasis open`, worked by mouse, keyboard and touch in a browser."""

import queue
import re
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import browsing
import cv2
import numpy as np
import pytest
import tifffile
from browsing import (
    SHAPE,
    at,
    drag,
    expect_counts,
    expect_drawn,
    on_object,
    opened,
    wait_for_colour,
)
from playwright.sync_api import expect
from test_exact import plate
from test_inspection import sibling, stain

import activebasis as ab
from activebasis.pictures.pen import template_colour

RED = 255, 82, 82
"""The cross on an object that is being removed."""
DEFECT = 255, 213, 74
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
SLIDE = "(slider, value) => { slider.value = value; slider.dispatchEvent(new Event('input')); }"
"""Moves a slider, and does not let go."""


@pytest.fixture(scope="module")
def running(tmp_path_factory, pond, pond_model):
    """Three images, and a model that has every object of the first as a label."""
    folder, (image, truth) = tmp_path_factory.mktemp("page"), pond
    cv2.imwrite(str(folder / "a.png"), image)
    cv2.imwrite(str(folder / "<b>b.png"), np.dstack([image[::-1], image[::-1], 0 * image]))
    (folder / "c.png").write_bytes((folder / "a.png").read_bytes()[:900])
    labels = ab.Labels(image, points=np.c_[truth.x, truth.y], kinds=list(truth.kind))
    pond_model.teach(labels).save(folder / "pond.json")
    images = "a.png", "<b>b.png", "c.png"
    with opened(folder, *images, "--model", "pond.json", "--out", "out") as site:
        yield site


@pytest.fixture
def show(running, tab):
    running.undo_edits()

    def show(**options):
        page = tab(running.address, **options)
        expect_counts(page, 4, 3)
        expect(page.locator("#view")).to_have_attribute("aria-busy", "false")
        return page

    return show


def edit_kind(page, kind):
    page.get_by_label(f"Rename, merge or drop {kind}").click()


def test_clicks_correct_the_count_and_can_be_undone(show, pond, running):
    page, truth = show(), pond[1]
    page.click("#tool-remove")
    page.mouse.click(*on_object(page, truth, 0))
    expect_counts(page, 3, 3)
    page.click("#tool-add")
    page.click("#kinds label >> text=leaf")
    page.mouse.click(*on_object(page, truth, 1))
    expect_counts(page, 2, 4)
    page.keyboard.press("1")
    page.mouse.click(*on_object(page, truth, 0))
    expect_counts(page, 3, 4)
    page.click("#undo")
    expect_counts(page, 2, 4)
    page.keyboard.press("Control+z")
    expect_counts(page, 3, 3)
    page.reload()
    page.click("#redo")
    expect_counts(page, 2, 4)
    assert ab.load(running.folder / "out/model.json").find(pond[0]).counts == {"fish": 2, "leaf": 4}


def test_a_mark_shows_before_the_server_answers_and_goes_if_it_cannot_be_saved(show, pond):
    page, held = show(), []
    page.route("**/do/edit?*", lambda route: held.append(route))
    page.mouse.click(*on_object(page, pond[1], 0), button="right")
    expect(page.locator("#kinds output")).to_have_text(["3", "3"])
    wait_for_colour(page, RED, present=True)
    held[0].abort()
    expect(page.locator("#notices")).to_contain_text("not saved")
    expect_counts(page, 4, 3)


def test_the_keyboard_alone_corrects_and_draws(show, pond):
    page, truth = show(), pond[1]
    page.locator("#view").press("n")
    topmost = truth.kind[truth.y.argmin()]
    expect(page.locator("#pointer")).to_contain_text(f"{topmost}, label")
    page.keyboard.press("Delete")
    expect_counts(page, 4 - (topmost == "fish"), 3 - (topmost == "leaf"))
    for key in ("Enter", "g", "Enter", *["ArrowRight", "ArrowDown"] * 2, "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#undo")).to_have_attribute("title", re.compile("a region"))
    page.keyboard.press("Control+z")
    expect_counts(page, 4, 3)
    page.keyboard.press("PageDown")
    expect(page.locator("#image-name")).to_have_text("<b>b.png")


def test_stepping_goes_on_after_a_removal_and_the_reading_follows(show, pond):
    page, truth = show(), pond[1]
    _, second, third = truth.y.argsort()[:3]
    for key in ("n", "n", "Delete"):
        page.locator("#view").press(key)
    expect(page.locator("#pointer")).not_to_contain_text("label")
    expect_counts(page, 4 - (truth.kind[second] == "fish"), 3 - (truth.kind[second] == "leaf"))
    page.keyboard.press("n")
    x, y = map(int, re.findall(r"\d+", page.inner_text("#pointer"))[:2])
    assert np.hypot(truth.x - x, truth.y - y).argmin() == third


def test_a_key_hides_the_marks_and_a_dialog_lists_the_keys(show):
    page = show()
    page.select_option("#style", "dot")
    for present in (True, False, True):
        wait_for_colour(page, template_colour(0), present)
        page.locator("#view").press("h")
    page.keyboard.press("?")
    expect(page.get_by_text("Hide or show the marks")).to_be_visible()
    page.evaluate("document.activeElement.blur()")
    page.keyboard.press("r")
    expect(page.locator("#view")).to_have_attribute("data-tool", "add")


def test_fingers_tap_draw_and_pinch(show, pond):
    page, truth = show(has_touch=True), pond[1]
    page.tap("#tool-remove")
    page.touchscreen.tap(*on_object(page, truth, 6))
    expect_counts(page, 4, 2)
    page.tap("#tool-region")
    browsing.touch(page, *([at(page, side, side)] for side in (1, 5, 9)))
    expect_counts(page, 0, 0)
    browsing.touch(page, *([at(page, 120 + w * gap, 90) for w in (-1, 1)] for gap in (20, 30, 40)))
    page.touchscreen.tap(*at(page, 181, 91))
    expect(page.locator("#pointer")).to_contain_text("x 150, y 90")
    page.tap("#clear-region")
    expect_counts(page, 4, 2)


def test_kinds_are_named_merged_and_dropped_in_every_tab(show):
    page, other = show(), show()
    edit_kind(page, "fish")
    page.fill("#kind-name", "<i>constructor")
    page.keyboard.press("Enter")
    expect(other.locator("thead th")).to_contain_text(["<i>constructor", "leaf"])
    edit_kind(other, "leaf")
    other.click("text=Merge into this")
    expect_counts(page, 7)
    page.click("#undo")
    expect_counts(page, 4, 3)
    edit_kind(page, "leaf")
    page.click("#drop-kind")
    expect_counts(other, 4)


def test_a_line_sets_the_scale_of_the_table_that_is_taken_away(show, pond):
    page = show()
    page.click("#tool-scale")
    drag(page, at(page, 20, 20), at(page, 220, 20))
    page.fill("#scale-length", "50")
    page.select_option("#scale-unit", "mm")
    page.keyboard.press("Enter")
    expect(page.locator("#tool-help")).to_contain_text(re.compile(r"A pixel is 0\.2[45]\d* mm"))
    page.mouse.move(*on_object(page, pond[1], 0))
    expect(page.locator("#pointer")).to_contain_text(" mm")
    page.click("#take")
    expect(page.locator("#command")).to_contain_text("--pixel-size 0.2")
    for button, name, content in (
        ("Every object", "detections.csv", b"area_mm2"),
        ("This image, PNG", "a-counted.png", b"PNG"),
        ("Model", "model.json", b"templates"),
    ):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        assert download.value.suggested_filename == name
        assert content in download.value.path().read_bytes()


def test_the_picture_and_the_report_show_the_region_the_view_and_the_units(
    show, running, tab, pond, tmp_path
):
    page, truth = show(), pond[1]
    running.edit("scale", pixel_size="0.5um")
    running.edit("region", box=[0, 0, 120, 180])
    page.locator("#white").fill("0.2")
    page.click("#take")
    for what in ("picture.png", "report.html"):
        with page.expect_download() as download:
            page.click(f"[data-what='{what}']")
        download.value.save_as(tmp_path / what)
    picture = cv2.imread(str(tmp_path / "picture.png"))
    unmarked = (picture == 255).all(2).mean(0)
    assert np.median(unmarked[: len(unmarked) // 2]) > 0.5
    assert unmarked[len(unmarked) // 2 - 2 :][:4].min() < 0.1  # The region's edge.
    report = tab((tmp_path / "report.html").as_uri())
    report.locator("#view").scroll_into_view_if_needed()
    wait_for_colour(report, (255, 255, 255), present=True)
    report.mouse.move(*on_object(report, truth, truth.x.argmin()))
    expect(report.locator("#pointer")).to_contain_text(" µm")
    assert '"regions":[["",[[[' in (tmp_path / "report.html").read_text()


def test_quick_removals_take_what_was_on_screen_and_no_neighbour(show, pond, running):
    page, row = show(), running.settled()["images"][0]
    path = f"images/{row['key']}/objects/{row['result']}"
    found = running.client.get(path).json()
    # Each of these overlaps an object, and the next result no longer has it.
    overlapping = [[*mark[:3], mark[3] + 8, *mark[4:8]] for mark in found["marks"][:2]]
    found["marks"] += overlapping
    page.route(f"**/{path}", lambda route: route.fulfill(json=found))
    page.reload()
    expect(page.locator("#image-count")).to_have_text("9 objects")
    expect_drawn(page)
    page.keyboard.press("r")
    held = []  # However slow the clicks, both come before the next result.
    page.route("**/do/edit?*", lambda route: held.append(route), times=1)
    for mark in overlapping:
        page.mouse.click(*at(page, mark[3] + 0.5, mark[4] + 0.5))
    expect(page.locator("#image-count")).to_have_text("7 objects")
    held[0].continue_()
    expect_counts(page, 4, 3)
    assert running.state()["steps"] == 3
    page.mouse.dblclick(*on_object(page, pond[1], 0))
    expect_counts(page, 3, 3)
    assert running.state()["steps"] == 4


def test_a_checked_image_keeps_its_count_and_leaves_the_doubtful(show, running):
    page = show()
    expect(page.locator("#check")).to_have_text("✓ Checked")
    page.select_option("#order", "doubt")
    expect(page.locator("tbody button").first).to_have_text("<b>b.png")
    page.locator("tbody button").first.click()
    expect(page.locator("#check")).to_be_enabled()
    counts = page.locator("#kinds output").all_inner_texts()
    page.click("#check")
    expect(page.locator("td.checked")).to_have_count(2)
    expect_counts(page, *counts)
    found = ab.load(running.folder / "out/model.json").find(running.folder / "<b>b.png")
    assert found.marked.sum() == len(found) == sum(map(int, counts))
    page.click("#check")
    expect(page.locator("td.checked")).to_have_count(1)


def test_channel_and_contrast_change_the_view(show):
    page = show()
    page.locator("#white").fill("0.3")
    wait_for_colour(page, (255, 255, 255), present=True)
    page.click("#reset-look")
    page.click("tbody >> text=<b>b.png")
    wait_for_colour(page, (128, 128, 128), present=False)
    page.select_option("#channel", label="blue")  # It is flat, which is shown as gray.
    wait_for_colour(page, (128, 128, 128), present=True)


def test_an_unreadable_image_says_why_and_can_be_left_out(show):
    page = show()
    expect(page.locator("#summary")).to_contain_text("in 2 of 3 images")
    page.click("tbody >> text=c.png")
    expect(page.locator("#blank")).to_have_text("c.png: the file is cut off or damaged")
    page.click("#omit")
    expect(page.locator("#image-name")).to_have_text("<b>b.png")
    page.mouse.down(click_count=2)  # The second click of a double click.
    page.mouse.up(click_count=2)
    expect(page.locator("#doing")).to_have_text("All saved")
    expect(page.locator("#summary")).to_contain_text("in 2 images")
    expect(page.locator("#image-name")).to_have_text("<b>b.png")
    page.click("text=1 image left out")
    page.get_by_label("Bring back c.png").click()
    expect(page.locator("#summary")).to_contain_text("in 2 of 3 images")


def test_the_doubt_stays_in_sight_beside_many_kinds(show, running):
    page, state = show(), running.settled()
    fish = state["model"]["kinds"][0]
    state["model"]["kinds"] += [fish | {"name": f"a long name {n}"} for n in range(9)]
    state["revision"] += 1
    page.route("**/state?*", lambda route: route.fulfill(json=state))
    expect(page.locator("#images .more-right")).to_be_visible()
    expect(page.locator("td.checked")).to_be_in_viewport(ratio=1)


def objects_in(running):
    """Return the first image's objects, as the model in the folder finds them."""
    return ab.load(running.folder / "out/model.json").find(running.folder / "a.png")


def nearest(found, x, y):
    return found[np.hypot(found.x - x, found.y - y).argmin()]


def test_an_object_is_split_merged_moved_and_redrawn(show, pond, running):
    page, truth = show(), pond[1]
    x, y, area = truth.x[6], truth.y[6], nearest(objects_in(running), truth.x[6], truth.y[6]).area
    page.keyboard.press("e")
    page.mouse.click(*on_object(page, truth, 6))
    page.click("#split")
    drag(page, at(page, x, y - 20), at(page, x, y + 20))
    expect_counts(page, 4, 4)
    found = objects_in(running)
    assert found.area[np.hypot(found.x - x, found.y - y) < 20].sum() == pytest.approx(area, 0.03)
    page.click("#join")
    expect_counts(page, 4, 3)
    before = nearest(objects_in(running), x, y)
    drag(page, at(page, x, y), at(page, x + 4, y - 3))
    expect_counts(page, 4, 3)
    after = nearest(objects_in(running), x, y)
    assert (*(after.x - before.x), *(after.y - before.y)) == pytest.approx((4, -3), abs=0.5)
    page.click("#redraw")
    drag(page, *(at(page, x + dx, y + dy) for dx, dy in ((-9, -9), (9, -9), (9, 9), (-9, 9))))
    expect_counts(page, 4, 3)
    assert nearest(objects_in(running), x, y).area == pytest.approx(18**2, 0.06)


def test_a_lasso_changes_the_kind_of_many_and_removes_them(show, pond):
    page, left = show(), pond[1].x < 120
    page.click("#tool-select")
    drag(page, *(at(page, *corner) for corner in ((1, 1), (120, 1), (120, 179), (1, 179))))
    expect(page.locator("#tool-help")).to_have_text(f"{left.sum()} objects selected.")
    page.click("text=Count as fish")
    changed = np.sum(left & (pond[1].kind == "leaf"))
    expect_counts(page, 4 + changed, 3 - changed)
    expect(page.locator("tr[aria-current] .total")).to_have_text("7")
    page.locator("#view").press("Delete")
    expect_counts(page, 4 + changed - left.sum(), 3 - changed)


def test_marks_stay_while_the_pointer_is_at_work(show, pond, running):
    page = show()
    page.click("#tool-look")
    page.mouse.move(*on_object(page, pond[1], 0))
    page.mouse.down()
    running.edit("count", rules={"max_area": 1})
    expect(page.locator("tr[aria-current] .total")).to_have_text("0")
    expect(page.locator("#kinds output")).to_have_text(["4", "3"])
    page.mouse.up()
    expect_counts(page, 0, 0)
    expect(page.locator("#image-count")).to_contain_text("7 more left out")
    expect(page.locator("#pointer")).to_contain_text("too large")


def test_doubtful_matches_are_answered_by_key_and_the_threshold_counts_live(show, running):
    page, row = show(), running.settled()["images"][0]
    path = f"images/{row['key']}/objects/{row['result']}"
    found = running.client.get(path).json()
    # Whatever the network's weights, one counted object and one other match are in doubt.
    found["marks"][0][1] = 0.55
    found["near_misses"] = [[0, 0.3, False, 12, 12, 20, 12, 0]]
    found["thresholds"] = [0.5] * len(found["kinds"])
    page.route(f"**/{path}", lambda route: route.fulfill(json=found))
    page.reload()
    page.click("text=What counts")
    for score, count in ((0.6, 6), (0.25, 8)):
        page.locator("#threshold").evaluate(SLIDE, score)
        expect(page.locator("#threshold-shown")).to_have_text(f"{score:.2f}: {count} here")
    page.dispatch_event("#threshold", "change")
    expect_counts(page, 4, 3)
    assert "--min-score 0.25" in running.settled()["commands"]["sh"][0]
    page.click("#reset-threshold")
    expect_counts(page, 4, 3)
    page.keyboard.press("d")
    expect(page.locator("#tool-help")).to_contain_text("It is counted. 2 in doubt.")
    page.keyboard.press("x")
    expect(page.locator("#tool-help")).to_contain_text("It is not counted.")
    page.keyboard.press("y")
    expect(page.locator("#tool-help")).to_contain_text("No match in this image is in doubt")
    expect(page.locator("#doing")).to_have_text("All saved")
    kept = objects_in(running)
    assert (len(kept), *nearest(kept, 12, 12).x) == (7, pytest.approx(12, abs=0.1))


def test_regions_of_any_shape_and_the_rules_reach_the_tables(show, pond, running):
    page, truth = show(), pond[1]

    def expect_kept(kept):
        expect_counts(page, *(np.sum(kept & (truth.kind == kind)) for kind in ("fish", "leaf")))

    page.click("#tool-region")
    page.select_option("#region-shape", "circle")
    drag(page, on_object(page, truth, 0), at(page, truth.x[0] + 10, truth.y[0]))
    expect_counts(page, 1, 0)
    page.select_option("#region-shape", "path")
    page.select_option("#region-scope", "one")
    for corner in ((1, 1), (120, 1), (120, 179), (1, 179), (1, 1)):
        page.mouse.click(*at(page, *corner))
    expect_kept(truth.x < 120)
    page.select_option("#region-scope", "all")
    page.click("#dish")
    expect(page.locator("#tool-help")).to_contain_text("This image keeps its own.")
    expect_kept(truth.x < 120)
    expect(page.locator("tbody .problem").first).to_have_attribute("title", re.compile("no dish"))
    page.click("#clear-region")  # Now it has the common region.
    expect(page.locator("#notices")).to_contain_text("no dish")
    page.click("#clear-region")
    expect_counts(page, 4, 3)
    expect(page.locator("#notices")).not_to_contain_text("no dish")
    page.click("text=What counts")
    page.locator("#min_area").fill("0.86")  # Just under the largest.
    expect(page.locator("#image-count")).to_contain_text("left out by the rules")
    page.select_option("#border", "inside")
    expect(page.locator("#doing")).to_have_text("All saved")
    rules = ab.load(running.folder / "out/model.json").rules
    assert (rules.border, page.inner_text("#min_area-shown")) == (
        "inside",
        f"{rules.min_area:g} px²",
    )
    assert 0 < len(objects_in(running)) < 7


def test_an_image_that_fails_is_told_and_shows_no_count(show, running):
    page = show()
    expect(page.locator("#failures")).to_have_text("⚠ 1 image not counted")
    page.click("text=What counts")
    expect(page.locator("#threshold-shown")).to_contain_text("7 here")
    page.click("tbody >> text=c.png")
    expect(page.locator("#threshold-shown")).to_be_empty()
    expect(page.locator("#histogram i")).to_have_count(0)
    expect(page.locator("#kinds output")).to_have_text(["", ""])


def test_an_audit_asks_only_for_what_the_region_and_the_rules_count(show, running):
    page = show()
    running.edit("region", box=[0, 0, 150, 180])
    running.edit("count", rules={"min_area": 5})
    running.settled()
    expect(page.locator("#command")).to_contain_text("--region")
    page.click("#study")
    page.click("#start-audit")
    expect(page.locator("#tool-help")).to_contain_text("lies in the region and meets the rules.")


def test_groups_are_compared_and_the_count_is_audited(show, running):
    page = show()
    page.click("#study")
    page.select_option("#group", "pattern")
    page.fill("#pattern", "a|b")
    page.fill("#gates", "big=girth>5")
    page.click("text=Apply")
    expect(page.locator("#plan-problem")).to_contain_text("needs a column 'girth'")
    page.fill("#gates", "big=area>5")
    page.click("text=Apply")
    expect(page.locator("#figure")).to_be_visible()
    assert "% big,fish,a,1,100" in (running.folder / "out/groups.csv").read_text()
    with page.context.expect_page() as report:
        page.click("#plots a")
    expect(report.value.locator("#histogram-plot .gate")).to_be_attached()
    report.value.close()
    page.click("#start-audit")
    expect(page.locator("#tool-help")).to_contain_text("Window 1 of 30")
    expect(page.locator("#view")).to_have_attribute("aria-busy", "false")
    page.locator("#view").click()
    expect(page.locator("#window-count")).to_have_value("1")
    page.keyboard.press("Space")
    expect(page.locator("#tool-help")).to_contain_text("Window 2 of 30")
    page.fill("#window-count", "3")
    page.keyboard.press("Enter")
    expect(page.locator("#doing")).to_have_text("All saved")
    audit = running.state()["audit"]
    assert [window["tally"]["count"] for window in audit["windows"][:2]] == [1, 3]
    for number in range(2, 29):
        running.edit("tally", survey=audit["id"], window=number, count=0)
    page.reload()
    page.click("#study")
    page.click("#go-on-audit")
    expect(page.locator("#tool-help")).to_contain_text("Window 30 of 30")
    page.keyboard.press("Space")
    expect(page.locator("#audit-state")).to_contain_text("95% interval")


def test_a_phone_shows_the_whole_reading_and_the_notices(show, pond):
    page = show(viewport={"width": 360, "height": 740})
    page.mouse.move(*on_object(page, pond[1], 0))
    expect(page.locator("#pointer")).to_contain_text(" px")
    fits = "(one) => one.scrollWidth <= one.clientWidth && one.scrollHeight <= one.clientHeight"
    assert page.locator("#pointer").evaluate(fits)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.evaluate(DROP, ["notes.txt", []])
    expect(page.get_by_text("notes.txt: this is not an image")).to_be_in_viewport(ratio=1)


def test_a_dropped_folder_keeps_its_groups_and_is_counted_once(tab, tmp_path, pond):
    for group, image in (("wet", pond[0]), ("dry", pond[0][::-1])):
        (tmp_path / "day" / group).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "day" / group / "a.png"), image)
    with opened(tmp_path) as site:
        page = tab(site.address)
        expect(page.locator("#empty")).to_be_visible()
        browsing.drop(page, tmp_path / "day")
        expect(page.locator("tbody button")).to_have_text(["dry/a.png", "wet/a.png"])
        expect(page.locator("#cancel")).to_be_hidden()
        browsing.drop(page, tmp_path / "day")
        expect(page.locator("#notices")).to_contain_text("2 files are here already")
        expect(page.locator("#summary")).to_have_text("2 images")


def test_the_browser_is_given_a_private_file_and_not_the_token(running, browser, cli, monkeypatch):
    given = queue.Queue()

    def serve(*arguments):
        arguments[4](running.address)
        link = given.get()
        assert running.token not in link
        assert not Path(url2pathname(urlsplit(link).path)).stat().st_mode & 0o077
        with browser.new_page() as page:
            page.goto(link, wait_until="commit")
            expect(page.locator("#image-name")).to_have_text("a.png")
        return True

    monkeypatch.setattr("webbrowser.open", given.put)
    monkeypatch.setattr("activebasis.app.server.serve", serve)
    assert cli("open")[:2] == (0, running.address + "\n")


def test_a_rigid_part_is_taught_good_ones_and_then_passes_or_fails(tab, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.uint8(60 + 140 * plate()))
    cv2.imwrite(str(tmp_path / "b.png"), np.hstack([sibling(seed) for seed in range(5)]))
    cv2.imwrite(str(tmp_path / "c.png"), np.hstack([sibling(5), sibling(20, stain, 0.5)]))
    with opened(tmp_path, "a.png", "b.png", "c.png") as site:
        page = tab(site.address)
        expect(page.locator("#view")).to_have_attribute("aria-busy", "false")
        drag(page, *(browsing.on_screen(page, side, side, (120, 120)) for side in (2, 118)))
        page.check("#exact")
        page.click("#learn")
        expect(page.locator("#summary")).to_have_text("8 objects in 3 images")
        expect(page.locator("#tool-remove")).to_be_hidden()
        page.click("tbody >> text=b.png")
        page.click("text=All are good")
        expect(page.locator("#check")).to_have_text("✓ Taught as good")
        page.click("tbody >> text=c.png")
        expect(page.locator("#view")).to_have_attribute("aria-busy", "false")
        good, stained = (browsing.on_screen(page, x, 85, (170, 340)) for x in (85, 255))
        page.mouse.click(*good)
        expect_counts(page, 2)
        expect(page.locator("#summary")).to_have_text("8 objects in 3 images; 1 failed")
        expect(page.locator("tbody td:last-child")).to_have_text(["pass", "✓", "1 failed"])
        expect(page.locator("#pointer")).to_contain_text("Passes")
        page.mouse.click(*stained, button="right")
        expect(page.locator("#notices")).to_contain_text("taught only good parts")
        expect(page.locator("#pointer")).to_contain_text("Fails: largest defect")
        wait_for_colour(page, DEFECT, present=True)
        assert site.state()["steps"] == 3
    found = ab.load(tmp_path / "a-counts/model.json").find(tmp_path / "c.png")
    assert found.passed[found.x.argsort()].tolist() == [True, False]


def test_an_object_in_a_stack_counts_once_and_is_mended_whole(tab, tmp_path, pond, pond_model):
    truth, slices = pond[1], np.stack([np.roll(pond[0], shift, 1) for shift in (0, 3, 6)])
    tifffile.imwrite(tmp_path / "a.tif", slices, imagej=True, metadata={"axes": "ZYX"})
    pond_model.save(tmp_path / "pond.json")
    once, apart = (
        sum(map(len, pond_model.find_all(tmp_path / "a.tif", per_slice=way)))
        for way in (False, True)
    )
    with opened(tmp_path, "a.tif", "--model", "pond.json") as site:
        page = tab(site.address)
        expect(page.locator("#summary")).to_have_text(f"{once} objects in 3 images")
        page.click("text=What counts")
        expect(page.locator("#image-count")).to_contain_text("more counted in other slices")
        page.select_option("#slices", "apart")
        expect(page.locator("#summary")).to_have_text(f"{apart} objects in 3 images")
        assert "--per-slice" in site.settled()["commands"]["sh"][1]
        page.click("#undo")
        expect(page.locator("#image-count")).to_contain_text("more counted in other slices")
        page.mouse.click(*on_object(page, truth, 0), button="right")
        page.keyboard.press("2")
        page.mouse.click(*on_object(page, truth, 1))
        expect(page.locator("#doing")).to_have_text("All saved")
        assert site.settled()["learned"] == 3
    model = ab.load(tmp_path / "a-counts/model.json")
    for number, found in enumerate(model.find_all(tmp_path / "a.tif", per_slice=True)):
        gaps = np.hypot(found.x[:, None] - truth.x - 3 * number, found.y[:, None] - truth.y)
        assert gaps[:, 0].min() > 10
        assert found.kind[gaps[:, 1] < 2.5].tolist() == ["leaf"] != [truth.kind[1]]
        assert found.marked.sum() == 1


def test_from_an_empty_page_to_a_count(tab, tmp_path):
    upright = {"size": 36, "image_shape": SHAPE, "angles": (0, 0), "scales": (1, 1)}
    image, truth = ab.simulate.scene({"heart": 6}, **upright, seed=2)
    with opened(tmp_path) as site:
        page = tab(site.address)
        expect(page.locator("#empty")).to_be_visible()
        page.evaluate(DROP, ["flat.png", cv2.imencode(".png", 0 * image)[1].tolist()])
        expect(page.locator("#learn")).to_be_enabled()
        # Both are sent at once, or learning might be over before the second click.
        page.evaluate("for (const id of ['learn', 'cancel']) document.getElementById(id).click()")
        expect(page.locator("#start-help")).to_contain_text("Learning has stopped")
        page.click("#resume")
        expect(page.locator("#notices")).to_contain_text("Nothing convincing recurs")

        cv2.imwrite(str(tmp_path / "hearts.png"), image)
        page.set_input_files("#image-files", tmp_path / "hearts.png")
        expect(page.locator("#image-name")).to_have_text("hearts.png")
        expect(page.locator("#blank")).to_be_hidden()
        edit_kind(page, "shape-0")
        page.fill("#kind-name", "heart")
        page.keyboard.press("Enter")
        corners = ab.simulate.outline("heart", 38, truth.x[0] + 0.5, truth.y[0] + 0.5)
        drag(page, at(page, *corners.min(0)), at(page, *corners.max(0)))
        wait_for_colour(page, template_colour(0), present=True)
        drag(page, at(page, 2, 2), at(page, 30, 30))
        expect(page.locator("#learn")).to_have_text("Learn from 2 boxes")
        page.click("#tool-select")
        page.mouse.click(*at(page, 15, 15))
        drag(page, at(page, 30, 30), at(page, 40, 20))
        expect(page.locator("#undo")).to_have_attribute("title", re.compile("a first box"))
        assert site.state()["examples"][1]["box"] == pytest.approx([2, 2, 38, 18], abs=1)
        page.keyboard.press("Delete")
        page.click("text=Learn from 1 box")
        expect(page.locator("#summary")).to_have_text(re.compile("[1-9] objects? in 2 images"))
        expect(page.locator("#doing")).to_have_text("All saved")
        expect(page.locator("#notices")).not_to_contain_text("Nothing convincing recurs")
        expect(page.locator("tr", has_text="flat.png")).to_contain_text("0?unsure")
        assert "hearts.png,0,heart," in (tmp_path / "activebasis-counts/counts.csv").read_text()

        (tmp_path / "saved.json").write_bytes(
            (tmp_path / "activebasis-counts/model.json").read_bytes()
        )
        page.click("#restart")
        expect(page.locator("#summary")).to_have_text("2 images")
        page.set_input_files("#model-file", tmp_path / "saved.json")
        expect(page.locator("thead")).to_contain_text("heart")
    expect(page.locator("#doing")).to_contain_text("The server has stopped")
