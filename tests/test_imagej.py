"""ImageJ itself reads our selections, and writes files for us to read."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import activebasis as ab
from activebasis.api.rules import regions_of, shapes_in
from activebasis.files.exports import UNIT_BOX, Objects, imagej_zip
from activebasis.reading.regions import read_mask

JAR = Path("/usr/share/java/ij.jar")
PHOTOS = [f"{turn}.{suffix}" for turn in range(1, 9) for suffix in ("jpg", "tif")]
STORED = np.pad(np.full((10, 20), 220, np.uint8), ((30, 60), (20, 110)), constant_values=20)
KIND = "🐟 fish 🐟"

pytestmark = pytest.mark.skipif(
    not (JAR.exists() and shutil.which("javac")), reason="needs Debian's libij-java and a JDK"
)


def bright_box(page):
    rows, columns = np.nonzero(page.read() > 120)
    return [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imagej")
    Image.fromarray(STORED).save(folder / "plain.png")
    tifffile.imwrite(folder / "dpi.tif", STORED, resolution=(300, 300), resolutionunit="inch")
    for name in PHOTOS:
        if name.endswith("tif"):
            tifffile.imwrite(folder / name, STORED, extratags=[(0x0112, "H", 1, int(name[0]))])
        else:
            exif = Image.Exif()
            exif[0x0112] = int(name[0])
            Image.fromarray(STORED).save(folder / name, exif=exif, quality=100)
        (page,) = ab.pages_of(folder / name)
        box = bright_box(page)
        outline = (UNIT_BOX + 0.5) * box[2:] + box[:2] - 0.5
        table = {"kind": np.array([KIND]), "label": np.array([12])}
        objects = Objects(table, [outline], [KIND], page.shape, orientation=page.layout.orientation)
        (folder / f"{name}.zip").write_bytes(imagej_zip(objects))
    program = Path(__file__).with_name("ImageJ.java")
    java = ["java", "-Djava.awt.headless=true", "-XX:TieredStopAtLevel=1", "-cp", JAR, program]
    subprocess.run([*java, *PHOTOS], cwd=folder, check=True)
    return folder


def test_it_finds_our_selections_on_the_object_under_their_whole_names(folder):
    rows = [line.split("\t") for line in (folder / "read.tsv").read_text("utf-8").splitlines()]
    assert [name for name, _ in rows] == [f"{KIND}-12"] * len(PHOTOS)
    np.testing.assert_allclose([float(mean) for _, mean in rows], 220, atol=1)


@pytest.mark.parametrize("name", PHOTOS)
def test_what_it_saves_on_a_turned_photograph_is_on_the_object(folder, name):
    (page,) = ab.pages_of(folder / name)
    for suffix in ("roi", "csv", "zip"):
        (labels,) = ab.read_labels(folder / f"{name}.{suffix}", page)
        assert labels.boxes.tolist() == [bright_box(page)]
        assert labels.names == (KIND if suffix == "zip" else None,)
    regions = regions_of(folder / f"{name}.roi")
    (oval,) = shapes_in(regions, page.read(), name, 0, page.layout.orientation).values()
    np.testing.assert_allclose(oval.bounds[:2], bright_box(page)[:2])
    assert list(ab.examples_from_rois(page, folder / f"{name}.roi")[0].box) == bright_box(page)


@pytest.mark.parametrize(("name", "point"), [("centroid", [29.5, 34.5]), ("point", [30, 35])])
def test_it_measures_areas_from_the_corner_and_points_from_the_centre(folder, name, point):
    (labels,) = ab.read_labels(folder / f"{name}.csv", folder / "plain.png")
    assert labels.points.tolist() == [point]


@pytest.mark.parametrize(
    ("table", "image", "cause"),
    [
        ("upward-mean", "plain.png", "y upward"),
        ("upward-box", "plain.png", "y runs upward"),
        ("origin", "origin.tif", "from another origin"),
        ("dpi", "dpi.tif", "in inches"),
    ],
)
def test_results_that_are_not_in_pixels_from_the_top_left_are_refused(folder, table, image, cause):
    with pytest.raises(ab.InputError, match=f"{table}.csv.*{cause}"):
        ab.read_labels(folder / f"{table}.csv", folder / image)


@pytest.mark.parametrize("suffix", ["tif", "png", "bmp", "gif"])
def test_a_mask_that_it_shows_black_on_white(folder, suffix):
    (labels,) = ab.read_labels(folder / f"mask.{suffix}", folder / "plain.png")
    assert labels.boxes.tolist() == [[20, 30, 20, 10]]
    np.testing.assert_array_equal(read_mask(folder / f"mask.{suffix}"), STORED > 100)
