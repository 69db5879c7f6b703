"""Each export, read back by the library that its users have."""

import errno
import json
import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import planted
import pytest
import roifile
import shapely
import tifffile
import yaml
from PIL import Image
from pycocotools.coco import COCO
from test_rules import rows_of

import activebasis as ab
from activebasis.api.results import file_stems
from activebasis.files.exports import label_image, yolo_names
from activebasis.files.folder import claimed, publish
from activebasis.files.tables import csv_text
from activebasis.names import Export
from activebasis.reading.pages import Page
from activebasis.units import PixelSize

IMAGE, TRUTH = ab.simulate.scene({"fish": 3, "heart": 2}, image_shape=(200, 300))
DICTIONARY = planted.dictionary_of({"fish": "fish", "=heart": "heart", "none": "disc"})
FOUND = ab.Detections(Page(IMAGE, "=a.png"), IMAGE.shape, DICTIONARY, planted.found_at(TRUTH, 60))
FROM_CORNER = [shapely.Polygon(outline + 0.5) for outline in planted.true_outlines(TRUTH, 60)]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    ab.export(replace(FOUND, pixel_size=PixelSize.parse("0.5 µm")), folder, *Export)
    return folder


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def assert_centres(centres):
    """Half a pixel too few or too many would show in the mean."""
    errors = np.subtract(centres, [polygon.centroid.coords[0] for polygon in FROM_CORNER])
    assert np.abs(errors.mean(axis=0)).max() < 0.2
    assert np.abs(errors).max() < 1


def test_the_tables_hold_every_object_and_every_kind_as_text(out):
    rows = rows_of(out / "detections.csv")
    assert ",".join(rows[0]).startswith("image,page,kind,template,x,y,angle,scale,width,height,sc")
    np.testing.assert_allclose([float(row["angle"]) for row in rows], TRUTH.angle, atol=1e-3)
    np.testing.assert_allclose([float(row["x_um"]) for row in rows], TRUTH.x / 2, atol=1e-3)
    areas = [polygon.area / 4 for polygon in FROM_CORNER]
    np.testing.assert_allclose([float(row["area_um2"]) for row in rows], areas, rtol=0.08)
    assert [list(row.values()) for row in rows_of(out / "counts.csv")] == [
        ["'=a.png", "0", "fish", "3"],
        ["'=a.png", "0", "'=heart", "2"],
        ["'=a.png", "0", "none", "0"],
    ]


def test_labels(out):
    labels = tifffile.imread(out / "labels/=a.tif")
    assert_centres([np.argwhere(labels == n).mean(axis=0)[::-1] + 0.5 for n in FOUND.label])
    np.testing.assert_allclose(np.bincount(labels.ravel())[1:], FOUND.area, rtol=0.02)


def test_the_better_of_two_objects_has_the_pixels_that_they_share():
    square = np.array([[0, 0], [2, 0], [2, 2], [0, 2]]) - 0.5
    labels = label_image([square, square + 1], (3, 3))
    assert labels.tolist() == [[1, 1, 0], [1, 1, 2], [0, 2, 2]]


def test_labels_do_not_wrap_around_at_16_bits():
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - 0.5
    assert label_image([square] * (2**16 - 1) + [square + 1], (2, 2))[1, 1] == 2**16


def test_imagej(out):
    rois = roifile.roiread(out / "imagej/=a.zip")
    assert [roi.name for roi in rois] == ["fish-1", "fish-2", "fish-3", "=heart-4", "=heart-5"]
    assert_centres([shapely.Polygon(roi.coordinates()).centroid.coords[0] for roi in rois])


def test_imagejs_selections_are_on_a_photographs_stored_pixels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.rot90(IMAGE), extratags=[(0x0112, "H", 1, 6)])
    ab.export(replace(FOUND, source=ab.pages_of(tmp_path)[0]), tmp_path, "imagej")
    rois = roifile.roiread(tmp_path / "imagej/a.zip")
    stored = [shapely.Polygon(roi.coordinates()).centroid.coords[0] for roi in rois]
    assert_centres([(300 - y, x) for x, y in stored])


def test_geojson(out):
    text = (out / "geojson/=a.geojson").read_text()
    assert_centres([polygon.centroid.coords[0] for polygon in shapely.from_geojson(text).geoms])
    last = json.loads(text)["features"][-1]["properties"]
    assert (last["objectType"], last["classification"]["name"]) == ("detection", "=heart")
    assert last["measurements"]["score"] == FOUND.score[-1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_coco(out):
    coco = COCO(out / "coco.json")
    objects = coco.loadAnns(coco.getAnnIds(imgIds=[1]))
    assert [coco.cats[one["category_id"]]["name"] for one in objects] == FOUND.kind.tolist()
    assert_centres([np.argwhere(coco.annToMask(one)).mean(axis=0)[::-1] + 0.5 for one in objects])
    for one, outline in zip(objects, FOUND.outlines, strict=True):
        bounds = np.cumsum(np.reshape(one["bbox"], (2, 2)), axis=0).ravel()
        np.testing.assert_allclose(bounds, shapely.Polygon(outline + 0.5).bounds, atol=0.01)


def test_any_name_of_a_kind_is_read_back_from_yolo():
    kinds = ["a\x7fb", "no", "1", "é: #x", "\U0001f41f"]
    assert list(yaml.safe_load("".join(yolo_names(kinds)))["names"].values()) == kinds


def test_yolo(out):
    rows = np.loadtxt(out / "yolo/=a.txt")
    names = yaml.safe_load((out / "yolo/names.yaml").read_text())["names"]
    assert [names[number] for number in rows[:, 0]] == FOUND.kind.tolist()
    for corners, polygon in zip(rows[:, 1:].reshape(-1, 4, 2), FROM_CORNER, strict=True):
        box = shapely.Polygon(corners * (300, 200))
        assert polygon.difference(box).area < 0.002 * polygon.area
        assert not box.buffer(-0.1).contains(polygon)


def test_overlay(out):
    np.testing.assert_array_equal(Image.open(out / "overlay/=a.png"), FOUND.draw())


def test_an_image_with_nothing_in_it_has_every_file_too(out, tmp_path):
    ab.export(FOUND[:0], tmp_path, *Export)
    assert files_in(tmp_path).keys() == files_in(out).keys()
    assert not rows_of(tmp_path / "detections.csv")
    assert not COCO(tmp_path / "coco.json").anns


def test_no_two_pages_share_a_file():
    named = ["in/a/x.png", "in/b/x.png", "in/b/X.jpg", "in/../in/s.tif", "in/y.png", "in/y.png"]
    pages = [*(Page(IMAGE, name) for name in named), Page(IMAGE, named[3], 1)]
    assert file_stems(pages) == ["a/x", "b/x.png", "b/X.jpg", "s-page0", "y", "y~2", "s-page1"]


def test_the_longest_names_leave_room_for_a_page_and_a_suffix(tmp_path):
    names = ["葉" * 83 + end for end in ("a.tif", "b.tif")]
    stems = file_stems([Page(IMAGE, name, index) for name in names for index in (0, 1000)])
    for stem in stems:
        (tmp_path / f"{stem}.geojson").touch()
    assert len(os.listdir(tmp_path)) == 4


def test_results_are_replaced_only_when_asked_and_then_wholly(tmp_path):
    ab.export(FOUND, tmp_path, "labels", "yolo")
    (tmp_path / "labels/mine.tif").touch()
    with pytest.raises(ab.InputError, match="already holds results"):
        ab.export(FOUND[:1], tmp_path)
    ab.export(FOUND[:1], tmp_path, overwrite=True)
    assert len(rows_of(tmp_path / "detections.csv")) == 1
    assert not (tmp_path / "yolo").exists()
    assert os.listdir(tmp_path / "labels") == ["mine.tif"]


def test_a_disk_that_fills_midway_leaves_earlier_results_whole(tmp_path, monkeypatch):
    ab.export(FOUND, tmp_path)
    before, room = files_in(tmp_path), [None, None]

    def fill(_):
        if not room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        room.pop()

    monkeypatch.setattr(os, "fsync", fill)
    with pytest.raises(ab.InputError, match="cannot write there: No space left"):
        ab.export(FOUND[:1], tmp_path, overwrite=True)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("held", ["counts.csv", "report.html", "labels/=a.tif"])
def test_a_file_that_is_open_in_windows_leaves_every_result_as_it_was(
    tmp_path, monkeypatch, held, links
):
    ab.export(FOUND, tmp_path, "labels")
    before = files_in(tmp_path)

    def refusing(call):
        def unless_held(*paths, **options):
            if tmp_path / held in map(Path, paths):
                raise PermissionError(errno.EACCES, "Access is denied")
            return call(*paths, **options)

        return unless_held

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    if not links:
        monkeypatch.setattr(os, "link", Mock(side_effect=OSError))
    with pytest.raises(ab.InputError, match=f"{held}: it cannot be replaced .* has it open"):
        ab.export(FOUND[:1], tmp_path, "yolo", overwrite=True)
    assert files_in(tmp_path) == before
    assert not (tmp_path / "yolo").exists()


def test_a_file_that_is_open_is_noticed_before_the_work(tmp_path, monkeypatch):
    (tmp_path / "counts.csv").touch()
    monkeypatch.setattr(os, "rename", Mock(side_effect=PermissionError(13, "Access is denied")))
    with pytest.raises(ab.InputError, match=r"counts.csv: it cannot be replaced"):
        claimed(tmp_path, ["counts.csv"], overwrite=True).__enter__()


def test_a_folder_in_a_files_place_is_kept(tmp_path):
    (tmp_path / "counts.csv").mkdir()
    (tmp_path / "counts.csv/mine").touch()
    with pytest.raises(ab.InputError, match=r"counts.csv: it cannot be replaced"):
        ab.export(FOUND, tmp_path, overwrite=True)
    assert [name for name in files_in(tmp_path) if name[0] != "."] == ["counts.csv/mine"]


def test_a_new_file_is_not_removed_under_its_old_name(tmp_path):
    """A link stands in for a disk that ignores case."""
    publish(tmp_path, [("day/a.txt", b"old")])
    (tmp_path / "DAY").symlink_to("day")
    publish(tmp_path, [("DAY/a.txt", b"new")])
    assert (tmp_path / "day/a.txt").read_bytes() == b"new"


@pytest.mark.parametrize(
    "text", ["0.65", "0,65um", "0um", "-1um", "1 furlong", "nanum", "1e999m", "1e-200m"]
)
def test_an_unclear_pixel_size_is_refused(text):
    with pytest.raises(ab.InputError, match="pixel"):
        PixelSize.parse(text)


def test_examples_from_imagej_selections(tmp_path):
    box = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.OVAL, left=10, top=20, right=40, bottom=60)
    polygon = roifile.ImagejRoi.frompoints([[5, 6], [25.5, 6], [10, 16]], name="p", position=1)
    roifile.roiwrite(tmp_path / "RoiSet.zip", [box, polygon])
    examples = ab.examples_from_rois([IMAGE, IMAGE], tmp_path / "RoiSet.zip", "cell")
    assert [(e.image.name, e.box, e.kind) for e in examples] == [
        ("image-0", (10, 20, 30, 40), "cell"),
        ("image-1", (5, 6, 20.5, 10), "cell"),
    ]
    roifile.ImagejRoi(roitype=roifile.ROI_TYPE.LINE, x2=5, y2=5).tofile(tmp_path / "line.roi")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "RoiSet.zip").read_bytes()[:50])
    (tmp_path / "cut.roi").write_bytes(polygon.tobytes()[:70])
    for name, cause in (
        ("line.roi", "not an area"),
        ("cut.zip", "damaged"),
        ("cut.roi", "damaged"),
    ):
        with pytest.raises(ab.InputError, match=f"{name}: .*{cause}"):
            ab.examples_from_rois(IMAGE, tmp_path / name)


def test_a_forged_list_of_earlier_files_removes_nothing_outside_the_folder(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    ab.export(FOUND, tmp_path / "out")
    (tmp_path / "out/.activebasis/written").write_text(f"../thesis.txt\0{tmp_path}/thesis.txt")
    ab.export(FOUND, tmp_path / "out", overwrite=True)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


@pytest.mark.parametrize("sign", "=+-@")
def test_no_cell_starts_a_formula(sign):
    assert csv_text([[f"{sign}A1", f"a;{sign}A1", -1]]) == f"'{sign}A1,a;'{sign}A1,-1\r\n"


def test_large_whole_numbers_keep_their_digits_and_nan_is_blank():
    assert csv_text([[123456789.0, np.nan, 0.123456789]]) == "123456789,,0.1234568\r\n"


def test_review_leads_with_a_concern_and_then_goes_by_doubt(tmp_path):
    facts = {"sure": (0, ""), "unsure": (4, ""), "beyond": (0, "too large")}
    pages = [
        replace(
            FOUND, source=Page(IMAGE, name), found=replace(FOUND.found, doubtful=n, concern=why)
        )
        for name, (n, why) in facts.items()
    ]
    ab.export(pages, tmp_path)
    rows = (tmp_path / "review.csv").read_text().splitlines()[1:]
    assert [row.partition(",")[0] for row in rows] == ["beyond", "unsure", "sure"]
