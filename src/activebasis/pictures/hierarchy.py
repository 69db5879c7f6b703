"""A hierarchy's layers, and each object's tree of composition (Kortylewski et al., Figs. 3, 4)."""

from collections.abc import Sequence

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.model import Hierarchy
from activebasis.hierarchy.overlap import stroke_reach
from activebasis.hierarchy.part import Part
from activebasis.pictures.pen import bar_ends, draw_lines, template_colour, write
from activebasis.pictures.sketch import draw_dictionary, stacked
from activebasis.templates.template import Dictionary

TILE, OBJECT_TILE = 96, 288
"""Pixels along a side of a part's picture, and of a whole object's."""
GAP = 8
LABEL = 72
"""Columns for the names of the rows."""
PER_ROW = 12
INK, FRAME = (40, 40, 40), (190, 190, 190)

Row = tuple[str, Sequence[Part]]


def hierarchy_figures(dictionary: Dictionary) -> list[tuple[str, Array]]:
    """Return the report's pictures of a hierarchy with their captions; a flat model has none."""
    if not isinstance(dictionary, Hierarchy) or not dictionary.templates:
        return []
    caption = "{}: its tree of composition. Each child has a colour; a ring marks a hinge."
    trees = [(caption.format(t.kind), draw_tree(dictionary, t.root)) for t in dictionary.templates]
    return [
        *trees,
        ("The parts of every layer. A dot marks each kind that uses one.", draw_layers(dictionary)),
    ]


def draw_model(dictionary: Dictionary) -> Array:
    """Return the templates' sketches and, below those of a hierarchy, its trees and its layers."""
    figures = (picture for _, picture in hierarchy_figures(dictionary))
    return stacked([draw_dictionary(dictionary), *figures])


def draw_layers(hierarchy: Hierarchy) -> Array:
    """Return the vocabulary: a row for each layer, and on a part a dot for each object it is in."""
    rows = _by_layer([part for parts in hierarchy.layers for part in parts])
    picture = _draw_rows(hierarchy, rows, GAP)
    key = np.full((2 * GAP * len(hierarchy.templates) + GAP, picture.shape[1], 3), 255, np.uint8)
    for number, template in enumerate(hierarchy.templates):
        _dot(key, 2 * GAP, 2 * GAP * number + GAP, number)
        write(key, f"is in {template.kind}", (3 * GAP, 2 * GAP * number + GAP + 4))
    return np.vstack([picture, key])


def draw_tree(hierarchy: Hierarchy, root: Part) -> Array:
    """Return an object above the parts that it is made of, each joined to its children."""
    parts = {part for piece in _pieces(hierarchy, root) for part in piece.descendants()}
    below = sorted(parts, key=hierarchy.numbers.__getitem__)
    limbs = [part for part in below if part.hinged]
    rows = [("object", [root]), ("limbs", limbs), *_by_layer([p for p in below if not p.hinged])]
    return _draw_rows(hierarchy, [row for row in rows if row[1]], TILE // 3, root)


def draw_part(hierarchy: Hierarchy, part: Part, side: int) -> Array:
    """Return (side, side, 3) uint8: a part's strokes, in a colour for each child."""
    strokes, length = part.strokes, 1.3 * stroke_reach(hierarchy.settings)
    angle = strokes.channel * 360 / part.turns
    ends = bar_ends(strokes.dx, strokes.dy, angle, np.full(len(strokes), length))
    # Small parts share a scale, so that they are seen to grow from layer to layer.
    zoom = (side / 2 - GAP) / max(np.abs(ends).max(), 2 * length)
    picture, width = np.full((side, side, 3), 255, np.uint8), 1 + side // TILE // 2
    owners = piece_of_each_stroke(hierarchy, part)
    for number in np.unique(owners).tolist():
        own = ends[owners == number] * zoom + side / 2
        draw_lines(picture, own, template_colour(number) if len(own) > 1 else INK, width)
    hinges = [(link.dx, link.dy) for link in part.links if link.child.hinged]
    for x, y in np.reshape(hinges + [(0, 0)] * part.hinged, (-1, 2)) * zoom + side / 2:
        cv2.circle(picture, (round(x), round(y)), 3 * width, INK, 1, cv2.LINE_AA)
    return picture


def piece_of_each_stroke(hierarchy: Hierarchy, part: Part) -> Array:
    """Return, for each of a part's strokes, the number of the child that it is drawn with."""
    counts = [len(piece.strokes) for piece in _pieces(hierarchy, part)] or [1]
    return np.repeat(np.arange(len(counts)), counts)


def _pieces(hierarchy: Hierarchy, part: Part) -> list[Part]:
    """Return a part's children; of an object grown from a seed, the seed and each addition."""
    pieces = [link.child for link in part.links]
    vocabulary = {own for parts in hierarchy.layers for own in parts}
    while pieces and pieces[0] not in vocabulary and not pieces[0].hinged:
        pieces[:1] = [link.child for link in pieces[0].links]
    return pieces


def _by_layer(parts: Sequence[Part]) -> list[Row]:
    rows: list[Row] = []
    for layer in sorted({part.layer for part in parts}, reverse=True):
        own, name = [part for part in parts if part.layer == layer], f"layer {layer}"
        rows += [(name, own[i : i + PER_ROW]) for i in range(0, len(own), PER_ROW)]
    return rows


def _draw_rows(
    hierarchy: Hierarchy, rows: Sequence[Row], gap: int, root: Part | None = None
) -> Array:
    """Return rows of parts; under a root, with a line from each parent to each child."""
    width = max(*(len(parts) * (TILE + GAP) for _, parts in rows), OBJECT_TILE + GAP)
    sides = [OBJECT_TILE if root in parts else TILE for _, parts in rows]
    tops = GAP + np.cumsum([0, *np.add(sides, gap)])
    picture = np.full((tops[-1], LABEL + width, 3), 255, np.uint8)
    boxes: dict[Part, tuple[int, int, int]] = {}
    for (name, parts), side, top in zip(rows, sides, tops.tolist(), strict=False):
        write(picture, name, (GAP, top + side // 2))
        left = LABEL + (width - len(parts) * (side + GAP)) // 2
        boxes |= {part: (left + i * (side + GAP), top, side) for i, part in enumerate(parts)}
    for part, (left, top, side) in boxes.items() if root else ():
        ends = [(x + s / 2, y) for x, y, s in map(boxes.__getitem__, _pieces(hierarchy, part))]
        draw_lines(picture, [np.array([(left + side / 2, top + side), e]) for e in ends], FRAME, 1)
    for part, (left, top, side) in boxes.items():
        picture[top : top + side, left : left + side] = draw_part(hierarchy, part, side)
        cv2.rectangle(picture, (left, top), (left + side - 1, top + side - 1), FRAME)
        write(picture, str(hierarchy.numbers[part]), (left + 3, top + 14), (130, 130, 130))
    for number, template in enumerate(() if root else hierarchy.templates):
        for part in set(template.root.descendants()) & boxes.keys():
            left, top, side = boxes[part]
            _dot(picture, left + GAP + 12 * number, top + side - GAP, number)
    return picture


def _dot(picture: Array, x: int, y: int, template: int) -> None:
    cv2.circle(picture, (x, y), 4, template_colour(template), cv2.FILLED, cv2.LINE_AA)
