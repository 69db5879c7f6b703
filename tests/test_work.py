"""The page's tasks, one at a time and without a browser."""

import csv
import io
import shlex
import zipfile
from pathlib import Path
from uuid import uuid4

import cv2
import msgspec
import numpy as np
import pytest
import shapely
import tifffile

import activebasis as ab
from activebasis.api.provenance import digest
from activebasis.app.auditing import start_audit
from activebasis.app.commands import QUOTING
from activebasis.app.edits import Check, Edit, Mark, Omit, Region
from activebasis.app.overview import overview
from activebasis.app.store import Store, default_folder
from activebasis.app.tasks import next_task
from activebasis.app.workspace import Download, Workspace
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

    def step(self):
        """Do one task, if there is any."""
        if task := next_task(self.space):
            try:
                result = task.work()
            except InputError as error:
                task.fail(error)
            else:
                task.finish(result)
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
        objects = desk.space.results.objects(row["key"], row["result"])
        shown.append([mark[:8] for mark in msgspec.json.decode(objects)["marks"]])
    assert shown[0] == shown[1]


def test_the_first_click_on_an_image_that_was_counted_unseen_needs_no_search(desk, monkeypatch):
    desk.settled()
    for cache in ("_kept", "_latest"):
        monkeypatch.setattr(f"activebasis.teaching.memory.{cache}", {})
    desk.space.view(desk.key("b.png"))
    before = desk.rows()["b.png"]
    first = desk.space.prepared.objects(desk.space.store).marks[0]
    monkeypatch.setattr(Counting, "propose", lambda *_: pytest.fail("it was searched again"))
    desk.edit("replace", "b.png", gone=[(first.x, first.y, 6)])
    assert [desk.step().title for _ in range(2)] == ["Learning", "Counting"]
    assert total(overview(desk.space)["images"][1]) == total(before) - 1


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


def test_first_boxes_are_amended_once_their_image_is_there(ponds, seen):
    boxes = [
        (x - 22, y - 22, 44, 44) for x, y in zip(seen.x.tolist(), seen.y.tolist(), strict=True)
    ]
    desk = Desk(ponds, out=default_folder([ponds]))
    good, bad = (desk.edit("mark", "a.png", box=boxes[n], kind=f"kind {n}") for n in (0, 1))
    desk.edit("omit", "b.png")
    ponds.rename("lakes")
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


def test_a_split_holds_in_the_slices_of_its_object_and_spares_one_above(ponds, pond, pond_model):
    empty = np.full_like(pond[0], np.median(pond[0]))
    seen = pond_model.find(pond[0])
    (x, y, reach), leaf = spot(seen, 0), seen[seen.kind == "leaf"]
    # The object above is a leaf, since a copy of the refused fish would be unlearned.
    above = np.roll(pond[0], (round(y - leaf.y[-1]), round(x - leaf.x[-1])), (0, 1))
    slices = [pond[0], np.roll(pond[0], 2, 1), empty, empty, above]
    tifffile.imwrite("c.tif", np.stack(slices), imagej=True, metadata={"axes": "ZYX"})
    desk = Desk("c.tif", model=pond_model)
    halves = [{"kind": "leaf", "box": (left, y - 12, 16, 24)} for left in (x - 16, x)]
    desk.edit("replace", "c.tif", gone=[(x, y, reach)], new=halves)
    desk.step()
    found = desk.space.store.model(desk.space.learned).find_all("c.tif")
    near = [one[np.hypot(one.x - x, one.y - y) < 16] for one in found]
    columns = [np.c_[one.marked, one.added["z_first"], one.added["z_last"]] for one in near]
    assert np.vstack(columns).tolist() == [[True, 0, 1], [True, 0, 1], [False, 4, 4]]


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
    file = desk.space.ask(Download("coco"))
    desk.settled()
    exported = zipfile.ZipFile(file.result()).read("coco.json")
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
