"""A microscope's channels, slices and time points."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
from scipy.ndimage import gaussian_filter

import activebasis as ab

CENTRES = [(25 + 42 * (n % 4) + n, 25 + 44 * (n // 4)) for n in range(12)]
POSITIVE = CENTRES[::3]


def stained(centres, seed=0):
    discs = [ab.simulate.outline("disc", 20, x, y) for x, y in centres]
    tones = 100 + 900 * gaussian_filter(ab.simulate.render(discs, (140, 190)), 0.7)
    return np.random.default_rng(seed).normal(tones, 8).astype(np.uint16)


FIELD = np.stack([stained(POSITIVE), stained(CENTRES, 1)])
"""A marker, then the nuclei."""
NUMBERED = np.arange(12, dtype=np.uint8).reshape(2, 3, 2, 1, 1) * np.ones((8, 9), np.uint8)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model():
    return ab.learn(FIELD, size=20, channel=1, channel_axis=0)


def rows_of(path="out/detections.csv"):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_ome(path, pixels, axes, **metadata):
    tifffile.imwrite(path, pixels, ome=True, metadata={"axes": axes, **metadata})


@pytest.mark.parametrize("axes", ["imagej", "TZCYX", "CTZYX", "ZCTYX"])
def test_each_time_point_and_slice_is_one_image_in_any_order_on_disk(axes):
    if axes == "imagej":
        tifffile.imwrite("a.tif", NUMBERED, imagej=True, metadata={"axes": "TZCYX"})
    else:
        stored = NUMBERED.transpose(["TZCYX".index(axis) for axis in axes])
        tifffile.imwrite("a.tif", stored, ome=True, photometric=1, metadata={"axes": axes})
    pages = ab.pages_of("a.tif")
    places = [(page.index, page.layout.t, page.layout.z) for page in pages]
    assert places == [(n, n // 3, n % 3) for n in range(6)]
    assert [p.raster().samples[0, 0].tolist() for p in pages] == [
        [n, n + 1] for n in range(0, 12, 2)
    ]
    tops = ab.pages_of("a.tif", project=True)
    assert [(p.index, *p.raster().samples[0, 0]) for p in tops] == [(0, 4, 5), (1, 10, 11)]


def test_a_plain_stacks_projection_passes_over_missing_values():
    stack = np.float32([[[1, np.nan, 5]], [[2, 3, np.nan]]]).repeat(4, 1).repeat(2, 2)
    tifffile.imwrite("a.tif", stack, photometric="minisblack", metadata=None)
    (page,) = ab.pages_of("a.tif", project=True)
    assert page.read()[0, ::2].tolist() == [2, 3, 5]


def test_a_channels_file_may_be_in_its_dyes_colour():
    for name, plane, colour in (("a_gfp.tif", FIELD[0], 1), ("a_dna.tif", FIELD[1], 2)):
        tifffile.imwrite(name, plane[..., None] * (np.arange(3) == colour), photometric="rgb")
    (page,) = ab.pages_of(".", channel_files=["gfp", "dna"])
    np.testing.assert_array_equal(page.raster().samples, np.dstack(FIELD))


@pytest.mark.parametrize(("labels", "names"), [("abab", ("a", "b")), ("abcd", ("", ""))])
def test_imagejs_labels_name_channels_only_if_every_frame_repeats_them(labels, names):
    metadata = {"axes": "TCYX", "Labels": [*labels]}
    tifffile.imwrite("a.tif", np.stack([FIELD] * 2), imagej=True, metadata=metadata)
    assert ab.pages_of("a.tif")[0].layout.channels == names


def test_a_hyperstack_that_is_cut_off_is_not_read_as_pages():
    tifffile.imwrite("a.tif", np.stack([FIELD] * 2), imagej=True, metadata={"axes": "TCYX"})
    os.truncate("a.tif", FIELD.nbytes)
    with pytest.raises(ab.InputError, match=r"a\.tif: the file is cut off"):
        ab.pages_of("a.tif")[0].read()


def test_an_ome_tiff_in_several_files_is_one_image():
    data = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1"><UUID FileName="{c}.ome.tif">u{c}</UUID>'
        "</TiffData>"
        for c in (0, 1)
    )
    for c in (0, 1):
        xml = (
            f'<?xml version="1.0"?><OME xmlns="ome" UUID="u{c}"><Image ID="Image:0"><Pixels '
            'DimensionOrder="XYCZT" Type="uint16" SizeX="190" SizeY="140" SizeC="2" SizeZ="1" '
            f'SizeT="1"><Channel Name="a"/><Channel Name="b"/>{data}</Pixels></Image></OME>'
        )
        tifffile.imwrite(f"{c}.ome.tif", FIELD[c], description=xml, metadata=None)
    for given in (".", "1.ome.tif"):
        (page,) = ab.pages_of(given)
        assert page.layout.channels == ("a", "b")
        np.testing.assert_array_equal(np.moveaxis(page.raster().samples, 2, 0), FIELD)


def test_a_time_series_counts_nuclei_says_so_and_measures_the_marker(cli):
    scale = {"resolution": (2, 2), "metadata": {"axes": "TCYX", "unit": "micron"}}
    tifffile.imwrite("a.tif", np.stack([FIELD] * 2), imagej=True, **scale)
    exports = ("--export", "geojson", "--export", "imagej")
    status, said, notes = cli("learn", "a.tif", "--size", 20, "--out", "out", *exports)
    assert (status, "24 objects in 2 images" in said) == (0, True)
    assert notes.count("channel 1 is searched") == 1
    assert ab.load("out/model.json").settings.channel == 1
    rows = rows_of()
    assert [(row["page"], row["t"], row["z"]) for row in rows[11:13]] == [
        tuple("000"),
        tuple("110"),
    ]
    assert sum(float(row["mean_0"]) > 500 for row in rows) == 2 * len(POSITIVE)
    assert float(rows[0]["area_um2"]) == pytest.approx(np.pi * 5**2, rel=0.1)
    assert list(rows_of("out/counts.csv")[0]) == ["image", "page", "kind", "count"]

    feature = json.loads(Path("out/geojson/a-page1.geojson").read_text())["features"][0]
    assert feature["geometry"]["plane"] == {"c": -1, "z": 0, "t": 1}
    assert feature["properties"]["classification"]["color"] == [255, 106, 0]
    roi = roifile.roiread("out/imagej/a-page1.zip")[0]
    assert (roi.position, roi.c_position, roi.z_position, roi.t_position) == (0, 0, 1, 2)

    again = ("find", "out/model.json", "a.tif", "--out", "marker")
    assert "8 objects in 2 images" in cli(*again, "--channel", 0)[1]
    status, _, errors = cli(*again, "--channel", 2, "--overwrite")
    assert (status, "a.tif: it has no channel 2; its channels are 0, 1" in errors) == (1, True)


def test_a_name_follows_its_channel_to_a_file_in_another_order():
    write_ome("a.tif", FIELD, "CYX", Channel={"Name": ["pH3", "Cy5"]})
    write_ome("b.tif", FIELD[::-1], "CYX", Channel={"Name": ["Cy5", "pH3"]})
    with pytest.warns(UserWarning, match=r"channel 1 \(Cy5\) is searched"):
        model = ab.learn("a.tif", size=20)
    assert [len(found) for found in model.find_all(["a.tif", "b.tif", FIELD[1]])] == [12] * 3
    assert len(model.find("b.tif", channel="ph3")) == len(POSITIVE)


def test_the_choice_follows_an_example_and_else_a_nuclear_stain():
    elsewhere = np.stack([stained(CENTRES[:3]), stained(CENTRES[3:])])
    with pytest.warns(UserWarning, match="channel 0 is searched"):
        ab.learn(examples=[ab.Example(elsewhere, (14, 14, 23, 23))], channel_axis=0)
    write_ome("a.tif", elsewhere, "CYX", Channel={"Name": ["DAPI", "GFP"]})
    with pytest.warns(UserWarning, match=r"channel 0 \(DAPI\) is searched"):
        ab.learn("a.tif", size=20)


def test_a_chosen_channel_holds_only_for_images_with_the_same_channels(cli):
    model = ab.learn(FIELD[1], size=20)
    model.save("model.json")
    write_ome("a.tif", FIELD, "CYX")
    write_ome("b.tif", np.stack([FIELD[0], FIELD[0] * 0, FIELD[0], FIELD[1]]), "CYX")
    tifffile.imwrite("c.tif", np.dstack([FIELD[1], FIELD[1] * 0, FIELD[1]]), photometric="rgb")
    _, said, notes = cli("find", "model.json", ".", "--out", "out")
    assert ("36 objects in 3 images" in said, notes.count("is searched")) == (True, 2)
    with pytest.warns(UserWarning, match="is searched"):
        assert [len(found) for found in model.find_all(".")] == [12] * 3
    with pytest.warns(UserWarning, match="is searched"):
        assert ab.evaluate(model, ab.read_labels("out")).f1 == 1


def test_channels_that_are_counted_as_images_are_told_of_once(cli, model):
    model.save("model.json")
    tifffile.imwrite("a.tif", FIELD, photometric="minisblack", metadata=None)
    _, said, notes = cli("find", "model.json", "a.tif", "--out", "out")
    assert ("in 2 images" in said, notes.count("an image with only one is searched")) == (True, 1)


def test_an_evaluation_takes_a_channel_and_pairs_only_the_files_it_is_given(cli, model):
    model.save("model.json")
    for name, plane in zip(("w1.tif", "w2.tif"), FIELD, strict=True):
        tifffile.imwrite(name, plane)
    Path("w1.csv").write_text("x,y\n" + "\n".join(f"{x},{y}" for x, y in POSITIVE))
    command = ("evaluate", "model.json", "--labels", "w1.csv", "--channel-files", "w1,w2")
    assert cli(*command, ".")[1].split()[-6:-4] == ["4", "12"]
    assert cli(*command, ".", "--channel", "w1")[1].split()[-6:-4] == ["4", "4"]
    status, _, errors = cli(*command)
    assert (status, "need the IMAGES" in errors) == (2, True)


def test_channels_that_are_samples_of_one_page(model):
    tifffile.imwrite("a.tif", np.dstack([*FIELD]), photometric="minisblack", planarconfig="contig")
    assert (model.find("a.tif").mean_0 > 500).sum() == len(POSITIVE)


def test_a_fourth_channel_that_is_no_transparency_is_told_of_and_measured(model):
    four = np.dstack([FIELD[1]] * 3 + [FIELD[0]])
    with pytest.warns(UserWarning, match="does not look like transparency"):
        found = model.find(four, channel="gray")
    assert (len(found), (found.mean_3 > 500).sum()) == (12, len(POSITIVE))
    assert len(model.find(four, channel=3, channel_axis=-1)) == len(POSITIVE)


def test_a_colour_can_be_named_for_one_search(model):
    photo = np.dstack([FIELD[0], FIELD[1], FIELD[1]])
    assert [len(model.find(photo, channel=c)) for c in ("red", "green", 0)] == [4, 12, 4]


def test_files_are_paired_by_their_names_and_those_left_over_are_named(cli):
    Path("in").mkdir()
    for name, plane in {"a_w1": 0, "a_w10": 1, "b_w1": 0, "c": 0}.items():
        tifffile.imwrite(f"in/{name}.tif", FIELD[plane])
    pairing = ("--channel-files", "w1,w10", "--channel", "w10")
    example = ("--example", "in/a_w10.tif:14,14,23,23")
    status, said, errors = cli("learn", "in", *pairing, *example, "--out", "out")
    assert (status, "12 objects in 1 image" in said) == (1, True)
    assert "b_w1.tif: no file of the same name has its channel w10" in errors
    assert "c.tif: its name has none of w1, w10" in errors
    assert sum(float(row["mean_0"]) > 500 for row in rows_of()) == len(POSITIVE)
    assert cli("learn", "in", "--channel-files", "w1", "--out", "other")[0] == 2


def test_a_stack_and_its_projection_count_each_object_once(cli, model):
    model.save("model.json")
    slices = [[FIELD[0], stained(CENTRES[:8])], [FIELD[0], stained(CENTRES[4:])]]
    tifffile.imwrite("a.tif", np.array(slices), imagej=True, metadata={"axes": "ZCYX"})
    _, said, notes = cli("find", "model.json", "a.tif", "--out", "each")
    assert ("12 objects in 2 images" in said, "--per-slice" in notes) == (True, True)
    assert (
        "12 objects in 1 image" in cli("find", "model.json", "a.tif", "--project", "--out", "o")[1]
    )


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "\\u00B5m"}}, 0.25),
        ({"imagej": True, "resolution": (0.01, 0.01), "metadata": {"unit": "nm"}}, 0.1),
        ({"ome": True, "metadata": {"PhysicalSizeX": 650, "PhysicalSizeXUnit": "nm"}}, 0.65),
        ({"resolution": (20_000, 20_000), "resolutionunit": "centimeter"}, 0.5),
        ({"resolution": (72, 72)}, None),
        ({"resolution": (1200, 1200)}, None),
        ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "pixel"}}, None),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um"}}, None),
    ],
)
def test_a_pixel_size_is_taken_only_where_there_truly_is_one(options, size):
    tifffile.imwrite("a.tif", FIELD[1], **options)
    assert ab.pages_of("a.tif")[0].layout.micrometres == pytest.approx(size)


def test_a_run_leaves_blank_what_an_image_lacks_and_the_flag_overrides_the_file(cli, model):
    model.save("model.json")
    tifffile.imwrite("a.tif", FIELD[1])
    write_ome("b.tif", FIELD, "CYX", PhysicalSizeX=0.5, PhysicalSizeY=0.5)
    run = ("find", "model.json", "a.tif", "b.tif", "--out", "out", "--overwrite")
    assert cli(*run)[0] == 0
    plain, *_, scaled = rows_of()
    assert (plain["area_um2"], plain["mean_1"]) == ("", "")
    assert float(plain["mean_0"]) == pytest.approx(float(scaled["mean_1"]), rel=0.1)
    assert float(scaled["x_um"]) == pytest.approx(float(scaled["x"]) / 2)
    assert cli(*run, "--pixel-size", "2um")[0] == 0
    assert all(float(r["x_um"]) == pytest.approx(2 * float(r["x"])) for r in rows_of())
    assert list(rows_of()[0]).index("x_um") == list(rows_of()[0]).index("log_likelihood") + 1
