"""What the head is fitted on: things to learn, each with images in which the answer is known."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

import activebasis as ab
from activebasis import simulate
from activebasis.arrays import Array
from training import scenes
from training.designs import designed
from training.optics import grain
from training.sets import Picture, photographs, read_image, read_sets
from training.sprites import mottle, pick

NOTHING = np.zeros((0, 4))
WIDEST = 22
"""Of a labelled image, a window of so many objects' sizes is used."""
CLASSES = "car_side airplanes Motorbikes Faces_easy ketch watch revolver laptop helicopter ewer"
"""Of Caltech-101, whose pictures are roughly aligned."""


@dataclass
class Answer:
    """An image and its objects, as rows of centre x, y, width, height from its top-left corner."""

    image: Array
    truth: Array
    either: Array = field(default_factory=lambda: NOTHING)
    """Objects that may be counted or not."""


@dataclass
class Task:
    """The arguments of one `learn`, and the images that its model then searches."""

    images: list[Array]
    examples: list[ab.Example]
    answers: list[Answer]
    options: dict[str, Any] = field(default_factory=dict)


def answer_of(picture: Picture, kind: int) -> Answer:
    return Answer(
        picture.image, picture.rows[picture.kinds == kind], picture.rows[picture.kinds < 0]
    )


def middling(answer: Answer, rng: Generator, count: int) -> Array:
    """Return some objects of a usual size, clear of the border if any is."""
    rows, whole = answer.truth, np.array(answer.image.shape[1::-1])
    clear = (abs(rows[:, :2] - whole / 2) + rows[:, 2:] / 2 < whole / 2 - 2).all(1)
    rows = rows[clear] if clear.any() else rows
    rows = rows[np.argsort(rows[:, 2] * rows[:, 3])][len(rows) // 5 : len(rows) - len(rows) // 6]
    return rng.permutation(rows)[:count]


def task_of(
    own: Answer,
    others: list[Answer],
    rng: Generator,
    rows: Array | None = None,
    cropped: bool = False,
) -> Task:
    """Return the task of some examples, given in one of the ways that users and learning meet."""
    rows = middling(own, rng, pick(rng, [1, 1, 1, 3])) if rows is None else rows
    examples = [ab.Example(own.image, (*(row[:2] - row[2:] / 2), *row[2:])) for row in rows]
    task, way = Task([own.image], examples, [own, *others]), rng.random()
    if cropped or way < 0.15:
        half = rows[0, 2:] * rng.uniform(0.5, 0.58)
        (left, top), (right, bottom) = (
            np.rint([rows[0, :2] - half, rows[0, :2] + half]).clip(0).astype(int)
        )
        task.examples = [ab.Example(own.image[top:bottom, left:right].copy())]
        task.images = task.images[: rng.integers(2)]
    elif way < 0.2:
        task.options["settings"] = ab.Settings(search=ab.SearchSettings(appearance=False))
    elif way < 0.32:
        task.images += [answer.image for answer in others[:1]]
    return task


def altered(answer: Answer, rng: Generator) -> Answer:
    """Return an image resized, in gray or faded, in which the same objects are to be found."""
    way, image = rng.random(), answer.image
    if way < 0.6:
        size = (
            np.median(np.sqrt(answer.truth[:, 2] * answer.truth[:, 3])) if len(answer.truth) else 30
        )
        zoom = max(pick(rng, [0.4, 0.5, 0.7, 0.7, 1.4, 1.4, 2, 3]), 7 / size)
        zoom = min(zoom, max(1100 / max(image.shape), 1.4))
        image = cv2.resize(
            image, None, None, zoom, zoom, cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        )
        return Answer(image, answer.truth * zoom, answer.either * zoom)
    if way < 0.72 and image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    else:
        ground, gain = np.median(image, (0, 1)), np.exp(rng.uniform(-2.8, -0.3))
        image = np.uint8(((image - ground) * gain + ground + rng.normal(0, 15) + 0.5).clip(0, 255))
    return Answer(image, answer.truth, answer.either)


def absent(answer: Answer, rng: Generator, data: Path) -> Answer:
    """Return an image without the objects: a photograph, or a stained ground of its colour."""
    size = np.median(np.sqrt(answer.truth[:, 2] * answer.truth[:, 3]))
    side, way = int(np.clip(12 * size, 200, 640)), rng.random()
    if way < 0.4:
        image = scenes.patch_of(rng, pick(rng, photographs(data, "graz02/*/*.jpg")), side, (1, 2))
    else:
        stains = cv2.GaussianBlur(mottle(rng, side, 1), (0, 0), size * rng.uniform(0.1, 0.7))
        stains = stains / stains.std() * rng.uniform(0, 9) + rng.normal(
            0, rng.uniform(0, 4), stains.shape
        )
        image = np.float32(np.median(np.atleast_3d(answer.image), (0, 1)) + np.dstack([stains] * 3))
        if way < 0.55:
            scenes.clutter(rng, image)
    return Answer(np.uint8(image.clip(0, 255)), NOTHING)


def windowed(answer: Answer, rng: Generator) -> Answer:
    """Return a part of a large image, around one of its objects."""
    if not len(answer.truth):
        return answer
    whole = np.array(answer.image.shape[1::-1])
    side = int(WIDEST * np.median(np.sqrt(answer.truth[:, 2] * answer.truth[:, 3])))
    left, top = corner = np.clip(
        pick(rng, answer.truth)[:2] - side / 2, 0, (whole - side).clip(0)
    ).astype(int)
    rows, image = (
        answer.truth - np.r_[corner, 0, 0],
        answer.image[top : top + side, left : left + side],
    )
    inside = ((rows[:, :2] > 0) & (rows[:, :2] < image.shape[1::-1])).all(1)
    return Answer(image, rows[inside], rows[~inside])


def labelled(name: str, rng: Generator, data: Path) -> Task:
    [one] = (one for one in read_sets(data) if one.name == name)
    picture = pick(rng, one.pictures)
    kind = np.bincount(picture.kinds).argmax()
    own = windowed(answer_of(picture, kind), rng)
    count = 2 * (one.alike and len(one.pictures) > 1)
    others = [windowed(answer_of(pick(rng, one.pictures), kind), rng) for _ in range(count)]
    return task_of(
        own, [*others, altered(own, rng) if rng.random() < 0.6 else absent(own, rng, data)], rng
    )


def grainy(rng: Generator, data: Path) -> Task:
    """Return labelled objects; then a camera's coloured grain, alone and over those objects."""
    task = labelled(pick(rng, read_sets(data)).name, rng, data)
    own = task.answers[0]
    [row] = middling(own, rng, 1)
    size, side = np.sqrt(row[2:].prod()), np.ceil(1.6 * row[2:]).astype(int).tolist()
    contrast = cv2.getRectSubPix(own.image, side, row[:2].tolist()).std((0, 1)).mean()

    def with_grain(image: Array, most: float) -> Array:
        noise = grain(rng, image.shape, size * rng.uniform(0.03, 0.12))
        return np.uint8((image + noise * contrast * rng.uniform(0.1, most) + 0.5).clip(0, 255))

    def ground(colour: Array) -> Answer:
        sides = (int(np.clip(8 * size, 120, 640)),) * 2
        return Answer(with_grain(np.broadcast_to(colour, (*sides, 3)), 1.2), NOTHING)

    colours = np.median(own.image, (0, 1)), rng.uniform(60, 200, 3)
    task.answers = [
        *map(ground, colours),
        Answer(with_grain(own.image, 0.5), own.truth, own.either),
    ]
    return task


def drawn(rng: Generator, data: Path) -> Task:
    first, *others = pick(rng, [scenes.scenes, scenes.scenes, scenes.mixture])(rng, data)
    kind = pick(rng, first.kinds[first.kinds >= 0])
    own = answer_of(first, kind)
    return task_of(
        own, [answer_of(other, kind) for other in others] or [absent(own, rng, data)], rng
    )


def shapes_in(
    counts: dict[str, int], rng: Generator, size: float | dict[str, float], **style: Any
) -> tuple[Array, Array, Array]:
    """Return a scene of the simulator's shapes, each one's box, and each one's kind."""
    image, truth = simulate.scene(counts, size=size, seed=int(rng.integers(1000, 2**31)), **style)
    sizes = [size[kind] for kind in truth.kind] if isinstance(size, dict) else size
    poses = zip(
        truth.kind, sizes * truth.scale, truth.x + 0.5, truth.y + 0.5, truth.angle, strict=True
    )
    outlines = [simulate.outline(*pose) for pose in poses]
    return (
        image,
        np.array([[*(o.min(0) + o.max(0)) / 2, *np.ptp(o, axis=0)] for o in outlines]),
        truth.kind,
    )


def shapes(rng: Generator, data: Path) -> Task:
    """Rigid shapes among others of the same tone, and among their own mirror images and ghosts."""
    names, size = (
        rng.permutation(list(simulate.SHAPES))[: rng.integers(1, 5)].tolist(),
        np.exp(rng.uniform(3, 4.2)),
    )
    style = {
        "noise": pick(rng, [0, 2, 6, 6, 6, 6, 30, 100]),
        "clutter": int(pick(rng, [0, 0, 10, 25])),
    }

    # The parts of a larger shape are decoys too.
    sizes = {name: size * (pick(rng, [1, 1, 1.6, 2.3]) if n else 1) for n, name in enumerate(names)}

    def scene(wanted: int, heaped: bool = False) -> Answer:
        counts = {name: int(rng.integers(1, 7)) for name in names[1:]} | {names[0]: wanted}
        heap = {}
        if heaped:
            overlap = rng.uniform(0.15, 0.4)
            area = sum(count * sizes[name] ** 2 for name, count in counts.items())
            side = int(1.45 * (1 - overlap) * area**0.5 + 0.5 * max(sizes.values()))
            heap = {"overlap": overlap, "image_shape": (side, side)}
        image, rows, kinds = shapes_in(counts, rng, sizes, **style, **heap)
        # Only a negative example can be asked to tell these two apart.
        near = {names[0]} ^ {"disc", "hexagon"} if names[0] in ("disc", "hexagon") else set()
        return Answer(image, rows[kinds == names[0]], rows[np.isin(kinds, list(near))])

    own, other = scene(int(pick(rng, [1, 1, 2, 4, 6, 9]))), scene(5)
    way = rng.random()
    if way < 0.3:
        ghosts = np.median(other.image) + (other.image - np.median(other.image)) * rng.uniform(
            0.04, 0.12
        )
        side = min(len(own.image), len(ghosts)), int(6 * size)
        third = Answer(
            np.hstack([own.image[: side[0]], np.uint8(ghosts + 0.5)[: side[0], : side[1]]]),
            own.truth[own.truth[:, 1] < side[0]],
            own.either,
        )
    elif names[0] in chiral():
        third = Answer(other.image[:, ::-1].copy(), NOTHING)
    else:
        third = altered(other, rng)
    others = [other, third]
    if rng.random() < 0.4 and style["noise"] < 30:
        with suppress(ab.InputError):  # They may not fit.
            others.append(scene(10, heaped=True))
    return task_of(own, others, rng)


@cache
def chiral() -> list[str]:
    """Return the shapes that no turn makes into their mirror images."""

    def misfit(name: str) -> float:
        points = simulate.outline(name, 50, 40, 40)
        shown = simulate.render([points], (80, 80))
        centre = np.array([np.average(axis, weights=shown) for axis in np.mgrid[:80, :80]])[::-1]
        mirrored = np.conj((points - centre) @ (1, 1j))
        turned = (mirrored * np.exp(1j * turn) for turn in np.radians(np.arange(0, 360, 5)))
        return (
            min(
                abs(simulate.render([np.c_[z.real, z.imag] + centre], (80, 80)) - shown).sum()
                for z in turned
            )
            / shown.sum()
        )

    return [name for name in simulate.SHAPES if misfit(name) > 0.3]


def designs(rng: Generator, data: Path, cropped: bool = False) -> Task:
    """Return a drawing in one ink, another of its design, and one altered or without the object."""
    seed, way = int(rng.integers(2**31)), rng.random()
    own, other, third = (
        answer_of(designed(seed, rng, n < 2 or way < 0.5, min(n, 1)), 0) for n in range(3)
    )
    first = own.truth[:1] if rng.random() < 0.7 else None
    task = task_of(own, [other, altered(third, rng) if way < 0.5 else third], rng, first, cropped)
    if task.examples[0].box is None and task.images:  # A crop is often from another screen.
        task.images = [other.image]
    return task


def mirrored(rng: Generator, data: Path) -> Task:
    """Return a shape, alone or with a few copies; others of it; and their mirror images."""
    name, size, noise = pick(rng, chiral()), np.exp(rng.uniform(3.3, 4.3)), pick(rng, [0, 2, 6])
    own, other = (
        Answer(*shapes_in({name: count}, rng, size, noise=noise)[:2])
        for count in (pick(rng, [1, 1, 4]), 3)
    )
    return task_of(own, [other, Answer(other.image[:, ::-1].copy(), NOTHING)], rng)


def unique(rng: Generator, data: Path) -> Task:
    """Return a detail that occurs once in a photograph, that photograph turned, and another."""
    pool = photographs(data, "graz02/*/*.jpg")

    def photograph() -> Array:
        image = np.float32(cv2.resize(pick(rng, pool), (360, 360), interpolation=cv2.INTER_CUBIC))
        # Those photographs are gray. Hues follow the place, and the tone so that they have edges.
        hues = np.dstack([mottle(rng, 360, 90) for _ in range(3)]) * rng.uniform(0, 0.25)
        tones = cv2.GaussianBlur(image, (0, 0), 2) * rng.uniform(0, 0.05, 3)
        hues += np.cos(tones + rng.uniform(0, 2 * np.pi, 3)) * rng.uniform(0, 0.3)
        return np.uint8((image * (1 + hues + rng.normal(0, 0.1, 3))).clip(0, 255))

    while True:
        image, side = photograph(), int(rng.integers(36, 100))
        left, top = corner = rng.integers(100, 260, 2) - side // 2
        crop = image[top : top + side, left : left + side]
        alike = cv2.matchTemplate(image, crop, cv2.TM_CCOEFF_NORMED)
        cv2.circle(alike, corner.tolist(), side // 4, 0, -1)
        if crop.std((0, 1)).mean() > 22 and alike.max() < 0.75:
            break
    row = np.array([[*corner + side / 2, side, side]])
    matrix = cv2.getRotationMatrix2D(
        (row[0, :2] - 0.5).tolist(), rng.uniform(0, 360), rng.uniform(0.8, 1.2)
    )
    turned = cv2.warpAffine(image, matrix, (360, 360), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    light = 1 - rng.uniform(0, 0.5) * (rng.random() < 0.4) * (
        np.arange(360)[:, None] > row[0, 0] + rng.normal(0, side / 4)
    )
    turned = np.uint8((turned * light + rng.normal(0, 3, turned.shape)).clip(0, 255))
    return task_of(
        Answer(image, row), [Answer(turned, row), Answer(photograph(), NOTHING)], rng, row
    )


def either_polarity(rng: Generator, data: Path) -> Task:
    """Return examples of one shape, lighter and darker than their grounds, and scenes of both."""
    names, size = (
        rng.permutation([name for name in simulate.SHAPES if name != "hexagon"]),
        rng.uniform(35, 70),
    )

    def scene(counts: dict[str, int], **style: Any) -> Answer:
        image, rows, kinds = shapes_in(counts, rng, size, **style)
        return Answer(image if rng.random() < 0.5 else 255 - image, rows[kinds == names[0]])

    upright = {"angles": (-6, 6), "scales": (1, 1), "image_shape": (int(1.6 * size),) * 2}
    shown = [scene({names[0]: 1}, **upright) for _ in range(rng.integers(6, 12))]
    examples = [
        ab.Example(s.image, (*(s.truth[0, :2] - s.truth[0, 2:] / 2), *s.truth[0, 2:]))
        for s in shown
    ]
    counts = [
        {names[0]: 3, names[1]: 2},
        {names[0]: 1, names[2]: 1},
        {names[3]: 2, "hexagon" if names[0] != "disc" else names[1]: 1},
    ]
    return Task([], examples, [scene(own, clutter=int(pick(rng, [0, 8]))) for own in counts])


def aligned(rng: Generator, data: Path) -> Task:
    """Return many roughly aligned crops of a varied class, and other members in photographs."""
    if rng.random() < 0.3:
        return either_polarity(rng, data)
    folder = pick(rng, [*(data / "caltech101" / name for name in CLASSES.split()), data / "horses"])
    pictures = [
        read_image(path)[..., 0] for path in rng.permutation(sorted(folder.glob("*.jpg")))[:40]
    ]
    shape = np.median([picture.shape for picture in pictures], axis=0)
    height, width = np.rint(shape * rng.uniform(45, 70) / shape.prod() ** 0.5).astype(int).tolist()
    crops = [
        cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA) for picture in pictures
    ]
    fade = cv2.blur(np.pad(np.ones((height - 6, width - 6)), 3), (5, 5))
    answers = []
    for members in np.reshape(crops[-6:], (3, 2, height, width)):
        image, rows = (
            scenes.patch_of(rng, pick(rng, photographs(data, "graz02/*/*.jpg")), 300, (0.7, 1.2))[
                ..., 0
            ],
            [],
        )
        for number, member in enumerate(members):
            left, top = rng.integers(0, 300 - width), 150 * number + rng.integers(0, 150 - height)
            under = image[top : top + height, left : left + width]
            under += fade * (member - under)
            rows.append([left + width / 2, top + height / 2, width, height])
        answers.append(Answer(np.uint8(image), np.array(rows)))
    examples = [ab.Example(crop) for crop in crops[: rng.integers(8, len(crops) - 6)]]
    return Task(
        [],
        examples,
        answers,
        {"angles": (0, 0), "scales": (0.8, 1.25)} if rng.random() < 0.7 else {},
    )


MADE = {
    "drawn": drawn,
    "grainy": grainy,
    "shapes": shapes,
    "designs": designs,
    "unique": unique,
    "aligned": aligned,
    "mirrored": mirrored,
    "cropped": partial(designs, cropped=True),
}


def task(data: Path, source: str, number: int) -> Task:
    """Return one of the tasks of a labelled set, or of one of `MADE`."""
    rng = np.random.default_rng([number, *source.encode()])
    return MADE[source](rng, data) if source in MADE else labelled(source, rng, data)
