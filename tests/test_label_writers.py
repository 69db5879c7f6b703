"""The conventions of each program that writes labels. `labels/SOURCE.txt` describes the files."""

import csv
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import roifile
import shapely
import tifffile
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi
from test_label_files import BLANK, BOX, _folder, coco, feature, rectangle, write  # noqa: F401

import activebasis as ab
from activebasis.files.exports import Objects, geojson, imagej_zip, labels_tiff
from activebasis.files.tables import csv_text

FILES = Path(__file__).with_name("labels")
REFUSED = {
    "cm.csv": "has a scale, so ImageJ measures it in cm",
    "scaled_xy.csv": "has a scale, so ImageJ measures it in µm",
    "name.csv": "its image b.png is missing",
    "ddg_counts_geo.csv": "DotDotGoose's table of counts",
}
CORNERS = [[9.5, 19.5], [39.5, 19.5], [39.5, 59.5], [9.5, 59.5]]


def read(name, content, image="a.png"):
    (labels,) = ab.read_labels(write(name, content), image)
    return labels


def given(name, image):
    return ab.read_labels(FILES / name, FILES / image)


@pytest.mark.parametrize(
    "case", json.loads((FILES / "expected.json").read_text()), ids=lambda case: case["labels"]
)
def test_each_file_gives_its_objects_or_the_cause(case):
    if cause := REFUSED.get(case["labels"]):
        assert case["may_refuse"]
        with pytest.raises(ab.InputError, match=f"{case['labels']}: .*{cause}"):
            given(case["labels"], case["image"])
    else:
        (labels,) = given(case["labels"], case["image"])
        np.testing.assert_allclose(labels.centres + 0.5, case["centres"], atol=0.5)


def test_imagejs_slices_holes_groups_names_and_photographs():
    assert [(x.page.index, len(x.centres)) for x in given("st.zip", "st.tif")] == [(0, 1), (2, 1)]
    (holed,) = given("hole.zip", "a.png")
    assert holed.covers([25, 100], [35, 80], (160, 200)).tolist() == [True, False]
    assert given("groups.zip", "a.png")[0].names == ("1", "2")
    assert given("cd.tif", "cd.tif")[0].names == ("CD4", "CD8")
    assert given("phone3.roi", "phone3.jpg")[0].boxes.tolist() == [[170, 120, 10, 10]]
    assert len(ab.pages_of(FILES / "thumb.ome.tif")) == 1


@pytest.mark.parametrize(
    ("names", "groups", "kinds"),
    [
        ("cell1 cell2 cell4", (0, 0, 0), "cell cell cell"),
        ("CD3 CD4 CD8", (0, 0, 0), "CD3 CD4 CD8"),
        ("IL-6 IL-6 IL-8", (0, 0, 0), "IL-6 IL-6 IL-8"),
        ("CD4-1 CD4-2 2024-3", (0, 0, 0), "CD4 CD4 2024"),
        ("2024 2024 Iba1", (0, 0, 0), "2024 2024 Iba1"),
        ("1 2 4", (0, 0, 0), "None None None"),
        ("cell-1 cell-2 cell-3", (1, 1, 2), "1 1 2"),
        ("live-1 live-2 dead-3", (1, 1, 2), "live live dead"),
    ],
)
def test_a_number_in_a_selections_name_is_serial_or_part_of_its_kind(names, groups, kinds):
    rois = [
        ImagejRoi(roitype=ROI_TYPE.OVAL, left=9 * n, right=9 * n + 5, bottom=5, name=name, group=g)
        for n, (name, g) in enumerate(zip(names.split(), groups, strict=True))
    ]
    roifile.roiwrite("a.zip", rois, name=["x", "y", "z"])
    assert " ".join(map(str, ab.read_labels("a.zip")[0].names)) == kinds


def test_selections_that_may_or_may_not_be_objects_are_refused():
    roifile.roiwrite("a.zip", [*roifile.roiread(FILES / "createselection.zip"), rectangle()])
    with pytest.raises(ab.InputError, match=r"a.zip: .*3 separate pieces"):
        ab.read_labels("a.zip", FILES / "a.png")
    crop = ImagejRoi(roitype=ROI_TYPE.RECT, right=90, bottom=90).tobytes()
    notes = {"Overlays": [rectangle().tobytes()], "ROI": crop}
    tifffile.imwrite("b.tiff", BLANK, imagej=True, metadata=notes)
    with pytest.raises(ab.InputError, match=r"b.tiff: its active selection is not in its overlay"):
        ab.read_labels("b.tiff")


@pytest.mark.parametrize("kind", ["2024", "CD4", "region", "a/b:c", ".x", "IL-6"])
@pytest.mark.parametrize(("suffix", "encode"), [("zip", imagej_zip), ("geojson", geojson)])
def test_any_kind_reads_back_from_a_turned_photograph(kind, suffix, encode):
    table = {"kind": np.array([kind] * 2), "label": np.array([1, 1000])}
    outlines = [np.array(CORNERS), np.add(CORNERS, 5)]
    objects = Objects(table, outlines, [kind], (200, 100), {kind: (0, 0, 0)}, orientation=6)
    Path(f"p.{suffix}").write_bytes(encode(objects))
    (labels,) = ab.read_labels(f"p.{suffix}", photograph(6))
    assert labels.names == (kind, kind)
    np.testing.assert_allclose(labels.outlines[0][:4], CORNERS)


def photograph(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(BLANK).save("p.jpg", exif=exif)
    return "p.jpg"


def test_a_label_image_of_a_turned_photograph_is_placed_by_its_size_or_refused():
    mask = np.pad(np.ones((40, 30), np.uint8), ((20, 40), (10, 160)))
    for pixels in (mask, np.rot90(mask, -1)):
        assert read("m.png", pixels, photograph(6)).boxes.tolist() == [[40, 10, 40, 30]]
    with pytest.raises(ab.InputError, match=r"m.png: p.jpg has an EXIF orientation"):
        read("m.png", mask, photograph(3))
    Path("m.tif").write_bytes(labels_tiff(Objects({}, [np.array(CORNERS)], [], BLANK.shape)))
    assert ab.read_labels("m.tif", "p.jpg")[0].boxes.tolist() == [BOX]


@pytest.mark.parametrize(
    ("palette", "ground", "ink"),
    [
        ([255, 255, 255, 0, 0, 0], 1, 0),
        ([255, 255, 255, 255, 0, 0], 0, 1),
        ([0, 0, 0, *[128, 0, 0] * 254, 224, 224, 192], 0, 1),
    ],
)
def test_the_ground_of_a_mask_with_a_palette(palette, ground, ink):
    indexes = np.full(BLANK.shape, ground, np.uint8)
    indexes[18:62, 8:42] = 255 if len(palette) > 6 else ground
    indexes[20:60, 10:40] = ink
    image = Image.fromarray(indexes)
    image.putpalette(palette)
    for name in ("m.png", "m.tif"):
        image.save(name)
        assert ab.read_labels(name, "a.png")[0].boxes.tolist() == [BOX]


def test_a_mask_of_classes_and_one_of_black_objects():
    classes = BLANK.copy()
    classes[20:60, 10:40], classes[:9, 100:109], classes[80:89, 180:189] = 1, 1, 2
    assert len(read("m.png", classes).centres) == 3
    with pytest.raises(ab.InputError, match=r"m.png: .*if its objects are black, invert it"):
        read("m.png", np.where(classes, 0, 255).astype(np.uint8))


def test_cvats_masks_have_outlines_and_its_turned_boxes_are_turned():
    outlines = given("cvat_masks.json", "a.png")[0].outlines
    assert [shapely.Polygon(outline).area for outline in outlines] == [100, 200, 200]
    turned = coco({"bbox": [5, 25, 40, 30], "attributes": {"occluded": False, "rotation": 90.0}})
    np.testing.assert_allclose(read("c.json", turned).boxes, [BOX], atol=1e-4)
    runs = {"size": BLANK.shape, "counts": [0, 1000, 19000]}
    crowd = read("c.json", coco({"segmentation": runs, "iscrowd": 1}))
    assert (len(crowd.centres), crowd.covers(5, 5, BLANK.shape)) == (0, False)


@pytest.mark.parametrize(
    ("keypoints", "described"),
    [(".1 .3 2 0 0 0", False), (".1 .3 1 .15 .5 1", False), (".1 .3 .15 .5", True)],
)
def test_keypoints_after_a_yolo_box_are_no_corners(keypoints, described):
    if described:
        write("data.yaml", "kpt_shape: [2, 2]\nnames: {0: fish}")
    labels = read("a.txt", f"0 .125 .4 .15 .4 {keypoints}")
    np.testing.assert_allclose(labels.boxes, [BOX])
    assert labels.outlines is None


def test_numbers_that_may_be_keypoints_are_refused():
    with pytest.raises(ab.InputError, match=r"a.txt, line 1: .*may be keypoints.*kpt_shape"):
        read("a.txt", "0 .7 .7 .1 .1 .68 .7 .72 .73")


def voc(*ends, name="a.png", more=""):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), ends, strict=True)
    box = "<bndbox>" + "".join(f"<{tag}>{end}</{tag}>" for tag, end in tags) + "</bndbox>"
    return (
        f"<annotation verified='yes'><filename>{name}</filename>"
        f"<object><name>2024</name>{box}<part>{box}</part></object>{more}</annotation>"
    )


def test_pascal_voc_from_one_or_from_the_corner_and_after_renaming():
    for text in (voc(11, 21, 40, 60), voc(10.0, 20.0, 40.0, 60.0), voc(11, 21, 40, 60, name="x")):
        labels = read("a.xml", text, None)
        assert (labels.boxes.tolist(), labels.names) == ([BOX], ("2024",))
    write("set/JPEGImages/b.jpg", BLANK)
    write("set/Annotations/b.xml", voc(11, 21, 40, 60, name="b.jpg"))
    assert ab.read_labels("set")[0].page.name == "set/JPEGImages/b.jpg"


def test_the_first_labelmes_polygons_count_unless_deleted():
    points = "".join(f"<pt><x>{x + 0.5}</x><y>{y + 0.5}</y></pt>" for x, y in CORNERS)
    objects = [
        f"<object><deleted>{n}</deleted><polygon>{points}</polygon></object>" for n in (0, 1)
    ]
    labels = read("a.xml", f"<annotation>{''.join(objects)}</annotation>")
    assert [outline.tolist() for outline in labels.outlines] == [CORNERS]


def labelme(*shapes):
    keys = "label", "shape_type", "points", "group_id"
    listed = [dict(zip(keys, shape, strict=False)) for shape in shapes]
    return {"shapes": listed, "imagePath": "..\\a.png"}


def test_labelmes_shapes_groups_and_keypoints():
    content = labelme(
        ("a", "rectangle", [[40, 60], [10, 20]]),
        ("b", "circle", [[50, 50], [53, 54]]),
        ("c", "polygon", [[10, 20], [40, 20], [40, 60]], 1),
        ("eye", "point", [[30, 30]], 1),
        ("d", "polygon", [[10, 20], [15, 20], [15, 25]], 2),
        ("d", "mask", [[30, 50], [39, 59]], 2),
        ("__ignore__", "rectangle", [[100, 0], [200, 100]]),
    )
    labels = read("notes/x.json", content, None)
    assert (labels.boxes.tolist(), labels.names) == ([BOX, [45, 45, 10, 10], BOX, BOX], (*"abcd",))
    assert [outline is None for outline in labels.outlines] == [True, True, False, True]
    assert labels.covers([90, 110], [50, 50], BLANK.shape).tolist() == [True, False]


def test_qupaths_regions_tiles_and_children():
    cell = feature(shapely.box(10, 20, 40, 60)) | {"id": "PathCellObject"}
    tile = feature(shapely.box(0, 0, 64, 64), objectType="tile")
    ring = shapely.box(0, 0, 150, 100) - shapely.box(100, 10, 140, 90)
    for content in ([feature(ring), cell, tile], feature(ring, childObjects=[cell])):
        labels = read("a.geojson", content)
        assert labels.boxes.tolist() == [BOX]
        assert labels.covers([90, 120, 170], [50] * 3, BLANK.shape).tolist() == [True, False, False]
    drawn = [feature(shapely.box(x, 20, x + 30, 60)) for x in (10, 15, 20)]
    assert len(read("a.geojson", drawn).boxes) == 3
    assert len(read("a.geojson", [*drawn, feature(ring)]).boxes) == 3


def test_a_missing_tma_core_is_not_labelled():
    core = feature(shapely.box(100, 0, 200, 100), objectType="tmaCore", isMissing=True)
    labels = read("a.geojson", [core, feature(shapely.Point(5, 6))])
    assert labels.covers([5, 150], [6, 50], BLANK.shape).tolist() == [True, False]


def test_an_annotation_is_no_region_for_the_detections_of_another_slice():
    tifffile.imwrite("s.tif", np.stack([BLANK] * 2))
    cell = feature(shapely.box(20, 30, 25, 35), objectType="cell")
    content = [feature(shapely.box(10, 20, 40, 60)), cell]
    for z, one in enumerate(content):
        one["geometry"]["plane"] = {"z": z}
    assert [len(labels.boxes) for labels in ab.read_labels(write("s.geojson", content))] == [1, 1]


def test_naparis_shapes_and_pages():
    rows = [f"0,polygon,{n},{y},{x}" for n, (x, y) in enumerate(CORNERS)]
    rows += [f"1,ellipse,{n},{y},{x}" for n, (x, y) in enumerate(CORNERS)]
    labels = read("a.csv", "\n".join(["index,shape-type,vertex-index,axis-0,axis-1", *rows]))
    assert (labels.boxes.tolist(), labels.outlines[0].tolist()) == ([BOX, BOX], CORNERS)
    tifffile.imwrite("s.tif", np.stack([BLANK] * 2))
    labels = read("s.csv", "index,axis-0,axis-1,axis-2\n0.0,1.0,6.0,5.0", "s.tif")
    assert (labels.page.index, labels.points.tolist()) == (1, [[5, 6]])


@pytest.mark.parametrize(
    "text",
    [
        "id,x,y\n1,5,6\n2,7,10\nMittelwert,6,8",
        "id,x,y\n1,5,6\n2,7,10\n,12,16",
        "id,x,y\n1,5,6\n2,7,10\nTotal:,2,\nSD,1.4,2.8",
        "image,x,y\na.png,5,6\nSubtotal,,\na.png,7,10\nAverage,6,8",
        "kind,x,y\nmax,5,6\nmax,7,10\nMean,6,8",
        "index,axis-0,axis-1\n0.0,6,5\n1.0,10,7\nTotal,16,12",
        "y,x,class,image,survey id,\n6.5,5.5,duck,a.png,,\n10.5,7.5,duck,a.png,,",
        "photo,x,y\na,5,6\na,7,10",
        "survey id,image,class,x,y\n,a.png,duck,5.5,6.5\n,a.png,duck,7.5,10.5",
        "Image\tCentroid X px\tCentroid Y px\na.png\t5.5\t6.5\na.png\t7.5\t10.5",
        "ImageNumber,Location_Center_X,Location_Center_Y\n1,5,6\n1,7,10",
    ],
)
def test_tables_with_summaries_or_another_origin(text):
    assert read("t.csv", text).points.tolist() == [[5, 6], [7, 10]]


def test_an_object_at_the_mean_of_the_others_is_one():
    for text in ("x,y\n4,4\n8,8\n6,6", "id,x,y\n1,4,4\n2,8,8\n3,6,6", "t,x,y\nb,4,4\nb,8,8\nb,6,6"):
        assert len(read("t.csv", text).points) == 3


def test_an_object_at_one_place_in_every_image_is_no_mean():
    rows = [f"{write(name, BLANK)},10,20,40,60,9" for name in ("a.png", "b.png", "c.png")]
    labels = ab.read_labels(write("t.csv", "\n".join(["image,xmin,ymin,xmax,ymax,mean", *rows])))
    assert [one.boxes.tolist() for one in labels] == [[BOX]] * 3


def test_frames_from_zero_from_one_or_unclear():
    tifffile.imwrite("s.tif", np.stack([BLANK] * 2))
    for text in ("y,x,frame\n6,5,0\n6,5,1", "X,Y,Frame\n5,6,1\n5,6,2"):
        assert [one.page.index for one in ab.read_labels(write("s.csv", text))] == [0, 1]
    with pytest.raises(ab.InputError, match=r"s.csv: programs count `frame` from 0 or from 1"):
        read("s.csv", "y,x,frame\n6,5,1", "s.tif")


@pytest.mark.parametrize("kind", ["a;=1+1", 'a;"=1', "a\t@b", "a\n-1", "'=x", "a;'+1", "a; =1"])
def test_a_kind_is_text_however_a_spreadsheet_splits_it_and_reads_back(kind):
    text = csv_text([("x", "kind", "y"), (5, kind, 6)])
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not any(cell.lstrip(' "').startswith((*"=+-@",)) for cell in cells)
    assert read("a.csv", text).names == (kind,)


def test_a_zip_is_a_folder_whose_images_may_lie_beside_it():
    with zipfile.ZipFile("task.zip", "w") as archive:
        archive.writestr("obj.names", "cell")
        archive.writestr("train.txt", "data/obj_train_data/a.png")
        archive.writestr("obj_train_data/a.txt", "0 .125 .4 .15 .4")
        archive.writestr("__MACOSX/obj_train_data/._a.txt", "\0\5")
    (labels,) = ab.read_labels("task.zip")
    assert (labels.page.name, labels.names) == ("a.png", ("cell",))
    with zipfile.ZipFile("task.zip", "a") as archive:
        archive.writestr("b.txt", "0 .5 .5")
    with pytest.raises(ab.InputError, match=r"^task.zip/b.txt, line 1: a YOLO row"):
        ab.read_labels("task.zip")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", voc(1, 2, "", 4), "no number"),
        ("a.xml", voc(1, 2, 3, 4, more="<object/>"), "an object has no bndbox"),
        ("a.xml", voc(1, 2, 3, 4)[:-9], "cut off or damaged"),
        ("a.xml", "<annotations><image/></annotations>", "export the task as COCO"),
        ("a.json", labelme(("a", "line", [[1, 1], [5, 5]])), "line, which is neither"),
        ("a.json", labelme(("a", "circle", [[1, 1]])), "too few points"),
        ("a.json", labelme(("a", "point", [[1]])), "not a LabelMe file"),
        ("a.json", [feature(shapely.Point(5, -6))], "a map's coordinates, with y upward"),
        ("a.json", [feature(shapely.Point(5, np.nan))], "not x, y"),
        ("a.csv", "Centroid X µm,Centroid Y µm\n5,6", "its coordinates are lengths"),
        ("a.json", [feature(shapely.box(10.75, 59.91, 10.76, 59.92))], "not in pixels"),
        ("a.csv", "ImageNumber,x,y\n1,5,6\n2,5,6", "only numbers its images"),
        ("a.csv", "index,axis-0,axis-1,axis-2,axis-3\n0,0,0,5,6", "which axes are time"),
        ("a.csv", "x,y,image_width,image_height\n5,6,400,200", "labels are for 400x200"),
    ],
)
def test_what_cannot_be_placed_is_refused_with_the_cause(name, content, cause):
    with pytest.raises(ab.InputError, match=f"{name}: .*{cause}"):
        read(name, content)
