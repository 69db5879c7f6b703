"""Counting rules and regions."""

import csv
import json
from pathlib import Path

import blobs
import numpy as np
import planted
import pytest
import roifile
import shapely
import tifffile
from blobs import drawn, places

import activebasis as ab
from activebasis.analysis.regions import mask_polygons

MODEL = blobs.model()
SIZES = drawn([(7, 20, 20), (13, 60, 20), (13, 60, 60), (25, 110, 60)])
CUT = {"left": (3, 60), "bottom": (80, 116), "right": (156, 60), "top": (80, 3), "none": (80, 60)}
SIDES = drawn([(15, *at) for at in CUT.values()])


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_areas_in_pixels_and_in_units():
    found = MODEL.counting(min_area=100, max_area=300).find(SIZES)
    assert places(found) == [(60, 20), (60, 60)]
    assert {why: len(some) for why, some in found.left_out.items()} == {
        "too small": 1,
        "too large": 1,
    }
    in_units = MODEL.counting(min_area="25 µm²", max_area="7.5e-5mm2")
    assert places(in_units.find(SIZES, pixel_size="500nm")) == places(found)
    with pytest.raises(ab.InputError, match="25um2 needs a pixel size"):
        in_units.find_all([SIZES])


def test_rules_add_up_and_none_removes_one_and_the_best_are_taken_last():
    model = MODEL.counting(min_area=100).counting(max_area=300)
    assert [len(m.find(SIZES)) for m in (model, model.counting(min_area=None), MODEL)] == [2, 3, 4]
    assert places(model.find(SIZES, max_count=1)) == [(60, 20)]


@pytest.mark.parametrize(
    ("border", "kept"),
    [("centre", [*CUT]), ("inside", ["none"]), ("frame", ["right", "top", "none"])],
)
def test_the_border_is_the_images_or_the_regions(border, kept):
    expected, model = sorted(CUT[side] for side in kept), MODEL.counting(border=border)
    assert places(model.find(SIDES)) == expected
    larger = drawn([(15, x + 20, y + 20) for x, y in CUT.values()], (160, 200))
    mask = np.pad(np.ones(SIDES.shape, bool), 20)
    for region in ((20, 20, 160, 120), mask):
        assert places(model.find(larger, region=region)) == [(x + 20, y + 20) for x, y in expected]


def test_frames_side_by_side_count_each_object_once():
    image = drawn([(13, x, 20 + x % 80) for x in range(10, 150, 17)] + [(13, 77, 110), (13, 83, 8)])
    halves = [MODEL.counting(border="frame", region=(left, 0, 80, 120)) for left in (0, 80)]
    left, right = (places(half.find(image)) for half in halves)
    assert sorted(left + right) == places(MODEL.find(image))
    assert (83, 8) in left


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"min_area": -1}, "min_area must be"),
        ({"max_area": "20um"}, "max_area must be .* not '20um'"),
        ({"min_area": float("nan")}, "min_area must be"),
        ({"min_area": True}, "min_area must be"),
        ({"min_area": "1mm2", "max_area": "5um2"}, "min_area, 1mm2, is above"),
        ({"border": "edge"}, "border must be .* not 'edge'"),
        ({"region": "dishes"}, "dishes: there is no such file"),
        ({"region": "circle:1,2"}, "circle:X,Y,RADIUS"),
        ({"region": {"a": (0, 0, 0, 5)}}, "region 'a'"),
        ({"region": (1, 2, 3)}, "four numbers"),
    ],
)
def test_a_wrong_rule_is_named(rule, message):
    with pytest.raises(ab.InputError, match=message):
        MODEL.counting(**rule)


@pytest.mark.parametrize("border", ["centre", "inside", "frame"])
def test_a_black_mask_or_a_blank_image_counts_nothing(border, tmp_path):
    model = MODEL.counting(min_area=5, border=border)
    found = [model.find(SIZES, region=0 * SIZES), model.find(0 * SIZES, region="circle:9,9,9")]
    ab.export(found, tmp_path, "overlay", "svg", gates={"big": "area>3"})
    assert [(row["count"], row["big"]) for row in rows_of(tmp_path / "summary.csv")] == [
        ("0", "0")
    ] * 2


def test_a_box_is_measured_from_the_corner_and_a_centre_from_the_first_pixel():
    image = drawn([(13, 60, 60)])
    assert [len(MODEL.find(image, region=(left, 0, 40, 120))) for left in (60.4, 60.6)] == [1, 0]


def test_imagejs_regions_are_on_a_photographs_stored_pixels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.rot90(SIZES), extratags=[(0x0112, "H", 1, 6)])
    box = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, top=120, right=40, bottom=160)
    box.tofile(tmp_path / "a.roi")
    assert places(MODEL.find(tmp_path / "a.tif", region=tmp_path / "a.roi")) == [(20, 20)]


def test_a_mask_keeps_exactly_its_pixels():
    mask = np.random.default_rng(0).random((12, 17)) < 0.5
    y, x = np.indices(mask.shape) + 0.5
    np.testing.assert_array_equal(shapely.contains_xy(mask_polygons(mask), x, y), mask)


def ring():
    return shapely.box(40, 0, 80, 80) - shapely.box(50, 50, 70, 70)


def as_geojson(path):
    named = {"ring": ring(), "=disc": shapely.Point(110, 60).buffer(20, 64)}
    features = [
        {"geometry": s.__geo_interface__, "properties": {"name": n}} for n, s in named.items()
    ]
    (path / "r.geojson").write_text(json.dumps({"features": features}))
    return path / "r.geojson"


def as_imagej(path):
    steps = []
    for loop in (ring().exterior, *ring().interiors):
        steps += [v for n, at in enumerate(loop.coords[:-1]) for v in (int(n > 0), *at)] + [4]
    holed = roifile.ImagejRoi(name="ring", roitype=roifile.ROI_TYPE.RECT, right=80, bottom=80)
    holed.multi_coordinates, holed.shape_roi_size = np.array(steps, "f4"), len(steps)
    sides = {"left": 90, "top": 40, "right": 130, "bottom": 80}
    disc = roifile.ImagejRoi(name="=disc", roitype=roifile.ROI_TYPE.OVAL, **sides)
    roifile.roiwrite(path / "r.zip", [holed, disc])
    return path / "r.zip"


@pytest.mark.parametrize(
    "region", [as_geojson, as_imagej, lambda _: {"ring": ring(), "=disc": "circle:110,60,20"}]
)
def test_named_regions_have_a_count_an_area_and_a_density(region, tmp_path):
    found = MODEL.counting(region=region(tmp_path)).find(SIZES, pixel_size="0.5mm")
    assert dict(zip(found.region, found.y, strict=True)) == {"ring": 20, "=disc": 60}
    table = ab.summary(found)
    assert (table["region"].tolist(), table["count"].tolist()) == (["ring", "=disc"], [1, 1])
    assert table["area"] == pytest.approx([2800, 400 * np.pi], rel=1e-3)
    assert table["density_per_mm2"] == pytest.approx(4 / table["area"])


def test_a_region_inside_another_takes_its_place_out_of_it():
    found = MODEL.find(SIZES, region={"tissue": (-50, 0, 300, 120), "tumour": (90, 40, 40, 40)})
    table = ab.summary(found)
    assert (table["count"].tolist(), table["area"].tolist()) == ([3, 1], [160 * 120 - 1600, 1600])


def test_qupaths_files_give_the_same_regions_whichever_version_wrote_them(tmp_path):
    def feature(left, **properties):
        shape = shapely.box(left, 0, left + 9, 9)
        return {"geometry": shape.__geo_interface__, "properties": properties}

    features = [
        feature(0, classification={"names": ["Tumor", "Positive"]}),
        feature(10, objectType="cell", measurements={"Area": float("nan")}),
        feature(20, object_type="detection"),
        feature(30) | {"id": "PathCellObject"},
        feature(40, objectType="tile"),
        feature(6, classification={"name": "Ignore*"}, name="fold"),
        {"geometry": None},
        {"geometry": {"type": "Point", "coordinates": [80, 80]}, "properties": {"radius": 10}},
    ]
    (tmp_path / "r.geojson").write_text(json.dumps(features))
    shapes = MODEL.counting(region=tmp_path / "r.geojson").rules.region.shapes
    areas = {name: round(shape.area) for name, shape in shapes.items()}
    assert areas == {"Tumor: Positive": 54, "region-3": 314}
    (tmp_path / "r.geojson").write_text(shapely.to_geojson(ring()))
    assert (
        MODEL.counting(region=tmp_path / "r.geojson").rules.region.shapes["region-1"].area == 2800
    )


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[1]",
        "[]",
        '{"type": "LineString", "coordinates": [[0,0],[1,1]]}',
        '{"type": "Point", "coordinates": [1,1]}',
        '{"type": "Polygon", "coordinates": [[[0,0],[1,1],[0,0]]]}',
    ],
)
def test_a_file_with_no_regions_is_named(text, tmp_path):
    (tmp_path / "r.geojson").write_text(text)
    with pytest.raises(ab.InputError, match=r"r\.geojson"):
        MODEL.counting(region=tmp_path / "r.geojson")


@pytest.mark.parametrize("name", ["exact", "hierarchy", "hong", "discovered"])
def test_every_sort_of_model_keeps_its_rules_with_their_shapes(name, tmp_path):
    model = ab.load(Path(__file__).with_name("models") / f"format-2-{name}.json")
    ruled = model.counting(
        min_area="2um2", max_area=np.float32(9), border="frame", region=as_geojson(tmp_path)
    )
    (tmp_path / "r.geojson").unlink()
    ruled.rename({model.kinds[0]: "a"}).keep("a").save(tmp_path / "model.json")
    assert ab.load(tmp_path / "model.json").rules == ruled.rules != model.rules


def test_damaged_rules_are_refused(tmp_path):
    path = tmp_path / "model.json"
    ab.Model(planted.dictionary_of({"a": "disc"})).counting(region=(0, 0, 5, 5)).save(path)
    path.write_text(path.read_text().replace("POLYGON", "POLYGONE"))
    with pytest.raises(ab.InputError, match="damaged"):
        ab.load(path)


def test_rules_reach_every_file(tmp_path):
    found = MODEL.counting(min_area=100, region="circle:60,40,50").find(SIZES)
    ab.export(found, tmp_path, "labels", "coco", "svg")
    assert [
        len(rows_of(tmp_path / "detections.csv")),
        tifffile.imread(tmp_path / "labels/image.tif").max(),
    ] == [2, 2]
    assert [rows_of(tmp_path / f"{name}.csv")[0]["count"] for name in ("counts", "summary")] == [
        "2",
        "2",
    ]
    assert len(json.loads((tmp_path / "coco.json").read_text())["annotations"]) == 2
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["rules"]["min_area"], record["left_out"]) == (
        100,
        {"outside the region": 1, "too small": 1},
    )
    assert "less than 100 square pixels" in (tmp_path / "methods.txt").read_text()
    assert (found.draw()[88:92, 60] > 150).any(), "the region's edge is drawn"


def test_evaluate_holds_the_labels_to_the_same_rules():
    found = [(16, 16, 9, 9), (54, 14, 13, 13), (54, 54, 13, 13), (98, 48, 25, 25)]
    missed = [(20, 90, 5, 5), (50, 90, 14, 14), (140, 90, 14, 14)]
    model = MODEL.counting(min_area=100, region=(0, 0, 90, 120))
    result = ab.evaluate(model, ab.Labels(SIZES, boxes=found + missed))
    assert (result.true, result.found, result.right) == (3, 2, 2)
    assert "leave out 4 of the labelled" in result.notes[0]
