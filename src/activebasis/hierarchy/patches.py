"""The places in the training images from which a part is learned."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.parse import settled
from activebasis.hierarchy.part import Part
from activebasis.hierarchy.response_maps import ResponseMaps, Scanner, apart
from activebasis.learning.patches import chosen
from activebasis.search.matches import Matches


@dataclass(frozen=True, eq=False)
class Patches:
    """Images, each with the poses at which it is cut. Its length counts the poses."""

    images: Sequence[ResponseMaps]
    poses: Sequence[Matches]

    @classmethod
    def found(
        cls, scanner: Scanner, images: Sequence[ResponseMaps], floors: Sequence[Array], gap: float
    ) -> "Patches":
        """Return a part's peaks that exceed each image's floor, and lie some cells apart."""
        return cls(images, [apart(peaks, gap) for peaks in map(scanner.peaks, images, floors)])

    def __len__(self) -> int:
        return sum(map(len, self.poses))

    def __iter__(self) -> Iterator[tuple[ResponseMaps, Matches]]:
        """Yield the images that have any poses, each with those."""
        return (pair for pair in zip(self.images, self.poses, strict=True) if len(pair[1]))

    @cached_property
    def every(self) -> Matches:
        """The poses of all the images."""
        return Matches.join(self.poses)

    def where(self, wanted: Array) -> "Patches":
        """Return those that are flagged, in the order of `every`."""
        return Patches(self.images, chosen(self.poses, wanted))

    def changed(self, change: Callable[[Matches], Matches]) -> "Patches":
        """Return the patches with a function applied to each image's poses."""
        return Patches(self.images, list(map(change, self.poses)))

    def strongest(self, count: int, least: float = 0.0) -> "Patches":
        """Return the best few, and none under a strength."""
        kept = np.zeros(len(self), bool)
        kept[np.argsort(-self.every.score, kind="stable")[:count]] = True
        return self.where(kept & (self.every.score >= least))

    def settled(self, part: Part) -> "Patches":
        """Return the patches in the poses that fit a part's strokes best."""
        pairs = zip(self.images, self.poses, strict=True)
        return Patches(self.images, [settled(image, part, at) for image, at in pairs])
