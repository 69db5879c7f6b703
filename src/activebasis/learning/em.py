"""Hong et al.'s unsupervised algorithm: encode and relearn, from random patches (§3.3)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.learning.album import Album
from activebasis.learning.patches import best_of_each, crops_by_template
from activebasis.parallel import each_thread
from activebasis.progress import steps
from activebasis.search.encode import encode
from activebasis.search.matches import Matches
from activebasis.search.poses import scanned_angles
from activebasis.settings import Settings
from activebasis.strokes.scene import Scene
from activebasis.templates.sketch import Sketch
from activebasis.templates.strokes import sketch_strokes
from activebasis.templates.template import Dictionary, Template

PAPER_WINDOW = 100


def learn_by_em(
    album: Album, count: int, size: float | None, rng: np.random.Generator
) -> Dictionary:
    """Return the likeliest (3.7) of the dictionaries learned from several random starts."""
    results = [
        list(iterate(album, count, size, rng))[-1] for _ in range(album.settings.learning.restarts)
    ]
    if len(results) == 1:
        return results[0]
    return max(results, key=lambda d: penalised_likelihood(d, encode_album(album, d)))


def iterate(
    album: Album, count: int, size: float | None, rng: np.random.Generator
) -> Iterator[Dictionary]:
    """Yield the dictionary at the start and after each round."""
    rounds = album.settings.learning.iterations
    dictionary = blank_dictionary(album, count, size)
    dictionary = relearn(album, dictionary, random_patches(album, dictionary, rng), prune=False)
    yield dictionary
    for done in steps("Learning", range(rounds)):
        # The first templates match nothing well, so they are made to cover everything.
        encodings = encode_album(album, dictionary, min_score=None if done else 0)
        dictionary = relearn(album, dictionary, encodings, prune=done == rounds - 1)
        yield dictionary


def encode_album(
    album: Album, dictionary: Dictionary, min_score: float | None = None
) -> list[Matches]:
    """Return each page's matches (step I)."""
    return album.map(partial(encode, dictionary=dictionary, min_score=min_score))


def relearn(
    album: Album, dictionary: Dictionary, encodings: Sequence[Matches], *, prune: bool
) -> Dictionary:
    """Return each template sketched anew from its patches (step II), without those that have too few."""
    settings = dictionary.settings
    used = np.bincount(Matches.join(encodings).template)
    chosen = best_of_each(encodings, settings.sketch.crops)
    crops = crops_by_template(album, dictionary, chosen, settings.learning.window or PAPER_WINDOW)
    kept = [index for index in crops if used[index] >= settings.learning.min_patches]
    sketches = each_thread(
        lambda index: sketch_strokes(crops.pop(index), settings, prune=prune), kept
    )
    learned = [(dictionary.templates[i], s) for i, s in zip(kept, sketches, strict=True) if s]
    templates = tuple(
        replace(
            old, strokes=strokes, threshold=break_even(strokes, settings), kind=f"shape-{number}"
        )
        for number, (old, strokes) in enumerate(learned)
    )
    return replace(dictionary, templates=templates)


def break_even(strokes: Sketch, settings: Settings) -> float:
    """Return the score at which the log-likelihood ratio just pays nγ (step I.3)."""
    cost = (strokes.log_z + settings.sketch.min_gain).sum()
    return float(np.clip(cost / (strokes.weight.sum() * settings.strokes.saturation), 0, 1))


def penalised_likelihood(dictionary: Dictionary, encodings: Sequence[Matches]) -> float:
    """Return the sum of l - nγ over all matches (3.7)."""
    every, lengths = (
        Matches.join(encodings),
        np.array([len(t.strokes) for t in dictionary.templates]),
    )
    return float(
        (every.log_likelihood - lengths[every.template] * dictionary.settings.sketch.min_gain).sum()
    )


def blank_dictionary(album: Album, count: int, size: float | None) -> Dictionary:
    """Return templates that have a window, which is `size` pixels of the input, but no shape yet."""
    window = album.settings.learning.window or PAPER_WINDOW
    side = float(size or window)
    template = Template(Sketch.blank(), window / side, side, side, album.settings.search.scales)
    return Dictionary((template,) * count, album.settings, album.colour)


def random_patches(album: Album, dictionary: Dictionary, rng: np.random.Generator) -> list[Matches]:
    """Return, for each page, its share of patches at random places and angles."""
    owner = np.repeat(np.arange(len(dictionary.templates)), dictionary.settings.sketch.crops)
    page = rng.integers(len(album), size=len(owner))
    template = dictionary.templates[0]
    angle = rng.choice(scanned_angles(template, dictionary.settings.search), len(owner))
    shapes = np.array(album.map(_shape))[page]
    inset = np.minimum(template.size / 2, shapes / 2)
    y, x = (inset + rng.random(shapes.shape) * (shapes - 2 * inset)).T
    patches = Matches.at(x, y, template=owner, angle=angle)
    return [patches[page == index] for index in range(len(album))]


def _shape(scene: Scene) -> tuple[int, ...]:
    return scene.pixels.shape[:2]
