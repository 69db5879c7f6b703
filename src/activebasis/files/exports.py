"""One image's objects in the formats of other tools.

ImageJ, QuPath, COCO and YOLO all measure from the corner of the top-left pixel, where
detections measure from its centre.
"""

import io
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import roifile
import tifffile
import yaml

from activebasis.arrays import Array
from activebasis.files.rois import PLACE_NAME
from activebasis.maps.layer import pose_matrices
from activebasis.polygons import covered
from activebasis.reading.orientation import to_stored
from activebasis.reading.planes import Position

TO_CORNER = 0.5
DECIMALS = 3
LEAST_ROOM = 1e-6
"""In pixels. A box's side that extends less towards a border is taken as parallel to it."""
UNIT_BOX = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
NOT_IN_A_FILE_NAME = r'^\.|[\x00-\x1f/\\:*?"<>|]'
"""What Windows forbids, and the dot that would hide a file."""

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Objects:
    """What was found on one page, best first."""

    table: Mapping[str, Array]
    """The columns of detections.csv."""
    outlines: Sequence[Array]
    kinds: Sequence[str]
    """All the model's kinds, in the order that numbers them."""
    shape: tuple[int, int]
    colours: Mapping[str, tuple[int, int, int]] = field(default_factory=dict)
    """The red, green and blue of each kind."""
    position: Position = field(default_factory=Position)
    in_hyperstack: bool = False
    orientation: int = 0
    """The EXIF or TIFF orientation by which the image was turned upright."""

    def __iter__(self) -> Iterator[tuple[Json, Array]]:
        """Yield each object's row, and its outline measured from the image's corner."""
        for number, outline in enumerate(self.outlines):
            row = {name: column[number].item() for name, column in self.table.items()}
            yield row, (outline.astype(float) + TO_CORNER).round(DECIMALS)

    def on_stored_pixels(self) -> Iterator[tuple[Json, Array]]:
        """Yield the same on the unturned image, since ImageJ and QuPath ignore orientation."""
        for row, outline in self:
            yield row, to_stored(outline, self.shape, self.orientation).round(DECIMALS)


def label_image(outlines: Sequence[Array], shape: tuple[int, int]) -> Array:
    """Return 0 for background and n for pixels mostly in outline n. Earlier ones win overlaps."""
    labels = np.zeros(shape, np.uint16 if len(outlines) < 2**16 else np.uint32)
    for label, outline in reversed(list(enumerate(outlines, 1))):
        window, inside = covered(outline, shape)
        labels[window][inside] = label
    return labels


def labels_tiff(objects: Objects) -> bytes:
    """Return the label image as a compressed TIFF."""
    file = io.BytesIO()
    upright = ("Orientation", "H", 1, 1, True)  # Says that it is not of the stored pixels.
    labels = label_image(objects.outlines, objects.shape)
    tifffile.imwrite(file, labels, compression="zlib", extratags=[upright])
    return file.getvalue()


class _JavaText(str):
    """Text whose length is in UTF-16 units, as ImageJ reads it. roifile stores `len` as it is."""

    def __len__(self) -> int:
        return len(self.encode("utf-16-le")) // 2


def imagej_zip(objects: Objects) -> bytes:
    """Return a set of polygons for ImageJ's ROI Manager, each named by its kind and label."""
    file, (_, z, t, _) = io.BytesIO(), objects.position
    place: dict[str, Any] = {"z": z, "t": t} if objects.in_hyperstack else {"position": max(z, t)}
    with zipfile.ZipFile(file, "w") as archive:
        for row, outline in objects.on_stored_pixels():
            name = f"{row['kind']}-{row['label']}"
            if PLACE_NAME.fullmatch(name):  # 2024-1000 would pass for a name that ImageJ made.
                name = f"{row['kind']}_{row['label']}"
            roi = roifile.ImagejRoi.frompoints(outline, name=_JavaText(name), **place)
            roi.roitype = roifile.ROI_TYPE.POLYGON
            # A bare ZipInfo has a fixed date, so that the same results are the same bytes.
            entry = zipfile.ZipInfo(re.sub(NOT_IN_A_FILE_NAME, "_", name) + ".roi")
            archive.writestr(entry, roi.tobytes(), zipfile.ZIP_DEFLATED)
    return file.getvalue()


def geojson(objects: Objects) -> bytes:
    """Return a feature collection of the objects that QuPath calls detections."""
    plane = {"c": -1, "z": objects.position.z, "t": objects.position.t}  # -1 is every channel.
    features = [
        {
            "type": "Feature",
            "geometry": {
                "type": "Polygon",
                "coordinates": [[*ring.tolist(), ring[0].tolist()]],
                "plane": plane,
            },
            "properties": {
                "objectType": "detection",
                "classification": {"name": row["kind"], "color": objects.colours[row["kind"]]},
                "measurements": {
                    name: float(value)
                    for name, value in row.items()
                    if not isinstance(value, str) and math.isfinite(value)
                },
            },
        }
        for row, ring in objects.on_stored_pixels()
    ]
    return msgspec.json.encode({"type": "FeatureCollection", "features": features})


def yolo_text(objects: Objects) -> bytes:
    """Return a line for each object: its class, then its turned box's four corners from 0 to 1."""
    lines = []
    for row, _ in objects:
        centre = np.array([row["x"], row["y"]]) + TO_CORNER
        sides = (pose_matrices(row["tilt"])[0] * (row["width"], row["height"])).T
        corners = _cut_to_fit(centre, sides, objects.shape[::-1]) / objects.shape[::-1]
        numbers = " ".join(f"{value:.6f}" for value in corners.clip(0, 1).flat)
        lines.append(f"{objects.kinds.index(row['kind'])} {numbers}\n")
    return "".join(lines).encode()


def _cut_to_fit(centre: Array, sides: Array, size: tuple[int, int]) -> Array:
    """Return the corners of a box, whose sides are two vectors, cut back to lie in an image.

    At each border the sides move in and stay parallel, so the angle is kept. The two sides share
    the room across that border as equally as their lengths allow, which keeps the most area.
    """
    for axis, (outwards, border) in [(a, b) for a in (0, 1) for b in ((-1, 0), (1, size[a]))]:
        spans = np.abs(sides[:, axis])
        room = max(outwards * (border - centre[axis]) + spans.sum() / 2, LEAST_ROOM)
        if room < spans.sum():
            kept = np.clip(room / 2, room - spans[::-1], spans)
            shares = np.divide(kept, spans, out=np.ones(2), where=spans > LEAST_ROOM)
            centre = centre - (outwards * np.sign(sides[:, axis]) * (1 - shares) / 2) @ sides
            sides = sides * shares[:, None]
    return np.asarray(centre + UNIT_BOX @ sides)


def yolo_names(kinds: Sequence[str]) -> Iterator[str]:
    """Yield the `names` section of a YOLO data set's YAML file."""
    yield yaml.safe_dump({"names": dict(enumerate(map(str, kinds)))}, allow_unicode=True)


def coco_annotations(objects: Objects) -> list[Json]:
    """Return one image's annotations, which `coco_json` then numbers."""
    annotations = []
    for row, outline in objects:
        low, high = outline.min(axis=0), outline.max(axis=0)
        annotations.append(
            {
                "category_id": objects.kinds.index(row["kind"]) + 1,
                "segmentation": [outline.ravel().tolist()],
                "bbox": np.append(low, high - low).round(DECIMALS).tolist(),
                "area": row["area"],
                "iscrowd": 0,
                "score": row["score"],
            }
        )
    return annotations


def coco_json(kinds: Sequence[str], images: Iterable[tuple[Json, list[Json]]]) -> Iterator[str]:
    """Yield a COCO data set in pieces, from each image's description and annotations."""
    described, count = [], 0
    yield '{"annotations":['
    for image_id, (image, annotations) in enumerate(images, 1):
        described.append({"id": image_id, **image})
        for annotation in annotations:
            count += 1
            yield "," * (count > 1) + _json({"id": count, "image_id": image_id, **annotation})
    categories = [{"id": number, "name": kind} for number, kind in enumerate(kinds, 1)]
    yield f'],"images":{_json(described)},"categories":{_json(categories)},'
    yield '"info":{"description":"Found by activebasis"},"licenses":[]}\n'


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
