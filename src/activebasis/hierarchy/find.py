"""Searching for a hierarchy's objects: trees and whitened templates propose, a verifier decides."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from activebasis.appearance.head import Cues
from activebasis.appearance.network import FEATURES, Pyramid
from activebasis.arrays import Array
from activebasis.hierarchy.parse import settled
from activebasis.hierarchy.parsed import Parsed
from activebasis.hierarchy.reading import Read, Reader
from activebasis.hierarchy.response_maps import TILE, Scanner, apart, strength_at
from activebasis.maps.scan import BLANK
from activebasis.search.candidates import Candidates
from activebasis.search.correlation import beside_negatives
from activebasis.search.found import measure, upright_boxes
from activebasis.search.matches import Matches
from activebasis.search.poses import scanned_poses
from activebasis.search.spacing import pick_apart
from activebasis.search.tiles import InCore, Result, by_tile
from activebasis.strokes.scene import Scene

if TYPE_CHECKING:
    from activebasis.hierarchy.model import Composite, Hierarchy

RUNG = 1.5
"""Ratio between the resolutions searched. In between, an object's parts keep their size."""
SPACING = 0.4
"""Least distance between two objects, as a share of the better one's size: Hong et al.'s ρ."""
PROPOSED = 0.7
"""A tree proposes its peaks that have this share of its usual strength."""
HOPEFUL = -4.0
"""The logit above which a peak is settled on its strokes, and judged again."""


def parsed_objects(hierarchy: "Hierarchy", pixels: Array, kept: Matches) -> Parsed:
    """Return the objects that a search has kept, each settled on its strokes and parsed.

    Their tiles are filtered again: that takes less than parsing, and holding all would take memory.
    """
    work = partial(_parsed, hierarchy, kept, pixels.shape[1])
    found = list(chain(*_by_tile(pixels, hierarchy, work)))
    matches = Matches.join([one[0] for one in found])
    strokes, parses = [s for one in found for s in one[1]], [p for one in found for p in one[2]]
    rows = np.argsort(-matches.score, kind="stable")
    plain = measure(matches[rows], np.zeros((len(rows), 0, 5)), hierarchy, pixels.shape[:2])
    plain = replace(plain, strokes=tuple(strokes[row] for row in rows))
    return Parsed(**vars(plain), parses=tuple(parses[row] for row in rows))


def propose_objects(pixels: Array, hierarchy: "Hierarchy") -> list[Candidates]:
    """Return each template's candidates in an image of any size, with their logit as a cue."""

    def work(tile: Scene, in_core: InCore) -> list[Candidates]:
        tables: list[list[Candidates]] = [[] for _ in hierarchy.templates]
        for reader, poses in _readers(hierarchy, tile, pixels.shape[1], _poses(hierarchy)):
            table = _candidates(tile, reader, poses)
            tables[poses.template[0]].append(table[in_core(table.matches)])
        return list(map(Candidates.join, tables))

    tables = map(Candidates.join, zip(*_by_tile(pixels, hierarchy, work), strict=True))
    picks = (table[_spaced(hierarchy, table.matches, table.cues["logit"])] for table in tables)
    # Apply negatives after spacing, or a poor pose that is unlike them would win the place.
    # A match as near to a negative as to the object lies at the threshold, not at even odds.
    ties = logit(hierarchy.thresholds.clip(0.01, 0.99))
    return [
        own.with_cues(logit=tie + beside_negatives(own.cues["logit"] - tie, own.cues["against"]))
        for own, tie in zip(picks, ties, strict=True)
    ]


def _candidates(tile: Scene, reader: Reader, poses: Matches) -> Candidates:
    """Return the best of the peaks of one object's tree and whitened template that lie apart."""
    template, image = reader.hierarchy.templates[poses.template[0]], reader.image
    verifier = template.verifier
    maps = verifier.whitened.maps(image)

    def picked(peaks: Matches) -> tuple[Matches, Cues]:
        peaks = replace(peaks, score=strength_at(image, template.root, peaks))
        peaks = peaks[peaks.score > BLANK]
        crops, matches = verifier.whitened.crops(maps, peaks), reader.in_pixels(peaks)
        correlation = crops @ verifier.whitened.values.ravel()
        outside = verifier.whitened.outside(crops)
        cues = {
            "logit": verifier.logits(matches, correlation, outside),
            "outside": outside,
            "against": verifier.against_negatives(crops),
            "similarity": correlation,
            "misfit": np.log1p(-correlation.clip(max=0.99)),
            "strokes": peaks.score,
            "size": np.log(matches.scale),
        }
        rows = _spaced(reader.hierarchy, matches, cues["logit"])
        return peaks[rows], {name: cue[rows] for name, cue in cues.items()}

    strong = Scanner(template.root, poses).peaks(image, PROPOSED * verifier.strength)
    peaks, cues = picked(Matches.join([apart(strong, 2), verifier.whitened.peaks(maps, poses)]))
    exact = settled(image, template.root, peaks[cues["logit"] > HOPEFUL])
    peaks, cues = picked(Matches.join([peaks, exact]))
    matches = reader.in_pixels(_with_ratio(peaks, template, reader.hierarchy))
    features = np.zeros((len(matches), FEATURES), np.float32)
    if template.crops and len(matches):
        boxes = upright_boxes(matches, reader.hierarchy)
        sizes = np.sqrt(boxes.prod(1))
        pyramid = Pyramid.of(tile, template.crops, (sizes.min(), sizes.max()))
        features = pyramid.features(matches.centres, boxes)
    # Only the objects that are kept are parsed, so no strokes are known yet.
    strokes = np.zeros((len(peaks), reader.hierarchy.most_strokes, 5), np.float32)
    return Candidates(matches, strokes, cues, features)


def _parsed(
    hierarchy: "Hierarchy", matches: Matches, width: int, tile: Scene, in_core: InCore
) -> list[Read]:
    """Return a tile's share of some matches, parsed. What a person has marked stays in place."""
    found = []
    for reader, own in _readers(hierarchy, tile, width, matches[in_core(matches)], placed=True):
        exact, strokes, parses = reader.read(reader.in_cells(own))
        exact = replace(exact, log_likelihood=own.log_likelihood)
        found.append(
            (exact.with_rows(np.flatnonzero(own.marked), own[own.marked]), strokes, parses)
        )
    return found


def _poses(hierarchy: "Hierarchy") -> Matches:
    """Return the poses of all templates, in steps of their parts' turns."""
    turns = hierarchy.layers[0][0].turns
    search = replace(hierarchy.settings.search, rotations=turns, inverted=False)
    poses = Matches.join([scanned_poses(t, i, search) for i, t in enumerate(hierarchy.templates)])
    # The first of equal poses wins, so a mirrored tile must meet them in the same order.
    turned = np.where(poses.mirrored, -poses.angle, poses.angle) % 360
    return poses[np.argsort(turned, kind="stable")]


def _readers(
    hierarchy: "Hierarchy", tile: Scene, width: int, matches: Matches, *, placed: bool = False
) -> Iterator[tuple[Reader, Matches]]:
    """Yield each template's matches that share a reader; unless `placed`, as poses in its cells.

    `width` is the whole image's.
    """
    own = np.array([template.zoom for template in hierarchy.templates])[matches.template]
    # A pose scales only the root's links. A grown object is deep, so each scale needs its own zoom.
    ratio = 2 ** (1 / 8) if hierarchy.settings.hierarchy.keep_seed else RUNG
    rungs = ratio ** np.rint(np.log(matches.scale) / np.log(ratio))
    # Enlarging an image far adds work and no detail.
    zooms = own / np.maximum(rungs, np.minimum(own, 1) / RUNG**2)
    for zoom, mirrored in sorted(set(zip(zooms.tolist(), matches.mirrored.tolist(), strict=True))):
        reader = Reader.of(hierarchy, tile, zoom, width - 1 if mirrored else None)
        some = matches[(zooms == zoom) & (matches.mirrored == mirrored)]
        for index in np.unique(some.template):
            one = some[some.template == index]
            yield reader, one if placed else reader.in_cells(one)


def _by_tile(
    pixels: Array, hierarchy: "Hierarchy", work: Callable[[Scene, InCore], Result]
) -> Sequence[Result]:
    return by_tile(pixels, hierarchy, work, TILE * hierarchy.settings.hierarchy.cell)


def _with_ratio(matches: Matches, template: "Composite", hierarchy: "Hierarchy") -> Matches:
    """Return matches whose scores are strengths with their log-likelihood ratios."""
    full = hierarchy.settings.strokes.saturation * template.strokes.weight.sum()
    return replace(matches, log_likelihood=matches.score * full - template.strokes.log_z.sum())


def _spaced(hierarchy: "Hierarchy", matches: Matches, merit: Array) -> Array:
    """Return the rows of the best matches that lie apart."""
    if not len(matches):
        return np.arange(0)
    sizes = np.array([template.size for template in hierarchy.templates])[matches.template]
    spacing = max(SPACING, hierarchy.settings.search.spacing)
    return pick_apart(matches.x, matches.y, spacing * sizes * matches.scale, merit)
