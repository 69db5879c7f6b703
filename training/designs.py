"""Drawings in one ink, of the cases that are hard to decide: rods, clumps, signs, symbols and ends.

Each takes one generator that fixes its design, and another that lays out one picture of it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from activebasis import simulate
from activebasis.arrays import Array
from activebasis.polygons import render
from training.sets import Picture

SHAPE = (240, 320)


class Drawing(NamedTuple):
    """How much ink each pixel has, and the outlines of the objects and of other things."""

    ink: Array
    objects: Sequence[Array]
    others: Sequence[Array] = ()


Design = Callable[[np.random.Generator, np.random.Generator, bool], Drawing]


def designed(seed: int, rng: np.random.Generator, present: bool = True, ground: int = 0) -> Picture:
    """Return a picture of the design that a seed picks, on the first of its grounds or another."""
    design = np.random.default_rng(seed)
    draw, gray = DESIGNS[design.integers(len(DESIGNS))], design.random() < 0.5
    paper, ink = _colours(design, gray)
    blur, noise = design.choice([0.1, 0.1, 0.5, 0.9]), design.choice([0, 0, 2, 4, 7])
    blur, noise = (0.1, 0) if draw is signs else (blur, noise)  # In a photograph, all tiles count.
    two_hues = draw in (kinds, copies, symbols) and design.random() < 0.25
    ink = (
        design.permutation([design.uniform(130, 230), *design.uniform(20, 90, 2)])
        if two_hues
        else ink
    )
    drawn, outlines, others = draw(design, rng, present)
    if two_hues:  # The same shape in another hue is not the object.
        ink = np.where(render(outlines[1::2], SHAPE)[..., None] > 0, np.roll(ink, 1), ink)
        outlines, others = outlines[::2], [*others, *outlines[1::2]]
    paper = paper + ground * rng.normal(0, 18, len(paper))
    image = np.float32(np.broadcast_to(paper + drawn[..., None] * (ink - paper), (*SHAPE, 3)))
    image = cv2.GaussianBlur(image, (0, 0), blur) + rng.normal(0, noise, (*SHAPE, 1))
    rows, others = (
        np.reshape([[*(o.min(0) + o.max(0)) / 2 + 0.5, *np.ptp(o, axis=0)] for o in own], (-1, 4))
        for own in (outlines, others)
    )
    inside = ((rows[:, :2] > 0) & (rows[:, :2] < SHAPE[::-1])).all(1)
    pixels = np.rint(image).clip(0, 255).astype(np.uint8)
    return Picture(pixels, rows, np.where(inside, 0, -1), others)


def _colours(rng: np.random.Generator, gray: bool) -> tuple[Array, Array]:
    tones = rng.permutation([rng.uniform(10, 90), rng.uniform(150, 250)])
    ground, ink = tones[:, None] + rng.normal(0, 25, (2, 1 if gray else 3)) * (not gray)
    return ground, ink


def _scattered(count: int, gap: float, rng: np.random.Generator) -> Array:
    """Return up to so many places that lie apart; the first is clear of the border."""
    places = [rng.uniform(0.3, 0.7, 2) * SHAPE[::-1]]
    for place in rng.uniform(gap / 4, np.array(SHAPE[::-1]) - gap / 4, (30 * count, 2)):
        if len(places) < count and np.hypot(*(places - place).T).min() > gap:
            places.append(place)
    return np.array(places)


def _inked(polygons: list[Array], rng: np.random.Generator, variety: float) -> Array:
    drawn = np.zeros(SHAPE)
    for polygon in polygons:
        drawn += render([polygon], SHAPE) * (1 - variety * rng.random() - drawn)
    return drawn


def _stray_lines(count: int, rng: np.random.Generator) -> Array:
    image, _ = simulate.scene(
        {}, image_shape=SHAPE, clutter=count, noise=0, seed=rng.integers(2**32)
    )
    return (simulate.GROUND - image) / (simulate.GROUND - simulate.INK)


def _writing(size: float, rng: np.random.Generator) -> Array:
    """Return a few words with letters of about a size, as a pen leaves on a dish."""
    page = np.zeros(SHAPE, np.uint8)
    for place in rng.uniform((0, 20), SHAPE[::-1], (3, 2)).astype(int).tolist():
        word, zoom = "".join(rng.choice(list("0Oo689DQBea"), 4)), size / 22 * rng.uniform(0.5, 1.3)
        cv2.putText(page, word, place, 0, zoom, 255, int(rng.integers(1, 4)), cv2.LINE_AA)
    return page / 255


def _any_shape(design: np.random.Generator) -> Array:
    """Return the corners of a random star."""
    turns = np.cumsum(design.uniform(0.3, 1, design.integers(4, 14)))
    corners = design.uniform(0.25, 1, len(turns)) * np.exp(2j * np.pi * turns / turns[-1])
    return corners.view(float).reshape(-1, 2) * (1, design.uniform(0.5, 1))


def kinds(design: np.random.Generator, rng: np.random.Generator, present: bool) -> Drawing:
    """Draw one or many of a rigid shape among other shapes and stray lines."""
    names = design.permutation([name for name in simulate.SHAPES if name != "hexagon"])
    family = [simulate.SHAPES[n] if design.random() < 0.7 else _any_shape(design) for n in names]
    count, size = design.integers(1, 5), np.exp(design.uniform(3, 4.2))
    spread, variety = design.choice([0.01, 0.1, 0.2]), design.choice([0, 0.3])
    places = _scattered(rng.integers(2, 24), size * design.uniform(0.95, 1.3), rng)
    drawn = rng.integers(rng.random() < 0.15 and count > 1, count, len(places))
    drawn[0] = 0
    shapes = [
        (
            kind,
            simulate.outline(
                family[kind], size * np.exp(rng.normal(0, spread)), *at, rng.uniform(0, 360)
            ),
        )
        for kind, at in zip(drawn, places, strict=True)
        if present or kind
    ]
    ink = _inked([polygon for _, polygon in shapes], rng, variety)
    lines = _stray_lines(rng.choice([0, 0, 10, 25]), rng)
    over = rng.random() < 0.5 and np.abs(lines) > 0.2
    return Drawing(
        np.where((ink > 0) & np.logical_not(over), ink, lines),
        [polygon for kind, polygon in shapes if not kind],
        [polygon for kind, polygon in shapes if kind],
    )


def blobs(design: np.random.Generator, rng: np.random.Generator, present: bool) -> Drawing:
    """Draw ellipses of many sizes and tones, apart or packed, perhaps among rules and writing."""
    size, flat = np.exp(design.uniform(2.4, 3.7)), design.choice([1, 1, 0.85, 0.7])
    spread, count = design.choice([0.02, 0.1, 0.4]), design.integers(6, 80)
    places = _scattered(count, size * design.choice([0.85, 1, 1.5]) * np.exp(1.5 * spread), rng)
    if spread < 0.4 and design.random() < 0.35:
        column, row = np.meshgrid(np.arange(-4, 5), np.arange(-3, 4))
        steps = np.c_[column.ravel() + row.ravel() % 2 / 2, 0.87 * flat * row.ravel()]
        places = np.roll(steps * size * design.uniform(1, 1.2) + places[0], 32, axis=0)
        places = places[((places > 0) & (places < SHAPE[::-1])).all(1)]
    oval, turn = simulate.SHAPES["disc"][::4] * (1, flat), design.choice([0, 0, 360])
    sizes = size * np.exp(rng.normal(0, spread, len(places)).clip(-0.7, 0.7))
    sizes[0] = size
    polygons = [
        simulate.outline(oval, own, *place, turn * rng.random())
        for own, place in zip(sizes, places, strict=True)
    ]
    marks = np.zeros(SHAPE, np.uint8)
    if design.random() < 0.4:
        for _ in range(design.integers(5, 30)):
            marks[rng.integers(SHAPE[0])] = 255
        for x, y in (places + np.c_[sizes / 2, 0 * sizes]).astype(int).tolist():
            cv2.line(marks, (x, y), (x, y + int(rng.uniform(-3, 3) * size)), 255)
    polygons = polygons if present else []
    ink = _inked(polygons, rng, design.choice([0, 0.2, 0.5]))
    if design.random() < 0.25:
        ink = cv2.GaussianBlur(ink, (0, 0), size / 8)
    blotches = cv2.GaussianBlur(rng.normal(size=SHAPE), (0, 0), size * design.uniform(0.1, 0.5))
    blotches *= design.choice([0, 0.02, 0.06]) / blotches.std()
    written = _writing(size, rng) * rng.uniform(0.2, 0.8) * (design.random() < 0.6) * (ink < 0.1)
    return Drawing(np.maximum(ink, marks / 255) + blotches - written, polygons)


def clumps(design: np.random.Generator, rng: np.random.Generator, present: bool) -> Drawing:
    """Draw discs of about one size, of which many merge with another into one silhouette."""
    size, spread = np.exp(design.uniform(2.7, 3.9)), design.choice([0, 0, 0.04, 0.1])
    places = _scattered(rng.integers(3, 12), 2.2 * size, rng)
    for _ in range(len(places)):
        step = rng.uniform(0.65, 1.02) * size * np.exp([7j * rng.random()]).view(float)
        place = places[rng.integers(1, max(len(places), 2)) % len(places)] + step
        inside = ((place > 2) & (place < np.subtract(SHAPE[::-1], 2))).all()
        if inside and np.hypot(*(places - place).T).min() > 0.64 * size:
            places = np.vstack([places, place])
    polygons = [
        simulate.outline("disc", size * np.exp(rng.normal(0, spread)), *place) for place in places
    ][: len(places) * present]
    return Drawing(_inked(polygons, rng, design.choice([0, 0, 0.2])), polygons)


def tokens(design: np.random.Generator, rng: np.random.Generator, present: bool) -> Drawing:
    """Draw coins or tablets of one outline, each with a relief and a tone of its own."""
    size, shape = (
        np.exp(design.uniform(3, 4)),
        simulate.SHAPES["disc"] * (1, design.choice([1, 1, 0.7])),
    )
    spread, grain, relief = (
        design.choice([0.02, 0.1, 0.2]),
        design.uniform(0.7, 3),
        design.uniform(0.04, 0.22),
    )
    places = _scattered(rng.integers(5, 25), size * design.uniform(1.1, 1.5) * np.exp(spread), rng)
    polygons = [
        simulate.outline(shape, size * np.exp(rng.normal(0, spread)), *at, rng.uniform(0, 360))
        for at in places
    ][: len(places) * present]
    faces = cv2.GaussianBlur(rng.normal(size=SHAPE), (0, 0), grain)
    faces *= relief / faces.std() * cv2.resize(rng.uniform(0.4, 1.5, (5, 7)), SHAPE[::-1])
    return Drawing(_inked(polygons, rng, design.choice([0.1, 0.4])) * (0.85 + faces), polygons)


def rods(design: np.random.Generator, rng: np.random.Generator, present: bool) -> Drawing:
    """Draw rods or bolts of one width and many lengths."""
    width, usual = design.uniform(7, 15), design.uniform(2.2, 4)
    head, polygons = design.choice([1, 1, 1.7]), []
    taken = np.zeros(SHAPE, bool)
    for number, place in enumerate(_scattered(60, 2 * width, rng)):
        length = usual * (np.exp(rng.uniform(-0.4, 1)) if number else 1)
        upper = np.array([(0, 0.3), (0.3, 1), (1, 1), (1, 1 / head), (2 * length - 0.6, 1 / head)])
        upper = np.vstack([upper, (2 * length, 0.3 / head)])
        corners = np.vstack([upper, upper[::-1] * (1, -1)])
        polygon = simulate.outline(corners, length * width, *place, rng.uniform(0, 360))
        body = render([polygon], SHAPE) > 0
        if not (body & taken).any() and len(polygons) < 16:
            polygons.append(polygon)
            taken |= cv2.dilate(body.astype(np.uint8), np.ones((5, 5))) > 0
    polygons = polygons if present else []
    ink = _inked(polygons, rng, 0.2)
    return Drawing(ink + 0.5 * _stray_lines(design.choice([0, 8]), rng), polygons)


def ends(design: np.random.Generator, rng: np.random.Generator, present: bool) -> Drawing:
    """Draw the end of a long thing that runs off the image. Its shaft is not the object."""
    width, point, stripe = design.uniform(8, 36), design.uniform(0.1, 2), design.random() < 0.5
    side, turn = width * design.uniform(1.8, 3.5), np.exp(1j * rng.uniform(0, 2 * np.pi))
    tip = complex(*rng.uniform(0.35, 0.65, 2) * SHAPE[::-1]) - turn * 350 * (not present)
    far = (350 if present else 700) / width

    def placed(points: list[complex]) -> Array:
        return (np.array(points) * width * turn + tip).view(float).reshape(-1, 2)

    drawn = render([placed([0, point + 0.5j, far + 0.5j, far - 0.5j, point - 0.5j])], SHAPE)
    if stripe:
        drawn -= 0.5 * render([placed([point, point + 0.2j, far + 0.2j, far])], SHAPE)
    centre = tip + turn * side * design.uniform(0.1, 0.3)
    box = (centre + side / 2 * np.array([[-1 - 1j], [1 + 1j]])).view(float)
    return Drawing(drawn, [box][:present])


def signs(design: np.random.Generator, rng: np.random.Generator, present: bool) -> Drawing:
    """Draw tiles that differ only in the sign on them. Those with one sign are the objects."""
    letters = design.permutation(list("ABEFGHJKPRSTY2357#%&?@"))
    width, height = (design.uniform(34, 70) * np.array([design.uniform(1, 1.4), 1])).astype(int)
    font, zoom, gap = design.choice([0, 2, 3]), design.uniform(0.3, 0.6) * height / 22, 6
    face, thick = int(rng.uniform(0, 50)), int(design.integers(1, 4))
    ground = int(design.choice([0, 50, 70, 120]))
    drawn, polygons, others = np.full(SHAPE, ground, np.uint8), [], []
    repeats = design.choice([0, 0, 0.25])
    cells = [
        (x, y)
        for x in range(gap, SHAPE[1] - width, width + gap)
        for y in range(gap, SHAPE[0] - height, height + gap)
    ]
    for number, (x, y) in enumerate(rng.permutation(cells).tolist()):
        wanted = present and (number == 0 or rng.random() < repeats)
        letter = letters[0] if wanted else letters[1 + number % (len(letters) - 1)]
        cv2.rectangle(drawn, (x, y), (x + width, y + height), face, -1)
        at = x + round(width / 2 - 10 * zoom), y + round(height / 2 + 10 * zoom)
        cv2.putText(drawn, letter, at, font, zoom, 255, thick, cv2.LINE_AA)
        (polygons if wanted else others).append(np.array([(x, y), (x + width, y + height)], float))
    return Drawing(drawn / 255, polygons, others)


def copies(design: np.random.Generator, rng: np.random.Generator, present: bool) -> Drawing:
    """Draw one rigid shape alone, or a few that touch, overlap and run off the image."""
    wanted, other = design.permutation([name for name in simulate.SHAPES if name != "hexagon"])[:2]
    wanted, size = (
        "disc" if design.random() < 0.3 and other != "disc" else wanted,
        design.uniform(20, 56),
    )
    places = [rng.uniform(0.3, 0.7, 2) * SHAPE[::-1]]
    for _ in range(rng.choice([0, 0, 1, 2, 5, 7, 9])):
        place, way = rng.random(2) * SHAPE[::-1], rng.random()
        if way < 0.3:
            place[0] = np.abs(rng.choice([0, SHAPE[1]]) - rng.uniform(0.1, 0.4) * size)
        elif way < 0.8 and len(places) > 1:
            place = places[-1] + rng.uniform(0.66, 1) * size * np.exp([7j * rng.random()]).view(
                float
            )
        inside = ((place > 2) & (place < np.subtract(SHAPE[::-1], 2))).all()
        if inside and np.hypot(*(places - place).T).min() > 0.65 * size:
            places.append(place)
    name = wanted if present else other
    polygons = [simulate.outline(name, size, *place, rng.uniform(0, 360)) for place in places]
    return Drawing(_inked(polygons, rng, 0), polygons if present else [])


def symbols(design: np.random.Generator, rng: np.random.Generator, present: bool) -> Drawing:
    """Draw one stamp at whole pixels, on and between rules, stacked and with lines attached."""
    step, flat = int(design.integers(6, 13)), design.choice([1, 0.85, 0.65])
    shape = simulate.SHAPES[design.choice(["disc", "disc", "heart", "hexagon"])] * (1, flat)
    size, angle = design.uniform(1.7, 2.05) * step / flat, design.uniform(-30, 30)
    marks, polygons = np.zeros(SHAPE, np.uint8), []
    marks[30 : SHAPE[0] - 30 : 2 * step, 10:-10] = 255 * (design.random() < 0.8)
    for x in range(30, SHAPE[1] - 20, int(size * design.uniform(1.6, 2.6))):
        for top in (40, 140):
            y, stack = (
                30 + step * (top // step + int(rng.integers(-3, 3))),
                rng.choice([1, 1, 1, 2, 3]),
            )
            polygons += [
                simulate.outline(shape, size, x, y + 2 * step * k, angle) for k in range(stack)
            ]
            side = int(rng.choice([-1, 1]))
            edge = x + side * int(0.45 * size)
            cv2.line(marks, (edge, y), (edge, y - side * 5 * step), 255)
    polygons = polygons if present else []
    return Drawing(np.maximum(_inked(polygons, rng, 0), marks / 255), polygons)


DESIGNS: tuple[Design, ...] = (
    *[kinds, copies, signs] * 3,
    *[blobs, tokens, rods, clumps, symbols] * 2,
    ends,
)
