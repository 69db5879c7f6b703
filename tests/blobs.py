"""A model that finds bright discs by a threshold, so that tests of counting need no score."""

import numpy as np
import planted
from scipy import ndimage

import activebasis as ab
from activebasis.files.stored import FLAT
from activebasis.hong.method import Hong
from activebasis.search.found import Found
from activebasis.search.matches import Matches

GROUND, BRIGHT = 100, 1000


class Blobs(Hong):
    """Its kinds are brighter in turn, so a spot may lie in a nucleus."""

    floor_only_filters = True

    def search(self, pixels, floors):
        rows = []
        for template in range(len(self.templates)):
            labels, _ = ndimage.label(pixels > (template + 0.55) * BRIGHT)
            for down, across in ndimage.find_objects(labels):
                size = max(down.stop - down.start, across.stop - across.start)
                x, y = _centre(across, size), _centre(down, size)
                cut = (
                    min(across.start, down.start) == 0
                    or across.stop == pixels.shape[1]
                    or down.stop == len(pixels)
                )
                rows.append((x, y, size, template, cut))
        x, y, size, template, cut = np.reshape(rows, (-1, 5)).T
        scores = np.linspace(0.99, 0.9, len(x))
        matches = Matches.at(x, y, template=template.astype(int), score=scores)
        return Found(matches, size, size, 0 * x, cut > 0, (np.zeros((0, 5)),) * len(x))

    def outlines(self, read, found, shape):
        discs = zip(found.width, found.matches.x, found.matches.y, strict=True)
        return [ab.simulate.outline("disc", *disc) for disc in discs]


FLAT[Blobs] = FLAT[Hong]


def _centre(side, size):
    return (side.stop - size / 2 if side.start == 0 else side.start + size / 2) - 0.5


def model(*kinds):
    dictionary = planted.dictionary_of(dict.fromkeys(kinds or ["cell"], "disc"), size=12)
    return ab.Model(Blobs(dictionary.templates, dictionary.settings))


def drawn(discs, shape=(120, 160), tone=BRIGHT):
    """Return an image of discs, each a size, x and y."""
    cover = ab.simulate.render([ab.simulate.outline("disc", *disc) for disc in discs], shape)
    return np.rint(GROUND + (tone - GROUND) * cover).astype(np.uint16)


def places(found):
    return sorted(zip(found.x.round().tolist(), found.y.round().tolist(), strict=True))
