"""What is measured of each object, and the pictures that show the objects."""

import dataclasses
from xml.etree import ElementTree

import numpy as np
import planted
import pytest
from PIL import Image
from skimage.measure import regionprops

import activebasis as ab
from activebasis.files.exports import label_image
from activebasis.outlines.intensity import intensities
from activebasis.pictures.pen import template_colour
from activebasis.reading.pages import Page
from activebasis.units import PixelSize

IMAGE, TRUTH = ab.simulate.scene({"disc": 3, "fish": 2}, image_shape=(200, 300))
KINDS = {"disc": "disc", "<b>&\x01fish": "fish"}
FOUND = ab.Detections(
    Page(IMAGE, "a"), IMAGE.shape, planted.dictionary_of(KINDS), planted.found_at(TRUTH, 60)
)


def test_a_colour_photograph_agrees_with_regionprops():
    photo = (IMAGE[..., None] * np.random.default_rng(0).uniform(0.8, 1, (200, 300, 3))).astype(
        "u1"
    )
    found = dataclasses.replace(FOUND, source=Page(photo, "a"))
    table = found.to_table()
    for row, region in enumerate(regionprops(found.label_image(), photo)):
        for channel in range(3):
            mean, top = region.intensity_mean[channel], region.intensity_max[channel]
            ours = [table[f"{name}_{channel}"][row] for name in ("mean", "sum", "max")]
            assert ours == pytest.approx([mean, mean * region.area, top])
        assert found.area[row] == pytest.approx(region.area, rel=0.02)
        assert found.perimeter[row] == pytest.approx(region.perimeter_crofton, rel=0.05)
    assert found.circularity[:3] == pytest.approx(1, abs=0.02)
    assert (found.circularity[3:] < 0.7).all()


def test_shared_and_missing_pixels_are_not_measured():
    rng = np.random.default_rng(0)
    places = rng.uniform((8, 0, 0), (30, 60, 40), (25, 3))
    outlines = [ab.simulate.outline("disc", *place) for place in places]
    outlines.append(outlines[0])
    pixels = np.where(rng.random((40, 60)) < 0.1, np.nan, rng.random((40, 60)))
    labels = label_image(outlines, pixels.shape)
    owned = [pixels[(labels == n + 1) & np.isfinite(pixels)] for n in range(len(outlines))]
    whole = [np.count_nonzero(label_image([outline], pixels.shape)) for outline in outlines]
    expected = [o.mean() if o.size >= n / 4 else np.nan for o, n in zip(owned, whole, strict=True)]
    assert any(0 < own.size < size / 4 for own, size in zip(owned, whole, strict=True))
    np.testing.assert_allclose(intensities(outlines, pixels[..., None])["mean_0"], expected)


@pytest.mark.parametrize("in_a_file", [False, True])
def test_an_image_that_has_changed_is_not_measured(pond, pond_model, tmp_path, in_a_file):
    buffer, path = pond[0].copy(), tmp_path / "frame.png"
    Image.fromarray(buffer).save(path)
    found, kept = (pond_model.find(path if in_a_file else buffer) for _ in range(2))
    areas = kept.to_table()["area"]
    buffer[:] = buffer[::-1]
    Image.fromarray(buffer).save(path)
    for ask in (lambda: found.area, lambda: found.mean_0, found.draw):
        with pytest.raises(ab.InputError, match="has changed since it was searched"):
            ask()
    np.testing.assert_array_equal(kept.to_table()["area"], areas)


@pytest.mark.parametrize("ground", [(0, 0, 0), (255, 255, 255), template_colour(0)])
def test_a_dot_has_its_kinds_colour_and_shows_on_any_ground(ground):
    pixels = np.full((200, 300, 3), ground, np.uint8)
    pixels[0], pixels[1] = 0, 255
    picture = dataclasses.replace(FOUND, source=Page(pixels, "a")).draw("dots")
    for x, y, template in np.c_[FOUND.x, FOUND.y, FOUND.template].round().astype(int):
        assert tuple(picture[y, x]) == template_colour(template)
        assert np.abs(picture[y, x : x + 14].astype(int) - ground).max() > 150


def test_each_mark_is_drawn_where_it_belongs_and_no_other():
    bare = FOUND[:0].draw().astype(int)
    for mark in ("outlines", "strokes", "numbers"):
        y, x = np.nonzero(np.abs(FOUND[:1].draw(mark) - bare).max(axis=2) > 40)
        reach = np.hypot(x - FOUND.x[0], y - FOUND.y[0]) / (FOUND.width[0] / 2)
        assert reach.max() < 0.5 if mark == "numbers" else np.abs(reach - 1).max() < 0.2
    with pytest.raises(ab.InputError, match="no mark is called 'dot'"):
        FOUND.draw("dot")


def test_the_scale_bar_is_as_long_as_it_says_and_hides_nothing():
    found = dataclasses.replace(FOUND, pixel_size=PixelSize(0.4, "um"))
    picture = found.draw("dots", "scale")
    np.testing.assert_array_equal(picture[:200], found.draw("dots"))
    assert (picture[200:, :57] == 255).all(axis=2).sum(axis=1).max() == 20 / 0.4
    assert ">20 µm<" in found.draw_svg("scale")


@pytest.mark.parametrize("names", [("ö", "é"), ("клетка", "шарики"), ("µ", "u")])
def test_a_picture_shows_names_beyond_ascii(names):
    models = [planted.dictionary_of({name: "disc"}) for name in names]
    legends = [dataclasses.replace(FOUND[:0], dictionary=m).draw("legend") for m in models]
    assert not np.array_equal(*legends)
    assert not np.array_equal(*(ab.Model(model).draw() for model in models))


def test_an_svg_keeps_names_as_text(tmp_path):
    ab.export(FOUND, tmp_path, "svg", marks=["dots", "outlines", "numbers", "legend"])
    root = ElementTree.parse(tmp_path / "svg/a.svg").getroot()
    texts = [text.text for text in root.findall(".//{*}text")]
    assert texts == [*"54321", "disc: 3", "<b>& fish: 2"]
    dots = [(float(c.get("cx")), float(c.get("cy"))) for c in root.findall(".//{*}circle")]
    np.testing.assert_allclose(dots[4::-1], np.c_[FOUND.x, FOUND.y], atol=0.01)


def test_marks_on_the_command_line(cli, pond, pond_model):
    pond_model.save("model.json")
    Image.fromarray(pond[0]).save("a.png")
    assert cli("find", "model.json", "a.png", "--out", "out", "--marks", "dots,legend")[0] == 0
    expected = pond_model.find("a.png").draw("dots", "legend")
    np.testing.assert_array_equal(Image.open("out/overlay/a.png"), expected)
    assert cli("find", "model.json", "a.png", "--out", "other", "--marks", "stars")[0] == 2


def test_objects_that_were_chosen_by_a_measure_keep_it():
    x, y, zeros = np.array([60.0, 92.0]), np.array([60.0, 60.0]), np.zeros(2)
    truth = ab.simulate.Truth(np.array(["disc"] * 2), x, y, zeros, zeros + 1)
    image = 200 - 130 * ab.simulate.render(planted.true_outlines(truth, 40), (120, 150))
    pair = ab.Detections(
        Page(image, "a"), image.shape, FOUND.dictionary, planted.found_at(truth, 40)
    )
    table = pair.to_table()
    for name, column in pair[:1].to_table().items():
        if name != "nearest":
            assert column.tolist() == table[name][:1].tolist(), name
