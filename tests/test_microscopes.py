"""The formats of microscope makers."""

import pickle
import struct
import sys
from types import SimpleNamespace as Members
from unittest.mock import MagicMock

import numpy as np
import pytest
from pylibCZIrw import czi

import activebasis as ab

PLANES = np.random.default_rng(0).integers(0, 4000, (2, 2, 3, 2, 12, 20), np.uint16)
"""(series, time, slice, channel, rows, columns)"""
RGB = PLANES[0, 0, :, 0].transpose(1, 2, 0).astype(np.uint8, order="C")
DYES = ("DAPI", "EGFP")


def write_czi(path):
    """With Zeiss's own library: two scenes, each of two tiles."""
    with czi.create_czi(str(path)) as file:
        for scene, t, z, c in np.ndindex(PLANES.shape[:4]):
            for left in (0, 10):
                tile = PLANES[scene, t, z, c, :, left : left + 10, None]
                file.write(tile, (100 * scene + left, -5), {"T": t, "Z": z, "C": c}, scene=scene)
        file.write_metadata(channel_names=dict(enumerate(DYES)), scale_x=65e-8, scale_y=65e-8)


def write_lif(path, planes=PLANES, tags=(0, 0)):
    """A description in XML, and then a block of memory for each series, in the array's order."""
    steps, bits = planes.strides, 8 * planes.itemsize
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="{tag}" Resolution="{bits}" Min="0" Max="1" '
        f'NameOfMeasuredQuantity="" Unit="" LUTName="Gray" IsLUTInverted="0" BitInc="0" '
        f'BytesInc="{c * steps[3]}"><ChannelProperty><Key>DyeName</Key>'
        f"<Value>Leica/{DYES[c % 2]}</Value></ChannelProperty></ChannelDescription>"
        for c, tag in enumerate(tags)
    )
    axes = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{planes.shape[axis]}" Unit="m" '
        f'Origin="0" Length="{65e-8 * (planes.shape[axis] - 1)}" BytesInc="{steps[axis]}" '
        'BitInc="0"/>'
        for number, axis in enumerate((5, 4, 2, 1), 1)
    )
    images = "".join(
        f'<Element Name="Series{n}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
        f"<Dimensions>{axes}</Dimensions></ImageDescription></Image></Data>"
        f'<Memory Size="{series.nbytes}" MemoryBlockID="MemBlock_{n}"/></Element>'
        for n, series in enumerate(planes)
    )
    text = (
        '<LMSDataContainerHeader Version="2"><Element Name="plate">'
        f"<Children>{images}</Children></Element></LMSDataContainerHeader>"
    )
    content = struct.pack("<IIBI", 0x70, 2 * len(text) + 5, 0x2A, len(text))
    content += text.encode("utf-16-le")
    for n, series in enumerate(planes):
        content += struct.pack("<IIBQBI", 0x70, 34, 0x2A, series.nbytes, 0x2A, 10)
        content += f"MemBlock_{n}".encode("utf-16-le") + series.ravel("K").tobytes()
    path.write_bytes(content)


def write_lif_by_rows(path):
    write_lif(path, PLANES.swapaxes(3, 4).copy().swapaxes(3, 4))


@pytest.mark.parametrize(
    ("name", "write"), [("a.czi", write_czi), ("葉.LIF", write_lif), ("a.lif", write_lif_by_rows)]
)
def test_series_times_slices_channels_and_pixel_size(tmp_path, name, write):
    write(tmp_path / name)
    pages = pickle.loads(pickle.dumps(ab.pages_of(tmp_path)))
    for page, (series, t, z) in zip(pages, np.ndindex(PLANES.shape[:3]), strict=True):
        assert (page.layout.t, page.layout.z, page.layout.channels) == (t, z, DYES)
        assert page.layout.micrometres == pytest.approx(0.65)
        np.testing.assert_array_equal(page.raster().samples, np.dstack(PLANES[series, t, z]))
    (tmp_path / "a.geojson").write_text('{"geometry": {"type": "Point", "coordinates": [5, 6]}}')
    with pytest.raises(ab.InputError, match=r"a.geojson: .* has several series"):
        ab.read_labels(tmp_path / "a.geojson", pages)
    projections = [page.raster().samples for page in ab.pages_of(tmp_path, project=True)]
    np.testing.assert_array_equal(np.moveaxis(projections, 3, 1), np.vstack(PLANES.max(axis=2)))


def test_colour_is_a_photograph(tmp_path):
    bgr = RGB[..., ::-1].copy()
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(bgr)
    write_lif(
        tmp_path / "b.lif", np.moveaxis(bgr.reshape(1, 1, 1, *bgr.shape), 5, 3), tags=(3, 2, 1)
    )
    zeiss, leica = ab.pages_of(tmp_path)
    assert (zeiss.layout.channels, leica.layout.channels, zeiss.layout.micrometres) == (
        (),
        (),
        None,
    )
    np.testing.assert_array_equal([zeiss.read(), leica.read()], [RGB, RGB])


def test_an_nd2s_frames_are_found_by_position_time_and_slice(tmp_path, monkeypatch):
    """No library writes ND2, so the file is a stand-in with the members that nd2 documents."""
    volume = Members(axesCalibrated=(True, True, True))
    file = MagicMock(sizes=dict(zip("PTZCYX", PLANES.shape, strict=True)))
    file.metadata.channels = [Members(channel=Members(name=dye), volume=volume) for dye in DYES]
    file.voxel_size.return_value = 0.65, 0.65, 2
    file.read_frame = PLANES.reshape(-1, 2, 12, 20).__getitem__
    file.__enter__.return_value = file
    monkeypatch.setattr("nd2.ND2File", lambda _: file)
    (tmp_path / "a.nd2").touch()
    pages = ab.pages_of(tmp_path)
    assert {(page.layout.channels, page.layout.micrometres) for page in pages} == {(DYES, 0.65)}
    samples = np.moveaxis([page.raster().samples for page in pages], 3, 1)
    np.testing.assert_array_equal(samples.reshape(PLANES.shape), PLANES)


@pytest.mark.parametrize(
    ("suffix", "module", "library"),
    [("czi", "zeiss", "pylibCZIrw"), ("nd2", "nikon", "nd2"), ("lif", "leica", "liffile")],
)
def test_a_damaged_file_and_a_missing_extra(tmp_path, monkeypatch, suffix, module, library):
    (tmp_path / f"a.{suffix}").write_bytes(bytes(range(200)))
    with pytest.raises(ab.InputError, match=f"a.{suffix}: the file is cut off or damaged"):
        ab.pages_of(tmp_path)[0].read()
    monkeypatch.delitem(sys.modules, f"activebasis.reading.microscopes.{module}")
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ab.InputError, match=rf'a.{suffix}: .*pip install "\.\[{suffix}\]"'):
        ab.pages_of(tmp_path)[0].read()
