"""Which object a click, a box or a label means, and in which pose."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.analysis.pairing import UNPAIRED, pair
from activebasis.arrays import Array
from activebasis.search.candidates import Candidates
from activebasis.search.found import lie_on, radii_to, upright_boxes
from activebasis.search.matches import Matches
from activebasis.teaching.lessons import Pointed
from activebasis.teaching.marking import clicked
from activebasis.templates.marks import Marks
from activebasis.templates.template import Dictionary

AWAY, RESIZED, BARE = 6.0, 2.0, -3.6
"""A clicked candidate's merit falls by AWAY times its squared distance in radii, and by RESIZED
times its squared log size. If none reaches BARE, an object of the usual size is put at the
click."""
LONG = 1.45
"""A counted object that is stretched by this factor may be two objects."""
AIMED, EDGE = 0.55, 1.05
"""A click within AIMED radii of an object is aimed at its centre; within EDGE radii, at its
edge."""
HALVES, APART, HALF_SIZE = 0.8, 0.75, 0.75
"""Two clicks within HALVES radii of an object's centre, and APART radii from each other, split it
into two objects of HALF_SIZE times its scale."""
CLOSE, CLOSE_SIZE = 0.6, 1.5
"""A label takes a match's pose if that lies within this share of its reach, and this factor in
size."""


def meant_objects(
    dictionary: Dictionary,
    tables: Sequence[Candidates],
    counted: Matches,
    one: Pointed,
    marks: Marks,
) -> tuple[Matches, Matches]:
    """Return the objects that a click or a box means, and any marked one that they split."""
    [point], [kind] = one.centres, one.kinds
    if one.sizes is not None:
        return labelled_objects(dictionary, tables, counted, one), counted[:0]
    own = counted[_of_kind(dictionary, counted, kind)]
    under = clicked(own, dictionary, point, EDGE)
    away = radii_to(under, dictionary, point).min(initial=np.inf)
    missed = uncounted_at(dictionary, tables, own, one, min(away / 2, AIMED) if len(under) else 1)
    paired_up = AIMED / 2 < away < HALVES and not under.marked.any() and _is_long(dictionary, under)
    if len(missed) or paired_up or not len(under):
        plain = on_labels(one, _usual_templates(dictionary, one, own), dictionary)
        return missed.matches if len(missed) else plain, counted[:0]
    clicks = np.reshape(marks.clicks, (-1, 2))
    earlier = clicks[lie_on(clicks, under, dictionary, HALVES)]
    gaps = radii_to(under, dictionary, under.centres + earlier - point)
    if away < HALVES and len(earlier) and under.marked.all() and gaps.min() > APART:
        x, y = np.transpose([earlier[-1], point])
        scale = min(HALF_SIZE * under.scale[0], dictionary.templates[under.template[0]].usual_scale)
        return replace(
            under[np.zeros(2, int)], x=x, y=y, scale=np.full(2, scale), aspect=np.ones(2)
        ), under
    return under, counted[:0]


def _is_long(dictionary: Dictionary, one: Matches) -> bool:
    """Return whether a match is much more elongated than the first template of its kind."""
    own = dictionary.templates[one.template[0]]
    first = next(template for template in dictionary.templates if template.kind == own.kind)
    stretch = abs(np.log(one.aspect[0] * own.width / own.height))
    return bool(stretch - abs(np.log(first.width / first.height)) > np.log(LONG))


def uncounted_at(
    dictionary: Dictionary,
    tables: Sequence[Candidates],
    counted: Matches,
    one: Pointed,
    radii: float,
) -> Candidates:
    """Return the likeliest candidate near a point that is none of the counted objects, if any."""
    [point], [kind] = one.centres, one.kinds
    near = [table[radii_to(table.matches, dictionary, point) < radii] for table in tables]
    cues = [{"logit": table.logits} for table in near]
    every = Candidates.join(
        [replace(t, cues=c, features=t.features[:, :0]) for t, c in zip(near, cues, strict=True)]
    )
    matches = every.matches
    # Skip a candidate that contains a counted object's centre: it spans two objects.
    holds = [
        lie_on(counted.centres, matches[n : n + 1], dictionary, 0.7).any()
        for n in range(len(matches))
    ]
    free = _of_kind(dictionary, matches, kind) & ~np.array(holds, bool)
    every = every[free & ~lie_on(matches.centres, counted, dictionary, 0.45)]
    usual = np.array([template.usual_scale for template in dictionary.templates])
    merit = every.logits.clip(-6, 0) / 2 - AWAY * radii_to(every.matches, dictionary, point) ** 2
    merit -= RESIZED * np.log(every.matches.scale / usual[every.matches.template]) ** 2
    best = np.argsort(-merit, kind="stable")[:1]
    return every[best[merit[best] > BARE]]


def labelled_objects(
    dictionary: Dictionary, tables: Sequence[Candidates], counted: Matches, labels: Pointed
) -> Matches:
    """Return a pose for each label: a counted object's, else a candidate's, else its own box."""
    scored = [replace(table.matches, score=table.logits.clip(max=0) - 1) for table in tables]
    matches = Matches.join([counted, *scored])
    taken = paired(dictionary, matches, labels, CLOSE)
    rows, objects = np.flatnonzero(taken != UNPAIRED), taken[taken != UNPAIRED]
    if labels.sizes is not None:
        areas = upright_boxes(matches[rows], dictionary).prod(1), labels.sizes[objects].prod(1)
        fits = np.abs(np.log(np.divide(*areas))) < 2 * np.log(CLOSE_SIZE)
        rows, objects = rows[fits], objects[fits]
    plain = on_labels(labels, _usual_templates(dictionary, labels, matches[rows]), dictionary)
    return plain.with_rows(objects, matches[rows])


def paired(dictionary: Dictionary, matches: Matches, labels: Pointed, share: float = 1.0) -> Array:
    """Return the label, of its kind, paired with each match within a share of the label's reach."""
    sizes = np.array([t.equivalent_size for t in dictionary.templates])[matches.template]
    taken = np.full(len(matches), UNPAIRED)
    for kind in sorted(set(labels.kinds), reverse=True):
        rows = np.flatnonzero(_of_kind(dictionary, matches, kind) & (taken == UNPAIRED))
        objects, own = np.flatnonzero(labels.kinds == kind), matches[rows]
        reach = share * labels[objects].reach(own, sizes[rows])
        found = pair(own.centres, own.score, labels.centres[objects], reach)
        taken[rows] = np.where(found == UNPAIRED, UNPAIRED, objects[found])
    return taken


def on_labels(labels: Pointed, indexes: Array, dictionary: Dictionary) -> Matches:
    """Return some templates stretched to fill the labels' boxes, or of usual size on points."""
    facts = [(t.width, t.height, t.tilt, t.usual_scale) for t in dictionary.templates]
    width, height, tilt, usual = np.reshape(facts, (-1, 4))[indexes].T
    if labels.sizes is None:
        return Matches.at(*labels.centres.T, template=indexes, scale=usual)
    # The longer sides lie the same way.
    turned = (labels.sizes[:, 0] >= labels.sizes[:, 1]) != (width >= height)
    across, down = np.where(turned, labels.sizes.T[::-1], labels.sizes.T) / (width, height)
    scale, aspect = np.sqrt(across * down).clip(0.05, 20), (across / down).clip(0.05, 20)
    columns = {"angle": 90 * turned - tilt, "axis": tilt, "scale": scale, "aspect": aspect}
    return Matches.at(*labels.centres.T, template=indexes, **columns)


def _usual_templates(dictionary: Dictionary, labels: Pointed, seen: Matches) -> Array:
    """Return each label's template: the first of its kind, or the commonest among some matches."""
    kinds = [template.kind for template in dictionary.templates]
    usual = np.bincount(seen.template, minlength=1).argmax()
    return np.array([kinds.index(kind) if kind else usual for kind in labels.kinds], int)


def _of_kind(dictionary: Dictionary, matches: Matches, kind: str) -> Array:
    return np.array([kind in ("", t.kind) for t in dictionary.templates], bool)[matches.template]
