"""No edit that is made in a browser is lost, whatever befalls the worker, the server or a file."""

import csv
import os
import random
import re
import shlex
import signal
import time
import zipfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from browsing import at, drag, expect_counts, expect_drawn, on_object, opened
from playwright.sync_api import expect
from test_work import SAVED, Desk, table

import activebasis as ab

pytestmark = pytest.mark.skipif(not Path("/proc").is_dir(), reason="the worker is found in /proc")

EVERY_SHELL = """from activebasis.app import commands
from activebasis.cli.main import main
commands.SHELLS[:] = commands.QUOTING
main()"""
SENT = """async () => {
    const { state } = await import(new URL("app/page/state.js", document.baseURI));
    while (state.unsent.length) await new Promise(requestAnimationFrame);
}"""


@pytest.fixture(scope="module")
def labelled(pond, pond_model):
    """A model that has every object of the pond as a label, so that no count hangs on a score."""
    image, truth = pond
    return pond_model.teach(ab.Labels(image, points=np.c_[truth.x, truth.y], kinds=[*truth.kind]))


def lay_out(folder, pond, model, second="b.png"):
    (folder / "ponds" / second).parent.mkdir(parents=True)
    cv2.imwrite(str(folder / "ponds/a.png"), pond[0])
    cv2.imwrite(str(folder / "ponds" / second), pond[0][::-1, ::-1])
    model.save(folder / "pond.json")
    return folder / "ponds"


@pytest.fixture(scope="module")
def running(tmp_path_factory, pond, labelled):
    folder = tmp_path_factory.mktemp("work")
    ponds = lay_out(folder, pond, labelled, "it's $here/b [1].png")
    stack = np.stack([pond[0][::-1], pond[0][:, ::-1]])
    tifffile.imwrite(ponds / "c.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    with opened(folder, "ponds", "--model", "pond.json", python=("-c", EVERY_SHELL)) as site:
        yield site


@pytest.fixture
def page(running, tab):
    running.undo_edits()
    page = tab(running.address)
    page.click("tbody >> text=a.png")
    expect_counts(page, 4, 3)
    expect_drawn(page)
    running.settled()
    return page


def remove(page, truth, row):
    """Remove an object, and wait until the server has the edit."""
    page.mouse.click(*on_object(page, truth, row), button="right")
    page.evaluate(SENT)


def draw_region(page, right):
    page.keyboard.press("g")
    drag(page, at(page, 0.2, 0.2), at(page, right, 179.8))
    page.evaluate(SENT)


def test_a_click_is_learned_though_its_worker_is_killed(page, running, pond):
    assert running.signal_worker(signal.SIGSTOP)
    remove(page, pond[1], 0)
    expect(page.locator("#doing")).to_contain_text("Learning")
    assert running.signal_worker(signal.SIGKILL)
    expect_counts(page, 3, 3)
    expect(page.locator("#notices")).to_be_hidden()


def test_an_edit_and_an_image_that_failed_are_tried_again(page, running, pond):
    assert running.signal_worker(signal.SIGSTOP)
    remove(page, pond[1], 1)
    draw_region(page, 239)
    killed = None
    for _ in range(4):  # The edit is tried twice, and then the image.
        while not (worker := running.signal_worker(signal.SIGKILL, other_than=killed)):
            time.sleep(0.01)
        killed = worker
    expect(page.locator("#notices")).to_contain_text("An edit is kept")
    expect(page.locator("#notices")).to_contain_text("a.png: the work ended abruptly")
    page.click("text=Try again")
    expect_counts(page, 3, 3)
    expect(page.locator("#notices")).to_be_hidden()


def test_cancel_stops_the_work_and_undoes_nothing(page, running, pond):
    truth = pond[1]
    remove(page, truth, 2)
    expect_counts(page, 3, 3)
    assert running.signal_worker(signal.SIGSTOP)
    remove(page, truth, 6)
    draw_region(page, 120)
    page.click("#cancel")
    expect(page.locator("#doing")).to_contain_text("Stopped")
    expect(page.locator("#kinds output")).to_have_text(["3", "2"])
    page.click("#resume")
    kept = np.delete(truth.kind, [2, 6])[np.delete(truth.x, [2, 6]) < 120]
    expect_counts(page, np.sum(kept == "fish"), np.sum(kept == "leaf"))


def test_an_image_that_is_overwritten_loses_its_count_and_its_check(page, running, pond):
    row, file = page.locator("tbody tr", has_text="a.png"), running.folder / "ponds/a.png"
    remove(page, pond[1], 3)
    expect_counts(page, 3, 3)
    content = file.read_bytes()
    cv2.imwrite(str(file), 0 * pond[0])
    expect(row.locator("td")).to_have_text(["0?", "0?", "0?", "unsure"])
    file.write_bytes(content)
    expect(row.locator("td")).to_have_text(["6", "3", "3", "✓"])


def test_the_commands_repeat_every_count(page, running, cli, monkeypatch):
    for name in ("b [1].png", "c.tif"):
        page.locator("tbody button", has_text=name).first.click()
        with page.expect_response("**/do/edit?*"):
            page.click("#omit")
    running.edit("region", box="polygon:0,0,240,0,0,180")
    running.edit("plan", group="folder", gates={"big": "area>5"})
    page.click("tbody >> text=a.png")
    expect_drawn(page)
    page.click("#tool-region")
    page.select_option("#region-scope", "one")
    page.locator("#view").focus()
    draw_region(page, 150)
    expect(page.locator("#doing")).to_have_text("All saved")
    page.click("#take")
    monkeypatch.chdir(running.folder)
    for line in page.inner_text("#command code").splitlines():
        assert cli(*shlex.split(line)[1:])[0] == 0
    rows = table("RESULTS-2/summary.csv") + table("RESULTS/summary.csv")
    counted = [(row["image"], row["page"]) for row in rows[::2]]
    assert counted == [("ponds/a.png", "0"), ("ponds/c.tif", "1")]
    assert rows == table("ponds-counts/summary.csv")
    for shell, excluded in (
        ("PowerShell", "'ponds/it''s $here/b [1].png'"),
        ("Command Prompt", '"ponds/it\'s $here/b [1].png"'),
    ):
        page.select_option("#shell", shell)
        expect(page.locator("#command")).to_contain_text(f"--exclude {excluded}")


@contextmanager
def visited(tab, folder, *arguments):
    """Run the command and show its page; and end it by `kill -9`, with the tab still open."""
    with opened(folder, *arguments) as site:
        page = tab(site.address)
        expect(page.locator("#cwd")).not_to_be_empty()
        yield site, page
        page.evaluate(SENT)
        stopped = site.signal_worker(signal.SIGSTOP)
        site.process.kill()
        site.process.wait()
        if stopped:
            os.kill(stopped, signal.SIGCONT)  # It must then end by itself.
        page.close()


def test_edits_follow_a_renamed_folder_and_wait_while_it_is_away(tab, tmp_path, pond, labelled):
    folder, truth = lay_out(tmp_path, pond, labelled), pond[1]
    with visited(tab, tmp_path, "ponds") as (site, page):
        expect_drawn(page)
        drag(page, *(at(page, truth.x[0] + side, truth.y[0] + side) for side in (-22, 22)))
        draw_region(page, 239)
        page.keyboard.press("PageDown")
        page.click("#omit")
    folder = folder.rename(tmp_path / "lakes")
    (folder / "a.png").rename(folder / "first.png")
    with visited(tab, tmp_path, "lakes") as (site, page):
        expect(page.locator("tbody button")).to_have_text(["first.png"])
        page.click("text=Learn from 1 box")
        expect(page.locator("#command")).to_contain_text(
            "--region 0,0,239,180 --exclude lakes/b.png"
        )
        expect(page.locator("#image-count")).to_contain_text("object")
        site.settled()
        counts = (tmp_path / "ponds-counts/counts.csv").read_text()
        assert site.signal_worker(signal.SIGSTOP)
        remove(page, truth, 0)
    folder.rename(tmp_path / "away")
    with visited(tab, tmp_path, "--out", "ponds-counts") as (site, page):
        expect(page.locator("#notices")).to_contain_text("lakes is not there")
        expect(page.locator("#notices")).to_contain_text("will be once its image is back")
        assert (tmp_path / "ponds-counts/counts.csv").read_text() == counts
        (tmp_path / "away").rename(folder)
        expect(page.locator("tbody tr:not(.stale)")).to_contain_text("first.png")
        expect(page.locator("#notices")).not_to_contain_text(re.compile("not there|is kept"))
        site.settled()
    found = ab.load(tmp_path / "ponds-counts/model.json").find(pond[0], min_score=0.01)
    assert np.hypot(found.x - truth.x[0], found.y - truth.y[0]).min(initial=99) > 5


def test_work_that_the_release_saved_opens_whole(tab, tmp_path):
    zipfile.ZipFile(SAVED / "format-2-work.zip").extractall(tmp_path / "work")
    with visited(tab, tmp_path, "--out", "work") as (_, page):
        expect_counts(page, 3)
        expect(page.locator("thead")).to_contain_text("trout")
        expect(page.locator("tbody tr").last).to_have_text("b.png3✓")
        expect(page.locator("td.checked")).to_have_count(1)
        assert "area_um2" in next(csv.reader((tmp_path / "work/detections.csv").open()))
        page.click("#undo")
        expect(page.locator("tbody button")).to_have_text(["a.png", "b.png", "c.png"])


def random_edit(rng, page, truth):
    """Do something to an image, which is no edit if there is nothing to do it to just now."""
    name, row = rng.choice(["a.png", "b.png"]), rng.randrange(len(truth.x))
    what = rng.choice(["add", "remove"] * 2 + ["move", "check", "region", "omit", "score"])
    x, y = truth.x[row], truth.y[row]
    x, y = (x, y) if name == "a.png" else (239 - x, 179 - y)
    kind, right, score = rng.choice("12"), rng.randrange(120, 240), rng.choice(["0.4", "0.7"])
    if name == "b.png" and page.is_visible("#omitted"):
        page.click("#omitted summary")
        page.click("text=Bring back")
        page.evaluate("document.getElementById('omitted').open = false")
    page.click(f"tbody >> text={name}")
    expect_drawn(page)
    page.locator("#view").focus()
    if what == "add":
        for key in ("a", kind):
            page.keyboard.press(key)
        page.mouse.click(*at(page, x, y))
    elif what == "remove":
        page.mouse.click(*at(page, x, y), button="right")
    elif what == "move":
        page.keyboard.press("e")
        page.mouse.click(*at(page, x, y))
        drag(page, at(page, x, y), at(page, x + 4, y - 3))
    elif what == "check":
        page.keyboard.press("c")
    elif what == "region":
        draw_region(page, right)
    elif what == "omit" and name == "b.png":
        page.click("#omit")
    elif page.is_enabled("#threshold"):
        page.click("text=What counts")
        page.locator("#threshold").fill(score)
        page.click("text=What counts")
    page.evaluate(SENT)


def finish(site, page):
    """Wait until all is saved, and go on with whatever was stopped or has failed."""
    while (state := site.settled())["failed"] or not state["published"]:
        with page.expect_response("**/do/resume?*"):
            page.click("#resume")
    expect(page.locator("#doing")).to_have_text("All saved")
    expect(page.locator("tr.stale")).to_have_count(0)


def test_whatever_befalls_the_work_it_equals_a_replay_of_its_edits(
    tab, tmp_path, monkeypatch, pond, labelled
):
    """The environment's SEED plays another game."""
    rng, folder = random.Random(int(os.environ.get("SEED", 0))), lay_out(tmp_path, pond, labelled)
    events = ["edit"] * 20 + ["undo"] * 4 + ["redo", "die", "cancel"] * 2 + ["restart", "away"]
    rng.shuffle(events)
    done, undone = [], []

    def note(response):
        action = re.search(r"/do/(edit|undo|redo)\?", response.url)
        if action and response.ok and action[1] == "edit":
            done.append(response.request.post_data_json)
            undone.clear()
        elif action and response.ok:
            source, target = (done, undone) if action[1] == "undo" else (undone, done)
            target.append(source.pop())

    with ExitStack() as run:

        def start(*arguments):
            run.close()
            site, page = run.enter_context(visited(tab, tmp_path, *arguments, "--out", "out"))
            page.on("response", note)
            return site, page

        site, page = start(folder, "--model", "pond.json")
        finish(site, page)
        names = {row["key"]: Path(row["name"]).name for row in site.state()["images"]}
        for event in events:
            if event == "edit":
                random_edit(rng, page, pond[1])
            elif event in ("undo", "redo") and (done if event == "undo" else undone):
                with page.expect_response(f"**/do/{event}?*"):
                    page.click(f"#{event}")
                expect(page.locator("#redo" if event == "undo" else "#undo")).to_be_enabled()
            elif event == "die":
                site.signal_worker(signal.SIGKILL)
            elif event == "cancel":
                with page.expect_response("**/do/cancel?*"):
                    page.dispatch_event("#cancel", "click")  # The work may end at any moment.
            elif event == "restart":
                site, page = start(folder, "--model", "pond.json")
            elif event == "away":
                run.close()
                folder = folder.rename(tmp_path / "lakes")
                start()[0].settled()
                site, page = start(folder)
                finish(site, page)
        finish(site, page)
        assert site.state()["latest"][-1] == done[-1]["id"]
    monkeypatch.chdir(tmp_path)
    assert [edit.id for edit in Desk().space.history.done[1:]] == [edit["id"] for edit in done]
    assert {"mark", "replace"} <= {edit["type"] for edit in done}
    replay = Desk(folder, out="replay", model=ab.load("pond.json"))
    for edit in done:
        replay.edit(edit.pop("type"), names.get(edit.pop("image", None)), **edit)
    replay.settled()
    model = replay.space.store.model_file(replay.space.learned)
    assert Path("out/model.json").read_bytes() == model.read_bytes()
    for name in ("detections.csv", "counts.csv"):
        assert Path("out", name).read_bytes() == Path("replay", name).read_bytes()
