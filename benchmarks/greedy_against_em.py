"""Whether greedy learning varies and costs less than EM with BIC (Kortylewski et al., §3.3).

    python benchmarks/greedy_against_em.py [--seeds N]

Both learn the first layer of parts from the same simulated pictures, with the same seeding,
encoding and shared sketch. EM (Algorithm 2) runs once for each size of dictionary.
"""

import argparse
import time
from dataclasses import replace
from itertools import permutations

import jointed
import numpy as np
from protocol import markdown

import activebasis as ab
from activebasis.hierarchy.bottom_up import LEAST_STRENGTH, LayerLearner, learn_layers
from activebasis.hierarchy.compose import gain
from activebasis.hierarchy.part import Link, stroke
from activebasis.hierarchy.patches import Patches
from activebasis.hierarchy.response_maps import ResponseMaps, Scanner, apart
from activebasis.hierarchy.sample import response_maps_of
from activebasis.parallel import jobs
from activebasis.presets import OBJECTS
from activebasis.search.matches import Matches

PICTURES = 8
SIZES = (2, 4, 8, 16)
SETTINGS = replace(OBJECTS, hierarchy=replace(OBJECTS.hierarchy, layers=1, parts=max(SIZES)))


def learner_of(images, rng):
    return LayerLearner(images, [stroke(len(images[0].strokes))], SETTINGS, rng)


def greedy(images, rng):
    return learn_layers(images, SETTINGS, rng)[1]


def em_with_bic(images, rng):
    learner = learner_of(images, rng)
    return max((em(learner, size) for size in SIZES), key=lambda parts: bic(learner, parts))


def em(learner, size):
    parts = []
    while len(parts) < size:
        parts = [*parts, *learner.seeds([])][:size]
    for _ in range(SETTINGS.learning.iterations):
        encodings = encode(learner, parts)
        own = ([found[found.template == k] for found in encodings] for k in range(len(parts)))
        patches = [Patches(learner.images, one) for one in own if any(map(len, one))]
        parts = [learner.sketch(one.strongest(SETTINGS.sketch.crops)) for one in patches]
        parts = list(filter(None, parts))
    return parts


def encode(learner, parts):
    """Return each image's matches, when all parts compete."""
    scanners = [Scanner(part, learner.poses) for part in parts]

    def matches(image):
        peaks = (scanner.peaks(image, LEAST_STRENGTH) for scanner in scanners)
        every = [replace(one, template=one.template + k) for k, one in enumerate(peaks)]
        return apart(Matches.join(every), learner.radius)

    return list(map(matches, learner.images))


def likelihood(learner, parts):
    """Return the summed gain of the matches, and their number."""
    found = Matches.join(encode(learner, parts))
    links = [Link(p, 0, 0, 0, p.sketch.weight.sum(), p.sketch.log_z.sum()) for p in parts]
    rows = zip(found.template, found.score, strict=True)
    return sum(gain(links[k], score, SETTINGS) for k, score in rows), len(found)


def bic(learner, parts):
    total, patches = likelihood(learner, parts)
    return total - sum(len(part.strokes) for part in parts) * np.log(patches) / 2


def mismatch(runs, images):
    """Return 1 less the correlation of a part's maps with its best match's in another run."""
    maps = [[np.ravel([image.sums(p).max(0) for image in images]) for p in parts] for parts in runs]
    across = (np.corrcoef(a, b)[: len(a), len(a) :] for a, b in permutations(maps, 2))
    return 1 - np.mean([table.max(1).mean() for table in across])


def row_of(method, known, unseen, seeds):
    runs, seconds = [], []
    for seed in range(seeds):
        start = time.process_time()
        runs.append(
            method([ResponseMaps(image.strokes) for image in known], np.random.default_rng(seed))
        )
        seconds.append(time.process_time() - start)
    held_out = [likelihood(learner_of(unseen, None), parts)[0] for parts in runs]
    columns = (list(map(len, runs)), held_out, seconds)
    sizes, scores, cost = (f"{np.mean(c):.1f} ± {np.std(c, ddof=1):.1f}" for c in columns)
    return [sizes, scores, f"{mismatch(runs, unseen):.3f}", cost]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds, rng = parser.parse_args().seeds, np.random.default_rng(0)
    pages = ab.pages_of([jointed.picture(rng, hinged=False).image for _ in range(2 * PICTURES)])
    with jobs(1):
        images = [response_maps_of(page, None, SETTINGS)[0] for page in pages]
        greedy(images[:2], rng)  # Compiles the kernels, which neither method should pay for.
        rows = [
            [name, *row_of(method, images[:PICTURES], images[PICTURES:], seeds)]
            for name, method in {"Greedy": greedy, "EM with BIC": em_with_bic}.items()
        ]
    print(markdown(["Mean ± s.d.", "Parts", "Gain, unseen", "Mismatch", "CPU seconds"], rows))


if __name__ == "__main__":
    main()
