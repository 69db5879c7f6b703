"""Which object a click, a box or a label means, and in which pose."""

from dataclasses import dataclass, replace

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.fitting import appearance_of
from activebasis.learning.profiles import profile_of
from activebasis.learning.teaching.lessons import Pointed, TaughtImage
from activebasis.scoring.pairing import UNPAIRED, pair
from activebasis.search.align import align, allowed
from activebasis.search.candidates import Candidates
from activebasis.search.correlation import correlation_with
from activebasis.search.marked import lie_on, radii_to
from activebasis.search.matches import Matches
from activebasis.search.poses import scanned_poses
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary

FIT, PROPOSED, AWAY, RESIZED, COUNTED = 6.0, 1.0, 2.0, 3.0, 1.0
"""How likely a pose is to be meant: it gains by its correlation and by being a candidate; it loses
by its squared distance in radii, by its squared log size, and as people click on mistakes."""
BOXED = 4.0
"""A box tells the centre and the size this many times as well as a click."""
STEPS, MOST_POSES = 4, 300
CLOSE = 0.6
"""Within this share of a label's reach, a candidate gives the label its pose."""


@dataclass(frozen=True, eq=False)
class Meant:
    """The pose that a click or a box most likely means."""

    pose: Matches
    log_odds: float
    """The prior's, if it is a candidate; else minus infinity."""


def meant_object(
    image: TaughtImage,
    dictionary: Dictionary,
    tables: list[Candidates],
    counted: Matches,
    one: Pointed,
) -> Meant:
    """Return the best of the candidates near a click or box, and of the poses that start on it."""
    [point], [kind], scene = one.centres, one.kinds, _scene_around(image, dictionary, one)
    options, merits, beliefs = [], [], []
    for index, (template, table) in enumerate(zip(dictionary.templates, tables, strict=True)):
        if kind not in ("", template.kind):
            continue
        near = table[radii_to(table.matches, dictionary, point) < 1.1]
        plain, patch = on_labels(one, np.array([index]), dictionary), appearance_of(template).patch
        tried = _started(dictionary, plain)
        tried = allowed(scene, dictionary, align(scene, tried, patch, STEPS, template.scale_range))
        poses = Matches.join([near.matches, plain, tried])
        proposed = np.arange(len(poses)) < len(near)
        misses = AWAY * radii_to(poses, dictionary, point) ** 2
        misses += RESIZED * np.log(poses.scale / plain.scale) ** 2
        merit = FIT * appearance_of(template).trust * correlation_with(scene, poses, patch)
        merit += PROPOSED * proposed - COUNTED * lie_on(poses.centres, counted, dictionary)
        options.append(poses)
        merits.append(merit - misses * (1 if one.sizes is None else BOXED))
        beliefs.append(np.r_[near.cues.get("prior", []), np.full(len(tried) + 1, -np.inf)])
    best = np.argmax(np.concatenate(merits))
    return Meant(Matches.join(options)[best : best + 1], np.concatenate(beliefs)[best])


def labelled_objects(dictionary: Dictionary, tables: list[Candidates], labels: Pointed) -> Matches:
    """Return a pose for each label: a candidate's that lies on it, or else its own box."""
    matches, taken = paired(dictionary, tables, labels, CLOSE)
    rows, objects = np.flatnonzero(taken != UNPAIRED), taken[taken != UNPAIRED]
    kinds = [template.kind for template in dictionary.templates]
    usual = np.bincount(matches.template[rows], minlength=1).argmax()
    indexes = np.array([kinds.index(kind) if kind else usual for kind in labels.kinds], int)
    return on_labels(labels, indexes, dictionary).with_rows(objects, matches[rows])


def paired(
    dictionary: Dictionary, tables: list[Candidates], labels: Pointed, share: float = 1.0
) -> tuple[Matches, Array]:
    """Return all candidates, and the label of its kind that each takes within a share of reach."""
    matches = Matches.join([table.matches for table in tables])
    kinds = np.array([t.kind for t in dictionary.templates], str)[matches.template]
    sizes = np.array([t.equivalent_size for t in dictionary.templates])[matches.template]
    taken = np.full(len(matches), UNPAIRED)
    for kind in sorted(set(labels.kinds), reverse=True):
        rows = np.flatnonzero(((kinds == kind) | (not kind)) & (taken == UNPAIRED))
        objects, own = np.flatnonzero(labels.kinds == kind), matches[rows]
        reach = share * labels[objects].reach(own, sizes[rows])
        found = pair(own.centres, own.score, labels.centres[objects], reach)
        taken[rows] = np.where(found == UNPAIRED, UNPAIRED, objects[found])
    return matches, taken


def on_labels(labels: Pointed, indexes: Array, dictionary: Dictionary) -> Matches:
    """Return some templates stretched to fill the labels' boxes, or of usual size on points."""
    facts = [(t.width, t.height, t.tilt, profile_of(t).typical.size) for t in dictionary.templates]
    width, height, tilt, usual = np.reshape(facts, (-1, 4))[indexes].T
    if labels.sizes is None:
        return Matches.at(*labels.centres.T, template=indexes, scale=np.exp(usual))
    # The longer sides lie the same way.
    turned = (labels.sizes[:, 0] >= labels.sizes[:, 1]) != (width >= height)
    across, down = np.where(turned, labels.sizes.T[::-1], labels.sizes.T) / (width, height)
    scale, aspect = np.sqrt(across * down).clip(0.05, 20), (across / down).clip(0.05, 20)
    columns = {"angle": 90 * turned - tilt, "axis": tilt, "scale": scale, "aspect": aspect}
    return Matches.at(*labels.centres.T, template=indexes, **columns)


def _started(dictionary: Dictionary, plain: Matches) -> Matches:
    """Return the poses that a search scans, moved to a match's place, at sizes near its own."""
    index = plain.template[0]
    poses = scanned_poses(dictionary.templates[index], index, dictionary.settings.search)
    poses = poses[np.argsort(np.abs(np.log(poses.scale / plain.scale)), kind="stable")[:MOST_POSES]]
    return replace(poses, x=poses.x + plain.x, y=poses.y + plain.y)


def _scene_around(image: TaughtImage, dictionary: Dictionary, one: Pointed) -> Scene:
    reach = 1.5 * max(template.size * max(template.scales) for template in dictionary.templates)
    (left, top), (right, bottom) = (
        np.add(one.centres, [[-reach], [reach + 1]]).clip(0).astype(int).tolist()
    )
    whole = Scene.of(image.pixels, dictionary.settings.strokes, dictionary.colour)
    return whole.tile(slice(top, bottom), slice(left, right))
