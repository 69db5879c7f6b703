"""Every codec, depth, layout and rotation gives the picture that was saved."""

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import skimage.data
import tifffile
from PIL import Image, ImageOps

import activebasis as ab
from activebasis.api.channels import prepared
from activebasis.reading import photos
from activebasis.reading.pages import one_page
from activebasis.reading.regions import read_mask
from activebasis.strokes.scene import GRAY as MIX
from activebasis.strokes.tones import measure_tones

RGB = skimage.data.astronaut()[40:232:4, 120:376:4].copy()
GRAY = RGB[..., 1].copy()
DEEP = RGB.astype(np.uint16) * 16
RING = np.abs(np.hypot(*np.ogrid[-24:24, -32:32]) - 14) < 6


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path):
    return one_page(path).read()


@pytest.mark.parametrize("codec", ["lzw", "zstd", "lzma", "packbits", "jpeg2000", "png"])
def test_every_codec(codec):
    tifffile.imwrite("a.tif", DEEP, compression=codec, tile=(32, 32))
    np.testing.assert_array_equal(read("a.tif"), DEEP, strict=True)


def test_planar_inverted_indexed_and_printers_tiffs():
    tifffile.imwrite("a.tif", DEEP.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read("a.tif"), DEEP)
    tifffile.imwrite("a.tif", ~DEEP[..., 0], photometric="miniswhite")
    np.testing.assert_array_equal(read("a.tif"), DEEP[..., 0])
    for mode in ("P", "CMYK", "YCbCr", "LAB", "1"):
        image = Image.fromarray(RGB).convert(mode)
        image.save("a.tif")
        np.testing.assert_array_equal(read("a.tif"), image.convert("L" if mode == "1" else "RGB"))


def test_imagejs_lookup_table_does_not_replace_the_measured_values():
    green = np.outer([0, 1, 0], np.arange(256) * 256).astype(np.uint16)
    tifffile.imwrite("a.tif", GRAY, imagej=True, colormap=green)
    np.testing.assert_array_equal(read("a.tif"), GRAY)


def test_colour_keeps_its_16_bits(tmp_path):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(DEEP))
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(DEEP))
    for name in ("a.png", "a.jp2"):
        np.testing.assert_array_equal(read(name), DEEP, strict=True)


def test_a_large_jpeg_is_the_same_and_is_refused_if_cut_off(tmp_path, monkeypatch):
    Image.fromarray(RGB).save("a.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:-300])
    small = read("a.jpg")
    monkeypatch.setattr(photos, "LARGE", 0)
    np.testing.assert_allclose(read("a.jpg"), small, atol=2)
    with pytest.raises(ab.InputError, match=r"cut\.jpg: the file is cut off"):
        read("cut.jpg")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tif"])
def test_every_rotation(suffix, orientation):
    pillow_heif.register_heif_opener()
    image = Image.fromarray(RGB)
    image.getexif()[0x0112] = orientation
    if suffix == "tif":
        tifffile.imwrite("a.tif", RGB, extratags=[(0x0112, "H", 1, orientation)])
    else:
        image.save(f"a.{suffix}", exif=image.getexif().tobytes(), quality=95)
    assert np.abs(read(f"a.{suffix}") - np.array(ImageOps.exif_transpose(image), int)).mean() < 6


@pytest.mark.parametrize("as_subifds", [False, True])
def test_a_pyramid_is_one_image(as_subifds):
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(RGB, tile=(16, 16), metadata=None, subifds=2 * as_subifds)
        for step in (2, 4):
            tiff.write(RGB[::step, ::step], tile=(16, 16), metadata=None, subfiletype=as_subifds)
    np.testing.assert_array_equal(read("a.tif"), RGB)


def test_a_level_of_a_pyramid_is_known_without_comparing_pixels(monkeypatch):
    monkeypatch.setattr("activebasis.reading.previews.LARGEST_COMPARED", 0)
    test_a_pyramid_is_one_image(as_subifds=False)


def test_a_slide_scanners_label_and_macro_photograph_are_no_images():
    with tifffile.TiffWriter("a.svs") as tiff:
        for pixels, name in ((RGB, "slide"), (RGB[:9, :9], "thumb"), (RGB[::-1], "label")):
            notes = {"description": f"Aperio Image Library\n{name}", "metadata": None}
            tiles = {"tile": (16, 16)} if name == "slide" else {}
            tiff.write(pixels, **notes, **tiles)
    np.testing.assert_array_equal(read("a.svs"), RGB)


def test_a_sparse_marker_that_saturates_is_no_transparency():
    marker = np.where(RING, GRAY.clip(1), 0)
    marker[0, 0] = 255
    assert one_page(np.dstack([RGB, marker])).raster().samples.shape[2] == 4


def test_pages_of_different_sizes_are_each_an_image():
    with tifffile.TiffWriter("a.tif") as tiff:
        for step in (1, 2, 1):
            tiff.write(GRAY[::step, ::step], metadata=None)
    assert [page.shape[0] for page in ab.pages_of("a.tif")] == [48, 24, 48]


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
def test_a_picture_in_the_transparency_shows_on_a_ground_that_it_is_not(name, ink, ground):
    rgba = np.dstack([np.full_like(RGB, ink), RING * np.uint8(255)])
    Image.fromarray(rgba).save(name, lossless=True)
    for image in (name, rgba):
        np.testing.assert_array_equal(read(image)[..., 0], np.where(RING, ink, ground))
        np.testing.assert_array_equal(read_mask(image), RING)


def test_an_examples_transparency_is_its_mask_unless_it_has_one():
    Image.fromarray(np.dstack([RGB, RING * np.uint8(255)])).save("a.png")
    np.testing.assert_array_equal(prepared(ab.Example("a.png"), "auto").mask, RING)
    assert prepared(ab.Example("a.png", mask=GRAY), "auto").mask is GRAY
    assert prepared(ab.Example(RGB), "auto").mask is None


@pytest.mark.parametrize(("dtype", "code"), [("f4", -9999), ("i2", -9999), ("u1", 0)])
def test_a_declared_no_data_value_is_missing(dtype, code):
    pixels = np.where(RING, code, GRAY.clip(1).astype(int)).astype(dtype)
    tifffile.imwrite("a.tif", pixels, extratags=[(42113, "s", 0, str(code))])
    np.testing.assert_array_equal(read("a.tif"), np.where(RING, np.nan, GRAY.clip(1)))


@pytest.mark.parametrize("fault", ["scale bar", "declared strip", "undeclared strip", "hot pixels"])
def test_extreme_pixels_do_not_hide_the_coins(fault):
    coins = skimage.data.coins().astype(np.uint16 if "strip" not in fault else np.float32) * 4
    clean, rng = measure_tones(coins, MIX), np.random.default_rng(0)
    if fault == "scale bar":
        coins[294:301, 20:120] = 65535
    elif fault == "hot pixels":
        coins[rng.random(coins.shape) < 0.002] = 65535
    else:
        coins[:, :12] = -9999
    tags = [(42113, "s", 0, "-9999")] * (fault == "declared strip")
    tifffile.imwrite("a.tif", coins, extratags=tags)
    assert measure_tones(read("a.tif"), MIX).span == pytest.approx(clean.span, rel=0.05)
    assert len(ab.learn("a.tif").find("a.tif")) == 24


@pytest.mark.parametrize("shading", [0, 200])
def test_sparse_bright_objects_still_set_the_range(shading):
    discs = [ab.simulate.outline("disc", 16, x, 40 + x / 2) for x in range(40, 400, 70)]
    ground = np.random.default_rng(0).normal(100, 5, (300, 400)) + np.linspace(0, shading, 400)
    image = ground + 20_000 * ab.simulate.render(discs, ground.shape).round()
    assert measure_tones(image, MIX).span > 19_000
    assert len(ab.learn(image, size=16).find(image)) == len(discs)


@pytest.mark.shared
def test_sound_files_of_other_programs(shared):
    pages = ab.pages_of(shared / "data/file_forms")
    names = [page.name.rpartition("/")[2] for page in pages]
    stacks = {name: names.count(name) for name in names if names.count(name) > 1}
    assert stacks == {"hyper.tif": 6, "multi-channel-z-series.ome.tif": 5}
    for page in pages:
        pixels = np.atleast_3d(page.read())
        if "generated" in page.name:
            assert np.corrcoef(pixels[..., -1].flat, skimage.data.coins().flat)[0, 1] > 0.98
        elif page.source.suffix in (".avif", ".webp") or "hopper_lzma" in page.name:
            np.testing.assert_array_equal(pixels, ImageOps.exif_transpose(Image.open(page.source)))
