"""Files as users keep them."""

import json
import os
import pickle
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from activebasis.errors import InputError, InputWarning
from activebasis.reading.pages import one_page, pages_of

RGB = np.random.default_rng(0).integers(0, 256, (24, 36, 3), np.uint8)
GRAY = RGB[..., 0]


def read(path):
    return one_page(path).read()


@pytest.mark.parametrize(
    "pixels",
    [
        GRAY,
        RGB,
        GRAY.astype(np.uint16) * 16,
        RGB.astype(np.uint16) * 257,
        GRAY.astype(np.int16) - 100,
        np.where(GRAY > 20, GRAY * 1e-9, np.nan).astype(np.float32),
        (RGB / 255).astype(np.float32),
    ],
    ids=lambda pixels: f"{pixels.dtype}-{pixels.ndim}",
)
def test_a_tiff_keeps_its_samples_and_the_order_of_its_colours(tmp_path, pixels):
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb" if pixels.ndim == 3 else None)
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), pixels, strict=True)


def test_a_stack_of_three_is_three_pages_and_a_thumbnail_is_none(tmp_path):
    with tifffile.TiffWriter(tmp_path / "stack.tif") as tiff:
        for plane in range(3):
            tiff.write(RGB[..., plane], metadata=None)
        tiff.write(GRAY[::4, ::4], subfiletype=1, metadata=None)
    pages = pickle.loads(pickle.dumps(pages_of(tmp_path / "stack.tif")))
    assert [page.index for page in pages] == [0, 1, 2]
    np.testing.assert_array_equal(np.dstack([page.read() for page in pages]), RGB)
    with pytest.raises(InputError, match=r"stack\.tif.*stack of 3"):
        one_page(tmp_path / "stack.tif")


def test_pages_that_a_stack_has_lost_are_not_passed_over(tmp_path):
    stack = np.stack([GRAY] * 5)
    tifffile.imwrite(tmp_path / "cut.tif", stack)
    os.truncate(tmp_path / "cut.tif", stack.size // 2)
    first, rest = pages_of(tmp_path / "cut.tif")
    np.testing.assert_array_equal(first.read(), GRAY)
    with pytest.raises(InputError, match=r"cut\.tif, page 1: the rest of the stack"):
        rest.read()


def test_imagejs_layout_for_over_4_gb_has_all_its_pages(tmp_path):
    stack = np.moveaxis(RGB, 2, 0).astype(">u2")
    options = {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}
    tifffile.imwrite(tmp_path / "long.tif", stack, **options)
    np.testing.assert_array_equal([p.read() for p in pages_of(tmp_path / "long.tif")], stack)


def test_a_folder_gives_its_images_in_natural_order_and_passes_over_the_rest(tmp_path):
    images = ["a/2.png", "a/10.PNG", "b/2.png", "no_extension", "out/own.png", "葉.png"]
    hidden = [".git/x.png", "a/._2.png", "out/.activebasis/x.png", "out/overlay/own.png"]
    for name in images + hidden:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(GRAY).save(tmp_path / name, "PNG")
    for name in ("Thumbs.db", "notes.txt", "README"):
        (tmp_path / name).write_text("not an image")
    assert [page.name for page in pages_of(tmp_path)] == [(tmp_path / n).as_posix() for n in images]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_a_name_that_is_not_unicode_is_read_and_can_be_written(tmp_path):
    Image.fromarray(GRAY).save(tmp_path / os.fsdecode(b"caf\xe9.png"))
    (page,) = pages_of(tmp_path)
    assert page.name.endswith(r"caf\xe9.png")
    np.testing.assert_array_equal(page.read(), GRAY)


def test_each_unusable_file_is_named_with_its_cause(tmp_path, monkeypatch):
    Image.fromarray(RGB).save(tmp_path / "cut.jpg")
    whole = (tmp_path / "cut.jpg").read_bytes()
    (tmp_path / "cut.jpg").write_bytes(whole[: len(whole) * 2 // 3])
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.png").write_text("moved")
    (tmp_path / "phone.heic").write_bytes(b"\0\0\0\x18ftypnone" + bytes(100))
    (tmp_path / "nothing").mkdir()
    tifffile.imwrite(tmp_path / "complex.tif", GRAY.astype(complex))
    tifffile.imwrite(tmp_path / "camera.dng", GRAY)
    tifffile.imwrite(tmp_path / "cut.tif", RGB, compression="lzw")
    os.truncate(tmp_path / "cut.tif", 1000)
    Image.fromarray(RGB).save(tmp_path / "cut.png")
    os.truncate(tmp_path / "cut.png", 1000)
    tifffile.imwrite(tmp_path / "codec.tif", GRAY)
    with tifffile.TiffFile(tmp_path / "codec.tif", mode="r+") as tiff:
        tiff.pages[0].tags["Compression"].overwrite(32809)
    monkeypatch.setattr("activebasis.reading.page.heic_formats", tuple)
    causes = {
        "cut.jpg": "cut off",
        "empty.png": "is empty",
        "text.png": "not an image",
        "phone.heic": r"\[heic\] extra",
        "missing.png": "No such file",
        "nothing": "holds no images",
        "complex.tif": "samples are complex",
        "camera.dng": "dng files cannot be read",
        "cut.tif": "cut off",
        "cut.png": "cut off",
        "codec.tif": r"compression \(THUNDERSCAN\)",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read(tmp_path / name)


def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path):
    Image.fromarray(GRAY).save(tmp_path / "huge.png")
    content = bytearray((tmp_path / "huge.png").read_bytes())
    content[16:24] = struct.pack(">II", 40_000, 40_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "huge.png").write_bytes(content)
    with pytest.raises(InputError, match=r"huge\.png: .*past the limit"):
        read(tmp_path / "huge.png")
    tifffile.imwrite(tmp_path / "huge.tif", GRAY, metadata=None)
    with tifffile.TiffFile(tmp_path / "huge.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(40_000)
    with pytest.raises(InputError, match=r"huge\.tif: .*past the limit"):
        read(tmp_path / "huge.tif")


@pytest.mark.parametrize("mode", ["P", "CMYK", "YCbCr"])
def test_a_pillow_image_gives_its_colours(mode):
    image = Image.fromarray(RGB).convert(mode)
    np.testing.assert_array_equal(read(image), image.convert("RGB"))


def test_what_an_array_masks_is_missing():
    masked = np.ma.masked_less(GRAY, 100)
    np.testing.assert_array_equal(read(masked), np.where(GRAY < 100, np.nan, GRAY))


def test_arrays_are_not_copied_and_lose_only_their_transparency():
    assert np.shares_memory(read(RGB), RGB)
    np.testing.assert_array_equal(read(np.dstack([RGB, GRAY])), RGB)
    np.testing.assert_array_equal(read(RGB[..., :1]), GRAY)
    np.testing.assert_array_equal(read(Image.fromarray(RGB)), RGB)
    assert read(GRAY.astype(">f4")).dtype == np.float32
    assert [page.name for page in pages_of([GRAY, RGB])] == ["image-0", "image-1"]


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros((5, 20, 20)), "stack"),
        (np.zeros(20), "shape"),
        (np.zeros((0, 20)), "0 pixels"),
        (np.zeros((20, 20), complex), "real"),
        ("", "path is empty"),
        (None, "a path or an array"),
    ],
)
def test_what_is_no_image_is_refused(image, cause):
    with pytest.raises(InputError, match=cause):
        pages_of(image)


@pytest.mark.shared
def test_every_ordinary_form_of_a_picture_reads_as_that_picture(shared, tmp_path):
    source = next((shared / "data/photos").glob("*tulip*"))
    maker = [sys.executable, shared / "tools/make_image_variants.py", source, tmp_path]
    subprocess.run(maker, check=True, capture_output=True)
    listed = {page.name for page in pages_of(tmp_path)}
    for entry in json.loads((tmp_path / "manifest.json").read_text("utf-8")):
        path = tmp_path / entry["path"]
        assert (path.as_posix() in listed) == (entry["expect"] != "ignored")
        if not entry["references"]:
            continue
        for page, reference in zip(pages_of(path), entry["references"], strict=True):
            gray = page.read() @ [0.299, 0.587, 0.114] if page.read().ndim == 3 else page.read()
            known = np.isfinite(gray)
            likeness = np.corrcoef(gray[known], read(tmp_path / reference)[known])[0, 1]
            assert likeness >= entry["min_correlation"], path


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_each_frame_of_an_animation_is_a_page(tmp_path, name):
    first, *others = (Image.fromarray(RGB[..., plane]) for plane in range(3))
    first.save(tmp_path / name, save_all=True, append_images=others, lossless=True)
    frames = [np.atleast_3d(page.read())[..., 0] for page in pages_of(tmp_path)]
    np.testing.assert_array_equal(np.dstack(frames), RGB)


def save(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(GRAY).save(folder / name)


def names_in(folder):
    return [page.name.removeprefix(f"{folder.as_posix()}/") for page in pages_of(folder)]


def test_linked_subfolders_are_read_once_and_a_broken_link_is_reported(tmp_path):
    save(tmp_path, "in/z/a.png", "away/b.png", "beside.png", "in/@eaDir/a.png")
    links = {"in/day": "away", "in/again": "in/z", "away/back": "in", "in/up": "", "in/gone": "no"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert names_in(tmp_path / "in") == ["day/b.png", "gone", "z/a.png"]
    with pytest.raises(InputError, match="gone: No such file"):
        pages_of(tmp_path / "in")[1].read()


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("a.png", "masks/a.png"),
        ("a.jpg", "Labels/a_mask.tif"),
        ("a.png", "a_cp_masks.png"),
        ("1/images/a.png", "1/masks/0f3e.png"),
        ("images/val/a.jpg", "masks/val/a.png"),
    ],
)
def test_label_images_are_not_counted_and_a_warning_says_so(tmp_path, image, mask):
    save(tmp_path, image, mask)
    with pytest.warns(InputWarning, match=f"{mask}: taken for label images"):
        assert names_in(tmp_path) == [image]
    assert len(pages_of(tmp_path / mask)) == 1


def test_pictures_of_masks_are_images(tmp_path):
    names = ["face_mask.png", "hats/1.png", "hats/1_label.jpg", "masks/1.png"]
    save(tmp_path, *names)
    assert names_in(tmp_path) == names


@pytest.mark.parametrize("axes", ["YX", "CYX"])
@pytest.mark.parametrize(
    ("name", "count"), [("Overview", 2), ("Map", 2), ("macro image", 1), ("Thumbnail", 1)]
)
def test_an_ome_series_is_an_image_unless_it_is_a_preview(tmp_path, axes, name, count):
    planes = GRAY if axes == "YX" else np.stack([GRAY] * 2)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(RGB[:12, :18, 1], metadata={"Name": name})
        tiff.write(planes, metadata={"axes": axes, "Name": "Label", "PhysicalSizeX": 0.5})
    pages = pages_of(tmp_path)
    assert (len(pages), pages[-1].shape, pages[-1].layout.micrometres) == (count, GRAY.shape, 0.5)


@pytest.mark.parametrize("ome", [False, True])
def test_unmarked_smaller_copies_are_no_images_but_other_pictures_are(tmp_path, ome):
    averaged = np.array(Image.fromarray(GRAY).reduce(3))
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=ome) as tiff:
        for page in (GRAY, GRAY[::2, ::2], averaged, RGB[:6, :9, 1]):
            tiff.write(page, metadata={} if ome else None)
    assert [page.shape for page in pages_of(tmp_path)] == [(24, 36), (6, 9)]


@pytest.mark.parametrize(
    ("unit", "micrometres"),
    [
        ("nanometer", 1e-3),
        ("millimeter", 1e3),
        ("micrometre", 1),
        ("Microns", 1),
        ("centimetres", 1e4),
        (r"\u00B5m", 1),
        (r"\u212B", 1e-4),
        ("ms", None),
    ],
)
def test_imagejs_units(tmp_path, unit, micrometres):
    options = {"imagej": True, "resolution": (4, 4), "metadata": {"unit": unit}}
    tifffile.imwrite(tmp_path / "a.tif", GRAY, **options)
    side = one_page(tmp_path / "a.tif").layout.micrometres
    assert side == (micrometres and pytest.approx(micrometres / 4))
