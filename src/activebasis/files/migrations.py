"""From each version's JSON to the next's. A migration keeps all that the user gave.

These read the old keys, and use nothing of the classes that today's code has.
"""

import math
from typing import Any

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.files.arrays import as_json

Json = dict[str, Any]
TO_RGB = np.linalg.inv([[1 / 3, 1 / 3, 1 / 3], [0.61, -0.61, 0], [0.35, 0.35, -0.7]])
"""From the lightness and two hues that a patch holds."""
TRUSTED = 0.5
"""A mean patch with less trust is a blur."""
EASED = 0.42
"""The share of its threshold that a template keeps. The network is shown small patches with little
ground around them, and so is less sure."""


def migrated(model: Json, version: int) -> Json:
    """Return the "dictionary" or the "hierarchy" of an earlier format as one of format 3."""
    model = _from_1(model) if version < 2 else model
    return _from_2(model)


def _from_1(model: Json) -> Json:
    """Give each template what format 2 scored it by. Its old threshold means nothing now."""
    if "objects" in model:
        return model | {"objects": [_verified(one) for one in model["objects"]]}
    looks = [template.get("appearance") for template in model["templates"]]
    if not all(looks):
        return model
    useful = any(own["trust"] >= TRUSTED or own.get("rivals") for own in looks)
    return model | {"templates": list(map(_profiled if useful else _bare, model["templates"]))}


def _bare(template: Json) -> Json:
    """Return a template for Hong's method. Format 1 scored its strokes to the power 2.5."""
    return template | {"appearance": None, "threshold": round(template["threshold"] ** 0.4, 3)}


def _verified(one: Json) -> Json:
    """Return a tree with a verifier that goes by strength alone, and accepts what it did."""
    steepness, layout = 25.0, {"values": np.full((6, 3, 3), 0.1).tolist(), "step": 1.5}
    verifier = {"layout": layout, "chance": 0, "usual": 0, "strength": max(one["threshold"], 0.01)}
    verifier |= {"weights": [0, steepness, 0, 0, 0], "offset": math.log(0.37 / 0.63) - steepness}
    return one | {"verifier": verifier, "threshold": 0.37}


def _profiled(template: Json) -> Json:
    """Return a template with aligned crops, which are resampled from its patches."""
    looks, size = template["appearance"], math.sqrt(template["width"] * template["height"])
    steps = (np.array([template["width"], template["height"]]) + size / 2) / 24
    matrix = _turn(template.get("tilt", 0)) * steps

    def aligned(patch: Json, key: str = "values") -> Any:
        return _resampled(patch[key], matrix / patch["spacing"], 24).round(4).tolist()

    mean, [window] = aligned(looks["patch"]), aligned(looks["patch"], "weights")
    profile = {"window": window, "examples": [mean], "mean": mean, "has_ground": True}
    profile |= {"negatives": list(map(aligned, looks.get("rivals", ()))), "support": 8}
    typical = {"correlation": 0.85, "strokes": 0.75}
    return template | {"profile": profile | {"typical": typical}, "threshold": 0.37}


def _from_2(model: Json) -> Json:
    """Name the method, drop what only the old score read, and show the network the patches."""
    model = dict(model)
    if "objects" in model:
        templates = [_composite(one) for one in model.pop("objects")]
        return model | {"method": "hierarchy", "templates": templates, "colour": [0, 0, 0]}
    templates = model["templates"]
    if any(t.get("pattern") for t in templates):
        method, templates = "exact", [_without(t, "appearance", "profile") for t in templates]
    elif any(t.get("profile") for t in templates) or not templates:
        method, templates = "counting", [_counted(t) for t in templates]
    else:
        method, unused = "hong", ("appearance", "profile", "pattern", "negatives")
        templates = [_without(t, *unused) for t in templates]
    model = model if method == "hong" else _without(model, "trials")
    return model | {"method": method, "templates": templates}


def _composite(one: Json) -> Json:
    """Return a tree whose verifier has the cue "chance", a constant, folded into its offset."""
    old = one["verifier"]
    correlation, strength, smallness, chance, usual = old["weights"]
    verifier = _without(old, "chance") | {"offset": old["offset"] + chance * old["chance"]}
    verifier["weights"] = [correlation, strength, smallness, usual]
    return _without(one, "appearance", "profile") | {"verifier": verifier}


def _counted(template: Json) -> Json:
    looks = _without(template["appearance"], "palette", "palette_share", "rivals")
    profile = _without(template["profile"], "patches", "descriptor", "discriminant")
    typical = _without(profile["typical"], "stretch", "size_spread", "example_correlation")
    typical["verdict"] = 1.5 if profile["support"] else 0.0
    typical["others"] = 3.0 if profile["support"] else 0.0
    changes: Json = {"appearance": looks, "profile": profile | {"typical": typical}}
    changes |= {"crops": _crops(template) if looks["trust"] >= TRUSTED else []}
    if changes["crops"]:
        changes["threshold"] = round(EASED * template["threshold"], 3)
    return _without(template, "pattern", "negatives") | changes


def _crops(template: Json) -> list[Json]:
    """Return crops of the mean patch, and of the example's detail patch in the mean's hues."""
    looks, turn = template["appearance"], _turn(template.get("tilt", 0))
    width, height = np.linalg.norm(turn * (template["width"], template["height"]), axis=1).tolist()

    def planes(patch: Json) -> Array:
        zoom = math.sqrt(width * height) / 24 / patch["spacing"]
        return _resampled(patch["values"], zoom * np.eye(2), 64, cv2.INTER_CUBIC)

    mean = planes(looks["patch"])
    example = [np.vstack([planes(looks["detail"]), mean[1:]])] if looks.get("detail") else []
    return [_crop(np.moveaxis(own, 0, 2), width, height) for own in (mean, *example)]


def _crop(pixels: Array, width: float, height: float) -> Json:
    pixels = pixels @ TO_RGB.T if pixels.shape[2] == 3 else pixels
    low, high = float(pixels.min()), float(pixels.max())
    codes = np.rint((pixels - low) * 255 / (high - low or 1)).astype(np.uint8)
    return {"codes": as_json(codes), "low": low, "high": high, "width": width, "height": height}


def _without(old: Json, *keys: str) -> Json:
    """Return JSON without some keys. Format 2's rows of evidence stay, under another."""
    kept = {key: value for key, value in old.items() if key not in (*keys, "evidence")}
    return kept | {"unread": old["evidence"]} if old.get("evidence") else kept


def _turn(degrees: float) -> Array:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def _resampled(planes: Any, matrix: Array, side: int, how: int = cv2.INTER_LINEAR) -> Array:
    """Return (plane, side, side), where a matrix takes offsets from the middle to the planes'."""
    values = np.array(planes, np.float32, ndmin=3)
    require(values.ndim == 3 and values.size and np.isfinite(values).all(), "a patch is misshapen")
    shift = (np.array(values.shape[:0:-1]) - 1) / 2 - matrix.sum(1) * (side - 1) / 2
    full, flags = np.c_[matrix, shift], how | cv2.WARP_INVERSE_MAP
    return np.array(
        [
            cv2.warpAffine(one, full, (side, side), None, flags, cv2.BORDER_REPLICATE)
            for one in values
        ],
        float,
    )
