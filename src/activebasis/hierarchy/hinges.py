"""Limbs: groups of parts that turn against an object's body, which the paper leaves open (§4.2).

A limb is an ordinary part whose origin is its hinge. Pooling over its learned swing then lets it
turn, and scanning and parsing need nothing new.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.bottom_up import Layers
from activebasis.hierarchy.compose import distances, merit_of
from activebasis.hierarchy.overlap import footprint
from activebasis.hierarchy.parse import parse, settled, strokes_in
from activebasis.hierarchy.part import Link, Part
from activebasis.hierarchy.patches import Patches
from activebasis.hierarchy.response_maps import ResponseMaps, Scanner, apart, lay_out, poses_of
from activebasis.hierarchy.top_down import PEERS, ObjectLearner, assemble, window_radius
from activebasis.learning.greedy import grow
from activebasis.maps.layer import pose_matrices
from activebasis.maps.scan import scan
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.templates.sketch import MAX_ELEMENTS

PROBED = 10
"""Instances on which hinges are first sought."""
PROBE_STEP = 3
"""Cells between the places, around a hinge, at which a part is tried: one part's freedom."""
PLAY = 4
"""Cells by which a hinge may be misplaced in one round, or lie off the body."""
LEAST_STROKES = 8
"""The fewest strokes in a limb. About four lie on a circle around any point, by chance."""
ATTACHED = 10
"""Most cells from a hinge to its limb. Farther out, it would take whichever limb passes by."""
POOR, STEADY = 12, 0.65
"""A stroke is the body's if its strength at this percentile is this share of the median's."""
LEAST_SHARE = 0.65
"""The share of an object's instances that must show a limb."""
STILL = 2
"""A limb must swing by more turns than this, which `_hung` gives even to a fixed piece."""
KEPT = 0.75
"""The share of a body's strokes that core and limbs must keep. A varied class keeps less."""

Trial = tuple[Part, Matches]
"""A limb, with its pose in each image."""


def with_limbs(body: Part, learner: ObjectLearner) -> Part | None:
    """Return an object with a limb for each hinge that its instances agree on, if there is any."""
    layers, settings = learner.layers, learner.settings
    if not settings.hierarchy.limbs:
        return None
    # The best instances are those whose limbs lie as usual, so weaker ones are asked too.
    instances = partial(learner.instances, peers=PEERS**2)
    core = _steady(body, instances(body))
    # Without the limbs that misled it, the core aligns them better.
    core = _steady(core, instances(core))
    patches = instances(core)
    core = _steady(assemble(patches, layers, settings) or core, patches)
    if len(core.strokes) < KEPT / 2 * len(body.strokes):
        return None
    radius = window_radius(settings)
    limbs: list[Link] = []
    aligned = [
        ResponseMaps(one) for image, at in patches for one in image.crops(layers[0], at, radius)
    ]
    centre = Matches.at([radius], [radius])
    # From here on, the images hold only the edges that the core and earlier limbs do not draw.
    images = [_without(image, core, centre, settings) for image in aligned]
    near = _near(core, radius)
    least = PEERS * float(np.median(patches.every.score))
    for _ in range(settings.hierarchy.limbs):
        found = _best_limb(images, near, least, layers, settings)
        if found is None:
            break
        limb, poses = found
        if len(Part.of([*core.links, *limbs]).strokes) + len(limb.strokes) > MAX_ELEMENTS:
            break
        images = [_without(image, limb, at, settings) for image, at in _one_each(images, poses)]
        limbs.append(_hung(limb, poses[poses.score >= PEERS * least], radius, settings))
    whole = Part.of([*core.links, *limbs])
    swings = any(limb.child.swing[1] > STILL for limb in limbs)
    return whole if swings and len(whole.strokes) >= KEPT * len(body.strokes) else None


def _steady(body: Part, instances: Patches) -> Part:
    """Return a body without the children that are weak in some instances, as a limb's are."""
    parses = [strokes_in(parse(image, body, at))[1] for image, at in instances]
    poor = np.percentile(np.vstack(parses), POOR, axis=0)
    shares = np.split(poor, np.cumsum([len(link.child.strokes) for link in body.links[:-1]]))
    weakest = zip(body.links, map(np.min, shares), strict=True)
    return Part.of([link for link, own in weakest if own >= STEADY * np.median(poor)] or body.links)


def _best_limb(
    images: Sequence[ResponseMaps], near: Array, least: float, layers: Layers, settings: Settings
) -> Trial | None:
    """Return the likeliest limb, if most images show it with the least strength."""
    merits: dict[Part, float] = {}

    def improve(_: Sequence[Trial], trial: Trial) -> tuple[Trial, float] | None:
        poses = trial[1]
        limb = assemble(_one_each(images, poses), layers, settings)
        if limb is None:
            return None
        limb, poses = _rehinged(limb, _turned_to_fit(limb, poses, images))
        if np.hypot(limb.strokes.dy, limb.strokes.dx).min() > ATTACHED:
            return None
        # Weigh by the share of images that show it, or a larger limb that few have would win.
        shown = float(np.mean(poses.score >= least))
        merits[limb] = shown * merit_of(limb, _one_each(images, poses), settings)
        before = merits.get(trial[0], -np.inf)
        return ((limb, poses), merits[limb]) if merits[limb] > before else (trial, before)

    def seeds(_: Sequence[Trial]) -> list[Trial]:
        probes = _probes(images[:PROBED], near, layers[min(2, len(layers) - 1)], settings)
        hopeful = [(probe, hinge) for probe, hinge in probes if hinge.score[0] >= least]
        return [(probe, _turned_to_fit(probe, hinge, images, play=0)) for probe, hinge in hopeful]

    rounds = [settings.hierarchy.rivals, 2] + [1] * (settings.learning.iterations - 1)
    for limb, poses in grow(seeds, improve, rounds, limit=1):
        if len(limb.strokes) >= LEAST_STROKES and np.mean(poses.score >= least) >= LEAST_SHARE:
            return limb, poses
    return None


def _probes(
    images: Sequence[ResponseMaps], near: Array, parts: Sequence[Part], settings: Settings
) -> list[tuple[Part, Matches]]:
    """Return the best hinges: points about which one part, at one distance, recurs at any angle."""
    reach, turns = 2 * ATTACHED - 2, parts[0].turns
    steps = range(-reach, reach + 1, PROBE_STEP)
    offsets = [
        (dy, dx) for dy, dx in product(steps, steps) if 2 * PLAY <= np.hypot(dy, dx) <= reach
    ]
    poses, best, which = poses_of(turns), np.zeros(near.shape), np.zeros(near.shape, int)
    probes = [Part.of([Link(part, 0, *at, 1, 0)]) for part in parts for at in offsets]
    # One above the other, all images take a single scan.
    laid = {p: lay_out(np.hstack([image.maxima(p) for image in images]), reach + 1) for p in parts}
    for number, probe in enumerate(probes):
        strength, _ = scan(laid[probe.children[0]], probe.rotated, np.ones((turns, 1)), poses.score)
        mean = strength.reshape(-1, *near.shape).mean(0)
        which[mean > best], best = number, np.maximum(mean, best)
    row, column = np.nonzero(near & (best > 0))
    hinges = Matches.at(column, row, template=which[row, column], score=best[row, column])
    hinges = apart(hinges, PLAY)
    count = min(len(hinges), 2 * settings.hierarchy.rivals)
    return [(probes[hinges.template[i]], hinges[i : i + 1]) for i in range(count)]


def _turned_to_fit(
    limb: Part, hinge: Matches, images: Sequence[ResponseMaps], play: int = PLAY
) -> Matches:
    """Return a limb's best pose in each image, with its origin near a hinge."""
    scanner, found = Scanner(limb, poses_of(limb.turns)), []
    rows, columns = np.indices(images[0].strokes.shape[1:])
    away = np.hypot(columns - np.median(hinge.x), rows - np.median(hinge.y))
    for image in images:
        strength, winner = scanner.best(image)
        # Of equal poses, the one nearest to the hinge wins.
        best = np.argmax(np.where(away < play + 1, strength - away / 500, -1))
        y, x = np.unravel_index([best], away.shape)
        pose = Matches.at(x, y, angle=scanner.poses.angle[winner[y, x]], score=strength[y, x])
        found.append(replace(settled(image, limb, pose), scale=pose.scale) if play else pose)
    return Matches.join(found)


def _rehinged(limb: Part, poses: Matches) -> tuple[Part, Matches]:
    """Move a limb's origin to its point that stays most nearly still, by least squares."""
    good = poses.score >= PEERS * np.median(poses.score)
    places, matrices = poses.centres, pose_matrices(poses.angle)
    slopes = np.vstack(matrices[good] - matrices[good].mean(0))
    errors = (places[good] - places[good].mean(0)).ravel()
    origin = np.linalg.solve(slopes.T @ slopes + 0.1 * np.eye(2), -slopes.T @ errors)
    x, y = (places + matrices @ origin).T
    sketch = replace(limb.sketch, dx=limb.sketch.dx - origin[0], dy=limb.sketch.dy - origin[1])
    return replace(limb, sketch=sketch), replace(poses, x=x, y=y)


def _hung(limb: Part, poses: Matches, radius: int, settings: Settings) -> Link:
    """Return the link of a limb that images in the middle of the angles that it was seen at."""
    seen = np.sort(poses.angle % 360) * limb.turns / 360
    gaps = np.diff(seen, append=seen[0] + limb.turns)
    first, span = seen[(gaps.argmax() + 1) % len(seen)], limb.turns - gaps.max()
    # A few instances seldom show the extremes; n of them span (n - 1) / (n + 1) of the range.
    half = int(np.ceil(span / 2 * (len(seen) + 1) / max(len(seen) - 1, 1))) + 1
    half = min(half, limb.turns // 2)
    swing = (-half, min(half, limb.turns - 1 - half))
    hung = replace(limb, shift=settings.hierarchy.shift, swing=swing, hinged=True)
    dy, dx = (float(np.median(axis)) - radius for axis in (poses.y, poses.x))
    return hung.linked(round(first + span / 2), dy, dx)


def _one_each(images: Sequence[ResponseMaps], poses: Matches) -> Patches:
    return Patches(images, [poses[row : row + 1] for row in range(len(images))])


def _without(image: ResponseMaps, part: Part, pose: Matches, settings: Settings) -> ResponseMaps:
    """Return an image in which the strokes that a part uses are explained away."""
    used = footprint(strokes_in(parse(image, part, pose))[0][0], image.strokes.shape, settings, 1)
    radius = len(used[0]) // 2
    return ResponseMaps(image.strokes * (~used & (distances(radius) <= radius)))


def _near(body: Part, radius: int) -> Array:
    """Return a square that is True on and just around the body, where hinges can be."""
    inside = np.zeros((2 * radius + 1, 2 * radius + 1), np.uint8)
    points = np.rint(np.c_[body.strokes.dx, body.strokes.dy] + radius).astype(np.int32)
    cv2.fillConvexPoly(inside, cv2.convexHull(points), 1)
    return cv2.dilate(inside, (distances(PLAY) <= PLAY).astype(np.uint8)) > 0
