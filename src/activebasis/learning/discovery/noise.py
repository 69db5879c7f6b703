"""The test of whether a shape recurs more than it would by chance.

Any blurred noise is full of blots that look alike, so a template has to find clearly more in
the pages than in noise of the same blur and colours.
"""

from operator import attrgetter

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.discovery.draft import Draft, survey
from activebasis.learning.discovery.framing import UNCLEAR
from activebasis.learning.discovery.rivalry import CHANCE
from activebasis.learning.fitting import PageMatches, appearance_of, compared
from activebasis.learning.patches import chosen
from activebasis.learning.training_set import TrainingSet
from activebasis.reading.pages import Page
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene

MARGIN = 2.0
"""How many times more. In noise itself, a template fitted to it finds up to 1.3 times more."""
LUCK = 0.025
"""The `excess` of one lucky match, which another draw of the noise might well hold."""
SPECKLE = 16.0
"""Under this girth, what has no closed outline is a few stray pixels, as shot noise scatters."""
FAINT = 0.5
"""A blot with less than this share of the objects' contrast is no match for them."""


def noise_like(training: TrainingSet, rng: np.random.Generator) -> TrainingSet:
    """Return Gaussian noise with each page's spectrum, spread over all directions."""
    pages = [Page(_scrambled(pixels, rng), "noise") for pixels in training.map(_scaled)]
    return TrainingSet(pages, training.settings, training.colour)


def beats_noise(draft: Draft, noise: TrainingSet) -> bool:
    """Return whether a draft's matches are clearly more, or better, than those in noise."""
    if draft.clarity <= UNCLEAR and draft.template.equivalent_size < SPECKLE:
        return False
    found, patch = survey(noise, draft.template), appearance_of(draft.template).patch
    if any(map(len, found)):
        # A scene stretches its range, which would make faint blots the equals of bright spots.
        spans = np.repeat(noise.map(attrgetter("tones.span")), list(map(len, found)))
        found = chosen(found, compared(noise, patch, found).gain * spans > FAINT)
    return excess(draft.others) > MARGIN * (excess(found) + LUCK)


def excess(placed: PageMatches) -> float:
    """Return how many and how good some matches are: their squared scores beyond chance, summed."""
    return float(np.square(np.maximum(Matches.join(placed).score - CHANCE, 0)).sum())


def _scaled(scene: Scene) -> Array:
    return scene.tones.scaled(scene.pixels)


def _scrambled(pixels: Array, rng: np.random.Generator) -> Array:
    shape = pixels.shape[:2]
    spectrum = np.fft.rfft2(np.atleast_3d(pixels), axes=(0, 1))
    flat = spectrum.reshape(-1, spectrum.shape[2])
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    ring = np.rint(frequency * max(shape)).ravel()
    # Each wave takes the strength of another in its ring, and a new phase. The mean stays.
    order = np.argsort(ring, kind="stable")[1:]
    shuffled = np.argsort(ring + rng.random(len(ring)) / 2)[1:]
    flat[order] = flat[shuffled] * np.exp(2j * np.pi * rng.random((len(order), 1)))
    return np.fft.irfft2(flat.reshape(spectrum.shape), shape, axes=(0, 1)).reshape(pixels.shape)
