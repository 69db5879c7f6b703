"""Labels from the files of other programs, and from our own exports."""

import json
from pathlib import Path

import numpy as np
import planted
import pytest
import roifile
import shapely
import tifffile
from PIL import Image
from pycocotools import mask as coco_mask
from roifile import ROI_TYPE, ImagejRoi

import activebasis as ab
from activebasis.files.exports import Objects, yolo_text
from activebasis.files.regions import read_regions

BLANK = np.zeros((100, 200), np.uint8)
BOX = [10, 20, 30, 40]
EXPORTS = ("labels", "imagej", "geojson", "yolo", "coco")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.png", BLANK)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(name)
    else:
        Path(name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return name


def rectangle(**more):
    return ImagejRoi(roitype=ROI_TYPE.RECT, left=10, top=20, right=40, bottom=60, **more)


def points(rows, **more):
    roi = ImagejRoi.frompoints(rows, name="0012-0034")
    roi.roitype = ROI_TYPE.POINT
    for name, values in more.items():
        setattr(roi, name, np.array(values))
    return roi


def feature(geometry, kind=None, **properties):
    properties |= {"classification": {"name": kind}} if kind else {}
    return {"type": "Feature", "geometry": geometry.__geo_interface__, "properties": properties}


def hyperstack():
    planes = np.zeros((2, 3, 2, *BLANK.shape), np.uint8)
    tifffile.imwrite("hyper.tif", planes, imagej=True, metadata={"axes": "TZCYX"})
    return "hyper.tif"


@pytest.mark.parametrize("name", [".", "detections.csv", "coco.json", *EXPORTS[:-1]])
def test_our_exports_read_back(name):
    scenes = [
        ab.simulate.scene({"fish": 2, "heart": 1}, image_shape=(200, 300), seed=s) for s in (0, 1)
    ]
    (first, one), (second, two) = scenes
    write("in/=a.png", first)
    write("in/deep/=a.png", second)
    tifffile.imwrite("in/stack.tif", np.stack([second, first * 0, first]), photometric="minisblack")
    pages, truths = ab.pages_of("in"), [one, two, two, one, one]
    dictionary = planted.dictionary_of({"shape-0": "fish", "=心: no": "heart"})
    found = [
        ab.Detections(page, page.shape, dictionary, planted.found_at(truth, 60))
        for page, truth in zip(pages, truths, strict=True)
    ]
    found[3] = found[3][:0]
    ab.export(found, "out", *EXPORTS)

    read = {str(labels.page): labels for labels in ab.read_labels(Path("out", name), "in")}
    assert sorted(read) == sorted(map(str, pages))
    for detections in found:
        labels = read[str(detections.source)]
        assert list(labels.names) == [None if name == "labels" else k for k in detections.kind]
        if name in (".", "detections.csv", "yolo"):
            np.testing.assert_allclose(labels.centres, np.c_[detections.x, detections.y], atol=0.01)
            continue
        ends = [[line.min(axis=0) + 0.5, np.ptp(line, axis=0)] for line in detections.outlines]
        slack = 2.5 if name == "labels" else 0.01
        np.testing.assert_allclose(labels.boxes, np.reshape(ends, (-1, 4)), atol=slack)
    if name in ("detections.csv", "coco.json"):
        assert len(ab.read_labels(Path("out", name))) == len(pages)


@pytest.mark.parametrize("tilt", [0, 16, 45, 90, -60, 170])
@pytest.mark.parametrize("centre", [(3, 50), (100, 97), (196, 4), (-0.5, 50)])
def test_a_yolo_box_at_the_border_keeps_its_angle(tilt, centre):
    row = {"kind": "a", "x": centre[0], "y": centre[1], "width": 60, "height": 24, "tilt": tilt}
    objects = Objects(
        {k: np.array([v]) for k, v in row.items()}, [np.zeros((3, 2))], ["a"], (100, 200)
    )
    corners = np.array(yolo_text(objects).split()[1:], float).reshape(4, 2) * (200, 100)
    sides = np.diff(corners @ (1, -1j)) / np.exp(1j * np.radians(tilt))
    np.testing.assert_allclose(sides / np.abs(sides), [1, -1j, -1], atol=1e-3)
    whole = shapely.affinity.rotate(shapely.box(-30, -12, 30, 12), -tilt)
    whole = shapely.affinity.translate(whole, *np.add(centre, 0.5))
    visible, cut = whole & shapely.box(0, 0, 200, 100), shapely.Polygon(corners)
    assert visible.buffer(0.01).contains(cut)
    least = 0.1 if centre == (196, 4) else 0.4  # In a corner, little more than a triangle is left.
    assert cut.area > (0.999 if tilt % 90 == 0 else least) * visible.area


def test_yolo_rows_of_every_form_in_a_data_set():
    write("set/images/train/b.jpg", BLANK)
    write("set/images/val/b.jpg", BLANK)
    write("set/data.yaml", "nc: 2\nnames: [cell, no]\n")
    upright, turned = "0.125 0.4 0.15 0.4", "0.05 0.4 0.125 0.2 0.2 0.4 0.125 0.6"
    rows = [f"0 {upright}", f"1 {upright} 0.9", "", f"0 {turned}", "1 .05 .2 .2 .2 .1 .6"]
    write("set/labels/train/b.txt", "\n".join(rows))
    write("set/labels/val/b.txt", "")
    write("set/README.txt", "Counted in 2020.")
    for arguments in (["set"], ["set/labels"], ["set/labels", "set/images"]):
        train, val = ab.read_labels(*arguments)
        np.testing.assert_allclose(train.boxes, [BOX] * 4)
        assert train.names == ("cell", "no", "cell", "no")
        assert (val.page.name, len(val.centres)) == ("set/images/val/b.jpg", 0)


def coco(*annotations, **image):
    return {
        "images": [{"id": 7, "file_name": "C:\\photos\\a.png", **image}],
        "annotations": [{"image_id": 7, "category_id": 3, **one} for one in annotations],
        "categories": [{"id": 3, "name": "log"}],
    }


@pytest.mark.parametrize("flag", ["iscrowd", "ignore"])
def test_coco_leaves_crowds_unlabelled(flag):
    crowd = {"bbox": [100, 0, 50, 50], flag: 1, "segmentation": {"counts": "x"}}
    content = coco({"bbox": BOX}, {"segmentation": [[10, 20, 40, 20, 20, 60]]}, crowd)
    (labels,) = ab.read_labels(write("coco.json", content), "a.png")
    assert (labels.boxes.tolist(), labels.names) == ([BOX, BOX], ("log", "log"))
    assert labels.covers([95, 120], [20, 20], BLANK.shape).tolist() == [True, False]


@pytest.mark.parametrize(
    "windows", [[(20, 60, 10, 40)], [(0, 1, 0, 1)], [(90, 100, 5, 6), (0, 9, 6, 7)], "scattered"]
)
def test_coco_masks_without_a_box(windows):
    if windows == "scattered":
        starts = np.random.default_rng(0).integers(3, 80, (30, 2))
        windows = [(y, y + 1 + x % 9, 2 * x, 2 * x + 3) for y, x in starts]
    mask = np.zeros(BLANK.shape, np.uint8, order="F")
    for top, bottom, left, right in windows:
        mask[top:bottom, left:right] = 1
    packed = coco_mask.encode(mask)
    changes = np.flatnonzero(np.diff(mask.ravel("F"), prepend=0, append=2))
    forms = packed["counts"].decode(), np.diff(changes, prepend=0).tolist()
    masks = [{"segmentation": {"size": BLANK.shape, "counts": counts}} for counts in forms]
    content = coco(*masks, masks[0] | {"bbox": [0, 0, 0, 0]})
    (labels,) = ab.read_labels(write("coco.json", content), "a.png")
    assert labels.boxes.tolist() == [coco_mask.toBbox(packed).tolist()] * 3


def markers(title, counters):
    """A Cell Counter file, from each counter's name and its rows of x, y and plane."""
    marker = "<Marker><MarkerX>{}</MarkerX><MarkerY>{}</MarkerY><MarkerZ>{}</MarkerZ></Marker>"
    types = "".join(
        f"<Marker_Type><Type>{number}</Type>{f'<Name>{name}</Name>' * bool(name)}"
        f"{''.join(marker.format(*row) for row in rows)}</Marker_Type>"
        for number, (name, rows) in enumerate(counters.items(), 1)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<CellCounter_Marker_File><Image_Properties>'
        f"<Image_Filename>{title}</Image_Filename></Image_Properties>"
        f"<Marker_Data><Current_Type>0</Current_Type>{types}</Marker_Data></CellCounter_Marker_File>"
    )


@pytest.mark.parametrize(
    ("name", "title"),
    [("1.xml", "a.png"), ("1.xml", "Counter Window - a.png"), ("CellCounter_a.xml", "p.lif - 3")],
)
def test_cell_counter_markers_find_their_image(name, title):
    write(name, markers(title, {"Type 1": [(5, 6, 1), (7, 8, 1)], "Type 2": []}))
    write("a.png.aux.xml", "<PAMDataset/>")
    (labels,) = ab.read_labels(".")
    assert (labels.page.name, labels.kinds) == ("a.png", None)
    assert labels.points.tolist() == [[5, 6], [7, 8]]


def test_cell_counter_markers_keep_their_counters_and_planes():
    content = markers(hyperstack(), {"": [(5, 6, 1), (7, 8, 10)], "µglia": [(9, 9, 2)]})
    read = [(x.page.index, x.names) for x in ab.read_labels(write("c.xml", content))]
    assert read == [(0, ("1", "µglia")), (4, ("1",))]


def test_label_images_of_numbers_colours_or_one_value():
    numbers = np.zeros(BLANK.shape, np.uint16)
    numbers[20:60, 10:40], numbers[20:30, 40:50], numbers[80:90, 0:5] = 7, 300, 60000
    boxes = [BOX, [40, 20, 10, 10], [0, 80, 5, 10]]
    colours = np.uint8(np.dstack([numbers == 60000, numbers == 300, numbers == 7]))
    for name, pixels in (("a_masks.png", numbers), ("masks/a.png", colours)):
        assert ab.read_labels(write(name, pixels), "a.png")[0].boxes.tolist() == boxes
    (beside,) = ab.read_labels(".", "a.png")
    assert (beside.page.name, beside.boxes.tolist()) == ("a.png", boxes)
    (binary,) = ab.read_labels(write("a.tif", numbers > 0))
    assert binary.boxes.tolist() == [[10, 20, 40, 40], boxes[2]]
    dots = BLANK.copy()
    dots[[5, 9], [7, 30]] = 255
    assert ab.read_labels(write("a.tif", dots))[0].points.tolist() == [[7, 5], [30, 9]]


def test_a_mask_is_background_where_transparent_and_its_pixels_join_at_corners():
    rgba = np.full((*BLANK.shape, 4), (255, 255, 255, 0), np.uint8)
    rgba[20:40, 10:25, 3] = rgba[40:60, 25:40, 3] = 255
    for colour in (255, 90):
        rgba[..., :3] = colour
        assert ab.read_labels(write("m.png", rgba), "a.png")[0].boxes.tolist() == [BOX]


def test_an_accent_matches_in_either_unicode_form():
    images = [write("cafe\u0301.png", BLANK), "a.png"]
    (labels,) = ab.read_labels(write("t.csv", "image,x,y\ncaf\xe9.png,5,6"), images)
    assert labels.page.name == images[0]


def test_a_rectangle_keeps_its_fractions_of_a_pixel():
    sides = {"xd": 10.5, "yd": 20.25, "widthd": 29.5, "heightd": 39.5}
    rectangle(options=roifile.ROI_OPTIONS.SUB_PIXEL_RESOLUTION, version=228, **sides).tofile(
        "a.roi"
    )
    assert ab.read_labels("a.roi")[0].boxes.tolist() == [[*sides.values()]]


def test_a_label_image_that_imagej_shows_in_colours_on_white():
    numbers = BLANK.copy()
    numbers[20:60, 10:40] = 7
    table = np.random.default_rng(0).integers(0, 2**16, (3, 256), np.uint16)
    table[:, 0] = 2**16 - 1
    tifffile.imwrite("a.tif", numbers, imagej=True, colormap=table)
    assert ab.read_labels("a.tif", "a.png")[0].boxes.tolist() == [BOX]


@pytest.mark.parametrize(
    "arguments", [["set"], ["set", "set"], ["set/masks"], ["set/masks", "set/images/b.png"]]
)
def test_a_data_set_with_a_folder_of_masks(arguments):
    for name in ("b.png", "c.png"):
        write(f"set/images/{name}", BLANK + 9)
        write(f"set/masks/{name}", np.pad(np.ones((40, 30), np.uint8), ((20, 40), (10, 160))))
    read = [(one.page.name, one.boxes.tolist()) for one in ab.read_labels(*arguments)]
    assert read == [("set/images/b.png", [BOX]), ("set/images/c.png", [BOX])]


def test_labels_may_be_named_after_any_channels_file():
    files = [write(f"{well}_{dye}.png", BLANK) for well in "bc" for dye in ("dna", "ph3")]
    pages = ab.pages_of(files, channel_files=["dna", "ph3"])
    for name, text in (("c_ph3.csv", "x,y\n5,6"), ("all.csv", "image,x,y\nc_ph3.png,5,6")):
        assert ab.read_labels(write(name, text), pages)[0].page is pages[1]


def test_imagej_areas_with_their_names_and_region():
    region = ImagejRoi(roitype=ROI_TYPE.RECT, right=100, bottom=100, name="Region")
    roifile.roiwrite("RoiSet.zip", [rectangle(name="0040-0025"), rectangle(name="cell 2"), region])
    (labels,) = ab.read_labels("RoiSet.zip", BLANK)
    assert (labels.boxes.tolist(), labels.names) == ([BOX, BOX], (None, "cell"))
    assert labels.covers([98, 102], [50, 50], BLANK.shape).tolist() == [True, False]


def test_imagej_overlays_and_folders_of_lone_selections():
    bar = rectangle(name="|SB|").tobytes()
    tifffile.imwrite(
        "b.tif", BLANK, imagej=True, metadata={"Overlays": [rectangle().tobytes(), bar]}
    )
    for arguments in (["b.tif"], [".", "."]):
        (labels,) = ab.read_labels(*arguments)
        assert (labels.page.name, labels.boxes.tolist()) == ("b.tif", [BOX])
    Path("rois/a").mkdir(parents=True)
    for name in ("1", "2"):
        rectangle().tofile(f"rois/a/{name}.roi")
    (labels,) = ab.read_labels("rois", ".")
    assert (labels.page.name, labels.boxes.tolist()) == ("a.png", [BOX, BOX])


def test_imagej_points_with_their_counters_and_slices():
    points([[5, 6], [7, 8]]).tofile("a.roi")
    (labels,) = ab.read_labels("a.roi")
    assert (labels.points.tolist(), labels.kinds) == ([[5, 6], [7, 8]], None)
    rows = [[5.5, 6], [7, 8], [9, 10]]
    points(rows, counters=[0, 1, 1], counter_positions=[2, 2, 5]).tofile("hyper.roi")
    read = [
        (x.page.index, x.points.tolist(), x.names)
        for x in ab.read_labels("hyper.roi", hyperstack())
    ]
    assert read == [(0, rows[:2], ("0", "1")), (2, rows[2:], ("1",))]


@pytest.mark.parametrize(
    ("c", "z", "t", "page"), [(1, 3, 1, 2), (2, 1, 1, 0), (2, 2, 2, 4), (0, 0, 2, 3)]
)
def test_a_selection_stays_on_its_plane_of_a_hyperstack(c, z, t, page):
    rectangle(c_position=c, z_position=z, t_position=t).tofile("one.roi")
    assert ab.read_labels("one.roi", hyperstack())[0].page.index == page
    assert ab.examples_from_rois("hyper.tif", "one.roi")[0].image.index == page
    assert ab.read_labels("one.roi", "a.png")[0].page.index == 0


def test_a_selection_beyond_a_hyperstack_is_refused():
    rectangle(c_position=1, z_position=4, t_position=1).tofile("one.roi")
    with pytest.raises(ab.InputError, match=r"one.roi: .*slice 4, but hyper.tif has 3"):
        ab.read_labels("one.roi", hyperstack())


@pytest.mark.shared
def test_selections_that_imagej_wrote(shared):
    folder = shared / "data/file_forms/generated"
    for name, z, t in (("c1z3t1", 2, 0), ("c2z1t1", 0, 0), ("c2z2t2", 1, 1)):
        (labels,) = ab.read_labels(folder / f"{name}.roi", folder / "hyper.tif")
        (example,) = ab.examples_from_rois(folder / "hyper.tif", folder / f"{name}.roi")
        assert labels.boxes.tolist() == [BOX]
        for page in (labels.page, example.image):
            assert (page.layout.z, page.layout.t, page.index) == (z, t, 3 * t + z)


def test_qupath_points_in_a_region_and_on_a_plane():
    counted = feature(shapely.MultiPoint([(5.5, 6.5), (30.5, 8.5)]), "Tumor")
    content = [counted, feature(shapely.box(0, 0, 50, 50), objectType="annotation")]
    (labels,) = ab.read_labels(write("a.geojson", content))
    assert (labels.points.tolist(), labels.names) == ([[5, 6], [30, 8]], ("Tumor", "Tumor"))
    assert labels.covers([40, 60], [40, 40], BLANK.shape).tolist() == [True, False]
    split = feature(
        shapely.MultiPolygon([shapely.box(10, 20, 15, 25), shapely.box(30, 50, 40, 60)])
    )
    split["geometry"]["plane"] = {"c": -1, "z": 1, "t": 1}
    (labels,) = ab.read_labels(write("hyper.json", split), hyperstack())
    assert (labels.page.index, labels.boxes.tolist()) == (4, [BOX])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.json", coco(file_name="gone.png"), "its image gone.png is missing"),
        ("c.json", coco(width=100, height=200), "a.png is 200x100, but the labels are for 100x200"),
        ("c.json", coco({"bbox": [300, 0, 5, 5]}), "a.png: the box .* lies outside"),
        ("c.json", coco({"image_id": 8, "bbox": BOX}), "image 8, which is not listed"),
        ("c.json", coco({}), "no bbox, polygon or mask"),
        ("c.json", coco({"segmentation": {"counts": "x"}}), "mask that is not run lengths"),
        ("c.json", coco({"segmentation": {"counts": "12", "size": [100, 200]}}), "do not fit"),
        ("c.xml", markers("a.png", {"": [(5, 6, 1)]})[:-30], "cut off or damaged"),
        ("c.xml", markers("a.png", {"": [(5, "", 1)]}), "cut off or damaged"),
        ("c.xml", markers("a.png", {"": [(500, 6, 1)]}), "the point .* lies outside"),
        ("c.xml", markers("gone.png", {}), "its image gone.png is missing"),
        ("a.xml", "<annotation/>", "cannot be read from such a file"),
        ("c.json", {"images": []}, "not a COCO data set"),
        ("c.json", '{"images": [', "cut off or damaged"),
        ("a.json", {"shapes": []}, "not COCO, GeoJSON or LabelMe"),
        ("c.json", coco(file_name="\udce9.png"), "cut off or damaged"),
        pytest.param("c.json", "9" * 5000, "cut off or damaged", id="digits"),
        ("a.json", [feature(shapely.LineString([(0, 0), (5, 5)]))], "LineString is neither"),
        ("a.json", [{"geometry": {"type": "Polygon", "coordinates": [[[1]]]}}], "not x, y"),
        ("a.txt", "0 25 40 30 40", "line 1: YOLO's coordinates go from 0 to 1"),
        ("a.txt", "0 .5 .5 .1 .1\n0 .5 .5", "line 2: a YOLO row is"),
        ("gone.txt", "0 .5 .5 .1 .1", "no image is called gone"),
        ("a.zip", "no archive", "damaged"),
        ("a.xlsx", "", "cannot be read from such a file"),
        ("m/a.png", BLANK[:50], "a.png is 200x100, but the labels are for 200x50"),
        ("m/a.jpg", BLANK, "JPEG changes"),
        (
            "m/a.png",
            np.random.default_rng(0).integers(0, 99, (100, 200), np.uint8),
            "no label image",
        ),
    ],
)
def test_bad_files_are_refused_by_name(name, content, cause):
    with pytest.raises(ab.InputError, match=f"{name}.*{cause}"):
        ab.read_labels(write(name, content), ["a.png", write("b.png", BLANK)])


def test_what_is_unclear_in_a_folder_is_refused():
    images = [write("day1/c.png", BLANK), write("day2/c.png", BLANK)]
    with pytest.raises(ab.InputError, match=r"may be day1/c.png or day2/c.png"):
        ab.read_labels(write("l/c.txt", ""), images)
    write("l/more/c.txt", "")
    with pytest.raises(ab.InputError, match=r"are both labels of day1/c.png"):
        ab.read_labels("l", images[0])
    write("l/c.csv", "x,y")
    with pytest.raises(ab.InputError, match=r"c.csv and c.txt are of different formats"):
        ab.read_labels("l", images[0])
    for folder, cause in (("day1", "holds no labels"), ("gone", "no such file")):
        with pytest.raises(ab.InputError, match=f"{folder}: .*{cause}"):
            ab.read_labels(folder, images[0])


@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_a_selection_whose_corner_is_no_number_is_refused(number):
    roi = ImagejRoi.frompoints([[5.5, 6], [25, 6], [10, 16]])
    roi.subpixel_coordinates[1, 0] = number
    roi.tofile("a.roi")
    for read in (ab.read_labels, read_regions):
        with pytest.raises(ab.InputError, match=r"a.roi: the file is damaged"):
            read(Path("a.roi"))
