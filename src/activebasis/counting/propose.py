"""Candidates: the network's centres and the templates' matches, each with a pose and its cues."""

from dataclasses import replace

import numpy as np

from activebasis.appearance.head import Cues
from activebasis.appearance.network import FEATURES, Pyramid
from activebasis.arrays import Array
from activebasis.counting.aligned import aligned_crops
from activebasis.counting.cues import (
    crop_cues,
    patch_cues,
    plainness_cues,
    pose_cues,
    ring_features,
    stroke_cues,
    template_cues,
)
from activebasis.counting.posing import LEAST_PROMISE, Poser, as_scanned
from activebasis.counting.profiles import profile_of
from activebasis.learning.fitting import appearance_of
from activebasis.learning.symmetry import beyond_oval
from activebasis.search.candidates import Candidates
from activebasis.search.correlation import LEAST_MISFIT, warp_as
from activebasis.search.deformation import deformed
from activebasis.search.found import upright_boxes
from activebasis.search.matches import Matches
from activebasis.search.scan import scan_candidates
from activebasis.strokes.scene import Scene
from activebasis.strokes.tones import is_missing
from activebasis.templates.template import Dictionary, Template

LEAST_STRENGTH = 0.28
"""The least share of the typical stroke score that a scan's peak has."""
STRENGTH, PROMISE = 0.7, 0.65
"""The share, and the promise, from which a peak is a candidate beside the network's."""
DISTINCT = 8.0
"""A rigid shape differs from an oval this many times as much as its objects differ from it."""
BATCH = 2048
"""Matches measured at a time, which bounds the memory for their patches."""


def propose(scene: Scene, dictionary: Dictionary) -> list[Candidates]:
    """Return each template's candidates. This is all the work that needs the pixels."""
    peaks = scan_peaks(scene, dictionary, dictionary.settings.search.appearance)
    posers = (Poser(scene, dictionary, index) for index in range(len(dictionary.templates)))
    return [_candidates(poser, peaks[peaks.template == poser.index]) for poser in posers]


def scan_peaks(scene: Scene, dictionary: Dictionary, beside_network: bool = False) -> Matches:
    """Return the scan's peaks, of all templates, whose stroke score reaches the floor.

    Beside the network only rigid shapes are scanned. It may miss their near copies, as of a detail
    that is no whole object, and it does not give their angles.
    """

    def floor(template: Template) -> float:
        if beside_network and template.crops and not _is_rigid(template):
            return np.inf
        return LEAST_STRENGTH * max(profile_of(template).typical.strokes, 0.3)

    floors = np.array([*map(floor, dictionary.templates)])
    return scan_candidates(scene, as_scanned(dictionary), floors)


def _is_rigid(template: Template) -> bool:
    """Return whether a template's objects agree in a shape. Any two blobs correlate well."""
    misfit = 1 - profile_of(template).typical.correlation + LEAST_MISFIT
    return beyond_oval(appearance_of(template).patch) > DISTINCT * misfit


def _candidates(poser: Poser, peaks: Matches) -> Candidates:
    template, search = poser.template, poser.dictionary.settings.search
    crops = template.crops if search.appearance else ()
    if not crops:
        scanned = _refined(poser, peaks, LEAST_PROMISE)
        return _measured(poser, scanned, {}, np.zeros((len(scanned), FEATURES), np.float32))
    tables = []
    for inverted in (False, True)[: 1 + search.inverted]:
        shown = [crop.inverted() for crop in crops] if inverted else crops
        pyramid = Pyramid.of(poser.scene, shown, template.size_range)
        tables.append(_with_network(poser, pyramid, inverted, peaks[peaks.inverted == inverted]))
    return Candidates.join(tables)


def _refined(poser: Poser, peaks: Matches, least: float) -> Matches:
    return poser.distinct(
        Matches.join([poser.refined(peaks[rows], least) for rows in _batches(peaks)])
    )


def _with_network(poser: Poser, pyramid: Pyramid, inverted: bool, scan: Matches) -> Candidates:
    """Return the candidates at the network's peaks, and the scanned ones that lie on none."""
    peaks = pyramid.peaks()
    scanned = _refined(poser, scan[scan.score > STRENGTH * poser.usual_strokes], PROMISE)
    posed, rows, free = poser.at_centres(peaks[:, :4], inverted, scanned)
    peaks, rest = peaks[rows], scanned[free]
    boxes = np.vstack([peaks[:, 2:4], upright_boxes(rest, poser.dictionary)])
    centres = np.vstack([peaks[:, :2], rest.centres])
    heat, features = pyramid.heat(centres, np.sqrt(boxes.prod(1))), pyramid.features(centres, boxes)
    typical, plainness = poser.typical, plainness_cues(poser.template.crops[0])
    shared = {"network": 1.0, "typical verdict": typical.verdict}
    shared |= {"others": typical.others, "offset": typical.offset}
    cues = {name: np.full(len(heat), value) for name, value in (shared | plainness).items()} | {
        "peak": np.arange(len(heat)) < len(peaks),
        "heat": np.r_[peaks[:, 4], heat[len(peaks) :]],
        "verdict": np.r_[peaks[:, 5], heat[len(peaks) :]],
    }
    return _measured(poser, Matches.join([poser.by_strokes(posed, scan), rest]), cues, features)


def _measured(poser: Poser, matches: Matches, known: Cues, features: Array) -> Candidates:
    """Return matches with their strokes and their cues. None lies where pixels are missing."""
    scene = poser.scene
    parts = [_batch_measured(poser, matches[rows]) for rows in _batches(matches)]
    table = Candidates.join(parts).with_cues(**{n: cue.astype("f") for n, cue in known.items()})
    column, row = np.rint(table.matches.centres - scene.origin).astype(int).T
    under = scene.pixels[
        row.clip(0, len(scene.pixels) - 1), column.clip(0, scene.pixels.shape[1] - 1)
    ]
    return replace(table, features=np.hstack([features, table.features]))[
        ~is_missing(under[None])[0]
    ]


def _batch_measured(poser: Poser, matches: Matches) -> Candidates:
    scene, template, profile = poser.scene, poser.template, profile_of(poser.template)
    matches, strokes = deformed(scene, as_scanned(poser.dictionary), poser.sharpened(matches))
    own = strokes[:, : len(template.strokes)]
    x, y = own[..., 0] - scene.origin[0] + 0.5, own[..., 1] - scene.origin[1] + 0.5
    within = (x > 0) & (y > 0) & (x < scene.pixels.shape[1]) & (y < scene.pixels.shape[0])
    cues = stroke_cues(template, own[..., 4], within) | pose_cues(template, matches)
    cues |= template_cues(template, poser.appearance, profile)
    tones = poser.dictionary.settings.search.appearance
    crops = aligned_crops(scene, template, matches, len(profile.mean) if tones else 1)
    cues |= crop_cues(template, profile, crops) | {"tones": np.array([tones])}
    if tones:
        cues |= patch_cues(
            poser.appearance, *warp_as(scene, matches, poser.patch), matches.inverted
        )
    looks = (cues.get("correlation", 0) + 1 - np.exp(cues["edges"])) / 2
    cues["similarity"] = cues["strokes"] + poser.trust * (looks - cues["strokes"])
    columns = {name: np.full(len(matches), cue, np.float32) for name, cue in cues.items()}
    return Candidates(matches, strokes, columns, ring_features(template, poser.appearance, crops))


def _batches(matches: Matches) -> list[slice]:
    return [slice(start, start + BATCH) for start in range(0, max(len(matches), 1), BATCH)]
