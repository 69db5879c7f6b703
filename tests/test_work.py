"""The page's work, without a browser: no edit is lost, and each does what the person saw."""

import csv
import io
import multiprocessing
import os
import random
import shlex
import shutil
import time
import timeit
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

import cv2
import msgspec
import numpy as np
import pytest
import shapely
import tifffile

import activebasis as ab
from activebasis.app import output
from activebasis.app.auditing import start_audit
from activebasis.app.commands import QUOTING
from activebasis.app.edits import Check, Edit, Mark, Omit, Region
from activebasis.app.history import digest
from activebasis.app.overview import overview
from activebasis.app.scheduler import working
from activebasis.app.store import Store, default_folder
from activebasis.app.takeaway import errand_task
from activebasis.app.tasks import next_task
from activebasis.app.tiles import View
from activebasis.app.worker import DIED, DiedError, StoppedError, Worker
from activebasis.app.workspace import Errand, Workspace
from activebasis.counting.method import Counting
from activebasis.errors import InputError

SAVED = Path(__file__).with_name("page")
BOX = 0, 0, 150, 180


class Desk:
    """A workspace whose tasks are run here, one at a time."""

    def __init__(self, *paths, out="out", model=None):
        self.space = Workspace(Store(Path(out).absolute()), [Path(p).absolute() for p in paths])
        if model:
            self.space.load(model, "model.json", again=False)

    def edit(self, what, image=None, **fields):
        fields |= {"image": self.key(image)} if image else {}
        edit = msgspec.convert({"type": what, "id": uuid4().hex, **fields}, Edit)
        self.space.edit(edit)
        return edit

    def key(self, name):
        return next(k for k, one in self.space.images.items() if one.page.name.endswith(name))

    def step(self, ending="finish"):
        """Do one task, if there is any: to its end, or until its worker or the server is killed."""
        if (task := next_task(self.space)) and ending == "die":
            with suppress(DiedError):  # The scheduler tells it, and waits to be asked again.
                task.fail(DiedError(DIED))
        elif task:
            try:
                result = task.work()
            except InputError as error:
                task.fail(error)
            else:
                ending == "finish" and task.finish(result)
        return task

    def settled(self):
        while self.step():
            pass
        return msgspec.to_builtins(overview(self.space))

    def rows(self):
        return {Path(row["name"]).name: row for row in self.settled()["images"]}

    def found(self, image):
        self.settled()
        return self.space.store.model(self.space.learned).find(image)

    def notices(self):
        return " ".join(text for _, text in self.settled()["notices"])


def total(row):
    return sum(row["counts"].values())


def table(path):
    return list(csv.DictReader(io.StringIO(Path(path).read_text())))


def spot(found, row):
    """Return an object as the page names it."""
    return float(found.x[row]), float(found.y[row]), 0.3 * float(found.height[row])


@pytest.fixture
def ponds(tmp_path, monkeypatch, pond):
    monkeypatch.chdir(tmp_path)
    Path("ponds").mkdir()
    for name, image in (("a", pond[0]), ("b", pond[0][::-1, ::-1])):
        cv2.imwrite(f"ponds/{name}.png", image)
    return Path("ponds")


@pytest.fixture
def desk(ponds, pond_model):
    return Desk(ponds, model=pond_model)


@pytest.fixture(scope="module")
def seen(pond, pond_model):
    return pond_model.find(pond[0])


def test_a_click_is_learned_though_its_worker_is_killed(desk, seen):
    desk.edit("replace", "a.png", gone=[spot(seen, 0)])
    with working(desk.space):
        while not (workers := [p for p in multiprocessing.active_children() if "Spawn" in p.name]):
            time.sleep(0.01)
        assert desk.space.unlearned
        workers[0].kill()
        while desk.space.unlearned:
            time.sleep(0.05)
    assert not desk.space.history.held
    assert total(desk.rows()["a.png"]) == len(seen) - 1


def test_work_that_is_no_longer_wanted_is_interrupted_and_its_process_kept(monkeypatch):
    monkeypatch.setattr("activebasis.app.worker.GRACE", 1e6)
    worker = Worker()
    run = partial(worker.run, listener=print, wanted=lambda: False, interruptible=True)
    try:
        process = run(os.getpid, wanted=lambda: True)
        with pytest.raises(StoppedError):
            run(partial(timeit.timeit, "time.sleep(0.01)", "import time", number=3000))
        assert run(os.getpid, wanted=lambda: True) == process
    finally:
        worker.stop()


def test_a_preview_shows_the_objects_that_the_result_then_has(desk, seen, monkeypatch):
    monkeypatch.setattr("activebasis.app.tasks.MANY", 1)
    desk.settled()
    moved = {"kind": "fish", "box": (float(seen.x[0]) - 9, float(seen.y[0]) - 9, 20, 20)}
    desk.edit("replace", "a.png", gone=[spot(seen, 0), spot(seen, 1)], new=[moved])
    desk.step()
    shown = []
    for is_final in (False, True):
        desk.step()
        row = overview(desk.space)["images"][0]
        assert (row["current"], row["age"], total(row)) == (is_final, 1, len(seen) - 1)
        file = desk.space.results.objects(row["key"], row["result"])
        shown.append([mark[:8] for mark in msgspec.json.decode(file.read_bytes())["marks"]])
    assert shown[0] == shown[1]


def test_the_first_click_on_an_image_that_was_counted_unseen_needs_no_search(desk, monkeypatch):
    desk.settled()
    monkeypatch.setattr("activebasis.teaching.memory._kept", {})
    desk.space.view(desk.key("b.png"))
    before = desk.rows()["b.png"]
    first = desk.space.prepared.objects(desk.space.store).marks[0]
    monkeypatch.setattr(Counting, "propose", lambda *_: pytest.fail("it was searched again"))
    desk.edit("replace", "b.png", gone=[(first.x, first.y, 6)])
    assert [desk.step().title for _ in range(2)] == ["Learning", "Counting"]
    assert total(overview(desk.space)["images"][1]) == total(before) - 1


def test_resume_tries_again_an_edit_and_an_image_that_failed(desk, seen):
    desk.edit("replace", "a.png", gone=[spot(seen, 0)])
    desk.step("die")
    desk.step("die")
    assert "abruptly" in desk.rows()["a.png"]["problem"]
    assert "An edit is kept" in desk.notices()
    desk.space.resume()
    assert total(desk.rows()["a.png"]) == len(seen) - 1
    assert not desk.notices()
    assert not desk.settled()["failed"]


def test_cancel_stops_the_work_and_undoes_nothing(desk, seen):
    made = desk.edit("replace", "a.png", gone=[spot(seen, 0)]), desk.edit("region", box=BOX)
    desk.space.cancel()
    assert not desk.step()
    assert desk.space.history.done[1:] == made
    desk.space.resume()
    assert desk.settled()["learned"] == 2


def test_edits_wait_for_a_folder_that_is_away_and_follow_it_to_its_new_name(desk, ponds, seen):
    desk.edit("region", "a.png", box=(0, 0, 239, 180))
    desk.edit("omit", "b.png")
    desk.settled()
    counts = Path("out/counts.csv").read_text()
    desk.edit("replace", "a.png", gone=[spot(seen, 0)])
    ponds.rename("lakes")
    away = Desk()
    assert "ponds is not there" in away.notices()
    assert "once its image is back" in away.notices()
    assert Path("out/counts.csv").read_text() == counts
    Path("lakes/a.png").rename("lakes/first.png")
    back = Desk("lakes")
    [(name, row)] = back.rows().items()
    assert (name, row["region"], total(row)) == ("first.png", (0, 0, 239, 180), len(seen) - 1)
    assert not back.notices()


def test_later_edits_are_learned_while_one_waits(desk, seen):
    desk.edit("replace", "a.png", gone=[spot(seen, 0)])
    desk.edit("rename", kind="fish", name="trout")
    Path("ponds/a.png").rename("a.png")  # The page has not noticed yet.
    assert "trout" in desk.rows()["b.png"]["counts"]
    desk.space.resume()
    Path("a.png").rename("ponds/a.png")
    desk.space.looked = 0
    desk.space.look_again()
    assert total(desk.rows()["a.png"]) == len(seen) - 1


def test_boxes_are_learned_from_after_a_move_and_can_be_amended(ponds, seen):
    boxes = [
        (x - 22, y - 22, 44, 44) for x, y in zip(seen.x.tolist(), seen.y.tolist(), strict=True)
    ]
    desk = Desk(ponds, out=default_folder([ponds]))
    good, bad = (desk.edit("mark", "a.png", box=boxes[n], kind=f"kind {n}") for n in (0, 1))
    desk.edit("omit", "b.png")
    ponds.rename("lakes")
    assert default_folder([Path("lakes")]) == Path("ponds-counts")
    with pytest.raises(InputError, match="not there"):
        Desk(out="ponds-counts").edit("learn")
    desk = Desk("lakes", out="ponds-counts")
    desk.edit("learn")
    desk.edit("amend", example=bad.id)
    assert [*desk.rows()["a.png"]["counts"]] == ["kind 0"]
    with pytest.raises(InputError, match="only box"):
        desk.edit("amend", example=good.id)
    desk.edit("amend", example=good.id, box=boxes[2])
    assert [box.box for box in desk.space.history.examples] == [boxes[2]]
    assert not desk.space.learned


def test_an_image_that_is_overwritten_is_another(desk, pond):
    desk.edit("check", "a.png", boxes=[(20, 20, 40, 40)], kinds=["leaf"])
    assert (total(row := desk.rows()["a.png"]), row["checked"]) == (1, True)
    for image, checked in ((pond[0][::-1], False), (pond[0], True)):
        cv2.imwrite("ponds/a.png", image)
        desk.space.looked = 0
        desk.space.look_again()
        assert (total(row := desk.rows()["a.png"]) == 1) == row["checked"] == checked


def test_a_region_for_every_image_leaves_those_of_single_images(desk):
    desk.edit("region", "a.png", box=BOX)
    desk.edit("region", box="circle:90,90,50")
    assert desk.space.history.regions == {desk.key("a.png"): BOX, None: "circle:90,90,50"}
    desk.edit("region", "a.png", common=True)
    assert desk.space.history.regions == {None: "circle:90,90,50"}


def test_the_releases_work_finds_its_images_after_a_move(ponds):
    a, b = (digest((bytes(ponds.absolute() / name), 0)) for name in ("a.png", "b.png"))
    regions = [(a, BOX), (None, (0, 0, 9, 9)), (b, BOX)]
    done = [{"type": "region", "id": "1", "image": key, "box": box} for key, box in regions]
    work = {"format": "activebasis page", "version": 1, "done": done, "undone": []}
    store = Store(Path("out"))
    store.write(store.work_file, msgspec.json.encode(work | {"sources": [bytes(ponds.absolute())]}))
    ponds.rename("lakes")
    Desk()
    assert [row["region"] for row in Desk("lakes").rows().values()] == [(0, 0, 9, 9), BOX]


def test_the_releases_edits_name_the_models_that_it_saved(tmp_path):
    zipfile.ZipFile(SAVED / "format-2-work.zip").extractall(tmp_path)
    space = Desk(out=tmp_path).space
    assert [type(step.edit) for step in space.history.steps][1::2] == [Mark, Check]
    assert not space.unlearned


def test_work_of_version_2_opens_whole(tmp_path):
    zipfile.ZipFile(SAVED / "work-version-2.zip").extractall(tmp_path)
    desk = Desk(out=tmp_path)
    assert not desk.space.unlearned
    state = desk.settled()
    assert [(r["region"], r["checked"]) for r in state["images"]] == [("circle:120,90,200", True)]
    assert total(state["images"][0]) == 2
    assert (state["minScore"], state["plan"]["group"]) == (0.6, "folder")
    assert [window["tally"]["count"] for window in state["audit"]["windows"]] == [1, 1]
    assert "once its image is back" in desk.notices()


def test_a_dropped_folder_keeps_its_subfolders_and_counts_once(ponds):
    desk = Desk("ponds/a.png")
    for name, is_new in (("day/wet/b.png", True), ("wet/b.png", False), ("a.png", False)):
        received = Path(shutil.copy(ponds / Path(name).name, "received"))
        assert desk.space.add_image(received, name)[1] == is_new
    for space in (desk.space, Desk().space):
        names = [image.page.name for image in space.counted]
        assert names == ["ponds/a.png", "out/dropped/day/wet/b.png"]
    assert [*Desk().space.images] == [*desk.space.images]


def test_a_damaged_image_is_told_without_the_decoders_words(ponds, pond_model):
    Path("ponds/b.png").write_bytes(Path("ponds/b.png").read_bytes()[:900])
    row = Desk("ponds/b.png", model=pond_model).rows()["b.png"]
    assert row["problem"] == "ponds/b.png: the file is cut off or damaged"


def test_removing_what_has_gone_takes_no_neighbour(desk, pond, seen):
    x, y, _ = spot(seen, 0)
    # As if a match had been shown on the object's edge, and a later result no longer had it.
    desk.edit("replace", "a.png", gone=[(x + 8, y, 0.45 * 8)])
    found = desk.found(pond[0])
    assert np.hypot(found.x - x, found.y - y).min() < 1


@pytest.mark.shared
def test_a_second_quick_removal_takes_no_overlapping_neighbour(shared, tmp_path):
    image = shared / "data/repeats/blood_cells/BloodImage_00032.jpg"
    model = ab.learn(image, examples=[ab.Example(image, (391, 160, 104, 100))])
    found, desk = model.find(image), Desk(image, out=tmp_path, model=model)
    centres = np.c_[found.x, found.y]
    gaps = np.abs(centres[:, None] - centres).max(2) + 1e6 * np.eye(len(found))
    row = gaps.min(1).argmin()
    x, y, reach = spot(found, row)
    for _ in range(2):  # The second finds its object gone, and the nearest other is a neighbour.
        desk.edit("replace", image.name, gone=[(x, y, min(reach, 0.45 * float(gaps.min())))])
    desk.settled()
    [marks] = desk.space.store.model(desk.space.learned).dictionary.marks
    refused = np.array(marks.refused)
    inside = np.linalg.norm(centres[:, None] - refused[:, 1:3], axis=2) < refused[:, 3]
    assert np.flatnonzero(inside.any(1)).tolist() == [row]


def test_objects_are_split_merged_and_given_a_new_kind_as_drawn(desk, pond, seen):
    x, y, _ = spot(seen, 0)

    def drawn(kind, left, width):
        corners = shapely.get_coordinates(shapely.box(left, y - 12, left + width, y + 12))[:-1]
        return {"kind": kind, "box": (left + 0.5, y - 11.5, width, 24), "outline": corners.tolist()}

    halves = [drawn("leaf", x - 16, 16), drawn("leaf", x, 16)]
    desk.edit("replace", "a.png", gone=[spot(seen, 0)], new=halves)
    found = desk.found(pond[0])
    near = found[np.hypot(found.x - x, found.y - y) < 16]
    assert (near.x - x).tolist() == pytest.approx([-8, 8], abs=0.01)
    assert near.area.tolist() == pytest.approx([16 * 24] * 2, rel=0.02)
    gone = [(x - 8, y, 4), (x + 8, y, 4)]
    desk.edit("replace", "a.png", gone=gone, new=[drawn("snail", x - 16, 32)])
    found = desk.found(pond[0])
    near = found[np.hypot(found.x - x, found.y - y) < 16]
    assert (near.kind.tolist(), *near.area) == (["snail"], pytest.approx(32 * 24, rel=0.02))


def test_a_check_holds_only_in_the_shape_that_was_shown(desk, pond, seen):
    x, y, _ = spot(seen, 0)
    ring = shapely.get_coordinates(shapely.Point(x, y).buffer(12)).tolist()
    desk.edit(
        "check", "a.png", boxes=[], kinds=[], region=f"circle:{x:.0f},{y:.0f},12", edges=[ring]
    )
    assert len(desk.found(pond[0])) == len(seen) - 1


def test_the_commands_repeat_every_count(ponds, pond, pond_model, cli):
    Path("ponds/$it's here").mkdir()
    Path("ponds/b.png").rename("ponds/$it's here/b [1].png")
    stack = np.stack([pond[0][::-1], pond[0][:, ::-1]])
    tifffile.imwrite("ponds/c.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    desk = Desk(ponds, model=pond_model)
    desk.edit("omit", "b [1].png")
    desk.edit("omit", "c.tif")
    desk.edit("region", box="polygon:0,0,240,0,0,180")
    desk.edit("region", "a.png", box="circle:120,90,70")
    desk.edit("plan", group="folder", gates={"big": "area>5"})
    rows = []
    pond_model.save("out/model.json")
    for number, line in enumerate(desk.settled()["commands"]["sh"][0].splitlines()):
        assert cli(*shlex.split(line)[1:])[0] == 0
        rows += table(f"RESULTS{'-2' * number}/summary.csv")
    assert [(row["image"], row["page"]) for row in rows[::2]] == [
        ("ponds/c.tif", "1"),
        ("ponds/a.png", "0"),
    ]
    assert rows[2:] + rows[:2] == table("out/summary.csv")


def test_a_stack_is_counted_exported_and_repeated_as_the_command_does_it(pond, pond_model, cli):
    slices = np.stack([np.roll(pond[0], shift, 1) for shift in range(4)])
    tifffile.imwrite("c.tif", slices, imagej=True, metadata={"axes": "ZYX"})
    desk = Desk("c.tif", out="stack", model=pond_model)
    keys = [*desk.space.images]
    desk.space.edit(Omit("1", keys[0]))
    for key, box in ((keys[1], (0, 0, 9, 9)), (keys[3], BOX)):
        desk.space.edit(Region(key, box, key))
    state = desk.settled()
    assert [row["region"] for row in state["images"]] == [BOX] * 3
    assert sum(map(total, state["images"])) == len(pond_model.find(slices[2], region=BOX))
    pond_model.save("stack/model.json")
    assert cli(*shlex.split(state["commands"]["sh"][0])[1:], "--export", "coco")[0] == 0
    for name in ("detections.csv", "summary.csv"):
        assert table(f"stack/{name}") == table(f"RESULTS/{name}")
    desk.space.ask(errand := Errand("coco"))
    desk.settled()
    exported = zipfile.ZipFile(errand.file.result()).read("coco.json")
    assert exported == Path("RESULTS/coco.json").read_bytes()


@pytest.mark.parametrize(
    ("word", "powershell", "cmd"),
    [
        (r"C:\scans\a.png", r"C:\scans\a.png", r"C:\scans\a.png"),
        ("0,0,150,180", "'0,0,150,180'", '"0,0,150,180"'),
        ("big=area>5", "'big=area>5'", '"big=area>5"'),
        ("R&D's $5", "'R&D''s $5'", '"R&D\'s $5"'),
        ("5%TEMP%", "'5%TEMP%'", '"5"^%"TEMP"^%""'),
        ("my scans\\", "'my scans\\'", '"my scans\\\\"'),
    ],
)
def test_a_word_is_quoted_for_windows_shells(word, powershell, cmd):
    assert (QUOTING["PowerShell"](word), QUOTING["Command Prompt"](word)) == (powershell, cmd)


@pytest.mark.parametrize("text", ["polygon:1,2,3,4", "polygon:1,2,3,4,5", "polygon:a,b,c,d,e,f"])
def test_a_wrong_polygon_is_named(text, pond_model):
    with pytest.raises(InputError, match="is not polygon:X,Y"):
        pond_model.counting(region=text)


def test_the_audit_is_the_librarys_and_outlives_a_restart(desk, ponds, pond_model):
    desk.edit("region", box="circle:120,90,85")
    desk.settled()
    start_audit(desk.space, 4)
    expected = ab.audit(pond_model.find_all(ponds, region="circle:120,90,85"), 4)
    audit = desk.settled()["audit"]
    assert [window["box"] for window in audit["windows"]] == [w.box for w in expected.windows]
    for number in range(4):
        desk.edit("tally", survey=audit["id"], window=number, count=number)
    audit = (desk := Desk()).settled()["audit"]
    assert (audit["total"], audit["outdated"]) == (str(expected.estimate(range(4))), False)
    desk.edit("omit", "b.png")
    assert overview(desk.space)["audit"]["outdated"]


def test_the_picture_and_the_report_show_the_chosen_view(desk, monkeypatch):
    desk.edit("scale", pixel_size="0.5um")
    desk.settled()
    thumbnails, encode = [], output.jpeg_bytes
    monkeypatch.setattr(output, "jpeg_bytes", lambda rgb: thumbnails.append(rgb) or encode(rgb))

    def taken(what, image, view):
        desk.space.ask(errand := Errand(what, image, ["dots"], view))
        task = errand_task(desk.space, errand, searched=True)
        task.finish(task.work())
        return errand.file.result()

    plain, bright = (
        cv2.imread(str(taken("picture.png", desk.key("a.png"), View(white=w)))) for w in (1, 0.2)
    )
    assert np.median(plain) < 250 < np.median(bright)
    report = taken("report.html", None, View(white=0.2)).read_text()
    assert [np.median(rgb) for rgb in thumbnails] == [255, 255]
    assert '"scale":{"length":0.5,"unit":"um"}' in report


def random_edit(rng, truth):
    row, image = rng.randrange(len(truth.x)), rng.choice(["a.png", "b.png"])
    x, y = float(truth.x[row]), float(truth.y[row])
    x, y = (x, y) if image == "a.png" else (239 - x, 179 - y)
    kind = rng.choice(["fish", "leaf"])
    moved = {"kind": kind, "box": (x - 15, y - 10, 34, 22)}
    return rng.choice(
        [
            ("mark", image, {"point": (x, y), "kind": kind}),
            ("mark", image, {"point": (x, y), "negative": True}),
            ("mark", image, {"point": (9000, y)}),
            ("replace", image, {"gone": [(x, y, 6)]}),
            ("replace", image, {"gone": [(x, y, 6)], "new": [moved]}),
            ("check", image, {"boxes": [moved["box"]], "kinds": [kind], "region": (0, 0, 99, 99)}),
            ("region", rng.choice([image, None]), {"box": (0, 0, rng.randrange(99, 240), 180)}),
            ("omit", "b.png", {"back": rng.random() < 0.7}),
            ("threshold", None, {"score": rng.choice([0.4, 0.7])}),
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_whatever_befalls_the_work_it_equals_a_replay_of_its_edits(desk, pond, pond_model, seed):
    rng, folder, done, undone = random.Random(seed), Path("ponds"), [], []
    events = ["edit"] * 14 + ["undo"] * 3 + ["work"] * 8
    events += ["redo", "die", "kill", "cancel", "away", "move"] * 2
    rng.shuffle(events)
    for number, event in enumerate(events):
        if event == "edit":
            what, image, fields = made = random_edit(rng, pond[1])
            done, undone = [*done, (desk.edit(what, image, **fields).id, made)], []
        elif event in ("undo", "redo"):
            source, target = (done, undone) if event == "undo" else (undone, done)
            if source:
                desk.space.step(source[-1][0], back=event == "undo")
                target.append(source.pop())
        elif event in ("work", "die"):
            desk.step("finish" if event == "work" else event)
        elif event == "cancel":
            desk.space.cancel()
        else:
            desk.step("kill")
            if event != "kill":
                folder = folder.rename(f"ponds-{number}")
            if event == "away":
                Desk().settled()
            desk = Desk(folder)
    desk.space.resume()
    desk.settled()
    replay = Desk(folder, out="replay", model=pond_model)
    for _, (what, image, fields) in done:
        replay.edit(what, image, **fields)
    replay.settled()
    assert [edit.id for edit in desk.space.history.done[1:]] == [name for name, _ in done]
    model, again = (one.space.store.model_file(one.space.learned) for one in (desk, replay))
    assert ab.load(model).dictionary.marks
    assert model.read_bytes() == again.read_bytes()
    for name in ("detections.csv", "counts.csv"):
        assert Path("out", name).read_bytes() == Path("replay", name).read_bytes()
