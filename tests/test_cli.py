"""The commands, as they are typed."""

import csv
import os
import shutil
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import blobs
import numpy as np
import pytest
import roifile
import tifffile
from PIL import Image

import activebasis as ab
from activebasis.api.finding import with_near_misses
from activebasis.cli.examples import examples_from_flags, split_example
from activebasis.cli.terminal import COMPILING
from activebasis.counting.method import Counting
from activebasis.errors import InputWarning

FIND = ("find", "model.json", "in", "--out", "out")


@pytest.fixture(autouse=True)
def _inputs(tmp_path, pond, pond_model):
    (tmp_path / "in").mkdir()
    Image.fromarray(pond[0]).save(tmp_path / "in/pond.png")
    pond_model.save(tmp_path / "model.json")


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def counts():
    return [(r["image"], r["page"], r["kind"], int(r["count"])) for r in rows_of("out/counts.csv")]


def box_of(truth, row):
    """Return left, top, width and height around one object, in whole pixels."""
    pose = truth.x[row] + 0.5, truth.y[row] + 0.5, truth.angle[row]
    corners = ab.simulate.outline(truth.kind[row], 44, *pose)
    return np.rint([*corners.min(axis=0), *np.ptp(corners, axis=0)]).astype(int).tolist()


def test_find_writes_what_python_finds(cli, pond_model):
    status, said, _ = cli(*FIND, "in/pond.png", "--pixel-size", "2nm", "--export", "labels")
    assert (status, said.splitlines()[0]) == (0, "Found 7 objects in 1 image.")
    rows, found = rows_of("out/detections.csv"), pond_model.find("in/pond.png")
    np.testing.assert_allclose([float(row["x_nm"]) for row in rows], 2 * found.x, atol=0.01)
    np.testing.assert_array_equal(np.unique(tifffile.imread("out/labels/pond.tif")), range(8))


def test_near_misses_reach_the_report_and_no_table(cli, pond_model):
    between = np.mean(pond_model.find("in/pond.png").score[2:4])
    assert cli(*FIND, "--min-score", between)[0] == 0
    assert cli(*FIND[:-1], "bare", "--min-score", between, "--no-rejected")[0] == 0
    assert rows_of("out/detections.csv") == rows_of("bare/detections.csv")
    assert os.path.getsize("out/report.html") > os.path.getsize("bare/report.html")


def test_flags_narrow_the_search(cli, pond):
    mask = np.zeros(pond[0].shape, np.uint8)
    mask[:, :120] = 255
    Image.fromarray(mask).save("mask.png")
    on_left = np.sum(pond[1].x < 119.5)
    for flags, count in (
        (["--region", "0,0,120,180"], on_left),
        (["--region", "mask.png"], on_left),
        (["--max-count", "2", "--angles", "-180,180", "--scales", "0.9,1.1"], 2),
        (["--min-score", "1"], 0),
    ):
        assert cli(*FIND, "--overwrite", *flags)[0] == 0
        assert len(rows_of("out/detections.csv")) == count


def test_bad_files_are_named_and_the_rest_is_done(cli, pond):
    Path("in/empty.png").touch()
    Image.new("L", (5, 5)).save("in/tiny.png")
    tifffile.imwrite("in/stack.tif", np.stack([pond[0] * 0, pond[0]]).astype(np.uint16))
    status, _, errors = cli(*FIND, "missing.png")
    assert status == 1
    named = [line.split(": ")[:2] for line in errors.splitlines() if line != COMPILING]
    assert named == [
        ["note", "in/stack.tif"],
        ["error", "in/empty.png"],
        ["error", "in/tiny.png"],
        ["error", "missing.png"],
    ]
    assert "one flat value" in errors
    assert [count for *_, count in counts()] == [4, 3, 0, 0, 4, 3]
    assert "in/empty.png: the file is empty" in Path("out/report.html").read_text("utf-8")


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_names_stay_text(cli):
    names = ["=leaf.png", "<b>leaf.png", 'a, "b".png']
    for name in names:
        shutil.copy("in/pond.png", name)
    assert cli("find", "model.json", *names, "--out", "out")[0] == 0
    assert [row[0] for row in counts()[::2]] == ["'=leaf.png", *names[1:]]
    assert "<b>leaf.png" not in Path("out/report.html").read_text("utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_folders_and_kinds_whose_names_are_not_unicode_are_written_escaped(cli):
    name = os.fsdecode(b"caf\xe9")
    Path(name).mkdir()
    assert cli("kinds", "model.json", "--rename", f"fish={name}", "--out", "new.json")[0] == 0
    assert cli("find", "new.json", "in", name, "--out", "out")[0] == 1
    assert counts()[0][2] == split_example(f"a.png:1,2,3,4,{name}")[2] == r"caf\xe9"
    assert r"caf\xe9: the folder holds no images" in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("find in/pond.png in --out out", 1, "in/pond.png: not a model file"),
        ("find . in --out out", 1, "this is a folder; name the file of a model"),
        ("classify model.json in --out out", 1, "a model from `learn`, not a classifier"),
        ("find model.json in --out model.json/out", 1, "model.json/out: cannot write there"),
        ("find model.json in --out out --min-score 2", 2, "from 0 to 1"),
        ("find model.json in --out out --angles 5", 2, "LOW,HIGH"),
        ("find model.json in --out out --region 1,2,3", 2, "LEFT,TOP,WIDTH,HEIGHT"),
        ("find model.json in --out out --pixel-size 0,65um", 2, "decimal point"),
        ("find model.json in --out out --export pdf", 2, "pdf"),
        ("find model.json gone.png --out out", 1, "gone.png: No such file"),
        ("learn --out out", 2, "give some images"),
        ("learn in --out out --size -4", 2, "size"),
        ("learn in --out out --example in/pond.png:1,2,3", 2, "LEFT,TOP,WIDTH,HEIGHT"),
        ("learn in --out out --example in/pond.png 1,2,30,40", 2, "FILE:LEFT,TOP,WIDTH,HEIGHT"),
        ("learn in --out out --example in/pond.png,1,2,30,40,cod", 2, "FILE:LEFT,TOP,WIDTH"),
        ("learn in --out out --example gone.png:1,2,30,40", 1, "gone.png: No such file"),
        ("learn gone.png --out out", 1, "gone.png: No such file"),
        ("learn dot.png --out out", 1, "dot.png: at 1x1 pixels"),
        ("learn in --out .", 2, "already holds results (model.json)"),
        ("kinds model.json --drop fish", 2, "needs --out"),
        ("kinds model.json --drop cod --out new.json", 2, "the model has fish, leaf"),
        ("kinds model.json --drop fish --out model.json", 2, "--overwrite"),
        ("kinds model.json --drop fish --out in", 1, "in: this is a folder"),
        ("train in --out in --overwrite", 1, "in: this is a folder"),
        ("train in --out model.json/new/c.json", 1, "cannot write there: Not a directory"),
    ],
)
def test_a_command_that_cannot_run_says_why(cli, command, status, cause):
    Image.new("L", (1, 1)).save("dot.png")
    result, _, errors = cli(*command.split())
    assert result == status
    assert cause in errors.splitlines()[-1]
    assert not Path("out/counts.csv").exists()


def test_learn_from_a_box_past_a_bad_file_then_find_in_the_same_folder(cli, pond):
    Path("in/empty.png").touch()
    example = "in/pond.png:{},{},{},{},cod".format(*box_of(pond[1], 0))
    status, _, errors = cli("learn", "in", "--out", "out", "--example", example, "--no-appearance")
    assert (status, errors.count("error:")) == (1, 1)
    learned = counts()
    assert [row[:3] for row in learned] == [("in/pond.png", "0", "cod")]
    assert not ab.load("out/model.json").settings.search.appearance
    again = ("find", "out/model.json", "in/pond.png", "--out", "out")
    assert cli(*again)[0] == 2
    assert cli(*again, "--overwrite")[0] == 0
    assert (counts(), ab.load("out/model.json").kinds) == (learned, ("cod",))


def test_learn_from_imagej_selections_and_a_page_of_a_stack(cli, pond):
    left, top, width, height = box_of(pond[1], 0)
    sides = {"left": left, "top": top, "right": left + width, "bottom": top + height}
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, position=2, **sides).tofile("one.roi")
    tifffile.imwrite("stack.tif", np.stack([pond[0] * 0, pond[0]]))
    leaf = "stack.tif#1:{},{},{},{},leaf".format(*box_of(pond[1], -1))
    status, *_ = cli("learn", "stack.tif", "--out", "out", "--rois=one.roi:fish", "--example", leaf)
    assert status == 0
    assert [row[2:] for row in counts()] == [("leaf", 0), ("fish", 0), ("leaf", 3), ("fish", 4)]


def test_when_nothing_recurs_it_suggests_hints_and_counts_nothing(cli):
    Image.new("L", (120, 120)).save("flat.png")
    status, said, _ = cli("learn", "flat.png", "--out", "out")
    assert (status, counts(), ab.load("out/model.json").kinds) == (0, [], ())
    assert all(word in said for word in ("Nothing convincing recurs", "--size", "--example"))


def test_kinds_edits_a_copy(cli):
    edits = ["--merge", "leaf,fish", "--rename", "leaf=any thing"]
    status, said, _ = cli("kinds", "model.json", *edits, "--out", "new.json")
    assert (status, said.splitlines()[:2]) == (0, ["new.json has 1 kind.", "  any thing"])
    assert len(ab.load("new.json").templates) == len(ab.load("model.json").templates)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (r"C:\scan.png", (r"C:\scan.png", None, None)),
        (r"C:\a,b.png:1,2.5, 3,4", (r"C:\a,b.png", (1, 2.5, 3, 4), None)),
        ("12:30.png:-1,2,3,4,red cell", ("12:30.png", (-1, 2, 3, 4), "red cell")),
    ],
)
def test_only_a_trailing_box_is_a_box(text, parts):
    assert split_example(text) == parts


def test_masks_go_with_their_examples_and_negatives_are_marked(cli):
    Image.fromarray(np.eye(3, dtype=np.uint8)).save("mask.png")
    flags = ["in/pond.png:1,2,3,3"], ["mask.png"], ["in/pond.png:5,6,7,8"], None, None
    masked, negative = examples_from_flags(*flags)
    np.testing.assert_array_equal(masked.mask, np.eye(3, dtype=bool), strict=True)
    assert (masked.negative, negative.negative, negative.box) == (False, True, (5, 6, 7, 8))


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "activebasis", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in imported
    assert not {"numba", "sklearn", "numpy", "cv2"} & set(imported)


def test_counting_on_one_thread_imports_no_library_that_it_does_not_use(tmp_path, pond_model):
    pond_model.save(tmp_path / "model.json")
    Image.new("L", (200, 200)).save(tmp_path / "blank.png")
    words = ["find", "model.json", "blank.png", "--out", "out", "--jobs", "1"]
    command = [sys.executable, "-X", "importtime", "-m", "activebasis", *words]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "numba" in run.stderr.split()
    assert not {"joblib", "matplotlib", "sklearn", "starlette"} & set(run.stderr.split())


def test_only_a_first_run_says_that_it_compiles_even_where_the_code_is_read_only(tmp_path):
    (tmp_path / "__pycache__").touch()  # Even root can make no folder where a file is.
    (tmp_path / "program.py").write_text(
        "from activebasis.arrays import kernel\n"
        "from activebasis.cli.terminal import compile_notice\n"
        "@kernel\n"
        "def twice(x): return 2 * x\n"
        "with compile_notice(): twice(1), twice(1.0)\n"
    )
    home = {"XDG_CACHE_HOME": str(tmp_path / "home"), "NUMBA_CACHE_DIR": ""}
    options = {"cwd": tmp_path, "env": os.environ | home, "capture_output": True, "text": True}
    runs = [subprocess.run([sys.executable, "program.py"], **options) for _ in range(2)]
    assert [run.stderr for run in runs] == [COMPILING + "\n", ""]


def test_a_cached_kernel_follows_a_change_to_one_that_it_calls(tmp_path):
    head, package = "from activebasis.arrays import kernel\n", tmp_path / "kernels"
    package.mkdir()
    (package / "outer.py").write_text(
        f"{head}from kernels.inner import inner\n@kernel\ndef outer(): return inner()\n"
    )
    command = [sys.executable, "-B", "-c", "from kernels.outer import outer; print(outer())"]
    for value in "12":
        (package / "inner.py").write_text(f"{head}@kernel\ndef inner(): return {value}\n")
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == value


def test_a_warning_about_a_model_is_one_note(cli, monkeypatch, pond_model):
    def read_model(path):
        warnings.warn(f"{path}: teach it again", InputWarning, stacklevel=1)
        return pond_model.dictionary

    monkeypatch.setattr("activebasis.api.model.read_model", read_model)
    assert cli("kinds", "old.json")[::2] == (0, "note: old.json: teach it again\n")


def test_a_near_miss_on_a_counted_object_is_not_shown():
    class Doubles(blobs.Blobs):
        def search(self, pixels, floors):
            found = super().search(pixels, floors)[np.array([0, 0, 1])]
            return replace(found, matches=replace(found.matches, score=np.array([0.9, 0.45, 0.4])))

    model = ab.Model(Doubles(blobs.model().templates, ab.Settings()))
    [page] = ab.pages_of(blobs.drawn([(13, 30, 30), (13, 90, 90)]))
    found, near, _ = with_near_misses(model.dictionary, page, {})
    assert (blobs.places(found), blobs.places(near)) == ([(30, 30)], [(90, 90)])


def test_an_image_too_large_for_the_memory_stops_no_other(cli, monkeypatch, pond, pond_model):
    usual = Counting.search

    def search(model, pixels, floors):
        if not pixels.any():
            raise MemoryError
        return usual(model, pixels, floors)

    monkeypatch.setattr(Counting, "search", search)
    pond_model.save("model.json")
    tifffile.imwrite("a.tif", 0 * pond[0])
    tifffile.imwrite("b.tif", pond[0])
    status, said, errors = cli("find", "model.json", "a.tif", "b.tif", "--out", "out")
    assert (status, "Found 7 objects in 1 image" in said) == (1, True)
    assert "a.tif: there is not enough memory for this image; try fewer --jobs" in errors
